//! Products and quotients that are rounded to a chosen scale, with ties to even.

use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, V, Wide};
use twinarrow_kernels::{Form, Lane, Vector, row};

use super::quad::{Flagged, Quad, choose};
use super::{Digits, Layout, MAX_DIGITS};
use crate::call::{Call, result};
use crate::{Rules, TypeName};

/// Integers of this many bits, and the halves between them, are doubles.
const SMALL_BITS: u32 = 51;
/// Adding it rounds a small double to an integer, which the low bits of the sum then hold.
const SHIFTER: f64 = (3u64 << SMALL_BITS) as f64;

pub(crate) fn product(call: &mut Call) -> Result<Vector> {
    let ([a, b], [x, y], scale) = operands(call)?;
    let places = x.scale + y.scale - scale;
    if places > MAX_DIGITS {
        return Err(Error::NotImplemented(format!("Cannot round away more than {MAX_DIGITS} digits of a product")));
    }
    let ((a, overflow), divisor) = (a.scaled_up(call.builder, -places), a.power_of_ten(call.builder, places));
    let precision = (x.precision + y.precision - places).max(0) + 1;
    ratio(call, [a, b, divisor], overflow, Layout { precision, scale, ..x })
}

pub(crate) fn quotient(call: &mut Call) -> Result<Vector> {
    let ([a, b], [x, y], scale) = operands(call)?;
    let (places, by_zero) = (scale + y.scale - x.scale, b.is_zero(call.builder));
    call.fail(by_zero, "Divide by zero");
    let (a, a_overflow) = a.scaled_up(call.builder, places - MAX_DIGITS);
    let (b, b_overflow) = b.scaled_up(call.builder, -places);
    let (factor, overflow) = (a.power_of_ten(call.builder, places), call.builder.or(a_overflow, b_overflow));
    ratio(call, [a, factor, b], overflow, Layout { precision: (x.precision + places).max(0) + 1, scale, ..x })
}

fn operands(call: &mut Call) -> Result<([Digits; 2], [Layout; 2], i32)> {
    let [x, y] = call.arguments();
    let is_usual = |side: &Layout| side.room == MAX_DIGITS && (0..=MAX_DIGITS).contains(&side.scale);
    let layouts = Layout::of_both(x.data_type(), y.data_type()).filter(|layouts| layouts.iter().all(is_usual));
    let layouts = layouts.ok_or_else(|| call.no_kernel())?;
    let scale = call.settings.integer("scale");
    if !(0..=MAX_DIGITS.into()).contains(&scale) {
        return Err(Error::Invalid(format!("scale must be from 0 to {MAX_DIGITS}, not {scale}")));
    }
    Ok(([Digits::of(call, &x)?, Digits::of(call, &y)?], layouts, scale as i32))
}

/// `a * b / c` in `layout`.
fn ratio(call: &mut Call, terms: [Digits; 3], earlier_overflow: Lane, layout: Layout) -> Result<Vector> {
    let layout = Layout { precision: layout.precision.max(layout.scale), ..layout };
    let data_type = layout.data_type(Rules::Expression)?;
    let terms = terms.map(|digits| digits.wide(call.builder));
    let estimate: [Lane; 2] = call.builder.apply(row!(small_ratio), terms.as_flattened());
    let settle = row!(settled).or_within(row!(as_estimated), 1, 0..=0);
    let [low, high, overflow] = call.builder.apply(settle, &[&estimate, terms.as_flattened()].concat());
    let overflow = if layout.precision > MAX_DIGITS { overflow } else { Lane::FALSE };
    let overflow = call.builder.or(earlier_overflow, overflow);
    call.fail(overflow, format_args!("overflow of {}", TypeName(&data_type)));
    Ok(result(data_type.clone(), Digits::new(Form::Wide([low, high]), layout).stored(call.builder, &data_type)))
}

/// `a * b / c` by doubles, and whether it is too large for them. A small dividend is exact, and its quotient is either
/// a tie or too far from one to be rounded onto it.
#[inline(always)]
fn small_ratio<M: Machine>(a: Wide<M>, b: Wide<M>, c: Wide<M>) -> (V<M, i64>, V<M, bool>) {
    let dividend = as_double(a) * as_double(b);
    let quotient = (dividend / as_double(c) + SHIFTER).bits::<u64>() - SHIFTER.to_bits();
    let fits = is_small(a) & is_small(b) & is_small(c) & dividend.abs().lt((1u64 << SMALL_BITS) as f64);
    (quotient.cast(), !fits)
}

#[inline(always)]
fn is_small<M: Machine>(value: Wide<M>) -> V<M, bool> {
    value.fits_i64() & (value.low + (1 << SMALL_BITS)).lt(2 << SMALL_BITS)
}

#[inline(always)]
fn as_double<M: Machine>(small: Wide<M>) -> V<M, f64> {
    (small.low + SHIFTER.to_bits()).bits::<f64>() - SHIFTER
}

type Estimate<M> = (V<M, i64>, V<M, bool>);

#[inline(always)]
fn as_estimated<M: Machine>((estimate, _): Estimate<M>, _: Wide<M>, _: Wide<M>, _: Wide<M>) -> Flagged<M> {
    (Wide::from_i64(estimate), V::lit(false))
}

#[inline(always)]
fn settled<M: Machine>(estimate: Estimate<M>, a: Wide<M>, b: Wide<M>, c: Wide<M>) -> Flagged<M> {
    choose(estimate.1, || large_ratio(a, b, c), || as_estimated(estimate, a, b, c))
}

/// `a * b / c`, and whether it has more than 38 digits. The last bit of twice the quotient tells which half it is in.
#[inline(never)]
fn large_ratio<M: Machine>(a: Wide<M>, b: Wide<M>, c: Wide<M>) -> Flagged<M> {
    let dividend = Quad::wide_product(a.abs(), b.abs() + b.abs());
    let divisor = Wide::select(c.eq(Wide::lit(0)), Wide::lit(1), c.abs());
    let (twice, is_inexact) = dividend.divide_by_wide(divisor);
    let floor = Wide { low: (twice.low >> 1) | (twice.high << 63), high: twice.high >> 1 };
    let goes_up = (twice.low & 1).eq(1) & (is_inexact | (floor.low & 1).eq(1));
    let magnitude = floor + Wide::from_u64(goes_up.count::<u64>());
    let fits = dividend.high().unsigned_lt(divisor) & magnitude.unsigned_lt(Wide::lit(10i128.pow(MAX_DIGITS as u32)));
    (magnitude.negated_if(a.is_negative() ^ b.is_negative() ^ c.is_negative()), !fits)
}
