//! Splits rows by a hash of their keys. Each partition keeps its rows' order.

use arrow_array::cast::AsArray;
use arrow_array::types::UInt8Type;
use arrow_schema::DataType;
use twinarrow_device::{Device, Result};
use twinarrow_functions::Options;
use twinarrow_kernels::{sort, stress};

use super::Stored;
use super::shelf::Shelf;
use crate::Expr;
use crate::run::flow::Pending;
use crate::run::rows::scratch::PART;
use crate::run::stream::{self, Parcel, Stream};
use crate::run::{Rows, Workspace};

/// How far some rows have been split.
#[derive(Clone, Copy, Default)]
pub struct Depth {
    /// Each level has a hash of its own.
    level: u64,
    /// How many of the latest splits left them all together.
    stalls: u8,
}

impl Depth {
    /// That of a partition with `part` of the `whole` that was split.
    pub fn below(self, part: usize, whole: usize) -> Self {
        Self { level: self.level + 1, stalls: if part == whole { self.stalls + 1 } else { 0 } }
    }

    /// Two keys may meet by chance, but if it happens again there is probably only one.
    pub fn is_stuck(self) -> bool {
        self.stalls >= 2
    }
}

/// How many partitions rows of this weight need, if it is known.
pub fn count(weight: Option<usize>, space: &Workspace) -> usize {
    let needed = weight.map(|weight| (2 * weight).div_ceil(space.operand_bytes()).next_power_of_two());
    needed.unwrap_or(usize::MAX).clamp(4, space.fan())
}

/// `count` partitions, which is a power of two of at most 256.
pub fn split<P: Parcel>(
    batches: Stream<P>,
    keys: &[Expr],
    count: usize,
    depth: Depth,
    space: &Workspace,
) -> Result<Vec<Stored<P>>> {
    let mask = if stress::has_constant_hash() { 0 } else { count as u64 - 1 };
    let hash = Expr::builtin("hash64", [&[Expr::typed(depth.level)], keys].concat(), Options::default());
    let part =
        Expr::builtin("bit_wise_and", [hash, Expr::typed(mask)], Options::default()).cast(DataType::UInt8, false);
    let pending = Pending::computing(PART, part);
    let mut splitter = Splitter { pending, space, shelf: Shelf::new(space), partitions: vec![Stored::new(); count] };
    let (mut batches, mut is_done) = (stream::cut(batches, space.batch_bytes()), false);
    while !is_done {
        let mut held = Vec::new();
        is_done = stream::gather(&mut batches, &mut held, space.batch_bytes())?;
        splitter.add(&held)?;
    }
    Ok(splitter.partitions)
}

struct Splitter<'a, P> {
    pending: Pending,
    space: &'a Workspace,
    shelf: Shelf,
    partitions: Vec<Stored<P>>,
}

impl<P: Parcel> Splitter<'_, P> {
    fn add(&mut self, parts: &[P]) -> Result<()> {
        let arranged = match parts {
            [] => return Ok(()),
            [only] if only.rows().len <= 1 => Some(self.space.regardless(|device| self.arranged(parts, device))?),
            _ => self.space.if_it_fits(|device| self.arranged(parts, device))?,
        };
        match (arranged, parts) {
            (Some((parcel, rows)), _) => self.put(&parcel, rows),
            (None, [only]) => only.rows().halves().into_iter().try_for_each(|half| self.add(&[only.with_rows(half)])),
            (None, _) => parts.chunks(parts.len() / 2).try_for_each(|half| self.add(half)),
        }
    }

    /// The rows on the host and in order of their partitions, with a parcel for them.
    fn arranged(&self, parts: &[P], device: Device) -> Result<(P, Rows)> {
        let parcel = P::join(parts, device)?;
        let rows = parcel.rows();
        let numbers = self.pending.select(&rows, &[PART], device)?.0.remove(0);
        let order = sort::sort_indices(&[sort::SortKey::ascending(numbers.clone())], device)?;
        let rows = rows.with(PART, numbers);
        Ok((parcel.with_rows(Rows::default()), rows.take(&rows.ids(), &order)?.to(Device::Cpu)?))
    }

    fn put(&mut self, parcel: &P, mut rows: Rows) -> Result<()> {
        let numbers = rows.columns.remove(&PART).expect("the rows are arranged").to_single_array()?;
        let start = |part| numbers.as_primitive::<UInt8Type>().values().partition_point(|&own| usize::from(own) < part);
        let ranges =
            self.partitions.iter_mut().enumerate().map(|(part, stored)| (stored, start(part)..start(part + 1)));
        let (partitions, ranges): (Vec<_>, Vec<_>) = ranges.filter(|(stored, range)| stored.wants(range.len())).unzip();
        let pieces = self.shelf.put(&rows, &ranges)?;
        partitions.into_iter().zip(pieces).for_each(|(stored, piece)| stored.push(parcel, piece));
        Ok(())
    }
}
