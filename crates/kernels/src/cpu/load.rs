//! Fills a tile's registers from host columns.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::OnceLock;

use smallvec::SmallVec;
use twinarrow_column::{Column, Storage, ViewWords};
use twinarrow_device::{Device, Result};
use twinarrow_ir::{Native, Scalar, Text, Type, V, Wide, with_width};

use super::bits::Bits;
use super::compress::compress;
use super::locator::Locator;
use super::simd::{prefetch, vectorised};
use super::workers::{Morsels, morsel_len};
use super::{TILE, bits};
use crate::program::read::Addresses;
use crate::program::{Part, Program, Step};
use crate::stress;

/// The bytes of strings in a morsel, in a short one, and in a tile, which should stay in the second-level cache from step to step.
const MORSEL_BYTES: usize = 2 << 20;
const GATHERED_BYTES: usize = 256 << 10;
const TILE_BYTES: usize = 64 << 10;

/// Rows are picked at random from a column of this many faster if they are fetched [`AHEAD`] rows before their turn.
const FETCHED_FROM: usize = 128 << 10;
const AHEAD: usize = 32;

/// The columns that a program reads, by slot, and about how many bytes of strings it reads in a row.
pub struct Sources(pub SmallVec<[Reader; 2]>, usize);

impl Sources {
    pub fn bind(program: &Program, inputs: &[Column]) -> Result<Self> {
        let readers: SmallVec<[_; 2]> = program.bind(inputs, Device::Cpu)?.into_iter().map(Reader::new).collect();
        let lens = program.instructions.iter().map(|instruction| match instruction.step {
            Step::Load { source, part: Part::Text(_), index: None } => readers[program.slot(source)].typical_len(),
            _ => 0,
        });
        let text_bytes = lens.sum();
        Ok(Self(readers, text_bytes))
    }

    /// The parts that threads should take. They have fewer rows where strings are long.
    pub fn morsels(&self, rows: usize) -> Morsels {
        Morsels { len: self.rows_in(MORSEL_BYTES).min(morsel_len()), rows }
    }

    /// Smaller parts, for a pass that collects each one's strings in the second-level cache.
    pub fn short_morsels(&self, rows: usize) -> Morsels {
        Morsels { len: self.rows_in(GATHERED_BYTES).min((morsel_len() / 8).next_multiple_of(64)), rows }
    }

    /// The bytes of the strings in the `len` rows after some of as many, at a guess, if they are short enough that a
    /// program is likely to read them all.
    pub(super) fn next_strings(&self, slot: usize, (chunk, row): (usize, usize), len: usize) -> Option<Range<usize>> {
        const SHORT: usize = 32;
        let (reader, storage) = (&self.0[slot], self.0[slot].column.storage());
        if !matches!(storage, Storage::Offsets(_))
            || !(1..=SHORT).contains(&self.1)
            || row + len >= reader.column.chunks()[chunk].len
        {
            return None;
        }
        let start = |row: usize| reader.chunks[chunk].at.text(storage, V::lit(row as u64)).address().get() as usize;
        Some(start(row + len)..start(row + len) + (start(row + len) - start(row)).min(SHORT * len))
    }

    /// The most rows that a tile should have.
    pub(super) fn longest_tile(&self) -> usize {
        self.rows_in(TILE_BYTES).min(stress::size(usize::MAX, 128))
    }

    /// Whole words of a bitmap.
    fn rows_in(&self, bytes: usize) -> usize {
        bytes.checked_div(self.1).map_or(usize::MAX, |rows| rows.max(1).next_multiple_of(64))
    }
}

pub struct Reader {
    pub column: Column,
    pub chunks: SmallVec<[ChunkReader; 1]>,
    locator: OnceLock<Locator>,
}

#[derive(Clone, Copy)]
pub struct ChunkReader {
    pub at: Addresses<V<Native, u64>>,
    /// Heap buffers of earlier chunks. A moved view counts them, since its new column lists them all.
    earlier_buffers: u64,
}

/// Which rows to load.
pub enum Rows<'a> {
    /// Consecutive rows of one chunk.
    Range { chunk: usize, start: usize, len: usize },
    /// Some of them, as a list and as a mask.
    Selected { chunk: usize, start: usize, positions: &'a [u16], kept: Bits<'a> },
    /// Any rows of the column.
    Indexed(&'a [u64]),
}

