//! Joins: the types of their keys, and the names of their columns.

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal256Type;
use arrow_buffer::i256;
use arrow_schema::{DataType, TimeUnit};
use twinarrow_device::{Error, Result};
use twinarrow_exec::Tolerance;
use twinarrow_functions::{Scalar, TypeName, Value};

use super::frame::{Frame, distinct, substitute};
use crate::catalog::{Catalog, decoded};
use crate::logical::{AsofJoin, Id, Join, Node, Op};
use crate::{AsofOptions, Expr, JoinKind, JoinOptions, RowOrder};

pub(super) fn join(mut left: Frame, mut right: Frame, options: &JoinOptions, catalog: &mut Catalog) -> Result<Frame> {
    let JoinOptions { kind, ref on, ref suffix, nulls_equal, order, .. } = *options;
    // A value that was computed after the join would not be null in the rows that its side lacks.
    if matches!(kind, JoinKind::Right | JoinKind::Full) {
        left.store(catalog);
    }
    right.store(catalog);
    let keys = keys(&mut left, &mut right, on, catalog)?;
    let predicates = match &options.predicate {
        Some(predicate) => {
            let refuse = |_| Err(Error::Invalid(format!("a join's predicate must be row by row, unlike {predicate}")));
            substitute(
                std::slice::from_ref(predicate),
                &side_by_side(left.columns.clone(), right.columns.clone(), suffix),
                refuse,
            )?
        }
        None => Vec::new(),
    };
    let names: Option<Vec<(&str, &str)>> = on.iter().map(|(left, right)| left.column().zip(right.column())).collect();
    let merged = names.filter(|_| options.coalesce.unwrap_or(kind != JoinKind::Full)).unwrap_or_default();
    merge_keys(&mut left, &mut right, kind, &merged)?;
    let columns = side_by_side(left.columns, right.columns, suffix);
    distinct(&columns)?;

    let mut inputs = vec![left.node, right.node];
    let mut join = Join { kind, keys, predicates, nulls_equal, is_ordered: order != RowOrder::Any };
    if order == RowOrder::Right {
        join.swap(&mut inputs);
    }
    Ok(Frame { node: Node::new(Op::Join(join), inputs), columns })
}

pub(super) fn join_asof(
    mut left: Frame,
    mut right: Frame,
    options: &AsofOptions,
    catalog: &mut Catalog,
) -> Result<Frame> {
    let AsofOptions { ref on, ref by, direction, allow_exact_matches: allows_equal, nulls_equal, .. } = *options;
    right.store(catalog);
    let mut keys = keys(&mut left, &mut right, &[by, std::slice::from_ref(on)].concat(), catalog)?;
    let nearest = keys.pop().expect("the last pair is the one to be near");
    let key_type = catalog.data_type(nearest.0)?;
    let tolerance = options.tolerance.as_ref().map(|given| tolerance(given, decoded(&key_type))).transpose()?;

    let merged = by.iter().chain((options.coalesce && on.0.column() == on.1.column()).then_some(on));
    let merged: Vec<(&str, &str)> = merged.filter_map(|(left, right)| left.column().zip(right.column())).collect();
    merge_keys(&mut left, &mut right, JoinKind::Left, &merged)?;
    let columns = side_by_side(left.columns, right.columns, &options.suffix);
    distinct(&columns)?;
    let join = AsofJoin { on: nearest, by: keys, direction, tolerance, allows_equal, nulls_equal };
    Ok(Frame { node: Node::new(Op::JoinAsof(join), vec![left.node, right.node]), columns })
}

/// Each pair of keys as columns of one type.
fn keys(left: &mut Frame, right: &mut Frame, on: &[(Expr, Expr)], catalog: &mut Catalog) -> Result<Vec<(Id, Id)>> {
    let (left_on, right_on): (Vec<Expr>, Vec<Expr>) = on.iter().cloned().unzip();
    let pairs = left.resolve(&left_on, catalog)?.into_iter().zip(right.resolve(&right_on, catalog)?);
    let pairs = pairs.map(|(left, right)| catalog.as_keys(&left, &right)).collect::<Result<Vec<_>>>()?;
    let left_keys = left.node.compute(pairs.iter().map(|pair| &pair[0]), catalog);
    Ok(left_keys.into_iter().zip(right.node.compute(pairs.iter().map(|pair| &pair[1]), catalog)).collect())
}

