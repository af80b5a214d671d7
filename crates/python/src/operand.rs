//! Python's operators, once for arrays, scalars and expressions.

use pyo3::basic::CompareOp;
use pyo3::prelude::*;
use twinarrow::{Decimals, Options};

use crate::error::Result;
use crate::function::invoke;

type Object<'py> = Bound<'py, PyAny>;

/// Something that operators apply to. Arithmetic is checked, and logic is Kleene's.
#[pyclass(frozen, subclass, module = "twinarrow")]
pub struct Operand;

fn operate<'py>(function: &str, operands: &[Object<'py>]) -> Result<Object<'py>> {
    invoke(operands[0].py(), twinarrow::lookup(function)?, operands, Options::default(), Decimals::Capped)
}

#[pymethods]
impl Operand {
    fn __copy__(slf: Bound<'_, Self>) -> Bound<'_, Self> {
        slf
    }

    fn __add__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("add_checked", &[slf.into_any(), other])
    }

    fn __radd__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("add_checked", &[other, slf.into_any()])
    }

    fn __sub__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("subtract_checked", &[slf.into_any(), other])
    }

    fn __rsub__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("subtract_checked", &[other, slf.into_any()])
    }

    fn __mul__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("multiply_checked", &[slf.into_any(), other])
    }

    fn __rmul__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("multiply_checked", &[other, slf.into_any()])
    }

    fn __truediv__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("divide_checked", &[slf.into_any(), other])
    }

    fn __rtruediv__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("divide_checked", &[other, slf.into_any()])
    }

    fn __and__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("and_kleene", &[slf.into_any(), other])
    }

    fn __rand__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("and_kleene", &[other, slf.into_any()])
    }

    fn __or__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("or_kleene", &[slf.into_any(), other])
    }

    fn __ror__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("or_kleene", &[other, slf.into_any()])
    }

    fn __xor__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("xor", &[slf.into_any(), other])
    }

    fn __rxor__<'py>(slf: Bound<'py, Self>, other: Object<'py>) -> Result<Object<'py>> {
        operate("xor", &[other, slf.into_any()])
    }

    fn __neg__(slf: Bound<'_, Self>) -> Result<Object<'_>> {
        operate("negate_checked", &[slf.into_any()])
    }

    fn __abs__(slf: Bound<'_, Self>) -> Result<Object<'_>> {
        operate("abs_checked", &[slf.into_any()])
    }

    fn __invert__(slf: Bound<'_, Self>) -> Result<Object<'_>> {
        operate("invert", &[slf.into_any()])
    }

    fn __richcmp__<'py>(slf: Bound<'py, Self>, other: Object<'py>, op: CompareOp) -> Result<Object<'py>> {
        operate(comparison(op), &[slf.into_any(), other])
    }

    /// Makes NumPy leave `numpy_value + operand` to the operand.
    #[classattr]
    fn __array_ufunc__(py: Python<'_>) -> Py<PyAny> {
        py.None()
    }
}

fn comparison(op: CompareOp) -> &'static str {
    match op {
        CompareOp::Eq => "equal",
        CompareOp::Ne => "not_equal",
        CompareOp::Lt => "less",
        CompareOp::Le => "less_equal",
        CompareOp::Gt => "greater",
        CompareOp::Ge => "greater_equal",
    }
}
