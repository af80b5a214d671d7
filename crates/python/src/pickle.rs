//! Pickles. Users store them, so `restore` keeps its name and reads every version that was ever written.

use arrow_schema::DataType as ArrowType;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};
use twinarrow::{Error, Reading, Writing};

use crate::array::Array;
use crate::data_type::DataType;
use crate::error::{Result, guarded, released};
use crate::expr::Expr;
use crate::lazy::LazyFrame;
use crate::scalar::Scalar;
use crate::table::Table;

const VERSION: u32 = 1;

/// A function and its arguments, as `__reduce__` gives them.
pub type Recipe<'py> = Bound<'py, PyTuple>;

fn recipe<'py>(py: Python<'py>, kind: &str, parts: impl IntoPyObject<'py>) -> Result<Recipe<'py>> {
    let restore = py.import("twinarrow._native")?.getattr("restore")?;
    Ok((restore, (VERSION, kind, parts.into_bound_py_any(py)?)).into_pyobject(py)?)
}

pub fn table<'py>(py: Python<'py>, kind: &str, table: &twinarrow::Table) -> Result<Recipe<'py>> {
    recipe(py, kind, (PyBytes::new(py, &released(py, || table.to_ipc())?), table.device().to_string()))
}

/// An array, or what one stands for: a scalar if it has one row, and a type if it has none.
pub fn column<'py>(py: Python<'py>, kind: &str, array: twinarrow::Array) -> Result<Recipe<'py>> {
    table(py, kind, &released(py, || twinarrow::Table::from_arrays([("", array)]))?)
}

pub fn data_type<'py>(py: Python<'py>, data_type: &ArrowType) -> Result<Recipe<'py>> {
    column(py, "type", guarded(|| twinarrow::Array::on_host(data_type, &[]))?)
}

pub fn expr<'py>(py: Python<'py>, expr: &twinarrow::Expr) -> Result<Recipe<'py>> {
    recipe(py, "expression", guarded(|| expr.serialize())?)
}

/// Its tables go beside the plan, so they keep their devices and need no base64.
pub fn frame<'py>(py: Python<'py>, frame: &twinarrow::LazyFrame) -> Result<Recipe<'py>> {
    let tables = guarded(|| frame.tables())?;
    let writing = Writing { inputs: numbered(&tables), must_be_whole: true, ..Writing::default() };
    let plan = released(py, || frame.serialize_with(&writing))?;
    recipe(py, "frame", (plan, Vec::from_iter(tables.into_iter().map(Table))))
}

fn numbered(tables: &[twinarrow::Table]) -> Vec<(String, twinarrow::Query)> {
    tables.iter().enumerate().map(|(number, table)| (number.to_string(), table.lazy().into())).collect()
}

/// The object that a pickle holds. Data goes back to its device, or to the CPU where there is no such device.
#[pyfunction]
pub fn restore<'py>(version: u32, kind: &str, parts: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
    let py = parts.py();
    let table = || {
        let (bytes, device): (Bound<'py, PyBytes>, String) = parts.extract()?;
        let bytes = bytes.as_bytes();
        released(py, || twinarrow::Table::from_ipc(bytes)?.to(device.parse().unwrap_or(twinarrow::Device::Cpu)))
    };
    let column = || -> Result<_> { Ok(table()?.column("")?) };
    Ok(match (version, kind) {
        (1, "table") => Table(table()?).into_bound_py_any(py)?,
        (1, "array") => Array::wrap(py, column()?)?.into_any(),
        (1, "scalar") => Scalar::wrap(py, column()?.try_into()?)?.into_any(),
        (1, "type") => DataType(column()?.data_type().clone()).into_bound_py_any(py)?,
        (1, "expression") => {
            let text: &str = parts.extract()?;
            Expr::wrap(py, guarded(|| twinarrow::Expr::deserialize(text))?)?.into_any()
        }
        (1, "frame") => {
            let (plan, tables): (String, Vec<Py<Table>>) = parts.extract()?;
            let tables = Vec::from_iter(tables.iter().map(|table| table.get().0.clone()));
            let reading = Reading { inputs: numbered(&tables), storage_options: None };
            LazyFrame(released(py, || twinarrow::LazyFrame::deserialize_with(&plan, &reading))?)
                .into_bound_py_any(py)?
        }
        _ => {
            let cause =
                format!("the pickle has a {kind} of version {version}, and this release reads version {VERSION}");
            return Err(Error::NotImplemented(cause).into());
        }
    })
}
