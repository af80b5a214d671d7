//! A pipeline as a stream. Steps that take a batch at a time pile up in a chain, and the others spill.

use std::{iter, slice};

use twinarrow_device::timeline::{self, Activity};
use twinarrow_device::{Device, Result, watch};

use super::passes::{End, Manner, Passes};
use super::{Chain, Parcel, Stream};
use crate::catalog::Catalog;
use crate::logical::{Definition, Id, Op};
use crate::pipeline::Step;
use crate::run::files::Files;
use crate::run::flow::Flow;
use crate::run::order::Order;
use crate::run::rows::scratch;
use crate::run::spill::{self, Sorter};
use crate::run::workspace::Workspace;
use crate::run::{Opening, Purpose, Rows, Run, Start, Stored, calls, stream};
use crate::{Expr, Slice};

/// Batches, and the steps that they have yet to take.
pub(super) struct Feed<'p> {
    source: Source,
    pub chain: Chain,
    pub space: Workspace,
    pub catalog: &'p Catalog,
    manner: Manner,
    /// Whether a batch may be long in coming, so that none is read before it is wanted.
    is_live: bool,
}

enum Source {
    Stored(Stored),
    Files(Files),
    Stream(Stream),
}

impl Run<'_> {
    /// A pipeline's rows, for a reader on `destination`. Operators that need all their input have read it on return.
    pub(in crate::run) fn stream(&self, opening: &Opening, space: &Workspace, destination: Device) -> Result<Stream> {
        let mut feed = self.feed(opening, space)?;
        for (done, step) in opening.steps.iter().enumerate() {
            feed.space = space.at(step);
            let run = || match step.sides.first() {
                Some(&side) => feed.join(step, &self.results[side], &opening.steps[done + 1..]),
                None => feed.then(step),
            };
            feed = timeline::span(Activity::Step(step.address()), space.device, run, |_| None)?;
        }
        Ok(feed.stored_for(destination))
    }

    fn feed(&self, opening: &Opening, space: &Workspace) -> Result<Feed<'_>> {
        let mut manner = Manner { reads_ahead: space.device != Device::Cpu, has_stages: false };
        let source = match &opening.start {
            Start::Stored(rows) => Source::Stored(rows.clone()),
            Start::Concat(parts) => {
                let renamed = |(part, names): (Stored, Vec<_>)| {
                    stream::map(part.stream(), move |rows| Ok(rows.renamed(names.iter().copied())))
                };
                Source::Stream(Box::new(parts.clone().into_iter().flat_map(renamed)))
            }
            Start::Files(files) => {
                manner.has_stages = files.can_fail(self.catalog);
                Source::Files(files.clone())
            }
        };
        let stops_early = self.purpose == Purpose::Batches || matches!(opening.last.op, Op::Slice(_));
        let is_live = !opening.is_repeatable() && stops_early && opening.flows_through();
        Ok(Feed {
            source,
            chain: Chain::over(opening.live.clone()),
            space: space.clone(),
            catalog: self.catalog,
            manner,
            is_live,
        })
    }
}

