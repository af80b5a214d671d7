//! Finds few groups and numbers their rows in one pass, on the CPU.
//!
//! Every thread starts from a table of the keys in the first rows, which are usually all that there are. If threads
//! meet others, their tables are merged and their rows renumbered.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_schema::DataType;
use parking_lot::Mutex;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};

use super::words::{Packer, hash_of, with_words};
use crate::aggregate::bytes;
use crate::aggregate::keys::{TAILED_TEXT, hash_factor};
use crate::cpu::workers::{for_each, share};
use crate::stress;

/// Few keys are then away from their first slot.
const SLOTS_PER_KEY: usize = 16;

/// The first table grows until it has seen this many rows for each key, and so probably all keys, or so many blocks.
const SEED_ROWS_PER_KEY: usize = 16;
const MOST_SEED_BLOCKS: usize = 4;

/// Rows whose words stay in cache.
fn block_len() -> usize {
    stress::size(8 << 10, 64)
}

/// Beyond this the tables leave the cache, and merging them on one thread takes too long.
pub(super) fn most_groups() -> usize {
    stress::size(16 << 10, 100)
}

/// Each group's first row and each row's group, unless the groups are many.
pub(super) fn number(keys: &[Column]) -> Result<Option<[Column; 2]>> {
    if keys[0].device() != Device::Cpu || keys[0].is_empty() {
        return Ok(None);
    }
    let packer = Packer::of(keys)?;
    let Some(packer) = &*packer else { return Ok(None) };
    with_words!(packer.words, number_by(packer, keys))
}

fn number_by<'a, const W: usize>(packer: &Packer, keys: &'a [Column]) -> Result<Option<[Column; 2]>> {
    let (rows, buffer) = (keys[0].len(), Device::Cpu.allocate(4 * keys[0].len())?);
    // SAFETY: the buffer is fresh, and has this many.
    let ids = unsafe { std::slice::from_raw_parts_mut(buffer.address() as *mut u32, rows) };
    let blocks: Vec<Mutex<&mut [u32]>> = ids.chunks_mut(block_len()).map(Mutex::new).collect();
    let has_many = AtomicBool::new(false);
    let number_block = |table: &mut Table<'a, W>, block: usize| -> Result<()> {
        let (start, mut ids) = (block * block_len(), blocks[block].lock());
        table.number(packer, keys, start..start + ids.len(), &mut ids)?;
        let is_mostly_new = block == 0 && table.entries.len() > block_len() / 8 * 7;
        if is_mostly_new || table.entries.len() > most_groups() {
            has_many.store(true, Ordering::Relaxed);
        }
        Ok(())
    };
    let (mut seed, mut seeded) = (Table::for_rows(rows), 0);
    while seeded < blocks.len().min(MOST_SEED_BLOCKS) && seeded * block_len() <= SEED_ROWS_PER_KEY * seed.entries.len()
    {
        if has_many.load(Ordering::Relaxed) {
            return Ok(None);
        }
        number_block(&mut seed, seeded)?;
        seeded += 1;
    }
    let workers = share(blocks.len() - seeded, |parts| {
        let (mut table, mut own) = (seed.clone(), Vec::new());
        for block in parts.map(|part| seeded + part).take_while(|_| !has_many.load(Ordering::Relaxed)) {
            number_block(&mut table, block)?;
            own.extend((table.entries.len() > seed.entries.len()).then_some(block));
        }
        Ok((table, own))
    });
    let workers = workers.into_iter().collect::<Result<Vec<_>>>()?;
    if has_many.into_inner() {
        return Ok(None);
    }

    let renumberings = seed.absorb(workers.iter().map(|(table, _)| table));
    for ((_, own), renumbering) in workers.iter().zip(renumberings) {
        for_each(own, |&block| blocks[block].lock().iter_mut().for_each(|id| *id = renumbering[*id as usize]));
    }
    let first_rows = arrow_buffer::Buffer::from_iter(seed.entries.iter().map(|entry| entry.first_row));
    Ok(Some([
        Column::from_buffer(DataType::UInt64, seed.entries.len(), first_rows.into())?,
        Column::from_buffer(DataType::UInt32, rows, buffer)?,
    ]))
}

#[derive(Clone)]
struct Entry<'a, const W: usize> {
    words: [u64; W],
    first_row: u64,
    /// Its strings, if the words do not hold them all.
    texts: Box<[&'a [u8]]>,
}

/// Keys in order of first appearance.
#[derive(Clone)]
struct Table<'a, const W: usize> {
    /// An entry's index plus one, or zero.
    slots: Vec<u32>,
    entries: Vec<Entry<'a, W>>,
}

