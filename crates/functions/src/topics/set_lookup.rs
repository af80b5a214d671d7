//! Looks values up in a set.
//!
//! A row finds its value's digest in a table. A value of more than one word is then compared with the member found.

use std::collections::hash_map::Entry::{Occupied, Vacant};

use arrow_array::builder::make_view;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, UInt64Array};
use arrow_schema::DataType;
use foldhash::{HashMap, HashMapExt};
use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Type, V, Wide};
use twinarrow_kernels::{Form, Lane, Vector, row};

use super::comparison::relate_forms;
use crate::call::{Call, boolean};
use crate::function::Request;
use crate::hashing::digest;
use crate::lookup::{Entry, find};
use crate::number::arithmetic::{Operator, unchecked};
use crate::number::comparison::{Relation, differ};
use crate::request::RowCall;
use crate::types::is_text;
use crate::{
    Datum, Function, Operand, OptionField, OptionKind, Options, OptionsClass, Scalar, TypeName, Value, temporal,
};

/// The most members that a set can have, so that a hash has bits for two slots.
const LARGEST_SET: usize = 1 << 30;

/// Up to this many members, comparing a view with each is quicker than hashing its string.
const MOST_COMPARED: usize = 12;

const BINARY: &[&str] = &["values", "value_set"];

static SET_LOOKUP_OPTIONS: OptionsClass = OptionsClass {
    name: "SetLookupOptions",
    positional: 1,
    fields: &[
        OptionField::required("value_set", OptionKind::Array, "The values to look for."),
        OptionField::flag("skip_nulls", false, "Whether a null fails to match a null in the set."),
    ],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("is_in", &["values"], "Tell which values are in a set.", |call| Ok(boolean(index_in(call)?.valid)))
        .with_options(&SET_LOOKUP_OPTIONS)
        .seeing_nulls(),
    Function::rows("index_in", &["values"], "Give each value's first position in a set, or null.", index_in)
        .with_options(&SET_LOOKUP_OPTIONS)
        .seeing_nulls(),
    Function::whole("is_in_meta_binary", BINARY, "Tell which values are in a set that is an argument.", |request| {
        with_set_as_option("is_in", request)
    }),
    Function::whole(
        "index_in_meta_binary",
        BINARY,
        "Give each value's first position in a set that is an argument, or null.",
        |request| with_set_as_option("index_in", request),
    ),
];

fn with_set_as_option(name: &str, request: Request) -> Result<Datum> {
    let Datum::Column(set) = &request.arguments[1] else {
        return Err(Error::Invalid("Set lookup value set must be Array or ChunkedArray".into()));
    };
    let (function, options) = (crate::lookup(name)?, &Options::default().with("value_set", set.to_single_array()?));
    let call = RowCall { function, arguments: &request.arguments[..1], options, device: request.device };
    call.answer(call.run()?)
}

fn index_in(call: &mut Call) -> Result<Vector> {
    let ([values], set) = (call.arguments(), call.settings.array("value_set"));
    if values.data_type().is_nested() {
        return Err(call.no_kernel());
    }
    if set.len() > LARGEST_SET {
        return Err(Error::Invalid(format!("a value set has at most {LARGEST_SET} values, not {}", set.len())));
    }
    let nulls = set.logical_nulls().filter(|_| !call.settings.flag("skip_nulls"));
    let first_null = nulls.and_then(|nulls| nulls.iter().position(|valid| !valid));
    // Positions count from one here, and zero is for a value that is not found.
    let of_null = call.builder.literal(first_null.map_or(0, |position| position as u32 + 1));
    let of_value = if values.data_type().is_null() { of_null } else { position(call, &values, set)? };
    let builder = &mut *call.builder;
    let position = builder.select(values.valid(), of_value, of_null).reinterpret(Type::I32);
    let [zero, one] = [0i32, 1].map(|number| builder.constant(number));
    let index = unchecked(builder, Operator::Subtract, position, one);
    Ok(Vector::plain(DataType::Int32, index, differ(builder, position, zero)))
}

