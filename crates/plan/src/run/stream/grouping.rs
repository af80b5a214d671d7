//! Aggregates and windows of a feed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use twinarrow_device::Result;
use twinarrow_kernels::Partial;

use super::feed::Feed;
use super::passes::{End, Manner, Passes};
use super::{Chain, Stream};
use crate::logical::{Definition, Id};
use crate::run::flow::{self, Flow};
use crate::run::rows::{field, scratch};
use crate::run::{Rows, Stored, Workspace, spill, stream};
use crate::{Expr, Keep};

/// Exact totals are wider than rows, so they are the better thing to spill only if each stands for this many.
const ROWS_WORTH_TOTALS: usize = 8;

impl Feed<'_> {
    pub(super) fn aggregate(self, keys: &[Definition], calls: &[Definition]) -> Result<Stream> {
        if keys.is_empty() && calls.is_empty() {
            return Ok(stream::of([Rows::new([], [], 1)]));
        }
        if !flow::is_mergeable(keys, calls) {
            return self.group_rows(keys, calls);
        }
        let (space, again, seen) = (self.space.clone(), self.again(), Arc::<AtomicUsize>::default());
        let (mut totals, mut held) = (self.passes(totalling(keys, calls, seen.clone())), Vec::new());
        if let Some(rows) = spill::merge_in_memory(&mut totals, &mut held, keys, calls, &space)? {
            return Ok(stream::of([rows]));
        }
        let groups: usize = held.iter().map(Partial::len).sum();
        match again.filter(|_| groups * ROWS_WORTH_TOTALS > seen.load(Relaxed) && !keys.is_empty()) {
            Some(feed) => {
                drop((totals, held));
                feed.group_rows(keys, calls)
            }
            None => spill::merge_groups(stream::after(held, totals), keys, calls, &space),
        }
    }

    fn group_rows(mut self, keys: &[Definition], calls: &[Definition]) -> Result<Stream> {
        let (space, mut operands) = (self.space.clone(), Operands::default());
        let keys = Vec::from_iter(keys.iter().map(|(id, key)| (*id, operands.column(key))));
        let (calls, ids) = (operands.in_calls(calls), operands.ids());
        self.chain.compute(operands.0, ids);
        spill::group(self.stored(), &keys, &calls, &space)
    }

    /// The distinct `values` as the column `id`.
    pub(super) fn distinct(self, id: Id, values: &Expr) -> Result<Stream> {
        let (space, mut feed) = (self.space.clone(), self.into_stored());
        feed.chain.compute(vec![(id, values.clone())], vec![id]);
        spill::unique(feed.stored(), &[id], Keep::First, &space)
    }

    pub(super) fn window(self, calls: &[Definition], kept: &[Id]) -> Result<Stream> {
        let (space, mut operands) = (self.space.clone(), Operands::default());
        let calls = operands.in_calls(calls);
        let live = self.chain.live().iter().copied().filter(|id| kept.contains(id)).chain(operands.ids()).collect();
        let mut feed = self.into_stored();
        feed.chain.compute(operands.0, live);
        spill::window(feed.stored(), &calls, kept, &space)
    }
}

/// The exact totals of each batch of some rows.
pub fn totals(rows: &Stored, keys: &[Definition], calls: &[Definition], space: &Workspace) -> Stream<Partial> {
    let (batches, end) = (stream::joined(rows.stream(), space.batch_bytes()), totalling(keys, calls, Arc::default()));
    Box::new(Passes::new(batches, Chain::over(rows.ids()), end, space.clone(), Manner::default()))
}

/// `seen` counts the rows.
fn totalling(keys: &[Definition], calls: &[Definition], seen: Arc<AtomicUsize>) -> Box<End<Partial>> {
    let (keys, calls) = (keys.to_vec(), calls.to_vec());
    Box::new(move |flow: Flow, first_row| {
        seen.store(first_row as usize + flow.base_len(), Relaxed);
        flow.partial(first_row, &keys, &calls)
    })
}

/// The keys and arguments of an operator that takes its rows out of order. They are computed before that, so that an
/// error names the same row.
#[derive(Default)]
struct Operands(Vec<Definition>);

impl Operands {
    fn ids(&self) -> Vec<Id> {
        self.0.iter().map(|(id, _)| *id).collect()
    }

    fn column(&mut self, value: &Expr) -> Expr {
        let number = self.0.iter().position(|(_, known)| known.is_same_as(value)).unwrap_or(self.0.len());
        self.0.extend((number == self.0.len()).then(|| (scratch::operand(number), value.clone())));
        field(scratch::operand(number))
    }

    /// The same calls, of columns and literals alone.
    fn in_calls(&mut self, calls: &[Definition]) -> Vec<Definition> {
        let mut operand = |value: &Expr| if value.is_scalar() { value.clone() } else { self.column(value) };
        let mut rewritten = |call: &Expr| call.with_arguments(call.arguments().iter().map(&mut operand).collect());
        calls.iter().map(|(id, call)| (*id, rewritten(call))).collect()
    }
}
