//! Between Python's objects and the engine's.

pub mod capsule;
pub mod from_values;
mod nested;
pub mod numpy;
pub mod pyarrow;
pub mod tensor;
pub mod to_values;

use arrow_array::RecordBatchReader;
use arrow_schema::DataType;
use pyo3::exceptions::PyImportError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyMapping, PyString, PyTuple};
use twinarrow::{Argument, Datum, Device, Error};
use twinarrow_interchange::{Received, Trust};

use crate::array::Array;
use crate::error::{Failure, Result, guarded, released, unexpected};
use crate::imported;
use crate::scalar::Scalar;
use crate::table::Table;
use pyarrow::Pyarrow;

/// What an argument came as. The greatest among a call's arguments decides what its result comes back as.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// A value, an array or a record batch.
    Single,
    /// A chunked array or a table.
    Chunked,
    /// One of twinarrow's own objects.
    Resident,
}

/// An argument of a function. A Python value is [`Datum::Weak`].
#[inline]
pub fn datum(object: &Bound<'_, PyAny>) -> Result<(Datum, Form)> {
    match object.cast_exact::<Array>() {
        Ok(array) => Ok((array.get().0.datum()?, Form::Resident)),
        Err(_) => other_datum(object),
    }
}

fn other_datum(object: &Bound<'_, PyAny>) -> Result<(Datum, Form)> {
    if let Some(value) = from_values::builtin(object)? {
        return Ok((Datum::Weak(value), Form::Single));
    }
    if let Ok(table) = object.cast_exact::<Table>() {
        return Ok((table.get().0.datum()?, Form::Resident));
    }
    if let Ok(scalar) = object.cast_exact::<Scalar>() {
        return Ok((guarded(|| scalar.get().0.datum())?, Form::Resident));
    }
    let pyarrow = Pyarrow::in_use(object.py())?;
    if let Some(pyarrow) = pyarrow {
        if let Some(column) = pyarrow.known_array(object)? {
            return Ok((Datum::Column(column), Form::Single));
        }
        if let Some(column) = pyarrow.only_chunk(object)? {
            return Ok((Datum::Column(column), Form::Chunked));
        }
        if let Some(scalar) = pyarrow.scalar(object)? {
            return Ok((Datum::Scalar(scalar), Form::Single));
        }
    }
    if let Some(data) = arrow(object)? {
        pyarrow.map_or(Ok(()), |pyarrow| pyarrow.remember(object, data.field()))?;
        let form = match data {
            Received::Gpu(..) => Form::Resident,
            _ if object.hasattr(intern!(object.py(), "__arrow_c_array__"))? => Form::Single,
            _ => Form::Chunked,
        };
        // The interface carries a table as a struct that cannot be null, but not every producer says so.
        let is_table = matches!(data.field().data_type(), DataType::Struct(_))
            && (!data.field().is_nullable() || object.hasattr(intern!(object.py(), "columns"))?);
        return Ok((guarded(|| if is_table { data.into_table()?.datum() } else { data.into_array()?.datum() })?, form));
    }
    if let Some(scalar) = from_values::scalar(object)? {
        return Ok((scalar, Form::Single));
    }
    if object.is_instance_of::<PyDict>() {
        let record = array(PyList::new(object.py(), [object])?.as_any())?;
        return Ok((Datum::Scalar(guarded(|| record.value(0))?), Form::Single));
    }
    let unknown = || Error::Type(format!("Got unexpected argument type {} for compute function", object.get_type()));
    let array = array_if_any(object)?.ok_or_else(unknown)?;
    Ok((array.datum()?, if array.device() == Device::Cpu { Form::Single } else { Form::Resident }))
}

/// Anything that holds a column. It stays where it is.
pub fn array(object: &Bound<'_, PyAny>) -> Result<twinarrow::Array> {
    array_if_any(object)?.ok_or_else(|| unexpected(object, "an Arrow array, a NumPy array or a sequence of values"))
}

fn array_if_any(object: &Bound<'_, PyAny>) -> Result<Option<twinarrow::Array>> {
    if let Ok(array) = object.cast_exact::<Array>() {
        return Ok(Some(array.get().0.clone()));
    }
    if let Some(data) = arrow(object)? {
        return guarded(|| data.into_array()).map(Some);
    }
    if let Some(tensor) = tensor::import(object)? {
        return Ok(Some(tensor));
    }
    if let Some(plain) = from_pandas(object)? {
        return array_if_any(&plain);
    }
    let is_sequence =
        object.try_iter().is_ok() && !object.is_instance_of::<PyString>() && !object.is_instance_of::<PyDict>();
    let values = match numpy::import(object)? {
        Some(values) => values,
        None if is_sequence => from_values::array(object)?,
        None => return Ok(None),
    };
    guarded(|| Received::Host(values.into()).into_array()).map(Some)
}

/// Anything that holds named columns. It stays where it is.
pub fn table(object: &Bound<'_, PyAny>) -> Result<twinarrow::Table> {
    if let Ok(table) = object.cast_exact::<Table>() {
        return Ok(table.get().0.clone());
    }
    if let Some(data) = arrow(object)? {
        return guarded(|| data.into_table());
    }
    if let Some(columns) = from_pandas(object)? {
        return table(&columns);
    }
    let columns = object.cast::<PyMapping>().map_err(|_| unexpected(object, "an Arrow table or a dict of columns"))?;
    let column = |item: Bound<'_, PyAny>| {
        let (name, values): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
        Ok((name.str()?.to_string(), array(&values)?))
    };
    let columns = columns.items()?.iter().map(column).collect::<Result<Vec<_>>>()?;
    released(object.py(), || twinarrow::Table::from_arrays(columns))
}

/// The data behind the PyCapsule interface. pandas has the interface even where it lacks pyarrow to serve it.
fn arrow(object: &Bound<'_, PyAny>) -> Result<Option<Received>> {
    match capsule::import(object, Trust::Lengths) {
        Err(Failure::Python(error)) if error.is_instance_of::<PyImportError>(object.py()) => Ok(None),
        imported => imported,
    }
}

/// A pandas series as a NumPy array, or a frame as a dict of series.
fn from_pandas<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    if imported(object.py(), "pandas")?.is_none() {
        return Ok(None);
    }
    let plain = object.py().import("twinarrow._pandas")?.call_method1("without_pyarrow", (object,))?;
    Ok(Some(plain).filter(|plain| !plain.is_none()))
}

/// The batches of an object's Arrow stream, none of which is asked for here.
pub fn record_stream(object: &Bound<'_, PyAny>) -> Result<impl RecordBatchReader + Send + use<>> {
    let stream = capsule::take_stream(object)?.ok_or_else(|| unexpected(object, "an Arrow stream"))?;
    released(object.py(), || stream.into_reader(Trust::Lengths))
}

/// One item, or the items of a list or tuple.
pub fn one_or_many<'py>(object: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let is_many = object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>();
    if is_many { object.try_iter()?.collect() } else { Ok(vec![object.clone()]) }
}

/// One name or several.
pub fn names(object: &Bound<'_, PyAny>) -> Result<Vec<String>> {
    one_or_many(object)?.iter().map(|name| name.extract().map_err(|_| unexpected(name, "a column's name"))).collect()
}