impl Feed<'_> {
    fn then(mut self, step: &Step) -> Result<Self> {
        let (space, catalog, kept) = (self.space.clone(), self.catalog, step.kept.clone());
        let rows = match &step.op {
            op if Chain::takes(op) => {
                self.chain.push(step);
                return Ok(self);
            }
            Op::Broadcast(calls) => return self.broadcast(calls, kept),
            Op::Slice(slice) => return self.slice(*slice, kept),
            Op::RowIndex(id) => stream::numbered(self.stored(), *id),
            Op::Aggregate { keys, calls } => self.aggregate(keys, calls)?,
            Op::Unique { keys, keep } => spill::unique(self.stored(), keys, *keep, &space)?,
            Op::Sort { keys, limit } => Sorter::new(Order::lazy(keys), *limit, &space).sort(self.stored())?,
            Op::Reshape { calls, outputs }
                if let [(id, call)] = &calls[..]
                    && call.calls("unique")
                    && !call.arguments()[0].is_scalar()
                    && is_all_of(outputs, *id) =>
            {
                let mut feed = Feed::over(self.distinct(*id, &call.arguments()[0])?, vec![*id], space, catalog);
                feed.chain.compute(outputs.clone(), kept);
                return Ok(feed);
            }
            Op::Window(calls) => self.window(calls, &kept)?,
            _ => {
                let live = self.chain.live().to_vec();
                spill::at_once(self.stored(), &space, |parts, device| {
                    Flow::stored(Rows::concat(parts, device)?, device).then(step, &live)?.store(&kept)
                })?
            }
        };
        Ok(Feed::over(rows, kept, space, catalog))
    }

    fn join(mut self, step: &Step, side: &Stored, later: &[Step]) -> Result<Self> {
        if Chain::takes(&step.op)
            && let Some(hold) = self.space.hold(2 * side.weight())
        {
            let mut chain = self.chain.clone();
            chain.probe(step, side, Some(hold));
            if self.space.if_it_fits(|device| chain.prepare(device))?.is_some() {
                self.chain = chain;
                return Ok(self);
            }
        }
        self.spilled_join(step, side, later)
    }

    /// The same, with the rows' [numbers](scratch::ORIGIN) as one more column.
    pub(super) fn with_origins(mut self) -> Self {
        if !self.chain.reads(scratch::ORIGIN) {
            self.source = Source::Stream(stream::numbered(self.source.into_stream(&self.space), scratch::ORIGIN));
        }
        self.chain.carry(scratch::ORIGIN);
        self
    }

    /// Reads the rows once for the aggregates, and goes on with those as literals.
    fn broadcast(self, calls: &[Definition], kept: Vec<Id>) -> Result<Self> {
        let has_joins = self.chain.ops().any(|op| matches!(op, Op::Join(_) | Op::JoinAsof(_)));
        let (mut feed, stored) = if has_joins { self.into_stored() } else { self }.repeatable()?;
        let first_pass =
            Feed { source: Source::Stored(stored), chain: feed.chain.clone(), space: feed.space.clone(), ..feed };
        let row = Rows::concat(&first_pass.aggregate(&[], calls)?.collect::<Result<Vec<_>>>()?, Device::Cpu)?;
        let results = Vec::from_iter(calls.iter().map(|(id, _)| row[*id].clone()));
        feed.chain.compute(calls::as_literals(calls, &results)?, kept);
        Ok(feed)
    }

    /// With no filter in the way, the other rows are not computed.
    fn slice(self, slice: Slice, kept: Vec<Id>) -> Result<Self> {
        let is_row_for_row = self.chain.ops().all(|op| matches!(op, Op::Compute(_)));
        let reads_all = self.manner.has_stages || (!is_row_for_row && self.can_fail(self.chain.ops()));
        let (mut feed, mut len) = (if is_row_for_row { self } else { self.into_stored() }, usize::MAX);
        if slice.from_end {
            let stored;
            (feed, stored) = feed.repeatable()?;
            len = stored.len();
        }
        let ((offset, len), rows) = (slice.within(len), feed.source.into_stream(&feed.space));
        feed.source = Source::Stream(stream::sliced(rows, offset, len, reads_all));
        feed.chain.compute(Vec::new(), kept);
        Ok(feed)
    }

    pub(super) fn can_fail<'a>(&self, ops: impl Iterator<Item = &'a Op>) -> bool {
        let by_row =
            |value: &'a Expr| if value.reach().is_row_wise() { slice::from_ref(value) } else { value.arguments() };
        ops.flat_map(Op::expressions).flat_map(by_row).any(|value| self.catalog.can_fail(value))
    }

    /// Another feed of the same rows, if that takes no copy of them.
    pub(super) fn again(&self) -> Option<Self> {
        let source = match &self.source {
            Source::Stored(rows) => Source::Stored(rows.clone()),
            Source::Files(files) if files.is_repeatable() => Source::Files(files.clone()),
            _ => return None,
        };
        Some(Self { source, chain: self.chain.clone(), space: self.space.clone(), ..*self })
    }

    /// The same feed from a source that can be read again, and that source.
    fn repeatable(self) -> Result<(Self, Stored)> {
        let stored = match self.source {
            Source::Stored(stored) => stored,
            other => Stored::keep(other.into_stream(&self.space), &self.space)?,
        };
        Ok((Self { source: Source::Stored(stored.clone()), is_live: false, ..self }, stored))
    }

    /// The same rows, with no steps left to take.
    pub(super) fn into_stored(self) -> Self {
        let (live, space, catalog, is_live) =
            (self.chain.live().to_vec(), self.space.clone(), self.catalog, self.is_live);
        Self { is_live, ..Feed::over(self.stored(), live, space, catalog) }
    }

    pub(super) fn stored(self) -> Stream {
        let device = self.space.device;
        self.stored_for(device)
    }

    /// Batches are downloaded as part of their pass, since the next is read meanwhile.
    fn stored_for(self, destination: Device) -> Stream {
        let (live, bytes) = (self.chain.live().to_vec(), self.space.batch_bytes());
        let is_idle = self.chain.ops().all(|op| matches!(op, Op::Compute(values) if values.is_empty()));
        let is_uploaded =
            destination != Device::Cpu && self.manner.reads_ahead && !matches!(self.source, Source::Stored(_));
        if is_idle && !is_uploaded {
            return stream::map(self.source.into_stream(&self.space), move |rows| Ok(rows.only(&live)));
        }
        let end = move |flow: Flow, _| match destination {
            Device::Cpu => flow.store(&live)?.to(destination),
            Device::Gpu(_) => flow.store(&live),
        };
        stream::cut(self.passes(Box::new(end)), 2 * bytes)
    }

    pub(super) fn passes<P: Parcel>(self, end: Box<End<P>>) -> Stream<P> {
        let staged = || self.chain.ops().rev().skip_while(|op| matches!(op, Op::Compute(_)));
        let has_stages = self.manner.has_stages || self.can_fail(staged());
        let manner = if self.is_live { Manner::default() } else { Manner { has_stages, ..self.manner } };
        let mut batches = self.source.into_stream(&self.space);
        if !self.is_live {
            batches = stream::joined(batches, self.space.batch_bytes());
        }
        Box::new(Passes::new(batches, self.chain, end, self.space, manner))
    }
}

