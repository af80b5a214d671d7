//! Functions that pyarrow lacks, and that the meanings of other libraries are made from.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_kernels::{Form, Vector};

use super::cast::{Allow, convert};
use crate::call::{Call, result};
use crate::decimal::{Digits, rounded};
use crate::number::comparison::{Relation, relate};
use crate::types::element;
use crate::{Function, Operand, OptionField, OptionKind, OptionsClass, Scalar};

static SCALE_OPTIONS: OptionsClass = OptionsClass {
    name: "ScaleOptions",
    positional: 1,
    fields: &[OptionField::required("scale", OptionKind::Int, "How many digits the result has after the point.")],
};

static TRY_CAST_OPTIONS: OptionsClass = OptionsClass {
    name: "TryCastOptions",
    positional: 1,
    fields: &[OptionField::required("target_type", OptionKind::Type, "The type to cast to, which is not nested.")],
};

static REINTERPRET_OPTIONS: OptionsClass = OptionsClass {
    name: "ReinterpretOptions",
    positional: 1,
    fields: &[OptionField::required(
        "target_type",
        OptionKind::Type,
        "For a float, the signed integer of its width, and the reverse. For a decimal128, one with as many digits.",
    )],
};

static VALUE_AT_OPTIONS: OptionsClass = OptionsClass {
    name: "ValueAtOptions",
    positional: 1,
    fields: &[OptionField::required("value_set", OptionKind::Array, "The values to pick from.")],
};

static ENSURE_OPTIONS: OptionsClass = OptionsClass {
    name: "EnsureOptions",
    positional: 1,
    fields: &[OptionField::required("message", OptionKind::Text, "What the error says.")],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows(
        "multiply_rounded",
        &["x", "y"],
        "Multiply decimals or integers, rounding to a scale with ties to even.",
        rounded::product,
    )
    .with_options(&SCALE_OPTIONS),
    Function::rows(
        "divide_rounded",
        &["dividend", "divisor"],
        "Divide decimals or integers, rounding to a scale with ties to even.",
        rounded::quotient,
    )
    .with_options(&SCALE_OPTIONS),
    Function::rows("try_cast", &["input"], "Convert to another type, with null for what does not fit.", try_cast)
        .with_options(&TRY_CAST_OPTIONS),
    Function::rows(
        "reinterpret",
        &["input"],
        "Take the same bits, or a decimal's digits, as another type.",
        reinterpret,
    )
    .with_options(&REINTERPRET_OPTIONS),
    Function::rows("value_at", &["indices"], "Pick from a set by position, with null outside it.", value_at)
        .with_options(&VALUE_AT_OPTIONS),
    Function::rows("ensure", &["values", "condition"], "Give the values, raising where a condition is false.", ensure)
        .with_options(&ENSURE_OPTIONS)
        .seeing_nulls(),
];

/// Fractions of a number or of a unit of time are dropped.
fn try_cast(call: &mut Call) -> Result<Vector> {
    let ([input], to) = (call.arguments(), call.settings.data_type("target_type"));
    if to.is_nested() || matches!(to, DataType::Dictionary(..) | DataType::RunEndEncoded(..)) {
        return Err(call.no_kernel());
    }
    let allow = Allow { time_truncate: true, float_truncate: true, ..Allow::default() };
    let mut converted = convert(call, &input, to, allow)?;
    for (failed, _) in call.effects.failures.drain(..) {
        converted.valid = call.builder.and_not(converted.valid, failed);
    }
    Ok(converted)
}

fn reinterpret(call: &mut Call) -> Result<Vector> {
    use DataType::{Decimal128, Float32, Float64, Int32, Int64};
    let ([input], to) = (call.arguments(), call.settings.data_type("target_type"));
    let form = match (input.data_type(), to) {
        (Float32, Int32) | (Int32, Float32) | (Float64, Int64) | (Int64, Float64) => {
            let element = element(to).expect("a number has one lane");
            Form::Plain(call.vector(&input)?.form.lanes()[0].reinterpret(element))
        }
        (Decimal128(digits, _), Decimal128(room, _)) if digits == room => {
            Digits::of(call, &input)?.stored(call.builder, to)
        }
        _ => return Err(call.no_kernel()),
    };
    Ok(result(to.clone(), form))
}

fn value_at(call: &mut Call) -> Result<Vector> {
    let ([indices], set) = (call.arguments(), call.settings.array("value_set"));
    if !indices.data_type().is_integer() {
        return Err(call.no_kernel());
    }
    if set.is_empty() {
        return call.vector(&Operand::Literal(Scalar::null(set.data_type().clone())));
    }
    let wrapping = Allow { int_overflow: true, ..Allow::default() };
    let index = convert(call, &indices, &DataType::UInt64, wrapping)?.form.lanes()[0];
    let builder = &mut *call.builder;
    let (table, len) = (Column::from_arrow(set.data_type(), std::slice::from_ref(set))?, set.len() as u64);
    let (table, len) = (builder.table(table), builder.literal(len));
    let is_inside = relate(builder, Relation::Less, index, len);
    let index = builder.or_zero(is_inside, index);
    let picked = builder.decoded(table, Some(index));
    Ok(Vector { valid: builder.and(picked.valid, is_inside), ..picked })
}

fn ensure(call: &mut Call) -> Result<Vector> {
    let ([values, condition], message) = (call.arguments(), call.settings.text("message"));
    if *condition.data_type() != DataType::Boolean {
        return Err(call.no_kernel());
    }
    let holds = call.lane(&condition, &DataType::Boolean)?;
    let is_false = call.builder.and_not(condition.valid(), holds);
    call.fail(is_false, message);
    call.vector(&values)
}
