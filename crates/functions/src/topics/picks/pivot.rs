//! Moves each value to the field that its key names.
//!
//! A result is a grid with a cell for each field and group. Rows are indexed by their cells, which then look them up.

use std::slice;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_schema::DataType;
use foldhash::HashSet;
use twinarrow_column::{Column, value_type};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Type, V};
use twinarrow_kernels::groups::Groups;
use twinarrow_kernels::join::{ABSENT, Index, Need};
use twinarrow_kernels::selection::take;
use twinarrow_kernels::{Lane, Measure, Projection, Source, Vector, row};

use crate::function::{Grouped, structure};
use crate::number::comparison::differ;
use crate::options::Settings;
use crate::types::is_text;
use crate::{
    Operand, OptionField, OptionKind, OptionValue, Options, OptionsClass, Rules, Scalar, Scope, Shapes, TypeName,
    Value, lookup,
};

pub(super) static OPTIONS: OptionsClass = OptionsClass {
    name: "PivotWiderOptions",
    positional: 1,
    fields: &[
        OptionField::list("key_names", &OptionKind::Text, "The names of the fields."),
        OptionField::choice("unexpected_key_behavior", &["ignore", "raise"], "What a key that names no field does."),
    ],
};

pub(super) fn widen(grouped: Grouped) -> Result<Column> {
    let (names, groups, values) = (names(grouped.settings), grouped.groups, &grouped.arguments[1]);
    check_names(grouped, &names)?;
    let fields = field_numbers(&grouped.arguments[0], &names)?;
    check_keys(grouped, &fields)?;

    let mut inputs = vec![fields, values.clone()];
    inputs.extend(groups.ids()?.cloned());
    let filled = Projection::apply(&names.len(), &inputs, groups.rows(), |&width, builder| {
        let [field, value] = [0, 1].map(|input| builder.decoded(Source::Input(input), None));
        let group = match builder.shapes().len() {
            2 => builder.constant(0u32),
            _ => builder.moved(Source::Input(2), None).form.lanes()[0],
        };
        let fills = builder.and(field.valid, value.valid);
        builder.filter(fills);
        let arguments = [builder.widen(group), builder.literal(width as u64), builder.widen(field.form.lanes()[0])];
        let cell = builder.map(row!(cell), &arguments.map(|lane| lane.reinterpret(Type::U64)));
        vec![words(cell, Lane::TRUE), words(builder.row(), Lane::TRUE)]
    })?;
    let index = Index::new(&filled[..1], filled[0].len(), false, Need::Rows, groups.device())?;
    if !index.is_distinct() {
        return Err(Error::Invalid("Encountered more than one non-null value for the same pivot key".into()));
    }

    // The grid is read a field at a time, so that each is a slice of it.
    let (width, height) = (names.len(), groups.len());
    let cells = Projection::apply(&(width, height), &filled[..1], width * height, |&(width, height), builder| {
        let arguments = [builder.row(), builder.literal(width as u64), builder.literal(height as u64)];
        vec![words(builder.map(row!(transposed), &arguments), Lane::TRUE)]
    })?;
    let inputs = [index.positions(&cells, width * height)?, filled[1].clone()];
    let rows = Projection::apply(&(), &inputs, width * height, |(), builder| {
        let (place, absent) = (builder.moved(Source::Input(0), None).form.lanes()[0], builder.constant(ABSENT));
        let row = builder.moved(Source::Input(1), Some(place)).form.lanes()[0];
        vec![words(row, differ(builder, place, absent))]
    })?;
    let field = |field| Ok(take(slice::from_ref(values), &rows[0].slice(field * height, height))?.remove(0));
    structure(names, (0..width).map(field).collect::<Result<_>>()?, height, groups.device())
}

fn names(settings: Settings<'_>) -> Vec<&str> {
    let texts = settings.list("key_names").iter();
    texts.filter_map(|name| if let OptionValue::Text(text) = name { Some(&**text) } else { None }).collect()
}

fn check_names(grouped: Grouped, names: &[&str]) -> Result<()> {
    let stored = grouped.arguments[0].data_type();
    let key_type = value_type(stored).unwrap_or(stored);
    if !(key_type.is_integer() || is_text(key_type) || matches!(key_type, DataType::FixedSizeBinary(_))) {
        return Err(grouped.no_kernel());
    }
    let mut seen = HashSet::default();
    if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
        return Err(Error::Key(format!("Duplicate key name '{name}' in PivotWiderOptions")));
    }
    let is_key = |name: &str| name.parse().is_ok_and(|key| Scalar::new(key_type.clone(), Value::Integer(key)).is_ok());
    match names.iter().find(|name| key_type.is_integer() && !is_key(name)) {
        Some(name) => {
            Err(Error::Invalid(format!("Failed to parse string: '{name}' as a scalar of type {}", TypeName(key_type))))
        }
        None => Ok(()),
    }
}

/// The place of each key among the names, or null.
fn field_numbers(keys: &Column, names: &[&str]) -> Result<Column> {
    let names: ArrayRef = Arc::new(StringArray::from(names.to_vec()));
    let mut scope = Scope::new(Shapes(slice::from_ref(keys)).builder(), Rules::Arrow);
    let key = Operand::Rows(scope.builder.decoded(Source::Input(0), None));
    let (number, _) = lookup("index_in")?.lower(&mut scope, &[key], &Options::default().with("value_set", names))?;
    Ok(Projection::new(scope.builder, vec![number]).run(slice::from_ref(keys), keys.len(), keys.device())?.remove(0))
}

/// Raises for the first key that is null, or that names no field where that is not allowed.
fn check_keys(grouped: Grouped, fields: &Column) -> Result<()> {
    let (keys, raises) = (&grouped.arguments[0], grouped.settings.text("unexpected_key_behavior") == "raise");
    let whole = Groups::whole(keys.len(), keys.device());
    let first_bad = whole.measure(&(), slice::from_ref(if raises { fields } else { keys }), |(), builder| {
        let valid = builder.decoded(Source::Input(0), None).valid;
        let null = builder.not(valid);
        Ok(vec![Measure::row(builder, false, null)])
    })?;
    if Scalar::from_column(&first_bad[0])?.value().is_none() {
        return Ok(());
    }
    Err(Error::Key(match Scalar::from_column(&take(slice::from_ref(keys), &first_bad[0])?[0])?.value() {
        Some(Value::Integer(key)) => format!("Unexpected pivot key: {key}"),
        Some(Value::Bytes(key)) => format!("Unexpected pivot key: {}", String::from_utf8_lossy(key)),
        _ => "pivot key name cannot be null".into(),
    }))
}

fn words(lane: Lane, valid: Lane) -> Vector {
    Vector::plain(DataType::UInt64, lane, valid)
}

#[inline(always)]
fn cell<M: Machine>(group: V<M, u64>, width: V<M, u64>, field: V<M, u64>) -> V<M, u64> {
    group * width + field
}

/// The cell at this place when the grid is read a field at a time.
#[inline(always)]
fn transposed<M: Machine>(place: V<M, u64>, width: V<M, u64>, height: V<M, u64>) -> V<M, u64> {
    let field = place / height.max(1);
    cell(place - field * height, width, field)
}
