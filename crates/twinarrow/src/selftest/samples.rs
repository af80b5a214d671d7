//! The data that the selftest runs on. It is the same on every machine.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Decimal128Array, Float32Array, Float64Array, Int64Array, StringArray};
use arrow_cast::cast;
use arrow_schema::DataType;

use crate::{Array, Result, Table, TypeName};

/// Several GPU groups and CPU tiles, and a ragged end.
const ROWS: usize = 5003;

/// The most arguments that a function has.
const ARGUMENTS: usize = 3;

/// A boolean column, for masks and conditions.
pub const MASK: &str = "mask";

/// A column of row numbers, for indices and as a key with few values.
pub const INDEX: &str = "index";

/// How hard a column's values are.
#[derive(Clone, Copy, Debug)]
pub enum Range {
    /// The whole range of the type: extremes, NaNs, infinities, signed zeros and subnormals.
    Wild,
    /// Finite floats whose sum cancels and rounds, and integers of which many can be summed.
    Finite,
    /// Whole numbers from 1 to 11 that fall from one argument to the next, on which no checked function fails.
    Tame,
}

pub const RANGES: [Range; 3] = [Range::Wild, Range::Finite, Range::Tame];

/// A type for each storage and each kind of arithmetic.
pub fn types() -> Vec<DataType> {
    use DataType as D;
    let numbers = [D::Float64, D::Float32, D::Int64, D::Int8, D::UInt32, D::Decimal128(15, 2), D::Decimal128(24, 4)];
    let others = [D::Boolean, D::Date32, D::Utf8, D::Utf8View, D::Dictionary(D::Int32.into(), D::Utf8.into())];
    numbers.into_iter().chain(others).collect()
}

/// The name of the column that serves as a function's `argument`.
pub fn name(data_type: &DataType, range: Range, argument: usize) -> String {
    format!("{range:?} {} {argument}", TypeName(data_type))
}

/// All the sample columns, on the host, in chunks of `chunk_rows`.
pub fn table(chunk_rows: usize) -> Result<Table> {
    let mut columns = vec![
        (MASK.to_owned(), values(&DataType::Boolean, Range::Wild, ARGUMENTS)?),
        (INDEX.to_owned(), Arc::new(Int64Array::from_iter(noise(ARGUMENTS + 1, |bits| (bits % 61) as i64)))),
    ];
    for data_type in types() {
        for (range, argument) in RANGES.into_iter().flat_map(|range| (0..ARGUMENTS).map(move |place| (range, place))) {
            columns.push((name(&data_type, range, argument), values(&data_type, range, argument)?));
        }
    }
    let chunked = |(name, array): (String, ArrayRef)| {
        let chunks = (0..ROWS).step_by(chunk_rows).map(|start| array.slice(start, chunk_rows.min(ROWS - start)));
        Ok((name, Array::on_host(array.data_type(), &chunks.collect::<Vec<_>>())?))
    };
    Table::from_arrays(columns.into_iter().map(chunked).collect::<Result<Vec<_>>>()?)
}

fn values(data_type: &DataType, range: Range, seed: usize) -> Result<ArrayRef> {
    use DataType as D;
    // A signed number of at most `width` bits, and of any size below that as likely as another.
    let integer = |bits: u64, width: u32| bits as i64 >> (64 - width + bits as u32 % width);
    let array: ArrayRef = match (data_type, range) {
        (D::Boolean, _) => Arc::new(BooleanArray::from_iter(noise(seed, |bits| bits % 2 == 0))),
        (D::Utf8 | D::Utf8View | D::Dictionary(..), _) => Arc::new(StringArray::from_iter(noise(seed, text))),
        (_, Range::Tame) => {
            Arc::new(Int64Array::from_iter(noise(seed, |bits| (bits % 3 + 9) as i64 - 4 * seed as i64)))
        }
        (D::Float64, Range::Wild) => Arc::new(Float64Array::from_iter(noise(seed, wild_double))),
        (D::Float32, Range::Wild) => Arc::new(Float32Array::from_iter(noise(seed, wild_float))),
        (D::Float32 | D::Float64, _) => {
            Arc::new(Float64Array::from_iter(noise(seed, |bits| integer(bits, 64) as f64 / 3e9)))
        }
        (&D::Decimal128(digits, scale), _) => {
            let unscaled = noise(seed, |bits| i128::from(integer(bits, 64)) * 1_000_003 % 10i128.pow(digits.into()));
            Arc::new(Decimal128Array::from_iter(unscaled).with_precision_and_scale(digits, scale)?)
        }
        (_, range) => {
            let width = 8 * data_type.primitive_width().expect("the other types are integers") as u32;
            let width = if let Range::Finite = range { width.min(40) } else { width };
            let least = if data_type.is_unsigned_integer() { -(1 << (width - 1)) } else { 0 };
            Arc::new(Int64Array::from_iter(noise(seed, |bits| integer(bits, width) - least)))
        }
    };
    Ok(cast(&array, data_type)?)
}

/// A value for each row from well-mixed bits. One row in nine is null.
fn noise<T>(seed: usize, value: impl Fn(u64) -> T) -> impl Iterator<Item = Option<T>> {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (1..=ROWS).map(move |row| mix(mix(mix((seed * ROWS + row) as u64)))).map(move |bits| {
        let bits = bits ^ bits >> 32;
        (bits % 9 != 0).then(|| value(bits))
    })
}

fn wild_double(bits: u64) -> f64 {
    let special = [0.0, -0.0, 1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, f64::MAX, f64::from_bits(bits >> 12)];
    special.get((bits >> 8) as usize % 32).copied().unwrap_or(f64::from_bits(bits))
}

fn wild_float(bits: u64) -> f32 {
    let word = (bits >> 32) as u32;
    let special = [0.0, -0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::MAX, f32::from_bits(word >> 9)];
    special.get((bits >> 8) as usize % 32).copied().unwrap_or(f32::from_bits(word))
}

/// Strings on both sides of the 12 bytes that a view holds, many with a prefix in common.
fn text(bits: u64) -> String {
    "née ".repeat(bits as usize % 4) + &"z".repeat((bits >> 8) as usize % 7)
}
