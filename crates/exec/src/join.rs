//! Joins of relations. The right side is stored and indexed, and the left side probes it.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_functions::Scalar;
use twinarrow_kernels::join::{Direction, Index, Pairs, Tolerance, check_room};
use twinarrow_kernels::stress;

use crate::built::{Built, Method, Side};
use crate::dependent_keys::Identity;
use crate::relation::pick;
use crate::{Graph, Node, NodeId, Relation};

/// A second index repays building it for this many left rows, if they are also this many times the right.
const SIFTED_FROM: usize = 1 << 20;
const SIFTED_RATIO: usize = 16;

/// Which rows a join gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JoinKind {
    /// Each pair of rows that match.
    Inner,
    /// Those, and each left row that has no match.
    Left,
    /// Those of an inner join, and then each right row that has no match.
    Right,
    /// Those of a left join, and then each right row that has no match.
    Full,
    /// The left rows that have a match, with no right columns.
    Semi,
    /// The left rows that have none.
    Anti,
}

/// A join on equal keys. Its rows are the left rows in order, each with its matches in theirs.
#[derive(Clone, Debug)]
pub struct Join {
    /// Which rows it gives.
    pub kind: JoinKind,
    /// Left columns, by position. With none, all rows match.
    pub left_keys: Vec<usize>,
    /// The right column for each, which has the same type once decoded. Strings may have any layout.
    pub right_keys: Vec<usize>,
    /// Whether a null key equals a null.
    pub nulls_match: bool,
    /// What must also be true of a match. Its inputs are the left columns and then the right.
    pub predicate: Option<(Graph, NodeId)>,
}

/// A left join with the right row whose value lies next to the left row's. Neither side need be in order.
#[derive(Clone, Debug)]
pub struct AsofJoin {
    /// The left values, by position.
    pub left_on: usize,
    /// The right values, which have the same type.
    pub right_on: usize,
    /// As [`Join::left_keys`].
    pub left_by: Vec<usize>,
    /// As [`Join::right_keys`].
    pub right_by: Vec<usize>,
    /// Where to look.
    pub direction: Direction,
    /// How far to look.
    pub tolerance: Option<Tolerance>,
    /// Whether a row with the very same value counts.
    pub allows_equal: bool,
    /// Whether a null among the `by` keys equals a null.
    pub nulls_match: bool,
}

impl JoinKind {
    pub(crate) fn only_filters(self) -> bool {
        matches!(self, Self::Semi | Self::Anti)
    }

    fn keeps_unmatched_left(self) -> bool {
        matches!(self, Self::Left | Self::Full)
    }

    pub(crate) fn keeps_unmatched_right(self) -> bool {
        matches!(self, Self::Right | Self::Full)
    }
}

impl Relation {
    /// The left columns and then, but for a semi or anti join, the right.
    ///
    /// It indexes `right` at once. If no left row can give two rows, the probe is one more step of this relation.
    /// Otherwise pairs of row numbers are stored, and columns are fetched when something reads them.
    pub fn join(self, right: Self, join: &Join) -> Result<Self> {
        let built = Built::equal(Side::of(right, self.rows)?, join, self.device)?;
        self.probe_once(built)
    }

    /// The left columns and then the right. It indexes `right` at once, and the probe is a step of this relation.
    pub fn join_asof(self, right: Self, join: &AsofJoin) -> Result<Self> {
        let built = Built::nearby(Side::of(right, self.rows)?, join, self.device)?;
        self.probe_once(built)
    }

    /// What [`join`](Self::join) or [`join_asof`](Self::join_asof) gives with the right side that was built.
    pub fn probe_built(mut self, Built { side, method }: &Built) -> Result<Self> {
        match method {
            Method::Cross(join) => self.cross(side)?.filtered(join),
            Method::Fused(index, join) => self.fused(side, index, join),
            Method::Paired(index, join) => self.paired(side, index, join),
            Method::Asof(index, keys) => {
                let row = self.probe(index, keys)?;
                self.fetch(side, row, true);
                Ok(self)
            }
        }
    }

    fn probe_once(mut self, mut built: Built) -> Result<Self> {
        let Built { side, method } = &mut built;
        if let Method::Fused(index, join @ Join { kind: JoinKind::Inner | JoinKind::Semi, .. }) = method
            && index.layout().is_costly()
            && join.left_keys.len() > 1
            && self.rows >= (side.rows * SIFTED_RATIO).max(stress::size(SIFTED_FROM, 16))
        {
            self.sift(side, join)?;
        }
        let is_unfiltered = self.select.filters.is_empty();
        match method {
            // Moving each right value once costs less than one more load for each match.
            Method::Fused(index, _) | Method::Asof(index, _)
                if is_unfiltered && self.rows / 2 >= side.rows * side.columns.len() =>
            {
                side.follow(index);
            }
            // Each left row's matches then share their cache lines.
            Method::Paired(index, join) if self.rows >= side.rows && !join.kind.keeps_unmatched_right() => {
                side.follow(index);
            }
            _ => {}
        }
        self.probe_built(&built)
    }

    /// Drops rows by one of several keys, if one is quick to look up and few rows are likely to match it.
    fn sift(&mut self, right: &Side, join: &Join) -> Result<()> {
        for (&key, other) in join.left_keys.iter().zip(pick(&right.columns, &join.right_keys)?) {
            if let Some(sieve) = Index::sieve(&other, join.nulls_match, self.device)? {
                let row = self.probe(&sieve, &[key])?;
                return self.keep("is_valid", &[row]);
            }
        }
        Ok(())
    }

