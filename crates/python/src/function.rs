//! The registry's functions as Python callables.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};
use smallvec::SmallVec;
use twinarrow::{Datum, Decimals, Device, Options, Output};

use crate::array::Array;
use crate::convert::pyarrow::{self, Export};
use crate::convert::{self, Form};
use crate::error::{Result, guarded, released};
use crate::expr::{self, Expr};
use crate::options;
use crate::scalar::Scalar;
use crate::table::Table;

/// Up to this many rows, a call on the CPU keeps the GIL: taking it back can cost more than the call.
const FEW_ROWS: usize = 16 * 1024;

/// The functions that `pyarrow.Array` has as methods.
const ARRAY_METHODS: [&str; 9] =
    ["cast", "drop_null", "fill_null", "filter", "is_nan", "is_null", "is_valid", "sum", "take"];

/// Those of `pyarrow.Table` that need nothing more.
const TABLE_METHODS: [&str; 2] = ["drop_null", "take"];

// No doc comment: it would replace the `__doc__` of each function.
#[pyclass(frozen, module = "twinarrow.compute")]
pub struct Function(&'static twinarrow::Function);

#[pymethods]
impl Function {
    #[pyo3(signature = (*positional, **keywords))]
    fn __call__<'py>(
        &self,
        positional: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> Result<Bound<'py, PyAny>> {
        let (py, function) = (positional.py(), self.0);
        let mut arguments: SmallVec<[_; 3]> = positional.iter().collect();
        if keywords.is_none() && arguments.len() == function.arguments.len() {
            return invoke(py, function, &arguments, Options::default(), Decimals::Refused);
        }
        let keywords = keywords.map_or_else(|| Ok(PyDict::new(py)), PyDictMethods::copy)?;
        let arity = if function.is_variadic() { arguments.len() } else { function.arguments.len() };
        for name in function.arguments.iter().take(arity).skip(arguments.len()) {
            let missing = || PyTypeError::new_err(format!("{}() is missing its argument '{name}'", function.name));
            arguments.push(keywords.get_item(name)?.ok_or_else(missing)?);
            keywords.del_item(name)?;
        }
        let (arguments, extra) = arguments.split_at(arity);
        invoke(py, function, arguments, options::bind(function, extra, &keywords)?, Decimals::Refused)
    }

    /// As a class's attribute it is a method, as a Python function would be.
    fn __get__<'py>(
        slf: Bound<'py, Self>,
        instance: Option<Bound<'py, PyAny>>,
        _class: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        static METHOD: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        match instance {
            Some(instance) => METHOD.import(slf.py(), "types", "MethodType")?.call1((slf, instance)),
            None => Ok(slf.into_any()),
        }
    }

    /// Its name in the registry.
    #[getter]
    fn name(&self) -> &str {
        self.0.name
    }

    /// One sentence on what it does.
    #[getter]
    fn summary(&self) -> &str {
        self.0.doc
    }

    /// `Rows`, `Aggregate` or `Whole`.
    #[getter]
    fn kind(&self) -> String {
        format!("{:?}", self.0.kind())
    }

    /// The names of its arguments.
    #[getter]
    fn arguments(&self) -> Vec<&str> {
        self.0.arguments.to_vec()
    }

    /// Why it runs on the host whatever the device, if it does.
    #[getter]
    fn host_reason(&self) -> Option<&str> {
        self.0.host_reason
    }

    /// Its options class: the name, how many fields are positional, and the fields.
    #[getter]
    fn options<'py>(&self, py: Python<'py>) -> Result<Option<(&str, usize, Vec<options::Field<'py>>)>> {
        self.0.options.map(|class| Ok((class.name, class.positional, options::describe(py, class)?))).transpose()
    }

    /// Sets of keywords that between them try every option. The selftest uses the same.
    #[getter]
    fn sample_options<'py>(&self, py: Python<'py>) -> Result<Vec<Bound<'py, PyDict>>> {
        options::samples(py, self.0)
    }

    #[getter]
    fn __name__(&self) -> String {
        python_name(self.0)
    }

    #[getter]
    fn __doc__(slf: Bound<'_, Self>) -> PyResult<Bound<'_, PyAny>> {
        slf.py().import("twinarrow._describe")?.call_method1("docstring", (slf,))
    }

    #[getter]
    fn __signature__(slf: Bound<'_, Self>) -> PyResult<Bound<'_, PyAny>> {
        slf.py().import("twinarrow._describe")?.call_method1("signature", (slf,))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (&str,))> {
        Ok((py.import("twinarrow.compute")?.getattr("get_function")?, (self.0.name,)))
    }

    fn __repr__(&self) -> String {
        format!("<twinarrow.compute.{}>", python_name(self.0))
    }
}

fn python_name(function: &twinarrow::Function) -> String {
    if ["and", "or"].contains(&function.name) { format!("{}_", function.name) } else { function.name.into() }
}

/// Every registered function, ordered by name.
#[pyfunction]
pub fn functions() -> Vec<Function> {
    twinarrow::functions().iter().map(|function| Function(function)).collect()
}

/// Calls the function with this name on a sequence of arguments. `options` is an options object or a dict.
#[pyfunction]
#[pyo3(signature = (name, args, options=None, memory_pool=None))]
pub fn call_function<'py>(
    py: Python<'py>,
    name: &str,
    args: Vec<Bound<'py, PyAny>>,
    options: Option<Bound<'py, PyAny>>,
    memory_pool: Option<Bound<'py, PyAny>>,
) -> Result<Bound<'py, PyAny>> {
    let (function, keywords) = (twinarrow::lookup(name)?, PyDict::new(py));
    keywords.set_item("options", options)?;
    keywords.set_item("memory_pool", memory_pool)?;
    invoke(py, function, &args, options::bind(function, &[], &keywords)?, Decimals::Refused)
}

