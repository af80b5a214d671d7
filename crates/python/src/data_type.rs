//! Arrow types, and the ways to name one.

use std::sync::Arc;

use arrow_schema::{DataType as D, Schema, TimeUnit};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyString, PyType};
use twinarrow::{Error, TypeName};

use crate::convert::capsule;
use crate::error::{Failure, Result};

/// An Arrow type. It prints as pyarrow's does, and equals pyarrow's type or its name.
#[pyclass(frozen, module = "twinarrow")]
pub struct DataType(pub D);

#[pymethods]
impl DataType {
    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyCapsule>> {
        capsule::export_field(py, &capsule::unnamed(&self.0))
    }

    fn __eq__(&self, other: &Bound<'_, PyAny>) -> bool {
        other.extract::<Self>().is_ok_and(|other| other.0 == self.0)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        PyString::new(py, &self.__str__()).hash()
    }

    fn __str__(&self) -> String {
        TypeName(&self.0).to_string()
    }

    fn __repr__(&self) -> String {
        format!("DataType({})", TypeName(&self.0))
    }
}

/// An Arrow type of any library, a name, or a class or NumPy type that has such a name.
impl FromPyObject<'_, '_> for DataType {
    type Error = Failure;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> Result<Self> {
        let name = match object.cast::<PyType>() {
            // pyarrow's "float" has 32 bits, and Python's has 64.
            Ok(class) if class.name()? == "float" => return Ok(Self(D::Float64)),
            Ok(class) => class.name()?,
            Err(_) => match capsule::import_field(&object)? {
                Some(field) => return Ok(Self(field.data_type().clone())),
                None => object.str()?,
            },
        };
        let unknown =
            || Error::Invalid(format!("'{name}' is not a type; try one such as 'int64' or 'decimal128(15, 2)'"));
        Ok(Self(parse(name.to_str()?).ok_or_else(unknown)?))
    }
}

pub fn schema_dict<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    schema.fields().iter().try_for_each(|field| dict.set_item(field.name(), DataType(field.data_type().clone())))?;
    Ok(dict)
}

/// The inverse of [`TypeName`], with the usual synonyms.
fn parse(name: &str) -> Option<D> {
    let within = |open: &str, close: char| name.strip_prefix(open)?.strip_suffix(close);
    let decimals = [D::Decimal32, D::Decimal64, D::Decimal128, D::Decimal256];
    for (bits, decimal) in [32, 64, 128, 256].into_iter().zip(decimals) {
        if let Some((digits, scale)) = within(&format!("decimal{bits}("), ')').and_then(|inner| inner.split_once(',')) {
            return Some(decimal(digits.trim().parse().ok()?, scale.trim().parse().ok()?));
        }
    }
    if let Some((unit, zone)) = within("timestamp[", ']').and_then(|inner| inner.split_once(", tz=")) {
        let D::Timestamp(unit, _) = parse(&format!("timestamp[{unit}]"))? else { return None };
        return Some(D::Timestamp(unit, Some(Arc::from(zone))));
    }
    if let Some((values, codes)) = within("dictionary<values=", '>').and_then(|inner| inner.split_once(", indices=")) {
        let codes = parse(codes).filter(D::is_dictionary_key_type)?;
        return Some(D::Dictionary(codes.into(), parse(values)?.into()));
    }
    let name = name.to_lowercase();
    let name = match name.as_str() {
        "boolean" => "bool",
        "int" => "int64",
        "float16" | "halffloat" => return Some(D::Float16),
        "float32" => "float",
        "float64" => "double",
        "str" | "utf8" => "string",
        "large_utf8" => "large_string",
        "bytes" => "binary",
        "date" | "date32" => "date32[day]",
        "date64" => "date64[ms]",
        other => other,
    };
    let [s, ms, us, ns] = [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond];
    let integers = [D::Int8, D::Int16, D::Int32, D::Int64, D::UInt8, D::UInt16, D::UInt32, D::UInt64];
    let bytes = [D::Utf8, D::LargeUtf8, D::Utf8View, D::Binary, D::LargeBinary, D::BinaryView];
    let clock = [D::Date32, D::Date64, D::Time32(s), D::Time32(ms), D::Time64(us), D::Time64(ns)];
    let timed = [s, ms, us, ns].into_iter().flat_map(|unit| [D::Timestamp(unit, None), D::Duration(unit)]);
    let mut known = [D::Null, D::Boolean, D::Float32, D::Float64]
        .into_iter()
        .chain(integers)
        .chain(bytes)
        .chain(clock)
        .chain(timed);
    known.find(|data_type| TypeName(data_type).to_string() == name)
}
