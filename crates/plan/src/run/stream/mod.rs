//! Rows a batch at a time.

mod chain;
mod feed;
mod grouping;
mod passes;
mod spilled_join;

use std::iter;

use twinarrow_device::{Device, Result};
use twinarrow_kernels::{Partial, selection};

use super::rows::scratch;
use super::size::share;
use super::{Rows, order};
use crate::logical::Id;
pub(super) use chain::Chain;
pub(super) use grouping::totals;

/// Batches in the order of their rows. There is at least one, which may be empty, and none is read after an error.
pub(super) type Stream<P = Rows> = Box<dyn Iterator<Item = Result<P>> + Send>;

/// Rows, with whatever else it takes to read them.
pub(super) trait Parcel: Clone + Send + Sync + 'static {
    fn rows(&self) -> Rows;

    /// The same with some of its rows, or with no columns.
    fn with_rows(&self, rows: Rows) -> Self;

    /// One that stands for all the `parts`, on `device`.
    fn join(parts: &[Self], device: Device) -> Result<Self>;

    fn weight(&self) -> usize {
        self.rows().weight()
    }
}

impl Parcel for Rows {
    fn rows(&self) -> Rows {
        self.clone()
    }

    fn with_rows(&self, rows: Rows) -> Self {
        rows
    }

    fn join(parts: &[Self], device: Device) -> Result<Self> {
        // Rows are picked from one chunk faster than from many.
        Self::concat(parts, device)?.map(selection::rechunk)
    }
}

/// Its columns are [operands](scratch::operand), keys first.
impl Parcel for Partial {
    fn rows(&self) -> Rows {
        Rows::new((0..self.columns().len()).map(scratch::operand), self.columns().iter().cloned(), self.len())
    }

    fn with_rows(&self, rows: Rows) -> Self {
        self.with_columns(rows.columns.into_values().collect())
    }

    fn join(parts: &[Self], device: Device) -> Result<Self> {
        Self::merge(parts.to_vec(), device)
    }
}

pub(super) fn of<P: Parcel>(batches: impl IntoIterator<Item = P, IntoIter: Send + 'static>) -> Stream<P> {
    Box::new(batches.into_iter().map(Ok))
}

/// `first`, and then the `rest`.
pub(super) fn after<P: Parcel>(first: Vec<P>, rest: Stream<P>) -> Stream<P> {
    Box::new(of(first).chain(rest))
}

pub(super) fn map<P: Parcel>(stream: Stream<P>, mut change: impl FnMut(P) -> Result<P> + Send + 'static) -> Stream<P> {
    Box::new(stream.map(move |batch| change(batch?)))
}

/// Moves batches to `held` until they weigh more than `bytes`. Tells whether that was all of them.
pub(super) fn gather<P: Parcel>(stream: &mut Stream<P>, held: &mut Vec<P>, bytes: usize) -> Result<bool> {
    let mut weight: usize = held.iter().map(P::weight).sum();
    for batch in stream {
        let batch = batch?;
        weight += batch.weight();
        held.push(batch);
        if weight > bytes {
            return Ok(false);
        }
    }
    Ok(true)
}

/// About as many of the first rows as weigh `bytes`, and at least one.
pub(super) fn fitting(rows: &Rows, bytes: usize) -> usize {
    let mut len = share(rows.len, bytes, rows.weight()).max(1).min(rows.len);
    while len > 1 && rows.slice(0, len).weight() / 2 > bytes {
        len /= 2;
    }
    len
}

/// Cuts the batches that weigh more than `bytes`. Nothing is copied.
pub(super) fn cut<P: Parcel>(mut stream: Stream<P>, bytes: usize) -> Stream<P> {
    let mut rest: Option<P> = None;
    Box::new(iter::from_fn(move || {
        Some(rest.take().map(Ok).or_else(|| stream.next())?.map(|batch| {
            let rows = batch.rows();
            let [first, others] = rows.split_at(fitting(&rows, bytes));
            rest = (others.len > 0).then(|| batch.with_rows(others));
            batch.with_rows(first)
        }))
    }))
}

/// Puts small batches together, where they lie, up to `bytes`. The first is left alone and each has at most twice the
/// weight of the one before, so that a reader of the first rows pays for few others.
pub(super) fn joined(stream: Stream, bytes: usize) -> Stream {
    let (mut stream, mut room) = (stream.peekable(), 0);
    Box::new(iter::from_fn(move || {
        Some(stream.next()?.and_then(|first| {
            let (mut weight, mut parts) = (first.weight(), vec![first]);
            let fits = |next: &Result<Rows>, room| next.as_ref().is_ok_and(|rows| rows.weight() <= room);
            while weight * 3 < room * 2
                && parts[0].is_on(Device::Cpu)
                && let Some(Ok(rows)) = stream.next_if(|next| fits(next, room - weight))
            {
                weight += rows.weight();
                parts.push(rows);
            }
            room = room.max(2 * weight).min(bytes);
            if parts.len() == 1 { Ok(parts.remove(0)) } else { Rows::concat(&parts, Device::Cpu) }
        }))
    }))
}

/// Adds a column that counts the rows, where they lie.
pub(super) fn numbered(stream: Stream, id: Id) -> Stream {
    let mut start = 0;
    map(stream, move |rows| {
        let device = rows.columns.values().next().map_or(Device::Cpu, |column| column.device());
        let numbers = order::row_numbers(start..start + rows.len, device)?;
        start += rows.len;
        Ok(rows.with(id, numbers))
    })
}

/// Up to `len` rows from `offset`. The later ones are read only if their errors are wanted.
pub(super) fn sliced(mut stream: Stream, mut offset: usize, mut len: usize, reads_all: bool) -> Stream {
    let mut is_done = false;
    Box::new(iter::from_fn(move || {
        Some((!is_done).then(|| stream.next())??.map(|rows| {
            let part = rows.slice(offset, len);
            (offset, len) = (offset.saturating_sub(rows.len), len - part.len);
            is_done = len == 0 && !reads_all;
            part
        }))
    }))
}
