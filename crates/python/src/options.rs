//! A call's options, from keywords, positions or an options object.

use arrow_schema::FieldRef;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString, PyTuple, PyType};
use twinarrow::{Datum, Error, Function, OptionField, OptionKind, OptionValue, Options, OptionsClass, SortField};

use crate::convert::{self, capsule, from_values, one_or_many, pyarrow, to_values};
use crate::data_type::DataType;
use crate::error::{Result, guarded, unexpected};

const ORDERS: [&str; 2] = ["ascending", "descending"];
const PLACEMENTS: [&str; 2] = ["at_end", "at_start"];

/// An option's name, its Python type as text, its default or `...` if a call must set it, and its doc line.
pub type Field<'py> = (&'static str, String, Bound<'py, PyAny>, &'static str);

pub fn describe<'py>(py: Python<'py>, class: &'static OptionsClass) -> Result<Vec<Field<'py>>> {
    let describe = |field: &'static OptionField| {
        let default = match &field.default {
            Some(_) if is_lone_order(class, field) => "ascending".into_bound_py_any(py)?,
            Some(value) => to_python(py, value)?,
            None if field.kind == OptionKind::Type => py.None().into_bound(py),
            None => py.Ellipsis().into_bound(py),
        };
        let or_none = if field.default == Some(OptionValue::Unset) { " | None" } else { "" };
        Ok((field.name, annotation(field.kind) + or_none, default, field.doc))
    };
    class.fields.iter().map(describe).collect()
}

/// Whether an option is the `sort_keys` of a ranking, which may be just an order.
fn is_lone_order(class: &OptionsClass, field: &OptionField) -> bool {
    field.kind == OptionKind::SortKeys && class.name.starts_with("Rank")
}

/// Keywords for each of the function's [sample options](twinarrow::sample_options).
pub fn samples<'py>(py: Python<'py>, function: &Function) -> Result<Vec<Bound<'py, PyDict>>> {
    let keywords = |options: Options| {
        let keywords = PyDict::new(py);
        for (name, value) in options.iter() {
            keywords.set_item(name, to_python(py, value)?)?;
        }
        Ok(keywords)
    };
    twinarrow::sample_options(function).into_iter().map(keywords).collect()
}

fn to_python<'py>(py: Python<'py>, value: &OptionValue) -> Result<Bound<'py, PyAny>> {
    Ok(match value {
        OptionValue::Unset => py.None().into_bound(py),
        OptionValue::Bool(flag) => flag.into_bound_py_any(py)?,
        OptionValue::Int(number) => number.into_bound_py_any(py)?,
        OptionValue::Text(text) => text.into_bound_py_any(py)?,
        OptionValue::Bytes(bytes) => PyBytes::new(py, bytes).into_any(),
        OptionValue::Scalar(scalar) => to_values::value(py, scalar)?,
        OptionValue::Array(values) => to_values::list(py, &values.0)?.into_any(),
        OptionValue::List(items) => {
            PyTuple::new(py, items.iter().map(|item| to_python(py, item)).collect::<Result<Vec<_>>>()?)?.into_any()
        }
        OptionValue::Type(data_type) => DataType(data_type.clone()).into_bound_py_any(py)?,
        OptionValue::Field(field) => DataType(field.data_type().clone()).into_bound_py_any(py)?,
        OptionValue::SortKeys(keys) => {
            let spelled = keys
                .iter()
                .map(|key| (&key.name, ORDERS[usize::from(key.descending)], PLACEMENTS[usize::from(key.nulls_first)]));
            PyTuple::new(py, spelled)?.into_any()
        }
    })
}

fn annotation(kind: OptionKind) -> String {
    match kind {
        OptionKind::Bool => "bool".into(),
        OptionKind::Int => "int".into(),
        OptionKind::Text => "str".into(),
        OptionKind::Bytes => "str | bytes".into(),
        OptionKind::IntOrText => "int | str".into(),
        OptionKind::Scalar | OptionKind::Array | OptionKind::Metadata => "object".into(),
        OptionKind::List(&item) => format!("Sequence[{0}] | {0}", annotation(item)),
        OptionKind::Choice(choices) => format!("Literal{choices:?}"),
        OptionKind::Type => "TypeLike".into(),
        OptionKind::SortKeys => "SortKeys".into(),
    }
}

