//! A plan's result a batch at a time.

use std::mem::replace;
use std::num::NonZeroUsize;

use arrow_schema::SchemaRef;
use twinarrow_column::Table;
use twinarrow_device::{Device, Result};
use twinarrow_kernels::selection;

use super::stream::Stream;
use super::{Memory, Purpose, Run};
use crate::{Plan, placement};

/// The rows of a result in order, in tables that are not empty. Nothing runs until the first is asked for, and none
/// follows an error.
///
/// Filters, projections and the probes of joins run as the batches are taken, and so does the merge of spilled rows.
pub struct Batches {
    plan: Plan,
    schema: SchemaRef,
    /// Where the plan runs, and where the batches are put.
    device: Device,
    destination: Device,
    memory: Memory,
    batch_rows: Option<NonZeroUsize>,
    state: State,
    /// Rows that the last batch had no room for.
    rest: Option<Table>,
}

enum State {
    Unstarted { may_stream: bool },
    Streaming(Stream),
    Done,
}

impl Plan {
    /// The result on `device`, in batches of the lengths that are cheapest to make.
    pub fn batches(self, device: Device) -> Result<Batches> {
        let (schema, memory, state) = (self.schema()?, Memory::current()?, State::Unstarted { may_stream: true });
        Ok(Batches { plan: self, schema, device, destination: device, memory, batch_rows: None, state, rest: None })
    }

    /// Runs what must run before the first rows can come out.
    fn stream(&self, device: Device, destination: Device, memory: Memory) -> Result<Stream> {
        let (run, last) = self.all_but_last(device, memory, Purpose::Batches)?;
        let (own, opening) = (last.device(device), run.opening(last, last.device(device))?);
        if run.fits(&opening, own) && !opening.flows_through() {
            return Ok(Run { purpose: Purpose::Input, ..run }.placed(last, device)?.stream());
        }
        run.stream(&opening, &run.workspace(&opening, own)?, destination)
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
                State::Unstarted { may_stream: true } => {
                    self.state =
                        State::Streaming(self.plan.stream(self.device, self.destination, self.memory.clone())?);
                    continue;
                }
                State::Unstarted { .. } => self.plan.table(self.device, self.memory.clone(), Purpose::Table)?,
                State::Streaming(mut batches) => {
                    let Some(rows) = batches.next().transpose()? else { return Ok(None) };
                    self.state = State::Streaming(batches);
                    self.plan.result(&rows)?
                }
                State::Done => return Ok(None),
            };
            if table.rows() > 0 {
                return table.to(self.destination).map(Some);
            }
        }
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
