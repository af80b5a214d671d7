//! Passes that rewrite a logical plan. None knows of devices, so every device runs the same plan.
//!
//! No pass may change a value, or let a function that can fail see a row that it would not have seen. The order of a
//! join's rows may change, unless the query asks for one.

mod alike;
mod estimate;
mod join_order;
mod measure;
mod probe_first;
mod prune;
mod pushdown;
mod reduce;
mod sample;
mod skipping;
mod top_k;

pub(crate) use prune::prune;
pub(crate) use skipping::skipping_by;
use twinarrow_device::Result;

use crate::catalog::Catalog;
use crate::logical::{Logical, Node};

/// It fails only if a device does, while it is asked for a sample.
pub(crate) fn optimise(plan: &mut Logical) -> Result<()> {
    plan.rewrite(|catalog, node| pushdown::push_filters(node, catalog));
    plan.rewrite(|_, node| top_k::fuse_limits(node));
    measure::measure(plan)?;
    with_estimates(plan, join_order::order_joins);
    alike::share_alike(plan);
    reduce::reduce_inputs(plan);
    with_estimates(plan, probe_first::probe_first);
    plan.rewrite(|catalog, node| skipping::use_statistics(node, catalog));
    plan.catalog.is_optimised = true;
    Ok(())
}

/// Runs a pass that returns a node's estimated rows, and needs those of the shared subplans.
fn with_estimates(plan: &mut Logical, pass: fn(&mut Node, &Catalog, &[f64]) -> f64) {
    let mut shared_rows = Vec::new();
    plan.rewrite(|catalog, node| shared_rows.push(pass(node, catalog, &shared_rows)));
}
