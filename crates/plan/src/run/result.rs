//! Results as one table. The memory limit does not count them, so a large one stays on the host.

use twinarrow_column::{Column, Table};
use twinarrow_device::{Device, Error, Result, limit};
use twinarrow_kernels::sort::SortKey;

use super::order::Order;
use super::spill::Sorter;
use super::stream::{self, Stream};
use super::{Memory, Rows, Workspace, size};
use crate::logical::{Id, Ordering};
use crate::placement;

/// All the batches, on a GPU only if they are few.
pub(super) fn gathered(mut batches: Stream, space: &Workspace) -> Result<Rows> {
    let mut parts = Vec::new();
    if stream::gather(&mut batches, &mut parts, space.operand_bytes())?
        && let Some(rows) = space.if_it_fits(|device| Rows::concat_in_place(&parts, device))?
    {
        return Ok(rows);
    }
    let (mut bytes, mut len, room) = (0, 0, limit::host_bytes());
    let on_host = |rows: Result<Rows>| {
        let rows = rows?;
        (bytes, len) = (bytes + rows.bytes(), len + rows.len);
        if bytes > room / 4 * 3 {
            let sizes = format!("the first {len} rows of the result take {bytes} bytes, and the host has {room}");
            return Err(Error::OutOfMemory(format!("{sizes}; take it in batches, or sink it to a file")));
        }
        rows.to(Device::Cpu)
    };
    Rows::concat(&stream::after(parts, batches).map(on_host).collect::<Result<Vec<_>>>()?, Device::Cpu)
}

/// A result on `device`, if there is room.
pub(super) fn placed(table: Table, device: Device) -> Result<Table> {
    let is_too_large = |limit| table.columns().iter().map(size::bytes).sum::<usize>() > limit;
    if table.device() == device || (device != Device::Cpu && limit::current()?.is_some_and(is_too_large)) {
        return Ok(table);
    }
    match table.to(device) {
        Err(Error::OutOfMemory(_)) if table.device() == Device::Cpu => Ok(table),
        moved => moved,
    }
}

/// A table in the order of one or more `keys`. That is what `at_once` gives, unless the rows do not fit in memory.
pub fn sort_table(
    table: &Table,
    keys: impl FnOnce() -> Result<Vec<SortKey>>,
    device: Device,
    at_once: impl FnOnce() -> Result<Table>,
) -> Result<Table> {
    let memory = Memory::current()?;
    if !memory.is_short() {
        match at_once() {
            Err(Error::OutOfMemory(_)) => {}
            result => return result,
        }
    }
    let (keys, mut columns) = (keys()?, table.columns().to_vec());
    let mut ordering = |key: &SortKey| {
        let known = columns.iter().position(|column| column.is_clone_of(&key.column)).unwrap_or(columns.len());
        columns.extend((known == columns.len()).then(|| key.column.clone()));
        Ordering { column: Id(known), descending: key.descending, nulls_last: !key.nulls_first }
    };
    let order = Order { keys: keys.iter().map(&mut ordering).collect(), floats: keys[0].floats };
    let rows = Rows::new((0..).map(Id), columns, table.rows());
    let space = memory.workspace(device, || rows.weight(), true)?;
    let sorted = gathered(Sorter::new(order, None, &space).sort(stream::of([rows]))?, &space)?;
    let columns: Vec<Column> = sorted.columns.into_values().take(table.columns().len()).collect();
    placement::settled(device, placed(Table::new(table.schema().clone(), columns, table.rows())?, device))
}