/// Where each value first is in the set, counting from one.
fn position(call: &mut Call, values: &Operand, set: &ArrayRef) -> Result<Lane> {
    let members = members(call, set, values.data_type())?;
    if let Some(position) = position_of_view(call, values, &members)? {
        return Ok(position);
    }
    let (seed, entries) = distinct(call, &members)?;
    let seed = call.builder.literal(seed);
    let word = digest(call, values, seed)?;
    let position = find(call.builder, word, &entries)?;
    let form = call.vector(values)?.form;
    if let Form::Plain(_) = form {
        return Ok(position);
    }
    let (table, one) = (call.builder.table(members), call.builder.constant(1u64));
    let index = call.builder.widen(position);
    let index = unchecked(call.builder, Operator::Subtract, index, one);
    let member = call.builder.decoded(table, Some(index)).form;
    let same = relate_forms(call.builder, Relation::Equal, [form, member]);
    Ok(call.builder.or_zero(same, position))
}

/// [`position`] by comparing views alone, if the values are views and the members are few and fit in theirs.
fn position_of_view(call: &mut Call, values: &Operand, members: &Column) -> Result<Option<Lane>> {
    let (Form::Text(text), ..=MOST_COMPARED) = (call.vector(values)?.form, members.len()) else { return Ok(None) };
    let Some([low, high]) = call.builder.view_words(text) else { return Ok(None) };
    let (builder, mut views) = (&mut *call.builder, Vec::new());
    for index in (0..members.len()).rev() {
        match Scalar::from_column(&members.slice(index, 1))?.value() {
            Some(Value::Bytes(bytes)) if bytes.len() <= 12 => views.push((index as u32 + 1, make_view(bytes, 0, 0))),
            Some(_) => return Ok(None),
            None => {}
        }
    }
    let not_found = builder.constant(0u32);
    Ok(Some(views.into_iter().fold(not_found, |later, (position, view)| {
        let [own_low, own_high] = [view as u64, (view >> 64) as u64].map(|word| builder.literal(word));
        let position = builder.literal(position);
        builder.map(row!(position_if_same), &[low, high, own_low, own_high, position, later])
    })))
}

#[inline(always)]
fn position_if_same<M: Machine>(view: Wide<M>, member: Wide<M>, position: V<M, u32>, other: V<M, u32>) -> V<M, u32> {
    view.eq(member).select(position, other)
}

/// The set in the values' type. A member that this type cannot hold matches nothing, and becomes null.
fn members(call: &Call, set: &ArrayRef, data_type: &DataType) -> Result<Column> {
    let mismatch = || {
        let (values, set) = (TypeName(data_type), TypeName(set.data_type()));
        Error::Type(format!("Array type doesn't match type of values set: {values} vs {set}"))
    };
    let set = Column::from_arrow(set.data_type(), std::slice::from_ref(set))?;
    call.evaluate(set, |call, set| {
        let from = set.data_type();
        if is_text(data_type) && !is_text(from) && !from.is_null() {
            return Err(mismatch());
        }
        temporal::require_comparable(data_type, from).map_err(|_| mismatch())?;
        call.cast(set, data_type).map_err(|_| mismatch())
    })
}

/// A seed under which different members have different digests, and each digest with its first position.
fn distinct(call: &Call, members: &Column) -> Result<(u64, Vec<Entry>)> {
    let values = members.to_single_array()?;
    for seed in 0.. {
        let digests = call.evaluate(members.clone(), |call, member| {
            let seed = call.builder.literal(seed);
            Ok(Vector::plain(DataType::UInt64, digest(call, member, seed)?, member.valid()))
        })?;
        let is_exact = values.data_type().primitive_width().is_some_and(|bytes| bytes <= 8);
        let same = |a: usize, b: usize| is_exact || *values.slice(a, 1) == *values.slice(b, 1);
        if let Some(entries) = first_positions(digests.to_single_array()?.as_primitive::<UInt64Type>(), same) {
            return Ok((seed, entries));
        }
    }
    unreachable!("seeds are endless")
}

/// `None` if two members share a digest and are not the `same`.
fn first_positions(digests: &UInt64Array, same: impl Fn(usize, usize) -> bool) -> Option<Vec<Entry>> {
    let (mut seen, mut entries) = (HashMap::with_capacity(digests.len()), Vec::new());
    for (index, digest) in digests.iter().enumerate().filter_map(|(index, digest)| Some((index, digest?))) {
        match seen.entry(digest) {
            Occupied(first) if same(*first.get(), index) => {}
            Occupied(_) => return None,
            Vacant(slot) => entries.push((digest, *slot.insert(index) as u32 + 1)),
        }
    }
    Some(entries)
}
