//! Samples the sources of a plan that has large joins, for the values of their keys and the shares that filters pass.

use arrow_buffer::BooleanBuffer;
use twinarrow_device::Result;
use twinarrow_kernels::stress;

use super::estimate;
use super::sample::Sample;
use crate::catalog::Catalog;
use crate::logical::{Id, Ids, Logical, Node, Op};
use crate::{Expr, JoinKind, recurse};

/// With no source this long, a poor plan costs less than the samples would.
const LEAST_ROWS: usize = 256 << 10;

/// Fewer sampled rows than this say too little of a predicate.
const LEAST_EVIDENCE: usize = 16;

/// The keys of a source this short are taken to be distinct, which cannot be far wrong.
const FEW_ROWS: usize = 64;

pub(super) fn measure(plan: &mut Logical) -> Result<()> {
    if !is_worth_measuring(plan) {
        return Ok(());
    }
    let keys = telling_keys(plan);
    plan.shared.iter_mut().chain([&mut plan.root]).try_for_each(|node| visit(node, &keys, &mut plan.catalog))
}

/// Whether it has a long source, and joins whose lengths alone do not settle how they should run.
fn is_worth_measuring(plan: &Logical) -> bool {
    let (mut lens, mut has_join, mut has_filter) = (Vec::new(), false, false);
    for node in plan.nodes() {
        match &node.op {
            Op::Scan { source, .. } => lens.push(source.rows()),
            Op::Join(_) => has_join = true,
            Op::Filter(_) => has_filter = true,
            _ => {}
        }
    }
    let is_settled = matches!(lens[..], [one, other] if !has_filter && one.max(other) / 4 > one.min(other));
    has_join && !is_settled && lens.iter().any(|&len| len >= stress::size(LEAST_ROWS, 12))
}

/// The columns of sources whose numbers of values bear on the joins.
fn telling_keys(plan: &Logical) -> Ids {
    let rows = |id: Id| plan.catalog.source_rows(id).unwrap_or(usize::MAX);
    let mut keys = Vec::new();
    let mut pending = Vec::from_iter(plan.shared.iter().map(|node| (node, true)).chain([(&plan.root, false)]));
    while let Some((node, is_joined)) = pending.pop() {
        match &node.op {
            Op::Join(join) => {
                // The longer source's keys are taken to be among the shorter's, unless it may have to be built.
                let tells = |own: Id, other: Id| join.kind != JoinKind::Inner || rows(own) <= rows(other);
                let pairs = join.keys.iter().flat_map(|&(left, right)| [(left, right), (right, left)]);
                keys.extend(pairs.filter(|&(own, other)| tells(own, other)).map(|(own, _)| own));
            }
            Op::Aggregate { keys: own, .. } if is_joined => keys.extend(own.iter().map(|key| key.0)),
            Op::Unique { keys: own, .. } if is_joined => keys.extend(own),
            _ => {}
        }
        pending.extend(node.inputs.iter().map(|input| (input, is_joined || matches!(node.op, Op::Join(_)))));
    }
    keys.into_iter()
        .filter(|&id| rows(id) > stress::size(FEW_ROWS, 2))
        .filter_map(|id| plan.catalog.origin(id))
        .collect()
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
    if columns.is_empty() && terms.is_empty() {
        return Ok(());
    }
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
