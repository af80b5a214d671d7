//! The physical optimiser rules.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinType, not_impl_err};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};

use crate::fragment::Fragment;
use crate::regroup::regrouped;
use crate::translate::window::{self, Callee};
use crate::{Placement, Plan, Scope, TwinarrowExec};

/// Puts operators in the forms that the engine takes, before DataFusion adds the exchanges between them.
#[derive(Debug)]
pub struct Prepare(pub Scope);

/// Replaces the largest subtrees that the engine takes.
#[derive(Debug)]
pub struct Fuse(pub Scope, pub Placement);

impl Prepare {
    pub const NAME: &str = "twinarrow_prepare";
}

impl Fuse {
    pub const NAME: &str = "twinarrow";

    fn fuse(&self, plan: Plan) -> Result<Plan> {
        let Some(fragment) = Fragment::at(&plan, self.0) else {
            return plan.map_children(|child| self.fuse(child).map(Transformed::yes)).data();
        };
        let inputs = fragment.inputs().iter().map(|input| self.fuse(input.plan.clone())).collect::<Result<_>>()?;
        Ok(Arc::new(TwinarrowExec::new(fragment.with_inputs(inputs)?, self.1)))
    }
}

impl PhysicalOptimizerRule for Prepare {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        plan.transform_up(|node| {
            let prepared = match node.downcast_ref::<HashJoinExec>() {
                Some(join) if self.0 == Scope::Partition => unshared(join)?,
                _ => regrouped(&node, self.0)?,
            };
            Ok(prepared.map_or(Transformed::no(node), Transformed::yes))
        })
        .data()
    }

    fn name(&self) -> &str {
        Self::NAME
    }

    fn schema_check(&self) -> bool {
        true
    }
}

impl PhysicalOptimizerRule for Fuse {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        if self.0 == Scope::Partition {
            plan.apply(|node| check_sendable(node).map(|()| TreeNodeRecursion::Continue))?;
        }
        self.fuse(plan)
    }

    fn name(&self) -> &str {
        Self::NAME
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// DataFusion leaves some clauses of a window out of an encoded plan, so executors would give other answers.
fn check_sendable(node: &Plan) -> Result<()> {
    match window::calls(node).unwrap_or_default().iter().find(|call| Callee::of(call.as_ref()).is_none()) {
        Some(call) => not_impl_err!(
            "a cluster cannot run a window with FILTER or IGNORE NULLS, or one that reverses another's order: {}",
            call.name()
        ),
        None => Ok(()),
    }
}

/// Whether each partition of the right side can be joined with all of the left, knowing nothing of the others.
pub fn can_share_left(kind: JoinType) -> bool {
    matches!(kind, JoinType::Inner | JoinType::Right | JoinType::RightSemi | JoinType::RightAnti)
}

/// Partitions both sides of a join whose partitions would otherwise have to agree on which left rows they matched.
fn unshared(join: &HashJoinExec) -> Result<Option<Plan>> {
    let must = join.mode == PartitionMode::CollectLeft && !can_share_left(join.join_type) && !join.null_aware;
    must.then(|| join.builder().with_partition_mode(PartitionMode::Partitioned).recompute_properties().build_exec())
        .transpose()
}
