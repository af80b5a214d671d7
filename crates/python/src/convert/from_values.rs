//! Python values as scalars and arrays, with the types that pyarrow infers.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Decimal128Array, Float64Array, LargeBinaryArray, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, TimeUnit};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDate, PyDateTime, PyDelta, PyFloat, PyInt, PyString, PyTime, PyTzInfo};
use twinarrow::{Datum, Error, Literal, TypeName, Value};

use super::pyarrow::Pyarrow;
use super::{nested, numpy};
use crate::error::{Result, guarded, unexpected};
use crate::imported;
use crate::scalar::Scalar;

/// `None`, a bool, an int, a float, a str or bytes. These are quick to recognise.
pub fn builtin(object: &Bound<'_, PyAny>) -> Result<Option<Literal>> {
    Ok(Some(if let Ok(flag) = object.cast_exact::<PyBool>() {
        flag.is_true().into()
    } else if object.is_instance_of::<PyInt>() {
        match object.extract::<i64>().map(Literal::from).or_else(|_| object.extract::<u64>().map(Literal::from)) {
            Ok(integer) => integer,
            Err(_) => decimal(object.str()?.to_str()?)?,
        }
    } else if let Ok(number) = object.cast::<PyFloat>() {
        number.value().into()
    } else if let Ok(text) = object.cast::<PyString>() {
        text.to_str()?.into()
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        bytes.as_bytes().into()
    } else if object.is_none() {
        Literal::null(DataType::Null)
    } else {
        return Ok(None);
    }))
}

/// Any single value: [`Datum::Weak`] for Python's own, and [`Datum::Scalar`] for one that has an Arrow or NumPy type.
pub fn scalar(object: &Bound<'_, PyAny>) -> Result<Option<Datum>> {
    let is = |module, class| -> PyResult<bool> {
        imported(object.py(), module)?.map_or(Ok(false), |module| object.is_instance(&module.getattr(class)?))
    };
    if let Some(value) = builtin(object)? {
        Ok(Some(Datum::Weak(value)))
    } else if let Ok(scalar) = object.cast_exact::<Scalar>() {
        Ok(Some(Datum::Scalar(guarded(|| scalar.get().0.get())?)))
    } else if is("decimal", "Decimal")? {
        Ok(Some(Datum::Weak(decimal(object.call_method1("__format__", ("f",))?.extract()?)?)))
    } else if let Some(pyarrow) = Pyarrow::in_use(object.py())?
        && let Some(scalar) = pyarrow.scalar(object)?
    {
        Ok(Some(Datum::Scalar(scalar)))
    } else if is("numpy", "generic")? {
        let row = numpy::import(&object.call_method1("reshape", (1,))?)?;
        Ok(row.map(|row| Literal::from_arrow(&row)).transpose()?.map(Datum::Scalar))
    } else {
        Ok(time(object)?.map(Datum::Weak))
    }
}

/// From plain digits with an optional sign and point.
fn decimal(text: &str) -> Result<Literal> {
    let scale = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let digits = text
        .replace('.', "")
        .parse()
        .ok()
        .filter(|digits: &i128| digits.unsigned_abs() < 10u128.pow(38) && scale <= 38);
    let digits = digits.ok_or_else(|| Error::Invalid(format!("{text} is not a number of at most 38 digits")))?;
    Ok(Literal::decimal(digits, scale as i8)?)
}

