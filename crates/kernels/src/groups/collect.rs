//! Collects or counts each group's values, or its distinct ones.

use std::slice;
use std::sync::Arc;

use arrow_schema::DataType;
use twinarrow_column::{Chunk, Column, Storage};
use twinarrow_device::Result;
use twinarrow_ir::Type;

use super::distinct::{distinct, few_distinct, unmarked};
use super::{Groups, reduce, repeats};
use crate::{Builder, Lane, Measure, Projection, Source, Vector, lists};

/// Which of a column's values are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Wanted {
    Valid,
    Null,
    All,
}

impl Wanted {
    /// The rows where the first input is wanted.
    fn rows(self, builder: &mut Builder) -> Lane {
        let valid = builder.decoded(Source::Input(0), None).valid;
        match self {
            Self::Valid => valid,
            Self::Null => builder.not(valid),
            Self::All => Lane::TRUE,
        }
    }

    /// How many `values` are wanted for each distinct combination of `keys`.
    fn count(self, values: &Column, keys: &[Column]) -> Result<Column> {
        let counts = reduce(&self, slice::from_ref(values), keys, values.len(), values.device(), |wanted, builder| {
            Ok(vec![Measure::count(wanted.rows(builder))])
        })?;
        counts[keys.len()].to(values.device())
    }
}

/// A column that is null but where a wanted value first occurs with its keys, if that is so in most rows. Counting
/// it is then quicker than [`Groups::count_distinct`].
pub fn first_occurrences(keys: &[Column], values: &Column, wanted: Wanted) -> Result<Option<Column>> {
    let Some(repeats) = repeats::find_if_dense(&[keys, slice::from_ref(values)].concat())? else { return Ok(None) };
    let mut firsts = Projection::apply(&wanted, &[values.clone(), repeats], values.len(), |wanted, builder| {
        let (is_wanted, is_new) = (wanted.rows(builder), unmarked(builder, Source::Input(1)));
        let is_first = builder.and(is_wanted, is_new);
        vec![Vector::plain(DataType::Boolean, is_first, is_first)]
    })?;
    Ok(firsts.pop())
}

impl Groups {
    /// A list of each group's values, in their own order.
    pub fn lists(&self, values: &Column) -> Result<Column> {
        let segments = self.segments()?;
        Ok(list_column(segments.offsets.chunks()[0].clone(), segments.arrange(values)?))
    }

    /// A list of each group's distinct values, in order of first appearance.
    pub fn distinct_lists(&self, values: &Column, wanted: Wanted) -> Result<Column> {
        // Each group keeps its first row, and so its place.
        let pairs = distinct(&[self.narrow_keys()?, slice::from_ref(values)].concat())?;
        let (keys, values) = (&pairs[..pairs.len() - 1], &pairs[pairs.len() - 1]);
        Self::by(keys, values.len(), self.device)?.wanted_lists(values, wanted)
    }

    /// [`lists`](Self::lists) of only some of the values.
    pub fn wanted_lists(&self, values: &Column, wanted: Wanted) -> Result<Column> {
        let arranged = self.segments()?.arrange(values)?;
        let items = Projection::apply(&wanted, slice::from_ref(&arranged), values.len(), |wanted, builder| {
            let keep = wanted.rows(builder);
            builder.filter(keep);
            vec![builder.moved(Source::Input(0), None)]
        })?;
        let counts = wanted.count(values, self.keys())?;
        let (offsets, _) = lists::offsets(&counts.chunks()[0].used_values(counts.storage()), self.len())?;
        Ok(list_column(Chunk::new(self.len() + 1, offsets), items[0].clone().with_label(values.label())))
    }

    /// The number of distinct values in each group, as an `int64`.
    pub fn count_distinct(&self, values: &Column, wanted: Wanted) -> Result<Column> {
        let keys = self.narrow_keys()?;
        if self.is_numbered()
            && let Some(firsts) = first_occurrences(keys, values, wanted)?
        {
            return Wanted::Valid.count(&firsts, keys);
        }
        let pairs = few_distinct(&[keys, slice::from_ref(values)].concat())?;
        wanted.count(&pairs[keys.len()], &pairs[..keys.len()])
    }

    /// The [keys](Self::keys), or the groups' numbers if that spares each pair of keys and a value its strings.
    fn narrow_keys(&self) -> Result<&[Column]> {
        if !self.keys().iter().all(|key| key.data_type().is_primitive()) {
            self.ids()?;
        }
        Ok(self.keys())
    }

    fn is_numbered(&self) -> bool {
        self.keyed.as_ref().is_some_and(|keyed| keyed.ids.get().is_some())
    }
}

/// `offsets` are `u64`s, one more than there are lists.
fn list_column(offsets: Chunk, items: Column) -> Column {
    let data_type = DataType::List(Arc::new(items.field("item")));
    Column::new(data_type, Storage::Lists(Type::I64), [Chunk { len: offsets.len - 1, ..offsets }], [items])
}
