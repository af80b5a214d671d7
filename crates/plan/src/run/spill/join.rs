//! Joins whose right side does not fit.
//!
//! Both sides are split until the right part fits. One that never does, for want of keys or because one key is too
//! frequent, is joined a block at a time.

use twinarrow_device::{Device, Result};
use twinarrow_functions::Options;

use super::partition::{self, Depth};
use super::{Sorter, Stored, unique};
use crate::logical::{Id, Join, Op};
use crate::pipeline::Step;
use crate::run::flow::{Flow, Pending};
use crate::run::joins::{self, only_filters};
use crate::run::rows::field;
use crate::run::rows::scratch::{POSITION, RIGHT_POSITION};
use crate::run::stream::{self, Stream};
use crate::run::{Rows, Workspace};
use crate::{Expr, JoinKind, Keep, when};

/// The columns that `step` keeps, in the order of a join in memory.
pub fn join(mut left: Stream, right: &Stored, step: &Step, space: &Workspace) -> Result<Stream> {
    let mut held = Vec::new();
    if right.weight() <= space.operand_bytes() && stream::gather(&mut left, &mut held, space.operand_bytes())? {
        let join = |device| joined(&Rows::concat(&held, device)?, &right.load(device)?, &step.op, &step.kept, device);
        if let Some(rows) = space.if_it_fits(join)? {
            return Ok(stream::of([rows]));
        }
    }
    let positions = if only_filters(&step.op) { &[POSITION][..] } else { &[POSITION, RIGHT_POSITION] };
    let (kept, sorter) = ([&step.kept, positions].concat(), Sorter::by_position(positions, space));
    let mut joiner = Joiner { op: &step.op, kept, space, sorter, pairs: Vec::new() };
    let left = stream::numbered(stream::after(held, left), POSITION);
    let numbered_right = stream::numbered(stream::cut(right.stream(), space.batch_bytes()), RIGHT_POSITION);
    joiner.split(left, numbered_right, right.weight(), Depth::default())?;
    let (left, right, _) = &joiner.pairs[0];
    // For the types, should no row match.
    let none = joined(&left.emptied()?, &right.emptied()?, &step.op, &joiner.kept, Device::Cpu)?;
    joiner.sorter.push(none)?;
    while let Some((left, right, depth)) = joiner.pairs.pop() {
        match &step.op {
            _ if left.len() > 0 && joiner.splits(right.weight(), depth) => {
                joiner.split(left.stream(), right.stream(), right.weight(), depth)?;
            }
            Op::Join(join) => joiner.in_blocks(&left, &right, join)?,
            _ => joiner.nearest(&left, &right)?,
        }
    }
    joiner.sorter.finish()
}

/// Whether a join in memory would be a step of its left side's pass, as it is when no row has two matches.
pub fn is_fused(right: &Stored, op: &Op, space: &Workspace) -> Result<bool> {
    let Op::Join(join) = op else { return Ok(true) };
    if matches!(join.kind, JoinKind::Right | JoinKind::Full) || join.keys.is_empty() {
        return Ok(false);
    }
    if only_filters(op) && join.predicates.is_empty() {
        return Ok(true);
    }
    let keys = Vec::from_iter(join.keys.iter().map(|pair| pair.1));
    let (own, matchable) =
        (keys.clone(), Pending { filters: Vec::from_iter(can_match(&keys, op)), ..Pending::default() });
    let rows = stream::map(stream::cut(right.stream(), space.batch_bytes()), move |rows| {
        matchable.clone().over(rows.only(&own), Device::Cpu).store(&own)
    });
    let (rows, mut distinct) = (Stored::keep(rows, space)?, 0);
    for batch in unique(rows.stream(), &keys, Keep::First, space)? {
        distinct += batch?.len;
    }
    Ok(distinct == rows.len())
}

