//! The Arrow PyCapsule interface, in both directions and without a copy.

use std::ffi::CStr;
use std::ops::Range;
use std::slice::from_ref;
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayRef, StructArray, make_array};
use arrow_data::ArrayData;
use arrow_schema::ffi::Flags;
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, UnionMode};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use twinarrow::Error;

use super::stream;
use crate::error::Result;

const SCHEMA: &CStr = c"arrow_schema";
const ARRAY: &CStr = c"arrow_array";
const STREAM: &CStr = c"arrow_array_stream";

/// A schema capsule and an array capsule.
pub type Pair<'py> = (Bound<'py, PyCapsule>, Bound<'py, PyCapsule>);

/// Arrow data as the interface carries it. A table's chunks are struct arrays.
pub struct Chunked {
    pub field: FieldRef,
    pub chunks: Vec<ArrayRef>,
}

impl From<ArrayRef> for Chunked {
    fn from(array: ArrayRef) -> Self {
        Self { field: unnamed(array.data_type()).into(), chunks: vec![array] }
    }
}

impl Chunked {
    pub fn of_array(array: &twinarrow::Array) -> twinarrow::Result<Self> {
        Ok(Self { field: array.field().into(), chunks: array.to_chunks()? })
    }

    pub fn of_table(table: &twinarrow::Table) -> twinarrow::Result<Self> {
        let chunks = table.to_batches()?.into_iter().map(|batch| Arc::new(StructArray::from(batch)) as ArrayRef);
        Ok(Self { field: as_struct(table.schema()).into(), chunks: chunks.collect() })
    }
}

/// A schema as the interface carries it.
pub fn as_struct(schema: &Schema) -> Field {
    Field::new_struct("", schema.fields().clone(), false).with_metadata(schema.metadata().clone())
}

pub fn unnamed(data_type: &DataType) -> Field {
    Field::new("", data_type.clone(), true)
}

/// The field or type that an object describes, if it has the interface.
pub fn import_field(object: &Bound<'_, PyAny>) -> Result<Option<Field>> {
    let Some(export) = object.getattr_opt(intern!(object.py(), "__arrow_c_schema__"))? else { return Ok(None) };
    field_in(&export.call0()?).map(Some)
}

/// An object's data, if it has the interface.
pub fn import(object: &Bound<'_, PyAny>) -> Result<Option<Chunked>> {
    let py = object.py();
    if let Some(export) = object.getattr_opt(intern!(py, "__arrow_c_array__"))? {
        let (schema, array) = take_array(&export)?;
        let field = Arc::new(field_in(&schema)?);
        return Ok(Some(Chunked { chunks: Vec::from_iter(import_chunk(array, field.data_type())?), field }));
    }
    let Some(stream) = take_stream(object)? else { return Ok(None) };
    // The producer may need the GIL on other threads to make its batches.
    Ok(Some(py.detach(|| stream::drain(stream))?))
}

