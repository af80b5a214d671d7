//! Casts, explicit and implicit.

use arrow_schema::DataType;
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Error, Result};
use twinarrow_kernels::selection::has_codes_for;
use twinarrow_kernels::{Form, Vector};

use crate::call::Call;
use crate::function::Request;
use crate::nested::{decoded, stored_type};
use crate::request::RowCall;
use crate::text::test_of_malformed;
use crate::types::{element, is_text};
use crate::{
    Datum, Function, Operand, OptionField, OptionKind, OptionValue, OptionsClass, Scalar, TypeName, decimal, nested,
    number, numeral, temporal,
};

static CAST_OPTIONS: OptionsClass = OptionsClass {
    name: "CastOptions",
    positional: 1,
    fields: &[
        OptionField { name: "target_type", kind: OptionKind::Type, default: None, doc: "The type to cast to." },
        OptionField::flag("allow_int_overflow", false, "Whether an integer that does not fit wraps."),
        OptionField::flag("allow_time_truncate", false, "Whether a time may lose a fraction of the new unit."),
        OptionField::flag("allow_time_overflow", false, "Whether a time that does not fit wraps."),
        OptionField::flag("allow_decimal_truncate", false, "Whether a decimal may lose digits after the point."),
        OptionField::flag("allow_float_truncate", false, "Whether a cast between floats and integers may round."),
        OptionField::flag("allow_invalid_utf8", false, "Whether bytes become a string unchecked."),
    ],
};

pub(super) static FUNCTIONS: &[Function] = &[Function::rows("cast", &["input"], "Convert to another type.", cast)
    .with_options(&CAST_OPTIONS)
    .undecoded()
    .with_labels(|call| match call.settings.value("target_type") {
        OptionValue::Field(target) => Some(target.clone()),
        _ => None,
    })
    .with_special(cast_dictionary)
    .with_shortcut(|input, settings| relabelled(input, settings.data_type("target_type")))];

/// A cast that changes no byte and cannot fail.
fn relabelled(input: &Column, to: &DataType) -> Option<Column> {
    use DataType as D;
    let pair = (input.data_type(), to);
    (pair.0 == to
        || matches!(pair, (D::Utf8, D::Binary) | (D::LargeUtf8, D::LargeBinary) | (D::Utf8View, D::BinaryView)))
    .then(|| input.with_type(to.clone()))
}

/// The ways in which a cast may change a value without failing. By default there are none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allow {
    pub int_overflow: bool,
    pub time_truncate: bool,
    pub time_overflow: bool,
    pub decimal_truncate: bool,
    pub float_truncate: bool,
    pub invalid_utf8: bool,
}

fn cast(call: &mut Call) -> Result<Vector> {
    let ([input], settings) = (call.arguments(), call.settings);
    let allow = Allow {
        int_overflow: settings.flag("allow_int_overflow"),
        time_truncate: settings.flag("allow_time_truncate"),
        time_overflow: settings.flag("allow_time_overflow"),
        decimal_truncate: settings.flag("allow_decimal_truncate"),
        float_truncate: settings.flag("allow_float_truncate"),
        invalid_utf8: settings.flag("allow_invalid_utf8"),
    };
    let to = settings.data_type("target_type");
    if let (DataType::Dictionary(..), DataType::Null) = (stored_type(&input), to) {
        return call.vector(&Operand::Literal(Scalar::null(DataType::Null)));
    }
    let input = decoded(call.builder, &input);
    call.only_where(input.valid(), |call| convert(call, &input, to, allow))
}

/// Casts a dictionary's values and its codes apart, which keeps their order and the unused ones.
fn cast_dictionary(request: Request) -> Result<Option<Datum>> {
    let to = request.settings.data_type("target_type");
    let [Datum::Column(input)] = request.arguments else { return Ok(None) };
    let (DataType::Dictionary(..), Some(values)) = (input.data_type(), input.dictionary()) else { return Ok(None) };
    let DataType::Dictionary(code_type, value_type) = to else { return Ok(None) };
    if to == input.data_type() || !has_codes_for(to, values.len()) {
        return Ok(None);
    }
    let [to_codes, to_values] =
        [code_type, value_type].map(|to| request.options.clone().with("target_type", (**to).clone()));
    let call = RowCall { options: &to_values, ..RowCall::of(request) };
    // A value fails only in the rows that have it.
    call.check()?;
    let values = RowCall { arguments: &[Datum::Column(values.clone())], ..call }.run_or_null()?;
    let codes = RowCall { arguments: &[Datum::Column(input.codes())], options: &to_codes, ..call }.run()?;
    Ok(Some(Datum::Column(Column::new(to.clone(), codes.storage(), codes.chunks().to_vec(), [values]))))
}

/// An operand as another type.
pub(crate) fn convert(call: &mut Call, operand: &Operand, to: &DataType, allow: Allow) -> Result<Vector> {
    use DataType as D;
    let from = operand.data_type();
    let unsupported = || Error::NotImplemented(format!("Unsupported cast from {} to {}", TypeName(from), TypeName(to)));
    if Storage::of(to).is_err() || decimal::is_impossible(to) {
        return Err(unsupported());
    }
    if nested::cast::covers(from, to) {
        return nested::cast::convert(call, operand, to, allow);
    }
    if from.is_null() {
        return call.vector(&Operand::Literal(Scalar::null(to.clone())));
    }
    if let Some(literal) = operand.exactly_as(to) {
        return call.vector(&literal);
    }
    let Vector { form, valid, .. } = call.vector(operand)?;
    let lane = form.lanes()[0];
    let is_machine_number = |side: &DataType| side.is_integer() || side.is_floating() || *side == D::Boolean;
    let form = if from == to {
        form
    } else if [[from, to], [to, from]].iter().any(|[a, b]| **a == D::Float16 && (b.is_decimal() || **b == D::Boolean)) {
        return Err(unsupported());
    } else if is_machine_number(from) && is_machine_number(to) {
        Form::Plain(number::cast::convert(call, lane, from, to, allow))
    } else if from.is_numeric() && to.is_numeric() {
        decimal::cast::convert(call, operand, to, allow)?
    } else if from.is_temporal() && to.is_temporal() {
        Form::Plain(temporal::cast::convert(call, lane, from, to, allow)?.ok_or_else(unsupported)?)
    } else if let Some(form) = temporal::text::iso::convert(call, operand, to)? {
        form
    } else if (from.is_integer() || to.is_integer()) && element(from) == element(to) {
        // A time and the integer that stores it.
        form
    } else if is_text(from) && numeral::covers(to) {
        numeral::parse(call, form, to, allow.decimal_truncate)?
    } else if numeral::covers(from) && to.is_string() {
        numeral::print(call, operand)?
    } else if is_text(from) && is_text(to) {
        if to.is_string() && !from.is_string() && !allow.invalid_utf8 {
            let invalid = call.builder.map(test_of_malformed(), &form.lanes());
            call.fail(invalid, "Invalid UTF8 payload");
        }
        form
    } else {
        return Err(unsupported());
    };
    Ok(Vector { data_type: to.clone(), form, valid })
}
