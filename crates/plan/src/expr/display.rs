//! Expressions as text.

use std::fmt;

use arrow_cast::display::array_value_to_string;
use twinarrow_functions::{Function, OptionValue, Options, Scalar, TypeName};

use super::{Expr, Fold, Term};
use crate::SortKey;

/// Longer arguments are elided. Written out, an expression that shares its parts can be exponentially long.
const LONGEST_ARGUMENT: usize = 200;

const OPERATORS: [(&str, &str); 12] = [
    ("add_checked", "+"),
    ("subtract_checked", "-"),
    ("multiply_checked", "*"),
    ("divide_checked", "/"),
    ("equal", "=="),
    ("not_equal", "!="),
    ("less", "<"),
    ("less_equal", "<="),
    ("greater", ">"),
    ("greater_equal", ">="),
    ("and_kleene", "&"),
    ("or_kleene", "|"),
];

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Fold::default().run(self, text))
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.column() == Some(self.name()) { write!(f, "{self}") } else { write!(f, "{} = {self}", self.name()) }
    }
}

fn text(expr: &Expr, mut arguments: Vec<String>) -> String {
    arguments.iter_mut().filter(|text| text.len() > LONGEST_ARGUMENT).for_each(|text| *text = "...".into());
    match expr.term() {
        Term::Column(name) => name.to_string(),
        Term::Literal(value) | Term::Weak(value) => literal(value),
        Term::Field(id) => format!("#{}", id.0),
        Term::Among(_) => format!("({}) is among the keys to join", arguments.join(", ")),
        Term::Over(function, options, _) => {
            let window = expr.window();
            let order = arguments.split_off(window.arguments.len() + window.keys.len());
            let mut over = arguments.split_off(window.arguments.len());
            let ordered = |(by, key): (String, SortKey)| {
                format!("order by {by}{}", if key.descending { " descending" } else { "" })
            };
            over.extend(order.into_iter().zip(window.order()).map(ordered));
            format!("{} over ({})", call(function, arguments, options), over.join(", "))
        }
        Term::Call(function, options) => match OPERATORS.iter().find(|(name, _)| *name == function.name) {
            Some((_, symbol)) => format!("({} {symbol} {})", arguments[0], arguments[1]),
            None => call(function, arguments, options),
        },
    }
}

fn call(function: &Function, mut arguments: Vec<String>, options: &Options) -> String {
    arguments.extend(options.iter().map(|(name, value)| format!("{name}={}", option(value))));
    format!("{}({})", function.name, arguments.join(", "))
}

fn literal(value: &Scalar) -> String {
    match value.to_arrow().ok().and_then(|array| array_value_to_string(&array, 0).ok()) {
        _ if value.value().is_none() => "null".into(),
        Some(text) if value.data_type().is_string() => format!("{text:?}"),
        Some(text) => text,
        None => format!("<{}>", TypeName(value.data_type())),
    }
}

fn option(value: &OptionValue) -> String {
    match value {
        OptionValue::Unset => "none".into(),
        OptionValue::Bytes(bytes) => bytes.escape_ascii().to_string(),
        OptionValue::Scalar(value) => literal(value),
        OptionValue::Array(values) => format!("<{} values>", values.0.len()),
        OptionValue::List(items) => format!("[{}]", items.iter().map(option).collect::<Vec<_>>().join(", ")),
        OptionValue::Bool(flag) => flag.to_string(),
        OptionValue::Int(number) => number.to_string(),
        OptionValue::Text(text) => text.to_string(),
        OptionValue::Type(data_type) => TypeName(data_type).to_string(),
        OptionValue::Field(field) => TypeName(field.data_type()).to_string(),
        OptionValue::SortKeys(keys) => format!("{keys:?}"),
    }
}
