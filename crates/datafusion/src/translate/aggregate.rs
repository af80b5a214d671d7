//! Aggregates, in one stage or in two with exact totals between them.

use datafusion::arrow::datatypes::DataType;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use twinarrow::{Expr, Table, Totals, col, when};

use super::expr::null;
use super::{Measure, Names, Relation, float, unknown};
use crate::totalled::Totalled;
use crate::{Plan, Result};

/// What an aggregate computes, in whichever stage.
struct Grouping {
    key_types: Vec<DataType>,
    measures: Vec<Measure>,
}

/// `node` as the first of two exact stages. Only the root of a fragment can be one, since totals are no lazy frame.
pub fn totals_of(node: &Plan) -> Option<&AggregateExec> {
    node.downcast_ref().filter(|stage: &&AggregateExec| *stage.mode() == AggregateMode::Partial && is_totalled(stage))
}

fn is_totalled(stage: &AggregateExec) -> bool {
    stage.aggr_expr().first().is_some_and(|call| Totalled::original(call.fun()).is_some())
}

/// Of a first stage, it is the rows that [`totalling`] takes.
pub fn aggregate(node: &AggregateExec, input: Relation, names: &Names) -> Result<Relation> {
    let grouping = Grouping::of(node)?;
    let results = match node.mode() {
        AggregateMode::Partial if is_totalled(node) => return grouping.operands(node, input, names),
        AggregateMode::Final | AggregateMode::FinalPartitioned if is_totalled(node) => grouping.merged(input, names)?,
        // With only keys, each stage just drops repeats.
        mode if matches!(mode, AggregateMode::Single | AggregateMode::SinglePartitioned)
            || node.aggr_expr().is_empty() =>
        {
            grouping.grouped(grouping.operands(node, input, names)?, names)?
        }
        _ => return unknown("DataFusion's own states"),
    };
    let mut columns = results.columns.into_iter();
    let mut values = grouping.restored_keys(&mut columns)?;
    for measure in &grouping.measures {
        values.push(measure.finish(&mut columns)?);
    }
    Ok(Relation::of_values(results.frame, values, names))
}

/// What makes the output of a first stage from each batch of its rows.
pub fn totalling(node: &AggregateExec) -> Result<impl Fn(&Table) -> Result<Table> + use<>> {
    let grouping = Grouping::of(node)?;
    let totals = grouping.totals()?;
    Ok(move |rows: &Table| {
        let (totals, names) = (totals.of(rows)?, Names::default());
        if !grouping.key_types.iter().any(DataType::is_floating) {
            return Ok(totals);
        }
        let Relation { frame, columns } = Relation::of_table(&totals, &names);
        let mut columns = columns.into_iter();
        let values = grouping.restored_keys(&mut columns)?.into_iter().chain(columns);
        Ok(Relation::of_values(frame, values, &names).into_frame(&names).collect()?)
    })
}

impl Grouping {
    fn of(node: &AggregateExec) -> Result<Self> {
        let (keys, rows) = (node.group_expr(), node.input_schema());
        if !keys.is_single() || node.schema().fields().is_empty() {
            return unknown("grouping sets");
        }
        let key_types = node.schema().fields()[..keys.expr().len()].iter().map(|key| key.data_type().clone()).collect();
        let measures = node.aggr_expr().iter().map(|call| Measure::of(call, &call.expressions()[0].data_type(&rows)?));
        Ok(Self { key_types, measures: measures.collect::<Result<_>>()? })
    }

    /// The keys, and then an argument for each call.
    fn operands(&self, node: &AggregateExec, input: Relation, names: &Names) -> Result<Relation> {
        let schema = node.input().schema();
        let row = input.row(&schema, names);
        let mut values = node.group_expr().expr().iter().map(|(key, _)| row.key(key)).collect::<Result<Vec<_>>>()?;
        for ((measure, call), filter) in self.measures.iter().zip(node.aggr_expr()).zip(node.filter_expr()) {
            let mut argument = measure.argument(row.value(&call.expressions()[0])?)?;
            if let Some(filter) = filter {
                argument = when(row.condition(filter)?).then(argument).otherwise(null(&measure.argument_type()));
            }
            values.extend(measure.calls.iter().map(|_| argument.clone()));
        }
        Ok(Relation::of_values(input.frame, values, names))
    }

    fn grouped(&self, Relation { frame, columns: mut keys }: Relation, names: &Names) -> Result<Relation> {
        let mut calls = Vec::new();
        for (argument, (function, options)) in keys.split_off(self.key_types.len()).into_iter().zip(self.calls()) {
            calls.push(Expr::apply(function, vec![argument], options)?.alias(names.fresh()));
        }
        let columns = keys.iter().chain(&calls).map(|column| col(column.name())).collect();
        Ok(Relation { frame: frame.group_by(keys).agg(calls), columns })
    }

    /// Runs `input`, which is the keys and the totals of first stages.
    fn merged(&self, Relation { frame, mut columns }: Relation, names: &Names) -> Result<Relation> {
        for (key, data_type) in columns.iter_mut().zip(&self.key_types) {
            *key = float::key(key.clone(), data_type)?;
        }
        let totals = Relation { frame, columns }.into_frame(names).collect()?;
        let arguments = self.measures.iter().flat_map(|measure| measure.calls.iter().map(|_| measure.argument_type()));
        Ok(Relation::of_table(&self.totals()?.finish(&totals, &Vec::from_iter(arguments))?, names))
    }

    fn calls(&self) -> impl Iterator<Item = (&'static twinarrow::Function, twinarrow::Options)> {
        self.measures.iter().flat_map(|measure| measure.calls.clone())
    }

    fn totals(&self) -> Result<Totals> {
        Ok(Totals::new(self.key_types.len(), self.calls())?)
    }

    /// Takes the keys from the front of `columns`.
    fn restored_keys(&self, columns: &mut impl Iterator<Item = Expr>) -> Result<Vec<Expr>> {
        self.key_types.iter().zip(columns).map(|(data_type, key)| float::restored(key, data_type)).collect()
    }
}