struct Joiner<'a> {
    op: &'a Op,
    /// With the positions.
    kept: Vec<Id>,
    space: &'a Workspace,
    sorter: Sorter,
    /// Left and right partitions that are still to be joined.
    pairs: Vec<(Stored, Stored, Depth)>,
}

impl Joiner<'_> {
    fn splits(&self, right_weight: usize, depth: Depth) -> bool {
        right_weight > self.space.operand_bytes() && !keys(self.op).is_empty() && !depth.is_stuck()
    }

    fn split(&mut self, left: Stream, right: Stream, right_weight: usize, depth: Depth) -> Result<()> {
        let space = self.space;
        if !self.splits(right_weight, depth) {
            self.pairs.push((Stored::shelved(left, space)?, Stored::shelved(right, space)?, depth));
            return Ok(());
        }
        let split = |rows, keys: Vec<Id>, position| {
            // Rows that match nothing may go anywhere, and together they could be the most frequent key.
            let scatter =
                can_match(&keys, self.op).map(|can| when(can).then(Expr::typed(0i64)).otherwise(field(position)));
            let hashed = Vec::from_iter(keys.into_iter().map(field).chain(scatter));
            partition::split(rows, &hashed, partition::count(Some(right_weight), space), depth, space)
        };
        let (left_keys, right_keys) = keys(self.op).iter().copied().unzip();
        let (lefts, rights) = (split(left, left_keys, POSITION)?, split(right, right_keys, RIGHT_POSITION)?);
        let whole = rights.iter().map(Stored::len).sum();
        for (left, right) in lefts.into_iter().zip(rights) {
            let depth = depth.below(right.len(), whole);
            self.pairs.push((left, right, depth));
        }
        Ok(())
    }

    /// An as-of join, whose right rows must all be at hand.
    fn nearest(&mut self, left: &Stored, right: &Stored) -> Result<()> {
        let bytes = self.space.operand_bytes();
        let (blocks, right) = match right.weight() <= bytes {
            true => (left.blocks(bytes), right.load(Device::Cpu)?),
            // It is indexed only once, as that is the costly part.
            false => (stream::of([whole(left)?]), whole(right)?),
        };
        for left in blocks {
            let left = left?;
            self.sorter.push(self.space.regardless(|device| joined(&left, &right, self.op, &self.kept, device))?)?;
        }
        Ok(())
    }

    fn in_blocks(&mut self, left: &Stored, right: &Stored, join: &Join) -> Result<()> {
        let (kind, bytes) = (join.kind, self.space.operand_bytes());
        let mut lacks_unmatched_right = matches!(kind, JoinKind::Right | JoinKind::Full);
        let is_whole = right.weight() <= bytes && (!lacks_unmatched_right || left.weight() <= bytes);
        for block in left.blocks(bytes) {
            let block = block?;
            if is_whole && let Some(rows) = self.join_if_it_fits(&block, &right.load(Device::Cpu)?, join, kind)? {
                lacks_unmatched_right = false;
                self.sorter.push(rows)?;
            } else if block.len > 0 {
                self.block(block, right, join)?;
            }
        }
        if lacks_unmatched_right {
            let mirrored =
                Join { keys: join.keys.iter().map(|&(left, right)| (right, left)).collect(), ..join.clone() };
            for block in right.blocks(bytes) {
                let unmatched = self.unmatched(block?, left, &mirrored)?;
                self.add(&left.emptied()?, &unmatched, join, JoinKind::Right)?;
            }
        }
        Ok(())
    }

    /// Adds the rows that some left rows give.
    fn block(&mut self, left: Rows, right: &Stored, join: &Join) -> Result<()> {
        if !only_filters(self.op) {
            right
                .blocks(self.space.operand_bytes())
                .try_for_each(|block| self.add(&left, &block?, join, JoinKind::Inner))?;
        }
        match join.kind {
            JoinKind::Inner | JoinKind::Right => Ok(()),
            JoinKind::Left | JoinKind::Full => {
                self.add(&self.unmatched(left, right, join)?, &right.emptied()?, join, JoinKind::Left)
            }
            JoinKind::Anti => self.sorter.push(self.unmatched(left, right, join)?.only(&self.kept)),
            JoinKind::Semi => {
                let unmatched = self.unmatched(left.clone(), right, join)?.renamed([(RIGHT_POSITION, POSITION)]);
                let same_row = Join { keys: vec![(POSITION, RIGHT_POSITION)], predicates: Vec::new(), ..join.clone() };
                self.sorter.push(self.without_matches(&left, &unmatched, &same_row)?.only(&self.kept))
            }
        }
    }

    /// Adds a join's rows. Both sides may be cut, so it is an inner join or one side is empty.
    fn add(&mut self, left: &Rows, right: &Rows, join: &Join, kind: JoinKind) -> Result<()> {
        match self.join_if_it_fits(left, right, join, kind)? {
            Some(rows) => self.sorter.push(rows),
            None if left.len > right.len => left.halves().iter().try_for_each(|half| self.add(half, right, join, kind)),
            None => right.halves().iter().try_for_each(|half| self.add(left, half, join, kind)),
        }
    }

    /// The rows of `left` that match none of `right`.
    fn unmatched(&self, left: Rows, right: &Stored, join: &Join) -> Result<Rows> {
        right
            .blocks(self.space.operand_bytes())
            .try_fold(left, |left, block| self.without_matches(&left, &block?, join))
    }

    fn without_matches(&self, left: &Rows, right: &Rows, join: &Join) -> Result<Rows> {
        let without = |left: &Rows, right: &Rows| self.without_matches(left, right, join);
        match self.attempt(left, right, &Join { kind: JoinKind::Anti, ..join.clone() }, &left.ids())? {
            Some(rows) => Ok(rows),
            None if left.len > right.len => {
                let [first, second] = left.halves().map(|half| without(&half, right));
                Rows::concat(&[first?, second?], Device::Cpu)
            }
            None => right.halves().iter().try_fold(left.clone(), |left, half| without(&left, half)),
        }
    }

    fn join_if_it_fits(&self, left: &Rows, right: &Rows, join: &Join, kind: JoinKind) -> Result<Option<Rows>> {
        self.attempt(left, right, &Join { kind, ..join.clone() }, &self.kept)
    }

    /// `None` if it does not fit, and a side can be cut.
    fn attempt(&self, left: &Rows, right: &Rows, join: &Join, kept: &[Id]) -> Result<Option<Rows>> {
        let work = |device| joined(left, right, &Op::Join(join.clone()), kept, device);
        if left.len.max(right.len) > 1 { self.space.if_it_fits(work) } else { self.space.attempt(work).map(Some) }
    }
}

fn joined(left: &Rows, right: &Rows, op: &Op, kept: &[Id], device: Device) -> Result<Rows> {
    joins::join(Flow::stored(left.clone(), device), &left.ids(), op, right)?.store(kept)
}

fn whole(side: &Stored) -> Result<Rows> {
    Rows::concat(&side.mapped()?, Device::Cpu)
}

/// The left and right columns that are equal in a match.
fn keys(op: &Op) -> &[(Id, Id)] {
    match op {
        Op::Join(join) => &join.keys,
        Op::JoinAsof(join) => &join.by,
        _ => &[],
    }
}

/// Whether a row with these keys can have a match, unless all can.
fn can_match(keys: &[Id], op: &Op) -> Option<Expr> {
    let nulls_equal =
        matches!(op, Op::Join(join) if join.nulls_equal) || matches!(op, Op::JoinAsof(join) if join.nulls_equal);
    let is_valid = |&key: &Id| Expr::builtin("is_valid", [field(key)], Options::default());
    keys.iter().filter(|_| !nulls_equal).map(is_valid).reduce(|all, one| all & one)
}