/// Makes every function a method of expressions, and some those of arrays and tables.
pub fn add_methods(py: Python<'_>) -> PyResult<()> {
    for &function in twinarrow::functions() {
        let add_to = |class: Bound<'_, PyType>| class.setattr(python_name(function), Function(function));
        // An expression's own method, such as `fill_null`, has Polars' meaning.
        if !py.get_type::<Expr>().hasattr(function.name)? {
            add_to(py.get_type::<Expr>())?;
        }
        if ARRAY_METHODS.contains(&function.name) {
            add_to(py.get_type::<Array>())?;
        }
        if TABLE_METHODS.contains(&function.name) {
            add_to(py.get_type::<Table>())?;
        }
    }
    Ok(())
}

/// Calls a function on Python objects. With an expression among them, the result is an expression.
///
/// [`Decimals::Capped`] marks an operator, beside which Python's values take the narrowest type that holds them.
pub fn invoke<'py>(
    py: Python<'py>,
    function: &'static twinarrow::Function,
    objects: &[Bound<'py, PyAny>],
    options: Options,
    decimals: Decimals,
) -> Result<Bound<'py, PyAny>> {
    if objects.iter().any(|object| !object.is_exact_instance_of::<Array>() && object.is_instance_of::<Expr>()) {
        let arguments = objects.iter().map(expr::or_literal).collect::<Result<_>>()?;
        return Ok(Expr::wrap(py, twinarrow::Expr::apply(function, arguments, options)?)?.into_any());
    }
    let (mut arguments, mut form, mut rows) = (SmallVec::<[Datum; 3]>::new(), Form::Single, 0);
    for object in objects {
        let (datum, its_form) = convert::datum(object)?;
        form = form.max(its_form);
        rows += match &datum {
            Datum::Column(column) => column.len(),
            Datum::Table(table) => table.rows() * table.columns().len(),
            Datum::Scalar(_) | Datum::Weak(_) => 0,
        };
        arguments.push(match datum {
            Datum::Weak(value) if decimals == Decimals::Refused => Datum::Scalar(value),
            datum => datum,
        });
    }
    let is_tiny = rows <= FEW_ROWS && twinarrow::device_for(&arguments)? == Device::Cpu;
    let call = || twinarrow::apply(function, &arguments, &options, decimals);
    let Some(pyarrow) = (if form == Form::Resident { None } else { pyarrow::module(py)? }) else {
        return wrap(py, if is_tiny { guarded(call) } else { released(py, call) }?);
    };
    // pyarrow gives one array of indices, however its input is chunked.
    let form = if function.name == "sort_indices" { Form::Single } else { form };
    let export = || Export::new(call()?, form);
    if is_tiny { guarded(export) } else { released(py, export) }?.import_into(&pyarrow)
}

pub fn wrap(py: Python<'_>, output: Output) -> Result<Bound<'_, PyAny>> {
    Ok(match output {
        Output::Array(array) => Array::wrap(py, array)?.into_any(),
        Output::Table(table) => Bound::new(py, Table(table))?.into_any(),
        Output::Scalar(scalar) => Scalar::wrap(py, scalar)?.into_any(),
    })
}
