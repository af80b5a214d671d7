//! DataFusion's aggregate functions, as calls of the engine's.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::DataType;
use datafusion::functions_aggregate::all_default_aggregate_functions;
use datafusion::logical_expr::AggregateUDF;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use twinarrow::{Expr, Function, Options, Totals, lookup};

use super::{cast, decimal, float, unknown};
use crate::Result;
use crate::totalled::Totalled;

/// A user's function may have the name of one of these.
static BUILT_IN: LazyLock<Vec<Arc<AggregateUDF>>> = LazyLock::new(all_default_aggregate_functions);

/// DataFusion's sums of integers wrap and the engine's raise, so they are summed as decimals.
const SUMMED_INTEGER: DataType = DataType::Decimal128(20, 0);

/// How to compute an aggregate: what its argument becomes, the calls of that, and what becomes of their results.
pub struct Measure {
    pub calls: Vec<(&'static Function, Options)>,
    form: Form,
    input: DataType,
    result: DataType,
}

#[derive(Clone, Copy)]
enum Form {
    Direct,
    Distinct,
    Extreme,
    IntegerSum,
    DecimalSum,
    DecimalMean { scale: i8, result: decimal::Layout },
}

impl Measure {
    pub fn of(call: &AggregateFunctionExpr, input: &DataType) -> Result<Self> {
        if call.expressions().len() != 1 || !call.order_bys().is_empty() {
            return unknown(call.name());
        }
        let function = Totalled::original(call.fun()).unwrap_or(call.fun());
        Self::new(function, call.is_distinct(), input, call.field().data_type())
    }

    pub fn new(function: &AggregateUDF, is_distinct: bool, input: &DataType, result: &DataType) -> Result<Self> {
        if !BUILT_IN.iter().any(|known| **known == *function) {
            return unknown(function.name());
        }
        let (is_double, layouts) = (*input == DataType::Float64, decimal::layout(input).zip(decimal::layout(result)));
        let (form, names): (_, &[&str]) = match function.name() {
            "count" if is_distinct => (Form::Distinct, &["count_distinct"]),
            _ if is_distinct => return unknown("this DISTINCT"),
            "count" => (Form::Direct, &["count"]),
            "min" => (Form::Extreme, &["min"]),
            "max" => (Form::Extreme, &["max"]),
            "bool_and" => (Form::Direct, &["all"]),
            "bool_or" => (Form::Direct, &["any"]),
            "sum" if is_double => (Form::Direct, &["sum"]),
            "sum" if input.is_integer() => (Form::IntegerSum, &["sum"]),
            "sum" if layouts.is_some() => (Form::DecimalSum, &["sum"]),
            "avg" if is_double => (Form::Direct, &["mean"]),
            "avg" if let Some(((_, scale), result)) = layouts => {
                (Form::DecimalMean { scale, result }, &["sum", "count"])
            }
            "var" | "var_pop" if is_double => (Form::Direct, &["variance"]),
            "stddev" | "stddev_pop" if is_double => (Form::Direct, &["stddev"]),
            other => return unknown(format_args!("{other} of {input}")),
        };
        let options = match function.name() {
            "var" | "stddev" => Options::default().with("ddof", 1),
            _ => Options::default(),
        };
        let calls = names.iter().map(|name| Ok((lookup(name)?, options.clone()))).collect::<Result<_>>()?;
        Ok(Self { calls, form, input: input.clone(), result: result.clone() })
    }

    /// What its calls take in place of DataFusion's argument.
    pub fn argument(&self, value: Expr) -> Result<Expr> {
        match self.form {
            // Unlike a group, a distinct float keeps the sign of its zero.
            Form::Extreme | Form::Distinct => float::ordered(value, &self.input),
            Form::IntegerSum => Ok(value.cast(SUMMED_INTEGER, true)),
            _ => Ok(value),
        }
    }

    pub fn argument_type(&self) -> DataType {
        match self.form {
            Form::Extreme | Form::Distinct => float::ordered_type(&self.input),
            Form::IntegerSum => SUMMED_INTEGER,
            _ => self.input.clone(),
        }
    }

    /// The types of its calls' totals.
    pub fn state_types(&self) -> impl Iterator<Item = DataType> {
        self.calls.iter().map(|(function, _)| Totals::state_type(function, &self.argument_type()))
    }

    /// Takes the results of its calls from the front of `results`.
    pub fn finish(&self, results: &mut impl Iterator<Item = Expr>) -> Result<Expr> {
        let mut next = || results.next().expect("each call has a result");
        match self.form {
            Form::Direct | Form::Distinct => Ok(next()),
            Form::Extreme => float::restored(next(), &self.input),
            Form::IntegerSum => cast::allowing("allow_int_overflow", next(), &self.result),
            Form::DecimalSum => Ok(next().cast(self.result.clone(), true)),
            Form::DecimalMean { scale, result } => {
                let sum = decimal::digits(next(), (decimal::MAX_DIGITS, scale))?;
                decimal::quotient(sum, result.1 - scale, next(), result)
            }
        }
    }
}
