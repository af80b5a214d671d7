//! Rounding of floats, integers and decimals.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_array::UInt64Array;
use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Type, V};
use twinarrow_kernels::{Builder, Lane, Vector, row};

use crate::call::{Call, plain, result};
use crate::decimal::{Digits, Layout, power_of_ten};
use crate::number::cast::{outside, range, resize_float, wrap};
use crate::number::comparison::{Relation, relate};
use crate::number::round::{EXACT_DIGITS, Rounding, double_to_places, float_to_multiple, to_whole, word_to_multiple};
use crate::promotion::is_computable;
use crate::{Function, Operand, OptionField, OptionsClass, TypeName, Value};

const X: &[&str] = &["x"];
const ROUND_MODE: OptionField =
    OptionField::choice("round_mode", Rounding::NAMES, "Which way to round. The half modes round to the nearest.");

static ROUND_OPTIONS: OptionsClass = OptionsClass {
    name: "RoundOptions",
    positional: 2,
    fields: &[OptionField::integer("ndigits", 0, "How many digits to keep after the point."), ROUND_MODE],
};
static BINARY_OPTIONS: OptionsClass = OptionsClass { name: "RoundBinaryOptions", positional: 1, fields: &[ROUND_MODE] };
static MULTIPLE_OPTIONS: OptionsClass = OptionsClass {
    name: "RoundToMultipleOptions",
    positional: 2,
    fields: &[OptionField::float("multiple", 1.0, "A positive number, which is cast to the type of x."), ROUND_MODE],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("floor", X, "Round down to a whole number.", |call| whole(call, "down")),
    Function::rows("ceil", X, "Round up to a whole number.", |call| whole(call, "up")),
    Function::rows("trunc", X, "Round towards zero to a whole number.", |call| whole(call, "towards_zero")),
    Function::rows("round", X, "Round to a number of digits after the point.", |call| {
        let [x] = call.arguments();
        to_places(call, &x, Places::Known(call.settings.integer("ndigits")), chosen_mode(call))
    })
    .with_options(&ROUND_OPTIONS),
    Function::rows("round_binary", &["x", "s"], "Round to s digits after the point.", round_binary)
        .with_options(&BINARY_OPTIONS),
    Function::rows("round_to_multiple", X, "Round to a multiple of a number.", round_to_multiple)
        .with_options(&MULTIPLE_OPTIONS),
];

fn chosen_mode(call: &Call) -> Rounding {
    Rounding::named(call.settings.text("round_mode"))
}

fn whole(call: &mut Call, mode: &str) -> Result<Vector> {
    let [mut x] = call.arguments();
    if x.data_type().is_integer() {
        x = Operand::Rows(call.cast(&x, &DataType::Float64)?);
    }
    to_places(call, &x, Places::Known(0), Rounding::named(mode))
}

fn round_binary(call: &mut Call) -> Result<Vector> {
    let ([x, places], rounding) = (call.arguments(), chosen_mode(call));
    if !places.data_type().is_null() && (x.data_type().is_null() || !is_computable(places.data_type())) {
        return Err(call.no_kernel());
    }
    let places = match places.exactly_as(&DataType::Int32) {
        Some(Operand::Literal(known)) => Places::Known(known.value().map_or(0, Value::bits) as i64),
        _ => Places::PerRow(call.lane(&places, &DataType::Int32)?),
    };
    if *x.data_type() != DataType::Float32 {
        return to_places(call, &x, places, rounding);
    }
    // Unlike `round`, pyarrow's `round_binary` scales a float32 as a double.
    let double = Operand::Rows(call.cast(&x, &DataType::Float64)?);
    let rounded = to_places(call, &double, places, rounding)?.form.lanes()[0];
    Ok(plain(DataType::Float32, resize_float(call.builder, rounded, Type::F32)))
}

fn to_places(call: &mut Call, x: &Operand, places: Places, rounding: Rounding) -> Result<Vector> {
    let data_type = x.data_type();
    if let Some(layout) = Layout::of(data_type) {
        let coarsest = i64::from(layout.scale - layout.precision + 1);
        let too_coarse = places.below(call.builder, coarsest);
        call.fail(
            too_coarse,
            format_args!("Rounding to fewer than {coarsest} digits does not fit {}", TypeName(data_type)),
        );
        let scale = i64::from(layout.scale);
        let word = |index: usize, digits: i64| power_of_ten((scale - digits) as i32)[index];
        let count = if data_type.is_integer() { 1 } else { layout.words() };
        let words =
            (0..count).map(|index| places.look_up(call.builder, coarsest..=scale, |digits| word(index, digits)));
        let multiple = words.collect::<Result<Vec<_>>>()?;
        return exact_to_multiple(call, x, &multiple, rounding);
    }
    let float = match data_type {
        DataType::Null => return call.vector(x),
        DataType::Float32 | DataType::Float64 => call.lane(x, data_type)?,
        _ => return Err(call.no_kernel()),
    };
    if let Places::Known(0) = places {
        return Ok(plain(data_type.clone(), to_whole(call.builder, float, rounding)));
    }
    let infinite = i64::from(f64::MAX_10_EXP) + 1;
    let power = |digits: i64| format!("1e{}", digits.abs()).parse().map_or(0, f64::to_bits);
    if let (Places::Known(digits @ 1..=EXACT_DIGITS), Type::F64) = (places, float.element) {
        let rounded = double_to_places(call.builder, float, f64::from_bits(power(digits)), rounding);
        return Ok(unless_overflow(call, data_type, rounded));
    }
    let factor = places.look_up(call.builder, -infinite..=infinite, power)?.reinterpret(Type::F64);
    let step = (resize_float(call.builder, factor, float.element), places.below(call.builder, 0));
    let rounded = float_to_multiple(call.builder, float, step, rounding);
    Ok(unless_overflow(call, data_type, rounded))
}

