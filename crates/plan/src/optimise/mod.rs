//! Passes that rewrite a logical plan. None knows of devices, so every device runs the same plan.
//!
//! No pass may change a value, or let a function that can fail see a row that it would not have seen. The order of a
//! join's rows may change, unless the query asks for one.

mod estimate;
mod join_order;
mod prune;
mod pushdown;
mod reduce_groups;
mod skipping;
mod top_k;

pub(crate) use prune::prune;

use crate::logical::Logical;

pub(crate) fn optimise(plan: &mut Logical) {
    plan.rewrite(|catalog, node| pushdown::push_filters(node, catalog));
    plan.rewrite(|_, node| top_k::fuse_limits(node));
    let mut shared_rows = Vec::new();
    plan.rewrite(|catalog, node| shared_rows.push(join_order::order_joins(node, catalog, &shared_rows)));
    shared_rows.truncate(plan.shared.len());
    reduce_groups::reduce_groups(plan, shared_rows);
    plan.rewrite(|catalog, node| skipping::use_statistics(node, catalog));
}
