//! Moves predicates towards the scans, and turns equalities between the sides of a join into its keys.
//!
//! Only predicates that cannot fail move. One that can stays where it is, after all that came before it.

use std::mem::take;

use super::estimate;
use crate::catalog::Catalog;
use crate::logical::{Definition, Id, Ids, Join, Node, Op};
use crate::{Expr, JoinKind, recurse};

pub(super) fn push_filters(node: &mut Node, catalog: &mut Catalog) {
    push(node, Vec::new(), catalog);
}

/// Applies `predicates` to `node`, each as deep as it can go.
fn push(node: &mut Node, mut predicates: Vec<Expr>, catalog: &mut Catalog) {
    let Node { op, inputs, .. } = node;
    let mut below = vec![Vec::new(); inputs.len()];
    match op {
        // With nowhere to go, a filter is not worth the types that moving it needs.
        Op::Filter(own) if stops(&inputs[0].op, own) => {}
        Op::Filter(own) => {
            let terms = take(own).into_iter().flat_map(|predicate| predicate.operands_of("and_kleene"));
            (*own, below[0]) = terms.partition(|term| catalog.can_fail(term));
            below[0].append(&mut predicates);
        }
        Op::Compute(_) | Op::Explode { .. } | Op::Sort { limit: None, .. } => {
            let own = op.defined();
            below[0] = extract(&mut predicates, |reads| !own.iter().any(|id| reads.contains(id)));
        }
        Op::Aggregate { keys, .. } => {
            let moved = on_keys(&mut predicates, keys.iter().map(|key| key.0), catalog);
            below[0] = moved.iter().map(|predicate| inlined(predicate, keys)).collect();
        }
        Op::Unique { keys, .. } => below[0] = on_keys(&mut predicates, keys.iter().copied(), catalog),
        Op::Window(calls) => {
            below[0] = on_keys(&mut predicates, calls[0].1.window().keys.iter().filter_map(Expr::id), catalog)
        }
        Op::Concat(columns) => {
            for (input, moved) in below.iter_mut().enumerate() {
                let part =
                    |id| columns.iter().find(|column| column.0 == id).map(|(_, parts)| catalog.field(parts[input]));
                moved.extend(predicates.iter().map(|predicate| predicate.replacing(part)));
            }
            predicates.clear();
        }
        Op::JoinAsof(_) => {
            let right = inputs[1].columns();
            below[0] = extract(&mut predicates, |reads| reads.is_disjoint(&right));
        }
        Op::Join(join) => below = through_join(join, inputs, &mut predicates, catalog).into(),
        _ => {}
    }
    recurse(|| inputs.iter_mut().zip(below).for_each(|(input, moved)| push(input, moved, catalog)));
    if matches!(op, Op::Filter(own) if own.is_empty()) {
        node.pop();
    }
    // The bits of floats that are not negative are in their order.
    predicates.sort_by_cached_key(|predicate| {
        let share = estimate::selectivity(std::slice::from_ref(predicate), catalog);
        estimate::cost_of_dropping(predicate, share, catalog).to_bits()
    });
    node.filter(predicates);
}

/// Whether it is plain that no term of these predicates can pass `op`.
fn stops(op: &Op, predicates: &[Expr]) -> bool {
    match op {
        Op::Aggregate { keys, .. } => Expr::ids_in(predicates).is_disjoint(&keys.iter().map(|key| key.0).collect()),
        _ => matches!(op, Op::Scan { .. } | Op::Shared { .. } | Op::Broadcast(_) | Op::Slice(_) | Op::RowIndex(_)),
    }
}

/// Takes out the predicates whose columns pass a test.
fn extract(predicates: &mut Vec<Expr>, mut can_move: impl FnMut(&Ids) -> bool) -> Vec<Expr> {
    predicates.extract_if(.., |predicate| can_move(&predicate.ids())).collect()
}