/// Calls an object's `__arrow_c_stream__` method, if it has one.
pub(super) fn take_stream(object: &Bound<'_, PyAny>) -> PyResult<Option<FFI_ArrowArrayStream>> {
    let Some(export) = object.getattr_opt(intern!(object.py(), "__arrow_c_stream__"))? else { return Ok(None) };
    let capsule = export.call0()?;
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`, which its consumer may move out.
    Ok(Some(unsafe { FFI_ArrowArrayStream::from_raw(pointer(&capsule, STREAM)?) }))
}

/// Calls an `__arrow_c_array__` method, for its schema's capsule and its array.
fn take_array<'py>(export: &Bound<'py, PyAny>) -> PyResult<(Bound<'py, PyAny>, FFI_ArrowArray)> {
    let (schema, array): (Bound<'_, PyAny>, Bound<'_, PyAny>) = export.call0()?.extract()?;
    // SAFETY: a capsule of this name holds an `ArrowArray`, which its consumer may move out.
    Ok((schema, unsafe { FFI_ArrowArray::from_raw(pointer(&array, ARRAY)?) }))
}

/// `None` for an empty chunk, whose offsets may point past the buffers that came with it.
pub(super) fn import_chunk(array: FFI_ArrowArray, data_type: &DataType) -> twinarrow::Result<Option<ArrayRef>> {
    if array.is_released() {
        return Err(Error::Invalid("the Arrow array was already consumed".into()));
    }
    if array.is_empty() {
        return Ok(None);
    }
    // SAFETY: the producer vouches that the array is valid for the type that it declared.
    let imported = unsafe { from_ffi_and_data_type(array, nulls_as_structs(data_type)) }?;
    let is_flat = imported.child_data().is_empty() && imported.data_type() == data_type;
    Ok(Some(make_array(if is_flat { imported } else { restored(&imported, data_type, 0..imported.len()) })))
}

/// Polars gives the null type a buffer, which arrow-rs refuses. A struct with no fields may have one or not.
fn nulls_as_structs(data_type: &DataType) -> DataType {
    let field = |field: &FieldRef| Field::clone(field).with_data_type(nulls_as_structs(field.data_type()));
    match data_type {
        DataType::Null => DataType::Struct(Fields::empty()),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(field).collect()),
        DataType::List(item) => DataType::List(field(item).into()),
        DataType::LargeList(item) => DataType::LargeList(field(item).into()),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(field(item).into(), *size),
        other => other.clone(),
    }
}

/// Some `rows` of imported data as `data_type`, with null arrays restored and offsets passed down to the children that
/// they apply to. arrow-rs would apply an offset twice to a struct that lies inside another.
fn restored(data: &ArrayData, data_type: &DataType, rows: Range<usize>) -> ArrayData {
    use DataType as D;
    let (types, stride) = match data_type {
        D::Null => return ArrayData::new_null(data_type, rows.len()),
        D::Struct(fields) => (fields.iter().map(|field| field.data_type()).collect(), Some(1)),
        D::Union(_, UnionMode::Sparse) => (data.child_data().iter().map(ArrayData::data_type).collect(), Some(1)),
        D::FixedSizeList(item, size) => (vec![item.data_type()], Some(*size as usize)),
        D::List(item) | D::LargeList(item) => (vec![item.data_type()], None),
        _ => (data.child_data().iter().map(ArrayData::data_type).collect::<Vec<_>>(), None),
    };
    let (start, len) = (data.offset() + rows.start, rows.len());
    let child = |(child, data_type): (&ArrayData, _)| {
        restored(child, data_type, stride.map_or(0..child.len(), |stride| start * stride..(start + len) * stride))
    };
    // A sparse union's tags are the only buffer beside such children.
    let (offset, skipped) = if stride.is_some() { (0, start) } else { (start, 0) };
    let builder = ArrayData::builder(data_type.clone())
        .len(len)
        .offset(offset)
        .nulls(data.nulls().map(|nulls| nulls.slice(rows.start, len)))
        .buffers(data.buffers().iter().map(|buffer| buffer.slice(skipped)).collect())
        .child_data(data.child_data().iter().zip(types).map(child).collect());
    // SAFETY: these are rows of valid data, in the same layout.
    unsafe { builder.build_unchecked() }
}

fn field_in(capsule: &Bound<'_, PyAny>) -> Result<Field> {
    // SAFETY: a capsule of this name holds an `ArrowSchema`, and outlives the borrow.
    Ok(Field::try_from(unsafe { &*pointer::<FFI_ArrowSchema>(capsule, SCHEMA)? })?)
}

fn pointer<T>(capsule: &Bound<'_, PyAny>, name: &CStr) -> PyResult<*mut T> {
    Ok(capsule.cast::<PyCapsule>()?.pointer_checked(Some(name))?.as_ptr().cast())
}

pub fn export_field<'py>(py: Python<'py>, field: &Field) -> Result<Bound<'py, PyCapsule>> {
    Ok(PyCapsule::new_with_value(py, export_schema(field)?, SCHEMA)?)
}

pub(super) fn export_schema(field: &Field) -> twinarrow::Result<FFI_ArrowSchema> {
    let mut schema = FFI_ArrowSchema::try_from(field)?;
    mark_sorted_maps(&mut schema, field.data_type());
    Ok(schema)
}

/// arrow-rs overwrites this flag with those of the field.
fn mark_sorted_maps(schema: &mut FFI_ArrowSchema, data_type: &DataType) {
    use DataType as D;
    if let D::Map(_, true) = data_type {
        schema.flags |= Flags::MAP_KEYS_SORTED.bits();
    }
    let fields = match data_type {
        D::Struct(fields) => &fields[..],
        D::List(item) | D::LargeList(item) | D::ListView(item) | D::LargeListView(item) => from_ref(item),
        D::FixedSizeList(item, _) | D::Map(item, _) => from_ref(item),
        _ => &[],
    };
    for (index, field) in fields.iter().enumerate() {
        // SAFETY: the schema owns a child for each of these fields.
        mark_sorted_maps(unsafe { &mut **schema.children.add(index) }, field.data_type());
    }
}

pub fn export_array<'py>(py: Python<'py>, field: &Field, array: &ArrayRef) -> Result<Pair<'py>> {
    Ok((export_field(py, field)?, PyCapsule::new_with_value(py, FFI_ArrowArray::new(&array.to_data()), ARRAY)?))
}

pub fn export_stream(py: Python<'_>, data: Chunked) -> Result<Bound<'_, PyCapsule>> {
    export_lazily(py, data.field, data.chunks.into_iter().map(Ok))
}

pub fn export_lazily(
    py: Python<'_>,
    field: FieldRef,
    chunks: impl Iterator<Item = twinarrow::Result<ArrayRef>> + Send + 'static,
) -> Result<Bound<'_, PyCapsule>> {
    Ok(PyCapsule::new_with_value(py, stream::produce(field, chunks), STREAM)?)
}
