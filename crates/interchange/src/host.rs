//! Arrow data on the host, by way of arrow-rs.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, from_ffi_and_data_type};
use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, StructArray, make_array};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, FieldRef, Fields, SchemaRef, UnionMode};
use twinarrow::{Array, Error, Result, Table};

use crate::{Trust, as_struct, check, contents, unnamed};

pub(crate) const NULL_ROWS: &str = "a struct array with null rows is not a table";

/// Arrow data as the interface carries it. A table's chunks are struct arrays.
pub struct Chunked {
    /// The type of each chunk.
    pub field: FieldRef,
    /// The rows, in order.
    pub chunks: Vec<ArrayRef>,
}

impl From<ArrayRef> for Chunked {
    fn from(array: ArrayRef) -> Self {
        Self { field: unnamed(array.data_type()).into(), chunks: vec![array] }
    }
}

impl Chunked {
    /// An array's rows. On the CPU nothing is copied.
    pub fn of_array(array: &Array) -> Result<Self> {
        Ok(Self { field: array.field().into(), chunks: array.to_chunks()? })
    }

    /// A table's rows. On the CPU nothing is copied.
    pub fn of_table(table: &Table) -> Result<Self> {
        let chunks = table.to_batches()?.into_iter().map(|batch| Arc::new(StructArray::from(batch)) as ArrayRef);
        Ok(Self { field: as_struct(table.schema()).into(), chunks: chunks.collect() })
    }

    pub(crate) fn into_table(self, schema: SchemaRef) -> Result<Table> {
        let batches = self.chunks.iter().map(|chunk| record_batch(&schema, chunk)).collect::<Result<Vec<_>>>()?;
        Table::on_host(schema, &batches)
    }
}

pub(crate) fn record_batch(schema: &SchemaRef, chunk: &ArrayRef) -> Result<RecordBatch> {
    if chunk.null_count() > 0 {
        return Err(Error::Invalid(NULL_ROWS.into()));
    }
    let options = RecordBatchOptions::new().with_row_count(Some(chunk.len()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), chunk.as_struct().columns().to_vec(), &options)?)
}

/// The chunks of one column, but for empty ones, whose offsets may point past the buffers that came with them.
pub(crate) fn import_chunks(
    arrays: impl IntoIterator<Item = FFI_ArrowArray>,
    data_type: &DataType,
    trust: Trust,
) -> Result<Vec<ArrayRef>> {
    let (mut chunks, carried) = (Vec::new(), nulls_as_structs(data_type));
    for array in arrays {
        check::structure(&array, data_type)?;
        if !array.is_empty() {
            // SAFETY: the producer vouches for the lengths of its buffers, and for what is in them unless that is
            // checked next.
            chunks.push(unsafe { from_ffi_and_data_type(array, carried.clone()) }?);
        }
    }
    if trust == Trust::Lengths {
        contents::check(&chunks, data_type)?;
    }
    let array = |chunk: ArrayData| {
        let is_flat = chunk.child_data().is_empty() && chunk.data_type() == data_type;
        make_array(if is_flat { chunk } else { restored(&chunk, data_type, 0..chunk.len()) })
    };
    Ok(chunks.into_iter().map(array).collect())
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
    // Slicing counts the nulls again.
    let nulls = data.nulls().map(|nulls| if nulls.len() == len { nulls.clone() } else { nulls.slice(rows.start, len) });
    let builder = ArrayData::builder(data_type.clone())
        .len(len)
        .offset(offset)
        .nulls(nulls)
        .buffers(data.buffers().iter().map(|buffer| buffer.slice(skipped)).collect())
        .child_data(data.child_data().iter().zip(types).map(child).collect());
    // SAFETY: these are rows of valid data, in the same layout.
    unsafe { builder.build_unchecked() }
}
