//! Windows that hold the rows whose key lies between two bounds, such as the last hour's.
//!
//! Keys ascend, so a window is consecutive rows. Each end is searched for from where the last row's was, and the totals
//! slide from that window if it is near.

use std::ops::Range;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, V, Var, repeat, repeat_while, with_int};

use super::frame::{BLOCK, Frame, Word, pointer};
use super::rolling::shifted_rows;
use super::slide::{NEAR, Reach, Segment, Slide, Tally};
use super::walk::{Job, Outcome, Pass, Walker, walk};
use crate::groups::Groups;
use crate::order::{ordered, partition_point};
use crate::primitives::is_below;
use crate::{Builder, Check, Lane, Projection, Source, Vector, row};

/// Each row's key, and the least and greatest keys in its window, as words with the rows listed by group.
#[derive(Clone, Debug)]
pub struct Bounds([Column; 3]);

impl Bounds {
    /// From columns of one type that is stored as an integer. A null bound makes an empty window.
    ///
    /// A key that is null, or less than the one before it in its group, is an error in the function of this name.
    pub fn new(name: &'static str, [keys, lower, upper]: [Column; 3], groups: &Groups) -> Result<Self> {
        let inputs = [keys, lower, upper, shifted_rows(1, groups)?];
        let words = Projection::apply(&name, &inputs, groups.rows(), |name, builder| {
            let [(key, is_known), (lower, has_lower), (upper, has_upper)] =
                [0, 1, 2].map(|input| word(builder, input, None));
            let previous = builder.moved(Source::Input(3), None);
            let (previous_key, _) = word(builder, 0, Some(previous.form.lanes()[0]));
            let falls = builder.map(row!(is_below), &[key, previous_key]);
            let (falls, is_null) = (builder.and(falls, previous.valid), builder.not(is_known));
            let failed = builder.or(falls, is_null);
            builder.check(failed, Check::new(Error::Invalid, format!("'by' of '{name}' must ascend, with no nulls")));
            let (is_bounded, greatest) = (builder.and(has_lower, has_upper), builder.constant(u64::MAX));
            let words = [key, builder.select(is_bounded, lower, greatest), builder.or_zero(is_bounded, upper)];
            words.map(|word| Vector::plain(DataType::UInt64, word, Lane::TRUE)).into()
        })?;
        let arranged =
            |column: &Column| if groups.len() > 1 { groups.segments()?.arrange(column) } else { Ok(column.clone()) };
        Ok(Self([arranged(&words[0])?, arranged(&words[1])?, arranged(&words[2])?]))
    }

    /// Makes these the windows that `job` slides over.
    pub(super) fn apply_to(&self, job: &mut Job) {
        [job.with.keys, job.with.lower, job.with.upper] = self.0.each_ref().map(|words| job.lend_column(words).values);
        job.layout.ranged = true;
    }
}

/// An input as a word that orders as it does, and its validity.
fn word(builder: &mut Builder, input: usize, index: Option<Lane>) -> (Lane, Lane) {
    let Vector { form, valid, .. } = builder.decoded(Source::Input(input), index);
    let value = form.lanes()[0];
    (builder.map(with_int!(value.element, T => row!(ordered::<T>)), &[value]), valid)
}

#[derive(Clone, Copy, Hash)]
pub struct Ranges<T>(pub Slide<T>);

impl<T: Tally> Pass for Ranges<T> {
    const NAME: &'static str = "slide_range";

    fn run<M: Walker>(self, frame: &Frame<M>, blocks: Range<Word<M>>) {
        let (Self(slide), with, first) = (self, frame.with, blocks.start * BLOCK);
        let (total, segment, window) = (slide.empty(frame), Segment::before(frame, first), [first; 2].map(Var::new));
        let key = |row: Word<M>| pointer::<M, u64>(with.keys).load(row);
        M::for_each(blocks, |block| {
            walk(frame, block, false, |step| {
                step.row.eq(segment.rows().end).then(|| segment.advance(frame));
                let [lower, upper] = [with.lower, with.upper].map(|bounds| pointer::<M, u64>(bounds).load(step.row));
                let (old, within) = (window[0].get()..window[1].get(), segment.rows());
                let start = gallop(old.start, within.clone(), |row| key(row).lt(lower));
                let end = gallop(old.end, start..within.end, |row| key(row).le(upper));
                let is_onward = old.start.le(start) & start.le(old.end) & old.end.le(end);
                let is_near = (start - old.start + end - old.end).le(2 * NEAR) | !slide.has_totals;
                let slide_on = || {
                    repeat(old.end, end, 1, |row| slide.add_row(frame, &total, row, false));
                    repeat(old.start, start, 1, |row| slide.add_row(frame, &total, row, true));
                };
                (is_onward & is_near & !slide.is_idle).branch(slide_on, || slide.seek(frame, &total, start..end));
                window.iter().zip([start, end]).for_each(|(own, row)| own.set(row));

                let (count, words) = (total.0.get(), [step.word, step.trailing]);
                let reach = Reach { row: step.row, rows: start..end, segment_start: within.start, count, words };
                Outcome { valid: count.ge(with.min_count), ..slide.finish(frame, &total, reach) }
            });
        });
    }
}

/// [`partition_point`], in a time that grows with its distance from `guess`.
#[inline(always)]
fn gallop<M: Machine>(guess: Word<M>, rows: Range<Word<M>>, before: impl Fn(Word<M>) -> V<M, bool>) -> Word<M> {
    let [low, high] = [guess.max(rows.start).min(rows.end); 2].map(Var::new);
    let stride = Var::<M, u64>::new(1);
    repeat_while(
        || high.get().lt(rows.end).choose(|| before(high.get()), || V::lit(false)),
        || {
            low.set(high.get() + 1);
            high.set((high.get() + stride.get()).min(rows.end));
            stride.set(stride.get() * 2);
        },
    );
    repeat_while(
        || low.get().gt(rows.start).choose(|| !before(low.get() - 1), || V::lit(false)),
        || {
            high.set(low.get() - 1);
            low.set(low.get() - stride.get().min(low.get() - rows.start));
            stride.set(stride.get() * 2);
        },
    );
    partition_point(low.get(), high.get(), before)
}
