//! Divides integers by a positive number that all rows share, by multiplying. Neither vectors nor GPUs can divide them.

use twinarrow_ir::{Int, Machine, Type, V, with_type};
use twinarrow_kernels::{Builder, Lane, row};

/// The quotient and the remainder, if `b` is such a number. The quotient is rounded down if `floors`, or else to zero.
pub(crate) fn by_literal(builder: &mut Builder, a: Lane, b: Lane, floors: Lane) -> Option<[Lane; 2]> {
    let greatest = match b.element {
        Type::I32 => i32::MAX as u64,
        Type::U32 => u32::MAX.into(),
        Type::I64 => i64::MAX as u64,
        _ => return None,
    };
    let (factor, shift) = reciprocal(builder.known_bits(b).filter(|bits| (1..=greatest).contains(bits))? as i64);
    let arguments = [a, b, builder.literal(factor), builder.literal(shift), floors];
    Some(builder.apply(with_type!(b.element, T => row!(divided::<T>), I32 i32, U32 u32, I64 i64), &arguments))
}

#[inline(always)]
fn divided<M: Machine, T: Int>(
    a: V<M, T>,
    b: V<M, T>,
    (factor, shift): (V<M, u64>, V<M, u32>),
    floors: V<M, bool>,
) -> (V<M, T>, V<M, T>) {
    let floor = times_reciprocal(a.cast(), factor, shift).cast::<T>();
    let rest = a - floor * b;
    let rounds_up = !floors & a.lt(T::ZERO) & rest.ne(T::ZERO);
    (floor + rounds_up.count::<T>(), rounds_up.select(rest - b, rest))
}

/// `2^(63 + shift) / divisor` rounded up, and that shift. Its error is too small to show in a dividend of 63 bits.
pub(crate) const fn reciprocal(divisor: i64) -> (u64, u32) {
    let shift = (divisor as u64).next_power_of_two().ilog2();
    ((1u128 << (63 + shift)).div_ceil(divisor as u128) as u64, shift)
}

#[inline(always)]
pub(crate) fn times_reciprocal<M: Machine>(value: V<M, i64>, factor: V<M, u64>, shift: V<M, u32>) -> V<M, i64> {
    // Complementing a negative value before and after turns truncation into rounding down.
    let sign = value >> 63;
    let doubled = (value ^ sign).cast::<u64>() << 1;
    (doubled.mul_high_in_lanes(factor) >> shift).cast::<i64>() ^ sign
}

#[cfg(test)]
mod tests {
    use twinarrow_ir::Native;

    use super::*;

    #[test]
    fn a_reciprocal_divides_exactly_at_the_ends_of_the_range() {
        for divisor in [1, 2, 3, 7, 1000, 146_097, 1 << 32, (1 << 32) + 1, 86_400_000_000_000, (1 << 62) + 1, i64::MAX]
        {
            let (factor, shift) = reciprocal(divisor);
            let multiples = [i64::MIN, -divisor, 0, divisor, i64::MAX].map(|end| end / divisor * divisor);
            let near = multiples.into_iter().flat_map(|value| [value.wrapping_sub(1), value, value.wrapping_add(1)]);
            for value in near.chain([i64::MIN, i64::MAX]) {
                let quotient = times_reciprocal::<Native>(V::lit(value), V::lit(factor), V::lit(shift));
                assert_eq!(quotient.get(), value.div_euclid(divisor), "{value} / {divisor}");
            }
        }
    }
}
