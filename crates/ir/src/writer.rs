//! Where row logic puts the string that it produces.

use std::cell::Cell;
use std::ops::Range;

use crate::gpu::{self, Global, Val, Variable};
use crate::{Machine, Native, Operand, Text, Trace, V, repeat, utf8};

/// Appends bytes to one row's string. The same logic may run again on a row, and must then write the same.
pub trait Writer<M: Machine> {
    /// The low `len` bytes of `word`, at most 8, least significant first. Its other bytes may be anything.
    fn word(&self, word: impl Operand<M, u64>, len: impl Operand<M, u32>);

    /// All of `text`.
    fn text(&self, text: Text<M>);

    /// `text`, `count` times. The total length must be below 2^63.
    fn repeated(&self, text: Text<M>, count: impl Operand<M, u64>);

    /// The part of `0..units` that this call must write, by which a GPU shares a long row among threads.
    ///
    /// The units are the caller's own, such as bytes of its input. The row's string is what is written for consecutive
    /// parts, joined, so logic that calls this, once and first, must write nothing else. A part may be empty.
    fn share(&self, units: V<M, u64>) -> Range<V<M, u64>>;

    /// One byte.
    #[inline(always)]
    fn byte(&self, byte: impl Operand<M, u8>) {
        self.word(byte.value().cast::<u64>(), 1);
    }

    /// A code point as UTF-8.
    #[inline(always)]
    fn character(&self, code: V<M, u32>) {
        let (bytes, len) = utf8::encode(code);
        self.word(bytes.cast::<u64>(), len);
    }

    /// Bytes of the logic's own, which become part of a kernel's source.
    #[inline(always)]
    fn constant(&self, bytes: &[u8]) {
        for piece in bytes.chunks(8) {
            self.word(piece.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)), piece.len() as u32);
        }
    }
}

/// The CPU's writer. Once out of room it only counts, so that its owner can make room and run the logic again.
pub struct Appender {
    start: *mut u8,
    room: usize,
    len: Cell<usize>,
}

impl Appender {
    /// The bytes past its room that it may overwrite.
    pub const SLACK: usize = 8;

    /// # Safety
    /// `room` and [`SLACK`](Self::SLACK) bytes from `start` must be writable, and no part of a text that it is given.
    #[inline(always)]
    pub unsafe fn new(start: *mut u8, room: usize) -> Self {
        Self { start, room, len: Cell::new(0) }
    }

    /// How many bytes it has been given.
    #[inline(always)]
    pub fn written(&self) -> usize {
        self.len.get()
    }

    /// Counts `len` bytes, and gives their place if they fit.
    #[inline(always)]
    fn claim(&self, len: usize) -> Option<*mut u8> {
        let at = self.len.replace(self.len.get().saturating_add(len).min(isize::MAX as usize));
        (self.len.get() <= self.room).then(|| self.start.wrapping_add(at))
    }
}

/// Copies from `N` to `2 * N` bytes as two blocks that overlap.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn copy_ends<const N: usize>(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        to.copy_from_nonoverlapping(from, N);
        to.add(len - N).copy_from_nonoverlapping(from.add(len - N), N);
    }
}

impl Writer<Native> for Appender {
    #[inline(always)]
    fn word(&self, word: impl Operand<Native, u64>, len: impl Operand<Native, u32>) {
        let at = self.len.replace(self.len.get() + len.value().get() as usize);
        // SAFETY: the word ends within the slack.
        unsafe { self.start.add(at.min(self.room)).cast::<u64>().write_unaligned(word.value().get()) }
    }

    #[inline(always)]
    fn text(&self, text: Text<Native>) {
        let (from, len) = (text.address.get() as *const u8, text.len.get() as usize);
        if len < 8 {
            return self.word(text.word(0), len as u32);
        }
        let Some(to) = self.claim(len) else { return };
        // SAFETY: the text is readable, and its bytes have been claimed.
        unsafe {
            match len {
                ..=16 => copy_ends::<8>(from, to, len),
                17..=32 => copy_ends::<16>(from, to, len),
                _ => to.copy_from_nonoverlapping(from, len),
            }
        }
    }

