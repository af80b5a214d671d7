//! DataFusion's two stages of an aggregate, whose states are rounded, as one stage or as two exact ones.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::logical_expr::AggregateUDF;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion::physical_plan::projection::ProjectionExec;

use crate::totalled::Totalled;
use crate::{Plan, Scope, translate};

/// An aggregate of rows, in no stage.
struct Grouping {
    keys: PhysicalGroupBy,
    calls: Vec<Arc<AggregateFunctionExpr>>,
    filters: Vec<Option<PhysicalExprRef>>,
    input: Plan,
}

/// What to put in place of `node`, if it is the last stage of an aggregate that the engine takes.
pub fn regrouped(node: &Plan, scope: Scope) -> Result<Option<Plan>> {
    let Some((last, first)) = stages(node) else { return Ok(None) };
    let mut grouping = Grouping {
        keys: first.group_expr().clone(),
        calls: first.aggr_expr().to_vec(),
        filters: first.filter_expr().to_vec(),
        input: first.input().clone(),
    };
    let is_taken = |grouping: &Grouping| {
        let single = grouping.stage(AggregateMode::Single);
        single.is_ok_and(|single| single.schema() == node.schema() && translate::takes(&single, Scope::Whole))
    };
    if !is_taken(&grouping) {
        match grouping.of_columns() {
            Ok(simpler) if is_taken(&simpler) => grouping = simpler,
            _ => return Ok(None),
        }
    }
    let needs_all_rows = grouping.calls.iter().any(|call| call.is_distinct());
    match (scope, *last.mode()) {
        (Scope::Partition, mode) if !needs_all_rows => grouping.in_exact_stages(mode),
        (Scope::Partition, AggregateMode::FinalPartitioned) => grouping.stage(AggregateMode::SinglePartitioned),
        _ => grouping.stage(AggregateMode::Single),
    }
    .map(Some)
}

fn stages(node: &Plan) -> Option<(&AggregateExec, &AggregateExec)> {
    let last = node.downcast_ref::<AggregateExec>()?;
    let first = last.input().downcast_ref::<AggregateExec>()?;
    let are_stages = matches!(last.mode(), AggregateMode::Final | AggregateMode::FinalPartitioned)
        && *first.mode() == AggregateMode::Partial;
    let is_plain = first.group_expr().is_single() && first.aggr_expr().iter().all(|call| call.order_bys().is_empty());
    (are_stages && is_plain).then_some((last, first))
}

impl Grouping {
    fn stage(&self, mode: AggregateMode) -> Result<Plan> {
        self.stage_over(mode, self.keys.clone(), self.input.clone())
    }

    fn stage_over(&self, mode: AggregateMode, keys: PhysicalGroupBy, input: Plan) -> Result<Plan> {
        let (calls, filters) = (self.calls.clone(), self.filters.clone());
        Ok(Arc::new(AggregateExec::try_new(mode, keys, calls, filters, input, self.input.schema())?))
    }

    fn in_exact_stages(mut self, last: AggregateMode) -> Result<Plan> {
        let totalled = |call: &Arc<AggregateFunctionExpr>| {
            rebuilt(call, Totalled::function(call.fun().clone()), call.expressions(), &self.input)
        };
        self.calls = self.calls.iter().map(totalled).collect::<Result<_>>()?;
        self.stage_over(last, self.keys.as_final(), self.stage(AggregateMode::Partial)?)
    }

    /// The same, with its expressions computed below it. DataFusion can then compute those that the engine lacks.
    fn of_columns(&self) -> Result<Self> {
        let mut computed = Vec::new();
        let mut column = |expr: &PhysicalExprRef| {
            let (name, position) = (format!("operand_{}", computed.len()), computed.len());
            computed.push((expr.clone(), name.clone()));
            Arc::new(Column::new(&name, position)) as PhysicalExprRef
        };
        let keys = self.keys.expr().iter().map(|(key, name)| (column(key), name.clone())).collect();
        let filters = self.filters.iter().map(|filter| filter.as_ref().map(&mut column)).collect();
        let arguments =
            Vec::from_iter(self.calls.iter().map(|call| call.expressions().iter().map(&mut column).collect()));
        let input: Plan = Arc::new(ProjectionExec::try_new(computed, self.input.clone())?);
        let calls = self.calls.iter().zip(arguments).map(|(call, own)| rebuilt(call, call.fun().clone(), own, &input));
        Ok(Self { keys: PhysicalGroupBy::new_single(keys), calls: calls.collect::<Result<_>>()?, filters, input })
    }
}

fn rebuilt(
    call: &AggregateFunctionExpr,
    function: AggregateUDF,
    arguments: Vec<PhysicalExprRef>,
    input: &Plan,
) -> Result<Arc<AggregateFunctionExpr>> {
    let builder = AggregateExprBuilder::new(Arc::new(function), arguments).schema(input.schema());
    builder.alias(call.name()).with_distinct(call.is_distinct()).build().map(Arc::new)
}
