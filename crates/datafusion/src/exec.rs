//! The node that stands for a fragment in DataFusion's plan.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Statistics;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, OrderingRequirements, PhysicalExprRef};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, EvaluationType, SchedulingType};
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties, InputDistributionRequirements,
    Partitioning, PlanProperties, StatisticsArgs, StatisticsContext,
};

use crate::fragment::{Fragment, Input};
use crate::job::Work;
use crate::{Placement, Plan, Scope, parquet};

/// Some of DataFusion's operators as one fused plan. Its children are what they read.
///
/// A child that scans local Parquet files is never run, since the engine reads them itself.
#[derive(Debug)]
pub struct TwinarrowExec {
    work: Arc<Work>,
    properties: Arc<PlanProperties>,
}

impl TwinarrowExec {
    pub(crate) fn new(fragment: Fragment, device: Placement) -> Self {
        let root = fragment.root();
        let properties = match fragment.scope() {
            Scope::Partition => PlanProperties::clone(root.properties()),
            Scope::Whole => {
                let order = root.downcast_ref::<SortExec>().map(|sort| sort.expr().clone());
                let known = EquivalenceProperties::new_with_orderings(root.schema(), order);
                PlanProperties::new(
                    known,
                    Partitioning::UnknownPartitioning(1),
                    EmissionType::Final,
                    Boundedness::Bounded,
                )
            }
        };
        let properties = properties.with_evaluation_type(EvaluationType::Eager);
        let properties = properties.with_scheduling_type(SchedulingType::Cooperative).into();
        Self { work: Arc::new(Work::new(fragment, device)), properties }
    }

    pub(crate) fn fragment(&self) -> &Fragment {
        &self.work.fragment
    }

    /// Something for each input, which is told whether later rules must leave that input as it is.
    fn for_inputs<T>(&self, of: impl Fn(&Input, bool) -> T) -> Vec<T> {
        self.fragment().inputs().iter().map(|input| of(input, self.fragment().scope() == Scope::Partition)).collect()
    }
}

impl DisplayAs for TwinarrowExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, separator) = match format {
            DisplayFormatType::TreeRender => ("", "\n"),
            _ => ("TwinarrowExec: ", ", "),
        };
        write!(f, "{name}plan={}", self.fragment())?;
        match self.fragment().scope() {
            Scope::Whole => write!(f, "{separator}device={}", self.work.device),
            Scope::Partition => Ok(()),
        }
    }
}

impl ExecutionPlan for TwinarrowExec {
    fn name(&self) -> &str {
        "TwinarrowExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.fragment().inputs().iter().map(|input| &input.plan).collect()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self::new(self.fragment().with_inputs(children)?, self.work.device)))
    }

    /// Ballista gives a task all of an input that must be one partition, and only its own share of any other.
    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        InputDistributionRequirements::new(self.for_inputs(|input, is_settled| match is_settled && input.is_whole {
            true => Distribution::SinglePartition,
            false => Distribution::UnspecifiedDistribution,
        }))
    }

    fn required_input_ordering(&self) -> Vec<Option<OrderingRequirements>> {
        self.for_inputs(|input, is_settled| {
            input.plan.output_ordering().filter(|_| is_settled).cloned().map(Into::into)
        })
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        self.for_inputs(|input, is_settled| !is_settled && parquet::scan(&input.plan).is_none())
    }

    /// Its expressions are in terms of nodes that the plan no longer shows.
    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], asked: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let partition = asked.partition().filter(|_| self.fragment().scope() == Scope::Partition);
        let replaced = self.fragment().root().as_ref();
        let statistics =
            StatisticsContext::new().compute(replaced, &StatisticsArgs::new().with_partition(partition))?;
        Ok(Arc::unwrap_or_clone(statistics).to_inexact().into())
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        Ok(self.work.clone().start(partition, context))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.work.metrics.clone_inner())
    }
}
