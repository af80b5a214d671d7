//! What the named groups of a pattern take of its first match.

use std::sync::Arc;

use arrow_schema::{DataType, Field};
use twinarrow_device::{Error, Result};
use twinarrow_ir::gpu::Val;
use twinarrow_ir::{Machine, Text, Trace, V, Var};
use twinarrow_kernels::together::Sharing;
use twinarrow_kernels::{Builder, Form, Lane, Vector, row};

use super::matching::{self, offset};
use super::pattern::{GroupsKind, with_groups};
use super::{Groups, NOWHERE, Pattern, Span, Table, address, one_pass};
use crate::call::result;
use crate::strings::{Strings, part_of};

/// Makes a struct's field from the bounds of a group.
type ToField = fn(&mut Builder, &Strings, [Lane; 2]) -> Vector;

/// A struct with a field for each group. It is null where nothing matches.
pub(crate) fn extract(builder: &mut Builder, strings: &Strings, pattern: &Pattern, field: ToField) -> Result<Vector> {
    let names: Option<Vec<String>> = pattern.syntax()?.groups.iter().cloned().collect();
    let names = names.ok_or_else(|| Error::Invalid("Regular expression contains unnamed groups".into()))?;
    let [start, end] = matching::first(builder, strings.lanes, pattern)?;
    let (mut fields, mut vectors) = (Vec::new(), Vec::new());
    for (name, group) in names.into_iter().zip(1..) {
        let (kind, table) = &*pattern.groups(&[group])?;
        let arguments = strings.and(&[address(builder, table), start, end]);
        let mut function = with_groups!(kind, G => row!(group_bounds::<G>));
        if let GroupsKind::OnePass = kind {
            let walked = |_: Text<Trace>, _: Table<Trace>, start: Val<u64>, end: Val<u64>| end - start;
            function = function.sharing(Sharing::Outliers, bounds_together).walking(walked);
        }
        let bounds = builder.apply(function, &arguments);
        let vector = field(builder, strings, bounds);
        fields.push(Field::new(name, vector.data_type.clone(), true));
        vectors.push(vector);
    }
    let (form, valid) = (builder.structure(vectors), builder.map(row!(is_somewhere), &[end]));
    Ok(Vector { data_type: DataType::Struct(fields.into()), form, valid })
}

/// A group's text, which is empty if it took no part.
pub(crate) fn text_field(builder: &mut Builder, strings: &Strings, bounds: [Lane; 2]) -> Vector {
    result(strings.data_type.clone(), Form::Text(builder.apply(row!(part_of), &strings.and(&bounds))))
}

/// A group's start and length, which are null if it took no part.
pub(crate) fn span_field(builder: &mut Builder, strings: &Strings, [start, end]: [Lane; 2]) -> Vector {
    let (position, two) = (builder.position(), builder.constant(2u64));
    let item = builder.map(row!(start_or_len), &[position, start, end]);
    let item = offset(builder, strings, item);
    let data_type = DataType::FixedSizeList(Arc::new(Field::new_list_field(item.data_type.clone(), true)), 2);
    Vector { data_type, form: builder.list(two, position, item), valid: builder.map(row!(is_somewhere), &[end]) }
}

#[inline(always)]
fn group_bounds<M: Machine, G: Groups>(
    text: Text<M>,
    table: Table<M>,
    start: V<M, u64>,
    end: V<M, u64>,
) -> (V<M, u64>, V<M, u64>) {
    let bounds = [Var::<M, u64>::new(NOWHERE), Var::<M, u64>::new(NOWHERE)];
    is_somewhere(end).then(|| {
        let group = G::group(table, text, Span { start, end }, V::lit(0));
        bounds[0].set(group.start);
        bounds[1].set(group.end);
    });
    (bounds[0].get(), bounds[1].get())
}

fn bounds_together(text: Text<Trace>, table: Table<Trace>, start: Val<u64>, end: Val<u64>) -> (Val<u64>, Val<u64>) {
    let group = one_pass::group_together(table, text, Span { start, end }, V::lit(0));
    (group.start, group.end)
}

#[inline(always)]
fn is_somewhere<M: Machine>(place: V<M, u64>) -> V<M, bool> {
    place.ne(NOWHERE)
}

#[inline(always)]
fn start_or_len<M: Machine>(position: V<M, u64>, start: V<M, u64>, end: V<M, u64>) -> V<M, u64> {
    position.eq(0).select(start, end - start)
}