impl Reader {
    fn new(column: Column) -> Self {
        let storage = column.storage();
        let reader = |chunk| ChunkReader { at: Addresses::of(chunk, storage).map(V::lit), earlier_buffers: 0 };
        let mut chunks: SmallVec<[_; 1]> = column.chunks().iter().map(reader).collect();
        if storage == Storage::Views && chunks.len() > 1 {
            chunks.iter_mut().zip(column.view_buffers().1).for_each(|(chunk, count)| chunk.earlier_buffers = count);
        }
        Self { column, chunks, locator: OnceLock::new() }
    }

    /// The mean length of a few strings from all over the column.
    fn typical_len(&self) -> usize {
        const SAMPLES: usize = 8;
        let (storage, rows) = (self.column.storage(), self.column.len());
        if rows <= 64 || !matches!(storage, Storage::Offsets(_) | Storage::Views | Storage::Bytes(_)) {
            return 0;
        }
        let len = |sample| {
            let (chunk, row) = self.column.locate(sample * (rows / SAMPLES));
            self.chunks[chunk].at.text(storage, V::lit(row as u64)).len().get() as usize
        };
        (0..SAMPLES).map(len).sum::<usize>() / SAMPLES
    }

    /// Loads `part` into the `targets`, or points the first at the column itself.
    ///
    /// # Safety
    /// Each target must have room for a tile of words, and a range must lie in its chunk.
    pub unsafe fn load(&self, part: Part, rows: Rows, targets: &mut [*mut u8; 2]) {
        let (slots, column_len) = (*targets, self.column.len() as u64);
        // SAFETY: the caller's promise.
        unsafe {
            match rows {
                Rows::Range { chunk, start, len } => {
                    let chunk = self.chunks[chunk];
                    let at = chunk.at.map(V::get);
                    let words = std::slice::from_raw_parts_mut(slots[0].cast::<u64>(), len.div_ceil(64));
                    match part {
                        Part::Validity if at.validity == 0 => words.fill(u64::MAX),
                        Part::Validity => bits::read(at.validity, at.first_validity_bit as usize + start, len, words),
                        Part::Stored(Storage::Bits) => {
                            bits::read(at.values, at.first_value_bit as usize + start, len, words);
                        }
                        Part::Stored(Storage::Fixed(element)) => {
                            targets[0] = (at.values as *mut u8).add(start * element.bytes());
                        }
                        Part::Text(Storage::Views) if inline_texts(at.values + 16 * start as u64, len, slots) => {}
                        _ => gather(part, len, slots, move |row| Some((chunk, start + row))),
                    }
                }
                Rows::Selected { chunk, start, kept, .. }
                    if matches!(part, Part::Validity | Part::Stored(Storage::Bits)) =>
                {
                    let mut all = [0u64; TILE / 64];
                    self.load(part, Rows::Range { chunk, start, len: kept.len }, &mut [all.as_mut_ptr().cast(); 2]);
                    vectorised(
                        #[inline(always)]
                        || kept.select_from(&all, std::slice::from_raw_parts_mut(slots[0].cast(), TILE / 64)),
                    );
                }
                Rows::Selected { chunk, start, kept, .. } if let Part::Stored(Storage::Fixed(element)) = part => {
                    let values = self.chunks[chunk].at.values.get();
                    with_width!(element, T => vectorised(
                        #[inline(always)]
                        || compress((values as *const T).add(start), kept, slots[0].cast()),
                    ));
                }
                Rows::Selected { chunk, start, positions, .. } => {
                    let chunk = self.chunks[chunk];
                    let row = move |row: usize| Some((chunk, start + usize::from(*positions.get_unchecked(row))));
                    gather(part, positions.len(), slots, row);
                }
                Rows::Indexed(indices) if let ([chunk], 1..) = (&self.chunks[..], column_len) => {
                    // A join's unmatched rows are past the end at random, so they read row 0 instead of branching.
                    let (chunk, is_within) = (*chunk, move |row: usize| *indices.get_unchecked(row) < column_len);
                    let place = move |row: usize| {
                        Some((chunk, select_unpredictable(is_within(row), *indices.get_unchecked(row) as usize, 0)))
                    };
                    if self.is_scattered(indices) {
                        let (entries, last) = (chunk.entries(part), indices.len() - 1);
                        let fetch = move |row: usize| entries.fetch(place(row.min(last)).map_or(0, |(_, row)| row));
                        (0..AHEAD).for_each(fetch);
                        gather_where(part, indices.len(), slots, is_within, move |row| {
                            fetch(row + AHEAD);
                            place(row)
                        });
                    } else {
                        gather_where(part, indices.len(), slots, is_within, place);
                    }
                }
                Rows::Indexed(indices) => {
                    // Searching first leaves the loads nothing to wait for but memory.
                    let (mut places, locator) = ([None; TILE], self.locator_for(indices.len()));
                    for (place, &index) in places.iter_mut().zip(indices).filter(|(_, index)| **index < column_len) {
                        let (chunk, row) =
                            locator.map_or_else(|| self.column.locate(index as usize), |of| of.locate(index as usize));
                        self.chunks[chunk].entries(part).fetch(row);
                        *place = Some((&self.chunks[chunk], row));
                    }
                    let places = &places;
                    gather(part, indices.len(), slots, move |row| places[row].map(|(chunk, row)| (*chunk, row)));
                }
            }
        }
    }

