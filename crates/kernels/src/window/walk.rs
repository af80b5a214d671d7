//! Runs passes, which are written once, and in which each thread takes its rows one after another.
//!
//! A CPU thread takes a morsel of blocks and a GPU thread takes one. Only the way to and from memory differs.

use std::hash::Hash;
use std::ops::Range;

use twinarrow_device::{Binder, Buffer, Device, Launch, Result};
use twinarrow_ir::gpu::{self, Shared, Val};
use twinarrow_ir::{Machine, Native, Trace, V, Var, repeat, repeat_while, with_width};

use super::frame::{Arguments, BLOCK, Frame, Layout, Word, pointer};
use crate::cpu::simd::{finish_streaming, vectorised};
use crate::cpu::workers::{morsel_len, share};

const THREADS: u32 = 128;
/// The words that a GPU thread has in shared memory at once.
const STAGED: u32 = 16;

/// Work that is shared out by item. It hashes as all that its kernel depends on.
pub trait Pass: Copy + Hash + Sync {
    const NAME: &'static str;
    /// Does one thread's items. A GPU's last threads are given items past the end, and must still [`walk`] them.
    fn run<M: Walker>(self, frame: &Frame<M>, items: Range<Word<M>>);

    /// The same, for a pass that has a quicker way with vector instructions.
    #[inline(always)]
    fn run_on_cpu(self, frame: &Frame<Native>, items: Range<Word<Native>>) {
        self.run(frame, items);
    }
}

/// A machine that passes run on.
pub trait Walker: Machine {
    fn for_each(items: Range<Word<Self>>, body: impl FnMut(Word<Self>));

    /// Gives `step` each row of the block from `first`, as its place in the block and the words of its [`Step`].
    /// What `step` returns is stored, if the layout has an output.
    fn visit(
        frame: &Frame<Self>,
        first: Word<Self>,
        reversed: bool,
        step: impl FnMut(V<Self, u32>, [Word<Self>; 2]) -> Word<Self>,
    );

    /// Sets a bit whose neighbours other threads may be setting.
    fn mark(bitmap: Word<Self>, bit: Word<Self>);
}

/// A row, and the value that is `lead` rows on. That is junk past the last row.
#[derive(Clone, Copy)]
pub struct Step<M: Machine> {
    pub row: Word<M>,
    pub word: Word<M>,
    pub valid: V<M, bool>,
    /// The trailing word, which is junk before the first row.
    pub trailing: Word<M>,
}

/// A row's result.
#[derive(Clone, Copy)]
pub struct Outcome<M: Machine> {
    pub word: Word<M>,
    pub valid: V<M, bool>,
    /// It counts only if the result is valid.
    pub failed: V<M, bool>,
}

impl<M: Machine> Outcome<M> {
    #[inline(always)]
    pub fn of(word: Word<M>) -> Self {
        Self { word, valid: V::lit(true), failed: V::lit(false) }
    }
}

/// Takes a step for each row of a block, and stores as much of the outcomes as the layout asks for.
#[inline(always)]
pub fn walk<M: Walker>(frame: &Frame<M>, block: Word<M>, reversed: bool, mut step: impl FnMut(Step<M>) -> Outcome<M>) {
    let first = block * BLOCK;
    let validity = frame.validity_from(first + frame.with.lead);
    let (nulls, failures) = (Var::<M, u64>::new(0), Var::<M, u64>::new(0));
    M::visit(
        frame,
        first,
        reversed,
        #[inline(always)]
        |place, [word, trailing]| {
            let outcome =
                step(Step { row: first + place.cast::<u64>(), word, trailing, valid: ((validity >> place) & 1).ne(0) });
            nulls.set(nulls.get() | ((!outcome.valid).count::<u64>() << place));
            failures.set(failures.get() | (outcome.failed.count::<u64>() << place));
            outcome.word
        },
    );
    if frame.layout.checked {
        mark_each(frame, frame.with.failures, first, failures.get() & !nulls.get());
    }
    store_nulls(frame, block, nulls.get());
}

/// Records which of a block's results are null.
#[inline(always)]
pub fn store_nulls<M: Walker>(frame: &Frame<M>, block: Word<M>, nulls: Word<M>) {
    let (Frame { layout, with }, first) = (frame, block * BLOCK);
    if layout.yields_nulls && layout.scattered {
        mark_each(frame, with.result_bits, first, nulls);
    } else if layout.yields_nulls {
        first.lt(with.len).then(|| {
            let rows = (with.len - first).min(BLOCK).cast::<u32>();
            pointer(with.result_bits).store(block, !nulls & (V::lit(u64::MAX) >> -rows));
        });
    }
}

#[inline(always)]
fn mark_each<M: Walker>(frame: &Frame<M>, bitmap: Word<M>, first: Word<M>, rows: Word<M>) {
    let rest = Var::new(rows);
    repeat_while(
        || rest.get().ne(0),
        || {
            let place = rest.get().leading_zeros() ^ 63;
            M::mark(bitmap, frame.place(first + place.cast::<u64>()));
            rest.set(rest.get() ^ (V::lit(1) << place));
        },
    );
}

