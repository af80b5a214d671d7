//! Rows that can be read any number of times, from memory or from where they were spilled.

use std::ops::Range;
use std::sync::Arc;

use twinarrow_device::{Device, Result};

use super::shelf::{Piece, Shelf};
use crate::logical::Id;
use crate::run::stream::{self, Parcel, Stream};
use crate::run::{Rows, Workspace};

/// Pieces in order, each with a parcel that has no columns. Those on disk share one file. Cloning copies no data.
#[derive(Clone)]
pub struct Stored<P = Rows>(Vec<(P, Piece)>);

impl From<Rows> for Stored {
    fn from(rows: Rows) -> Self {
        Self(vec![(Rows::default(), Piece::Held { rows, _hold: None })])
    }
}

impl<P: Parcel> Stored<P> {
    /// It must be given a piece before it is read.
    pub(super) fn new() -> Self {
        Self(Vec::new())
    }

    /// Puts all the batches aside.
    pub fn shelved(batches: Stream<P>, space: &Workspace) -> Result<Self> {
        Self::filled(batches, space, Shelf::put)
    }

    /// Writes all the batches to disk, so that none of their buffers is kept.
    pub(super) fn copied(batches: Stream<P>, space: &Workspace) -> Result<Self> {
        Self::filled(batches, space, Shelf::write)
    }

    fn filled(
        batches: Stream<P>,
        space: &Workspace,
        put: impl Fn(&mut Shelf, &Rows, &[Range<usize>]) -> Result<Vec<Piece>>,
    ) -> Result<Self> {
        let (mut stored, mut shelf) = (Self::new(), Shelf::new(space));
        for batch in stream::cut(batches, space.batch_bytes()) {
            let batch = batch?;
            let rows = batch.rows().to(Device::Cpu)?;
            if stored.wants(rows.len) {
                stored.push(&batch, put(&mut shelf, &rows, std::slice::from_ref(&(0..rows.len)))?.remove(0));
            }
        }
        Ok(stored)
    }

    /// Whether a piece of this length is worth having. The first always is, for its types.
    pub(super) fn wants(&self, len: usize) -> bool {
        len > 0 || self.0.is_empty()
    }

    pub(super) fn push(&mut self, parcel: &P, piece: Piece) {
        self.0.push((parcel.with_rows(Rows::default()), piece));
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|(_, piece)| piece.len()).sum()
    }

    pub fn weight(&self) -> usize {
        self.0.iter().map(|(_, piece)| piece.weight()).sum()
    }

    pub fn stream(&self) -> Stream<P> {
        Box::new(self.0.clone().into_iter().map(|(parcel, piece)| Ok(parcel.with_rows(piece.load()?))))
    }

    /// All the pieces at once, of which those on disk take no memory until they are touched.
    pub fn mapped(&self) -> Result<Vec<P>> {
        let mut file = None;
        self.0.iter().map(|(parcel, piece)| Ok(parcel.with_rows(piece.map(&mut file)?))).collect()
    }
}

impl Stored {
    /// Holds the batches where they lie if there is room, and otherwise puts them aside.
    pub fn keep(mut batches: Stream, space: &Workspace) -> Result<Self> {
        let mut held = Vec::new();
        if stream::gather(&mut batches, &mut held, space.operand_bytes())?
            && let Some(hold) = space.hold(held.iter().map(Rows::weight).sum())
            && let Some(rows) = space.if_it_fits(|device| Rows::concat_in_place(&held, device))?
        {
            return Ok(Self(vec![(Rows::default(), Piece::Held { rows, _hold: Some(Arc::new(hold)) })]));
        }
        Self::shelved(stream::after(held, batches), space)
    }

    /// Its rows, if they are in memory and in one piece.
    pub fn whole(&self) -> Option<&Rows> {
        if let [(_, Piece::Held { rows, .. })] = &self.0[..] { Some(rows) } else { None }
    }

    pub fn ids(&self) -> Vec<Id> {
        self.0[0].1.ids()
    }

    pub fn load(&self, device: Device) -> Result<Rows> {
        Rows::concat(&self.stream().collect::<Result<Vec<_>>>()?, device)
    }

    /// Its columns with no rows.
    pub fn emptied(&self) -> Result<Rows> {
        Ok(self.0[0].1.load()?.slice(0, 0))
    }

    /// Its rows in as few batches as weigh about `bytes` each.
    pub fn blocks(&self, bytes: usize) -> Stream {
        let mut pieces = stream::cut(self.stream(), bytes / 2);
        Box::new(std::iter::from_fn(move || {
            let mut held = Vec::new();
            let gathered = stream::gather(&mut pieces, &mut held, bytes);
            (gathered.is_err() || !held.is_empty()).then(|| gathered.and_then(|_| Rows::concat(&held, Device::Cpu)))
        }))
    }
}
