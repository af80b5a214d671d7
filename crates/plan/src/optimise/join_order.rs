//! Chooses the order of inner joins, and the side of each join that is built.
//!
//! Neighbouring inner joins are taken apart, and the two parts with the fewest matches are joined until one is left.

use std::iter::successors;
use std::mem::take;

use foldhash::HashMap;

use super::estimate;
use crate::catalog::Catalog;
use crate::logical::{Id, Ids, Join, Node, Op};
use crate::{Expr, JoinKind, recurse};

/// The most inputs that are ordered together. The search takes time in the cube of their number.
const MOST_PARTS: usize = 16;

/// How many times larger a side may be and still be built, if its keys seem distinct: then the probe fuses.
const DISTINCT_KEYS_ADVANTAGE: f64 = 8.0;

/// How many times as many matches a join may have and still go before that of a source that
/// [describes](JoinGraph::describes) the groups.
const LATE_FETCH_ADVANTAGE: f64 = 4.0;

/// Returns the estimated rows of `node`.
pub(super) fn order_joins(node: &mut Node, catalog: &Catalog, shared: &[f64]) -> f64 {
    order(node, &Ids::new(), catalog, shared)
}

/// `grouped` are the columns by which the rows of `node` are grouped next, if they are.
fn order(node: &mut Node, grouped: &Ids, catalog: &Catalog, shared: &[f64]) -> f64 {
    if is_free(node, catalog) {
        let mut graph = JoinGraph { grouped: grouped.clone(), ..JoinGraph::default() };
        graph.take_apart(take(node), catalog, shared);
        let joined = graph.join_all(catalog);
        *node = joined.node;
        return joined.rows;
    }
    let grouped = match &node.op {
        Op::Aggregate { keys, .. } => keys.iter().filter_map(|(_, value)| value.id()).collect(),
        Op::Filter(_) | Op::Compute(_) => grouped.clone(),
        _ => Ids::new(),
    };
    let inputs: Vec<f64> =
        recurse(|| node.inputs.iter_mut().map(|input| order(input, &grouped, catalog, shared)).collect());
    let rows = estimate::rows(&node.op, &inputs, shared, catalog);
    choose_build_side(node, &inputs, catalog);
    rows
}

/// Whether a node is a join that may be taken apart.
fn is_free(node: &Node, catalog: &Catalog) -> bool {
    matches!(&node.op, Op::Join(Join { kind: JoinKind::Inner, nulls_equal: false, is_ordered: false, predicates, .. })
        if !predicates.iter().any(|predicate| catalog.can_fail(predicate)))
}

fn choose_build_side(node: &mut Node, rows: &[f64], catalog: &Catalog) {
    let (Op::Join(join @ Join { is_ordered: false, .. }), &[left, right]) = (&mut node.op, rows) else { return };
    let is_distinct = estimate::distinct_sides(join, &node.inputs, [left, right], catalog);
    let cost = |side: usize| if is_distinct[side] { rows[side] } else { rows[side] * DISTINCT_KEYS_ADVANTAGE };
    if cost(0) < cost(1) {
        join.swap(&mut node.inputs);
    }
}

struct Part {
    node: Node,
    rows: f64,
    columns: Ids,
}

#[derive(Default)]
struct JoinGraph {
    parts: Vec<Part>,
    joins: usize,
    /// The columns by which the result is grouped.
    grouped: Ids,
    /// Sets of columns that must all be equal.
    classes: Vec<Ids>,
    predicates: Vec<Expr>,
    /// For each column that a join so far has made equal to another, that other.
    leaders: HashMap<Id, Id>,
}

