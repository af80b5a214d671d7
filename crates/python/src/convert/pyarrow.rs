//! pyarrow's objects: short cuts for the commonest arguments, and results for callers who passed none of twinarrow's.

use std::ptr;
use std::sync::{Arc, OnceLock};

use arrow_array::ffi::FFI_ArrowArray;
use arrow_array::{ArrayRef, StructArray};
use arrow_schema::{DataType, Field};
use pyo3::exceptions::PyImportError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyType};
use twinarrow::{Datum, Literal, Output, TypeName};
use twinarrow_column::Column;
use twinarrow_interchange::{export_in_place, import_column};

use super::capsule::{self, Chunked};
use super::{Form, from_values};
use crate::error::{Result, guarded};
use crate::imported;

/// They are looked for one by one.
const REMEMBERED_TYPES: usize = 64;

/// The module, and those of its parts that every small call would otherwise look up.
pub struct Pyarrow {
    module: Py<PyAny>,
    scalar_class: Py<PyAny>,
    array_class: Py<PyAny>,
    chunked_class: Py<PyType>,
    import_array: Py<PyAny>,
    plain: Vec<Plain>,
    /// The first types that have crossed, for which no schema need cross again.
    types: [OnceLock<Remembered>; REMEMBERED_TYPES],
}

struct Remembered {
    data_type: DataType,
    as_pyarrows: Py<PyAny>,
    array_class: Py<PyType>,
}

/// A type with no parameters. The class of an array names it, so no schema need cross with the array.
struct Plain {
    data_type: DataType,
    array_class: Py<PyType>,
    scalar_class: Py<PyType>,
}

static PYARROW: PyOnceLock<Pyarrow> = PyOnceLock::new();

impl Pyarrow {
    /// pyarrow, if something has imported it. No object can be of its classes otherwise.
    pub fn in_use(py: Python<'_>) -> PyResult<Option<&'static Self>> {
        if let Some(pyarrow) = PYARROW.get(py) {
            return Ok(Some(pyarrow));
        }
        // Another thread may be part of the way through importing it, which `load` waits for.
        if imported(py, "pyarrow")?.is_some() { Self::load(py) } else { Ok(None) }
    }

    /// pyarrow, if it is installed.
    pub fn load(py: Python<'_>) -> PyResult<Option<&'static Self>> {
        match PYARROW.get_or_try_init(py, || Self::new(py.import("pyarrow")?.into_any())) {
            Err(error) if error.is_instance_of::<PyImportError>(py) => Ok(None),
            pyarrow => pyarrow.map(Some),
        }
    }

    fn new(module: Bound<'_, PyAny>) -> PyResult<Self> {
        use DataType as D;
        let plain = |data_type: DataType| {
            let as_pyarrows = module.call_method1("type_for_alias", (TypeName(&data_type).to_string(),))?;
            let array = module.call_method1("nulls", (1, &as_pyarrows))?;
            let [array_class, scalar_class] = [&array, &array.get_item(0)?].map(|object| object.get_type().unbind());
            Ok(Plain { data_type, array_class, scalar_class })
        };
        let commonest = [D::Int64, D::Float64, D::Boolean, D::Utf8, D::Int32, D::Float32, D::UInt64, D::LargeUtf8];
        let others = [D::Date32, D::Binary, D::Int8, D::Int16, D::UInt8, D::UInt16, D::UInt32];
        Ok(Self {
            scalar_class: module.getattr("Scalar")?.unbind(),
            chunked_class: module.getattr("ChunkedArray")?.cast_into()?.unbind(),
            array_class: module.getattr("Array")?.unbind(),
            types: [const { OnceLock::new() }; REMEMBERED_TYPES],
            import_array: module.getattr("Array")?.getattr("_import_from_c")?.unbind(),
            plain: commonest.into_iter().chain(others).map(plain).collect::<PyResult<_>>()?,
            module: module.unbind(),
        })
    }

    /// The object's rows, if it is an array of a [`Plain`] or [`Remembered`] type.
    pub fn known_array(&self, object: &Bound<'_, PyAny>) -> Result<Option<Column>> {
        let Some(data_type) = self.known_type(object)? else { return Ok(None) };
        let mut exported = FFI_ArrowArray::empty();
        object.call_method1(intern!(object.py(), "_export_to_c"), (&raw mut exported as usize,))?;
        guarded(|| import_column(exported, data_type).map(Some))
    }

    /// The object's rows, if it is a chunked array whose one chunk is a [known array](Self::known_array).
    pub fn only_chunk(&self, object: &Bound<'_, PyAny>) -> Result<Option<Column>> {
        let py = object.py();
        if !is_of(object, &self.chunked_class) || object.getattr(intern!(py, "num_chunks"))?.extract::<usize>()? != 1 {
            return Ok(None);
        }
        self.known_array(&object.call_method1(intern!(py, "chunk"), (0,))?)
    }

    /// The object's value, if it is a `pyarrow.Scalar`.
    pub fn scalar(&self, object: &Bound<'_, PyAny>) -> Result<Option<Literal>> {
        let py = object.py();
        if !object.is_instance(self.scalar_class.bind(py))? {
            return Ok(None);
        }
        // Python's own values hold all the bits of these.
        let is_exact = |plain: &&Plain| plain.data_type.is_integer() || plain.data_type == DataType::Float64;
        if let Some(plain) = self.plain.iter().find(|plain| is_of(object, &plain.scalar_class)).filter(is_exact)
            && let Some(number) = from_values::builtin(&object.call_method0(intern!(py, "as_py"))?)?
            && let Some(value) = number.value()
        {
            return Ok(Some(Literal::new(plain.data_type.clone(), value.clone())?));
        }
        let row = self.module.bind(py).call_method1(intern!(py, "repeat"), (object, 1))?;
        let (Datum::Column(row), _) = super::datum(&row)? else { unreachable!("an array is a column") };
        guarded(|| Literal::from_column(&row).map(Some))
    }

    fn array<'py>(&self, py: Python<'py>, rows: Exported) -> Result<Bound<'py, PyAny>> {
        let Exported { field, mut array } = rows;
        let (import, address) = (self.import_array.bind(py), &raw mut array as usize);
        if is_self_describing(&field)
            && let Some(known) = self.remembered().find(|known| known.data_type == *field.data_type())
        {
            return Ok(import.call1((address, &known.as_pyarrows))?);
        }
        let mut schema = capsule::export_schema(&field)?;
        let imported = import.call1((address, &raw mut schema as usize))?;
        self.remember(&imported, &field)?;
        Ok(imported)
    }

