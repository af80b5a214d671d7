//! Splits rows about the one that a sort would put at a given place.

use twinarrow_column::Column;
use twinarrow_device::{Device, Result};

use super::keys::{Keys, refuse_unordered};
use super::masks::{masks, rows_where};
use super::pack::Packing;
use super::select::{before, lanes_on_host, read, rows_at};
use super::{SortKey, words_on_host};
use crate::program::{Builder, Lane, Shapes};
use crate::selection::{concat, rechunk};

/// `uint64` row numbers that agree with [`sort_indices`](super::sort_indices) at `place`, and in which rows lie on each
/// side of it. The values on each side keep their order. Nulls and NaNs are where the sort puts them.
pub fn partition_nth(key: &SortKey, place: usize, device: Device) -> Result<Column> {
    refuse_unordered(&key.column)?;
    let keys = Keys::new(std::slice::from_ref(key), device)?;
    let Some(last) = keys.rows().checked_sub(1) else { return keys.sort() };
    let row = words_on_host(&rows_at(&keys, place.min(last)..place.min(last) + 1)?)?[0];

    let mut builder = Shapes(&keys.inputs).builder();
    let index = builder.literal(row);
    let (slots, _) = read(&mut builder, &keys, Some(index));
    let words = lanes_on_host(&Packing::new(builder, slots).run(&keys.inputs, 1)?, 1)?.concat();

    let mut builder = Shapes(&keys.inputs).builder();
    let (slots, lanes) = read(&mut builder, &keys, None);
    let [before, not_after] = [row, row + 1].map(|row| before(&mut builder, &slots, words.iter().copied(), row));
    let (at, after) = (builder.and_not(not_after, before), builder.not(not_after));
    let mut classes = [before, at, after].map(|side| builder.and(side, lanes.present)).to_vec();
    add_absent(&mut classes, &mut builder, [lanes.valid, lanes.present], keys.orders[0].nans_first());
    add_absent(&mut classes, &mut builder, [Lane::TRUE, lanes.valid], key.nulls_first);
    let pieces = masks(builder, &classes, &keys)?.iter().map(rows_where).collect::<Result<Vec<_>>>()?;
    rechunk(&concat(&pieces, device)?)
}

/// Adds, at one end, the rows that are in `outer` and not in `inner`.
fn add_absent(classes: &mut Vec<Lane>, builder: &mut Builder, [outer, inner]: [Lane; 2], is_first: bool) {
    if outer != inner {
        classes.insert(if is_first { 0 } else { classes.len() }, builder.and_not(outer, inner));
    }
}
