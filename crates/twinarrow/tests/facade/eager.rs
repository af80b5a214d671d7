use std::sync::Arc;

use arrow_array::Int8Array;
use arrow_schema::DataType;
use twinarrow::{
    Array, Device, Error, Literal, Options, Result, SortField, Table, batch, call, call_with, with_device,
};

use crate::{emulated, integers, names, table, values};

#[test]
fn functions_take_arrow_arrays_and_rust_values() -> Result<()> {
    assert_eq!(values(call("add", &[&integers([1, 2]), &10])?.into_array()?), [11, 12]);
    let variance = call_with("variance", &[&integers([1, 3])], &Options::default().with("ddof", 1))?;
    assert_eq!(variance.into_scalar()?.get()?, Literal::from(2.0));
    let extremes = call("min_max", &[&integers([4, -2, 9])])?.into_scalar()?;
    assert_eq!(extremes.field("max")?.get()?, Literal::from(9i64));
    Ok(())
}

#[test]
fn operators_are_checked_and_their_literals_are_weak() -> Result<()> {
    let x = Array::new(Arc::new(Int8Array::from(vec![1, 126])))?;
    assert_eq!((&x + 1)?.data_type(), &DataType::Int8);
    assert!(matches!(&x + 2, Err(Error::Invalid(message)) if message.contains("row 1")));
    Ok(())
}

#[test]
fn host_data_goes_to_the_named_device_and_resident_data_stays() -> Result<()> {
    let resident = with_device(emulated(), || Array::new(integers([1, 2])))?;
    let sum = with_device(Device::Cpu, || &resident + integers([10, 20]))?;
    assert_eq!((sum.device(), values(sum)), (emulated(), vec![11, 22]));
    Ok(())
}

#[test]
fn a_batch_reports_a_bad_row_at_its_end() -> Result<()> {
    let x = Array::new(integers([1, i64::MAX]))?.to(emulated())?;
    let mut reached_the_end = false;
    let result = batch(|| (&x + &x).map(|_| reached_the_end = true));
    assert!(reached_the_end && matches!(result, Err(Error::Invalid(_))));
    assert_eq!(values((&x - &x)?), [0, 0]);
    Ok(())
}

#[test]
fn tables_sort_and_group_as_in_pyarrow() -> Result<()> {
    let sales = table([("k", integers([7, 3, 7])), ("v", integers([1, 2, 4]))]);
    let sorted = sales.sort_by(vec![SortField { name: "k".into(), descending: true, nulls_first: false }])?;
    assert_eq!(values(sorted.column("v")?), [1, 4, 2]);

    let groups = sales.group_by(["k"]).aggregate([("v", "sum"), ("v", "min_max")])?;
    assert_eq!(names(&groups), ["k", "v_sum", "v_min_max"]);
    assert_eq!(groups.columns().take(2).map(values).collect::<Vec<_>>(), [[7, 3], [5, 2]]);
    let extremes = groups.column("v_min_max")?.to_arrow()?;
    assert_eq!(arrow_array::cast::as_struct_array(&extremes).columns(), [integers([1, 2]), integers([4, 2])]);
    Ok(())
}

#[test]
fn batches_are_cut_wherever_a_chunk_ends() -> Result<()> {
    let a = Array::on_host(&DataType::Int64, &[integers(0..1), integers([]), integers(1..5)])?;
    let b = Array::on_host(&DataType::Int64, &[integers(0..3), integers(3..5)])?;
    let batches = Table::from_arrays([("a", a), ("b", b)])?.to_batches()?;
    assert_eq!(batches.iter().map(|batch| batch.num_rows()).collect::<Vec<_>>(), [1, 2, 2]);
    assert!(batches.iter().all(|batch| batch.column(0) == batch.column(1)));
    Ok(())
}