/// Leaves the columns that the result has, with one for each of the `merged` pairs of names.
fn merge_keys(left: &mut Frame, right: &mut Frame, kind: JoinKind, merged: &[(&str, &str)]) -> Result<()> {
    if kind == JoinKind::Full {
        for (left_name, right_name) in merged {
            let (position, other) = (left.position(left_name)?, &right.columns[right.position(right_name)?]);
            left.columns[position] = left.columns[position].clone().fill_null(other.clone());
        }
    }
    match kind {
        JoinKind::Semi | JoinKind::Anti => right.columns.clear(),
        JoinKind::Right => left.columns.retain(|column| !merged.iter().any(|(name, _)| *name == column.name())),
        _ => right.columns.retain(|column| !merged.iter().any(|(_, name)| *name == column.name())),
    }
    Ok(())
}

fn side_by_side(mut left: Vec<Expr>, right: Vec<Expr>, suffix: &str) -> Vec<Expr> {
    let width = left.len();
    for column in right {
        let is_taken = left[..width].iter().any(|known| known.name() == column.name());
        left.push(if is_taken { column.clone().alias(format!("{}{suffix}", column.name())) } else { column });
    }
    left
}

/// A distance in the units of the key, rounded down.
fn tolerance(given: &Scalar, key: &DataType) -> Result<Tolerance> {
    let nanoseconds = |unit: &TimeUnit| 1000i128.pow(TimeUnit::Nanosecond as u32 - *unit as u32);
    let tick = match key {
        DataType::Timestamp(unit, _) | DataType::Duration(unit) | DataType::Time32(unit) | DataType::Time64(unit) => {
            Some(nanoseconds(unit))
        }
        DataType::Date32 => Some(86_400 * nanoseconds(&TimeUnit::Second)),
        DataType::Date64 => Some(nanoseconds(&TimeUnit::Millisecond)),
        _ => None,
    };
    let whole = |ticks: i128| Tolerance::Integer(i256::from_i128(ticks));
    // Shifting the point of the digits is exact, where 0.29 times 100 would round down to 28.
    let number = |digits: i256, exponent: i32| {
        let exponent = exponent + scale(key) - scale(given.data_type());
        if key.is_floating() {
            return Tolerance::Float(format!("{digits}e{exponent}").parse().unwrap_or(f64::INFINITY));
        }
        let power = i256::from_i128(10).checked_pow(exponent.unsigned_abs());
        Tolerance::Integer(match exponent > 0 && digits.is_positive() {
            true => power.and_then(|power| digits.checked_mul(power)).unwrap_or(i256::MAX),
            false => power.map_or(i256::ZERO, |power| digits / power),
        })
    };
    match (given.value(), given.data_type(), tick) {
        (Some(&Value::Integer(count @ 0..)), DataType::Duration(unit), Some(tick)) => {
            Ok(whole(count * nanoseconds(unit) / tick))
        }
        (Some(&Value::Integer(count @ 0..)), of, _) if of.is_integer() && (key.is_integer() || tick.is_some()) => {
            Ok(whole(count))
        }
        (Some(&Value::Integer(digits @ 0..)), of, None) if of.is_numeric() => Ok(number(i256::from_i128(digits), 0)),
        (Some(Value::Row(row)), DataType::Decimal256(..), None)
            if let digits = row.as_primitive::<Decimal256Type>().value(0)
                && !digits.is_negative() =>
        {
            Ok(number(digits, 0))
        }
        (Some(&Value::Float64(value @ 0.0..)), _, None) => {
            Ok(shortest_digits(value).map_or(Tolerance::Float(value), |(digits, exponent)| number(digits, exponent)))
        }
        _ => Err(Error::Invalid(format!(
            "{} is not a tolerance for keys of type {}",
            Expr::typed(given.clone()),
            TypeName(key)
        ))),
    }
}

/// The digits that a finite value prints with, and the power of ten of the last.
fn shortest_digits(value: f64) -> Option<(i256, i32)> {
    let text = format!("{:e}", value.abs());
    let (mantissa, exponent) = text.split_once('e')?;
    let digits = mantissa.replace('.', "");
    Some((i256::from_string(&digits)?, exponent.parse::<i32>().ok()? + 1 - digits.len() as i32))
}

fn scale(data_type: &DataType) -> i32 {
    use DataType::*;
    match *data_type {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => scale.into(),
        _ => 0,
    }
}
