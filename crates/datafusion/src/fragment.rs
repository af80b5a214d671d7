//! A subtree of a plan that the engine runs as one.

use std::fmt;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{Distribution, replace_children_if_necessary};

use crate::{Plan, Scope, parquet, translate};

/// DataFusion's own nodes, from a root down to the inputs. They go on saying what the result is like.
#[derive(Debug)]
pub struct Fragment {
    root: Plan,
    /// From left to right.
    inputs: Vec<Input>,
    scope: Scope,
}

/// A plan that a fragment reads.
#[derive(Debug)]
pub struct Input {
    pub plan: Plan,
    /// Whether every partition of the result needs all of it.
    pub is_whole: bool,
}

impl Fragment {
    /// The largest that starts at `root`.
    ///
    /// Inputs other than Parquet are stored before the engine starts. So the filters, projections and limits right above
    /// them stay with DataFusion, which streams through those.
    pub fn at(root: &Plan, scope: Scope) -> Option<Self> {
        if !translate::takes(root, scope) {
            return None;
        }
        let mut inputs = Vec::new();
        let requirements = root.input_distribution_requirements();
        for (child, distribution) in root.children().into_iter().zip(requirements.per_child_distributions()) {
            let is_whole = scope == Scope::Whole || matches!(distribution, Distribution::SinglePartition);
            match translate::totals_of(child).is_none().then(|| Self::at(child, scope)).flatten() {
                Some(below) => inputs.extend(
                    below.inputs.into_iter().map(|input| Input { is_whole: is_whole || input.is_whole, ..input }),
                ),
                None if stores_rows(root) || parquet::scan(child).is_some() => {
                    inputs.push(Input { plan: child.clone(), is_whole })
                }
                None => return None,
            }
        }
        Some(Self { root: root.clone(), inputs, scope })
    }

    pub fn root(&self) -> &Plan {
        &self.root
    }

    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    pub fn scope(&self) -> Scope {
        self.scope
    }

    pub fn with_inputs(&self, plans: Vec<Plan>) -> Result<Self> {
        let root = self.fold(&|input| Ok(plans[input].clone()), &|node, children| {
            replace_children_if_necessary(node.clone(), children)
        })?;
        let inputs = plans.into_iter().zip(&self.inputs).map(|(plan, old)| Input { plan, is_whole: old.is_whole });
        Ok(Self { root, inputs: inputs.collect(), scope: self.scope })
    }

    /// Makes something of each input, by number, and then of each node from what was made of its children.
    pub fn fold<T, E>(
        &self,
        input: &impl Fn(usize) -> Result<T, E>,
        node: &impl Fn(&Plan, Vec<T>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.fold_from(&self.root, &mut 0, input, node)
    }

    fn fold_from<T, E>(
        &self,
        plan: &Plan,
        next: &mut usize,
        input: &impl Fn(usize) -> Result<T, E>,
        node: &impl Fn(&Plan, Vec<T>) -> Result<T, E>,
    ) -> Result<T, E> {
        if self.inputs.get(*next).is_some_and(|input| Arc::ptr_eq(&input.plan, plan)) {
            *next += 1;
            return input(*next - 1);
        }
        let children = plan.children().into_iter().map(|child| self.fold_from(child, next, input, node));
        let children = children.collect::<Result<_, _>>()?;
        node(plan, children)
    }
}

/// As in `Aggregate(HashJoin(Filter(#0), #1))`.
impl fmt::Display for Fragment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.fold(&|input| Ok(format!("#{input}")), &|node, children| {
            Ok(format!("{}({})", node.name().replacen("Exec", "", 1).replace("(TopK)", ""), children.join(", ")))
        })?)
    }
}

fn stores_rows(node: &Plan) -> bool {
    let is_join = node.is::<HashJoinExec>() || node.is::<NestedLoopJoinExec>() || node.is::<CrossJoinExec>();
    is_join || translate::window::calls(node).is_some() || node.is::<AggregateExec>() || node.is::<SortExec>()
}
