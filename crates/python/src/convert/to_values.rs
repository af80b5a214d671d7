//! Arrow arrays as lists of Python values.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal256Type, Float64Type, Int64Type, IntervalMonthDayNanoType, UInt64Type};
use arrow_array::{Array, ArrayRef};
use arrow_cast::cast;
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDate, PyDateTime, PyDelta, PyList, PyTzInfo};
use twinarrow::{Error, Literal, Value};

use crate::error::Result;

const MICROSECONDS_A_DAY: i128 = 86_400_000_000;

pub fn value<'py>(py: Python<'py>, literal: &Literal) -> Result<Bound<'py, PyAny>> {
    Ok(match literal.value() {
        None => py.None().into_bound(py),
        Some(Value::Float64(number)) => number.into_bound_py_any(py)?,
        Some(&Value::Integer(number)) if *literal.data_type() == DataType::Int64 => {
            (number as i64).into_bound_py_any(py)?
        }
        Some(_) => list(py, &literal.to_arrow()?)?.get_item(0)?,
    })
}

pub fn list<'py>(py: Python<'py>, array: &ArrayRef) -> Result<Bound<'py, PyList>> {
    use DataType as D;
    Ok(match array.data_type() {
        D::Null => PyList::new(py, (0..array.len()).map(|_| py.None()))?,
        D::Boolean => PyList::new(py, array.as_boolean())?,
        D::UInt64 => PyList::new(py, array.as_primitive::<UInt64Type>())?,
        D::Float16 | D::Float32 | D::Float64 => {
            PyList::new(py, cast(array, &D::Float64)?.as_primitive::<Float64Type>())?
        }
        D::Utf8 | D::LargeUtf8 | D::Utf8View => PyList::new(py, cast(array, &D::Utf8View)?.as_string_view())?,
        D::Binary | D::LargeBinary | D::BinaryView => PyList::new(py, cast(array, &D::BinaryView)?.as_binary_view())?,
        D::Dictionary(_, values) => list(py, &cast(array, values)?)?,
        D::RunEndEncoded(_, values) => list(py, &cast(array, values.data_type())?)?,
        D::FixedSizeBinary(_) => PyList::new(py, array.as_fixed_size_binary())?,
        &(D::Decimal32(_, scale) | D::Decimal64(_, scale) | D::Decimal128(_, scale) | D::Decimal256(_, scale)) => {
            let (class, exponent) = (py.import("decimal")?.getattr("Decimal")?, -i32::from(scale));
            let widest = cast(array, &D::Decimal256(76, scale))?;
            mapped(py, widest.as_primitive::<Decimal256Type>(), |digits| {
                class.call1((format!("{digits}E{exponent}"),))
            })?
        }
        D::Interval(_) => {
            let intervals = cast(array, &D::Interval(IntervalUnit::MonthDayNano))?;
            mapped(py, intervals.as_primitive::<IntervalMonthDayNanoType>(), |interval| {
                (interval.months, interval.days, interval.nanoseconds).into_bound_py_any(py)
            })?
        }
        nested if nested.is_nested() => super::nested::to_values(py, array)?,
        integer if integer.is_integer() => PyList::new(py, cast(array, &D::Int64)?.as_primitive::<Int64Type>())?,
        temporal => times(py, temporal, array)?,
    })
}

pub(super) fn mapped<'py, T>(
    py: Python<'py>,
    values: impl IntoIterator<Item = Option<T>>,
    convert: impl Fn(T) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyList>> {
    PyList::new(py, values.into_iter().map(|value| value.map(&convert).transpose()).collect::<PyResult<Vec<_>>>()?)
}

/// Dates, times and durations. Python has no nanoseconds, so they are rounded down to microseconds.
fn times<'py>(py: Python<'py>, data_type: &DataType, array: &ArrayRef) -> Result<Bound<'py, PyList>> {
    use DataType as D;
    let nanoseconds: i128 = match data_type {
        D::Date32 => MICROSECONDS_A_DAY * 1000,
        D::Date64 => 1_000_000,
        D::Timestamp(unit, _) | D::Time32(unit) | D::Time64(unit) | D::Duration(unit) => match unit {
            TimeUnit::Second => 1_000_000_000,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1,
        },
        other => return Err(Error::NotImplemented(format!("values of type {other} have no Python form")).into()),
    };
    let elapsed = |ticks: i64| {
        let microseconds = (i128::from(ticks) * nanoseconds).div_euclid(1000);
        let (days, rest) = (microseconds.div_euclid(MICROSECONDS_A_DAY), microseconds.rem_euclid(MICROSECONDS_A_DAY));
        PyDelta::new(py, days.try_into()?, (rest / 1_000_000) as i32, (rest % 1_000_000) as i32, false)
    };
    let epoch = |zone| PyDateTime::new(py, 1970, 1, 1, 0, 0, 0, 0, zone);
    let ticks = cast(array, &D::Int64)?;
    let ticks = ticks.as_primitive::<Int64Type>();
    Ok(match data_type {
        D::Date32 | D::Date64 => mapped(py, ticks, |ticks| PyDate::new(py, 1970, 1, 1)?.add(elapsed(ticks)?)),
        D::Timestamp(_, None) => mapped(py, ticks, |ticks| epoch(None)?.add(elapsed(ticks)?)),
        D::Timestamp(_, Some(name)) => {
            let (utc, zone) = (PyTzInfo::utc(py)?, time_zone(py, name)?);
            let epoch = PyDateTime::new(py, 1970, 1, 1, 0, 0, 0, 0, Some(&utc))?;
            mapped(py, ticks, |ticks| epoch.add(elapsed(ticks)?)?.call_method1("astimezone", (&zone,)))
        }
        D::Duration(_) => mapped(py, ticks, |ticks| elapsed(ticks)?.into_bound_py_any(py)),
        _ => mapped(py, ticks, |ticks| epoch(None)?.add(elapsed(ticks)?)?.call_method0("time")),
    }?)
}

fn time_zone<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    if name.starts_with(['+', '-']) {
        return py.get_type::<PyDateTime>().call_method1("strptime", (name, "%z"))?.getattr("tzinfo");
    }
    if name == "UTC" { PyTzInfo::utc(py)?.into_bound_py_any(py) } else { Ok(PyTzInfo::timezone(py, name)?.into_any()) }
}
