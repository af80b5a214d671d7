//! Lists the rows one group after another.

use std::slice;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;

use super::Groups;
use crate::selection::take;
use crate::sort::sort_pairs;
use crate::{Lane, Measure, Projection, Source, Vector, lists};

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
        let counts = groups.measure(&(), &[], |(), _| Ok(vec![Measure::count(Lane::TRUE)]))?;
        let (offsets, _) = lists::offsets(&counts[0].chunks()[0].values, len)?;
        let words = Projection::apply(&(), slice::from_ref(ids), rows, |(), builder| {
            let id = builder.moved(Source::Input(0), None).form.lanes()[0];
            vec![Vector::plain(DataType::UInt64, builder.widen(id), Lane::TRUE)]
        })?;
        let order = sort_pairs(words[0].chunks()[0].values.clone(), rows, usize::BITS - len.leading_zeros())?;
        Ok(Self {
            order: Some(Column::from_buffer(DataType::UInt64, rows, order)?),
            offsets: Column::from_buffer(DataType::UInt64, len + 1, offsets)?,
        })
    }

    /// A column's rows in this order.
    pub fn arrange(&self, column: &Column) -> Result<Column> {
        let Some(order) = &self.order else { return Ok(column.clone()) };
        Ok(take(slice::from_ref(column), order)?.remove(0))
    }
}
