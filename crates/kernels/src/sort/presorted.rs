//! Recognises host rows that are in order already, or in reverse, a cache-sized block at a time.

use arrow_schema::DataType;
use rayon::prelude::*;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::V;

use super::keys::Keys;
use super::parts::{Part, precedes};
use crate::stress;

/// Rows in no order show it within this many.
const PROBE: usize = 32;

fn block_len() -> usize {
    stress::size(8 << 10, 100)
}

/// The way in which rows are in order.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    /// No rows tie, because a sort keeps the order of those.
    Backward,
}

impl Direction {
    /// The `uint64` row numbers in order.
    pub fn rows(self, len: usize) -> Result<Column> {
        let (rows, block_len) = (Device::Cpu.allocate(8 * len)?, block_len());
        // SAFETY: the buffer is fresh, and outlives the slice.
        unsafe { super::cpu::words_of(&rows) }.par_chunks_mut(block_len).enumerate().for_each(|(block, rows)| {
            for (place, row) in (block * block_len..).zip(rows) {
                *row = if self == Self::Forward { place } else { len - 1 - place } as u64;
            }
        });
        Column::from_buffer(DataType::UInt64, len, rows)
    }
}

/// The way in which the keys run, if they are on the host, in order, and enough to be worth checking.
pub fn direction(keys: &Keys) -> Result<Option<Direction>> {
    let (len, block_len) = (keys.rows(), block_len());
    if len < block_len || keys.device() != Device::Cpu {
        return Ok(None);
    }
    let packing = keys.packing_by_types()?;
    // A block also takes the first row of the next. An error is left for the sort to raise, with the right row.
    let runs = |start: usize, pairs: usize, direction: Direction| {
        let block: Vec<_> = keys.inputs.iter().map(|input| input.slice(start, pairs + 1)).collect();
        let (len, is_forward) = (block[0].len(), direction == Direction::Forward);
        packing.run(&block, len).is_ok_and(|parts| is_monotonic(&parts, len, is_forward))
    };
    let all_run = |&direction: &Direction| {
        let blocks = (0..len).into_par_iter().step_by(block_len);
        runs(0, PROBE, direction) && blocks.all(|start| runs(start, block_len, direction))
    };
    Ok([Direction::Forward, Direction::Backward].into_iter().find(all_run))
}

fn is_monotonic(parts: &[Part], len: usize, is_forward: bool) -> bool {
    if let [Part::Word { words, .. }] = parts {
        let words = &words.host().typed_data::<u64>()[..len];
        return words.is_sorted_by(|earlier, later| (earlier <= later) == is_forward);
    }
    let readers: Vec<_> = parts.iter().map(Part::on_host).collect();
    (1..len as u64).all(|row| precedes(&readers, V(row - 1), V(row)).get() == is_forward)
}
