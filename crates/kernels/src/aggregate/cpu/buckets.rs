//! Rows that one thread has sorted by partition of their keys, packed into as few words as their lanes need.

use std::ops::Range;

use smallvec::SmallVec;
use twinarrow_device::{Buffer, Device, Result};

use super::batch::{Batch, Columns, Kept};
use super::index::hash_rows;
use super::texts::Copies;
use crate::aggregate::bit_fields::{BitField, BitFields};
use crate::cpu::TILE;
use crate::cpu::bits::Bits;
use crate::cpu::simd::{prefetch, vectorised};
use crate::program::Lane;

/// About the words in a block. It is no power of two, so that the blocks being filled fall in different cache sets.
const BLOCK_WORDS: usize = 504;
const LARGEST_SLAB: usize = 4 << 20;
/// How far ahead of a bucket's last row its memory is fetched, in bytes.
const AHEAD: usize = 128;

/// How rows are packed.
pub struct Format {
    places: Vec<BitField>,
    words: usize,
    key: Vec<Lane>,
    /// Strings that will not outlast their batch.
    fleeting: Vec<[Lane; 2]>,
}

impl Format {
    pub fn new(BitFields { fields, words }: BitFields, key: Vec<Lane>, fleeting: Vec<[Lane; 2]>) -> Self {
        Self { places: fields, words, key, fleeting }
    }

    fn block_bytes(&self) -> usize {
        (BLOCK_WORDS / self.words).max(1) * self.words * 8
    }

    /// Room for a tile of its rows.
    pub fn columns(&self) -> Columns {
        let mut columns = Columns::new(self.places.iter().map(|place| place.lane));
        columns.words.iter_mut().for_each(|words| words.resize(TILE, 0));
        columns
    }

    /// Gives `consume` the rows of some blocks, a tile at a time, by way of its [`columns`](Self::columns).
    ///
    /// # Safety
    /// The blocks must be of [`Buckets`] in this format that have not been cleared since.
    pub unsafe fn read(&self, blocks: &[Block], columns: &mut Columns, mut consume: impl FnMut(&Kept)) {
        let mut len = 0;
        for (index, block) in blocks.iter().enumerate() {
            let next = blocks.get(index + 1).cloned().unwrap_or_default();
            next.step_by(64).for_each(|line| prefetch(line as *const u8));
            // SAFETY: the caller's promise.
            let rows = unsafe { std::slice::from_raw_parts(block.start as *const u64, block.len() / 8) };
            if len + rows.len() / self.words > TILE {
                consume(&Kept(columns, 0..std::mem::take(&mut len)));
            }
            vectorised(
                #[inline(always)]
                || match self.words {
                    1 => self.unpack(rows, 1, columns, len),
                    2 => self.unpack(rows, 2, columns, len),
                    3 => self.unpack(rows, 3, columns, len),
                    4 => self.unpack(rows, 4, columns, len),
                    words => self.unpack(rows, words, columns, len),
                },
            );
            len += rows.len() / self.words;
        }
        if len > 0 {
            consume(&Kept(columns, 0..len));
        }
    }

    #[inline(always)]
    fn unpack(&self, rows: &[u64], words: usize, columns: &mut Columns, first: usize) {
        for (&BitField { word, shift, bits, .. }, column) in self.places.iter().zip(&mut columns.words) {
            assert!(word < words);
            for (value, row) in column[first..].iter_mut().zip(rows.chunks_exact(words)) {
                *value = row[word] >> shift & (u64::MAX >> (64 - bits));
            }
        }
    }
}

/// The addresses of some rows.
pub type Block = Range<usize>;

pub struct Buckets<'a> {
    format: &'a Format,
    bits: u32,
    /// For each partition, what is free of its last block.
    free: Vec<Block>,
    blocks: Vec<Vec<Block>>,
    slabs: Vec<Buffer>,
    /// What is free of the last slab.
    slab: Block,
    copies: Copies,
    /// A batch's rows, word by word, and after them its hashes.
    staged: Vec<[u64; TILE]>,
    spare: Vec<u64>,
}

