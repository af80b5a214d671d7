//! The registry's functions as Python callables.

use arrow_schema::FieldRef;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};
use smallvec::SmallVec;
use twinarrow::{Datum, Decimals, Device, Options, Output};

use crate::array::Array;
use crate::convert::pyarrow::{self, Export, Pyarrow};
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

/// The functions for which pyarrow gives one array, however their arguments are chunked.
const NEVER_CHUNKED: [&str; 12] = [
    "indices_nonzero",
    "mode",
    "quantile",
    "rank",
    "rank_normal",
    "rank_quantile",
    "search_sorted",
    "select_k_unstable",
    "sort_indices",
    "tdigest",
    "unique",
    "value_counts",
];

// No doc comment: it would replace the `__doc__` of each function.
#[pyclass(frozen, module = "twinarrow.compute")]
pub struct Function(&'static twinarrow::Function);

impl Function {
    fn call<'py>(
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
            let missing = || {
                let function = function.name;
                PyTypeError::new_err(format!(
                    "{function} takes {arity} positional argument(s), but '{name}' is missing"
                ))
            };
            arguments.push(keywords.get_item(name)?.ok_or_else(missing)?);
            keywords.del_item(name)?;
        }
        let (arguments, extra) = arguments.split_at(arity);
        let (options, target) = options::bind_with_target(function, extra, &keywords)?;
        invoke_as(py, function, arguments, options, Decimals::Refused, target)
    }
}

#[pymethods]
impl Function {
    #[pyo3(signature = (*positional, **keywords))]
    fn __call__<'py>(
        &self,
        positional: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> Result<Bound<'py, PyAny>> {
        self.call(positional, keywords).or_else(|failure| match positional.get_item(0) {
            // Only pyarrow can build on its own expressions, which are for its datasets and tables.
            Ok(first) if pyarrow::is_expression(&first)? => {
                Ok(first.py().import("pyarrow.compute")?.call_method(self.0.name, positional, keywords)?)
            }
            _ => Err(failure),
        })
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

    /// `Rows`, `Aggregate`, `Window` or `Whole`, or `Grouped` for an aggregate that only `group_by` takes.
    #[getter]
    fn kind(&self) -> String {
        if self.0.is_grouped_only() { "Grouped".into() } else { format!("{:?}", self.0.kind()) }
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

    #[getter]
    fn __arrow_compute_function__(slf: Bound<'_, Self>) -> PyResult<Bound<'_, PyAny>> {
        slf.py().import("twinarrow._registry")?.call_method1("description", (slf,))
    }

    /// It is pickled as its name in `twinarrow.compute`.
    fn __reduce__(&self) -> String {
        python_name(self.0)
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
    let (options, target) = options::bind_with_target(function, &[], &keywords)?;
    invoke_as(py, function, &args, options, Decimals::Refused, target)
}

/// Makes every function a method of expressions, and some those of arrays and tables.
pub fn add_methods(py: Python<'_>) -> PyResult<()> {
    for &function in twinarrow::functions().iter().filter(|function| !function.is_grouped_only()) {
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
    invoke_as(py, function, objects, options, decimals, None)
}

/// [`invoke`], whose array is then described by the `target` of a cast.
fn invoke_as<'py>(
    py: Python<'py>,
    function: &'static twinarrow::Function,
    objects: &[Bound<'py, PyAny>],
    options: Options,
    decimals: Decimals,
    target: Option<FieldRef>,
) -> Result<Bound<'py, PyAny>> {
    if objects.iter().any(|object| !object.is_exact_instance_of::<Array>() && object.is_instance_of::<Expr>()) {
        let arguments = objects.iter().map(expr::or_literal).collect::<Result<_>>()?;
        return Ok(Expr::wrap(py, twinarrow::Expr::apply(function, arguments, options)?)?.into_any());
    }
    let (mut arguments, mut form, mut rows) = (SmallVec::<[Datum; 3]>::new(), Form::Single, 0);
    let mut first_form = None;
    for object in objects {
        let (datum, its_form) = convert::datum(object)?;
        form = form.max(its_form);
        first_form.get_or_insert(its_form);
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
    let call = || match (twinarrow::apply(function, &arguments, &options, decimals)?, &target) {
        (Output::Array(array), Some(target)) => Ok(Output::Array(array.described_by(target))),
        (output, _) => Ok(output),
    };
    let Some(pyarrow) = (if form == Form::Resident { None } else { Pyarrow::load(py)? }) else {
        return wrap(py, if is_tiny { guarded(call) } else { released(py, call) }?);
    };
    let form = match form {
        Form::Chunked if NEVER_CHUNKED.contains(&function.name) => Form::Single,
        // A record batch stays one under a chunked mask, and an array beside a chunked set of values.
        Form::Chunked if matches!(arguments[0], Datum::Table(_)) || function.name.ends_with("_meta_binary") => {
            first_form.unwrap_or(form)
        }
        form => form,
    };
    let export = || Export::new(call()?, form);
    if is_tiny { guarded(export) } else { released(py, export) }?.import_into(py, pyarrow)
}

pub fn wrap(py: Python<'_>, output: Output) -> Result<Bound<'_, PyAny>> {
    Ok(match output {
        Output::Array(array) => Array::wrap(py, array)?.into_any(),
        Output::Table(table) => Bound::new(py, Table(table))?.into_any(),
        Output::Scalar(scalar) => Scalar::wrap(py, scalar)?.into_any(),
    })
}
