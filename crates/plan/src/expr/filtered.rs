//! Aggregates of some of the rows, such as `x.filter(p).sum()`, as aggregates of all the rows.
//!
//! A filter changes the number of rows, so it could neither fuse nor stay in step with the keys of groups.

use arrow_schema::DataType;
use twinarrow_functions::{Kind, OptionValue, Options, Scalar};

use super::{Expr, Fold, when};

/// The aggregates whose result a null does not change, unless an option says so.
const SKIP_NULLS: [&str; 24] = [
    "all",
    "any",
    "approximate_median",
    "correlation",
    "count",
    "count_distinct",
    "covariance",
    "first",
    "hash_distinct",
    "kurtosis",
    "last",
    "max",
    "mean",
    "median",
    "min",
    "min_max",
    "product",
    "quantile",
    "quantile_value",
    "skew",
    "stddev",
    "sum",
    "tdigest",
    "variance",
];

impl Expr {
    /// The same values, with the rows that an aggregate leaves out made null. Where it would see those nulls, the
    /// filter stays, unless the aggregate `is_grouped`.
    pub(crate) fn with_filters_as_masks(&self, is_grouped: bool) -> Self {
        if !self.reach().whole {
            return self.clone();
        }
        let masked = Fold::down_to(|expr| !expr.reach().whole).run(self, |expr, arguments| {
            let expr = expr.with_arguments(arguments);
            (expr.kind() == Kind::Aggregate).then(|| masked(&expr, is_grouped)).flatten().unwrap_or(expr)
        });
        masked.alias(self.shared_name())
    }
}

fn masked(aggregate: &Expr, is_grouped: bool) -> Option<Expr> {
    let (function, options) = aggregate.function()?;
    let mut mask = None;
    let values = aggregate.arguments().iter().map(|argument| unfiltered(argument, &mut mask));
    let (values, mask) = (values.collect::<Option<Vec<_>>>()?, mask?);
    let only = |value: Expr| when(mask.clone()).then(value).otherwise(Scalar::null(DataType::Null));
    let is_set = |name, value: OptionValue| options.get(name) == Some(&value);
    if function.name == "count" && is_set("mode", "all".into()) {
        return Some(only(true.into()).count());
    }
    let over_masked = aggregate.with_arguments(values.into_iter().map(only).collect());
    let sees_nulls =
        is_set("skip_nulls", false.into()) || is_set("mode", "all".into()) || is_set("mode", "only_null".into());
    if !sees_nulls && SKIP_NULLS.contains(&function.name) {
        return Some(over_masked);
    }
    // The rows that stay are a partition of their own, and any of them has the answer. A list for each would be too much.
    (is_grouped && !matches!(function.name, "hash_list" | "hash_distinct" | "index")).then(|| {
        let answer =
            Expr::builtin("first", [only(over_masked.within(std::slice::from_ref(&mask), &[]))], Options::default());
        if function.name.starts_with("count") { answer.fill_null(0i64) } else { answer }
    })
}

/// `value` for every row, if all the columns in it are filtered by one `mask`.
fn unfiltered(value: &Expr, mask: &mut Option<Expr>) -> Option<Expr> {
    Fold::down_to(|expr| !expr.reach().whole || expr.kind() != Kind::Rows).run(value, |expr, arguments| {
        let (values, keep) = match expr.arguments() {
            _ if !expr.reach().whole => return expr.is_scalar().then(|| expr.clone()),
            _ if expr.kind() == Kind::Rows => {
                return Some(expr.with_arguments(arguments.into_iter().collect::<Option<_>>()?));
            }
            [values] if expr.calls("drop_null") => (values, values.clone().is_not_null()),
            [values, keep] if expr.calls("filter") && !emits_nulls(expr) => (values, keep.clone()),
            _ => return None,
        };
        let is_in_step =
            !values.reach().whole && !keep.reach().whole && mask.get_or_insert(keep.clone()).is_same_as(&keep);
        is_in_step.then(|| values.clone())
    })
}

fn emits_nulls(filter: &Expr) -> bool {
    filter.function().is_some_and(|(_, options)| options.get("null_selection_behavior") == Some(&"emit_null".into()))
}
