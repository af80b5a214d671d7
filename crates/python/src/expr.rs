//! `twinarrow.Expr`. The registry's functions become its methods when the module loads.

use arrow_schema::DataType as ArrowType;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use twinarrow::{Datum, Literal, SortKey};

use crate::convert::{from_values, one_or_many};
use crate::data_type::DataType;
use crate::error::{Result, guarded, unexpected};
use crate::operand::Operand;
use crate::pickle::{self, Recipe};

/// A computation on columns. Every compute function is a method.
#[pyclass(frozen, subclass, extends = Operand, module = "twinarrow")]
pub struct Expr(pub twinarrow::Expr);

impl Expr {
    pub fn wrap(py: Python<'_>, expr: twinarrow::Expr) -> PyResult<Bound<'_, Self>> {
        Bound::new(py, Self::initializer(expr))
    }

    fn initializer(expr: twinarrow::Expr) -> PyClassInitializer<Self> {
        PyClassInitializer::from(Operand).add_subclass(Self(expr))
    }
}

/// An expression, or a value as a literal.
pub fn or_literal(object: &Bound<'_, PyAny>) -> Result<twinarrow::Expr> {
    if let Ok(expr) = object.cast::<Expr>() {
        return Ok(expr.get().0.clone());
    }
    match from_values::scalar(object)? {
        Some(Datum::Weak(value)) => Ok(twinarrow::lit(value)),
        Some(Datum::Scalar(value)) => Ok(twinarrow::Expr::typed(value)),
        _ => Err(unexpected(object, "an expression or a single value")),
    }
}

/// As [`or_literal`], but a string names a column.
pub fn or_column(object: &Bound<'_, PyAny>) -> Result<twinarrow::Expr> {
    match object.cast::<PyString>() {
        Ok(name) => Ok(twinarrow::col(name.to_str()?)),
        Err(_) => or_literal(object),
    }
}

/// One expression or name, or a list of them.
pub fn listed(object: &Bound<'_, PyAny>) -> Result<Vec<twinarrow::Expr>> {
    one_or_many(object)?.iter().map(or_column).collect()
}

/// Expressions, names and lists of them, then keywords as aliases.
pub fn many(positional: &Bound<'_, PyTuple>, named: Option<&Bound<'_, PyDict>>) -> Result<Vec<twinarrow::Expr>> {
    let mut expressions = Vec::new();
    for argument in positional {
        expressions.extend(listed(&argument)?);
    }
    for (name, value) in named.into_iter().flatten() {
        expressions.push(or_column(&value)?.alias(name.extract::<&str>()?));
    }
    Ok(expressions)
}

/// All of the predicates, and each keyword's column equal to its value.
pub fn conjunction(predicates: &Bound<'_, PyTuple>, equal: Option<&Bound<'_, PyDict>>) -> Result<twinarrow::Expr> {
    let mut terms = many(predicates, None)?;
    for (name, value) in equal.into_iter().flatten() {
        terms.push(or_column(&name)?.eq(or_literal(&value)?));
    }
    Ok(terms
        .into_iter()
        .reduce(|all, term| all & term)
        .ok_or_else(|| PyTypeError::new_err("a condition is missing"))?)
}

/// The column with this name.
#[pyfunction]
pub fn col<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, Expr>> {
    Expr::wrap(py, twinarrow::col(name))
}

/// A literal. With no `dtype`, a Python value takes the narrowest type that holds it beside another.
#[pyfunction]
#[pyo3(signature = (value, dtype=None))]
pub fn lit<'py>(value: &Bound<'py, PyAny>, dtype: Option<DataType>) -> Result<Bound<'py, Expr>> {
    let expr = match dtype {
        None => or_literal(value)?,
        Some(DataType(target)) => {
            let row = from_values::array(PyTuple::new(value.py(), [value])?.as_any())?;
            twinarrow::Expr::typed(guarded(|| Literal::from_arrow(&from_values::coerce(&row, &target)?))?)
        }
    };
    Ok(Expr::wrap(value.py(), expr)?)
}

