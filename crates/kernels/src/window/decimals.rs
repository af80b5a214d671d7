//! Means and variances of decimals. Their digits are summed as integers, and scaled just before the rounding.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::{Column, NARROW_DIGITS};
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Type, V, Var, Wide, repeat};

use super::frame::{Frame, Word, pointer};
use super::walk::Job;
use crate::exact::{Long, reciprocal};
use crate::groups::Groups;
use crate::primitives::{negated_if, successor};
use crate::sort::words_on_host;
use crate::{Lane, Measure, Projection, Source, Vector, row};

/// A word holds a factor of this many digits.
const STEP_DIGITS: u32 = 18;
const STEP: u64 = 10u64.pow(STEP_DIGITS);
/// A quotient of this many bits can be rounded to a double.
const QUOTIENT_BITS: u32 = 56;

/// How a column of decimals is stored and scaled.
#[derive(Clone, Copy, Hash)]
pub struct Decimals {
    /// If a value has more than one, passes are given its [number](numbered) instead.
    pub words: usize,
    has_fraction: bool,
}

/// Wide decimals as `int64`s of their digits, if all of those fit.
pub fn narrowed(column: &Column) -> Result<Option<Column>> {
    let inputs = from_ref(column);
    if !matches!(column.data_type(), DataType::Decimal128(..=NARROW_DIGITS, _)) && !column.is_empty() {
        let wide = Groups::whole(column.len(), column.device()).measure(&(), inputs, |(), builder| {
            let Vector { form, valid, .. } = builder.moved(Source::Input(0), None);
            let (words, mut is_wide) = (form.lanes(), Lane::FALSE);
            for &word in &words[1..] {
                let differs = builder.map(row!(is_more_than_sign), &[word, words[0]]);
                is_wide = builder.or(is_wide, differs);
            }
            Ok(vec![Measure::count(builder.and(is_wide, valid))])
        })?;
        if words_on_host(&wide[0])? != [0] {
            return Ok(None);
        }
    }
    let mut digits = Projection::apply(&(), inputs, column.len(), |(), builder| {
        let Vector { form, valid, .. } = builder.moved(Source::Input(0), None);
        vec![Vector::plain(DataType::Int64, form.lanes()[0].reinterpret(Type::I64), valid)]
    })?;
    Ok(digits.pop())
}

#[inline(always)]
fn is_more_than_sign<M: Machine>(high: Word<M>, low: Word<M>) -> V<M, bool> {
    !Wide { low, high }.fits_i64()
}

/// Each value's row number from one, so that zero still stands for nothing.
pub fn numbered(column: &Column) -> Result<Column> {
    let mut numbers = Projection::apply(&(), from_ref(column), column.len(), |(), builder| {
        let (row, valid) = (builder.row(), builder.moved(Source::Input(0), None).valid);
        vec![Vector::plain(DataType::UInt64, builder.map(row!(successor), &[row]), valid)]
    })?;
    Ok(numbers.remove(0))
}

impl Decimals {
    /// If the column holds decimals, readies the job to scale their `power`s. Unless that only takes a greater divisor,
    /// it also returns the bits that one takes, with enough zeros below it to divide by the scale and by a count.
    pub fn prepare(job: &mut Job, column: &Column, power: u32) -> Option<(Self, u32)> {
        use DataType as D;
        let (D::Decimal32(_, scale) | D::Decimal64(_, scale) | D::Decimal128(_, scale) | D::Decimal256(_, scale)) =
            *column.data_type()
        else {
            return None;
        };
        let words = if job.with.digits == 0 { 1 } else { column.storage().width()? / 8 };
        let (digits, count_bits) = (u32::from(scale.unsigned_abs()), job.count_bits());
        let (scale_bits, has_fraction) = ((10 * digits).div_ceil(3), scale > 0);
        if words == 1 && scale >= 0 && power * (scale_bits + count_bits - 1) <= u64::BITS {
            job.with.unit = 10u64.pow(power * digits);
            return None;
        }
        job.with.least_exponent = if has_fraction { (QUOTIENT_BITS + count_bits + scale_bits).into() } else { 0 };
        (job.with.first_factor, job.with.later_factors) =
            (10u64.pow(power * digits % STEP_DIGITS), (power * digits / STEP_DIGITS).into());
        let bits = 64 * words as u32 + scale_bits + u32::from(has_fraction) * (QUOTIENT_BITS + count_bits);
        Some((Self { words, has_fraction }, bits))
    }

    /// Adds the value that has this number to a sum and to any sum of squares, or takes it away.
    #[inline(always)]
    pub fn add<M: Machine, const N: usize, const SQUARES: usize>(
        self,
        frame: &Frame<M>,
        (sum, squares): (&Long<M, N>, Option<&Long<M, SQUARES>>),
        number: Word<M>,
        subtract: bool,
    ) {
        number.ne(0).then(
            #[inline(always)]
            || {
                let stored = pointer::<M, u64>(frame.with.digits).skip((number - 1) * self.words as u64);
                let half = |first: usize| Wide { low: stored.load(first as u64), high: stored.load(first as u64 + 1) };
                let top = half(self.words - 2);
                let (low, high) = negated_if(top.is_negative(), half(0), top);
                let (digits, position) =
                    ([low.low, low.high, high.low, high.high], frame.with.least_exponent.cast::<u32>());
                for (place, &digit) in (0u32..).zip(&digits[..self.words]) {
                    sum.add_shifted(top.is_negative() ^ subtract, Wide::from_u64(digit), position + 64 * place);
                    let Some(squares) = squares else { continue };
                    for (place, &other) in (place..).zip(&digits[..self.words]) {
                        let product = Wide::unsigned_product(digit, other);
                        squares.add_shifted(V::lit(subtract), product, position * 2 + 64 * place);
                    }
                }
            },
        );
    }

    /// Applies the scale to a total that is not negative, and tells whether that left a remainder.
    #[inline(always)]
    pub fn scale<M: Machine, const N: usize>(self, frame: &Frame<M>, total: &Long<M, N>) -> V<M, bool> {
        let remainders = Var::<M, u64>::new(0);
        let first = [frame.with.first_factor, reciprocal(frame.with.first_factor)];
        repeat(
            0,
            frame.with.later_factors + 1,
            1,
            #[inline(always)]
            |step| {
                let factor = step.eq(0).select(first[0], STEP);
                if self.has_fraction {
                    let inverse = step.eq(0).select(first[1], reciprocal(V::lit(STEP)));
                    remainders.set(remainders.get() | total.divide(factor, inverse));
                } else {
                    total.multiply(factor);
                }
            },
        );
        remainders.get().ne(0)
    }
}