/// What a pass is run with.
#[derive(Clone)]
pub struct Job {
    pub device: Device,
    pub layout: Layout,
    pub with: Arguments<u64>,
    /// Those that the arguments point into.
    pub buffers: Vec<Buffer>,
}

impl Job {
    /// A buffer's address, for one of the arguments.
    pub fn lend(&mut self, buffer: &Buffer) -> u64 {
        self.buffers.push(buffer.clone());
        buffer.address()
    }

    pub fn blocks(&self) -> u64 {
        self.with.len.div_ceil(BLOCK)
    }

    /// A GPU does not wait.
    pub fn run<P: Pass>(&self, pass: P, items: Range<u64>) -> Result<()> {
        let count = items.end - items.start;
        let Device::Gpu(gpu) = self.device else {
            let (layout, with, each) = (self.layout, self.with, morsel_len() as u64 / BLOCK);
            share(count.div_ceil(each) as usize, |parts| {
                for first in parts.map(|part| items.start + part as u64 * each) {
                    let own = V::lit(first)..V::lit(items.end.min(first + each));
                    vectorised(
                        #[inline(always)]
                        move || pass.run_on_cpu(&Frame { layout, with: with.map(V::lit) }, own),
                    );
                }
                finish_streaming();
            });
            return Ok(());
        };
        let groups = count.div_ceil(THREADS.into());
        let launch = Launch::per_group(P::NAME, THREADS, groups);
        gpu.launch(launch, &pass, (self, items.start, groups), |pass, (frame, first, groups)| {
            gpu::for_each_group(groups, |group| {
                let item = first + group * u64::from(THREADS) + gpu::thread().cast::<u64>();
                pass.run::<Trace>(&frame, item..item + 1);
            });
        })
    }
}

impl twinarrow_device::Arguments for Job {
    type Traced = Frame<Trace>;

    fn bind(&self, binder: &mut Binder) {
        binder.shape(self.layout);
        self.with.map(|word| binder.word(word));
        self.buffers.iter().for_each(|buffer| binder.reach(buffer));
    }

    fn trace(&self) -> Frame<Trace> {
        Frame { layout: self.layout, with: self.with.map(|_| gpu::parameter()) }
    }
}

impl Walker for Trace {
    fn for_each(items: Range<Word<Self>>, mut body: impl FnMut(Word<Self>)) {
        body(items.start);
    }

    fn visit(
        frame: &Frame<Self>,
        first: Val<u64>,
        reversed: bool,
        mut step: impl FnMut(Val<u32>, [Val<u64>; 2]) -> Val<u64>,
    ) {
        let Frame { layout, with } = *frame;
        // A strip of each block is staged at a time. A gap after each keeps the threads on different banks.
        let width = STAGED >> u32::from(layout.trails);
        let (leading, trailing) = (
            Shared::<u64>::new(THREADS * (width + 1)),
            layout.trails.then(|| Shared::<u64>::new(THREADS * (width + 1))),
        );
        let group_first = first - gpu::thread().cast::<u64>() * BLOCK;
        repeat::<Self, u32>(0, BLOCK as u32, width, |strip| {
            let strip = if reversed { strip ^ (BLOCK as u32 - width) } else { strip };
            // Threads move each other's words, so that neighbouring threads touch neighbouring memory.
            let (first_owner, index) = (gpu::thread() / width, gpu::thread() % width);
            let first_moved = group_first + (first_owner * BLOCK as u32 + strip + index).cast::<u64>();
            let owners = (0..THREADS).step_by((THREADS / width) as usize);
            let moved: Vec<_> = owners
                .map(|owner| ((first_owner + owner) * (width + 1) + index, first_moved + u64::from(owner) * BLOCK))
                .collect();
            let streams = [(leading, *frame, with.lead)]
                .into_iter()
                .chain(trailing.map(|staged| (staged, frame.trailing(), -with.trail)));
            let mut loaded = Vec::new();
            for (staged, frame, ahead) in streams {
                let load = |row: Val<u64>| row.lt(with.len).choose(|| frame.word(row), || V::lit(0));
                loaded.extend(moved.iter().map(|&(slot, row)| (staged.at(slot), load(row + ahead))));
            }
            loaded.into_iter().for_each(|(cell, word)| cell.store(word));
            gpu::barrier();
            repeat::<Self, u32>(0, width, 1, |index| {
                let index = if reversed { index ^ (width - 1) } else { index };
                let (slot, place) = (gpu::thread() * (width + 1) + index, strip + index);
                (first + place.cast::<u64>()).lt(with.len).then(|| {
                    let words = [leading.at(slot).load(), trailing.map_or(V::lit(0), |staged| staged.at(slot).load())];
                    leading.at(slot).store(step(place, words));
                });
            });
            gpu::barrier();
            let Some(output) = layout.output else { return };
            for (slot, row) in moved {
                row.lt(with.len).then(|| {
                    with_width!(output, T => pointer(with.results).store(frame.place(row), leading.at(slot).load().cast::<T>()));
                });
            }
        });
    }

    fn mark(bitmap: Val<u64>, bit: Val<u64>) {
        pointer::<Self, u32>(bitmap).at(bit / 32).atomic_or(V::lit(1) << bit.cast::<u32>());
    }
}
