//! Puts other values in the rows that a mask picks.

use twinarrow_column::Column;
use twinarrow_device::{Error, Result};

use super::Ranks;
use crate::Projection;
use crate::program::{Builder, Lane, Source, Vector};

const VALUES: Source = Source::Input(0);
const MASK: Source = Source::Input(1);
const REPLACEMENTS: Source = Source::Input(2);

/// `values` with one of the `replacements` after another where `mask` is true, and with null where it is null.
pub fn replace_in_turn(values: &Column, mask: &Column, replacements: &Column) -> Result<Column> {
    let Ranks { inputs: [bits, counts], total } = Ranks::of(mask)?;
    if replacements.len() < total {
        let (cause, len) = ("Replacement array must be of appropriate length", replacements.len());
        return Err(Error::Invalid(format!("{cause} (expected {total} items but got {len} items)")));
    }
    let inputs = [values.clone(), mask.clone(), replacements.clone(), bits, counts];
    let mut replaced = Projection::apply(&(), &inputs, values.len(), |(), builder| {
        let [_, rank] = Ranks::lanes(builder, 3);
        replace(builder, rank)
    })?;
    Ok(replaced.remove(0).with_label(values.label()))
}

/// [`replace_in_turn`] with the one row of `replacement` every time.
pub fn replace_with_one(values: &Column, mask: &Column, replacement: &Column) -> Result<Column> {
    let inputs = [values.clone(), mask.clone(), replacement.clone()];
    let mut replaced = Projection::apply(&(), &inputs, values.len(), |(), builder| {
        let first = builder.constant(0u64);
        replace(builder, first)
    })?;
    Ok(replaced.remove(0).with_label(values.label()))
}

fn replace(builder: &mut Builder, index: Lane) -> Vec<Vector> {
    let (mask, replacement) = (builder.decoded(MASK, None), builder.moved(REPLACEMENTS, Some(index)));
    let value = builder.moved(VALUES, None);
    let chosen = builder.select_vector(mask.form.lanes()[0], replacement, value);
    vec![Vector { valid: builder.and(chosen.valid, mask.valid), ..chosen }]
}