    fn probe(&mut self, index: &Index, keys: &[usize]) -> Result<NodeId> {
        let keys = self.columns(keys)?;
        Ok(self.select.graph.probe(index, &keys))
    }

    fn fused(mut self, right: &Side, index: &Index, join: &Join) -> Result<Self> {
        let (width, mut row) = (self.select.outputs.len(), self.probe(index, &join.left_keys)?);
        if join.kind == JoinKind::Inner {
            if self.select.filters.is_empty() && index.layout().is_costly() {
                self.first_probe = Some(row);
            }
            self.keep("is_valid", &[row])?;
            self.fetch(right, row, false);
            let keys = pick(&self.select.outputs[width..], &join.right_keys)?;
            self.identities.push(Identity { row, keys });
            return self.filtered(join);
        }
        if let Some(predicate) = &join.predicate {
            self.fetch(right, row, false);
            let (passes, found) = (self.condition(predicate)?, self.call("is_valid", &[row])?);
            let none = self.select.graph.literal(Scalar::null(DataType::UInt64));
            // The outer choice keeps the predicate from failing on rows that have no partner.
            let passing = self.call("if_else", &[passes, row, none])?;
            row = self.call("if_else", &[found, passing, none])?;
            self.select.outputs.truncate(width);
        }
        match join.kind {
            JoinKind::Semi => self.keep("is_valid", &[row])?,
            JoinKind::Anti => self.keep("is_null", &[row])?,
            _ => self.fetch(right, row, true),
        }
        Ok(self)
    }

    fn filtered(mut self, join: &Join) -> Result<Self> {
        if let Some((graph, root)) = &join.predicate {
            let passes = self.select.graph.graft(graph, &self.select.outputs)?(root);
            self.select.filters.push(passes);
        }
        Ok(self)
    }

    /// Every pair of rows. Their numbers are computed, so a filter or an aggregate needs no room for them.
    fn cross(self, right: &Side) -> Result<Self> {
        let device = self.device;
        let left = Side::of(self, 0)?;
        check_room(left.rows as u128 * right.rows as u128, 1, device)?;
        let mut joined = Self::new(&[], left.rows * right.rows, device)?;
        let (pair, len) = (joined.select.graph.add(Node::Row), joined.select.graph.literal(right.rows as u64));
        let left_row = joined.call("divide", &[pair, len])?;
        let first_pair = joined.call("multiply", &[left_row, len])?;
        let right_row = joined.call("subtract", &[pair, first_pair])?;
        joined.fetch(&left, left_row, false);
        joined.fetch(right, right_row, false);
        Ok(joined)
    }

    fn paired(self, right: &Side, index: &Index, join: &Join) -> Result<Self> {
        let (kind, device) = (join.kind, self.device);
        let left = Side::of(self, 0)?;
        let keys = pick(&left.columns, &join.left_keys)?;
        let mut pairs = index.pairs(&keys, left.rows, kind.keeps_unmatched_left())?;
        if kind == JoinKind::Inner {
            return Self::of_pairs(pairs, [&left, right], kind)?.filtered(join);
        }
        if let Some(predicate) = &join.predicate {
            pairs = Self::passing(pairs, [&left, right], kind, predicate)?;
        }
        if kind.only_filters() {
            let marks = pairs.probe_marks(left.rows)?;
            let mut kept = Self::new(&[left.columns, vec![marks]].concat(), left.rows, device)?;
            let mark = kept.select.outputs.pop().expect("the marks are a column");
            let wanted = kept.select.graph.literal(u8::from(kind == JoinKind::Semi));
            kept.keep("equal", &[mark, wanted])?;
            return Ok(kept);
        }
        if kind.keeps_unmatched_right() {
            pairs = pairs.with_unmatched_build_rows(right.rows)?;
        }
        Self::of_pairs(pairs, [&left, right], kind)
    }

    fn of_pairs(Pairs { probe, build }: Pairs, [left, right]: [&Side; 2], kind: JoinKind) -> Result<Self> {
        let (rows, device) = (probe.len(), probe.device());
        let mut joined = Self::new(&[probe, build], rows, device)?;
        let rows = std::mem::take(&mut joined.select.outputs);
        joined.fetch(left, rows[0], kind.keeps_unmatched_right());
        joined.fetch(right, rows[1], kind.keeps_unmatched_left());
        Ok(joined)
    }

    /// The pairs of which a predicate is true, and stand-ins for the left rows that the join keeps regardless.
    fn passing(pairs: Pairs, sides: [&Side; 2], kind: JoinKind, predicate: &(Graph, NodeId)) -> Result<Pairs> {
        let mut joined = Self::of_pairs(pairs.clone(), sides, JoinKind::Inner)?;
        let passes = joined.condition(predicate)?;
        let [probe, build] = [0, 1].map(|side| joined.select.graph.input(side));
        if !kind.keeps_unmatched_left() {
            (joined.select.filters, joined.select.outputs) = (vec![passes], vec![probe, build]);
            let [probe, build] = joined.collect()?.0.try_into().expect("there are two outputs");
            return Ok(Pairs { probe, build });
        }
        let (len, no) = (joined.select.graph.literal(sides[1].rows as u64), joined.select.graph.literal(false));
        let has_partner = joined.call("less", &[build, len])?;
        joined.select.outputs = vec![joined.call("if_else", &[has_partner, passes, no])?];
        pairs.keeping_every_probe_row(joined.collect()?.0.remove(0), sides[0].rows)
    }
}