    /// A few rows would not repay making one.
    fn locator_for(&self, rows: usize) -> Option<&Locator> {
        (rows >= stress::size(TILE / 4, 8)).then(|| self.locator.get_or_init(|| Locator::new(&self.column)))
    }

    /// Whether these rows seem to lie too far apart for the cache, or for the processor to foresee.
    fn is_scattered(&self, indices: &[u64]) -> bool {
        let is_far = |run: &[u64]| run[0].abs_diff(run[15]) > 1024;
        self.column.len() >= stress::size(FETCHED_FROM, 100) && indices.chunks_exact(16).step_by(8).any(is_far)
    }
}

/// Where the entry of each row starts, in bits.
#[derive(Clone, Copy)]
struct Entries {
    address: u64,
    first: u64,
    width: u64,
}

impl ChunkReader {
    /// What a load of `part` reads first.
    #[inline(always)]
    fn entries(self, part: Part) -> Entries {
        let at = self.at.map(V::get);
        let bytes = |width: usize| Entries { address: at.values, first: 0, width: 8 * width as u64 };
        match part {
            Part::Validity => Entries { address: at.validity, first: at.first_validity_bit, width: 1 },
            Part::Stored(Storage::Bits) => Entries { address: at.values, first: at.first_value_bit, width: 1 },
            Part::Stored(storage) | Part::Text(storage) => bytes(storage.width().unwrap_or(0)),
            Part::Half(_) => bytes(32),
            Part::ShortLength => bytes(4),
        }
    }
}

impl Entries {
    #[inline(always)]
    fn fetch(self, row: usize) {
        let bit = self.first.wrapping_add((row as u64).wrapping_mul(self.width));
        prefetch(self.address.wrapping_add(bit / 8) as *const u8);
    }
}

/// Loads the texts of `len` views, and says whether all were inline as it assumed. Unlike a gather, it vectorises.
///
/// # Safety
/// As for [`Reader::load`].
unsafe fn inline_texts(views: u64, len: usize, [addresses, lens]: [*mut u8; 2]) -> bool {
    // SAFETY: the caller's promise.
    let view = |row| ViewWords(Wide::<Native>::lit(unsafe { (views as *const i128).add(row).read_unaligned() }));
    view(0).is_inline().get()
        && vectorised(
            #[inline(always)]
            move || {
                let mut outside = 0;
                for row in 0..len {
                    // SAFETY: the caller's promise.
                    unsafe {
                        put(addresses, row, views + 16 * row as u64 + 4);
                        put(lens, row, view(row).len().get());
                    }
                    outside |= (!view(row).is_inline()).count::<u64>().get();
                }
                outside == 0
            },
        )
}

