//! Holds a device to the CPU's bits, on every registered function and every operator.

mod cases;
mod samples;

use arrow_array::RecordBatch;

use crate::{Device, Error, Function, Result, Table, functions, with_device};
use cases::Query;

/// What a [`selftest`] found.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// How many functions and operators were tried.
    pub subjects: usize,
    /// How many result columns and errors were the same as the CPU's.
    pub agreed: usize,
    /// A line for each difference, and for each function that had no case.
    pub failures: Vec<String>,
}

/// Compares `device` with the CPU. It gets the rows in other chunks, so for the CPU itself this tests chunking.
pub fn selftest(device: Device) -> Result<Report> {
    let (whole, chunked) = (samples::table(usize::MAX)?, samples::table(777)?.to(device)?);
    let of_function = |&function: &&'static Function| {
        (function.name, with_device(Device::Cpu, || cases::of_function(function, &whole)))
    };
    let mut report = Report::default();
    for (subject, queries) in functions().iter().map(of_function).chain(cases::of_operators()) {
        let agreed_before = report.agreed;
        let differences = queries
            .iter()
            .flat_map(|query| compare(answer(query, &whole), answer(query, &chunked), &mut report.agreed));
        let mut differences: Vec<String> = differences.collect();
        if differences.is_empty() && report.agreed == agreed_before {
            differences.push("there is no case for it".into());
        }
        report.failures.extend(differences.into_iter().map(|difference| format!("{subject}: {difference}")));
        report.subjects += 1;
    }
    Ok(report)
}

/// The table's device is named, so that nothing falls back to the CPU.
fn answer(query: &Query, table: &Table) -> Result<RecordBatch> {
    with_device(table.device(), || query(table.lazy()).collect()?.to_arrow())
}

/// Lists the differences. Arrays are equal when their types, nulls and bits are.
fn compare(expected: Result<RecordBatch>, found: Result<RecordBatch>, agreed: &mut usize) -> Vec<String> {
    let outcome = |result: &Result<RecordBatch>| match result {
        Ok(batch) => format!("{} rows", batch.num_rows()),
        Err(error) => format!("the error \"{error}\""),
    };
    if outcome(&expected) != outcome(&found) {
        return vec![format!("{}, where the CPU gives {}", outcome(&found), outcome(&expected))];
    }
    let (expected, found) = match (expected, found) {
        (Ok(expected), Ok(found)) => (expected, found),
        (Err(Error::Invalid(_)), _) => {
            *agreed += 1;
            return Vec::new();
        }
        // Only a bad value is meant to fail. Anything else means that the case tests nothing.
        (expected, _) => return vec![format!("the CPU gives {}", outcome(&expected))],
    };
    let mut differences = Vec::new();
    for (field, (expected, found)) in
        expected.schema().fields().iter().zip(expected.columns().iter().zip(found.columns()))
    {
        if expected == found {
            *agreed += 1;
        } else {
            let row = (0..expected.len()).take_while(|&row| *expected.slice(row, 1) == *found.slice(row, 1)).count();
            differences.push(format!("row {row} differs in column {}", field.name()));
        }
    }
    differences
}
