//! Window functions.

use std::fmt::Debug;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::ScalarValue;
use datafusion::functions_window::all_default_window_functions;
use datafusion::logical_expr::{WindowFrame, WindowFrameBound as Bound, WindowFrameUnits};
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, SlidingAggregateWindowExpr, StandardWindowExpr};
use datafusion::physical_plan::WindowExpr;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec, WindowUDFExpr};
use twinarrow::{Expr, Function, Options, SortKey, col};

use super::expr::{Row, constant, integer, scalar};
use super::{Measure, Names, Relation, call, call_with, unknown};
use crate::{Plan, Result};

/// The partitions and the order of one call, among rows that gain a column for each step of it.
struct Window<'a> {
    rows: &'a mut Relation,
    keys: Vec<Expr>,
    order: Vec<SortKey>,
    names: &'a Names,
}

/// What a call computes.
pub enum Callee<'a> {
    Aggregate(&'a AggregateFunctionExpr),
    Function(&'a WindowUDFExpr),
}

/// The rows that an aggregate sees.
#[derive(Clone, Copy)]
enum Frame {
    Partition,
    /// Up to each row, and its peers if that is set.
    Running {
        with_peers: bool,
    },
    /// This many rows, which end at each.
    Sliding(i64),
}

pub fn windows(calls: &[Arc<dyn WindowExpr>], input: Relation, schema: &Schema, names: &Names) -> Result<Relation> {
    let (row, mut rows) = (input.row(schema, names), input.clone());
    for call in calls {
        let (mut keys, mut order) = (Vec::new(), row.sort_keys(call.order_by())?);
        for key in call.partition_by() {
            keys.push(rows.define(row.ordered(key)?, names));
        }
        order.iter_mut().for_each(|key| key.by = rows.define(key.by.clone(), names));
        let value = Window { rows: &mut rows, keys, order, names }.value(call.as_ref(), row)?;
        let column = rows.define(value, names);
        rows.columns.push(column);
    }
    Ok(rows)
}

impl Window<'_> {
    fn value(&mut self, call: &dyn WindowExpr, row: Row) -> Result<Expr> {
        match Callee::of(call) {
            Some(Callee::Aggregate(aggregate)) => self.aggregate(aggregate, frame(call.get_window_frame())?, row),
            Some(Callee::Function(function)) => self.function(function, call.field()?.data_type(), row),
            None => unknown(call.name()),
        }
    }

    fn function(&mut self, function: &WindowUDFExpr, result: &DataType, row: Row) -> Result<Expr> {
        let name = function.fun().name();
        if !all_default_window_functions().contains(function.fun()) {
            return unknown(name);
        }
        let number = match (name, function.args()) {
            ("row_number", []) => self.row_number()?,
            ("rank", []) => self.row_number().map(|number| self.among_peers(number.min()))?,
            ("dense_rank", []) => {
                let number = self.row_number()?;
                let is_first = self.among_peers(number.clone().min()).eq(number);
                self.in_order(is_first.cum_sum())
            }
            ("lag" | "lead", [value, rest @ ..]) => {
                let distance = rest.first().map_or(Some(1), integer).filter(|&distance| distance != i64::MIN);
                let fill = rest.get(1).map_or(Some(&ScalarValue::Null), constant);
                let Some((distance, fill)) = distance.zip(fill) else { return unknown(name) };
                let mut options = Options::default().with("n", if name == "lag" { distance } else { -distance });
                if !fill.is_null() {
                    options = options.with("fill_value", scalar(&fill.cast_to(result)?)?);
                }
                let value = self.define(row.value(value)?);
                return Ok(self.in_order(call_with("shift", [value], options)?));
            }
            _ => return unknown(name),
        };
        Ok(number.cast(result.clone(), true))
    }

    fn aggregate(&mut self, aggregate: &AggregateFunctionExpr, frame: Frame, row: Row) -> Result<Expr> {
        let argument = &aggregate.expressions()[0];
        let measure = Measure::of(aggregate, &row.type_of(argument)?)?;
        let argument = self.define(measure.argument(row.value(argument)?)?);
        let results =
            measure.calls.iter().map(|(function, options)| self.over(function, options, argument.clone(), frame));
        measure.finish(&mut results.collect::<Result<Vec<_>>>()?.into_iter())
    }

    fn over(&mut self, function: &'static Function, options: &Options, values: Expr, frame: Frame) -> Result<Expr> {
        Ok(match frame {
            Frame::Partition => {
                self.define(Expr::apply(function, vec![values], options.clone())?.over(self.keys.clone()))
            }
            Frame::Running { with_peers } => {
                let running = match function.name {
                    "count" => call("cum_count", [values])?,
                    "mean" => call_with("cumulative_mean", [values], Options::default().with("skip_nulls", true))?,
                    name @ ("sum" | "min" | "max") => call(&format!("cum_{name}"), [values])?,
                    other => return unknown(other),
                };
                let running = self.in_order(running);
                let running = self.in_order(call("fill_null_forward", [running])?);
                if with_peers { self.among_peers(running.last()) } else { running }
            }
            Frame::Sliding(len) => {
                let (name, values) = match function.name {
                    "count" => ("sum", values.is_not_null().cast(DataType::Int64, true)),
                    name @ ("sum" | "mean" | "min" | "max") => (name, values),
                    other => return unknown(other),
                };
                let options = Options::default().with("window_size", len).with("min_samples", 1);
                self.in_order(call_with(&format!("rolling_{name}"), [values], options)?)
            }
        })
    }

    fn row_number(&mut self) -> Result<Expr> {
        let name = self.names.fresh();
        self.rows.frame = self.rows.frame.clone().with_row_index(&*name, 0);
        Ok(self.in_order(call("cum_count", [col(name)])?))
    }

    fn in_order(&mut self, call: Expr) -> Expr {
        self.define(call.over_ordered(self.keys.clone(), self.order.clone()))
    }

    /// Peers tie in the order, so they keep the order of the rows.
    fn among_peers(&mut self, aggregate: Expr) -> Expr {
        let keys = self.keys.iter().chain(self.order.iter().map(|key| &key.by)).cloned();
        self.define(aggregate.over(keys))
    }

    fn define(&mut self, value: Expr) -> Expr {
        self.rows.define(value, self.names)
    }
}

