//! Search in rows that are in order, narrowed by one field after another. It serves keys whose hashes collide, and
//! as-of values that one word cannot hold.

use arrow_schema::DataType;
use twinarrow_column::{Column, Storage};
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Ptr, Text, Type, V};

use super::columns::{Over, Pair, project, values, vector};
use super::keys::{BuildKeys, Packed};
use crate::order::partition_point;
use crate::program::{Builder, Form, Lane, Source, Vector};
use crate::{SortKey, row, selection, sort_indices};

/// What rows are ordered by: `u64`s, and then strings.
pub struct Fields {
    pub words: Vec<Lane>,
    pub texts: Vec<[Lane; 2]>,
}

impl Fields {
    /// Rows that cannot match start with `mark`, which no row of the other side does.
    fn of_keys(builder: &mut Builder, packed: &Packed, mark: u64) -> Self {
        let (is_absent, mark) = (builder.not(packed.present), builder.constant(mark));
        Self { words: [&[builder.or_zero(is_absent, mark)], &packed.words[..]].concat(), texts: packed.texts.clone() }
    }

    /// Each as an output.
    pub fn vectors(&self) -> Vec<Vector> {
        let text = |&text| Vector { data_type: DataType::LargeBinary, form: Form::Text(text), valid: Lane::TRUE };
        self.words.iter().copied().map(vector).chain(self.texts.iter().map(text)).collect()
    }

    /// The start and end of the rows in `range` that equal these, or twice the place where they would be.
    /// The [arranged](arrange) columns are the inputs from `first` on.
    pub fn equal_range(&self, builder: &mut Builder, first: usize, mut range: [Lane; 2]) -> [Lane; 2] {
        let mut columns = (first..).map(Source::Input);
        let mut address = |builder: &mut Builder| builder.address(columns.next().expect("the range is endless"));
        for &word in &self.words {
            let words = address(builder);
            range = builder.apply(row!(narrow_by_word), &[range[0], range[1], words, word]);
        }
        for &[start, len] in &self.texts {
            let (offsets, bytes) = (address(builder), address(builder));
            range = builder.apply(row!(narrow_by_text), &[range[0], range[1], offsets, bytes, start, len]);
        }
        range
    }
}

/// Stored fields in this `order`, with strings as their offsets and their bytes.
pub fn arrange(fields: &[Column], order: &Column) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for field in selection::take(fields, order)? {
        if let [bytes] = field.chunks()[0].heap_buffers() {
            assert_eq!(field.storage(), Storage::Offsets(Type::I64));
            columns.push(Column::from_buffer(DataType::UInt64, field.len() + 1, values(&field).clone())?);
            columns.push(Column::from_buffer(DataType::UInt8, bytes.len(), bytes.clone())?);
        } else {
            columns.push(field);
        }
    }
    Ok(columns)
}

/// The build rows in order of their keys and then of `within`, and the columns that [`search`] reads.
pub fn build(keys: &BuildKeys, over @ (.., device): Over, within: Option<&Column>) -> Result<(Column, Vec<Column>)> {
    let fields = project(keys, over, |keys, builder| {
        let packed = keys.packed(builder)?;
        Ok(Fields::of_keys(builder, &packed, 1).vectors())
    })?;
    let keys: Vec<_> = fields.iter().chain(within).cloned().map(SortKey::ascending).collect();
    let order = sort_indices(&keys, device)?;
    arrange(&fields, &order).map(|columns| (order, columns))
}

/// The start and end of each row's matches in the order. The columns are the inputs from `first` on.
pub fn search(builder: &mut Builder, first: usize, packed: &Packed) -> [Lane; 2] {
    let all = [builder.constant(0u64), builder.length(Source::Input(first))];
    Fields::of_keys(builder, packed, 2).equal_range(builder, first, all)
}

#[inline(always)]
fn narrow_by_word<M: Machine>((start, end): Pair<M>, words: V<M, u64>, word: V<M, u64>) -> Pair<M> {
    // SAFETY: the range is of the column's rows.
    let words = unsafe { Ptr::<M, u64>::new(words) };
    let start = partition_point(start, end, |row| words.load(row).lt(word));
    (start, partition_point(start, end, |row| words.load(row).eq(word)))
}

#[inline(always)]
fn narrow_by_text<M: Machine>((start, end): Pair<M>, (offsets, bytes): Pair<M>, text: Text<M>) -> Pair<M> {
    // SAFETY: the range is of the column's rows, whose offsets point into its bytes.
    let at = |row: V<M, u64>| unsafe {
        let offsets = Ptr::<M, u64>::new(offsets);
        Text::new(bytes + offsets.load(row), offsets.load(row + 1) - offsets.load(row))
    };
    let start = partition_point(start, end, |row| at(row).lt(text));
    (start, partition_point(start, end, |row| at(row).eq(text)))
}
