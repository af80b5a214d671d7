//! Functions of structs and maps.

use std::collections::HashMap;

use arrow_schema::{DataType, Field};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, V};
use twinarrow_kernels::{Vector, row};

use super::comparison::holds;
use crate::call::{Call, result};
use crate::nested::{Marks, Opened};
use crate::number::comparison::Relation;
use crate::{Function, Operand, OptionField, OptionKind, OptionValue, OptionsClass, TypeName};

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
        .with_options(&STRUCT_FIELD_OPTIONS),
    Function::rows("make_struct", &["*args"], "Make a struct of the arguments.", make_struct)
        .with_options(&MAKE_STRUCT_OPTIONS)
        .seeing_nulls()
        .undecoded(),
    Function::rows("map_lookup", &["container"], "Give a key's value in each map, or null.", map_lookup)
        .with_options(&MAP_LOOKUP_OPTIONS),
];

fn struct_field(call: &mut Call) -> Result<Vector> {
    let [values] = call.arguments();
    if !matches!(values.data_type(), DataType::Struct(_)) {
        return Err(call.no_kernel());
    }
    let path = match call.settings.list("indices") {
        [OptionValue::Text(path)] if path.starts_with('.') => parse_path(path)?,
        steps => steps.to_vec(),
    };
    let mut vector = call.vector(&values)?;
    for step in &path {
        let parent = call.builder.decode(vector);
        let field = find_field(&parent.data_type, step).map(|index| call.builder.fields(parent.form)[index].clone())?;
        vector = Vector { valid: call.builder.and(field.valid, parent.valid), ..field };
    }
    Ok(vector)
}

/// The position of the one field that a name or a number stands for.
fn find_field(data_type: &DataType, step: &OptionValue) -> Result<usize> {
    let fields = if let DataType::Struct(fields) = data_type { &fields[..] } else { &[] };
    let (name, matches): (String, Vec<usize>) = match step {
        OptionValue::Text(name) => {
            (format!("'{name}'"), (0..fields.len()).filter(|&at| fields[at].name() == name).collect())
        }
        OptionValue::Int(index) => (index.to_string(), (0..fields.len()).filter(|&at| at as i64 == *index).collect()),
        _ => unreachable!("a step is a name or a number"),
    };
    match matches[..] {
        [index] => Ok(index),
        [] => Err(Error::Invalid(format!("No match for field {name} in {}", TypeName(data_type)))),
        _ => Err(Error::Invalid(format!("Multiple matches for field {name} in {}", TypeName(data_type)))),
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

fn make_struct(call: &mut Call) -> Result<Vector> {
    let arguments = call.all_arguments();
    let [names, nullability, metadata] =
        ["field_names", "field_nullability", "field_metadata"].map(|name| call.settings.list(name));
    if let Some(wrong) = [names, nullability, metadata].iter().find(|list| ![0, arguments.len()].contains(&list.len()))
    {
        let (passed, described) = (arguments.len(), wrong.len());
        return Err(Error::Invalid(format!("'make_struct' was passed {passed} arguments but options for {described}")));
    }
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
        fields.push(Field::new(name, argument.data_type().clone(), nullable).with_metadata(pairs));
        vectors.push(call.vector(argument)?);
    }
    Ok(result(DataType::Struct(fields.into()), call.builder.structure(vectors)))
}

fn text(value: &OptionValue) -> String {
    if let OptionValue::Text(text) = value { text.to_string() } else { unreachable!("the option holds texts") }
}

fn map_lookup(call: &mut Call) -> Result<Vector> {
    let [container] = call.arguments();
    if !matches!(container.data_type(), DataType::Map(..)) {
        return Err(call.no_kernel());
    }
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
        let data_type = DataType::new_list(value.data_type.clone(), true);
        Vector { data_type, form: builder.list(count, earlier, value), valid: found }
    } else {
        Vector { valid: builder.and(value.valid, found), ..value }
    })
}

#[inline(always)]
fn predecessor<M: Machine>(count: V<M, u64>) -> V<M, u64> {
    count - 1
}
