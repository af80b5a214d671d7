//! Refuses malformed arrays before anything computes on them.

use arrow_array::ffi::FFI_ArrowArray;
use arrow_schema::DataType;
use twinarrow::{Device, Error, Result, TypeName};
use twinarrow_column::{Column, Storage, child_fields};

use crate::contents;

/// How far a producer is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Its buffers hold valid Arrow data.
    Contents,
    /// Its buffers are as long as its lengths and offsets say, which nothing can check.
    Lengths,
}

pub(crate) fn malformed(data_type: &DataType, fault: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("an imported array of type {} is not valid: {fault}", TypeName(data_type)))
}

/// The counts and pointers of the structure itself. No buffer is read.
pub(crate) fn structure(array: &FFI_ArrowArray, data_type: &DataType) -> Result<()> {
    /// No memory holds more, and the size of a buffer cannot overflow.
    const MOST_ROWS: i64 = 1 << 56;
    let fault = |fault: String| Err(malformed(data_type, fault));
    let &FFI_ArrowArray { length, offset, null_count, n_buffers, n_children, .. } = array;
    if array.is_released() {
        return Err(Error::Invalid("the Arrow array was already consumed".into()));
    }
    if ![length, offset].iter().all(|rows| (0..MOST_ROWS).contains(rows)) || !(-1..=length).contains(&null_count) {
        return fault(format!("its length is {length}, its offset {offset} and its null count {null_count}"));
    }
    Storage::of(data_type)?;
    let layout = arrow_data::layout(data_type);
    let least =
        (layout.buffers.len() + usize::from(layout.can_contain_null_mask) + usize::from(layout.variadic)) as i64;
    // Polars gives the null type a buffer.
    let may_have_more = layout.variadic || *data_type == DataType::Null;
    if n_buffers < least || (n_buffers > least && !may_have_more) || (n_buffers > 0 && array.buffers.is_null()) {
        return fault(format!("it has {n_buffers} buffers in place of {least}, or no list of them"));
    }
    let is_absent = |index| array.buffer(index).is_null();
    if layout.can_contain_null_mask && null_count > 0 && is_absent(0) {
        return fault(format!("it has {null_count} nulls and no validity bitmap"));
    }
    if layout.variadic && n_buffers > least && is_absent(array.num_buffers() - 1) {
        return fault("it lacks the sizes of its buffers".into());
    }
    let mut types = Vec::from_iter(child_fields(data_type).into_iter().map(|field| field.data_type()));
    if let DataType::RunEndEncoded(ends, _) = data_type {
        types.insert(0, ends.data_type());
    }
    // SAFETY: the list has `n_children` entries.
    let lacks_child = |index| array.children.is_null() || unsafe { array.children.add(index).read() }.is_null();
    if n_children != types.len() as i64 || (0..types.len()).any(lacks_child) {
        return fault(format!("it has {n_children} children in place of {}, or one is null", types.len()));
    }
    types.iter().enumerate().try_for_each(|(index, child_type)| structure(array.child(index), child_type))?;
    match (data_type, array.dictionary()) {
        (DataType::Dictionary(_, values), Some(dictionary)) => structure(dictionary, values),
        (DataType::Dictionary(..), None) => fault("it has no dictionary".into()),
        (_, Some(_)) => fault("it has a dictionary".into()),
        (_, None) => Ok(()),
    }
}

/// The [contents] of a column with one chunk. On a GPU they are checked in a copy on the host.
pub(crate) fn column(column: &Column) -> Result<()> {
    match column.storage() {
        Storage::Fields | Storage::Strided(_) => column.children().iter().try_for_each(self::column),
        _ if column.children().is_empty() && column.chunks()[0].heap.is_none() => Ok(()),
        _ => contents::check(&[column.to(Device::Cpu)?.to_single_array()?.to_data()], column.data_type()),
    }
}
