//! Aggregates of a few groups that do not fit, as no hash can split them. Each call goes its own way.

use std::slice::from_ref;

use twinarrow_device::{Device, Result};

use super::group::{aggregated, merge_groups, unique};
use super::{Stored, indivisible};
use crate::logical::Definition;
use crate::run::stream::{self, Stream};
use crate::run::{Rows, Workspace, flow};
use crate::{Expr, Keep};

/// Every way gives the groups in order of first appearance, so their columns line up.
pub fn aggregate(rows: &Stored, keys: &[Definition], calls: &[Definition], space: &Workspace) -> Result<Stream> {
    let (merged, others): (Vec<_>, Vec<_>) =
        calls.iter().cloned().partition(|call| flow::is_mergeable(keys, from_ref(call)));
    let (counted, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|(_, call)| call.calls("count_distinct") && !call.arguments()[0].is_scalar());
    let mut results = Vec::new();
    if !merged.is_empty() {
        results.push(collected(by_totals(rows, keys, &merged, space)?)?);
    }
    for call in &counted {
        results.push(collected(count_distinct(rows, keys, call, space)?)?.only(&[call.0]));
    }
    if !others.is_empty() {
        results.push(collected(indivisible(rows, space, |parts, device| aggregated(parts, keys, &others, device))?)?);
    }
    let len = results[0].len;
    // The first has the groups' positions among all the rows.
    Ok(stream::of([Rows { columns: results.into_iter().rev().flat_map(|rows| rows.columns).collect(), len }]))
}

fn by_totals(rows: &Stored, keys: &[Definition], calls: &[Definition], space: &Workspace) -> Result<Stream> {
    merge_groups(stream::totals(rows, keys, calls, space), keys, calls, space)
}

/// Counts the values that are left once each group's repeats are dropped.
fn count_distinct(rows: &Stored, keys: &[Definition], (id, call): &Definition, space: &Workspace) -> Result<Stream> {
    let columns = Vec::from_iter(Expr::ids_in(keys.iter().map(|(_, key)| key).chain([call])));
    let (read, options) = (columns.clone(), call.function().expect("it is a call").1.clone());
    let pairs = stream::map(stream::cut(rows.stream(), space.batch_bytes()), move |rows| Ok(rows.only(&read)));
    let pairs = Stored::keep(unique(pairs, &columns, Keep::First, space)?, space)?;
    by_totals(&pairs, keys, &[(*id, Expr::builtin("count", call.arguments(), options))], space)
}

fn collected(batches: Stream) -> Result<Rows> {
    Rows::concat(&batches.collect::<Result<Vec<_>>>()?, Device::Cpu)
}
