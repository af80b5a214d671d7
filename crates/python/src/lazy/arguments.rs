//! Polars' ways to write the arguments of a frame's methods.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use twinarrow::{Datum, Expr, JoinKind, Literal};

use crate::convert::{from_values, names, one_or_many};
use crate::error::{Result, unexpected};
use crate::expr::listed;

/// An argument that may be left out.
pub type Given<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

pub const JOIN_KINDS: [(&str, JoinKind); 7] = [
    ("inner", JoinKind::Inner),
    ("left", JoinKind::Left),
    ("right", JoinKind::Right),
    ("full", JoinKind::Full),
    ("semi", JoinKind::Semi),
    ("anti", JoinKind::Anti),
    ("cross", JoinKind::Inner),
];

pub fn choice<T: Copy>(name: &str, given: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|choice| choice.0 == given).map(|choice| choice.1).ok_or_else(|| {
        let known = choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ");
        PyValueError::new_err(format!("{given:?} is not a valid {name}; choose from {known}"))
    })
}

/// Names, and lists of them.
pub fn all_names(columns: &Bound<'_, PyTuple>) -> Result<Vec<String>> {
    Ok(columns.iter().map(|column| names(&column)).collect::<Result<Vec<_>>>()?.concat())
}

/// Left and right keys, from one argument for `both` sides or from one for `each`.
pub fn pairs(
    name: &str,
    both: Given,
    [left_name, right_name]: [&str; 2],
    each: [Given; 2],
) -> Result<Vec<(Expr, Expr)>> {
    let (left, right) = match (both, each) {
        (None, [None, None]) => return Ok(Vec::new()),
        (Some(both), [None, None]) => (listed(both)?, listed(both)?),
        (None, [Some(left), Some(right)]) => (listed(left)?, listed(right)?),
        _ => {
            return Err(
                PyValueError::new_err(format!("give either {name}, or both {left_name} and {right_name}")).into()
            );
        }
    };
    if left.len() != right.len() {
        let cause = format!("{left_name} has {} keys, but {right_name} has {}", left.len(), right.len());
        return Err(PyValueError::new_err(cause).into());
    }
    Ok(left.into_iter().zip(right).collect())
}

/// A number, a `timedelta`, or a duration such as "1h30m".
pub fn distance(given: &Bound<'_, PyAny>) -> Result<Literal> {
    if let Ok(text) = given.cast::<PyString>() {
        let total = nanoseconds(text.to_str()?)
            .ok_or_else(|| unexpected(given, "a duration of w, d, h, m, s, ms, us and ns"))?;
        let data_type = arrow_schema::DataType::Duration(arrow_schema::TimeUnit::Nanosecond);
        return Ok(Literal::new(data_type, twinarrow::Value::Integer(total.into()))?);
    }
    match from_values::scalar(given)? {
        Some(Datum::Scalar(value) | Datum::Weak(value)) => Ok(value),
        _ => Err(unexpected(given, "a number or a duration")),
    }
}

fn nanoseconds(mut text: &str) -> Option<i64> {
    const SECOND: i64 = 1_000_000_000;
    let units = [
        ("ns", 1),
        ("us", 1000),
        ("ms", 1_000_000),
        ("s", SECOND),
        ("m", 60 * SECOND),
        ("h", 3600 * SECOND),
        ("d", 86_400 * SECOND),
        ("w", 604_800 * SECOND),
    ];
    let mut total = 0i64;
    loop {
        let (count, rest) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit())?);
        let (length, rest) = units.iter().find_map(|(unit, length)| Some((length, rest.strip_prefix(unit)?)))?;
        (total, text) = (total.checked_add(count.parse::<i64>().ok()?.checked_mul(*length)?)?, rest);
        if text.is_empty() {
            return Some(total);
        }
    }
}

/// One flag for all the keys, or one for each.
pub fn flags(name: &str, given: Given, keys: usize) -> PyResult<Vec<bool>> {
    let given = given.map(one_or_many).transpose()?.unwrap_or_default();
    let flags = given.iter().map(|flag| flag.extract()).collect::<PyResult<Vec<bool>>>()?;
    match flags[..] {
        [] | [_] => Ok(vec![flags == [true]; keys]),
        _ if flags.len() == keys => Ok(flags),
        _ => Err(PyValueError::new_err(format!("{name} has {} flags, but there are {keys} sort keys", flags.len()))),
    }
}