fn frame(WindowFrame { units, start_bound, end_bound, .. }: &WindowFrame) -> Result<Frame> {
    let is_rows = *units == WindowFrameUnits::Rows;
    match (start_bound, end_bound) {
        (start, end) if start.is_unbounded() && end.is_unbounded() => Ok(Frame::Partition),
        (start, Bound::CurrentRow) if start.is_unbounded() => Ok(Frame::Running { with_peers: !is_rows }),
        (&Bound::Preceding(ScalarValue::UInt64(Some(rows))), Bound::CurrentRow) if is_rows && rows < 1 << 31 => {
            Ok(Frame::Sliding(rows as i64 + 1))
        }
        _ => unknown("this frame"),
    }
}

impl<'a> Callee<'a> {
    /// `None` if the call has `FILTER` or `IGNORE NULLS`, or has been reversed. Only its debugging text tells, so all
    /// calls are declined if that is ever worded otherwise.
    pub fn of(call: &'a dyn WindowExpr) -> Option<Self> {
        let (any, text) = (call.as_any(), |part: &dyn Debug| format!("{part:?}"));
        if let Some(standard) = any.downcast_ref::<StandardWindowExpr>() {
            let function: &WindowUDFExpr = standard.get_standard_func_expr().as_any().downcast_ref()?;
            let is_plain = text(function).ends_with("is_reversed: false, ignore_nulls: false }");
            return is_plain.then_some(Self::Function(function));
        }
        let aggregate = any.downcast_ref().map(PlainAggregateWindowExpr::get_aggregate_expr);
        let aggregate = aggregate.or(any.downcast_ref().map(SlidingAggregateWindowExpr::get_aggregate_expr))?;
        text(&call).ends_with("filter: None }").then_some(Self::Aggregate(aggregate))
    }
}

/// The calls of `node`, if it computes windows.
pub fn calls(node: &Plan) -> Option<&[Arc<dyn WindowExpr>]> {
    node.downcast_ref().map(WindowAggExec::window_expr).or(node.downcast_ref().map(BoundedWindowAggExec::window_expr))
}
