//! Stored columns, by their numbers.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ops::Index;

use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_kernels::selection;

use super::size;
use crate::Expr;
use crate::logical::Id;

/// What a sort, a grouping or a join needs for each row, beside its values.
const ROW_OVERHEAD: usize = 16;

/// Columns that no plan has, which the runner adds for a while.
pub(super) mod scratch {
    use super::Id;

    /// A row's place in an operator's first input, and in its second.
    pub const POSITION: Id = Id(usize::MAX - 1);
    pub const RIGHT_POSITION: Id = Id(usize::MAX - 2);
    /// The partition or the sorted run that a row is in.
    pub const PART: Id = Id(usize::MAX - 3);
    /// The number by which an error names a row.
    pub const ORIGIN: Id = Id(usize::MAX - 4);

    /// An operator's keys and arguments, once they are computed.
    pub fn operand(number: usize) -> Id {
        Id(usize::MAX / 2 + number)
    }
}

/// A column as an expression that nothing will show.
pub(super) fn field(id: Id) -> Expr {
    Expr::field(id, "".into())
}

/// Cloning copies no data.
#[derive(Clone, Default)]
pub(super) struct Rows {
    pub columns: BTreeMap<Id, Column>,
    pub len: usize,
}

impl Rows {
    pub fn new(ids: impl IntoIterator<Item = Id>, columns: impl IntoIterator<Item = Column>, len: usize) -> Self {
        Self { columns: ids.into_iter().zip(columns).collect(), len }
    }

    /// One or more `parts` with the same columns, end to end on `device`.
    pub fn concat(parts: &[impl Borrow<Self>], device: Device) -> Result<Self> {
        let (ids, parts) = (parts[0].borrow().ids(), || parts.iter().map(Borrow::borrow));
        let column = |&id: &Id| selection::concat(&Vec::from_iter(parts().map(|part| part[id].clone())), device);
        let columns = ids.iter().map(column).collect::<Result<Vec<_>>>()?;
        Ok(Self::new(ids, columns, parts().map(|part| part.len).sum()))
    }

    /// The same on the host if all are there, and otherwise on `device`.
    pub fn concat_in_place(parts: &[Self], device: Device) -> Result<Self> {
        Self::concat(parts, if parts.iter().all(|part| part.is_on(Device::Cpu)) { Device::Cpu } else { device })
    }

    pub fn ids(&self) -> Vec<Id> {
        self.columns.keys().copied().collect()
    }

    /// About the memory that its values take.
    pub fn bytes(&self) -> usize {
        self.columns.values().map(size::bytes).sum()
    }

    /// The measure by which work on it is fitted into memory.
    pub fn weight(&self) -> usize {
        self.bytes() + ROW_OVERHEAD * self.len
    }

    pub fn is_on(&self, device: Device) -> bool {
        self.columns.values().all(|column| column.device() == device)
    }

    pub fn to(&self, device: Device) -> Result<Self> {
        Ok(Self::new(self.ids(), Column::all_to(self.columns.values(), device)?, self.len))
    }

    pub fn map(&self, change: impl Fn(&Column) -> Result<Column>) -> Result<Self> {
        Ok(Self::new(self.ids(), self.columns.values().map(change).collect::<Result<Vec<_>>>()?, self.len))
    }

    pub fn with(mut self, id: Id, column: Column) -> Self {
        self.columns.insert(id, column);
        self
    }

    pub fn only(&self, ids: &[Id]) -> Self {
        Self::new(ids.iter().copied(), ids.iter().map(|&id| self[id].clone()), self.len)
    }

    /// Some of its columns under new numbers, from pairs of the new and the old.
    pub fn renamed(&self, pairs: impl IntoIterator<Item = (Id, Id)>) -> Self {
        Self { columns: pairs.into_iter().map(|(id, old)| (id, self[old].clone())).collect(), len: self.len }
    }

    /// Some of its columns and their length, which functions of whole columns can make other than its own.
    pub fn pick(&self, ids: &[Id]) -> Result<(Vec<Column>, usize)> {
        let columns: Vec<Column> = ids.iter().map(|&id| self[id].clone()).collect();
        let len = columns.first().map_or(self.len, Column::len);
        match columns.iter().map(Column::len).find(|&other| other != len) {
            Some(other) => Err(Error::Invalid(format!("expressions of length {len} and {other} cannot be combined"))),
            None => Ok((columns, len)),
        }
    }

    /// The rows at `indices` of some of its columns.
    pub fn take(&self, ids: &[Id], indices: &Column) -> Result<Self> {
        let taken = if ids.is_empty() { Vec::new() } else { selection::take(&self.pick(ids)?.0, indices)? };
        Ok(Self::new(ids.iter().copied(), taken, indices.len()))
    }

    pub fn slice(&self, offset: usize, len: usize) -> Self {
        let columns = self.columns.iter().map(|(&id, column)| (id, column.slice(offset, len))).collect();
        Self { columns, len: self.len.saturating_sub(offset).min(len) }
    }

    pub fn split_at(&self, row: usize) -> [Self; 2] {
        [self.slice(0, row), self.slice(row, usize::MAX)]
    }

    pub fn halves(&self) -> [Self; 2] {
        self.split_at(self.len / 2)
    }
}

impl Index<Id> for Rows {
    type Output = Column;

    fn index(&self, id: Id) -> &Column {
        &self.columns[&id]
    }
}
