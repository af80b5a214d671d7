//! Recognises host rows that are in order already, or in reverse, a cache-sized block at a time.

use rayon::prelude::*;
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::V;

use super::keys::Keys;
use super::parts::{Part, precedes};

const BLOCK: usize = 8 << 10;
/// Rows in no order show it within this many.
const PROBE: usize = 32;

/// The row numbers as `u64`s, if they are in order forwards or backwards and enough to be worth checking.
pub fn order(keys: &Keys) -> Result<Option<Buffer>> {
    let len = keys.inputs[0].len();
    if len < BLOCK {
        return Ok(None);
    }
    let packing = keys.packing_by_types()?;
    // A block also takes the first row of the next. An error is left for the sort to raise, with the right row.
    let runs = |start: usize, pairs: usize, is_forward: bool| {
        let block: Vec<_> = keys.inputs.iter().map(|input| input.slice(start, pairs + 1)).collect();
        packing.run(&block, Device::Cpu).is_ok_and(|parts| is_monotonic(&parts, block[0].len(), is_forward))
    };
    let all_run = |&is_forward: &bool| {
        let blocks = (0..len).into_par_iter().step_by(BLOCK);
        runs(0, PROBE, is_forward) && blocks.all(|start| runs(start, BLOCK, is_forward))
    };
    let Some(is_forward) = [true, false].into_iter().find(all_run) else { return Ok(None) };
    let rows = Device::Cpu.allocate(8 * len)?;
    // SAFETY: the buffer is fresh, and outlives the slice.
    unsafe { super::cpu::words_of(&rows) }.par_chunks_mut(BLOCK).enumerate().for_each(|(block, rows)| {
        for (place, row) in (block * BLOCK..).zip(rows) {
            *row = if is_forward { place } else { len - 1 - place } as u64;
        }
    });
    Ok(Some(rows))
}

/// Rows that tie run only forwards, because a sort keeps their order.
fn is_monotonic(parts: &[Part], len: usize, is_forward: bool) -> bool {
    if let [Part::Word { words, .. }] = parts {
        let words = &words.host().typed_data::<u64>()[..len];
        return words.is_sorted_by(|earlier, later| (earlier <= later) == is_forward);
    }
    let readers: Vec<_> = parts.iter().map(Part::on_host).collect();
    (1..len as u64).all(|row| precedes(&readers, V(row - 1), V(row)).get() == is_forward)
}
