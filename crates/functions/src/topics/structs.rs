//! Functions of structs and maps.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, FieldRef, Fields};
use twinarrow_column::{Column, child_fields};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, V};
use twinarrow_kernels::{Vector, row};

use super::comparison::holds;
use crate::call::{Call, result};
use crate::function::Request;
use crate::labels::{Described, keeping_labels, mentions_label};
use crate::nested::{Marks, Opened, stored_type};
use crate::number::comparison::Relation;
use crate::options::Settings;
use crate::{Datum, Function, Operand, OptionField, OptionKind, OptionValue, OptionsClass, TypeName};

static STRUCT_FIELD_OPTIONS: OptionsClass = OptionsClass {
    name: "StructFieldOptions",
    positional: 1,
    fields: &[OptionField::required(
        "indices",
        OptionKind::List(&OptionKind::IntOrText),
        "The names or positions that lead to the field, or a path such as '.a[0]'.",
    )],
};

static MAKE_STRUCT_OPTIONS: OptionsClass = OptionsClass {
    name: "MakeStructOptions",
    positional: 1,
    fields: &[
        OptionField::list("field_names", &OptionKind::Text, "The fields' names. By default, their positions."),
        OptionField::list("field_nullability", &OptionKind::Bool, "Whether each may be null. By default, all may."),
        OptionField::list("field_metadata", &OptionKind::Metadata, "Each field's metadata."),
    ],
};

static MAP_LOOKUP_OPTIONS: OptionsClass = OptionsClass {
    name: "MapLookupOptions",
    positional: 2,
    fields: &[
        OptionField::required("query_key", OptionKind::Scalar, "The key to look for."),
        OptionField::required(
            "occurrence",
            OptionKind::Choice(&["first", "last", "all"]),
            "Which of the key's values to give. All of them come as a list.",
        ),
    ],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("struct_field", &["values"], "Take a field, which is null where its struct is.", struct_field)
        .with_options(&STRUCT_FIELD_OPTIONS)
        .with_labels(named_field),
    Function::rows("make_struct", &["*args"], "Make a struct of the arguments.", make_struct)
        .with_options(&MAKE_STRUCT_OPTIONS)
        .seeing_nulls()
        .undecoded()
        .with_labels(labelled_fields)
        .with_special(make_special_struct),
    Function::rows("map_lookup", &["container"], "Give a key's value in each map, or null.", map_lookup)
        .with_options(&MAP_LOOKUP_OPTIONS)
        .with_labels(|call| value_field(call.arguments.first()?.data_type())),
];

fn struct_field(call: &mut Call) -> Result<Vector> {
    let [values] = call.arguments();
    if !matches!(values.data_type(), DataType::Struct(_) | DataType::Union(..)) {
        return Err(call.no_kernel());
    }
    let mut vector = call.vector(&values)?;
    for step in &path(call.settings)? {
        let builder = &mut *call.builder;
        let Vector { data_type, form, mut valid } = builder.decode(vector);
        let (mut index, _) = find_field(&data_type, step)?;
        if let DataType::Union(..) = data_type {
            let is_chosen = builder.has_member(&data_type, form, index);
            // The tags come first.
            (index, valid) = (index + 1, builder.and(valid, is_chosen));
        }
        let field = builder.fields(form)[index].clone();
        vector = Vector { valid: builder.and(field.valid, valid), ..field };
    }
    Ok(vector)
}

/// The field that a call of `struct_field` asks for, if there is one.
fn named_field(call: Described) -> Option<FieldRef> {
    let whole = call.arguments.first()?.clone();
    path(call.settings)
        .ok()?
        .iter()
        .try_fold(whole, |parent: FieldRef, step| Some(find_field(parent.data_type(), step).ok()?.1))
}

fn path(settings: Settings) -> Result<Vec<OptionValue>> {
    match settings.list("indices") {
        [OptionValue::Text(path)] if path.starts_with('.') => parse_path(path),
        steps => Ok(steps.to_vec()),
    }
}

/// The one field or member that a name or a number stands for, and its position.
fn find_field(data_type: &DataType, step: &OptionValue) -> Result<(usize, FieldRef)> {
    let has_names = matches!(data_type, DataType::Struct(_) | DataType::Union(..));
    let fields = if has_names { child_fields(data_type) } else { Vec::new() };
    let (name, matches): (String, Vec<usize>) = match step {
        OptionValue::Text(name) => {
            (format!("'{name}'"), (0..fields.len()).filter(|&at| fields[at].name() == name).collect())
        }
        OptionValue::Int(index) => (index.to_string(), (0..fields.len()).filter(|&at| at as i64 == *index).collect()),
        _ => unreachable!("a step is a name or a number"),
    };
    match matches[..] {
        [index] => Ok((index, fields[index].clone())),
        [] => Err(Error::Invalid(format!("No match for FieldRef {name} in {}", TypeName(data_type)))),
        _ => Err(Error::Invalid(format!("Multiple matches for FieldRef {name} in {}", TypeName(data_type)))),
    }
}

/// The steps of a path such as `.a[0].b`. A backslash makes the next character part of a name.
fn parse_path(path: &str) -> Result<Vec<OptionValue>> {
    let malformed = || Error::Invalid(format!("'{path}' is not a path of .name and [index] steps"));
    let (mut steps, mut rest) = (Vec::new(), path.chars().peekable());
    while let Some(opener) = rest.next() {
        let mut text = String::new();
        while let Some(character) = rest.next_if(|next| !".[".contains(*next)) {
            text.push(if character == '\\' { rest.next().unwrap_or(character) } else { character });
        }
        steps.push(match opener {
            '.' => text.into(),
            _ => text.strip_suffix(']').and_then(|index| index.parse::<i64>().ok()).ok_or_else(malformed)?.into(),
        });
    }
    Ok(steps)
}

