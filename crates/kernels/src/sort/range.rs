//! What the values of a key's fields really span.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, V};

use super::buffers_on_host;
use super::fields::KeyLanes;
use super::parts::shared_prefix;
use crate::program::{Builder, Lane, Shape, Source, Vector};
use crate::{Aggregation, Measure, Statistic, row};

/// The words of a field, in the rows where its key is present.
#[derive(Clone, Copy)]
pub struct Range {
    pub least: u64,
    pub greatest: u64,
    /// The low bits that are zero in all of them.
    pub shift: u32,
}

impl Range {
    pub const CONSTANT: Self = Self { least: 0, greatest: 0, shift: 0 };

    /// The distance between its ends, in units of its lowest bit.
    pub fn steps(self) -> u64 {
        (self.greatest - self.least) >> self.shift
    }
}

/// For each field of each key, the range that its type allows.
pub fn widest(keys: &[KeyLanes]) -> Vec<Vec<Range>> {
    keys.iter().map(|key| key.fields.iter().map(|field| field.widest).collect()).collect()
}

/// For each field of each key, the range that its rows span, found in one pass.
pub fn measure(mut builder: Builder, keys: &[KeyLanes], inputs: &[Column]) -> Result<Vec<Vec<Range>>> {
    let mut lanes = Vec::new();
    for key in keys {
        for field in &key.fields {
            lanes.extend(builder.apply::<3>(row!(extents), &[field.word, key.present]));
        }
    }
    let maxima = maxima(builder, &lanes, inputs)?;
    let mut ranges = maxima.as_chunks().0.iter().map(|&[greatest, inverted_least, from_lowest_bit]| {
        let range = Range { least: !inverted_least, greatest, shift: from_lowest_bit.trailing_zeros() };
        if range.least < range.greatest { range } else { Range { least: greatest, shift: 0, ..range } }
    });
    Ok(keys.iter().map(|key| ranges.by_ref().take(key.fields.len()).collect()).collect())
}

/// How many leading bytes to leave out of a key with these ranges: the prefix that all its strings share, if that
/// would otherwise fill the words of long ones.
pub fn idle_prefix(key: &KeyLanes, ranges: &[Range], input: &Column) -> Result<u64> {
    let (first_word, lengths) = (ranges[0], ranges[ranges.len() - 1]);
    if !key.is_long_text(ranges) || first_word.steps() > 0 {
        return Ok(0);
    }
    let inputs = std::slice::from_ref(input);
    let mut builder = Builder::new([Shape::from(input)]);
    let (own, row) = (builder.decoded(Source::Input(0), None), builder.row());
    let valid_row = builder.or_zero(own.valid, row);
    let last_valid_row = maxima(builder.clone(), &[valid_row], inputs)?[0];
    let (last_valid_row, shortest) = (builder.literal(last_valid_row), builder.literal(lengths.least));
    let other = builder.decoded(Source::Input(0), Some(last_valid_row));
    let arguments = [&own.form.lanes()[..], &other.form.lanes(), &[shortest]].concat();
    let shared = builder.map(row!(shared_prefix), &arguments);
    let [_, inverted, _] = builder.apply(row!(extents), &[shared, own.valid]);
    Ok(!maxima(builder, &[inverted], inputs)?[0])
}

/// Words whose maxima give a range: the word, its inverse, and ones from its lowest set bit up. Zeros if it is absent.
#[inline(always)]
fn extents<M: Machine>(word: V<M, u64>, present: V<M, bool>) -> (V<M, u64>, V<M, u64>, V<M, u64>) {
    (present.select(word, 0), present.select(!word, 0), present.select(word | -word, 0))
}

/// The greatest value of each `u64` lane. There must be a row.
fn maxima(builder: Builder, lanes: &[Lane], inputs: &[Column]) -> Result<Vec<u64>> {
    let greatest = |&lane: &Lane| Measure::of(Statistic::Max, Vector::plain(DataType::UInt64, lane, Lane::TRUE));
    let aggregation = Aggregation::new(builder, Vec::new(), lanes.iter().map(greatest).collect(), inputs[0].device())?;
    let maxima = aggregation.run(inputs, inputs[0].len())?;
    Ok(buffers_on_host(maxima.iter().map(|maximum| maximum.chunks()[0].used_values(maximum.storage())))?.concat())
}
