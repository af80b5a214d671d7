//! The Rust interface from end to end. The Python tests go deeper into each function.

mod eager;
mod lazy;
mod parquet;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use twinarrow::{Array, Device, Table};

fn integers(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> Table {
    Table::new(RecordBatch::try_from_iter(columns).unwrap()).unwrap()
}

fn values(array: Array) -> Vec<i64> {
    array.to_arrow().unwrap().as_primitive::<Int64Type>().iter().map(Option::unwrap).collect()
}

fn names(table: &Table) -> Vec<&str> {
    table.schema().fields().iter().map(|field| field.name().as_str()).collect()
}

fn emulated() -> Device {
    "metal-emulated".parse().unwrap()
}

#[test]
fn every_function_has_a_selftest_case_and_ignores_chunking() {
    let report = twinarrow::selftest(Device::Cpu).unwrap();
    assert_eq!(report.failures, [""; 0]);
    assert!(report.subjects > twinarrow::functions().len());
}