/// The names, nullability and metadata of `passed` fields. Each may be empty.
fn descriptions(settings: Settings<'_>, passed: usize) -> Result<[&[OptionValue]; 3]> {
    let lists = ["field_names", "field_nullability", "field_metadata"].map(|name| settings.list(name));
    let mut counts =
        lists.iter().map(|list| list.len()).zip(["field names", "nullability bits", "metadata dictionaries"]);
    match counts.find(|(count, _)| ![0, passed].contains(count)) {
        Some((count, what)) => {
            Err(Error::Invalid(format!("'make_struct' was passed {passed} arguments but {count} {what}")))
        }
        None => Ok(lists),
    }
}

/// The calls that a program cannot express: with no arguments, or with labels.
fn make_special_struct(request: Request) -> Result<Option<Datum>> {
    if !request.arguments.is_empty() {
        return keeping_labels(request);
    }
    descriptions(request.settings, 0)?;
    Ok(Some(Datum::Column(Column::from_arrow(&DataType::Struct(Fields::empty()), &[])?)))
}

/// The arguments' labels become part of the struct's type.
fn labelled_fields(call: Described) -> Option<FieldRef> {
    let DataType::Struct(fields) = call.result else { return None };
    let labelled = |(field, argument): (&FieldRef, &FieldRef)| {
        if !mentions_label(argument) {
            return Field::clone(field);
        }
        let metadata = field.metadata().clone().into_iter().chain(argument.metadata().clone()).collect();
        Field::clone(argument).with_name(field.name()).with_nullable(field.is_nullable()).with_metadata(metadata)
    };
    Some(Field::new("", DataType::Struct(fields.iter().zip(call.arguments).map(labelled).collect()), true).into())
}

fn make_struct(call: &mut Call) -> Result<Vector> {
    let arguments = call.all_arguments();
    let [names, nullability, metadata] = descriptions(call.settings, arguments.len())?;
    let (mut fields, mut vectors) = (Vec::new(), Vec::new());
    for (index, argument) in arguments.iter().enumerate() {
        let name = names.get(index).map_or_else(|| index.to_string(), text);
        let nullable = nullability.get(index) != Some(&OptionValue::Bool(false));
        if !nullable {
            let null = call.builder.not(argument.valid());
            call.fail(null, format_args!("field '{name}' is not nullable but has a null"));
        }
        let pairs = match metadata.get(index) {
            Some(OptionValue::List(texts)) => {
                texts.as_chunks().0.iter().map(|[key, value]| (text(key), text(value))).collect()
            }
            _ => HashMap::new(),
        };
        fields.push(Field::new(name, stored_type(argument).clone(), nullable).with_metadata(pairs));
        vectors.push(Vector { data_type: stored_type(argument).clone(), ..call.vector(argument)? });
    }
    Ok(result(DataType::Struct(fields.into()), call.builder.structure(vectors)))
}

fn text(value: &OptionValue) -> String {
    if let OptionValue::Text(text) = value { text.to_string() } else { unreachable!("the option holds texts") }
}

/// The field of a map's values.
fn value_field(maps: &DataType) -> Option<FieldRef> {
    let DataType::Map(entries, _) = maps else { return None };
    Some(find_field(entries.data_type(), &OptionValue::Int(1)).ok()?.1)
}

fn map_lookup(call: &mut Call) -> Result<Vector> {
    let [container] = call.arguments();
    let field = value_field(container.data_type()).ok_or_else(|| call.no_kernel())?;
    let (maps, query) = (call.vector(&container)?, call.settings.scalar("query_key"));
    let entries = Opened::new(call.builder, &maps);
    let key = call.builder.decode(call.builder.fields(entries.item.form)[0].clone());
    if query.value().is_none() {
        return Err(Error::Invalid("query_key can't be null in 'map_lookup'".into()));
    }
    if *query.data_type() != key.data_type {
        let (found, wanted) = (TypeName(query.data_type()), TypeName(&key.data_type));
        return Err(Error::Type(format!("query_key has type {found} but the keys have {wanted} in 'map_lookup'")));
    }
    let equal = holds(call, Relation::Equal, [Operand::Rows(key), Operand::Literal(query.clone())], [0, 1])?;

    let (occurrence, builder) = (call.settings.text("occurrence"), &mut *call.builder);
    let marked = entries.marked(builder, equal);
    let marks = Marks::new(builder, marked);
    let [count, found] = marks.count(builder);
    let earlier = match occurrence {
        "first" => builder.constant(0u64),
        "last" => builder.map(row!(predecessor), &[count]),
        _ => builder.position(),
    };
    let position = marks.position(builder, earlier);
    let entry = builder.item(maps.form, position);
    let value = builder.fields(entry.form)[1].clone();
    Ok(if occurrence == "all" {
        let data_type = DataType::List(Field::clone(&field).with_name("item").with_nullable(true).into());
        Vector { data_type, form: builder.list(count, earlier, value), valid: found }
    } else {
        Vector { valid: builder.and(value.valid, found), ..value }
    })
}

#[inline(always)]
fn predecessor<M: Machine>(count: V<M, u64>) -> V<M, u64> {
    count - 1
}