impl<'a> Buckets<'a> {
    /// `2^bits` empty buckets.
    pub fn new(format: &'a Format, bits: u32) -> Self {
        Self {
            format,
            bits,
            free: vec![0..0; 1 << bits],
            blocks: vec![Vec::new(); 1 << bits],
            slabs: Vec::new(),
            slab: 0..0,
            copies: Copies::default(),
            staged: vec![[0; TILE]; format.words + 1],
            spare: Vec::new(),
        }
    }

    /// Takes a partition's rows so far, which last as long as `self`.
    pub fn take(&mut self, partition: usize) -> Vec<Block> {
        let (mut blocks, free) = (std::mem::take(&mut self.blocks[partition]), &mut self.free[partition]);
        if let Some(last) = blocks.last_mut() {
            last.end = std::mem::take(free).start;
        }
        blocks
    }

    pub fn add(&mut self, batch: &impl Batch, live: Bits) -> Result<()> {
        let mut rows = [0; TILE + 8];
        vectorised(
            #[inline(always)]
            || {
                live.positions(&mut rows);
                let rows = &rows[..live.count()];
                self.stage(batch, rows);
                match self.format.words {
                    1 => self.scatter(rows, 1),
                    2 => self.scatter(rows, 2),
                    3 => self.scatter(rows, 3),
                    4 => self.scatter(rows, 4),
                    words => self.scatter(rows, words),
                }
            },
        )
    }

    #[inline(always)]
    fn stage(&mut self, batch: &impl Batch, rows: &[u16]) {
        let Format { places, key, fleeting, .. } = self.format;
        let (hashes, staged) = self.staged.split_last_mut().expect("there are hashes");
        let hashes = &mut hashes[..batch.len()];
        hash_rows(&key.iter().map(|&lane| batch.words(lane)).collect::<SmallVec<[_; 4]>>(), hashes);
        hashes.iter_mut().for_each(|hash| *hash = *hash >> 1 >> (63 - self.bits));
        for &BitField { lane, word, shift, .. } in places {
            let earlier = if shift == 0 { 0 } else { u64::MAX };
            for (word, value) in staged[word].iter_mut().zip(batch.widened(lane, &mut self.spare)) {
                *word = *word & earlier | value << shift;
            }
            for &[_, len] in fleeting.iter().filter(|[address, _]| address.id == lane.id) {
                for row in rows.iter().map(|&row| usize::from(row)) {
                    // SAFETY: the text is of the batch, and its address has a word to itself.
                    staged[word][row] = unsafe { self.copies.keep([staged[word][row], batch.words(len)[row]]) };
                }
            }
        }
    }

    #[inline(always)]
    fn scatter(&mut self, rows: &[u16], words: usize) -> Result<()> {
        let (staged, free) = (self.staged.as_ptr(), self.free.as_mut_ptr());
        for row in rows.iter().map(|&row| usize::from(row) % TILE) {
            // SAFETY: a row has this many staged words and then a partition, and a block holds whole rows.
            unsafe {
                let partition = (*staged.add(words))[row] as usize;
                let free = &mut *free.add(partition);
                if free.start == free.end {
                    *free = self.next_block(partition)?;
                }
                let target = free.start as *mut u64;
                free.start += 8 * words;
                prefetch(target.wrapping_byte_add(AHEAD));
                (0..words).for_each(|word| target.add(word).write((*staged.add(word))[row]));
            }
        }
        Ok(())
    }

    #[cold]
    fn next_block(&mut self, partition: usize) -> Result<Block> {
        let bytes = self.format.block_bytes();
        if self.slab.len() < bytes {
            let len = self.slabs.last().map_or(bytes << self.bits, |last| 2 * last.len()).min(LARGEST_SLAB);
            let slab = Device::Cpu.allocate(len.max(bytes))?;
            self.slab = slab.address() as usize..slab.address() as usize + slab.len();
            self.slabs.push(slab);
        }
        let block = self.slab.start..self.slab.start + bytes;
        self.slab.start = block.end;
        (0..AHEAD).step_by(64).for_each(|line| prefetch((block.end + line) as *const u8));
        self.blocks[partition].push(block.clone());
        Ok(block)
    }
}
