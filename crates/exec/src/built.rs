//! The right side of a join, stored and indexed.

use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_kernels::join::{Asof, Index, Need};
use twinarrow_kernels::selection::{rechunk, take};

use crate::relation::pick;
use crate::{AsofJoin, Join, JoinKind, Relation};

/// A right side that any number of relations can [probe](Relation::probe_built).
pub struct Built {
    pub(crate) side: Side,
    pub(crate) method: Method,
}

/// How a left row finds its right rows.
pub(crate) enum Method {
    Cross(Join),
    /// It gives at most one row, so the probe is a step of the left side's pass.
    Fused(Index, Join),
    Paired(Index, Join),
    /// With the left side's `by` keys, and then its `on`.
    Asof(Index, Vec<usize>),
}

/// One side of a join, stored.
pub(crate) struct Side {
    pub columns: Vec<Column>,
    pub rows: usize,
    /// What to do to a column before it is read. Many never are.
    pub arrangement: Option<Arrangement>,
}

/// A pass over a side that makes many fetches from it quicker.
#[derive(Clone, Debug)]
pub(crate) enum Arrangement {
    OneChunk,
    /// The rows that this names, in turn. Fetches count on it.
    InOrder(Column),
}

impl Built {
    /// Stores and indexes `right`. In a right or full join, each probe ends with the right rows that it left unmatched.
    pub fn new(right: Relation, join: &Join) -> Result<Self> {
        let device = right.device;
        Self::equal(Side::arranged(right)?, join, device)
    }

    /// The same for an as-of join.
    pub fn asof(right: Relation, join: &AsofJoin) -> Result<Self> {
        let device = right.device;
        Self::nearby(Side::arranged(right)?, join, device)
    }

    pub(crate) fn equal(side: Side, join: &Join, device: Device) -> Result<Self> {
        check_key_counts(&join.left_keys, &join.right_keys)?;
        if join.kind == JoinKind::Inner && join.left_keys.is_empty() && side.rows > 1 {
            return Ok(Self { side, method: Method::Cross(join.clone()) });
        }
        let need = if join.kind.only_filters() && join.predicate.is_none() { Need::Existence } else { Need::Rows };
        let index = Index::new(&pick(&side.columns, &join.right_keys)?, side.rows, join.nulls_match, need, device)?;
        let fuses = need == Need::Existence || (index.is_distinct() && !join.kind.keeps_unmatched_right());
        let method = if fuses { Method::Fused } else { Method::Paired };
        Ok(Self { side, method: method(index, join.clone()) })
    }

    pub(crate) fn nearby(side: Side, join: &AsofJoin, device: Device) -> Result<Self> {
        check_key_counts(&join.left_by, &join.right_by)?;
        let (by, on) = (pick(&side.columns, &join.right_by)?, pick(&side.columns, &[join.right_on])?);
        let asof = Asof { direction: join.direction, tolerance: join.tolerance, allows_equal: join.allows_equal };
        let index = Index::asof(&by, &on[0], asof, join.nulls_match, device)?;
        Ok(Self { side, method: Method::Asof(index, [&join.left_by[..], &[join.left_on]].concat()) })
    }
}

impl Side {
    /// Stores a relation from which about `fetches` rows will be fetched in no order.
    pub fn of(relation: Relation, fetches: usize) -> Result<Self> {
        let (columns, rows) = relation.collect()?;
        Ok(Self { columns, rows, arrangement: (fetches >= rows).then_some(Arrangement::OneChunk) })
    }

    /// Stores a relation that many others will fetch from.
    fn arranged(relation: Relation) -> Result<Self> {
        let (columns, rows) = relation.collect()?;
        Ok(Self { columns: columns.iter().map(rechunk).collect::<Result<_>>()?, rows, arrangement: None })
    }

    /// Takes on the order of its index, so that a probe need not look rows up in it.
    pub fn follow(&mut self, index: &mut Index) {
        if let Some(order) = index.take_order() {
            self.arrangement = Some(Arrangement::InOrder(order));
        }
    }
}

impl Arrangement {
    pub fn apply(&self, column: &Column) -> Result<Column> {
        let column = rechunk(column)?;
        match self {
            Self::OneChunk => Ok(column),
            Self::InOrder(order) => Ok(take(&[column], order)?.remove(0)),
        }
    }
}

fn check_key_counts(left: &[usize], right: &[usize]) -> Result<()> {
    if left.len() == right.len() {
        return Ok(());
    }
    Err(Error::Invalid(format!("a join has {} keys on the left but {} on the right", left.len(), right.len())))
}
