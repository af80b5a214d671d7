//! Where few rows are joined with many that would be grouped or indexed, drops first those that they cannot match.
//!
//! The few rows become a shared subplan, and a semi join with their keys goes under the grouping or the index.

use std::mem::take;

use twinarrow_kernels::stress;

use super::estimate;
use crate::catalog::Catalog;
use crate::logical::{Id, Join, Logical, Node, Op};
use crate::{Expr, JoinKind, recurse};

/// How many times as many rows the many must have, and different keys, to repay storing the few and probing them.
#[derive(Clone, Copy)]
struct Ratios {
    rows: f64,
    keys: f64,
}

const BEFORE_GROUPING: Ratios = Ratios { rows: 8.0, keys: 2.0 };
const BEFORE_INDEXING: Ratios = Ratios { rows: 16.0, keys: 16.0 };

/// Fewer rows than this are indexed as quickly as one more join starts.
const LEAST_INDEXED: usize = 64 << 10;

pub(super) fn reduce_inputs(plan: &mut Logical) {
    let mut shared_rows = Vec::new();
    plan.rewrite_sharing(|catalog, node, shared| {
        Reducer { catalog, shared, shared_rows: &mut shared_rows }.visit(node);
    });
}

struct Reducer<'a> {
    catalog: &'a mut Catalog,
    shared: &'a mut Vec<Node>,
    /// Estimates for the first shared subplans.
    shared_rows: &'a mut Vec<f64>,
}

/// The pairs of keys of a join, with those of the many rows first.
struct Keys {
    pairs: Vec<(Expr, Id)>,
    nulls_equal: bool,
}

impl Reducer<'_> {
    /// Returns the estimated rows of `node`.
    fn visit(&mut self, node: &mut Node) -> f64 {
        let inputs: Vec<f64> = recurse(|| node.inputs.iter_mut().map(|input| self.visit(input)).collect());
        for later in &self.shared[self.shared_rows.len()..] {
            self.shared_rows.push(estimate::rows_of(later, self.shared_rows, self.catalog));
        }
        let rows = estimate::rows(&node.op, &inputs, self.shared_rows, self.catalog);
        let (Op::Join(join), [left, right]) = (&node.op, &mut node.inputs[..]) else { return rows };
        let keys = |order: fn((Id, Id)) -> (Id, Id)| {
            let pairs = join.keys.iter().copied().map(order).map(|(many, few)| (self.catalog.field(many), few));
            Keys { pairs: pairs.collect(), nulls_equal: join.nulls_equal }
        };
        let (of_left, of_right) = (keys(|pair| pair), keys(|(left, right)| (right, left)));
        // A side can lose the rows that match nothing unless those come out.
        let is_reduced = !matches!(join.kind, JoinKind::Right | JoinKind::Full)
            && (self.reduce_groups(right, (left, inputs[0]), &of_right)
                || inputs[1] >= stress::size(LEAST_INDEXED, 32) as f64
                    && self.reduce((right, inputs[1]), (left, inputs[0]), &of_right, BEFORE_INDEXING));
        if !is_reduced && matches!(join.kind, JoinKind::Inner | JoinKind::Right | JoinKind::Semi) {
            self.reduce_groups(left, (right, inputs[1]), &of_left);
        }
        rows
    }

    fn reduce_groups(&mut self, groups: &mut Node, few: (&mut Node, f64), keys: &Keys) -> bool {
        let Node { op: Op::Aggregate { keys: by, .. }, inputs, .. } = beneath_row_steps(groups) else { return false };
        let grouped_by =
            |(key, other): &(Expr, Id)| Some((by.iter().find(|(id, _)| Some(*id) == key.id())?.1.clone(), *other));
        let keys = Keys { pairs: keys.pairs.iter().filter_map(grouped_by).collect(), ..*keys };
        let rows = estimate::rows_of(&inputs[0], self.shared_rows, self.catalog);
        self.reduce((&mut inputs[0], rows), few, &keys, BEFORE_GROUPING)
    }

    /// Each side comes with its rows. Returns whether it paid.
    fn reduce(&mut self, many: (&mut Node, f64), few: (&mut Node, f64), keys: &Keys, least: Ratios) -> bool {
        let ((many, many_rows), (few, few_rows)) = (many, few);
        let values =
            |(key, _): &(Expr, Id)| key.id().map_or(many_rows, |id| estimate::values(id, many_rows, self.catalog));
        let values: f64 = keys.pairs.iter().map(values).product();
        if keys.pairs.is_empty() || few_rows * least.rows > many_rows || few_rows * least.keys > values {
            return false;
        }
        let (index, columns) = (self.shared.len(), few.columns().into_iter().map(|id| (id, id)).collect());
        self.shared.push(std::mem::replace(few, Node::new(Op::Shared { index, columns }, Vec::new())));

        let renumbered = |&(_, id): &(Expr, Id)| (self.catalog.define(self.catalog.field(id)), id);
        let columns: Vec<(Id, Id)> = keys.pairs.iter().map(renumbered).collect();
        let own = many.compute(keys.pairs.iter().map(|pair| &pair.0), self.catalog);
        let (nulls_equal, keys) = (keys.nulls_equal, own.into_iter().zip(columns.iter().map(|pair| pair.0)).collect());
        let join = Join { kind: JoinKind::Semi, keys, predicates: Vec::new(), nulls_equal, is_ordered: true };
        *many = Node::new(Op::Join(join), vec![take(many), Node::new(Op::Shared { index, columns }, Vec::new())]);
        true
    }
}

fn beneath_row_steps(mut node: &mut Node) -> &mut Node {
    while matches!(node.op, Op::Filter(_) | Op::Compute(_)) {
        node = &mut node.inputs[0];
    }
    node
}
