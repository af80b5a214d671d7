//! A measure's totals as ordinary columns, which mean the same whatever device and input layout they came from.

use std::ops::Range;

use arrow_schema::DataType;
use twinarrow_ir::{Float, Machine, V};

use super::accumulator::{Accumulator, SUBNORMAL_BITS, Term};
use super::finish::{Formula, Recipe};
use super::plan::Planner;
use super::rounding::Finishing;
use super::statistics::{balanced_word, specials};
use crate::program::{Lane, Vector};
use crate::row;

/// What a column says of a measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// The values that are not null. It may be 1 for more, where that changes no result.
    Count,
    /// The count and the nulls.
    Rows,
    /// The booleans that settle `any` or `all`.
    Deciding,
    /// The least or the greatest value.
    Extreme,
    /// Whether there was a NaN or positive infinity, and whether there was a NaN or negative infinity.
    Special(usize),
    /// The signed word that is worth `2^(64 * word)` in the sum of this power of the values. An absent one is zero.
    #[allow(missing_docs)]
    Word { power: u32, word: u32 },
}

/// A sum that was added up from [words](Role::Word).
pub struct Merged {
    pub accumulator: usize,
    /// The limbs of the whole number that it has, which hold any total.
    pub limbs: Range<u32>,
    /// The counts of each [`Role::Special`].
    pub specials: Option<[usize; 2]>,
}

impl Formula {
    /// Whether it is of floats, and the accumulators of its sums, by power.
    fn sums(self) -> (bool, Vec<usize>) {
        match self {
            Self::IntegerSum(sum) => (false, vec![sum]),
            Self::FloatSum(sum) => (true, vec![sum]),
            Self::Mean { sum, float, .. } => (float, vec![sum]),
            Self::Variance { sum, squares, float, .. } => (float, vec![sum, squares]),
            _ => (false, Vec::new()),
        }
    }

    fn count(self) -> Option<usize> {
        match self {
            Self::Count(count) | Self::Mean { count, .. } | Self::Variance { count, .. } => Some(count),
            _ => None,
        }
    }
}

impl Finishing<'_> {
    pub fn states(&mut self, recipe: &Recipe) -> Vec<(Role, Vector)> {
        let &Recipe { formula, at_least, all_of, least, skip_nulls, .. } = recipe;
        let mut counts = Vec::new();
        if formula.count().is_some() || least > 0 || !skip_nulls {
            let known = formula.count().or(at_least).or(all_of.map(|[valid, _]| valid));
            counts.push((Role::Count, known));
            counts.extend((!skip_nulls).then(|| (Role::Rows, all_of.map(|[_, rows]| rows).or(known))));
        }
        if let Formula::Decided { by, .. } = formula {
            counts.push((Role::Deciding, Some(by)));
        }
        let mut states = Vec::new();
        for (role, accumulator) in counts {
            let count = accumulator.map(|known| self.count(known)).unwrap_or_else(|| self.builder.constant(1u64));
            states.push((role, Vector::plain(DataType::UInt64, count, Lane::TRUE)));
        }
        if let Formula::Ranked { .. } | Formula::Best(_) | Formula::FirstRow = formula {
            let any = Recipe { data_type: recipe.data_type.clone(), all_of: None, least: 1, ..*recipe };
            states.push((Role::Extreme, self.measure(&any)));
        }
        let (float, sums) = formula.sums();
        if float {
            let flags = self.specials(sums[0]).map(|flag| Vector::plain(DataType::Boolean, flag, Lane::TRUE));
            states.extend((0..).map(Role::Special).zip(flags));
        }
        for (power, sum) in (1..).zip(sums) {
            let words = self.words(sum, if float { power } else { 0 }).into_iter();
            let state = |(word, lane)| (Role::Word { power, word }, Vector::plain(DataType::Int64, lane, Lane::TRUE));
            states.extend(words.map(state));
        }
        states
    }

    /// A sum's numbered words. `powers` is as for a [`locator`](Self::locator).
    fn words(&mut self, sum: usize, powers: u32) -> Vec<(u32, Lane)> {
        let (field, mut carry) = (self.field(sum), self.builder.constant(0i64));
        if powers > 0 && field.starts == 0 {
            // It had only zeros. The word of 1.0 is the least likely to widen other sums.
            return vec![(powers * SUBNORMAL_BITS / 64, carry)];
        }
        let lacking = if self.merged(sum).is_some() { 0 } else { 2 - self.layout.headroom };
        let locator = self.locator(sum, 0);
        let word = |word: u32| {
            let limb = self.builder.literal((2 * word).wrapping_sub(field.first_limb));
            let lane;
            [lane, carry] = self.builder.apply(row!(balanced_word), &[self.record, locator, limb, carry]);
            (word, lane)
        };
        (field.first_limb / 2..(field.first_limb + field.len + lacking).div_ceil(2)).map(word).collect()
    }

    fn specials(&mut self, sum: usize) -> [Lane; 2] {
        if let Some(counts) = self.merged(sum).and_then(|merged| merged.specials) {
            return counts.map(|count| self.is_counted(count));
        }
        let arguments = [self.record, self.locator(sum, 1)];
        self.builder.apply(row!(specials), &arguments)
    }

    /// What becomes of a statistic of the finite values. Only a merged sum has no flags of its own to tell.
    pub fn with_specials(&mut self, formula: Formula, finite: Lane) -> Lane {
        let (true, sums) = formula.sums() else { return finite };
        if self.merged(sums[0]).is_none() {
            return finite;
        }
        let [mut rises, mut falls] = self.specials(sums[0]);
        if sums.len() > 1 {
            [rises, falls] = [self.builder.or(rises, falls); 2];
        }
        self.builder.map(row!(unless_special), &[finite, rises, falls])
    }
}

