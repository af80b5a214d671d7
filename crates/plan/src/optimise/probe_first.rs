//! Lets a join that drops nearly all of a table's rows go before the filters that take longer to drop theirs.

use super::estimate;
use crate::catalog::Catalog;
use crate::logical::{Node, Op};
use crate::{Expr, JoinKind, Source, recurse};

/// The work of looking one key up, in the units of [`estimate::cost_of_dropping`].
const PROBE_COST: f64 = 6.0;

/// Returns the estimated rows of `node`.
pub(super) fn probe_first(node: &mut Node, catalog: &Catalog, shared: &[f64]) -> f64 {
    let inputs: Vec<f64> =
        recurse(|| node.inputs.iter_mut().map(|input| probe_first(input, catalog, shared)).collect());
    let rows = estimate::rows(&node.op, &inputs, shared, catalog);
    if only_drops_rows(node, &inputs, catalog)
        && rows < inputs[0]
        && let Node { op: Op::Filter(terms), inputs: beneath, .. } = &mut node.inputs[0]
        // A scan of files decodes less for being filtered at once.
        && matches!(beneath[0].op, Op::Scan { source: Source::Table(_), .. })
    {
        let cost = PROBE_COST / (1.0 - rows / inputs[0]);
        let is_slower = |term: &&Expr| {
            catalog.share(term).is_some_and(|share| estimate::cost_of_dropping(term, share, catalog) > cost)
        };
        let later = terms.split_off(terms.len() - terms.iter().rev().take_while(is_slower).count());
        if terms.is_empty() {
            node.inputs[0].pop();
        }
        node.filter(later);
    }
    rows
}

/// Whether a node is a join on one key whose probe fuses and cannot fail, so that more rows cost it no memory.
fn only_drops_rows(node: &Node, rows: &[f64], catalog: &Catalog) -> bool {
    let Op::Join(join) = &node.op else { return false };
    let fuses = match join.kind {
        JoinKind::Semi if join.predicates.is_empty() => true,
        JoinKind::Semi | JoinKind::Inner => {
            estimate::distinct_sides(join, &node.inputs, [rows[0], rows[1]], catalog)[1]
        }
        _ => false,
    };
    fuses && join.keys.len() == 1 && !join.predicates.iter().any(|predicate| catalog.can_fail(predicate))
}
