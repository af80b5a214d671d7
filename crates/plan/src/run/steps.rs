//! What each operator does to a flow that has all its rows.

use twinarrow_column::Table;
use twinarrow_device::timeline::{self, Activity};
use twinarrow_device::{Device, Result};
use twinarrow_kernels::groups::distinct_rows;
use twinarrow_kernels::selection;

use super::flow::{Base, Flow, Pending};
use super::order::{self, Order};
use super::{Opening, Rows, Run, Start, Stored, calls, joins};
use crate::Explode;
use crate::logical::{Id, Op};
use crate::pipeline::Step;

impl Run<'_> {
    /// A pipeline in one run. Its inputs are in memory.
    pub(super) fn whole(&self, opening: &Opening, device: Device) -> Result<Rows> {
        let mut flow = match &opening.start {
            Start::Stored(rows) => Flow::stored(in_memory(rows).clone(), device),
            Start::Files(files) => Flow::new(Base::Files(files.clone()), device),
            Start::Concat(parts) => {
                let parts = parts.iter().map(|(rows, names)| in_memory(rows).renamed(names.iter().copied()));
                Flow::stored(Rows::concat(&Vec::from_iter(parts), device)?, device)
            }
        };
        let mut live = &opening.live;
        for step in opening.steps {
            let run = || match (&step.op, &step.sides[..]) {
                (op, &[side]) => joins::join(flow, live, op, in_memory(&self.results[side])),
                (Op::Slice(slice), _) => flow.slice(*slice, live, self.catalog),
                _ => flow.then(step, live),
            };
            flow = timeline::span(Activity::Step(step.address()), device, run, |_| None)?;
            live = &step.kept;
        }
        flow.store(live)
    }
}

fn in_memory(rows: &Stored) -> &Rows {
    rows.whole().expect("a pipeline with a spilled input runs in batches")
}

impl Flow {
    /// Takes a step that has no other input and is no slice. `live` are the columns that it or a later one reads.
    pub(super) fn then(mut self, step: &Step, live: &[Id]) -> Result<Self> {
        let (device, kept) = (self.device, &step.kept[..]);
        let rows = match &step.op {
            Op::Filter(predicates) => {
                self.filter(predicates, kept);
                return Ok(self);
            }
            Op::Compute(values) => {
                self.pending.computed.extend_from_slice(values);
                return Ok(self);
            }
            Op::Broadcast(aggregates) => {
                let (rows, mut pending) = self.repeatable(live)?;
                pending.computed.extend(calls::broadcast(&rows, &pending, aggregates, device)?);
                return Ok(pending.over(rows, device));
            }
            Op::Aggregate { keys, calls } if keys.is_empty() && calls.is_empty() => Rows::new([], [], 1),
            Op::Aggregate { keys, calls } => {
                let columns = self.aggregate(keys, calls)?;
                let len = columns[0].len();
                // Aggregates with no keys arrive on the host, and stay there.
                let device = if keys.is_empty() { Device::Cpu } else { device };
                return Ok(Self::stored(Rows::new(step.op.defined(), columns, len), device));
            }
            Op::Window(definitions) => {
                let mut rows = self.store(live)?;
                let columns = calls::window(&rows, &Pending::default(), definitions, device)?;
                rows.columns.extend(step.op.defined().into_iter().zip(columns));
                rows
            }
            Op::RowIndex(id) => {
                let rows = self.store(live)?;
                let numbers = order::row_numbers(0..rows.len, device)?;
                rows.with(*id, numbers)
            }
            Op::Reshape { calls, outputs } => calls::reshape(self.store(live)?, calls, outputs, device)?,
            Op::Sort { keys, limit } => Order::lazy(keys).sorted(&self.store(live)?, *limit, kept, device)?,
            Op::Unique { keys, keep } => {
                let rows = self.store(live)?;
                rows.take(kept, &distinct_rows(&rows.pick(keys)?.0, rows.len, *keep, device)?)?
            }
            Op::Explode { columns, options } => explode(&self.store(live)?, columns, *options, kept)?,
            Op::Scan { .. } | Op::Shared { .. } | Op::Concat(_) | Op::Join(_) | Op::JoinAsof(_) | Op::Slice(_) => {
                unreachable!("it needs more than a flow")
            }
        };
        Ok(Self::stored(rows, device))
    }
}

fn explode(rows: &Rows, columns: &[(Id, Id)], options: Explode, kept: &[Id]) -> Result<Rows> {
    let repeated = kept.iter().filter(|id| rows.columns.contains_key(id)).map(|&id| (id, id));
    let (ids, inputs): (Vec<Id>, Vec<Id>) = columns.iter().copied().chain(repeated).unzip();
    let table =
        Table::from_columns(inputs.iter().enumerate().map(|(position, &id)| (position.to_string(), rows[id].clone())))?;
    let exploded = selection::explode(&table, &Vec::from_iter(0..columns.len()), options)?;
    Ok(Rows::new(ids, exploded.columns().iter().cloned(), exploded.rows()))
}
