//! The data that the selftest runs on. It is the same on every machine.

use std::sync::Arc;

use arrow_array::builder::{Int64Builder, ListBuilder, MapBuilder, StringBuilder};
use arrow_array::{
    ArrayRef, BooleanArray, Decimal128Array, Float32Array, Float64Array, Int64Array, StringArray, StructArray,
};
use arrow_cast::cast;
use arrow_schema::{DataType, Field, TimeUnit};

use crate::{Array, Result, Table, TypeName};

/// Several GPU groups and CPU tiles, and a ragged end.
const ROWS: usize = 5003;

/// The most arguments that a function has.
const ARGUMENTS: usize = 3;

/// A boolean column, for masks and conditions.
pub const MASK: &str = "mask";

/// A column of row numbers, for indices and as a key with few values.
pub const INDEX: &str = "index";

/// A column of zeros and ones, for choices, counts and positions in lists.
pub const CHOICE: &str = "choice";

/// A struct of two boolean columns.
pub const CONDITIONS: &str = "conditions";

/// A column of the row numbers as text, for keys that must not repeat.
pub const LABEL: &str = "label";

/// A run-end encoded column.
pub const RUNS: &str = "runs";

/// A boolean column of nulls and trues.
pub const NEVER_FALSE: &str = "never false";

/// A column that ascends, and one that is a little less: the keys and bounds of windows.
pub const RISING: &str = "rising";
pub const TRAILING: &str = "trailing";

/// A time zone with daylight saving.
pub const ZONE: &str = "Europe/Madrid";

/// How hard a column's values are.
#[derive(Clone, Copy, Debug)]
pub enum Range {
    /// The whole range of the type: extremes, NaNs, infinities, signed zeros and subnormals.
    Wild,
    /// Finite floats whose sum cancels and rounds, integers of which many can be summed, and dates as text.
    Finite,
    /// Whole numbers from 1 to 11 that fall from one argument to the next, on which few checked functions fail.
    Tame,
    /// The same, but floats are between 0 and 1.
    Fraction,
}

pub const RANGES: [Range; 4] = [Range::Wild, Range::Finite, Range::Tame, Range::Fraction];

/// A type for each storage and each kind of arithmetic.
pub fn types() -> Vec<DataType> {
    use DataType as D;
    let numbers = [D::Float16, D::Decimal256(50, 3)];
    let times = [D::Timestamp(TimeUnit::Millisecond, None), D::Timestamp(TimeUnit::Nanosecond, Some(ZONE.into()))];
    let others = [D::Time32(TimeUnit::Second), D::Duration(TimeUnit::Second), D::Binary];
    let nested = [list_of_integers(0), list_of_texts(0), map(0), record(0)].map(|array| array.data_type().clone());
    key_types().into_iter().chain(numbers).chain(times).chain(others).chain(nested).collect()
}