    fn remembered(&self) -> impl Iterator<Item = &Remembered> {
        self.types.iter().map_while(OnceLock::get)
    }

    /// Notes the field that has crossed with an object, if that is one of pyarrow's arrays.
    pub fn remember(&self, object: &Bound<'_, PyAny>, field: &Field) -> PyResult<()> {
        let (py, data_type) = (object.py(), field.data_type());
        let is_new = is_self_describing(field) && self.remembered().all(|known| known.data_type != *data_type);
        if let Some(slot) = self.types.iter().find(|slot| is_new && slot.get().is_none())
            && object.is_instance(self.array_class.bind(py))?
        {
            let (as_pyarrows, array_class) =
                (object.getattr(intern!(py, "type"))?.unbind(), object.get_type().unbind());
            slot.get_or_init(|| Remembered { data_type: data_type.clone(), as_pyarrows, array_class });
        }
        Ok(())
    }

    fn known_type(&self, object: &Bound<'_, PyAny>) -> PyResult<Option<&DataType>> {
        if let Some(plain) = self.plain.iter().find(|plain| is_of(object, &plain.array_class)) {
            return Ok(Some(&plain.data_type));
        }
        let py = object.py();
        for known in self.remembered().filter(|known| is_of(object, &known.array_class)) {
            let own = object.getattr(intern!(py, "type"))?;
            let is_equal = match known.data_type.is_nested() {
                // Otherwise the names of items are overlooked.
                true => {
                    let strictly = [(intern!(py, "check_metadata"), true)].into_py_dict(py)?;
                    own.call_method(intern!(py, "equals"), (&known.as_pyarrows,), Some(&strictly))?.is_truthy()?
                }
                false => own.eq(&known.as_pyarrows)?,
            };
            if is_equal {
                return Ok(Some(&known.data_type));
            }
        }
        Ok(None)
    }
}

