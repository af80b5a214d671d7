//! Search in runs of ordered words. The CPU merges a tile whose words ascend, and bisects for all the rows of any
//! other tile in step, so that their misses overlap.

use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Native, Ptr, V, Var, repeat_while};

use super::Index;
use super::build::neighbours;
use super::columns::{Pair, number, store};
use crate::cpu::TILE;
use crate::cpu::simd::vectorised;
use crate::program::{Builder, Lane, MAX_LANES, Source};
use crate::{row, stress};

/// A merge passes at most this many words for each row. Beyond that, bisecting is quicker.
const MERGED_WORDS: usize = 16;
/// The rows that a merge compares with each word at once.
const BLOCK: usize = 16;

/// The parts of an index that hold words in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Words {
    pub words: usize,
    /// If there is only one run, where each of some equal intervals of values starts in it, and then its end.
    directory: Option<usize>,
}

impl Words {
    /// Adds `words`, which have one chunk and are in the order of the index.
    pub fn new(index: &mut Index, words: Column) -> Result<Self> {
        let rows = words.len();
        let plain = Self { words: index.add(words), directory: None };
        if !index.layout.keys.is_empty() {
            return Ok(plain);
        }
        let entries = (rows / stress::size(8, 64)).next_power_of_two().max(2) + 1;
        let spec = (index.layout.clone(), plain, entries);
        let [directory] =
            store(&spec, (&index.parts, entries, index.device), |&(ref layout, plain, entries), builder| {
                let (run, entries) = (layout.probe(builder, 0, &[])?.run, builder.literal(entries as u64));
                let ([least, greatest, shift], interval) = (plain.scale(builder, 0, run, entries), builder.row());
                let [bound, is_beyond] = builder.apply(row!(lower_bound), &[least, greatest, shift, interval]);
                let start = plain.point(builder, 0, run, bound, false);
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

    /// The first place in `run` whose word is not less than `word`, or with `or_equal` is greater, or else its end.
    /// The index's parts are the inputs from `first` on.
    pub fn point(self, builder: &mut Builder, first: usize, run: [Lane; 2], word: Lane, or_equal: bool) -> Lane {
        let sought = [builder.address(Source::Input(first + self.words)), word, builder.constant(u64::from(or_equal))];
        let Some(directory) = self.directory.map(|directory| Source::Input(first + directory)) else {
            return builder.map(row!(point).by_tiles(points), &[&run[..], &sought].concat());
        };
        let (address, entries) = (builder.address(directory), builder.length(directory));
        let scale = self.scale(builder, first, run, entries);
        builder.map(row!(directed_point).by_tiles(directed_points), &[&sought[..], &[address], &scale].concat())
    }
}

/// The address of the words, the sought word, and 1 if its equals come before it.
type Sought<M> = (V<M, u64>, V<M, u64>, V<M, u64>);

/// What [`Words::scale`] gives.
type Scale<M> = (V<M, u64>, V<M, u64>, V<M, u64>);

/// The start and length of the half of a range where the search goes on. Some range must have a word.
#[inline(always)]
fn halve<M: Machine>((start, len): Pair<M>, (words, word, or_equal): Sought<M>) -> Pair<M> {
    let half = len >> 1;
    // SAFETY: the place is in the range, or is the first of all.
    let middle = unsafe { Ptr::<M, u64>::new(words) }.load(len.eq(0).select(0, start + half));
    ((middle.lt(word) | (middle.eq(word) & or_equal.ne(0))).select(start + (len - half), start), half)
}

#[inline(always)]
fn point<M: Machine>((start, end): Pair<M>, sought: Sought<M>) -> V<M, u64> {
    let (start, len) = (Var::new(start), Var::new(end - start));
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
    start.get()
}

#[inline(always)]
fn directed_point<M: Machine>(sought: Sought<M>, directory: V<M, u64>, scale: Scale<M>) -> V<M, u64> {
    point(interval_of(sought.1, directory, scale), sought)
}

/// The start and end of the words in a word's interval.
#[inline(always)]
fn interval_of<M: Machine>(word: V<M, u64>, directory: V<M, u64>, (least, greatest, shift): Scale<M>) -> Pair<M> {
    let interval = (word.min(greatest).max(least) - least) >> shift.cast::<u32>();
    // SAFETY: the scale leaves an entry after that of the greatest word.
    let entries = unsafe { Ptr::<M, u64>::new(directory) }.skip(interval);
    (entries.load(0), entries.load(1))
}

fn points(&[starts, ends, words, sought, or_equal, ..]: &[&[u64]; MAX_LANES], points: &mut [u64]) {
    let tile = Tile { words: words[0], sought, or_equal: or_equal[0] };
    let is_one_run = starts.iter().zip(ends).all(|run| run == (&starts[0], &ends[0]));
    tile.search(is_one_run, |row| (V::lit(starts[row]), V::lit(ends[row])), points);
}

fn directed_points(lanes: &[&[u64]; MAX_LANES], points: &mut [u64]) {
    let [words, sought, or_equal, directory, least, greatest, shift, ..] = *lanes;
    let (directory, scale) = (V::lit(directory[0]), (V::lit(least[0]), V::lit(greatest[0]), V::lit(shift[0])));
    let tile = Tile { words: words[0], sought, or_equal: or_equal[0] };
    tile.search(true, |row| interval_of(V::lit(sought[row]), directory, scale), points);
}

/// The searches of a tile's rows.
#[derive(Clone, Copy)]
struct Tile<'a> {
    words: u64,
    sought: &'a [u64],
    or_equal: u64,
}

impl Tile<'_> {
    #[inline(always)]
    fn of_row(self, row: usize) -> Sought<Native> {
        (V::lit(self.words), V::lit(self.sought[row]), V::lit(self.or_equal))
    }

    /// `range` gives the places among which a row's point lies.
    fn search(self, is_one_run: bool, range: impl Fn(usize) -> Pair<Native>, points: &mut [u64]) {
        vectorised(
            #[inline(always)]
            || {
                let (last, pairs) = (points.len() - 1, self.sought.iter().zip(&self.sought[1..]));
                let ascends = pairs.fold(true, |all, (one, next)| all & (one <= next));
                if is_one_run && ascends && self.sought[last] < u64::MAX {
                    let [from, to] = [0, last].map(|row| point(range(row), self.of_row(row)).get());
                    if (to - from) as usize <= MERGED_WORDS * points.len() {
                        return self.merge(from, to, points);
                    }
                }
                let mut lens = [0; TILE];
                let lens = &mut lens[..points.len()];
                for (row, (start, len)) in points.iter_mut().zip(&mut *lens).enumerate() {
                    let (from, to) = range(row);
                    (*start, *len) = (from.get(), (to - from).get());
                }
                for _ in 0..u64::BITS - lens.iter().fold(0, |any, len| any | len).leading_zeros() {
                    for (row, (start, len)) in points.iter_mut().zip(&mut *lens).enumerate() {
                        let left = halve((V::lit(*start), V::lit(*len)), self.of_row(row));
                        (*start, *len) = (left.0.get(), left.1.get());
                    }
                }
            },
        );
    }

    /// Counts the words before each row, of which the first has its point at `from` and the last at `to`.
    #[inline(always)]
    fn merge(self, from: u64, to: u64, points: &mut [u64]) {
        // SAFETY: both points are within the run, or at its end.
        let words = |place: u64| unsafe { (self.words as *const u64).add(place as usize).read() };
        let ((blocks, rest), mut at) = (points.as_chunks_mut::<BLOCK>(), from);
        for (points, sought) in blocks.iter_mut().zip(self.sought.as_chunks::<BLOCK>().0) {
            let (bounds, mut counts) = (sought.map(|word| word + self.or_equal), [at; BLOCK]);
            while at < to && words(at) < bounds[BLOCK - 1] {
                let word = words(at);
                counts = std::array::from_fn(|row| counts[row] + u64::from(word < bounds[row]));
                at += 1;
            }
            *points = counts;
        }
        for (row, place) in (blocks.len() * BLOCK..).zip(rest) {
            *place = point((V::lit(at), V::lit(to)), self.of_row(row)).get();
        }
    }
}

#[inline(always)]
fn interval_bits<M: Machine>((least, greatest): Pair<M>, entries: V<M, u64>) -> V<M, u64> {
    let unused = (greatest - least).leading_zeros();
    ((entries.leading_zeros() + 1).max(unused) - unused).cast()
}

#[inline(always)]
fn lower_bound<M: Machine>((least, greatest, shift): Scale<M>, interval: V<M, u64>) -> (V<M, u64>, V<M, bool>) {
    let shift = shift.cast::<u32>();
    (least + (interval << shift), interval.gt((greatest - least) >> shift))
}
