//! Nested arrays as Python's lists, dicts and tuples, and back.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::from_values;
use super::to_values::{list, mapped};
use crate::error::{Result, unexpected};

/// The rows of a list, map, struct or union array.
pub fn to_values<'py>(py: Python<'py>, array: &ArrayRef) -> Result<Bound<'py, PyList>> {
    let rows = || (0..array.len()).map(|row| array.is_valid(row).then_some(row));
    let slices = |items: Bound<'py, PyList>, span: &dyn Fn(usize) -> Range<usize>| {
        mapped(py, rows(), |row| Ok(items.get_slice(span(row).start, span(row).end).into_any()))
    };
    Ok(match array.data_type() {
        DataType::Struct(fields) => {
            let columns =
                array.as_struct().columns().iter().map(|child| list(py, child)).collect::<Result<Vec<_>>>()?;
            mapped(py, rows(), |row| {
                let record = PyDict::new(py);
                for (field, column) in fields.iter().zip(&columns) {
                    record.set_item(field.name(), column.get_item(row)?)?;
                }
                Ok(record.into_any())
            })?
        }
        DataType::Map(..) => {
            let (maps, offsets) = (array.as_map(), array.as_map().offsets());
            let pairs = list(py, maps.keys())?.into_iter().zip(list(py, maps.values())?);
            slices(PyList::new(py, pairs)?, &|row| offsets[row] as usize..offsets[row + 1] as usize)?
        }
        DataType::Union(..) => {
            let value = |row| Ok(list(py, &array.as_union().value(row))?.get_item(0)?);
            PyList::new(py, (0..array.len()).map(value).collect::<Result<Vec<_>>>()?)?
        }
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::FixedSizeList(item, _) => {
            let lists = arrow_cast::cast(array, &DataType::LargeList(item.clone()))?;
            let (items, offsets) = (lists.as_list::<i64>().values(), lists.as_list::<i64>().offsets());
            let place = |row: usize| (offsets[row] - offsets[0]) as usize;
            slices(list(py, &items.slice(offsets[0] as usize, place(array.len())))?, &|row| place(row)..place(row + 1))?
        }
        other => unreachable!("{other} is not nested"),
    })
}

/// An array of lists or structs, if the first value that is not `None` is a list, a tuple or a dict.
pub fn from_values<'py>(py: Python<'py>, values: &[Bound<'py, PyAny>], levels: usize) -> Result<Option<ArrayRef>> {
    let is_list = |value: &Bound<'_, PyAny>| value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
    let present = || values.iter().filter(|value| !value.is_none());
    let nulls = || Some(values.iter().map(|value| !value.is_none()).collect::<NullBuffer>());
    let Some(first) = present().next() else { return Ok(None) };
    if is_list(first) {
        let (items, mut lens) = (PyList::empty(py), Vec::new());
        for value in values {
            if !value.is_none() && !is_list(value) {
                return Err(unexpected(value, &format!("a list or None in row {}", lens.len())));
            }
            lens.push(if value.is_none() {
                0
            } else {
                items.set_slice(items.len(), items.len(), value).and(value.len())?
            });
        }
        let items = from_values::array_inside(&items, levels + 1)?;
        let field = Field::new_list_field(items.data_type().clone(), true);
        return Ok(Some(Arc::new(ListArray::try_new(field.into(), OffsetBuffer::from_lengths(lens), items, nulls())?)));
    }
    if !first.is_instance_of::<PyDict>() {
        return Ok(None);
    }
    let names = PyDict::new(py);
    for value in present() {
        names.update(value.cast::<PyDict>().map_err(|_| unexpected(value, "a dict or None"))?.as_mapping())?;
    }
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for name in names.keys() {
        let field =
            |value: &Bound<'py, PyAny>| value.cast::<PyDict>().map_or(Ok(None), |record| record.get_item(&name));
        let column = values.iter().map(field).collect::<PyResult<Vec<_>>>()?;
        let column = from_values::array_inside(PyList::new(py, column)?.as_any(), levels + 1)?;
        fields.push(Field::new(name.extract::<String>()?, column.data_type().clone(), true));
        columns.push(column);
    }
    Ok(Some(Arc::new(StructArray::try_new_with_length(fields.into(), columns, nulls(), values.len())?)))
}