/// Whether equal types are equal in pyarrow too. Fields can be equal though one is an ordered dictionary, and what
/// their metadata means depends on the extension types that are registered.
fn is_self_describing(field: &Field) -> bool {
    field.metadata().is_empty()
        && match field.data_type() {
            DataType::Struct(fields) => fields.iter().all(|field| is_self_describing(field)),
            DataType::List(item) | DataType::LargeList(item) => is_self_describing(item),
            other => !other.is_nested() && !matches!(other, DataType::Dictionary(..) | DataType::RunEndEncoded(..)),
        }
}

fn is_of(object: &Bound<'_, PyAny>, class: &Py<PyType>) -> bool {
    ptr::eq(object.get_type_ptr().cast(), class.as_ptr())
}

/// Whether the object is a `pyarrow.compute.Expression`.
pub fn is_expression(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    let Some(module) = imported(object.py(), "pyarrow._compute")? else { return Ok(false) };
    object.is_instance(&module.getattr("Expression")?)
}

/// One array on its way to pyarrow.
pub struct Exported {
    field: Field,
    array: FFI_ArrowArray,
}

impl Exported {
    fn new(rows: &twinarrow::Array, values: &ArrayRef) -> Self {
        Self { field: rows.field(), array: FFI_ArrowArray::new(&values.to_data()) }
    }

    fn flat(rows: &twinarrow::Array) -> Option<Self> {
        export_in_place(&rows.clone().into()).map(|array| Self { field: rows.field(), array })
    }
}

/// A result on the host, shaped as the pyarrow class that it will become.
pub enum Export {
    Scalar(Exported),
    Array(Exported),
    OnlyChunk(Exported),
    ChunkedArray(Chunked),
    RecordBatch(arrow_array::RecordBatch),
    Table(Chunked),
}

impl Export {
    /// This copies from a GPU, and needs no GIL.
    pub fn new(output: Output, form: Form) -> twinarrow::Result<Self> {
        Ok(match (output, form) {
            (Output::Scalar(scalar), _) => {
                let row = scalar.to_array()?;
                Self::Scalar(match Exported::flat(&row) {
                    Some(flat) => flat,
                    None => Exported::new(&row, &row.to_chunks()?[0]),
                })
            }
            (Output::Array(array), _) if let Some(flat) = Exported::flat(&array) => {
                if form == Form::Single {
                    Self::Array(flat)
                } else {
                    Self::OnlyChunk(flat)
                }
            }
            (Output::Array(array), Form::Single) => {
                let data = Chunked::of_array(&array)?;
                match data.chunks.len() {
                    1 => Self::Array(Exported::new(&array, &data.chunks[0])),
                    // Strings that outgrow their offsets have no single array.
                    _ => match array.to_arrow() {
                        Ok(values) => Self::Array(Exported::new(&array, &values)),
                        Err(_) => Self::ChunkedArray(data),
                    },
                }
            }
            (Output::Array(array), _) => Self::ChunkedArray(Chunked::of_array(&array)?),
            (Output::Table(table), Form::Single) => Self::RecordBatch(table.to_arrow()?),
            (Output::Table(table), _) => Self::Table(Chunked::of_table(&table)?),
        })
    }

    pub fn import_into<'py>(self, py: Python<'py>, pyarrow: &Pyarrow) -> Result<Bound<'py, PyAny>> {
        let import = |class| pyarrow.module.bind(py).getattr(class)?.getattr(intern!(py, "_import_from_c_capsule"));
        Ok(match self {
            Self::Scalar(row) => pyarrow.array(py, row)?.get_item(0)?,
            Self::Array(rows) => pyarrow.array(py, rows)?,
            Self::OnlyChunk(rows) => {
                pyarrow.module.bind(py).call_method1(intern!(py, "chunked_array"), ([pyarrow.array(py, rows)?],))?
            }
            Self::ChunkedArray(data) => {
                import(intern!(py, "ChunkedArray"))?.call1((capsule::export_stream(py, data)?,))?
            }
            Self::RecordBatch(batch) => {
                let (field, rows) =
                    (capsule::as_struct(&batch.schema()), Arc::new(StructArray::from(batch)) as ArrayRef);
                import(intern!(py, "RecordBatch"))?.call1(capsule::export_array(py, &field, &rows)?)?
            }
            Self::Table(data) => {
                let reader = import(intern!(py, "RecordBatchReader"))?.call1((capsule::export_stream(py, data)?,))?;
                reader.call_method0(intern!(py, "read_all"))?
            }
        })
    }
}
