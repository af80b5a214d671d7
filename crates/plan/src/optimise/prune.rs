//! Drops the columns that nothing reads, and records those that each node must keep.

use crate::logical::{Definition, Ids, Logical, Node, Op};
use crate::{Expr, recurse};

pub(crate) fn prune(plan: &mut Logical) {
    let mut shared = vec![Ids::new(); plan.shared.len()];
    keep(&mut plan.root, plan.outputs.iter().filter_map(Expr::id).collect(), &mut shared);
    // A shared subplan is read only by the root and by later ones.
    while let Some(wanted) = shared.pop() {
        keep(&mut plan.shared[shared.len()], wanted, &mut shared);
    }
}

/// `wanted` may also hold columns that `node` does not have.
fn keep(node: &mut Node, wanted: Ids, shared: &mut [Ids]) {
    while drop_unwanted(&mut node.op, &wanted) {
        node.pop();
    }
    if let Op::Shared { index, columns } = &node.op {
        shared[*index].extend(columns.iter().map(|(_, original)| original));
    }
    let (defined, passed_on) = (node.op.defined(), node.op.inputs_passed_on());
    let mut below = node.op.reads();
    below.extend(wanted.iter().filter(|_| passed_on > 0));
    defined.iter().for_each(|id| _ = below.remove(id));
    // The first input is usually the deepest, so it is not asked for what the others have.
    if let Some((first, others)) = node.inputs.split_first_mut() {
        recurse(|| {
            for other in others {
                keep(other, below.clone(), shared);
                other.kept.iter().for_each(|id| _ = below.remove(id));
            }
            keep(first, below, shared);
        });
    }
    let inherited = node.inputs.iter().take(passed_on).flat_map(|input| input.kept.iter().copied());
    node.kept = inherited.chain(defined).filter(|id| wanted.contains(id)).collect();
    node.kept.sort_unstable();
}

/// Returns whether the operator then does nothing.
fn drop_unwanted(op: &mut Op, wanted: &Ids) -> bool {
    match op {
        Op::Scan { columns, .. } => columns.retain(|(id, _)| wanted.contains(id)),
        Op::Shared { columns, .. } => columns.retain(|(id, _)| wanted.contains(id)),
        Op::Concat(columns) => columns.retain(|(id, _)| wanted.contains(id)),
        Op::Aggregate { calls, .. } => calls.retain(|(id, _)| wanted.contains(id)),
        Op::Compute(values) => {
            keep_used(values, wanted);
            return values.is_empty();
        }
        Op::Broadcast(calls) | Op::Window(calls) => {
            calls.retain(|(id, _)| wanted.contains(id));
            return calls.is_empty();
        }
        Op::RowIndex(id) => return !wanted.contains(id),
        Op::Reshape { calls, outputs } => {
            // Any output may decide the number of rows, but one is enough of those that are the input's own.
            let is_passed = |value: &Expr| value.id().is_some_and(|id| !calls.iter().any(|(call, _)| *call == id));
            let first = outputs.iter().find(|(_, value)| is_passed(value)).map(|(id, _)| *id);
            outputs.retain(|(id, value)| wanted.contains(id) || !is_passed(value) || first == Some(*id));
        }
        _ => {}
    }
    false
}

/// Keeps the wanted values, and the earlier ones that those read.
fn keep_used(values: &mut Vec<Definition>, wanted: &Ids) {
    if values.iter().all(|(id, _)| wanted.contains(id)) {
        return;
    }
    let mut used = wanted.clone();
    for (id, value) in values.iter().rev() {
        if used.contains(id) {
            used.extend(value.ids());
        }
    }
    values.retain(|(id, _)| used.contains(id));
}
