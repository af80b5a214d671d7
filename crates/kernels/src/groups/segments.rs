//! Lists the rows one group after another.

use std::slice;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::{Machine, Ptr, V};

use super::{Groups, counting, reduce};
use crate::order::partition_point;
use crate::selection::{concat, rechunk, take};
use crate::sort::sort_pairs;
use crate::{Lane, Measure, Projection, Source, Vector, row};

/// Rows by group. Those of one group keep their order.
#[derive(Clone, Debug)]
pub struct Segments {
    /// The rows as `uint64`s in one chunk, unless they are in this order already.
    pub order: Option<Column>,
    /// Where each group starts in that order and then where the last ends, as `uint64`s in one chunk.
    pub offsets: Column,
}

impl Segments {
    pub(super) fn of(groups: &Groups) -> Result<Self> {
        let (rows, len) = (groups.rows(), groups.len());
        let Some(ids) = groups.ids()? else {
            let ends = arrow_buffer::Buffer::from_vec(vec![0, rows as u64]).into();
            let offsets = Column::from_buffer(DataType::UInt64, 2, ends)?.to(groups.device())?;
            return Ok(Self { order: None, offsets });
        };
        if len == rows || is_ascending(ids)? {
            return Self::in_order(groups.first_rows().expect("there are ids"), rows);
        }
        let [order, offsets] = match groups.device() {
            Device::Cpu => counting::sort(ids.chunks()[0].used_values(ids.storage()).host().typed_data(), len)?,
            Device::Gpu(_) => return Self::by_sorting(ids, len),
        };
        Ok(Self {
            order: Some(Column::from_buffer(DataType::UInt64, rows, order)?),
            offsets: Column::from_buffer(DataType::UInt64, len + 1, offsets)?,
        })
    }

    fn in_order(first_rows: &Column, rows: usize) -> Result<Self> {
        let end = Column::from_buffer(DataType::UInt64, 1, arrow_buffer::Buffer::from_vec(vec![rows as u64]).into())?;
        Ok(Self { order: None, offsets: rechunk(&concat(&[first_rows.clone(), end], first_rows.device())?)? })
    }

    /// Each group then searches for its start, which takes no atomics however the rows are spread.
    fn by_sorting(ids: &Column, groups: usize) -> Result<Self> {
        let words = Projection::apply(&(), slice::from_ref(ids), ids.len(), |(), builder| {
            let id = builder.moved(Source::Input(0), None).form.lanes()[0];
            vec![Vector::plain(DataType::UInt64, builder.widen(id), Lane::TRUE)]
        })?;
        let order = sort_pairs(words[0].chunks()[0].values.clone(), ids.len(), groups.next_power_of_two().ilog2())?;
        let inputs = [ids.clone(), Column::from_buffer(DataType::UInt64, ids.len(), order)?];
        let mut offsets = Projection::apply(&(), &inputs, groups + 1, |(), builder| {
            let [ids, order] = [0, 1].map(|input| builder.address(Source::Input(input)));
            let arguments = [builder.row(), ids, order, builder.length(Source::Input(0))];
            vec![Vector::plain(DataType::UInt64, builder.map(row!(start_of), &arguments), Lane::TRUE)]
        })?;
        Ok(Self { order: Some(inputs[1].clone()), offsets: offsets.remove(0) })
    }

    /// A column's rows in this order.
    pub fn arrange(&self, column: &Column) -> Result<Column> {
        let Some(order) = &self.order else { return Ok(column.clone()) };
        Ok(take(slice::from_ref(column), order)?.remove(0))
    }
}

/// Whether one or more ids never fall, as for sorted keys.
fn is_ascending(ids: &Column) -> Result<bool> {
    let (pairs, device) = (ids.len() - 1, ids.device());
    let falls = reduce(&(), &[ids.slice(0, pairs), ids.slice(1, pairs)], &[], pairs, device, |(), builder| {
        let neighbours = [0, 1].map(|input| builder.moved(Source::Input(input), None).form.lanes()[0]);
        Ok(vec![Measure::count(builder.map(row!(falls), &neighbours))])
    })?;
    let falls = falls[0].to(Device::Cpu)?;
    Ok(falls.chunks()[0].used_values(falls.storage()).host().typed_data::<i64>() == [0])
}

#[inline(always)]
fn falls<M: Machine>(id: V<M, u32>, next: V<M, u32>) -> V<M, bool> {
    next.lt(id)
}

#[inline(always)]
fn start_of<M: Machine>(group: V<M, u64>, ids: V<M, u64>, order: V<M, u64>, rows: V<M, u64>) -> V<M, u64> {
    // SAFETY: there is an id for each row, and the order lists the rows.
    let (ids, order) = unsafe { (Ptr::<M, u32>::new(ids), Ptr::<M, u64>::new(order)) };
    partition_point(V::lit(0), rows, |place| ids.load(order.load(place)).cast::<u64>().lt(group))
}
