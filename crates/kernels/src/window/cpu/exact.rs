//! Slides exact totals over a whole block, in the shortest form that holds them.

use twinarrow_ir::{Native, Type, V, Wide};

use super::digits::Digits;
use super::doubles::Split;
use super::variances::{Quad, Spreads};
use super::{Block, Change, Totals};
use crate::exact::Format;
use crate::exact::Long;
use crate::window::exact::{Exact, Moment, Sums, integer};
use crate::window::frame::Frame;
use crate::window::slide::Tally;

/// Each window's count, and room for its result. Absent if only the last totals are wanted.
type Results<'a, 'b, 'c> = &'a mut Option<(&'b Block, &'c mut Block)>;

impl<const N: usize, const SQUARES: usize> Exact<N, SQUARES> {
    /// [`Tally::slide_block`](crate::window::slide::Tally::slide_block), for a sum of two words.
    #[inline(always)]
    pub fn leap(
        self,
        frame: &Frame<Native>,
        sums: &Sums<Native, N, SQUARES>,
        change: Change,
        results: Results,
    ) -> bool {
        let is_special = |word: &u64| !f64::from_bits(*word).is_finite();
        let [rises, falls] = sums.infinities.each_ref().map(|count| count.get().get() > 0);
        // Where no row leaves a window, what is not finite decides all later results.
        let is_lasting = self.format == Some(Format::DOUBLE) && !frame.layout.trails;
        if rises || falls {
            let is_nan = (rises && falls) || SQUARES > 0;
            let Some((_, results)) = results.as_mut().filter(|_| is_lasting) else { return false };
            let infinity = if rises { f64::INFINITY } else { f64::NEG_INFINITY };
            results.fill(if is_nan { Format::DOUBLE.nan() } else { infinity.to_bits() });
            return is_nan || !change.entering.iter().any(is_special);
        }
        if self.leap_finite(frame, sums, change, results) {
            return true;
        }
        if results.is_some() || self.format != Some(Format::DOUBLE) || change.leaving.is_some() {
            return false;
        }
        let finite = change.entering.map(|word| if is_special(&word) { 0 } else { word });
        let has_leapt = self.leap_finite(frame, sums, Change { entering: &finite, leaving: None }, results);
        for &word in change.entering.iter().filter(|word| has_leapt && is_special(word)) {
            self.add(frame, sums, V::lit(word), false);
        }
        has_leapt
    }

    #[inline(always)]
    fn leap_finite(
        self,
        frame: &Frame<Native>,
        sums: &Sums<Native, N, SQUARES>,
        change: Change,
        results: Results,
    ) -> bool {
        let before = sums.sum.low_words();
        let mut after = if SQUARES == 0 { self.in_digits(frame, before, change, results) } else { None };
        if after.is_none() {
            let (mut entering, mut leaving) = (Totals::ZERO, Totals::ZERO);
            if !self.unpack(frame, Some(change.entering), &mut entering)
                || !self.unpack(frame, change.leaving, &mut leaving)
            {
                return false;
            }
            after = match &sums.squares {
                Some([squares, _]) => self.with_squares(frame, (before, squares), [&entering, &leaving], results),
                None => {
                    entering.accumulate(before, &leaving);
                    self.in_words(frame, &entering, results)
                }
            };
        }
        after.inspect(|after| sums.sum.set_words([after.low, after.high])).is_some()
    }

    /// Tells whether the values are finite.
    #[inline(always)]
    fn unpack(self, frame: &Frame<Native>, words: Option<&Block>, values: &mut Totals) -> bool {
        match (words, self.format) {
            (Some(words), Some(format)) => return values.set_to_floats(words, format, frame.with.least_exponent.get()),
            (Some(words), None) => values.set_to_integers(words, self.is_signed),
            (None, _) => {}
        }
        true
    }

    #[inline(always)]
    fn in_digits(
        self,
        frame: &Frame<Native>,
        before: Wide<Native>,
        change: Change,
        results: Results,
    ) -> Option<Wide<Native>> {
        let (mut digits, lowest_bit) = (Digits::ZERO, self.lowest_bit(frame).get());
        let fits = match self.format {
            Some(format) => format == Format::DOUBLE && digits.cut_doubles(change, lowest_bit),
            None => digits.cut_integers(change, self.is_signed),
        };
        match (results, frame.layout.output) {
            _ if !fits => return None,
            (None, _) => return Some(before + digits.total()),
            _ if !digits.accumulate(before) => return None,
            (Some((counts, results)), _) if self.moment == Moment::Mean => {
                digits.divide(lowest_bit, (counts, frame.with.unit.get()), results)
            }
            (Some((_, results)), Some(Type::F64)) => digits.round(lowest_bit, results),
            (Some((_, results)), Some(Type::I64 | Type::U64)) => digits.to_integers(results).then_some(())?,
            _ => return None,
        }
        Some(digits.last())
    }

    #[inline(always)]
    fn in_words(self, frame: &Frame<Native>, totals: &Totals, results: Results) -> Option<Wide<Native>> {
        let lowest_bit = self.lowest_bit(frame).get();
        match (results, frame.layout.output) {
            (None, _) => {}
            (Some((counts, results)), _) if self.moment == Moment::Mean => {
                totals.divide(lowest_bit, (counts, frame.with.unit.get()), results)
            }
            (Some((_, results)), Some(output)) if !output.is_float() => {
                if totals.iter().fold(false, |failed, total| failed | integer(total, output).failed.get()) {
                    return None;
                }
                **results = totals.low;
            }
            (Some((_, results)), _) => totals.round(lowest_bit, results),
        }
        Some(totals.last())
    }

    /// It updates the sum of squares itself.
    #[inline(always)]
    fn with_squares(
        self,
        frame: &Frame<Native>,
        (sum, squares): (Wide<Native>, &Long<Native, SQUARES>),
        change: [&Totals; 2],
        results: Results,
    ) -> Option<Wide<Native>> {
        let before = (sum, Quad::from_words([0, 1, 2, 3].map(|index| squares.word(index).get())));
        let (mut spreads, counts) = (Spreads::ZERO, results.as_ref().map_or(&[0; _], |(counts, _)| counts));
        let (sum, sum_of_squares) = spreads.accumulate(before, change, counts);
        if let Some((counts, results)) = results {
            spreads
                .variances(
                    2 * self.lowest_bit(frame).get(),
                    counts,
                    [frame.with.ddof, frame.with.unit].map(V::get),
                    results,
                )
                .then_some(())?;
            if self.moment == Moment::Stddev {
                results.iter_mut().for_each(|bits| *bits = f64::from_bits(*bits).sqrt().to_bits());
            }
        }
        squares.set_words(sum_of_squares.words().map(V::lit));
        Some(sum)
    }
}