fn time(object: &Bound<'_, PyAny>) -> Result<Option<Literal>> {
    let py = object.py();
    let unit = TimeUnit::Microsecond;
    let microseconds =
        |elapsed: Bound<'_, PyAny>| elapsed.floor_div(PyDelta::new(py, 0, 0, 1, false)?)?.extract::<i128>();
    let epoch = |zone| PyDateTime::new(py, 1970, 1, 1, 0, 0, 0, 0, zone);
    let (data_type, ticks) = if object.is_instance_of::<PyDateTime>() {
        match zone_name(object)? {
            None => (DataType::Timestamp(unit, None), microseconds(object.sub(epoch(None)?)?)?),
            zone => {
                let epoch = PyDateTime::new(py, 1970, 1, 1, 0, 0, 0, 0, Some(&PyTzInfo::utc(py)?.to_owned()))?;
                (DataType::Timestamp(unit, zone), microseconds(object.sub(epoch)?)?)
            }
        }
    } else if object.is_instance_of::<PyDate>() {
        (DataType::Date32, object.sub(PyDate::new(py, 1970, 1, 1)?)?.getattr("days")?.extract()?)
    } else if object.is_instance_of::<PyTime>() {
        let moment = py.get_type::<PyDateTime>().call_method1("combine", (epoch(None)?, object, py.None()))?;
        (DataType::Time64(unit), microseconds(moment.sub(epoch(None)?)?)?)
    } else if object.is_instance_of::<PyDelta>() {
        (DataType::Duration(unit), microseconds(object.clone())?)
    } else {
        return Ok(None);
    };
    Ok(Some(Literal::new(data_type, Value::Integer(ticks))?))
}

/// The name of an aware datetime's zone, or else its offset from UTC.
fn zone_name(moment: &Bound<'_, PyAny>) -> PyResult<Option<Arc<str>>> {
    let offset = moment.call_method0("utcoffset")?;
    if offset.is_none() {
        return Ok(None);
    }
    if let Some(key) = moment.getattr("tzinfo")?.getattr_opt("key")?.filter(|key| !key.is_none()) {
        return Ok(Some(key.extract::<&str>()?.into()));
    }
    Ok(Some(match offset.call_method0("total_seconds")?.extract::<f64>()? as i64 / 60 {
        0 => "UTC".into(),
        minutes => {
            format!("{}{:02}:{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60).into()
        }
    }))
}

/// An array of the narrowest kind that holds all the values: integers, then decimals or floats.
pub fn array(values: &Bound<'_, PyAny>) -> Result<ArrayRef> {
    array_inside(values, 0)
}

/// The same for the items of values that are nested this deep.
pub(super) fn array_inside(values: &Bound<'_, PyAny>, levels: usize) -> Result<ArrayRef> {
    twinarrow_interchange::check_nesting(levels)?;
    let (mut data_type, mut rows) = (DataType::Null, Vec::new());
    let (py, values) = (values.py(), values.try_iter()?.collect::<PyResult<Vec<_>>>()?);
    if let Some(nested) = nested::from_values(py, &values, levels)? {
        return Ok(nested);
    }
    for value in values {
        let Some(Datum::Weak(literal) | Datum::Scalar(literal)) = scalar(&value)? else {
            return Err(unexpected(&value, &format!("a number, string, date or None in row {}", rows.len())));
        };
        if *literal.data_type() != data_type {
            data_type = common_type(&data_type, literal.data_type()).ok_or_else(|| {
                let (row, found, earlier) = (rows.len(), TypeName(literal.data_type()), TypeName(&data_type));
                Error::Type(format!("row {row} has type {found}, but earlier rows have type {earlier}"))
            })?;
        }
        rows.push(literal);
    }
    guarded(|| assemble(&data_type, &rows))
}

fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType as D;
    Some(match (a, b) {
        (D::Null, other) | (other, D::Null) => other.clone(),
        (&D::Decimal128(a_digits, a_scale), &D::Decimal128(b_digits, b_scale)) => {
            let (whole, scale) = ((a_digits as i8 - a_scale).max(b_digits as i8 - b_scale), a_scale.max(b_scale));
            D::Decimal128((whole + scale).min(38) as u8, scale)
        }
        (&D::Decimal128(_, scale), integer) | (integer, &D::Decimal128(_, scale)) if integer.is_integer() => {
            D::Decimal128(38, scale)
        }
        (D::UInt64, integer) | (integer, D::UInt64) if integer.is_integer() => D::UInt64,
        _ if a.is_integer() && b.is_integer() => D::Int64,
        _ if [a, b].iter().all(|number| number.is_integer() || number.is_floating()) => D::Float64,
        (D::Timestamp(a_unit, Some(_)), D::Timestamp(b_unit, Some(_))) if a_unit == b_unit => a.clone(),
        _ => return None,
    })
}

