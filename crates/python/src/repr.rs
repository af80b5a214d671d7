//! Arrays and tables as text. Only the first and last rows are fetched.

use pyo3::prelude::*;
use twinarrow::{Array, Table, TypeName};

use crate::array::pylist;
use crate::error::Result;

/// How many rows are shown from each end.
const EDGE_ROWS: usize = 5;
const WIDEST_CELL: usize = 40;

pub fn array(py: Python<'_>, array: &Array) -> Result<String> {
    let (data_type, rows, device) = (TypeName(array.data_type()), array.len(), array.device());
    Ok(format!("<twinarrow.Array of {rows} {data_type} on {device}>\n[{}]", cells(py, array)?.join(", ")))
}

pub fn table(py: Python<'_>, table: &Table) -> Result<String> {
    let mut columns = Vec::new();
    for (field, column) in table.schema().fields().iter().zip(table.columns()) {
        let heading = [field.name().clone(), TypeName(field.data_type()).to_string()];
        let cells: Vec<String> = heading.into_iter().chain(cells(py, &column)?).collect();
        let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        columns.push(cells.iter().map(|cell| format!("{cell:>width$}")).collect::<Vec<_>>());
    }
    let line = |row: usize| columns.iter().map(|cells| cells[row].as_str()).collect::<Vec<_>>().join("  ");
    let title = format!("<twinarrow.Table of {} rows on {}>", table.num_rows(), table.device());
    Ok([title].into_iter().chain((0..columns.first().map_or(0, Vec::len)).map(line)).collect::<Vec<_>>().join("\n"))
}

fn cells(py: Python<'_>, array: &Array) -> Result<Vec<String>> {
    if array.len() > 2 * EDGE_ROWS {
        let [head, tail] = [0, array.len() - EDGE_ROWS].map(|offset| cells(py, &array.slice(offset, EDGE_ROWS)));
        return Ok([head?, vec!["...".into()], tail?].concat());
    }
    let cell = |value: Bound<'_, PyAny>| {
        let text = match value.extract::<&str>() {
            Ok(text) => format!("{text:?}"),
            Err(_) if value.is_none() => "null".into(),
            Err(_) => value.to_string(),
        };
        match text.char_indices().nth(WIDEST_CELL) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    };
    Ok(pylist(py, array)?.iter().map(cell).collect())
}