/// Takes out the predicates that keep or drop whole groups.
fn on_keys(predicates: &mut Vec<Expr>, keys: impl Iterator<Item = Id>, catalog: &Catalog) -> Vec<Expr> {
    let keys: Ids = keys.collect();
    let is_exact = |&id: &Id| catalog.has_exact_equality(&catalog.field(id));
    let can_move = |predicate: &mut Expr| {
        let reads = predicate.ids();
        !reads.is_empty() && reads.is_subset(&keys) && reads.iter().all(is_exact)
    };
    predicates.extract_if(.., can_move).collect()
}

fn inlined(predicate: &Expr, values: &[Definition]) -> Expr {
    predicate.replacing(|id| values.iter().find(|value| value.0 == id).map(|value| value.1.clone()))
}

/// The predicates for each input, from those `above` the join and from its own.
fn through_join(join: &mut Join, inputs: &mut [Node], above: &mut Vec<Expr>, catalog: &mut Catalog) -> [Vec<Expr>; 2] {
    use JoinKind::*;
    let right = inputs[1].columns();
    let is_left = |reads: &Ids| reads.is_disjoint(&right);
    let is_right = |reads: &Ids| reads.is_subset(&right);
    let terms = take(&mut join.predicates).into_iter().flat_map(|predicate| predicate.operands_of("and_kleene"));
    let (checked, mut own): (Vec<Expr>, Vec<Expr>) = terms.partition(|term| catalog.can_fail(term));
    if join.kind == Inner {
        own.append(above);
    }
    // A row can be dropped early by a filter if its side is never made null, and by the join's own predicate if it
    // needs a match to come out.
    let (mut to_left, mut to_right) = (Vec::new(), Vec::new());
    match join.kind {
        Left | Semi | Anti => to_left = extract(above, is_left),
        Right => to_right = extract(above, is_right),
        Inner | Full => {}
    }
    if matches!(join.kind, Inner | Right | Semi) {
        to_left.extend(extract(&mut own, is_left));
        to_left.extend(own.iter().filter_map(|predicate| implied(predicate, is_left)));
    }
    if matches!(join.kind, Inner | Left | Semi | Anti) {
        to_right.extend(extract(&mut own, is_right));
        to_right.extend(own.iter().filter_map(|predicate| implied(predicate, is_right)));
    }
    if join.keys.is_empty() {
        join.nulls_equal = false;
    }
    for predicate in own {
        match as_keys(&predicate, &right, catalog).filter(|_| !join.nulls_equal) {
            Some([left, right]) => {
                join.keys.push((inputs[0].compute([&left], catalog)[0], inputs[1].compute([&right], catalog)[0]))
            }
            None => join.predicates.push(predicate),
        }
    }
    join.predicates.extend(checked);
    [to_left, to_right]
}

/// What `(a & x) | (b & y)` says of one side alone, if `a` and `b` are of that side: `a | b`.
fn implied(predicate: &Expr, is_of_side: impl Fn(&Ids) -> bool) -> Option<Expr> {
    let of_side = |branch: Expr| {
        branch.operands_of("and_kleene").into_iter().filter(|term| is_of_side(&term.ids())).reduce(|all, one| all & one)
    };
    let branches = predicate.operands_of("or_kleene").into_iter().map(of_side).collect::<Option<Vec<_>>>()?;
    branches.into_iter().reduce(|any, one| any | one)
}

/// The left and the right key that an equality amounts to.
fn as_keys(predicate: &Expr, right: &Ids, catalog: &Catalog) -> Option<[Expr; 2]> {
    let [one, other] = predicate.arguments() else { return None };
    let side = |value: &Expr| match value.ids() {
        reads if reads.is_empty() => None,
        reads => (reads.is_subset(right) || reads.is_disjoint(right)).then(|| reads.is_subset(right)),
    };
    let (left, right) = match (predicate.calls("equal"), side(one)?, side(other)?) {
        (true, false, true) => (one, other),
        (true, true, false) => (other, one),
        _ => return None,
    };
    // NaN matches itself as a key, but is not equal to itself.
    catalog
        .as_keys(left, right)
        .ok()
        .filter(|keys| keys.iter().all(|key| catalog.has_exact_equality(key) && !catalog.can_fail(key)))
}
