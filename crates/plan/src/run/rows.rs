//! Stored columns, by their numbers.

use std::collections::BTreeMap;
use std::ops::Index;

use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_kernels::selection;

use crate::logical::Id;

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

    pub fn ids(&self) -> Vec<Id> {
        self.columns.keys().copied().collect()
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
}

impl Index<Id> for Rows {
    type Output = Column;

    fn index(&self, id: Id) -> &Column {
        &self.columns[&id]
    }
}
