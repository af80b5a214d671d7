//! Aggregates, `unique` and windows over any number of rows.

use std::slice::from_ref;

use twinarrow_device::{Device, Result};
use twinarrow_functions::Options;
use twinarrow_kernels::groups::{distinct, distinct_rows};
use twinarrow_kernels::sort::{SortKey, sort_values};
use twinarrow_kernels::{Partial, selection};

use super::hot;
use super::keyed::{InBatches, Keyed};
use crate::logical::{Definition, Id};
use crate::run::flow::{Flow, Pending};
use crate::run::rows::field;
use crate::run::rows::scratch::{self, POSITION};
use crate::run::stream::{self, Parcel, Stream};
use crate::run::{Rows, Workspace, calls, order};
use crate::{Expr, Keep, placement};

/// Finishes an aggregate from the exact totals of its batches.
pub fn merge_groups(
    totals: Stream<Partial>,
    keys: &[Definition],
    calls: &[Definition],
    space: &Workspace,
) -> Result<Stream> {
    merging(keys, calls, space, |merge| merge.run(totals))
}

/// The same if its groups fit. Otherwise `held` stands for the totals that were read.
pub fn merge_in_memory(
    totals: &mut Stream<Partial>,
    held: &mut Vec<Partial>,
    keys: &[Definition],
    calls: &[Definition],
    space: &Workspace,
) -> Result<Option<Rows>> {
    merging(keys, calls, space, |merge| merge.in_memory(totals, held))
}

fn merging<T>(
    keys: &[Definition],
    calls: &[Definition],
    space: &Workspace,
    run: impl FnOnce(Keyed<Partial>) -> T,
) -> T {
    let finish = |parts: &[Partial], device| {
        let (columns, first_rows) = Partial::finish(parts.to_vec(), device)?;
        let len = columns[0].len();
        let mut rows = Rows::new([POSITION], first_rows, len);
        // Where these are only some of the rows, a call gives the position among all.
        rows.columns.extend(ids(keys).chain(ids(calls)).zip(columns));
        Ok(rows)
    };
    let keys = Vec::from_iter((0..keys.len()).map(scratch::operand));
    run(Keyed { keys: &keys, condense: Some(&Partial::join), finish: &finish, in_batches: None, space })
}

/// An aggregate whose rows are partitioned. Its keys are columns.
pub fn group(batches: Stream, keys: &[Definition], calls: &[Definition], space: &Workspace) -> Result<Stream> {
    let first_row = (POSITION, Expr::builtin("min", [field(POSITION)], Options::default()));
    let calls = [calls, if keys.is_empty() { &[] } else { from_ref(&first_row) }].concat();
    let finish = |parts: &[Rows], device| aggregated(parts, keys, &calls, device);
    let in_batches: InBatches<Rows> = &|rows| hot::aggregate(rows, keys, &calls, space);
    let keys = Vec::from_iter(keys.iter().filter_map(|(_, key)| key.id()));
    Keyed { keys: &keys, condense: None, finish: &finish, in_batches: Some(in_batches), space }
        .run(numbered_for(&keys, batches))
}

/// The keys and aggregates of all the `parts` at once.
pub(super) fn aggregated(parts: &[Rows], keys: &[Definition], calls: &[Definition], device: Device) -> Result<Rows> {
    let columns = Flow::stored(Rows::concat(parts, device)?, device).aggregate(keys, calls)?;
    let len = columns[0].len();
    Ok(Rows::new(ids(keys).chain(ids(calls)), columns, len))
}

pub fn unique(batches: Stream, keys: &[Id], keep: Keep, space: &Workspace) -> Result<Stream> {
    let kept = |rows: &Rows, keep, device| distinct_rows(&rows.pick(keys)?.0, rows.len, keep, device);
    let finish = |parts: &[Rows], device| {
        let rows = Rows::concat(parts, device)?;
        rows.take(&rows.ids(), &kept(&rows, keep, device)?)
    };
    // A key's first and last rows are enough to tell whether it is alone.
    let both_ends = |parts: &[Rows], device| {
        let rows = Rows::concat(parts, device)?;
        let ends = selection::concat(&[kept(&rows, Keep::First, device)?, kept(&rows, Keep::Last, device)?], device)?;
        rows.take(&rows.ids(), &sort_values(&SortKey::ascending(distinct(&[ends])?.remove(0)), device)?)
    };
    let condense: &dyn Fn(&[Rows], Device) -> Result<Rows> = if keep == Keep::None { &both_ends } else { &finish };
    Keyed { keys, condense: Some(condense), finish: &finish, in_batches: None, space }.run(numbered_for(keys, batches))
}

/// The columns `kept` once there is one for each of `calls`, whose arguments are columns or literals.
pub fn window(batches: Stream, calls: &[Definition], kept: &[Id], space: &Workspace) -> Result<Stream> {
    let window = calls[0].1.window();
    let keys = Vec::from_iter(window.keys.iter().filter_map(Expr::id));
    let finish = |parts: &[Rows], device| {
        let mut rows = Rows::concat(parts, device)?;
        let columns = placement::settled(device, calls::window(&rows, &Pending::default(), calls, device));
        let columns = columns.map_err(|error| {
            let position = error.row().zip(rows.columns.get(&POSITION)).map(|(row, all)| all.slice(row, 1));
            match position.and_then(|position| order::integers(&position).ok()?.first().copied()) {
                Some(position) => error.renumbered(|_| position as usize),
                None => error,
            }
        })?;
        rows.columns.extend(ids(calls).zip(columns));
        rows.columns.retain(|id, _| kept.contains(id) || *id == POSITION);
        Ok(rows)
    };
    Keyed { keys: &keys, condense: None, finish: &finish, in_batches: None, space }.run(numbered_for(&keys, batches))
}

fn ids(definitions: &[Definition]) -> impl Iterator<Item = Id> {
    definitions.iter().map(|(id, _)| *id)
}

/// Rows that have no keys are never taken out of order.
fn numbered_for(keys: &[Id], batches: Stream) -> Stream {
    if keys.is_empty() { batches } else { stream::numbered(batches, POSITION) }
}