fn round_to_multiple(call: &mut Call) -> Result<Vector> {
    let ([x], rounding, multiple) = (call.arguments(), chosen_mode(call), call.settings.scalar("multiple"));
    let data_type = x.data_type();
    if data_type.is_null() {
        return call.vector(&x);
    } else if !is_computable(data_type) {
        return Err(call.no_kernel());
    } else if multiple.value().is_none() {
        return Err(Error::Invalid("Rounding multiple must be non-null and valid".into()));
    }
    let multiple = Operand::Rows(call.cast(&Operand::Literal(multiple.clone()), data_type)?);
    let (lanes, sign) = if data_type.is_decimal() {
        let digits = Digits::of(call, &multiple)?;
        (digits.lanes(), digits.sign(call.builder))
    } else {
        let lanes = call.vector(&multiple)?.form.lanes();
        (lanes.clone(), lanes[0])
    };
    let zero = call.builder.constant_bits(sign.element, 0);
    let positive = relate(call.builder, Relation::Less, zero, sign);
    let invalid = call.builder.not(positive);
    call.fail(invalid, "Rounding multiple must be positive");
    if !data_type.is_floating() {
        return exact_to_multiple(call, &x, &lanes, rounding);
    }
    let float = call.lane(&x, data_type)?;
    let rounded = float_to_multiple(call.builder, float, (lanes[0], Lane::TRUE), rounding);
    Ok(unless_overflow(call, data_type, rounded))
}

/// Rounds an integer or a decimal to a multiple of as many words.
fn exact_to_multiple(call: &mut Call, x: &Operand, multiple: &[Lane], rounding: Rounding) -> Result<Vector> {
    let data_type = x.data_type();
    if data_type.is_decimal() {
        let (digits, overflow) = Digits::of(call, x)?.rounded(call.builder, multiple, rounding);
        call.fail(overflow, format_args!("Rounded value does not fit in precision of {}", TypeName(data_type)));
        return Ok(result(data_type.clone(), digits.stored(call.builder, data_type)));
    }
    let lane = call.lane(x, data_type)?;
    let [word, multiple] = [lane, multiple[0]].map(|lane| call.builder.widen(lane));
    let [word, past_word] = word_to_multiple(call.builder, word, multiple, rounding);
    let past_type = outside(call.builder, word, range(lane.element));
    let rounded = [wrap(call.builder, word, lane.element), call.builder.or(past_word, past_type)];
    Ok(unless_overflow(call, data_type, rounded))
}

fn unless_overflow(call: &mut Call, data_type: &DataType, [value, overflow]: [Lane; 2]) -> Vector {
    call.fail(overflow, "overflow occurred during rounding");
    plain(data_type.clone(), value)
}

/// How many digits to keep after the point.
#[derive(Clone, Copy)]
enum Places {
    Known(i64),
    /// An `i32` lane.
    PerRow(Lane),
}

impl Places {
    fn below(self, builder: &mut Builder, bound: i64) -> Lane {
        match self {
            Self::Known(places) if places < bound => Lane::TRUE,
            Self::Known(_) => Lane::FALSE,
            Self::PerRow(lane) => outside(builder, lane, bound.into()..=i32::MAX.into()),
        }
    }

    /// The `word` of the number of digits, which is first brought into `range`.
    fn look_up(self, builder: &mut Builder, range: RangeInclusive<i64>, word: impl Fn(i64) -> u64) -> Result<Lane> {
        let (first, last) = (*range.start(), *range.end());
        match self {
            Self::Known(places) => Ok(builder.literal(word(places.clamp(first, last)))),
            Self::PerRow(lane) => {
                let words = Arc::new(UInt64Array::from_iter_values(range.map(word)));
                let table = builder.table(Column::from_arrow(&DataType::UInt64, &[words])?);
                let [first, last] = [first, last].map(|bound| builder.constant(bound as i32));
                let index = builder.map(row!(position), &[lane, first, last]);
                Ok(builder.decoded(table, Some(index)).form.lanes()[0])
            }
        }
    }
}

#[inline(always)]
fn position<M: Machine>(places: V<M, i32>, first: V<M, i32>, last: V<M, i32>) -> V<M, u64> {
    (places.max(first).min(last) - first).cast()
}
