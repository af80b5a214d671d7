//! Tells which rows have the very same value, bit for bit, whatever their type.

use std::slice::from_ref;

use arrow_schema::{DataType, Field};
use twinarrow_column::{Chunk, Column, Heap, Storage};
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Text, Type, V};

use crate::groups::Groups;
use crate::program::{Builder, Form, Lane, Source, Vector};
use crate::project::unsigned;
use crate::{Projection, row};

/// Groups the rows that are the same. The nulls are one group.
pub(super) fn identical_rows(values: &Column) -> Result<Groups> {
    Groups::by(&keys(values)?, values.len(), values.device())
}

/// A boolean for each row: whether it is the first, or differs from the one before.
pub(super) fn run_starts(values: &Column) -> Result<Column> {
    fn has_lists(column: &Column) -> bool {
        column.storage().is_list() || column.children().iter().any(has_lists)
    }
    let inputs = if has_lists(values) { keys(values)? } else { vec![values.clone()] };
    let starts = Projection::apply(&(), &inputs, values.len(), |(), builder| {
        let row = builder.row();
        let [previous, mut is_start] = builder.apply(row!(look_back), &[row]);
        for source in (0..builder.shapes().len()).map(Source::Input) {
            let [own, earlier] = [None, Some(previous)].map(|index| {
                let value = builder.moved(source, index);
                parts(builder, value, Lane::TRUE)
            });
            for (own, earlier) in own.into_iter().zip(earlier) {
                let differs = differ(builder, own.form, earlier.form);
                is_start = builder.or(is_start, differs);
            }
        }
        vec![unsigned(is_start)]
    })?;
    Ok(starts[0].clone())
}

/// Booleans, integers and strings with no nulls, which are all equal exactly where the rows are the same.
fn keys(values: &Column) -> Result<Vec<Column>> {
    let parts = Projection::apply(&(), from_ref(values), values.len(), |(), builder| {
        let value = builder.moved(Source::Input(0), None);
        parts(builder, value, Lane::TRUE)
    })?;
    parts.iter().map(flattened).collect()
}

/// At least one vector that is zero or empty unless the value is `present`. A list holds the parts of its items.
fn parts(builder: &mut Builder, value: Vector, present: Lane) -> Vec<Vector> {
    let Vector { data_type, form, valid: own_valid } = builder.decode(value);
    let (valid, mut all) = (builder.and(present, own_valid), Vec::new());
    match form {
        Form::Text([address, len]) => {
            let form = Form::Text([address, builder.or_zero(valid, len)]);
            all.push(Vector { data_type: DataType::LargeBinary, form, valid: Lane::TRUE });
        }
        Form::Struct(_) => {
            for (index, field) in builder.fields(form).to_vec().into_iter().enumerate() {
                let is_member = index > 0 && matches!(data_type, DataType::Union(..));
                let chosen = if is_member { builder.has_member(&data_type, form, index - 1) } else { Lane::TRUE };
                let present = builder.and(valid, chosen);
                all.extend(parts(builder, field, present));
            }
        }
        Form::List(len, _) => {
            let (len, position) = (builder.or_zero(valid, len), builder.position());
            let item = builder.item(form, position);
            let inner = parts(builder, item, Lane::TRUE);
            let fields = inner.iter().map(|part| Field::new("", part.data_type.clone(), false)).collect();
            let item =
                Vector { data_type: DataType::Struct(fields), form: builder.structure(inner), valid: Lane::TRUE };
            let data_type = DataType::new_large_list(item.data_type.clone(), false);
            all.push(Vector { data_type, form: builder.list(len, position, item), valid: Lane::TRUE });
        }
        _ => all.extend(form.lanes().into_iter().map(|lane| unsigned(builder.or_zero(valid, lane)))),
    }
    all.extend((own_valid != Lane::TRUE || all.is_empty()).then(|| unsigned(valid)));
    all
}

/// A stored part as a key: a list becomes the string of its items' group numbers.
fn flattened(part: &Column) -> Result<Column> {
    let [items] = part.children() else { return Ok(part.clone()) };
    let keys = items.children().iter().map(flattened).collect::<Result<Vec<_>>>()?;
    let groups = Groups::by(&keys, items.len(), part.device())?;
    let ids = groups.ids()?.expect("there are keys").chunks()[0].used_values(Storage::Fixed(Type::U32));
    let offsets = Column::from_buffer(DataType::UInt64, part.len() + 1, part.chunks()[0].values.clone())?;
    let offsets = Projection::apply(&(), from_ref(&offsets), offsets.len(), |(), builder| {
        let offset = builder.moved(Source::Input(0), None).form.lanes();
        vec![unsigned(builder.map(row!(bytes_of_ids), &offset))]
    })?;
    let chunk = Chunk { len: part.len(), heap: Some(Heap::for_offsets(ids)), ..offsets[0].chunks()[0].clone() };
    Ok(Column::new(DataType::LargeBinary, Storage::Offsets(Type::I64), [chunk], None))
}

fn differ(builder: &mut Builder, a: Form, b: Form) -> Lane {
    match (a, b) {
        (Form::Plain(a), Form::Plain(b)) if a.element == Type::Bool => builder.xor(a, b),
        (Form::Plain(a), Form::Plain(b)) => {
            let words = [a, b].map(|lane| builder.widen(lane));
            builder.map(row!(differs), &words)
        }
        _ => builder.map(row!(text_differs), &[&a.lanes()[..], &b.lanes()].concat()),
    }
}

#[inline(always)]
fn look_back<M: Machine>(row: V<M, u64>) -> (V<M, u64>, V<M, bool>) {
    (row - 1, row.eq(0))
}

#[inline(always)]
fn bytes_of_ids<M: Machine>(count: V<M, u64>) -> V<M, u64> {
    count * 4
}

#[inline(always)]
pub(super) fn differs<M: Machine>(a: V<M, u64>, b: V<M, u64>) -> V<M, bool> {
    a.ne(b)
}

#[inline(always)]
fn text_differs<M: Machine>(a: Text<M>, b: Text<M>) -> V<M, bool> {
    !a.eq(b)
}
