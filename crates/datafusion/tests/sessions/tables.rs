//! Small tables of awkward values, in Parquet files or in memory.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array, Int32Array, Int64Array,
    RecordBatch, StringArray, TimestampMicrosecondArray, UInt8Array,
};
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::file::properties::WriterProperties;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

/// `t` and `u` have rows, and `nothing` has none. All have the same columns.
pub fn all() -> [(&'static str, RecordBatch); 3] {
    [("t", table(1, 150)), ("u", table(2, 24)), ("nothing", table(3, 0))]
}

pub fn write(path: &Path, rows: &RecordBatch) {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(40)).build();
    let mut writer = ArrowWriter::try_new(File::create(path).unwrap(), rows.schema(), Some(properties)).unwrap();
    writer.write(rows).unwrap();
    writer.close().unwrap();
}

struct Draws(SmallRng, usize);

impl Draws {
    /// One in seven is null.
    fn of<T: Copy, A: FromIterator<Option<T>>>(&mut self, values: &[T]) -> A {
        (0..self.1).map(|_| values.choose(&mut self.0).copied().filter(|_| self.0.random_ratio(6, 7))).collect()
    }

    fn decimals(&mut self, digits: &[i128], precision: u8, scale: i8) -> ArrayRef {
        Arc::new(self.of::<_, Decimal128Array>(digits).with_precision_and_scale(precision, scale).unwrap())
    }
}

fn table(seed: u64, rows: usize) -> RecordBatch {
    let mut draw = Draws(SmallRng::seed_from_u64(seed), rows);
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    let wild = [nan, -nan, f64::from_bits(nan.to_bits() | 1), infinity, -infinity, 0.0, -0.0, 1.5, -2.25, 1024.0];
    let texts = ["", "a", "A", "ab", "b%", "ß", "añb", "a\nb", "a string of more than twelve bytes"];
    let columns: [(&str, ArrayRef); 13] = [
        ("id", Arc::new(Int64Array::from_iter_values(0..rows as i64))),
        ("k", Arc::new(draw.of::<_, Int32Array>(&[0, 1, 2, 3, -7, 10]))),
        ("n", Arc::new(draw.of::<_, Int64Array>(&[0, 1, -1, 2, 100, (1 << 53) + 1, i64::MAX, i64::MIN + 1]))),
        ("small", Arc::new(draw.of::<_, UInt8Array>(&[0, 1, 2, 200, 255]))),
        ("wild", Arc::new(draw.of::<_, Float64Array>(&wild))),
        ("single", Arc::new(draw.of::<_, Float32Array>(&wild.map(|value| value as f32)))),
        // Any sum of these is exact, so DataFusion's order of adding does not matter.
        ("tame", Arc::new(draw.of::<_, Float64Array>(&[0.0, 0.5, -0.5, 2.5, 3.0, -7.125, 4096.0]))),
        ("price", draw.decimals(&[0, 1, -1, 5, 50, 150, -250, 999, 999_999_999], 9, 2)),
        ("wide", draw.decimals(&[0, 5, -5, 15_000, 33_333, -123_456_789_012_345_678_901], 24, 4)),
        ("s", Arc::new(draw.of::<_, StringArray>(&texts))),
        ("b", Arc::new(draw.of::<_, BooleanArray>(&[true, false]))),
        ("day", Arc::new(draw.of::<_, Date32Array>(&[-366, -1, 0, 59, 11_016, 18_628, 18_630]))),
        ("at", Arc::new(draw.of::<_, TimestampMicrosecondArray>(&[-1, 0, 86_399_999_999, 1_609_459_200_000_000]))),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, column)| (name, column, name != "id"))).unwrap()
}
