//! DataFusion's operators and expressions in the engine's terms, with DataFusion's meaning.
//!
//! Anything unknown is an error, which leaves that node to DataFusion. Every value has the type that DataFusion gives
//! it, except that strings may have any layout.

mod aggregate;
mod cast;
mod decimal;
mod expr;
mod float;
mod function;
mod join;
mod measure;
mod relation;
pub mod window;

use std::sync::Arc;

pub use aggregate::totals_of;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::not_impl_err;
use datafusion::physical_expr::{PhysicalSortExpr, split_conjunction};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::union::UnionExec;
pub use measure::Measure;
pub use relation::{Names, Relation};
use twinarrow::{ConcatOptions, Device, Expr, Options, Table, concat, with_device};

use crate::fragment::Fragment;
use crate::{Plan, Result, Scope};

/// Whether the engine can run `node`. It is tried on inputs with no rows.
pub fn takes(node: &Plan, scope: Scope) -> bool {
    let trial = || -> Result<bool> {
        let names = Names::for_trial();
        let inputs = node.children().into_iter().map(|child| Relation::empty(&child.schema(), &names));
        let result = operator(node, inputs.collect::<Result<_>>()?, scope, &names)?.into_frame(&names).collect()?;
        let mut types = result.schema().fields().iter().zip(node.schema().fields().to_vec());
        Ok(totals_of(node).is_some() || types.all(|(own, meant)| is_same_type(own.data_type(), meant.data_type())))
    };
    let is_bounded = node.children().iter().all(|child| !child.boundedness().is_unbounded());
    is_bounded && !node.children().is_empty() && with_device(Device::Cpu, trial).unwrap_or(false)
}

/// The result of a fragment. If that has no columns, its tables have one.
pub fn run(fragment: &Fragment, inputs: Vec<Relation>) -> Result<Box<dyn Iterator<Item = Result<Table>>>> {
    let (names, scope) = (Names::default(), fragment.scope());
    let relation =
        fragment.fold(&|input| Ok(inputs[input].clone()), &|node, inputs| operator(node, inputs, scope, &names))?;
    let tables = relation.into_frame(&names).collect_batches(None)?.map(|table| Ok(table?));
    Ok(match totals_of(fragment.root()) {
        Some(stage) => {
            let totalling = aggregate::totalling(stage)?;
            Box::new(tables.map(move |rows| totalling(&rows?)))
        }
        None => Box::new(tables),
    })
}

fn operator(node: &Plan, mut inputs: Vec<Relation>, scope: Scope, names: &Names) -> Result<Relation> {
    if node.is::<UnionExec>() && scope == Scope::Whole {
        return union(inputs, names);
    }
    let (input, schema) = (inputs.remove(0), node.children()[0].schema());
    // Rows keep their order through the other operators, but a parent may rely on DataFusion's own joins and groups.
    let reordered = |relation: Relation| match node.output_ordering() {
        Some(order) if scope == Scope::Partition && totals_of(node).is_none() => sorted(relation, node, order, names),
        _ => Ok(relation),
    };
    let relation = if let Some(right) = inputs.pop() {
        reordered(join::join(node, input, right, scope, names)?)?
    } else if let Some(aggregate) = node.downcast_ref::<AggregateExec>() {
        reordered(aggregate::aggregate(aggregate, input, names)?)?
    } else if let Some(projection) = node.downcast_ref::<ProjectionExec>() {
        input.project(&schema, projection.projection_expr().expr_iter(), names)?
    } else if let Some(filter) = node.downcast_ref::<FilterExec>() {
        let row = input.row(&schema, names);
        let terms = split_conjunction(filter.predicate()).into_iter().map(|term| row.condition(term));
        let terms = terms.collect::<Result<Vec<_>>>()?;
        let frame = terms.into_iter().fold(input.frame, |frame, term| frame.filter(term));
        Relation { frame, ..input }.pick(filter.projection().as_deref())
    } else if let Some(sort) = node.downcast_ref::<SortExec>() {
        sorted(input, node, sort.expr(), names)?
    } else if let Some(calls) = window::calls(node) {
        window::windows(calls, input, &schema, names)?
    } else if node.is::<GlobalLimitExec>() || node.is::<LocalLimitExec>() {
        input
    } else {
        return unknown(node.name());
    };
    Ok(relation.limited(node.downcast_ref().map_or(0, GlobalLimitExec::skip), node.fetch()))
}

/// `order` is in terms of the output of `node`.
fn sorted(relation: Relation, node: &Plan, order: &[PhysicalSortExpr], names: &Names) -> Result<Relation> {
    let keys = relation.row(&node.schema(), names).sort_keys(order)?;
    Ok(Relation { frame: relation.frame.sort(keys), ..relation })
}

fn union(inputs: Vec<Relation>, names: &Names) -> Result<Relation> {
    let common = Vec::from_iter(inputs[0].columns.iter().map(|_| names.fresh()));
    if common.is_empty() {
        return unknown("a union of no columns");
    }
    let frames = inputs.into_iter().map(|input| {
        input.frame.select(input.columns.into_iter().zip(&common).map(|(column, name)| column.alias(Arc::clone(name))))
    });
    // Only the layouts of strings can differ.
    let frame = concat(frames, ConcatOptions { relaxed: true, diagonal: false });
    Ok(Relation { frame, columns: common.into_iter().map(twinarrow::col).collect() })
}

pub fn is_same_type(a: &DataType, b: &DataType) -> bool {
    a == b || a.is_string() && b.is_string()
}

/// One of the engine's functions.
fn call<const N: usize>(function: &str, arguments: [Expr; N]) -> Result<Expr> {
    call_with(function, arguments, Options::default())
}

fn call_with<const N: usize>(function: &str, arguments: [Expr; N], options: Options) -> Result<Expr> {
    Ok(Expr::apply(twinarrow::lookup(function)?, arguments.into(), options)?)
}

fn unknown<T>(what: impl std::fmt::Display) -> Result<T> {
    Ok(not_impl_err!("twinarrow does not translate {what}")?)
}
