//! A plan's result a batch at a time.

use std::mem::replace;
use std::num::NonZeroUsize;

use arrow_schema::SchemaRef;
use twinarrow_column::Table;
use twinarrow_device::{Device, Result};
use twinarrow_kernels::selection;

use super::files::Files;
use super::{Rows, Run};
use crate::logical::Op;
use crate::pipeline::Step;
use crate::scan::Waves;
use crate::{Plan, Source, placement};

/// The rows of a result in order, in tables that are not empty. Nothing runs until the first is asked for, and none
/// follows an error.
///
/// A scan followed by filters and projections is read as the batches are taken. Any other plan runs whole.
pub struct Batches {
    plan: Plan,
    schema: SchemaRef,
    /// Where the plan runs, and where the batches are put.
    device: Device,
    destination: Device,
    batch_rows: Option<NonZeroUsize>,
    state: State,
    /// Rows that the last batch had no room for.
    rest: Option<Table>,
}

enum State {
    Unstarted {
        may_stream: bool,
    },
    /// The scan's rows, and how many of the steps they have been through.
    Streaming(Waves<Rows>, usize),
    Done,
}

impl Plan {
    /// The result on `device`, in batches of the lengths that are cheapest to make.
    pub fn batches(self, device: Device) -> Result<Batches> {
        let (schema, state) = (self.schema()?, State::Unstarted { may_stream: true });
        Ok(Batches { plan: self, schema, device, destination: device, batch_rows: None, state, rest: None })
    }

    /// The scan with its filter, and the number of their steps, if the other steps work row by row.
    fn streamed(&self) -> Option<(Files, usize)> {
        let [pipeline] = &self.pipelines[..] else { return None };
        let (Step { op: Op::Scan { source: Source::Files(scan), columns, skipping }, .. }, later) =
            pipeline.steps.split_first()?
        else {
            return None;
        };
        let (mut files, mut steps) = (Files::new(scan, columns, skipping), 1);
        while let Some(Step { op: Op::Filter(predicates), kept, .. }) = pipeline.steps.get(steps) {
            files.filter(predicates, kept);
            steps += 1;
        }
        later.iter().all(|step| matches!(step.op, Op::Filter(_) | Op::Compute(_))).then_some((files, steps))
    }
}

impl Batches {
    /// The names and types of every batch.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Gives every batch but the last this many rows.
    pub fn with_rows(self, rows: NonZeroUsize) -> Self {
        Self { batch_rows: Some(rows), ..self }
    }

    /// Puts the batches on the host, wherever they are computed.
    pub(crate) fn on_host(self) -> Self {
        Self { destination: Device::Cpu, ..self }
    }

    /// Cuts the batches from one table, so that they share their dictionaries.
    pub(crate) fn unstreamed(self) -> Self {
        Self { state: State::Unstarted { may_stream: false }, ..self }
    }

    fn next_batch(&mut self) -> Result<Option<Table>> {
        let Some(mut room) = self.batch_rows.map(NonZeroUsize::get) else { return self.next_table() };
        let mut pieces = Vec::new();
        while room > 0
            && let Some(table) = self.next_table()?
        {
            self.rest = (table.rows() > room).then(|| table.slice(room, table.rows() - room));
            pieces.push(table.slice(0, room));
            room = room.saturating_sub(table.rows());
        }
        (pieces.len() > 1)
            .then(|| selection::concat_tables(&pieces, self.destination))
            .or(pieces.pop().map(Ok))
            .transpose()
    }

    fn next_table(&mut self) -> Result<Option<Table>> {
        if let Some(rest) = self.rest.take() {
            return Ok(Some(rest));
        }
        loop {
            let table = match replace(&mut self.state, State::Done) {
                State::Unstarted { may_stream: true } if let Some((files, steps)) = self.plan.streamed() => {
                    self.state = State::Streaming(files.batches(None)?, steps);
                    continue;
                }
                State::Unstarted { .. } => self.plan.table(self.device, false)?,
                State::Streaming(mut scan, steps) => {
                    let Some(rows) = scan.next().transpose()? else { return Ok(None) };
                    self.state = State::Streaming(scan, steps);
                    self.finished(rows, steps)?
                }
                State::Done => return Ok(None),
            };
            if table.rows() > 0 {
                return table.to(self.destination).map(Some);
            }
        }
    }

    /// Takes a batch of the scan through the steps from `first`.
    fn finished(&self, rows: Rows, first: usize) -> Result<Table> {
        let pipeline = &self.plan.pipelines[0];
        let (run, steps) =
            (Run { catalog: &self.plan.catalog, results: Vec::new(), is_dry: false }, &pipeline.steps[first..]);
        let device = if steps.is_empty() { Device::Cpu } else { pipeline.device(self.device) };
        self.plan.result(&placement::run(device, |device| run.steps(rows.clone(), steps, device))?)
    }
}

impl Iterator for Batches {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Result<Table>> {
        let batch = placement::settled(self.device, self.next_batch());
        if batch.is_err() {
            (self.state, self.rest) = (State::Done, None);
        }
        batch.transpose()
    }
}
