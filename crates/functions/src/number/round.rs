//! Rounds lanes of floats and integers, in any mode.

use twinarrow_ir::{Float, Int, Machine, Type, V, with_float, with_type};
use twinarrow_kernels::{Builder, Lane, row};

use super::arithmetic::{Operator, unchecked};
use super::elementary::times_sign;

/// Where a value between two multiples goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Down,
    Up,
    TowardsZero,
    TowardsInfinity,
    ToEven,
    ToOdd,
}

/// A rounding mode.
#[derive(Clone, Copy)]
pub(crate) struct Rounding {
    direction: Direction,
    /// Whether the direction only breaks ties.
    nearest: bool,
}

impl Rounding {
    /// pyarrow's names for the modes, the default first.
    pub const NAMES: &[&str] = &[
        "half_to_even",
        "half_to_odd",
        "half_down",
        "half_up",
        "half_towards_zero",
        "half_towards_infinity",
        "down",
        "up",
        "towards_zero",
        "towards_infinity",
    ];

    /// The mode of one of [`NAMES`](Self::NAMES).
    pub fn named(name: &str) -> Self {
        let direction = match name.trim_start_matches("half_") {
            "down" => Direction::Down,
            "up" => Direction::Up,
            "towards_zero" => Direction::TowardsZero,
            "towards_infinity" => Direction::TowardsInfinity,
            "to_even" => Direction::ToEven,
            "to_odd" => Direction::ToOdd,
            other => unreachable!("'{other}' is no rounding mode"),
        };
        Self { direction, nearest: name.starts_with("half_") }
    }

    /// The truth table that [`Gap::is_crossed`] reads, so that one loop serves every mode.
    pub fn rule(self, builder: &mut Builder) -> Lane {
        let crosses = |case: &u64| {
            let (negative, odd, quarters) = (case & 1 != 0, case & 2 != 0, case >> 2);
            match (quarters, self.direction) {
                (0, _) => false,
                (1 | 3, _) if self.nearest => quarters == 3,
                (_, Direction::Down) => negative,
                (_, Direction::Up) => !negative,
                (_, Direction::TowardsZero) => false,
                (_, Direction::TowardsInfinity) => true,
                (_, Direction::ToEven) => odd,
                (_, Direction::ToOdd) => !odd,
            }
        };
        builder.constant((0..16).filter(crosses).map(|case| 1 << case).sum::<u32>())
    }
}

/// Where a value lies between the multiple on the side of zero and the next one out.
#[derive(Clone, Copy)]
pub(crate) struct Gap<M: Machine> {
    pub negative: V<M, bool>,
    /// Whether the inner multiple is an odd one.
    pub odd: V<M, bool>,
    /// Whether the value is past the inner multiple, has reached the middle, and is past the middle.
    pub progress: [V<M, bool>; 3],
}

impl<M: Machine> Gap<M> {
    /// Whether the value goes to the outer multiple.
    #[inline(always)]
    pub fn is_crossed(self, rule: V<M, u32>) -> V<M, bool> {
        let [started, halfway, beyond] = self.progress;
        let quarters = started.count::<u32>() + halfway.count::<u32>() + beyond.count::<u32>();
        ((rule >> (self.negative.count::<u32>() + (self.odd.count::<u32>() << 1) + (quarters << 2))) & 1).ne(0)
    }
}

/// A float as a whole number.
pub(crate) fn to_whole(builder: &mut Builder, float: Lane, rounding: Rounding) -> Lane {
    let instruction = with_float!(float.element, T => match (rounding.nearest, rounding.direction) {
        (false, Direction::Down) => row!(floor::<T>),
        (false, Direction::Up) => row!(ceil::<T>),
        (false, Direction::TowardsZero) => row!(trunc::<T>),
        (true, Direction::ToEven) => row!(nearest_even::<T>),
        _ => {
            let rule = rounding.rule(builder);
            return builder.map(row!(whole_by_rule::<T>), &[float, rule]);
        }
    });
    builder.map(instruction, &[float])
}

/// A float as a multiple of `factor` where `coarse` holds and of its inverse elsewhere, and the rows that overflow.
pub(crate) fn float_to_multiple(
    builder: &mut Builder,
    float: Lane,
    (factor, coarse): (Lane, Lane),
    rounding: Rounding,
) -> [Lane; 2] {
    let scale = |builder: &mut Builder, lane, operators: [Operator; 2]| {
        let [if_coarse, if_fine] = operators.map(|operator| unchecked(builder, operator, lane, factor));
        builder.select(coarse, if_coarse, if_fine)
    };
    let scaled = scale(builder, float, [Operator::Divide, Operator::Multiply]);
    let whole = to_whole(builder, scaled, rounding);
    let restored = scale(builder, whole, [Operator::Multiply, Operator::Divide]);
    builder.apply(with_float!(float.element, T => row!(settle::<T>)), &[float, scaled, whole, restored])
}

/// The most digits whose power of ten a double holds exactly.
pub(crate) const EXACT_DIGITS: i64 = 22;