fn assemble(data_type: &DataType, rows: &[Literal]) -> twinarrow::Result<ArrayRef> {
    let values = || rows.iter().map(Literal::value);
    let stored: ArrayRef = match data_type {
        DataType::Null => return Ok(new_null_array(data_type, rows.len())),
        _ if values().any(|value| matches!(value, Some(Value::Row(_)))) => {
            let row = |row: &Literal| strict_cast(&row.to_arrow()?, data_type);
            return twinarrow::Array::on_host(
                data_type,
                &rows.iter().map(row).collect::<twinarrow::Result<Vec<_>>>()?,
            )?
            .to_arrow();
        }
        DataType::Boolean => {
            Arc::new(BooleanArray::from_iter(values().map(|value| Some(*value? == Value::Boolean(true)))))
        }
        DataType::Float32 | DataType::Float64 => {
            Arc::new(Float64Array::from_iter(values().map(|value| match *value? {
                Value::Float64(number) => Some(number),
                Value::Float32(number) => Some(number.into()),
                Value::Integer(number) => Some(number as f64),
                _ => None,
            })))
        }
        _ if data_type.is_primitive() => return integers(data_type, rows),
        _ => Arc::new(LargeBinaryArray::from_iter(values().map(|value| match value? {
            Value::Bytes(bytes) => Some(bytes),
            _ => None,
        }))),
    };
    strict_cast(&stored, data_type)
}

/// Integers, decimals and times.
fn integers(data_type: &DataType, rows: &[Literal]) -> twinarrow::Result<ArrayRef> {
    let scale_of = |data_type: &DataType| if let DataType::Decimal128(_, scale) = data_type { *scale } else { 0 };
    let rescaled = |row: &Literal| match row.value() {
        Some(Value::Integer(digits)) => {
            let factor = 10i128.saturating_pow(scale_of(data_type).abs_diff(scale_of(row.data_type())).into());
            Some(digits.saturating_mul(factor))
        }
        _ => None,
    };
    let wide = Decimal128Array::from_iter(rows.iter().map(rescaled));
    let stored = match *data_type {
        DataType::Decimal128(digits, scale) => {
            let decimals = wide.with_precision_and_scale(digits, scale)?;
            decimals.validate_decimal_precision(digits)?;
            return Ok(Arc::new(decimals));
        }
        _ if data_type.is_integer() => data_type,
        _ if data_type.primitive_width() == Some(4) => &DataType::Int32,
        _ => &DataType::Int64,
    };
    strict_cast(&strict_cast(&(Arc::new(wide.with_precision_and_scale(38, 0)?) as _), stored)?, data_type)
}

/// `array` as the type that the user asked for. Only a float may be rounded on the way.
pub fn coerce(array: &ArrayRef, target: &DataType) -> twinarrow::Result<ArrayRef> {
    let source = array.data_type();
    if let DataType::Timestamp(unit, Some(_)) = target {
        // By way of integers, so that a time with no zone counts as UTC, as in pyarrow.
        let naive = coerce(&relabelled_naive(array)?, &DataType::Timestamp(*unit, None))?;
        return strict_cast(&strict_cast(&naive, &DataType::Int64)?, target);
    }
    let array = &relabelled_naive(array)?;
    let result = strict_cast(array, target)?;
    let may_round = *source == DataType::Null || (source.is_floating() && target.is_floating());
    if !may_round && *strict_cast(&result, array.data_type())? != **array {
        let (source, target) = (TypeName(source), TypeName(target));
        return Err(Error::Invalid(format!("these {source} values would change if they were stored as {target}")));
    }
    Ok(result)
}

fn relabelled_naive(array: &ArrayRef) -> twinarrow::Result<ArrayRef> {
    match array.data_type() {
        DataType::Timestamp(unit, Some(_)) => strict_cast(array, &DataType::Timestamp(*unit, None)),
        _ => Ok(array.clone()),
    }
}

/// arrow-rs makes a null of what does not fit, unless it is told to fail.
fn strict_cast(array: &ArrayRef, target: &DataType) -> twinarrow::Result<ArrayRef> {
    Ok(cast_with_options(array, target, &CastOptions { safe: false, ..CastOptions::default() })?)
}
