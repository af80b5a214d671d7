//! Samples the sources of a plan that has large joins, for the values of their keys and the shares that filters pass.

use arrow_buffer::BooleanBuffer;
use twinarrow_device::Result;
use twinarrow_kernels::stress;

use super::estimate;
use super::sample::Sample;
use crate::catalog::Catalog;
use crate::logical::{Id, Ids, Logical, Node, Op};
use crate::{Expr, recurse};

/// With no source this long, a poor plan costs less than the samples would.
const LEAST_ROWS: usize = 256 << 10;

/// Fewer sampled rows than this say too little of a predicate.
const LEAST_EVIDENCE: usize = 16;

pub(super) fn measure(plan: &mut Logical) -> Result<()> {
    let (mut keys, mut longest) = (Ids::new(), 0);
    let mut pending = Vec::from_iter(plan.shared.iter().map(|node| (node, true)).chain([(&plan.root, false)]));
    let mut has_join = false;
    while let Some((node, is_joined)) = pending.pop() {
        let mut note = |id: Id| keys.extend(plan.catalog.origin(id));
        match &node.op {
            Op::Scan { source, .. } => longest = source.rows().max(longest),
            Op::Join(join) => join.keys.iter().flat_map(|&(left, right)| [left, right]).for_each(note),
            Op::Aggregate { keys, .. } if is_joined => keys.iter().for_each(|key| note(key.0)),
            Op::Unique { keys, .. } if is_joined => keys.iter().copied().for_each(note),
            _ => {}
        }
        let is_join = matches!(node.op, Op::Join(_));
        has_join |= is_join;
        pending.extend(node.inputs.iter().map(|input| (input, is_joined || is_join)));
    }
    if !has_join || longest < stress::size(LEAST_ROWS, 12) {
        return Ok(());
    }
    plan.shared.iter_mut().chain([&mut plan.root]).try_for_each(|node| visit(node, &keys, &mut plan.catalog))
}

fn visit(node: &mut Node, keys: &Ids, catalog: &mut Catalog) -> Result<()> {
    match (&mut node.op, &mut node.inputs[..]) {
        (Op::Filter(predicates), [Node { op: scan @ Op::Scan { .. }, .. }]) => sample(scan, predicates, keys, catalog),
        (scan @ Op::Scan { .. }, _) => sample(scan, &mut Vec::new(), keys, catalog),
        (_, inputs) => recurse(|| inputs.iter_mut().try_for_each(|input| visit(input, keys, catalog))),
    }
}

/// Measures a scan, and puts the first `predicates` in the order that is quickest, as far as none can fail.
fn sample(scan: &Op, predicates: &mut Vec<Expr>, keys: &Ids, catalog: &mut Catalog) -> Result<()> {
    let Op::Scan { source, columns, .. } = scan else { unreachable!("it is given scans") };
    let free = predicates.iter().take_while(|predicate| !catalog.can_fail(predicate)).count();
    let terms = Vec::from_iter(predicates.drain(..free).flat_map(|predicate| predicate.operands_of("and_kleene")));
    let wanted = &Expr::ids_in(&terms) | keys;
    let columns = Vec::from_iter(columns.iter().copied().filter(|(id, _)| wanted.contains(id)));
    let sample = Sample::new(source, &columns)?;
    for &(id, _) in columns.iter().filter(|(id, _)| keys.contains(id)) {
        catalog.statistics.distinct.extend(sample.distinct(&catalog.field(id)).map(|distinct| (id, distinct)));
    }
    let terms = terms.into_iter().map(|term| (sample.passing(&term), term)).collect();
    predicates.splice(..0, in_order(terms, catalog));
    Ok(())
}

/// Takes next the term that drops rows most cheaply, and notes the share that it passes of what the others left.
fn in_order(mut terms: Vec<(Option<BooleanBuffer>, Expr)>, catalog: &mut Catalog) -> Vec<Expr> {
    let (mut ordered, mut left) = (Vec::new(), None::<BooleanBuffer>);
    loop {
        let share = |(passing, term): &(Option<BooleanBuffer>, Expr)| match (passing, &left) {
            (Some(passing), Some(left)) if left.count_set_bits() >= LEAST_EVIDENCE => {
                ratio((passing & left).count_set_bits(), left.count_set_bits())
            }
            (Some(passing), _) => ratio(passing.count_set_bits(), passing.len()),
            (None, _) => estimate::selectivity(std::slice::from_ref(term), catalog),
        };
        let costs = terms.iter().map(|term| estimate::cost_of_dropping(&term.1, share(term), catalog));
        let Some((next, _)) = costs.enumerate().min_by(|one, other| one.1.total_cmp(&other.1)) else { return ordered };
        let (share, (passing, term)) = (share(&terms[next]), terms.remove(next));
        left = left.into_iter().chain(passing).reduce(|left, passing| &left & &passing);
        catalog.statistics.shares.push((term.clone(), share));
        ordered.push(term);
    }
}

/// Never quite none or all, which a sample cannot show.
fn ratio(some: usize, all: usize) -> f64 {
    (some as f64 + 0.25) / (all as f64 + 0.5)
}
