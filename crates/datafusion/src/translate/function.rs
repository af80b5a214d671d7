//! DataFusion's scalar functions.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::DataType;
use datafusion::functions::all_default_functions;
use datafusion::logical_expr::ScalarUDF;
use datafusion::physical_expr::{PhysicalExprRef, ScalarFunctionExpr};
use twinarrow::{Expr, Options, when};

use super::expr::{Row, integer, null, text};
use super::{call, call_with, unknown};
use crate::Result;

/// A user's function may have the name of one of these.
static BUILT_IN: LazyLock<Vec<Arc<ScalarUDF>>> = LazyLock::new(all_default_functions);

impl Row<'_> {
    pub fn function(self, function: &ScalarFunctionExpr) -> Result<Expr> {
        if !BUILT_IN.iter().any(|known| **known == *function.fun()) {
            return unknown(function);
        }
        let result = function.return_type();
        let of = |name, argument| call(name, [self.value(argument)?]);
        let is = |test: fn(&DataType) -> bool, argument| self.type_of(argument).is_ok_and(|own| test(&own));
        match (function.name(), function.args()) {
            ("abs", [x]) if result.is_numeric() => of("abs_checked", x),
            (name @ ("floor" | "ceil"), [x]) if is(DataType::is_floating, x) => of(name, x),
            ("isnan", [x]) if is(DataType::is_floating, x) => of("is_nan", x),
            ("nullif", [x, y]) if !result.is_floating() => {
                let (a, b) = self.compared(x, y)?;
                Ok(when(a.clone().eq(b)).then(null(result)).otherwise(a))
            }
            ("character_length", [s]) => Ok(of("utf8_length", s)?.cast(result.clone(), true)),
            ("octet_length", [s]) => Ok(of("binary_length", s)?.cast(result.clone(), true)),
            (name @ ("starts_with" | "ends_with"), [s, end]) if let Some(end) = text(end) => self.search(name, s, end),
            ("contains", [s, part]) if let Some(part) = text(part) => self.search("match_substring", s, part),
            ("substr", [s, first]) if let Some(first @ 1..) = integer(first) => self.substring(s, first - 1, None),
            ("substr", [s, first, count])
                if let (Some(first @ 1..), Some(count @ 0..)) = (integer(first), integer(count)) =>
            {
                self.substring(s, first - 1, Some(count))
            }
            ("date_part", [part, time]) if let Some(part) = text(part) => {
                Ok(self.date_part(&part.to_lowercase(), time)?.cast(result.clone(), true))
            }
            _ => unknown(function),
        }
    }

    fn substring(self, strings: &PhysicalExprRef, start: i64, count: Option<i64>) -> Result<Expr> {
        let mut options = Options::default().with("start", start);
        if let Some(count) = count {
            options = options.with("stop", start.saturating_add(count));
        }
        call_with("utf8_slice_codeunits", [self.value(strings)?], options)
    }

    fn date_part(self, part: &str, time: &PhysicalExprRef) -> Result<Expr> {
        // The engines have different rules for zones after 2037.
        let function = match (part, self.type_of(time)?) {
            ("year" | "quarter" | "month" | "day", DataType::Date32 | DataType::Timestamp(_, None)) => part,
            ("hour" | "minute", DataType::Timestamp(_, None)) => part,
            ("week", DataType::Date32 | DataType::Timestamp(_, None)) => "iso_week",
            ("doy", DataType::Date32 | DataType::Timestamp(_, None)) => "day_of_year",
            _ => return unknown(format_args!("the date part {part}")),
        };
        call(function, [self.value(time)?])
    }
}
