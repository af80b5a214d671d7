//! The options that each function is tried with. Flags and choices need no entry here.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_schema::DataType;

use super::samples;
use crate::{Function, Literal, OptionField, OptionKind, OptionValue, Options, SortField, cast_options};

/// Settings that between them try every option of a function: first the least that it needs, then a change to one
/// option at a time, then to all at once. Empty if some option has no sample.
pub fn sample_options(function: &Function) -> Vec<Options> {
    let fields = function.options.map_or(&[][..], |class| class.fields);
    if function.name == "cast" {
        let unchecked = samples::types().into_iter().map(|target| cast_options(target, false));
        return unchecked.chain([cast_options(DataType::Int8, true)]).collect();
    }
    let Some(values) = fields.iter().map(|field| values(function.name, field)).collect::<Option<Vec<_>>>() else {
        return Vec::new();
    };
    let mut least = Options::default();
    for (field, values) in fields.iter().zip(&values).filter(|(field, _)| field.default.is_none()) {
        least = least.with(field.name, values[0].clone());
    }
    let (mut sets, mut all_changed) = (vec![least.clone()], least.clone());
    for (field, values) in fields.iter().zip(values) {
        for value in values.into_iter().filter(|value| Some(value) != least.get(field.name).or(field.default.as_ref()))
        {
            sets.push(least.clone().with(field.name, value.clone()));
            all_changed = all_changed.with(field.name, value);
        }
    }
    if !sets.contains(&all_changed) {
        sets.push(all_changed);
    }
    sets
}

fn values(function: &str, field: &OptionField) -> Option<Vec<OptionValue>> {
    let texts = |texts: &[&'static str]| texts.iter().map(|&text| text.into()).collect::<Vec<OptionValue>>();
    let integers = |integers: &[i64]| integers.iter().map(|&integer| integer.into()).collect::<Vec<OptionValue>>();
    let floats = |floats: &[f64]| floats.iter().map(|&float| Literal::from(float).into()).collect::<Vec<OptionValue>>();
    let key = |descending, nulls_first| vec![SortField { name: "id".into(), descending, nulls_first }].into();
    Some(match (field.name, field.kind) {
        (_, OptionKind::Bool) => vec![false.into(), true.into()],
        (_, OptionKind::Choice(choices)) => texts(choices),
        (_, OptionKind::SortKeys) => vec![key(false, false), key(true, true)],
        ("buffer_size" | "delta" | "k" | "pivot", _) => integers(&[20]),
        ("characters", _) => texts(&["nz 2"]),
        ("ddof" | "min_count" | "max_replacements" | "max_splits" | "min_samples" | "week_start", _) => integers(&[2]),
        ("field_metadata", _) => vec![[texts(&["unit", "m"]), Vec::new()].map(OptionValue::List).to_vec().into()],
        ("field_names", _) => vec![texts(&["left", "right"]).into()],
        ("field_nullability", _) => vec![vec![OptionValue::from(true); 2].into()],
        ("fill_value" | "start" | "value", OptionKind::Scalar) => vec![Literal::from(3i64).into()],
        ("format", _) => texts(&["%Y-%m-%d", "%d/%m/%y %H:%M:%S %a %b %j"]),
        ("indices", _) => vec![integers(&[0]).into(), texts(&["name"]).into()],
        ("initializer", _) => integers(&[7]),
        ("key_names", _) => vec![texts(&["zz", "9", "née "]).into()],
        ("locale", _) => texts(&["C"]),
        ("lower_limit", _) => floats(&[0.1]),
        ("max_index", _) => integers(&[200]),
        ("message", _) => texts(&["not so"]),
        ("multiple", OptionKind::Int) => integers(&[5]),
        ("multiple", _) => vec![Literal::from(5i64).into()],
        ("n", _) if function == "mode" => integers(&[3]),
        ("n" | "period", _) => integers(&[3, -2]),
        ("ndigits", _) => integers(&[1, -1]),
        ("null_replacement" | "replacement", _) => texts(&["<é>"]),
        ("output_type" | "run_end_type", _) => vec![DataType::Int16.into(), DataType::Int64.into()],
        ("padding", _) => texts(&["*"]),
        ("pattern", _) if function.starts_with("extract") => texts(&["(?P<word>[a-z]+) (?P<rest>z*)"]),
        ("pattern", _) if function.ends_with("regex") => texts(&["z+|[0-9]", "e\\s"]),
        ("pattern", _) if function.ends_with("like") => texts(&["n_e%z", "%z%"]),
        ("pattern", _) => texts(&["z", "née "]),
        ("q", OptionKind::Scalar) => floats(&[0.3]),
        ("q", _) => vec![floats(&[0.9, 0.0, 0.25]).into()],
        ("query_key", _) => vec![Literal::from("z").into()],
        ("scale", _) => integers(&[1, 6]),
        ("start", _) if function == "list_slice" => integers(&[1]),
        ("start", _) => integers(&[1, -3]),
        ("step", _) => integers(&[2]),
        ("stop", _) => integers(&[4]),
        ("target_type", _) => vec![DataType::Int8.into(), DataType::Float64.into()],
        ("timezone", _) => texts(&[samples::ZONE, "+05:30"]),
        ("upper_limit", _) => floats(&[0.75]),
        ("value_set", _) => {
            let members = [Some("1"), Some("z"), None, Some("née zz"), Some("-7"), Some("10000000"), Some("1")];
            vec![(Arc::new(StringArray::from_iter(members)) as ArrayRef).into()]
        }
        ("width" | "window_size", _) => integers(&[9]),
        _ => return None,
    })
}
