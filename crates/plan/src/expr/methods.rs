//! Operators, and Polars' spellings of the common functions. [`Expr::call`] reaches the rest.

use std::ops;

use arrow_schema::DataType;
use twinarrow_functions::{OptionKind, Options, Scalar, lookup};

use super::{Expr, lit};

impl<T: Into<Scalar>> From<T> for Expr {
    fn from(value: T) -> Self {
        lit(value)
    }
}

macro_rules! methods {
    ($($method:ident($($other:ident),*) => $function:literal $(, $option:ident = $value:literal)*;)*) => {
        impl Expr {$(
            #[doc = concat!("The function `", $function, "`", $(", with `", stringify!($option = $value), "`",)* ".")]
            pub fn $method(self, $($other: impl Into<Self>),*) -> Self {
                Self::builtin($function, [self, $($other.into()),*], Options::default()$(.with(stringify!($option), $value))*)
            }
        )*}
    };
}

methods! {
    eq(other) => "equal";
    ne(other) => "not_equal";
    lt(other) => "less";
    le(other) => "less_equal";
    gt(other) => "greater";
    ge(other) => "greater_equal";
    abs() => "abs_checked";
    sqrt() => "sqrt";
    is_null() => "is_null";
    is_not_null() => "is_valid";
    is_nan() => "is_nan";
    sum() => "sum";
    mean() => "mean";
    min() => "min";
    max() => "max";
    count() => "count";
    filter(predicate) => "filter";
    drop_nulls() => "drop_null";
    n_unique() => "count_distinct", mode = "all";
    median() => "quantile_value", interpolation = "linear";
    first() => "first", skip_nulls = false;
    last() => "last", skip_nulls = false;
    arg_min() => "arg_min";
    arg_max() => "arg_max";
    cum_sum() => "cum_sum";
    cum_prod() => "cum_prod";
    cum_min() => "cum_min";
    cum_max() => "cum_max";
}

/// Hands the macro `$implement` the function behind each of Rust's operators.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_operator {
    ($implement:ident) => {
        $implement! {
            Add<T>::add(other) => "add_checked";
            Sub<T>::sub(other) => "subtract_checked";
            Mul<T>::mul(other) => "multiply_checked";
            Div<T>::div(other) => "divide_checked";
            BitAnd<T>::bitand(other) => "and_kleene";
            BitOr<T>::bitor(other) => "or_kleene";
            BitXor<T>::bitxor(other) => "xor";
            Neg::neg() => "negate_checked";
            Not::not() => "invert";
        }
    };
}

macro_rules! operators {
    ($($operator:ident $(<$other_type:ident>)?::$method:ident($($other:ident)?) => $function:literal;)*) => {$(
        impl$(<$other_type: Into<Expr>>)? ops::$operator$(<$other_type>)? for Expr {
            type Output = Self;

            fn $method(self $(, $other: T)?) -> Self {
                Self::builtin($function, [self $(, $other.into())?], Options::default())
            }
        }
    )*};
}

for_each_operator!(operators);

impl Expr {
    /// The values as another type. A safe cast is an error where it would change a value.
    pub fn cast(self, target: DataType, safe: bool) -> Self {
        Self::builtin("cast", [self], cast_options(target, safe))
    }

    /// Whether each value is from `low` to `high`, both included.
    pub fn is_between(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        self.clone().ge(low) & self.le(high)
    }

    /// The values, with `value` in place of each null.
    pub fn fill_null(self, value: impl Into<Self>) -> Self {
        Self::builtin("coalesce", [self, value.into()], Options::default())
    }

    /// The number of nulls.
    pub fn null_count(self) -> Self {
        Self::builtin("count", [self], Options::default().with("mode", "only_null"))
    }

    /// The number of rows, nulls included.
    pub fn len(self) -> Self {
        Self::builtin("count", [self], Options::default().with("mode", "all"))
    }

    /// The value `n` rows before each, or after it if `n` is negative.
    pub fn shift(self, n: i64) -> Self {
        Self::builtin("shift", [self], Options::default().with("n", n))
    }

    /// Each value less the one `n` rows before it.
    pub fn diff(self, n: i64) -> Self {
        Self::builtin("pairwise_diff_checked", [self], Options::default().with("period", n))
    }

    /// The variance, whose divisor is the count less `ddof`.
    pub fn var(self, ddof: i64) -> Self {
        Self::builtin("variance", [self], Options::default().with("ddof", ddof))
    }

    /// The square root of [`var`](Self::var).
    pub fn std(self, ddof: i64) -> Self {
        Self::builtin("stddev", [self], Options::default().with("ddof", ddof))
    }
}

/// The covariance of the rows where neither is null. Its divisor is their number less `ddof`.
pub fn cov(a: Expr, b: Expr, ddof: i64) -> Expr {
    Expr::builtin("covariance", [a, b], Options::default().with("ddof", ddof))
}

/// Pearson's correlation of the rows where neither is null.
pub fn corr(a: Expr, b: Expr) -> Expr {
    Expr::builtin("correlation", [a, b], Options::default())
}

/// The options of a cast that allows no change of value, or every kind.
pub fn cast_options(target: DataType, safe: bool) -> Options {
    let fields = lookup("cast").ok().and_then(|cast| cast.options).expect("cast has options").fields;
    let allowances = fields.iter().filter(|field| field.kind == OptionKind::Bool && !safe);
    allowances.fold(Options::default().with("target_type", target), |options, field| options.with(field.name, true))
}

/// Begins a choice among values. A branch that a row does not take cannot fail on that row.
pub fn when(condition: impl Into<Expr>) -> When {
    Then { branches: Vec::new() }.when(condition)
}

/// A choice whose last condition has no value yet.
#[derive(Clone, Debug)]
pub struct When {
    earlier: Then,
    condition: Expr,
}

/// A choice that can take another branch, or end.
#[derive(Clone, Debug)]
pub struct Then {
    branches: Vec<(Expr, Expr)>,
}

impl When {
    /// The value of the rows for which this is the first true condition.
    pub fn then(mut self, value: impl Into<Expr>) -> Then {
        self.earlier.branches.push((self.condition, value.into()));
        self.earlier
    }
}

impl Then {
    /// A condition for the rows that remain.
    pub fn when(self, condition: impl Into<Expr>) -> When {
        When { earlier: self, condition: condition.into() }
    }

    /// The value of the rows for which every condition is false or null.
    pub fn otherwise(self, value: impl Into<Expr>) -> Expr {
        self.branches.into_iter().rfold(value.into(), |otherwise, (condition, value)| {
            let (name, holds) = (value.shared_name(), condition.clone() & condition.is_not_null());
            Expr::builtin("if_else", [holds, value, otherwise], Options::default()).alias(name)
        })
    }
}
