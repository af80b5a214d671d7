//! Functions that put values in other rows.

use std::mem::discriminant;
use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_kernels::selection::{invert, repeat, replace_in_turn, replace_with_one, take};

use crate::function::Request;
use crate::options::Settings;
use crate::types::integer_range;
use crate::{Datum, Function, OptionField, OptionKind, OptionsClass, TypeName};

const MAX_INDEX: OptionField =
    OptionField::integer("max_index", -1, "The result's last position. If negative, that of the indices.");

static SCATTER_OPTIONS: OptionsClass = OptionsClass { name: "ScatterOptions", positional: 1, fields: &[MAX_INDEX] };

static INVERSE_PERMUTATION_OPTIONS: OptionsClass = OptionsClass {
    name: "InversePermutationOptions",
    positional: 2,
    fields: &[
        MAX_INDEX,
        OptionField::optional("output_type", OptionKind::Type, "An integer type. By default, that of the indices."),
    ],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::whole(
        "scatter",
        &["values", "indices"],
        "Put each value at its index. The last of several wins, and other positions are null.",
        scatter,
    )
    .with_options(&SCATTER_OPTIONS),
    Function::whole(
        "inverse_permutation",
        &["indices"],
        "Give each position the last row that has it as its index, or null.",
        inverse_permutation,
    )
    .with_options(&INVERSE_PERMUTATION_OPTIONS),
    Function::whole(
        "replace_with_mask",
        &["values", "mask", "replacements"],
        "Put the next replacement where the mask is true, and null where it is null.",
        replace_with_mask,
    ),
];

fn scatter(request: Request) -> Result<Datum> {
    let [Datum::Column(values), Datum::Column(indices)] = request.arguments else { return Err(request.no_kernel()) };
    if values.len() != indices.len() {
        let (cause, lens) = ("Input and indices of scatter must have the same length", [values.len(), indices.len()]);
        return Err(Error::Invalid(format!("{cause}, got {} and {}", lens[0], lens[1])));
    }
    if !indices.data_type().is_integer() {
        let found = TypeName(indices.data_type());
        return Err(Error::Type(format!("Indices of scatter must be of integer type, got {found}")));
    }
    let row_type = if u32::try_from(indices.len()).is_ok() { DataType::UInt32 } else { DataType::UInt64 };
    let rows = invert(&indices.to(request.device)?, result_len(request, indices)?, &row_type)?;
    Ok(Datum::Column(take(from_ref(&values.to(request.device)?), &rows)?.remove(0)))
}

fn inverse_permutation(request: Request) -> Result<Datum> {
    let indices = request.column(0)?;
    if !indices.data_type().is_integer() {
        return Err(request.no_kernel());
    }
    let data_type = request.settings.optional("output_type", Settings::data_type).unwrap_or(indices.data_type());
    let (name, len) = (TypeName(data_type), indices.len());
    let Some(range) = integer_range(data_type).filter(|_| data_type.is_integer()) else {
        return Err(Error::Type(format!("Output type of inverse_permutation must be integer, got {name}")));
    };
    if !range.contains(&(len as i128)) {
        let cause = "of inverse_permutation is insufficient to store indices of length";
        return Err(Error::Invalid(format!("Output type {name} {cause} {len}")));
    }
    invert(&indices, result_len(request, &indices)?, data_type).map(Datum::Column)
}

fn result_len(request: Request, indices: &Column) -> Result<usize> {
    match request.settings.integer("max_index") {
        ..0 => Ok(indices.len()),
        // More would overflow a size in bytes.
        last @ ..0x100_0000_0000_0000 => Ok(last as usize + 1),
        last => Err(Error::OutOfMemory(format!("cannot allocate a result with positions up to {last}"))),
    }
}

fn replace_with_mask(request: Request) -> Result<Datum> {
    let (values, mut mask, replacements) = (request.column(0)?, request.column(1)?, request.column(2)?);
    let (expected, found) = (values.data_type(), replacements.data_type());
    if *mask.data_type() != DataType::Boolean || discriminant(expected) != discriminant(found) {
        return Err(request.no_kernel());
    }
    if expected != found {
        let (expected, found) = (TypeName(expected), TypeName(found));
        return Err(Error::Invalid(format!("Replacements must be of same type (expected {expected} but got {found})")));
    }
    let is_scalar = |index: usize| !matches!(request.arguments[index], Datum::Column(_));
    if is_scalar(1) {
        mask = repeat(&mask, values.len())?;
    } else if mask.len() != values.len() {
        let (cause, expected, found) = ("Mask must be of same length as array", values.len(), mask.len());
        return Err(Error::Invalid(format!("{cause} (expected {expected} items but got {found} items)")));
    }
    let replace = if is_scalar(2) { replace_with_one } else { replace_in_turn };
    replace(&values, &mask, &replacements).map(Datum::Column)
}
