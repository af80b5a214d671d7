//! Lists order by their items in turn, so each becomes a string that has a code of fixed width for each item.
//!
//! As in Polars, a null within a list is the least value and NaN is the greatest, whatever the key's own nulls do.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::{Chunk, Column, Heap, Storage};
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Type, V};

use super::FloatOrder;
use super::keys::{Keys, Order};
use super::parts::Part;
use super::rank::{Ranking, ranks_by};
use crate::groups::Groups;
use crate::program::{Lane, Source, Vector};
use crate::project::narrow;
use crate::{Projection, row};

/// Binary values that order as `lists` do, and are null where those are.
pub fn as_strings(lists: &Column, floats: FloatOrder) -> Result<Column> {
    let lists = Projection::apply(&(), from_ref(lists), lists.len(), |(), builder| {
        let (lists, position) = (builder.decoded(Source::Input(0), None), builder.position());
        let item = builder.item(lists.form, position);
        let data_type = DataType::new_large_list(item.data_type.clone(), true);
        vec![Vector { data_type, form: builder.list(lists.form.lanes()[0], position, item), valid: lists.valid }]
    })?;
    let (chunk, items) = (&lists[0].chunks()[0], &lists[0].children()[0]);
    let (codes, bits) = codes(items, if floats == FloatOrder::Total { floats } else { FloatOrder::NanGreatest })?;
    let width = [Type::U8, Type::U16, Type::U32].into_iter().find(|width| 8 * width.bytes() as u32 >= bits);
    let width = width.unwrap_or(Type::U64);

    let bytes = Projection::apply(&width, &[codes], items.len(), |&width, builder| {
        let arguments = [builder.moved(Source::Input(0), None).form.lanes()[0], builder.constant(width.bytes() as u32)];
        let swapped = builder.map(row!(big_endian), &arguments);
        vec![narrow(builder, swapped, width)]
    })?;
    let offsets = Column::from_buffer(DataType::UInt64, chunk.len + 1, chunk.values.clone())?;
    let offsets = Projection::apply(&width, &[offsets], chunk.len + 1, |&width, builder| {
        let arguments = [builder.moved(Source::Input(0), None).form.lanes()[0], builder.constant(width.bytes() as u64)];
        vec![Vector::plain(DataType::UInt64, builder.map(row!(times), &arguments), Lane::TRUE)]
    })?;
    let [bytes, values] = [bytes, offsets].map(|columns| columns[0].chunks()[0].values.clone());
    let chunk = Chunk { values, heap: Some(Heap::for_offsets(bytes)), ..chunk.clone() };
    Ok(Column::new(DataType::LargeBinary, Storage::Offsets(Type::I64), [chunk], None))
}

/// A `uint64` that orders as each item does, and how many bits those have. It takes a sort if their key is too long.
fn codes(items: &Column, floats: FloatOrder) -> Result<(Column, u32)> {
    let keys = Keys::of_items(items, Order { descending: false, nulls_first: true, floats })?;
    if let Some(packing) = Some(keys.packing()?).filter(|packing| packing.is_one_word())
        && let [Part::Word { words, bits }] = &packing.run(&keys.inputs, items.len())?[..]
    {
        return Ok((Column::from_buffer(DataType::UInt64, items.len(), words.clone())?, *bits));
    }
    let ranks = ranks_by(&Groups::whole(items.len(), items.device()), keys, Ranking::Dense)?;
    Ok((ranks, usize::BITS - items.len().leading_zeros()))
}

/// A code's low bytes, most significant first.
#[inline(always)]
fn big_endian<M: Machine>(code: V<M, u64>, bytes: V<M, u32>) -> V<M, u64> {
    code.swap_bytes() >> (V::lit(64) - bytes * 8)
}

#[inline(always)]
fn times<M: Machine>(items: V<M, u64>, bytes: V<M, u64>) -> V<M, u64> {
    items * bytes
}
