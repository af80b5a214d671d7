//! Where a GPU's thread puts the string that it produces.

use std::cell::Cell;
use std::ops::Range;

use crate::gpu::{self, Global, Val, Variable};
use crate::{Operand, SUBGROUP, Scalar, Text, Trace, V, Writer, repeat};

/// Up to this many units, a row is quicker on one thread than on a subgroup.
const LONG_ROW: u64 = 512;

/// A GPU thread's writer, which only measures unless it has a place to write.
pub struct Emitter {
    /// The address of the next byte, or the length so far.
    at: Variable<u64>,
    target: Option<Target>,
    /// Whether the subgroup's threads all have this same row.
    together: bool,
    postponed: Variable<bool>,
    shares: Cell<bool>,
}

/// Whole aligned words are stored at once. Those at the two ends have neighbours' bytes too, so they wait.
struct Target {
    start: Val<u64>,
    /// The word that holds `start`, once it is full.
    first: Variable<u64>,
    /// The word that holds the next byte.
    last: Variable<u64>,
    /// The address and length of a long text that is yet to follow, and whether the logic can have one.
    rest: ([Variable<u64>; 2], Cell<bool>),
}

impl Emitter {
    /// A writer for a row of this thread's own or, if `together`, for its part of the subgroup's.
    ///
    /// # Safety
    /// All that it is given must fit from `start`, in bytes that nothing else touches.
    pub unsafe fn new(start: Option<Val<u64>>, together: bool) -> Self {
        let zero = || Variable::new(0);
        let target =
            start.map(|start| Target { start, first: zero(), last: zero(), rest: ([zero(), zero()], false.into()) });
        let at = Variable::new(start.unwrap_or(V::lit(0)));
        Self { at, target, together, postponed: Variable::new(false), shares: Cell::new(false) }
    }

    /// If the logic [shares](Writer::share) long rows, whether this is one. Nothing has then been written for it.
    pub fn postponed(&self) -> Option<Val<bool>> {
        self.shares.get().then(|| self.postponed.get())
    }

    /// Stores what is pending, and gives the number of bytes. The whole subgroup must call it.
    pub fn finish(self) -> Val<u64> {
        let end = self.at.get();
        let Some(target) = self.target else { return end };
        target.store_ends(end);
        let ([address, len], has_rest) = &target.rest;
        if has_rest.get() {
            gpu::for_each_owner(len.get().ne(0), |owner| {
                let [address, len, to] = [address.get(), len.get(), end].map(|word| gpu::shuffle(word, owner));
                // SAFETY: it is the text that the owner was given.
                copy_together(unsafe { Text::new(address, len) }, to);
            });
        }
        end - target.start + len.get()
    }
}

impl Target {
    /// Where the threads' strings adjoin, as they mostly do, they pass their ends on to make whole words.
    fn store_ends(&self, end: Val<u64>) {
        let (start, lane) = (self.start, gpu::lane());
        let (fills_word, is_apart) = ((start ^ end).ge(8), gpu::any(gpu::of_previous(end, start).ne(start)));
        // How many threads before this one have bytes in its last word.
        let reach = ((gpu::ballot(fills_word | is_apart) | 1) << (V::lit(SUBGROUP - 1) - lane)).leading_zeros();
        let last = (0..SUBGROUP.ilog2()).map(|step| 1 << step).fold(self.last.get(), |word, distance: u32| {
            word | reach.ge(distance).select(gpu::shuffle(word, (lane - distance) % SUBGROUP), 0)
        });
        let first = self.first.get() | is_apart.select(0, gpu::of_previous(last, V::lit(0)));
        let (least, aligned) = (is_apart.select(start, gpu::shuffle(start, 0)), start & !7);
        (fills_word & aligned.lt(start)).then(|| {
            least.le(aligned).branch(|| place(aligned).store(0, first), || store_bytes(first, least, aligned + 8));
        });
        (is_apart | lane.eq(SUBGROUP - 1)).then(|| store_bytes(last, least.max(end & !7), end));
    }
}

fn place<T: Scalar>(address: Val<u64>) -> Global<T> {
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

/// Copies a text of more than a word that the whole subgroup has.
fn copy_together(text: Text<Trace>, to: Val<u64>) {
    const LOADS: u32 = 4;
    let (lane, head) = (gpu::lane().cast::<u64>(), -to & 7);
    let tail = head + ((text.len() - head) & !7);
    lane.lt(head).then(|| place(to).store(lane, text.byte(lane)));
    (tail + lane).lt(text.len()).then(|| place(to).store(tail + lane, text.byte(tail + lane)));
    repeat(head + lane * 8, tail, u64::from(8 * LOADS * SUBGROUP), |first| {
        let places = (0..LOADS).map(|step| first + u64::from(8 * step * SUBGROUP));
        for (at, word) in places.map(|at| (at, text.word(at))).collect::<Vec<_>>() {
            at.lt(tail).then(|| place(to + at).store(0, word));
        }
    });
}

impl Writer<Trace> for Emitter {
    fn word(&self, word: impl Operand<Trace, u64>, len: impl Operand<Trace, u32>) {
        let (at, len) = (self.at.get(), len.value());
        self.at.set(at + len.cast::<u64>());
        let Some(Target { start, first, last, .. }) = &self.target else { return };
        let word = len.eq(0).select(0, word.value() & (V::lit(u64::MAX) >> (-len * 8)));
        let (aligned, used) = (at & !7, at.cast::<u32>() & 7);
        last.set(last.get() | (word << (used * 8)));
        (used + len).ge(8).then(|| {
            start.le(aligned).branch(|| place(aligned).store(0, last.get()), || first.set(last.get()));
            last.set((word >> 1) >> (V::lit(63) - used * 8));
        });
    }

    fn text(&self, text: Text<Trace>) {
        if self.target.is_none() {
            return self.at.set(self.at.get() + text.len);
        }
        repeat(0, text.len, 8, |at| self.word(text.word(at), (text.len - at).min(8).cast::<u32>()));
    }

    fn last_text(&self, text: Text<Trace>) {
        let Some(Target { rest: ([address, len], has_rest), .. }) = self.target.as_ref().filter(|_| !self.together)
        else {
            return self.text(text);
        };
        has_rest.set(true);
        let defer = || {
            address.set(text.address);
            len.set(text.len);
        };
        text.len.gt(LONG_ROW).branch(defer, || self.text(text));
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

    fn is_shared(&self) -> bool {
        self.together
    }

    fn earlier(&self, count: impl FnOnce() -> Val<u64>) -> Val<u64> {
        if !self.together {
            return V::lit(0);
        }
        let count = count();
        gpu::subgroup_running_sum(count) - count
    }
}
