//! Numbers rows by the place of their keys among the distinct ones.

use std::slice;

use arrow_schema::DataType;
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::{Machine, Type, V};

use super::{Keep, count_marked, distinct, distinct_rows};
use crate::join::{Index, Need};
use crate::selection::{drop_null, take};
use crate::{Builder, Lane, Memo, Projection, Shapes, Source, Vector, row, stress};

/// Each row's group, as a `uint32`.
pub(super) fn find(keys: &[Column], first_rows: &Column, rows: usize) -> Result<Column> {
    if first_rows.len() > u32::MAX as usize {
        return Err(Error::NotImplemented(format!("at most {} groups can be numbered", u32::MAX)));
    }
    if first_rows.len() < rows {
        return Ok(Numbering::new(&take(keys, first_rows)?, true)?.apply(keys, false)?.remove(0));
    }
    let own_numbers = Projection::apply(&(), slice::from_ref(first_rows), rows, |(), builder| {
        let row = builder.row();
        vec![id(builder, row, Lane::TRUE)]
    });
    Ok(own_numbers?.remove(0))
}

/// The groups' first rows and each row's id in one pass, if the first few rows turn out to have every key.
/// Unless `nulls_match`, there is one key, and its nulls are in no group.
pub(super) fn guess(keys: &[Column], nulls_match: bool) -> Result<Option<[Column; 2]>> {
    let (rows, sample) = (keys[0].len(), stress::size(32 << 10, 128));
    // On a GPU, the waits would take as long as the pass that they spare.
    if keys[0].device() != Device::Cpu || rows < stress::size(32, 2) * sample {
        return Ok(None);
    }
    let sample_at = |start| keys.iter().map(|key| key.slice(start, sample)).collect::<Vec<_>>();
    let first_rows = distinct_rows(&sample_at(0), sample, Keep::First, Device::Cpu)?;
    if first_rows.len() > sample / 8 {
        return Ok(None);
    }
    let mut known = [take(keys, &first_rows)?, vec![first_rows]].concat();
    if !nulls_match {
        known = drop_null(&known)?;
    }
    let numbering = Numbering::new(&known[..keys.len()], nulls_match)?;
    let ids_if_all_known = |keys: &[Column]| -> Result<Option<Column>> {
        let mut outputs = numbering.apply(keys, true)?;
        Ok((count_marked(&outputs[1])? == 0).then(|| outputs.remove(0)))
    };
    if ids_if_all_known(&sample_at(rows - sample))?.is_none() {
        return Ok(None);
    }
    Ok(ids_if_all_known(keys)?.map(|ids| [known.remove(keys.len()), ids]))
}

/// `values` as `int32` codes and a dictionary in order of first appearance. A null has a code if `encodes_nulls`.
pub fn dictionary_encode(values: &Column, encodes_nulls: bool) -> Result<Column> {
    let data_type = DataType::Dictionary(DataType::Int32.into(), values.data_type().clone().into());
    let coded =
        |codes: &Column, values| Column::new(data_type, Storage::Fixed(Type::I32), codes.chunks().to_vec(), values);
    let values = slice::from_ref(values);
    if let Some([first_rows, codes]) = guess(values, encodes_nulls)? {
        return Ok(coded(&codes, take(values, &first_rows)?));
    }
    let mut dictionary = distinct(values)?;
    if !encodes_nulls {
        dictionary = drop_null(&dictionary)?;
    }
    if dictionary[0].len() > 1 << 31 {
        return Err(Error::Invalid(format!("{} distinct values are too many for int32 codes", dictionary[0].len())));
    }
    Ok(coded(&Numbering::new(&dictionary, encodes_nulls)?.apply(values, false)?[0], dictionary))
}

/// The places of distinct keys.
struct Numbering {
    index: Index,
    nulls_match: bool,
}

impl Numbering {
    fn new(distinct: &[Column], nulls_match: bool) -> Result<Self> {
        let index = Index::new(distinct, distinct[0].len(), nulls_match, Need::Rows, distinct[0].device())?;
        Ok(Self { index, nulls_match })
    }

    /// Each row's place, which unless nulls match is null where the first key is. If it `may_miss`, booleans follow
    /// that mark the rows that should have a place and have none.
    fn apply(&self, keys: &[Column], may_miss: bool) -> Result<Vec<Column>> {
        static PREPARED: Memo<Projection> = Memo::new();
        let (layout, inputs) = (self.index.layout(), [keys, self.index.parts()].concat());
        let projection = PREPARED.get(&(layout, Shapes(&inputs), keys.len(), self.nulls_match, may_miss), || {
            let mut builder = Shapes(&inputs).builder();
            let keys: Vec<Vector> = (0..keys.len()).map(|key| builder.decoded(Source::Input(key), None)).collect();
            let matches = layout.probe(&mut builder, keys.len(), &keys)?;
            let valid = if self.nulls_match { Lane::TRUE } else { keys[0].valid };
            let missed = Vector::plain(DataType::Boolean, builder.and_not(valid, matches.found), Lane::TRUE);
            let outputs = [id(&mut builder, matches.row, valid)].into_iter().chain(may_miss.then_some(missed));
            Ok(Projection::new(builder, outputs.collect()))
        })?;
        projection.run(&inputs, keys[0].len(), keys[0].device())
    }
}

fn id(builder: &mut Builder, place: Lane, valid: Lane) -> Vector {
    let id = builder.map(row!(narrowed), &[place]);
    Vector::plain(DataType::UInt32, builder.or_zero(valid, id), valid)
}

#[inline(always)]
fn narrowed<M: Machine>(place: V<M, u64>) -> V<M, u32> {
    place.cast()
}
