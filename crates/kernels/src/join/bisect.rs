//! Binary search in runs of ordered words, in steps short enough for the CPU to overlap those of many rows.

use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Ptr, V, Var, repeat_while};

use super::columns::{Pair, number, store};
use super::index::neighbours;
use super::keys::difference;
use super::{ABSENT, Index};
use crate::program::{Builder, Lane, Source};
use crate::{row, stress};

/// Halvings in one step.
const HALVINGS: usize = 5;

/// The parts of an index that hold words in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Words {
    /// The words, and a spare one.
    pub words: usize,
    /// If there is only one run, where each of some equal intervals of values starts in it, and then its end.
    pub directory: Option<usize>,
}

impl Words {
    /// Adds the build rows' `words` to an index that has an order.
    pub fn new(index: &mut Index, words: Column) -> Result<Self> {
        let (rows, order) = (words.len(), index.layout.order.expect("ordered rows have an order"));
        let inputs = [index.parts[order].clone(), words];
        let [words] = store(&inputs, rows + 1, index.device, |builder| {
            let place = builder.row();
            let row = number(builder, Source::Input(0), Some(place));
            let row = builder.widen(row);
            Ok([number(builder, Source::Input(1), Some(row))])
        })?;
        let plain = Self { words: index.add(words), directory: None };
        if !index.layout.keys.is_empty() {
            return Ok(plain);
        }
        let entries = (rows / stress::size(8, 64)).next_power_of_two().max(2) + 1;
        let [directory] = store(&index.parts, entries, index.device, |builder| {
            let (run, entries) = (index.layout.probe(builder, 0, &[])?.run, builder.literal(entries as u64));
            let ([least, greatest, shift], interval) = (plain.scale(builder, 0, run, entries), builder.row());
            let [bound, is_beyond] = builder.apply(row!(lower_bound), &[least, greatest, shift, interval]);
            let (address, or_equal) = (builder.address(Source::Input(plain.words)), builder.constant(0u64));
            let start = bisect(builder, run, [address, bound, or_equal], 4);
            Ok([builder.select(is_beyond, run[1], start)])
        })?;
        Ok(Self { directory: Some(index.add(directory)), ..plain })
    }

    /// A run's first and last words, and the bits that are left out of an interval's number.
    fn scale(self, builder: &mut Builder, first: usize, [start, end]: [Lane; 2], entries: Lane) -> [Lane; 3] {
        let [last, _] = builder.apply(row!(neighbours), &[end]);
        let [least, greatest] = [start, last].map(|at| number(builder, Source::Input(first + self.words), Some(at)));
        [least, greatest, builder.map(row!(interval_bits), &[least, greatest, entries])]
    }

    /// The last place in `run` whose word is less than `word`, or with `or_equal` not greater, and the place after.
    /// Either may be [`ABSENT`]. The index's parts are the inputs from `first` on.
    pub fn around(self, builder: &mut Builder, first: usize, run: [Lane; 2], word: Lane, or_equal: bool) -> [Lane; 2] {
        let (address, or_equal) =
            (builder.address(Source::Input(first + self.words)), builder.constant(u64::from(or_equal)));
        let (range, steps) = self.directory.map_or((run, 3), |directory| {
            let directory = Source::Input(first + directory);
            let entries = builder.length(directory);
            let [least, greatest, shift] = self.scale(builder, first, run, entries);
            let ends = builder.apply::<2>(row!(interval_of), &[least, greatest, shift, word]);
            (ends.map(|end| number(builder, directory, Some(end))), 1)
        });
        let point = bisect(builder, range, [address, word, or_equal], steps);
        builder.apply(row!(either_side), &[run[0], run[1], point])
    }
}

/// The first place in a range whose word is not before the sought one. `steps` should suffice for most ranges.
fn bisect(builder: &mut Builder, [start, end]: [Lane; 2], sought: [Lane; 3], steps: usize) -> Lane {
    let mut left = [start, builder.map(row!(difference), &[end, start])];
    for _ in 0..steps {
        left = builder.apply(row!(narrow), &[&left[..], &sought].concat());
    }
    builder.map(row!(finish), &[&left[..], &sought, &[end]].concat())
}

/// The address of the words, the sought word, and 1 if its equals come before it.
type Sought<M> = (V<M, u64>, V<M, u64>, V<M, u64>);

#[inline(always)]
fn halve<M: Machine>((start, len): Pair<M>, (words, word, or_equal): Sought<M>) -> Pair<M> {
    let half = len >> 1;
    // SAFETY: the place is in the run, or at its end, where there is always a word.
    let is_before = unsafe { Ptr::<M, u64>::new(words) }.load(start + half).lt(word + or_equal);
    (is_before.select(start + (len - half), start), half)
}

#[inline(always)]
fn narrow<M: Machine>(mut left: Pair<M>, sought: Sought<M>) -> Pair<M> {
    for _ in 0..HALVINGS {
        left = halve(left, sought);
    }
    left
}

#[inline(always)]
fn finish<M: Machine>((start, len): Pair<M>, sought: Sought<M>, end: V<M, u64>) -> V<M, u64> {
    let (start, len) = (Var::new(start), Var::new(len));
    repeat_while(
        #[inline(always)]
        || len.get().ne(0),
        #[inline(always)]
        || {
            let left = halve((start.get(), len.get()), sought);
            start.set(left.0);
            len.set(left.1);
        },
    );
    // Every word is equal to the greatest or less.
    (sought.1 + sought.2).lt(sought.1).select(end, start.get())
}

#[inline(always)]
fn either_side<M: Machine>((start, end): Pair<M>, point: V<M, u64>) -> Pair<M> {
    (point.eq(start).select(ABSENT, point - 1), point.eq(end).select(ABSENT, point))
}

#[inline(always)]
fn interval_bits<M: Machine>((least, greatest): Pair<M>, entries: V<M, u64>) -> V<M, u32> {
    let unused = (greatest - least).leading_zeros();
    (entries.leading_zeros() + 1).max(unused) - unused
}

#[inline(always)]
fn interval_of<M: Machine>((least, greatest): Pair<M>, shift: V<M, u32>, word: V<M, u64>) -> Pair<M> {
    let interval = (word.min(greatest).max(least) - least) >> shift;
    (interval, interval + 1)
}

#[inline(always)]
fn lower_bound<M: Machine>(
    (least, greatest): Pair<M>,
    shift: V<M, u32>,
    interval: V<M, u64>,
) -> (V<M, u64>, V<M, bool>) {
    (least + (interval << shift), interval.gt((greatest - least) >> shift))
}