impl<'a, const W: usize> Table<'a, W> {
    /// It has room for all of a few rows, which would not repay its growing.
    fn for_rows(rows: usize) -> Self {
        let keys = rows.clamp(4, stress::size(1 << 10, 4)).next_power_of_two();
        Self { slots: vec![0; keys * SLOTS_PER_KEY], entries: Vec::with_capacity(keys) }
    }

    fn number(&mut self, packer: &Packer, keys: &'a [Column], rows: Range<usize>, ids: &mut [u32]) -> Result<()> {
        let (buffers, factor) = (packer.pack(keys, rows.clone())?, hash_factor());
        let lanes: Vec<&[u64]> = buffers.iter().map(|lane| lane.host().typed_data()).collect();
        let (words, texts): ([&[u64]; W], _) = (std::array::from_fn(|word| &lanes[word][..ids.len()]), &lanes[W..]);
        for row in self.number_those_at_home(words, factor, ids) {
            let words = words.map(|words| words[row]);
            // SAFETY: these are the addresses and lengths of strings in `keys`.
            let texts = || texts.chunks(2).map(move |text| unsafe { bytes([text[0][row], text[1][row]]) });
            ids[row] = self.find(words, factor, texts).unwrap_or_else(|| {
                let has_long = texts().any(|text| text.len() as u64 > TAILED_TEXT);
                let texts = if has_long { texts().collect() } else { Box::default() };
                self.add(Entry { words, first_row: (rows.start + row) as u64, texts })
            });
        }
        Ok(())
    }

    /// Numbers the rows whose keys are short and in their first slots, and returns the others. The table cannot change
    /// in this loop, so its addresses stay in registers.
    #[inline(never)]
    fn number_those_at_home(&self, words: [&[u64]; W], factor: u64, ids: &mut [u32]) -> Vec<usize> {
        let (words, mut others) = (words.map(|words| &words[..ids.len()]), Vec::new());
        for (row, id) in ids.iter_mut().enumerate() {
            let words = words.map(|words| words[row]);
            *id = self.slots[self.home(words, factor)].wrapping_sub(1);
            if !self.entries.get(*id as usize).is_some_and(|entry| entry.words == words && entry.texts.is_empty()) {
                others.push(row);
            }
        }
        others
    }

    #[inline(always)]
    fn home(&self, words: [u64; W], factor: u64) -> usize {
        (hash_of(words, factor) >> (64 - self.slots.len().trailing_zeros())) as usize
    }

    #[inline(always)]
    fn find<T: Iterator<Item = &'a [u8]>>(&self, words: [u64; W], factor: u64, texts: impl Fn() -> T) -> Option<u32> {
        let mut slot = self.home(words, factor);
        loop {
            let id = self.slots[slot].checked_sub(1)?;
            let entry = &self.entries[id as usize];
            if entry.words == words && (entry.texts.is_empty() || texts().eq(entry.texts.iter().copied())) {
                return Some(id);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }

    /// Gives a new key its id.
    #[cold]
    fn add(&mut self, entry: Entry<'a, W>) -> u32 {
        let mut unplaced = self.entries.len();
        self.entries.push(entry);
        if self.entries.len() * SLOTS_PER_KEY > self.slots.len() {
            (self.slots, unplaced) = (vec![0; 2 * self.slots.len()], 0);
        }
        for (id, entry) in self.entries.iter().enumerate().skip(unplaced) {
            let mut slot = self.home(entry.words, hash_factor());
            while self.slots[slot] != 0 {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            self.slots[slot] = id as u32 + 1;
        }
        self.entries.len() as u32 - 1
    }

    /// Takes in the keys of tables that started as its copies. Returns, for each, the ids here of its own.
    fn absorb<'t>(&mut self, copies: impl Iterator<Item = &'t Self>) -> Vec<Vec<u32>>
    where
        'a: 't,
    {
        let (shared, mut added, mut renumberings) = (self.entries.len(), Vec::new(), Vec::new());
        for (copy, table) in copies.enumerate() {
            added.extend(table.entries[shared..].iter().map(|entry| (copy, entry)));
            renumberings.push((0..shared as u32).collect::<Vec<_>>());
        }
        // Each copy's keys stay in their order, since its rows were in order.
        added.sort_by_key(|(_, entry)| entry.first_row);
        for (copy, entry) in added {
            let known = self.find(entry.words, hash_factor(), || entry.texts.iter().copied());
            renumberings[copy].push(known.unwrap_or_else(|| self.add(entry.clone())));
        }
        renumberings
    }
}
