//! Aggregates that pick or collect values. Most find a row for each group, and then take its value.

mod pivot;

use std::slice;

use arrow_buffer::bit_util::get_bit;
use arrow_schema::DataType;
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Device, Error, Result, batch};
use twinarrow_ir::Type;
use twinarrow_kernels::selection::take;
use twinarrow_kernels::{Form, Lane, Measure, Projection, Source, Statistic, Vector};

use super::aggregate::{ARRAY, SCALAR_AGGREGATE_OPTIONS};
use super::comparison::relate_forms;
use crate::call::Call;
use crate::function::{End, Grouped, enough, structure, where_valid};
use crate::number::comparison::{Relation, relate};
use crate::options::Settings;
use crate::{Function, Operand, OptionField, OptionKind, OptionsClass, TypeName, Value};

static INDEX_OPTIONS: OptionsClass = OptionsClass {
    name: "IndexOptions",
    positional: 1,
    fields: &[OptionField::required("value", OptionKind::Scalar, "The value to look for.")],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::staged("first", ARRAY, "Pick the first value.", |call| ends(call, &[End::First]), pick)
        .with_options(&SCALAR_AGGREGATE_OPTIONS)
        .with_shortcut(|array, settings| near_end(array, settings, End::First))
        .with_early_exit(End::First, |found| found.value().is_some()),
    Function::staged("last", ARRAY, "Pick the last value.", |call| ends(call, &[End::Last]), pick)
        .with_options(&SCALAR_AGGREGATE_OPTIONS)
        .with_shortcut(|array, settings| near_end(array, settings, End::Last))
        .with_early_exit(End::Last, |found| found.value().is_some()),
    Function::staged(
        "first_last",
        ARRAY,
        "Pick the first and the last value.",
        |call| ends(call, &[End::First, End::Last]),
        |grouped, measured| {
            let picked = measured.chunks(measured.len() / 2).map(|end| pick(grouped, end)).collect::<Result<_>>()?;
            structure(["first", "last"], picked, grouped.groups.len(), grouped.groups.device())
        },
    )
    .with_options(&SCALAR_AGGREGATE_OPTIONS)
    .with_shortcut(|array, settings| {
        let picked = vec![near_end(array, settings, End::First)?, near_end(array, settings, End::Last)?];
        let device = picked[0].device();
        structure(["first", "last"], picked, 1, device).ok()
    }),
    Function::staged(
        "hash_one",
        ARRAY,
        "Pick each group's first value that is not null.",
        |call| Ok(vec![Measure::row(call.builder, false, call.all_arguments()[0].valid())]),
        pick,
    ),
    Function::grouped("hash_list", ARRAY, "List each group's values, in their own order.", |grouped| {
        grouped.groups.lists(&grouped.arguments[0])
    }),
    Function::staged("index", ARRAY, "Find where a value first is, or -1.", row_of_value, |grouped, rows| {
        let positions = position_in_group(grouped, &rows[0])?;
        let positions = Projection::apply(&(), &[positions], grouped.groups.len(), |(), builder| {
            let (position, absent) = (builder.moved(Source::Input(0), None), builder.constant(-1i64));
            let position = builder.select(position.valid, position.form.lanes()[0], absent);
            vec![Vector::plain(DataType::Int64, position, Lane::TRUE)]
        });
        Ok(positions?.remove(0))
    })
    .with_options(&INDEX_OPTIONS)
    .with_early_exit(End::First, |found| found.value() != Some(&Value::Integer(-1))),
    Function::staged(
        "arg_min",
        ARRAY,
        "Find where the least value first is. NaNs count only if there is nothing else.",
        |call| extreme(call, Statistic::Min),
        position_of_extreme,
    ),
    Function::staged(
        "arg_max",
        ARRAY,
        "Find where the greatest value first is. NaNs count only if there is nothing else.",
        |call| extreme(call, Statistic::Max),
        position_of_extreme,
    ),
    Function::grouped(
        "pivot_wider",
        &["pivot_keys", "pivot_values"],
        "Make a struct with each value in the field that its key names.",
        pivot::widen,
    )
    .with_options(&pivot::OPTIONS),
];

/// For each end, its row, and then if `min_count` matters something that is null where there are too few values.
fn ends(call: &mut Call, ends: &[End]) -> Result<Vec<Measure>> {
    let valid = call.all_arguments()[0].valid();
    let candidates = if call.settings.flag("skip_nulls") { valid } else { Lane::TRUE };
    let enough = Measure { skip_nulls: true, ..enough(call.settings, valid)? };
    let enough = Some(enough).filter(|enough| enough.min_count > 1);
    let row = |&end: &End| [Measure::row(call.builder, end == End::Last, candidates)].into_iter().chain(enough.clone());
    Ok(ends.iter().flat_map(row).collect())
}