    #[inline(always)]
    fn repeated(&self, text: Text<Native>, count: impl Operand<Native, u64>) {
        let (from, len) = (text.address.get() as *const u8, text.len.get() as usize);
        let total = len * count.value().get() as usize;
        let Some(to) = self.claim(total).filter(|_| total > 0) else { return };
        // SAFETY: the text is readable, the bytes have been claimed, and a word ends within the slack.
        unsafe {
            if len == 1 {
                let word = u64::from_ne_bytes([*from; 8]);
                return if total <= 8 { to.cast::<u64>().write_unaligned(word) } else { to.write_bytes(*from, total) };
            }
            to.copy_from_nonoverlapping(from, len);
            let mut done = len;
            while done < total {
                to.add(done).copy_from_nonoverlapping(to, done.min(total - done));
                done *= 2;
            }
        }
    }

    #[inline(always)]
    fn share(&self, units: V<Native, u64>) -> Range<V<Native, u64>> {
        V::lit(0)..units
    }
}

/// Up to this many units, a row is quicker on one thread than on a subgroup.
const LONG_ROW: u64 = 512;

/// A GPU thread's writer, which only measures unless it has a place to write.
pub struct Emitter {
    /// The address of the next byte, or the length so far.
    at: Variable<u64>,
    /// The address of the first byte, and the bytes of the aligned word at `at` that are not yet stored.
    target: Option<(Val<u64>, Variable<u64>)>,
    /// Whether the subgroup's threads all have this same row.
    together: bool,
    postponed: Variable<bool>,
    shares: Cell<bool>,
}

impl Emitter {
    /// A writer for a row of this thread's own or, if `together`, for its part of the subgroup's.
    ///
    /// # Safety
    /// All that it is given must fit from `start`, in bytes that nothing else touches.
    pub unsafe fn new(start: Option<Val<u64>>, together: bool) -> Self {
        let (at, target) = (Variable::new(start.unwrap_or(V::lit(0))), start.map(|start| (start, Variable::new(0))));
        Self { at, target, together, postponed: Variable::new(false), shares: Cell::new(false) }
    }

    /// If the logic [shares](Writer::share) long rows, whether this is one. Nothing has then been written for it.
    pub fn postponed(&self) -> Option<Val<bool>> {
        self.shares.get().then(|| self.postponed.get())
    }

    /// Stores what is pending, and gives the number of bytes.
    pub fn finish(self) -> Val<u64> {
        let end = self.at.get();
        let Some((start, pending)) = self.target else { return end };
        store_bytes(pending.get(), start.max(end & !7), end);
        end - start
    }
}

fn place<T: crate::Scalar>(address: Val<u64>) -> Global<T> {
    // SAFETY: promised to `Emitter::new`.
    unsafe { Global::new(address) }
}

/// Stores part of an aligned word, whose other bytes are a neighbour's.
fn store_bytes(word: Val<u64>, start: Val<u64>, end: Val<u64>) {
    let first = start.cast::<u32>() & 7;
    repeat(first, first + (end - start).cast::<u32>(), 1, |index| {
        place::<u8>(start & !7).store(index.cast::<u64>(), (word >> (index * 8)).cast::<u8>());
    });
}

impl Writer<Trace> for Emitter {
    fn word(&self, word: impl Operand<Trace, u64>, len: impl Operand<Trace, u32>) {
        let (at, len) = (self.at.get(), len.value());
        self.at.set(at + len.cast::<u64>());
        let Some((start, pending)) = &self.target else { return };
        let word = len.eq(0).select(0, word.value() & (V::lit(u64::MAX) >> (-len * 8)));
        let (aligned, used) = (at & !7, at.cast::<u32>() & 7);
        pending.set(pending.get() | (word << (used * 8)));
        (used + len).ge(8).then(|| {
            let (full, whole) = (pending.get(), start.le(aligned));
            whole.branch(|| place(aligned).store(0, full), || store_bytes(full, *start, aligned + 8));
            pending.set((word >> 1) >> (V::lit(63) - used * 8));
        });
    }

    fn text(&self, text: Text<Trace>) {
        if self.target.is_none() {
            return self.at.set(self.at.get() + text.len);
        }
        repeat(0, text.len, 8, |at| self.word(text.word(at), (text.len - at).min(8).cast::<u32>()));
    }

    fn repeated(&self, text: Text<Trace>, count: impl Operand<Trace, u64>) {
        if self.target.is_none() {
            return self.at.set(self.at.get() + text.len * count);
        }
        repeat(0, text.len.eq(0).select(0, count), 1, |_| self.text(text));
    }

    fn share(&self, units: Val<u64>) -> Range<Val<u64>> {
        if self.together {
            return gpu::own_part(units);
        }
        self.shares.set(true);
        self.postponed.set(units.gt(LONG_ROW));
        V::lit(0)..self.postponed.get().select(0, units)
    }
}