/// [`float_to_multiple`] for a double and the inverse of `power`, a power of ten of up to [`EXACT_DIGITS`].
pub(crate) fn double_to_places(builder: &mut Builder, double: Lane, power: f64, rounding: Rounding) -> [Lane; 2] {
    let [power, inverse] = [power, 1.0 / power].map(|factor| builder.literal(factor));
    if rounding.nearest && rounding.direction == Direction::ToEven {
        return builder.apply(row!(nearest_even_places), &[double, power, inverse]);
    }
    let rule = rounding.rule(builder);
    builder.apply(row!(places_by_rule), &[double, power, inverse, rule])
}

/// A 64-bit integer as a multiple of a positive one, and the rows that overflow.
pub(crate) fn word_to_multiple(builder: &mut Builder, word: Lane, multiple: Lane, rounding: Rounding) -> [Lane; 2] {
    let (multiple, greatest) = (multiple.reinterpret(Type::U64), builder.constant(u64::MAX));
    // A step of its own, so that one division serves all rows with the same multiple.
    let inverse = unchecked(builder, Operator::Divide, greatest, multiple);
    let lanes = [word, multiple, inverse, rounding.rule(builder)];
    builder.apply(with_type!(word.element, T => row!(multiple_by_rule::<T>), I64 i64, U64 u64), &lanes)
}

#[inline(always)]
fn floor<M: Machine, T: Float>(x: V<M, T>) -> V<M, T> {
    x.floor().canonical()
}

#[inline(always)]
fn ceil<M: Machine, T: Float>(x: V<M, T>) -> V<M, T> {
    x.ceil().canonical()
}

#[inline(always)]
fn trunc<M: Machine, T: Float>(x: V<M, T>) -> V<M, T> {
    x.trunc().canonical()
}

#[inline(always)]
fn nearest_even<M: Machine, T: Float>(x: V<M, T>) -> V<M, T> {
    x.round_ties_even().canonical()
}

#[inline(always)]
fn whole_by_rule<M: Machine, T: Float>(x: V<M, T>, rule: V<M, u32>) -> V<M, T> {
    let (inner, half) = (x.abs().trunc(), T::from_f64(0.5));
    let rest = x.abs() - inner;
    let gap = Gap {
        negative: x.lt(T::ZERO),
        odd: (inner * half).trunc().ne(inner * half),
        progress: [rest.gt(T::ZERO), rest.ge(half), rest.gt(half)],
    };
    times_sign(inner + gap.is_crossed(rule).count::<T>(), x).canonical()
}

/// A value that needed no rounding is spared the error of scaling it there and back.
#[inline(always)]
fn settle<M: Machine, T: Float>(
    x: V<M, T>,
    scaled: V<M, T>,
    whole: V<M, T>,
    restored: V<M, T>,
) -> (V<M, T>, V<M, bool>) {
    let unchanged = (scaled - whole).eq(T::ZERO) | !x.abs().lt(T::INFINITY);
    (unchanged.select(x, restored).canonical(), !unchanged & !restored.abs().lt(T::INFINITY))
}

/// A power of ten, and its inverse.
type Power<M> = (V<M, f64>, V<M, f64>);

#[inline(always)]
fn nearest_even_places<M: Machine>(x: V<M, f64>, power: Power<M>) -> (V<M, f64>, V<M, bool>) {
    let scaled = x * power.0;
    settle_places(x, scaled, scaled.round_ties_even(), power)
}

#[inline(always)]
fn places_by_rule<M: Machine>(x: V<M, f64>, power: Power<M>, rule: V<M, u32>) -> (V<M, f64>, V<M, bool>) {
    let scaled = x * power.0;
    settle_places(x, scaled, whole_by_rule(scaled, rule), power)
}

/// [`settle`] with no division: one correction by the exact remainder rounds the quotient rightly.
#[inline(always)]
fn settle_places<M: Machine>(
    x: V<M, f64>,
    scaled: V<M, f64>,
    whole: V<M, f64>,
    (power, inverse): Power<M>,
) -> (V<M, f64>, V<M, bool>) {
    let estimate = whole * inverse;
    // The signs are such that a zero keeps its own.
    let restored = (-estimate.mul_add(power, -whole)).mul_add(inverse, estimate);
    let is_finite = |value: V<M, f64>| value.abs().lt(f64::INFINITY);
    let is_changed = is_finite(scaled) & scaled.ne(whole);
    (is_changed.select(restored, x).canonical(), is_finite(x) & !is_finite(scaled))
}

#[inline(always)]
fn multiple_by_rule<M: Machine, T: Int>(
    x: V<M, T>,
    multiple: V<M, u64>,
    inverse: V<M, u64>,
    rule: V<M, u32>,
) -> (V<M, T>, V<M, bool>) {
    let negative = x.lt(T::ZERO);
    let magnitude = negative.select(-x, x).cast::<u64>();
    // The estimate is short by at most one.
    let estimate = magnitude.mul_high(inverse);
    let rest = magnitude - estimate * multiple;
    let short = rest.ge(multiple);
    let rest = short.select(rest - multiple, rest);
    let ahead = multiple - rest;
    let gap =
        Gap { negative, odd: (estimate & 1).ne(0) ^ short, progress: [rest.ne(0), rest.ge(ahead), rest.gt(ahead)] };
    let crossed = gap.is_crossed(rule);
    let outward = crossed.select(ahead, -rest).cast::<T>();
    let result = negative.select(x - outward, x + outward);
    (result, crossed & (result.lt(x) ^ negative))
}