impl<'p> Feed<'p> {
    /// Over an operator's results, which only this thread may compute.
    pub(super) fn over(rows: Stream, live: Vec<Id>, space: Workspace, catalog: &'p Catalog) -> Self {
        let (source, chain) = (Source::Stream(rows), Chain::over(live));
        Self { source, chain, space, catalog, manner: Manner::default(), is_live: false }
    }
}

impl Source {
    fn into_stream(self, space: &Workspace) -> Stream {
        match self {
            Self::Stream(rows) => stream::cut(rows, space.batch_bytes()),
            Self::Files(files) => stream::cut(
                scanned(files, space).unwrap_or_else(|error| Box::new(iter::once(Err(error)))),
                space.batch_bytes(),
            ),
            Self::Stored(stored) => {
                let (mut done, total) = (0, stored.len() as u64);
                stream::map(stream::cut(stored.stream(), space.batch_bytes()), move |rows| {
                    watch::advance(done, total);
                    done += rows.len as u64;
                    Ok(rows)
                })
            }
        }
    }
}

/// Whether some values are made from one column and from no other.
fn is_all_of(values: &[Definition], column: Id) -> bool {
    Expr::ids_in(values.iter().map(|(_, value)| value)).into_iter().eq([column])
}

/// A scan gives no batch if no row passes its filters, and a stream needs one.
fn scanned(files: Files, space: &Workspace) -> Result<Stream> {
    let (mut none, mut batches) = (Some(files.read(0)), files.batches(space)?);
    Ok(Box::new(iter::from_fn(move || {
        let none = none.take();
        batches.next().or(none)
    })))
}