/// The options that a call sets. `None` leaves one unset, and `memory_pool` is accepted as pyarrow's functions do.
pub fn bind<'py>(
    function: &Function,
    positional: &[Bound<'py, PyAny>],
    keywords: &Bound<'py, PyDict>,
) -> Result<Options> {
    Ok(bind_with_target(function, positional, keywords)?.0)
}

/// Also gives the field of a cast's target, which may say more than its type: an extension, or a dictionary's order.
pub fn bind_with_target<'py>(
    function: &Function,
    positional: &[Bound<'py, PyAny>],
    keywords: &Bound<'py, PyDict>,
) -> Result<(Options, Option<FieldRef>)> {
    let py = keywords.py();
    let is_cast = function.name == "cast";
    let fields = function.options.map_or(&[][..], |class| class.fields);
    let by_position = fields.iter().take(function.options.map_or(0, |class| class.positional)).map(|field| field.name);
    let by_position: Vec<&str> = by_position.chain(is_cast.then_some("safe")).collect();
    if positional.len() > by_position.len() {
        let (most, given) = (function.arguments.len() + by_position.len(), function.arguments.len() + positional.len());
        let name = function.name;
        return Err(
            PyTypeError::new_err(format!("{name}() takes {most} positional arguments but {given} were given")).into()
        );
    }
    let mut given: Vec<(String, Bound<'py, PyAny>)> =
        by_position.into_iter().map(String::from).zip(positional.iter().cloned()).collect();
    let mut object = None;
    for (name, value) in keywords {
        match name.extract::<String>()? {
            name if name == "memory_pool" => {}
            name if name == "options" => object = Some(value).filter(|value| !value.is_none()),
            name => given.push((name, value)),
        }
    }
    if let Some(object) = object {
        if let Some((name, _)) = given.iter().find(|(_, value)| !value.is_none()) {
            return Err(PyTypeError::new_err(format!("{}() got both 'options' and '{name}'", function.name)).into());
        }
        let class = function.options.map(|class| class.name);
        given = py.import("twinarrow._options")?.call_method1("settings", (object, function.name, class))?.extract()?;
    }
    let target = given.iter().find(|(name, value)| name == "target_type" && !value.is_instance_of::<PyType>());
    let target = target.map_or(Ok(None), |(_, target)| capsule::import_field(target))?.map(FieldRef::new);
    let (mut options, mut safe) = (Options::default(), true);
    for (name, value) in given {
        let problem = |problem| PyTypeError::new_err(format!("{}() got {problem} '{name}'", function.name));
        match fields.iter().find(|field| field.name == name) {
            None if is_cast && name == "safe" => safe = value.is_none() || value.is_truthy()?,
            None => return Err(problem("an unexpected keyword argument").into()),
            Some(_) if value.is_none() => {}
            Some(_) if options.get(&name).is_some() => return Err(problem("several values for").into()),
            Some(field) => options = options.with(field.name, setting(function, field, &value)?),
        }
    }
    if let Some(OptionValue::Type(data_type)) = options.get("target_type").filter(|_| !safe) {
        options = twinarrow::cast_options(data_type.clone(), false);
    }
    if let Some(field) =
        target.as_ref().filter(|field| !field.metadata().is_empty() || field.dict_is_ordered() == Some(true))
    {
        options = options.with("target_type", OptionValue::Field(field.clone()));
    }
    Ok((options, target))
}

/// What a field is set to, allowing for pyarrow's short ways to write some of them.
fn setting(function: &Function, field: &OptionField, value: &Bound<'_, PyAny>) -> Result<OptionValue> {
    match field.name {
        _ if value.is_instance_of::<PyString>()
            && function.options.is_some_and(|class| is_lone_order(class, field)) =>
        {
            Ok(vec![sort_key(&("", value).into_bound_py_any(value.py())?, false)?].into())
        }
        "indices" if pyarrow::is_expression(value)? => {
            option(field.kind, &reader(value.py(), "field_steps")?.call1((value,))?)
        }
        "initializer" if !value.eq("system")? => seed(value),
        _ if field.kind == OptionKind::Scalar && from_values::scalar(value)?.is_none() => {
            Err(Error::Type(format!("\"{value}\" is not a valid {} type: it takes a single value", field.name)).into())
        }
        _ => option(field.kind, value),
    }
}

/// An integer modulo 2^64, or the hash of anything else.
fn seed(value: &Bound<'_, PyAny>) -> Result<OptionValue> {
    let bits = value.extract::<i128>().or_else(|_| value.hash().map(|hash| hash as i128));
    let wanted = "initializer should be 'system', an integer, or a hashable object";
    Ok((bits.map_err(|_| Error::Type(format!("{wanted}; got {value:?}")))? as i64).into())
}

/// One of the functions that read pyarrow's options and references to fields.
fn reader<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("twinarrow._pyarrow")?.getattr(name)
}

