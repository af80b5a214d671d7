//! Drives an operator that needs all the rows of a key together, and no others.

use twinarrow_device::{Device, Error, Result};

use super::partition::{self, Depth};
use super::{Sorter, Stored, indivisible};
use crate::logical::Id;
use crate::run::rows::field;
use crate::run::rows::scratch::POSITION;
use crate::run::stream::{self, Parcel, Stream};
use crate::run::{Rows, Workspace};

type Step<'a, P, T> = &'a dyn Fn(&[P], Device) -> Result<T>;
pub type InBatches<'a, P> = &'a dyn Fn(&Stored<P>) -> Result<Stream>;

pub struct Keyed<'a, P> {
    pub keys: &'a [Id],
    /// Fewer rows that stand for these, if the operator has such a thing. No key is then too frequent to fit.
    pub condense: Option<Step<'a, P, P>>,
    /// The result for all the rows of some keys. If there are keys, its [`POSITION`] orders it among the others.
    pub finish: Step<'a, P, Rows>,
    /// The same for rows that no hash splits, if the operator can take those a batch at a time.
    pub in_batches: Option<InBatches<'a, P>>,
    pub space: &'a Workspace,
}

enum Outcome<P> {
    Finished(Stream),
    Split(Vec<(Stored<P>, Depth)>),
}

impl<P: Parcel> Keyed<'_, P> {
    pub fn run(&self, batches: Stream<P>) -> Result<Stream> {
        let mut partitions = match self.reduce(batches, None, Depth::default())? {
            Outcome::Finished(rows) => return Ok(rows),
            Outcome::Split(partitions) => partitions,
        };
        let (mut sorter, mut errors) = (Sorter::by_position(&[POSITION], self.space), Vec::new());
        while let Some((rows, depth)) = partitions.pop() {
            let outcome = match depth.is_stuck() && self.condense.is_none() {
                true => self.finish_whole(&rows),
                false => self.reduce(rows.stream(), Some(rows.weight()), depth),
            };
            match outcome {
                Ok(Outcome::Finished(rows)) => sorter.extend(rows)?,
                Ok(Outcome::Split(parts)) => partitions.extend(parts),
                // Another partition may have an earlier bad row.
                Err(error) if error.row().is_some() => errors.push(error),
                Err(error) => return Err(error),
            }
        }
        errors.into_iter().min_by_key(Error::row).map_or_else(|| sorter.finish(), Err)
    }

    /// The result, if the batches fit once they are condensed. Otherwise `held` stands for those that were read.
    pub fn in_memory(&self, batches: &mut Stream<P>, held: &mut Vec<P>) -> Result<Option<Rows>> {
        let space = self.space;
        while !stream::gather(batches, held, space.operand_bytes())? {
            let Some(condense) = self.condense else { return Ok(None) };
            let Some(fewer) = space.if_it_fits(|device| condense(held, device))? else { return Ok(None) };
            *held = vec![fewer.with_rows(super::detached(&fewer.rows())?)];
            if fewer.weight() > space.operand_bytes() / 2 && fewer.rows().len > 1 {
                return Ok(None);
            }
        }
        space.if_it_fits(|device| (self.finish)(held, device))
    }

    fn finish_whole(&self, rows: &Stored<P>) -> Result<Outcome<P>> {
        let rows = self.in_batches.map_or_else(|| indivisible(rows, self.space, self.finish), |finish| finish(rows));
        rows.map(Outcome::Finished)
    }

    fn reduce(&self, batches: Stream<P>, weight: Option<usize>, depth: Depth) -> Result<Outcome<P>> {
        let (space, mut held) = (self.space, Vec::new());
        let mut batches = stream::cut(batches, space.batch_bytes());
        if let Some(rows) = self.in_memory(&mut batches, &mut held)? {
            return Ok(Outcome::Finished(stream::of([rows])));
        }
        let batches = stream::after(held, batches);
        if self.keys.is_empty() || depth.is_stuck() {
            return self.finish_whole(&Stored::shelved(batches, space)?);
        }
        let keys = Vec::from_iter(self.keys.iter().copied().map(field));
        let mut parts = partition::split(batches, &keys, partition::count(weight, space), depth, space)?;
        let whole = parts.iter().map(Stored::len).sum();
        parts.retain(|part| part.len() > 0 || whole == 0);
        let with_depth = |part: Stored<P>| {
            let depth = depth.below(part.len(), whole);
            (part, depth)
        };
        Ok(Outcome::Split(parts.into_iter().map(with_depth).collect()))
    }
}