/// The values at the rows that come first in `measured`, and null where anything in it is.
fn pick(grouped: Grouped, measured: &[Column]) -> Result<Column> {
    let rows = match measured {
        [rows, enough] => where_valid(rows, enough)?,
        _ => measured[0].clone(),
    };
    Ok(take(grouped.arguments, &rows)?.remove(0))
}

/// The value at an end, if its validity bits show that there is one within a few rows.
fn near_end(array: &Column, settings: Settings, end: End) -> Option<Column> {
    if array.inherits_nulls() || !(0..=1).contains(&settings.integer("min_count")) {
        return None;
    }
    let is_candidate = |&row: &usize| {
        let (chunk, row) = array.locate(row);
        let validity = array.chunks()[chunk].validity.as_ref().filter(|_| settings.flag("skip_nulls"));
        validity.is_none_or(|bits| get_bit(bits.buffer.host(), bits.offset + row))
    };
    let len = array.len().min(64);
    if array.device() != Device::Cpu && array.is_nullable() {
        // Copying a few numbers is quicker than any kernel. Other layouts may bring whole buffers with them.
        let is_cheap = matches!(array.storage(), Storage::Fixed(_)) && array.children().is_empty() && !batch::active();
        let rows = is_cheap.then(|| array.slice(if end == End::First { 0 } else { array.len() - len }, len))?;
        return near_end(&rows.to(Device::Cpu).ok()?, settings, end);
    }
    let row = |step| if end == End::First { step } else { array.len() - 1 - step };
    (0..len).map(row).find(is_candidate).map(|row| array.slice(row, 1))
}

fn row_of_value(call: &mut Call) -> Result<Vec<Measure>> {
    let ([array], value) = (call.arguments(), call.settings.scalar("value"));
    let values = comparable(call, &array)?;
    if *value.data_type() != values.data_type {
        let [wanted, found] = [&values.data_type, value.data_type()].map(TypeName);
        return Err(Error::Type(format!("Expected IndexOptions.value to be of type {wanted}, but got {found}")));
    }
    let value = call.vector(&Operand::Literal(value.clone()))?;
    let equal = relate_forms(call.builder, Relation::Equal, [values.form, value.form]);
    let valid = call.builder.and(values.valid, value.valid);
    let found = call.builder.and(equal, valid);
    Ok(vec![Measure::row(call.builder, false, found)])
}

fn comparable(call: &mut Call, array: &Operand) -> Result<Vector> {
    if array.data_type().is_nested() || matches!(array.data_type(), DataType::Float16 | DataType::Interval(_)) {
        return Err(call.no_kernel());
    }
    call.vector(array)
}

fn extreme(call: &mut Call, statistic: Statistic) -> Result<Vec<Measure>> {
    let [array] = call.arguments();
    Ok(vec![Measure::of(statistic, comparable(call, &array)?)])
}

fn position_of_extreme(grouped: Grouped, extremes: &[Column]) -> Result<Column> {
    let rows = grouped.measure(extremes, |call, known| {
        let ([array], extreme) = (call.arguments(), known[0].form);
        let Vector { form, valid, .. } = call.vector(&array)?;
        let mut attains = relate_forms(call.builder, Relation::Equal, [form, extreme]);
        if matches!(extreme, Form::Plain(lane) if lane.element.is_float()) {
            let is_number = relate_forms(call.builder, Relation::Equal, [extreme; 2]);
            attains = call.builder.select(is_number, attains, Lane::TRUE);
        }
        let attains = call.builder.and(attains, valid);
        Ok(vec![Measure::row(call.builder, false, attains)])
    })?;
    position_in_group(grouped, &rows[0])
}

/// How many rows of each group come before its one in `rows`, as an `int64` that is null where that is.
fn position_in_group(grouped: Grouped, rows: &Column) -> Result<Column> {
    if grouped.groups.is_whole() {
        return Ok(Column::new(DataType::Int64, Storage::Fixed(Type::I64), rows.chunks().to_vec(), None));
    }
    let earlier = grouped.measure(slice::from_ref(rows), |call, known| {
        let row = call.builder.row();
        Ok(vec![Measure::count(relate(call.builder, Relation::Less, row, known[0].form.lanes()[0]))])
    })?;
    where_valid(&earlier[0], rows)
}
