//! Where few rows are joined with the groups of many, only the groups that they can match are made.
//!
//! The few rows become a shared subplan, and a semi join with their keys goes under the grouping.

use std::mem::take;

use super::estimate;
use crate::catalog::Catalog;
use crate::logical::{Id, Join, Logical, Node, Op};
use crate::{Expr, JoinKind, recurse};

/// How many times as many rows the grouping must read, to repay storing the others and probing them.
const LEAST_RATIO: f64 = 8.0;

/// `shared_rows` has an estimate for each shared subplan. Only the root is rewritten, as new subplans come last.
pub(super) fn reduce_groups(plan: &mut Logical, shared_rows: Vec<f64>) {
    Reducer { catalog: &mut plan.catalog, shared: &mut plan.shared, shared_rows }.visit(&mut plan.root);
}

struct Reducer<'a> {
    catalog: &'a mut Catalog,
    shared: &'a mut Vec<Node>,
    shared_rows: Vec<f64>,
}

impl Reducer<'_> {
    fn visit(&mut self, node: &mut Node) {
        recurse(|| node.inputs.iter_mut().for_each(|input| self.visit(input)));
        let (Op::Join(join), [left, right]) = (&node.op, &mut node.inputs[..]) else { return };
        // A side can lose the rows that match nothing unless those come out.
        if !matches!(join.kind, JoinKind::Right | JoinKind::Full) {
            self.reduce(right, left, join.keys.iter().map(|&(left, right)| (right, left)), join.nulls_equal);
        }
        if matches!(join.kind, JoinKind::Inner | JoinKind::Right | JoinKind::Semi) {
            self.reduce(left, right, join.keys.iter().copied(), join.nulls_equal);
        }
    }

    /// `pairs` are the keys of `many` and of `few`.
    fn reduce(&mut self, many: &mut Node, few: &mut Node, pairs: impl Iterator<Item = (Id, Id)>, nulls_equal: bool) {
        let Node { op: Op::Aggregate { keys, .. }, inputs, .. } = beneath_row_steps(many) else { return };
        let grouped_by = |(key, other)| Some((keys.iter().find(|(id, _)| *id == key)?.1.clone(), other));
        let (values, others): (Vec<Expr>, Vec<Id>) = pairs.filter_map(grouped_by).unzip();
        if values.is_empty() {
            return;
        }
        let [few_rows, many_rows] =
            [few, &inputs[0]].map(|node| estimate::rows_of(node, &self.shared_rows, self.catalog));
        if few_rows * LEAST_RATIO > many_rows {
            return;
        }
        let (index, columns) = (self.shared.len(), few.columns().into_iter().map(|id| (id, id)).collect());
        self.shared.push(std::mem::replace(few, Node::new(Op::Shared { index, columns }, Vec::new())));
        self.shared_rows.push(few_rows);

        let columns: Vec<(Id, Id)> =
            others.iter().map(|&id| (self.catalog.define(self.catalog.field(id)), id)).collect();
        let keys =
            inputs[0].compute(&values, self.catalog).into_iter().zip(columns.iter().map(|column| column.0)).collect();
        let join = Join { kind: JoinKind::Semi, keys, predicates: Vec::new(), nulls_equal, is_ordered: true };
        let wanted = Node::new(Op::Shared { index, columns }, Vec::new());
        inputs[0] = Node::new(Op::Join(join), vec![take(&mut inputs[0]), wanted]);
    }
}

fn beneath_row_steps(mut node: &mut Node) -> &mut Node {
    while matches!(node.op, Op::Filter(_) | Op::Compute(_)) {
        node = &mut node.inputs[0];
    }
    node
}