/// Loads `len` rows from where `place` says, and zeros where it says nowhere.
///
/// # Safety
/// As for [`Reader::load`].
unsafe fn gather(
    part: Part,
    len: usize,
    slots: [*mut u8; 2],
    place: impl Fn(usize) -> Option<(ChunkReader, usize)> + Copy,
) {
    // SAFETY: the caller's promise.
    unsafe { gather_where(part, len, slots, |_| true, place) }
}

/// [`gather`], with zeros also in place of what is read for the rows that are not `wanted`.
///
/// # Safety
/// As for [`Reader::load`].
unsafe fn gather_where(
    part: Part,
    len: usize,
    [first, second]: [*mut u8; 2],
    wanted: impl Fn(usize) -> bool + Copy,
    place: impl Fn(usize) -> Option<(ChunkReader, usize)> + Copy,
) {
    type Row = V<Native, u64>;
    macro_rules! each {
        (|$chunk:ident, $row:ident| $read:expr, |$index:ident, $value:pat_param| $write:expr) => {
            vectorised(
                #[inline(always)]
                move || {
                    for $index in 0..len {
                        let $value = place($index).map_or_else(Default::default, |($chunk, row)| {
                            let $row = Row::lit(row as u64);
                            select_unpredictable(wanted($index), $read, Default::default())
                        });
                        // SAFETY: the caller's promise.
                        unsafe { $write };
                    }
                },
            )
        };
    }
    macro_rules! booleans {
        (|$chunk:ident, $row:ident| $read:expr) => {{
            let mut bytes = [0u8; TILE];
            let staged = bytes.as_mut_ptr();
            each!(|$chunk, $row| $read, |index, value| staged.cast::<bool>().add(index).write(value));
            // SAFETY: the caller's promise.
            bits::pack(&bytes, len, unsafe { std::slice::from_raw_parts_mut(first.cast(), TILE / 64) });
        }};
    }
    macro_rules! pairs {
        (|$chunk:ident, $row:ident| $read:expr) => {
            each!(|$chunk, $row| $read, |index, (a, b)| (put::<u64>(first, index, a), put::<u64>(second, index, b)))
        };
    }
    let words = |value: Wide<Native>| (value.low.get(), value.high.get());
    let span = |text: Text<Native>| (text.address().get(), text.len().get());
    match part {
        Part::Validity => {
            booleans!(|chunk, row| chunk.at.validity.get() == 0 || chunk.at.is_valid_if(V::lit(true), row, 0).get())
        }
        Part::Stored(Storage::Bits) => booleans!(|chunk, row| chunk.at.boolean_if(V::lit(true), row, 0).get()),
        Part::Stored(Storage::Fixed(element)) => with_width!(element, T => {
            each!(|chunk, row| chunk.at.fixed::<T>(row).get(), |index, value| put::<T>(first, index, value))
        }),
        Part::Stored(Storage::Views) => {
            pairs!(|chunk, row| words(ViewWords(chunk.at.wide(row)).after(V::lit(chunk.earlier_buffers))));
        }
        Part::Stored(_) => pairs!(|chunk, row| words(chunk.at.wide(row))),
        Part::ShortLength => {
            each!(|chunk, row| chunk.at.short_length(row).get(), |index, value| put::<u32>(first, index, value));
        }
        Part::Half(half) => pairs!(|chunk, row| words(chunk.at.wide(row * 2 + u64::from(half)))),
        Part::Text(Storage::Views) => pairs!(|chunk, row| span(chunk.at.text(Storage::Views, row))),
        Part::Text(Storage::Offsets(Type::I32) | Storage::Lists(Type::I32)) => {
            pairs!(|chunk, row| span(chunk.at.text(Storage::Offsets(Type::I32), row)));
        }
        Part::Text(Storage::Offsets(_) | Storage::Lists(_)) => {
            pairs!(|chunk, row| span(chunk.at.text(Storage::Offsets(Type::I64), row)));
        }
        Part::Text(storage) => pairs!(|chunk, row| span(chunk.at.text(storage, row))),
    }
}

#[inline(always)]
unsafe fn put<T: Scalar>(lane: *mut u8, index: usize, value: T) {
    // SAFETY: the caller's promise.
    unsafe { lane.cast::<T>().add(index).write(value) }
}