impl JoinGraph {
    fn take_apart(&mut self, mut node: Node, catalog: &Catalog, shared: &[f64]) {
        let can_grow = self.joins + 1 < MOST_PARTS && is_free(&node, catalog);
        let (Op::Join(join), true) = (&mut node.op, can_grow) else {
            let rows = recurse(|| order_joins(&mut node, catalog, shared));
            return self.parts.push(Part { columns: node.columns(), node, rows });
        };
        self.joins += 1;
        self.predicates.append(&mut join.predicates);
        for &(left, right) in &join.keys {
            let linked = self.classes.extract_if(.., |class| class.contains(&left) || class.contains(&right));
            let class = linked.flatten().chain([left, right]).collect();
            self.classes.push(class);
        }
        take(&mut node.inputs).into_iter().for_each(|input| self.take_apart(input, catalog, shared));
    }

    fn join_all(mut self, catalog: &Catalog) -> Part {
        while self.parts.len() > 1 {
            let pairs = (0..self.parts.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
            let costs = pairs.map(|(first, second)| {
                let parts = [&self.parts[first], &self.parts[second]];
                let (is_cross, rows) = self.cost(parts[0], parts[1], catalog);
                let delay = if parts.iter().any(|part| self.describes(part)) { LATE_FETCH_ADVANTAGE } else { 1.0 };
                ((is_cross, rows * delay), rows, first, second)
            });
            let (_, rows, first, second) =
                costs.min_by(|(a, ..), (b, ..)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).expect("there are two parts");
            let (right, left) = (self.parts.remove(second), self.parts.remove(first));
            let joined = self.join(left, right, rows, catalog);
            self.parts.insert(first, joined);
        }
        self.parts.pop().expect("a join has inputs")
    }

    /// Whether a part is one source that describes the groups: they are by its key and by more of its columns.
    /// If the last pass probes it, those columns are fetched once for each group and never compared.
    fn describes(&self, part: &Part) -> bool {
        let mut own = self.classes.iter().filter(|class| !class.is_disjoint(&part.columns));
        let is_key = |id| self.classes.iter().any(|class| class.contains(id));
        let mut steps = successors(Some(&part.node), |node| node.inputs.first());
        steps.all(|node| matches!(node.op, Op::Scan { .. } | Op::Filter(_) | Op::Compute(_)))
            && own.any(|class| !class.is_disjoint(&self.grouped))
            && self.grouped.intersection(&part.columns).any(|id| !is_key(id))
    }

    /// Whether two parts have no key in common, and their matches.
    fn cost(&self, left: &Part, right: &Part, catalog: &Catalog) -> (bool, f64) {
        let (mut keys, mut values) = (Vec::new(), 1.0);
        for class in &self.classes {
            if let Some((&one, &other)) =
                class.intersection(&left.columns).next().zip(class.intersection(&right.columns).next())
            {
                values *= estimate::shared_values(class.iter().map(|&id| (id, left.rows.min(right.rows))), catalog);
                keys.push((one, other));
            }
        }
        (keys.is_empty(), estimate::matches(&keys, values, [left.rows, right.rows], catalog))
    }

    fn join(&mut self, left: Part, right: Part, matches: f64, catalog: &Catalog) -> Part {
        let mut keys = Vec::new();
        for class in &self.classes {
            for &one in class.intersection(&left.columns) {
                for &other in class.intersection(&right.columns) {
                    let leader = |id| successors(Some(id), |id| self.leaders.get(id).copied()).last();
                    if let Some((follower, leader)) = leader(one).zip(leader(other)).filter(|(a, b)| a != b) {
                        self.leaders.insert(follower, leader);
                        keys.push((one, other));
                    }
                }
            }
        }
        let columns = &left.columns | &right.columns;
        let predicates: Vec<Expr> =
            self.predicates.extract_if(.., |predicate| predicate.ids().is_subset(&columns)).collect();
        let rows = (matches * estimate::selectivity(&predicates, catalog)).max(1.0);
        let join = Join { kind: JoinKind::Inner, keys, predicates, nulls_equal: false, is_ordered: false };
        let mut node = Node::new(Op::Join(join), vec![left.node, right.node]);
        choose_build_side(&mut node, &[left.rows, right.rows], catalog);
        Part { node, rows, columns }
    }
}