/// The number of rows.
#[pyfunction]
pub fn len(py: Python<'_>) -> PyResult<Bound<'_, Expr>> {
    Expr::wrap(py, twinarrow::len())
}

#[pymethods]
impl Expr {
    /// The same values under another name.
    fn alias<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, Self>> {
        Self::wrap(py, self.0.clone().alias(name))
    }

    /// A value for each row, with every aggregate and window function computed among the rows that have its keys.
    ///
    /// With `order_by`, those rows are taken in that order. The result keeps the rows' own.
    #[pyo3(signature = (partition_by=None, *more_exprs, order_by=None, descending=false, nulls_last=false))]
    fn over<'py>(
        &self,
        partition_by: Option<&Bound<'py, PyAny>>,
        more_exprs: &Bound<'py, PyTuple>,
        order_by: Option<&Bound<'py, PyAny>>,
        descending: bool,
        nulls_last: bool,
    ) -> Result<Bound<'py, Self>> {
        let [keys, order] = [partition_by, order_by].map(|given| given.map_or(Ok(Vec::new()), listed));
        let keys = keys?.into_iter().chain(many(more_exprs, None)?);
        let order = order?.into_iter().map(|by| SortKey { by, descending, nulls_last });
        Ok(Self::wrap(more_exprs.py(), self.0.clone().over_ordered(keys, order))?)
    }

    /// Whether each value lies between the bounds. `closed` is "both", "left", "right" or "none".
    #[pyo3(signature = (lower_bound, upper_bound, closed="both"))]
    fn is_between<'py>(
        &self,
        lower_bound: &Bound<'py, PyAny>,
        upper_bound: &Bound<'py, PyAny>,
        closed: &str,
    ) -> Result<Bound<'py, Self>> {
        let (value, low, high) = (|| self.0.clone(), or_column(lower_bound)?, or_column(upper_bound)?);
        let between = match closed {
            "both" => value().is_between(low, high),
            "left" => value().ge(low) & value().lt(high),
            "right" => value().gt(low) & value().le(high),
            "none" => value().gt(low) & value().lt(high),
            _ => {
                return Err(
                    PyValueError::new_err(format!("closed is both, left, right or none, not {closed:?}")).into()
                );
            }
        };
        Ok(Self::wrap(lower_bound.py(), between)?)
    }

    /// Whether each value is not null.
    fn is_not_null<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, Self>> {
        Self::wrap(py, self.0.clone().is_not_null())
    }

    /// Whether each value is not NaN.
    fn is_not_nan<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, Self>> {
        Self::wrap(py, !self.0.clone().is_nan())
    }

    /// The opposite of each boolean.
    fn not_<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, Self>> {
        Self::wrap(py, !self.0.clone())
    }

    /// The values, with `value` in place of each null.
    fn fill_null<'py>(&self, value: &Bound<'py, PyAny>) -> Result<Bound<'py, Self>> {
        Ok(Self::wrap(value.py(), self.0.clone().fill_null(or_literal(value)?))?)
    }

    /// The number of nulls.
    fn null_count<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, Self>> {
        Self::wrap(py, self.0.clone().null_count())
    }

    /// The number of rows, nulls included.
    fn len<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, Self>> {
        Self::wrap(py, self.0.clone().len())
    }

    /// The variance, whose divisor is the count less `ddof`.
    #[pyo3(signature = (ddof=1))]
    fn var<'py>(&self, py: Python<'py>, ddof: i64) -> PyResult<Bound<'py, Self>> {
        Self::wrap(py, self.0.clone().var(ddof))
    }

    /// The square root of `var`.
    #[pyo3(signature = (ddof=1))]
    fn std<'py>(&self, py: Python<'py>, ddof: i64) -> PyResult<Bound<'py, Self>> {
        Self::wrap(py, self.0.clone().std(ddof))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Recipe<'py>> {
        pickle::expr(py, &self.0)
    }

    fn __bool__(&self) -> PyResult<bool> {
        Err(PyTypeError::new_err("an expression has no truth value; use &, | and ~ in place of and, or and not"))
    }

    fn __repr__(&self) -> String {
        format!("<twinarrow.Expr {:?}>", self.0)
    }
}

/// Begins a choice among values. A branch that a row does not take cannot fail on that row.
#[pyfunction]
#[pyo3(signature = (*predicates, **constraints))]
pub fn when(predicates: &Bound<'_, PyTuple>, constraints: Option<&Bound<'_, PyDict>>) -> Result<When> {
    Ok(When(twinarrow::when(conjunction(predicates, constraints)?)))
}

/// A choice whose last condition has no value yet.
#[pyclass(frozen, module = "twinarrow")]
pub struct When(twinarrow::When);

#[pymethods]
impl When {
    /// The value of the rows for which this is the first true condition. A string names a column.
    fn then<'py>(&self, value: &Bound<'py, PyAny>) -> Result<Bound<'py, Then>> {
        let then = self.0.clone().then(or_column(value)?);
        let or_null = then.clone().otherwise(Literal::null(ArrowType::Null));
        Ok(Bound::new(value.py(), Expr::initializer(or_null).add_subclass(Then(then)))?)
    }
}

/// A choice that can take another branch. As it stands, the rows that remain are null.
#[pyclass(frozen, extends = Expr, module = "twinarrow")]
pub struct Then(twinarrow::Then);

#[pymethods]
impl Then {
    /// A condition for the rows that remain.
    #[pyo3(signature = (*predicates, **constraints))]
    fn when(&self, predicates: &Bound<'_, PyTuple>, constraints: Option<&Bound<'_, PyDict>>) -> Result<When> {
        Ok(When(self.0.clone().when(conjunction(predicates, constraints)?)))
    }

    /// The value of the rows for which every condition is false or null. A string names a column.
    fn otherwise<'py>(&self, value: &Bound<'py, PyAny>) -> Result<Bound<'py, Expr>> {
        Ok(Expr::wrap(value.py(), self.0.clone().otherwise(or_column(value)?))?)
    }
}