fn option(kind: OptionKind, value: &Bound<'_, PyAny>) -> Result<OptionValue> {
    Ok(match kind {
        OptionKind::Bool => value.is_truthy()?.into(),
        OptionKind::Int => value.extract::<i64>()?.into(),
        OptionKind::Text | OptionKind::Bytes | OptionKind::IntOrText => match value.cast::<PyBytes>() {
            Ok(bytes) if let Ok(text) = str::from_utf8(bytes.as_bytes()) => text.to_owned().into(),
            Ok(bytes) => bytes.as_bytes().into(),
            Err(_)
                if kind == OptionKind::IntOrText
                    && let Ok(number) = value.extract::<i64>() =>
            {
                number.into()
            }
            Err(_) => value.extract::<String>()?.into(),
        },
        OptionKind::Scalar => match from_values::scalar(value)? {
            Some(Datum::Scalar(scalar) | Datum::Weak(scalar)) => scalar.into(),
            _ => return Err(unexpected(value, "a single value")),
        },
        OptionKind::Array => {
            let values = convert::array(value)?;
            guarded(|| values.to_arrow())?.into()
        }
        // The arrays of NumPy, pandas and pyarrow all have this method.
        OptionKind::List(_) if value.hasattr("tolist")? => option(kind, &value.call_method0("tolist")?)?,
        OptionKind::List(&kind) => list(kind, &one_or_many(value)?)?,
        OptionKind::Metadata if value.is_none() => list(kind, &[])?,
        OptionKind::Metadata => {
            let pairs = value.py().get_type::<PyDict>().call1((value,))?.cast_into::<PyDict>().map_err(PyErr::from)?;
            list(OptionKind::Text, &pairs.iter().flat_map(|(key, value)| [key, value]).collect::<Vec<_>>())?
        }
        OptionKind::Choice(_) => value.str()?.to_string().into(),
        OptionKind::Type => value.extract::<DataType>()?.0.into(),
        OptionKind::SortKeys => sort_keys(value, false)?.into(),
    })
}

fn list(kind: OptionKind, items: &[Bound<'_, PyAny>]) -> Result<OptionValue> {
    Ok(items.iter().map(|item| option(kind, item)).collect::<Result<Vec<_>>>()?.into())
}

/// A name, or a sequence of names and of `(name, order)` or `(name, order, null_placement)`.
pub fn sort_keys(keys: &Bound<'_, PyAny>, nulls_first: bool) -> Result<Vec<SortField>> {
    one_or_many(keys)?.iter().map(|key| sort_key(key, nulls_first)).collect()
}

fn sort_key(key: &Bound<'_, PyAny>, nulls_first: bool) -> Result<SortField> {
    let wrong = || unexpected(key, "a sort key: a name, (name, order) or (name, order, null_placement)");
    let parts = one_or_many(key)?;
    let [column, rest @ ..] = &parts[..] else { return Err(wrong()) };
    let rest: Vec<&str> = rest.iter().map(|part| part.extract().map_err(|_| wrong())).collect::<Result<_>>()?;
    let [order, placement, None] = [0, 1, 2].map(|place| rest.get(place)) else { return Err(wrong()) };
    let name = column.extract().or_else(|_| reader(key.py(), "field_name")?.call1((column,))?.extract());
    Ok(SortField {
        name: name.map_err(|_| wrong())?,
        descending: order.map_or(Ok(false), |order| is_second(order, "sort order", ORDERS))?,
        nulls_first: placement.map_or(Ok(nulls_first), |placement| is_at_start(placement))?,
    })
}

pub fn is_at_start(placement: &str) -> PyResult<bool> {
    is_second(placement, "null placement", PLACEMENTS)
}

fn is_second(given: &str, what: &str, [first, second]: [&str; 2]) -> PyResult<bool> {
    if given != first && given != second {
        return Err(PyValueError::new_err(format!("\"{given}\" is not a valid {what}; choose {first} or {second}")));
    }
    Ok(given == second)
}
