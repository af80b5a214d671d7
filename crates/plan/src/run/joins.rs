//! Hands joins over numbered columns to the operators that know their inputs by position.

use twinarrow_device::{Device, Result};
use twinarrow_exec::{Built, JoinKind, Relation};

use super::Rows;
use super::flow::{Base, Flow};
use crate::logical::{AsofJoin, Id, Join, Op};
use crate::lower::Lowering;

/// Joins the columns `live` of a flow with all those of `right`.
pub(super) fn join(flow: Flow, live: &[Id], op: &Op, right: &Rows) -> Result<Flow> {
    let (device, sides) = (flow.device, Sides::new(live, &right.ids()));
    let (right, left) = (relation(right, device)?, flow.relation(live)?);
    let joined = match op {
        Op::Join(join) => left.join(right, &sides.equal(join))?,
        Op::JoinAsof(join) => left.join_asof(right, &sides.nearby(join))?,
        _ => unreachable!("only joins have a side"),
    };
    Ok(sides.flow(joined, op, device))
}

/// Indexes `right` for flows that have the columns `live`.
pub(super) fn build(op: &Op, live: &[Id], right: &Rows, device: Device) -> Result<Built> {
    let (sides, right) = (Sides::new(live, &right.ids()), relation(right, device)?);
    match op {
        Op::Join(join) => Built::new(right, &sides.equal(join)),
        Op::JoinAsof(join) => Built::asof(right, &sides.nearby(join)),
        _ => unreachable!("only joins have a side"),
    }
}

/// [`join`] with a side that has been [built](build) from the columns `right`.
pub(super) fn probe(flow: Flow, live: &[Id], op: &Op, right: &[Id], built: &Built) -> Result<Flow> {
    let device = flow.device;
    Ok(Sides::new(live, right).flow(flow.relation(live)?.probe_built(built)?, op, device))
}

/// Whether a join gives left rows alone.
pub(super) fn only_filters(op: &Op) -> bool {
    matches!(op, Op::Join(Join { kind: JoinKind::Semi | JoinKind::Anti, .. }))
}

fn relation(rows: &Rows, device: Device) -> Result<Relation> {
    Relation::new(&rows.pick(&rows.ids())?.0, rows.len, device)
}

/// The columns of a join's two inputs, numbered together.
struct Sides {
    ids: Vec<Id>,
    left_width: usize,
}

impl Sides {
    fn new(left: &[Id], right: &[Id]) -> Self {
        Self { ids: [left, right].concat(), left_width: left.len() }
    }

    /// The positions of the columns of each pair, each in its own side.
    fn positions(&self, pairs: &[(Id, Id)]) -> (Vec<usize>, Vec<usize>) {
        let position = |id| self.ids.iter().position(|known| *known == id).expect("a key is kept");
        pairs.iter().map(|&(left, right)| (position(left), position(right) - self.left_width)).unzip()
    }

    fn equal(&self, join: &Join) -> twinarrow_exec::Join {
        let (left_keys, right_keys) = self.positions(&join.keys);
        let predicate = join.predicates.iter().cloned().reduce(|all, one| all & one).map(|predicate| {
            let mut lowering = Lowering::over(&self.ids);
            let node = lowering.value(&predicate);
            (lowering.graph, node)
        });
        twinarrow_exec::Join { kind: join.kind, left_keys, right_keys, nulls_match: join.nulls_equal, predicate }
    }

    fn nearby(&self, join: &AsofJoin) -> twinarrow_exec::AsofJoin {
        let ((left_on, right_on), (left_by, right_by)) = (self.positions(&[join.on]), self.positions(&join.by));
        let AsofJoin { direction, tolerance, allows_equal, nulls_equal: nulls_match, .. } = *join;
        let (left_on, right_on) = (left_on[0], right_on[0]);
        twinarrow_exec::AsofJoin {
            left_on,
            right_on,
            left_by,
            right_by,
            direction,
            tolerance,
            allows_equal,
            nulls_match,
        }
    }

    fn flow(mut self, joined: Relation, op: &Op, device: Device) -> Flow {
        self.ids.truncate(if only_filters(op) { self.left_width } else { usize::MAX });
        Flow::new(Base::Joined(Box::new(joined), self.ids), device)
    }
}