/// Those of the [`types`] that rows are grouped by.
pub fn key_types() -> Vec<DataType> {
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
        (CHOICE.to_owned(), Arc::new(Int64Array::from_iter(noise(ARGUMENTS + 2, |bits| (bits % 2) as i64)))),
        (CONDITIONS.to_owned(), conditions()?),
        (LABEL.to_owned(), Arc::new(StringArray::from_iter_values((0..ROWS).map(|row| row.to_string())))),
        (RUNS.to_owned(), runs()?),
        (NEVER_FALSE.to_owned(), Arc::new(BooleanArray::from_iter(noise(0, |_| true)))),
        (RISING.to_owned(), Arc::new(Int64Array::from_iter_values((0..ROWS as i64).map(|row| row / 3)))),
        (TRAILING.to_owned(), Arc::new(Int64Array::from_iter_values((0..ROWS as i64).map(|row| row / 3 - 30)))),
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
        (D::Utf8 | D::Utf8View | D::Binary | D::Dictionary(..), _) => match range {
            Range::Wild => Arc::new(StringArray::from_iter(noise(seed, text))),
            Range::Finite => cast(&values(&D::Date32, range, seed)?, &D::Utf8)?,
            Range::Tame | Range::Fraction => cast(&values(&D::Int8, range, seed)?, &D::Utf8)?,
        },
        (D::List(item), _) if item.data_type().is_integer() => list_of_integers(seed),
        (D::List(_), _) => list_of_texts(seed),
        (D::Map(..), _) => map(seed),
        (D::Struct(_), _) => record(seed),
        (D::Time32(_), _) => cast(&Int64Array::from_iter(noise(seed, |bits| (bits % 86_400) as i64)), &D::Int32)?,
        (D::Date32, Range::Finite) => Arc::new(Int64Array::from_iter(noise(seed, |bits| integer(bits, 17)))),
        (D::Timestamp(unit, _), _) => {
            // From about 1825 to 2115, or any at all.
            let per_second = if *unit == TimeUnit::Millisecond { 1_000 } else { 1_000_000_000 };
            let ticks = |bits| {
                if let Range::Wild = range { integer(bits, 64) } else { bits as i64 % (4_600_000_000 * per_second) }
            };
            Arc::new(Int64Array::from_iter(noise(seed, ticks)))
        }
        (D::Float16, _) => values(&D::Float32, range, seed)?,
        (D::Decimal256(..), _) => values(&D::Decimal128(24, 4), range, seed)?,
        (D::Float32 | D::Float64, Range::Fraction) => {
            Arc::new(Float64Array::from_iter(noise(seed, |bits| (bits % 999 + 1) as f64 / 1e3)))
        }
        (_, Range::Tame | Range::Fraction) => {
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

/// Two to five well-mixed words.
fn items(bits: u64) -> impl Iterator<Item = u64> {
    (0..2 + (bits >> 4) % 4).map(move |item| bits.rotate_right(11 * item as u32))
}

fn list_of_integers(seed: usize) -> ArrayRef {
    let mut lists = ListBuilder::new(Int64Builder::new());
    lists.extend(noise(seed, |bits| items(bits).map(|bits| (bits % 7 != 0).then_some(bits as i64 % 5))));
    Arc::new(lists.finish())
}

fn list_of_texts(seed: usize) -> ArrayRef {
    let mut lists = ListBuilder::new(StringBuilder::new());
    lists.extend(noise(seed, |bits| items(bits).skip(2).map(|bits| Some(text(bits)))));
    Arc::new(lists.finish())
}

fn map(seed: usize) -> ArrayRef {
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
    for row in noise(seed, items) {
        let is_valid = row.is_some();
        for bits in row.into_iter().flatten() {
            maps.keys().append_value("z".repeat(bits as usize % 3));
            maps.values().append_value(bits as i64);
        }
        maps.append(is_valid).expect("each key has a value");
    }
    Arc::new(maps.finish())
}

fn record(seed: usize) -> ArrayRef {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter(noise(seed, |bits| bits as i64)));
    let names: ArrayRef = Arc::new(StringArray::from_iter(noise(seed + 1, text)));
    let fields = vec![Field::new("id", DataType::Int64, true), Field::new("name", DataType::Utf8, true)];
    let nulls = noise(seed + 2, drop).map(|row| row.is_some()).collect();
    Arc::new(StructArray::new(fields.into(), vec![ids, names], Some(nulls)))
}

fn conditions() -> Result<ArrayRef> {
    let flags = |seed| values(&DataType::Boolean, Range::Wild, seed);
    Ok(Arc::new(StructArray::try_from(vec![("first", flags(0)?), ("second", flags(1)?)])?))
}

fn runs() -> Result<ArrayRef> {
    let [ends, items] = [("run_ends", DataType::Int32, false), ("values", DataType::Int64, true)]
        .map(|(name, data_type, is_nullable)| Field::new(name, data_type, is_nullable).into());
    Ok(cast(&values(&DataType::Int64, Range::Tame, 0)?, &DataType::RunEndEncoded(ends, items))?)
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
    let last = ["", "", "", " ", "Ǆß", "42", "東京", "\u{1f332}"][(bits >> 16) as usize % 8];
    "née ".repeat(bits as usize % 4) + &"z".repeat((bits >> 8) as usize % 7) + last
}