impl Planner<'_> {
    /// The recipe that gives what `original` would, from a row of its `states` for each part of a group.
    pub fn merging(&mut self, original: &Recipe, states: &[(Role, Vector)]) -> Recipe {
        let state = |role| &states.iter().find(|(own, _)| *own == role).expect("the measure has this state").1;
        let lane = |role| state(role).form.lanes()[0];
        let total =
            |planner: &mut Self, role| planner.accumulate(Accumulator::Sum(vec![Term { lane: lane(role), limb: 0 }]));
        let (float, mut sums) = original.formula.sums();
        for (power, sum) in (1..).zip(&mut sums) {
            let word = |&(role, _): &(Role, _)| match role {
                Role::Word { power: own, word } if own == power => Some(Term { lane: lane(role), limb: 2 * word }),
                _ => None,
            };
            let mut terms: Vec<Term> = states.iter().filter_map(word).collect();
            let limbs = terms[0].limb..terms[terms.len() - 1].limb + 2;
            terms.iter_mut().for_each(|term| term.limb -= limbs.start);
            *sum = self.accumulate(Accumulator::Sum(terms));
            let specials = float.then(|| [0, 1].map(|flag| self.count(lane(Role::Special(flag)))));
            self.merged.push(Merged { accumulator: *sum, limbs, specials });
        }
        let formula = match original.formula {
            Formula::Count(_) => Formula::Count(total(self, Role::Count)),
            Formula::IntegerSum(_) => Formula::IntegerSum(sums[0]),
            Formula::FloatSum(_) => Formula::FloatSum(sums[0]),
            Formula::Mean { .. } => Formula::Mean { sum: sums[0], count: total(self, Role::Count), float },
            Formula::Variance { scale, ddof, root, .. } => {
                let count = total(self, Role::Count);
                Formula::Variance { sum: sums[0], squares: sums[1], count, float, scale, ddof, root }
            }
            Formula::Decided { verdict, .. } => Formula::Decided { by: total(self, Role::Deciding), verdict },
            Formula::Ranked { .. } | Formula::Best(_) | Formula::FirstRow => {
                self.extreme(state(Role::Extreme), original.is_greatest)
            }
        };
        let at_least = (original.least > 0).then(|| total(self, Role::Count));
        let all_of = (!original.skip_nulls).then(|| [Role::Count, Role::Rows].map(|role| total(self, role)));
        Recipe { data_type: original.data_type.clone(), formula, at_least, all_of, ..*original }
    }
}

#[inline(always)]
fn unless_special<M: Machine>(finite: V<M, f64>, rises: V<M, bool>, falls: V<M, bool>) -> V<M, f64> {
    let infinity = rises.select(f64::INFINITY.to_bits(), f64::NEG_INFINITY.to_bits());
    let special = (rises & falls).select(<f64 as Float>::NAN.to_bits(), infinity);
    (rises | falls).select(special, finite.bits::<u64>()).bits()
}
