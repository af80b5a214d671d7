//! The running totals that statistics are made from. All start as zeros, and ignore a row whose lanes are zero.

use smallvec::smallvec;
use twinarrow_ir::{Machine, Text, V, Wide};

use crate::program::{Form, Lane, Lanes};

/// An `i64` or `u64` lane, weighted by `2^(32 * limb)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub lane: Lane,
    pub limb: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Accumulator {
    /// The rows where a boolean lane holds.
    Count(Lane),
    Sum(Vec<Term>),
    /// The finite values of an `f64` lane, or their squares, as a fixed-point number. Others set [`special`] flags.
    FloatSum {
        lane: Lane,
        squared: bool,
    },
    /// The greatest of a `u64` lane, which is below 2^32 if `narrow`.
    Max {
        lane: Lane,
        narrow: bool,
    },
    /// The greatest or least value among the candidate rows, for values too large for an atomic.
    Best {
        value: Form,
        candidate: Lane,
        greatest: bool,
    },
}

impl Accumulator {
    pub fn lanes(&self) -> Lanes {
        match self {
            Self::Count(lane) | Self::FloatSum { lane, .. } | Self::Max { lane, .. } => smallvec![*lane],
            Self::Sum(terms) => terms.iter().map(|term| term.lane).collect(),
            Self::Best { value, candidate, .. } => value.lanes().into_iter().chain([*candidate]).collect(),
        }
    }
}

/// Whether `challenger` is strictly better than `champion`, each given as the words of its lanes.
#[inline(always)]
pub fn beats<M: Machine>(form: Form, greatest: bool, challenger: &[V<M, u64>], champion: &[V<M, u64>]) -> V<M, bool> {
    let (lesser, greater) = if greatest { (champion, challenger) } else { (challenger, champion) };
    match form {
        Form::Wide(_) => Wide { low: lesser[0], high: lesser[1] }.lt(Wide { low: greater[0], high: greater[1] }),
        Form::Quad(_) => {
            let half = |words: &[V<M, u64>], at: usize| Wide { low: words[at], high: words[at + 1] };
            half(lesser, 2).lt(half(greater, 2))
                | (half(lesser, 2).eq(half(greater, 2)) & half(lesser, 0).unsigned_lt(half(greater, 0)))
        }
        // SAFETY: the words are those of text lanes.
        Form::Text(_) => unsafe { Text::new(lesser[0], lesser[1]).lt(Text::new(greater[0], greater[1])) },
        _ => lesser[0].lt(greater[0]),
    }
}

/// Flags for the values that no fixed-point number holds.
pub mod special {
    pub const NAN: u32 = 1;
    pub const INFINITY: u32 = 2;
    pub const NEGATIVE_INFINITY: u32 = 4;
}

/// Bit 0 of a float sum is worth `2^-SUBNORMAL_BITS`, the least double. For squares the exponent is twice that.
pub const SUBNORMAL_BITS: u32 = 1074;
const MANTISSA_BITS: u32 = 53;

/// `value * 2^position`, where `value` is below 2^53 in magnitude.
#[derive(Clone, Copy)]
pub struct Scaled<M: Machine> {
    pub value: V<M, i64>,
    pub position: V<M, u32>,
}

impl<M: Machine> Scaled<M> {
    /// The limb that holds its lowest bit.
    #[inline(always)]
    pub fn limb(self) -> V<M, u32> {
        self.position >> 5
    }

    /// `value * 2^by`, for `by` below 64.
    #[inline(always)]
    pub fn shifted(self, by: V<M, u32>) -> Wide<M> {
        Wide { low: (self.value << by).cast(), high: ((self.value >> 1) >> (by ^ 63)).cast() }
    }

    /// Its value in units of its limb.
    #[inline(always)]
    pub fn within_limb(self) -> Wide<M> {
        let by = self.position & 31;
        // Only the upper half reaches the third limb, and shifting it takes fewer steps.
        let high = ((self.value >> 32).cast::<i32>() >> 1) >> (by ^ 31);
        Wide { low: (self.value << by).cast(), high: high.cast() }
    }
}

/// A double, taken apart with integer arithmetic alone.
#[derive(Clone, Copy)]
pub struct Double<M: Machine>(pub V<M, u64>);

impl<M: Machine> Double<M> {
    #[inline(always)]
    fn exponent(self) -> V<M, u32> {
        (self.0 >> 52).cast::<u32>() & 0x7ff
    }

    #[inline(always)]
    fn fraction(self) -> V<M, u64> {
        self.0 & ((1 << 52) - 1)
    }

    #[inline(always)]
    pub fn is_finite(self) -> V<M, bool> {
        self.exponent().ne(0x7ff)
    }

    /// The [`special`] flag of a value that is not finite.
    #[inline(always)]
    pub fn flag(self) -> V<M, u32> {
        let infinity = self.0.cast::<i64>().lt(0).select(special::NEGATIVE_INFINITY, special::INFINITY);
        self.fraction().eq(0).select(infinity, special::NAN)
    }

    #[inline(always)]
    pub fn is_zero(self) -> V<M, bool> {
        (self.0 << 1).eq(0)
    }

    /// A finite value.
    #[inline(always)]
    pub fn finite(self) -> Finite<M> {
        self.with_leading_bit(self.exponent().min(1))
    }

    /// A normal value, in fewer steps. A zero or a subnormal gets a position above all others.
    #[inline(always)]
    pub fn normal(self) -> Finite<M> {
        self.with_leading_bit(V::lit(1))
    }

    #[inline(always)]
    fn with_leading_bit(self, bit: V<M, u32>) -> Finite<M> {
        let magnitude = self.fraction() | (bit.cast::<u64>() << 52);
        Finite { magnitude, position: self.exponent() - bit, sign: self.0.cast::<i64>() >> 63 }
    }
}

/// `magnitude * 2^position`, negated if `sign` is -1.
#[derive(Clone, Copy)]
pub struct Finite<M: Machine> {
    magnitude: V<M, u64>,
    position: V<M, u32>,
    sign: V<M, i64>,
}

impl<M: Machine> Finite<M> {
    #[inline(always)]
    pub fn scaled(self) -> Scaled<M> {
        Scaled { value: (self.magnitude.cast::<i64>() ^ self.sign) - self.sign, position: self.position }
    }

    /// Two terms that add up to its square.
    #[inline(always)]
    pub fn squared(self) -> [Scaled<M>; 2] {
        let Wide { low, high } = Wide::unsigned_product(self.magnitude, self.magnitude);
        let upper = (high << (64 - MANTISSA_BITS)) | (low >> MANTISSA_BITS);
        [
            Scaled { value: (low & ((1 << MANTISSA_BITS) - 1)).cast(), position: self.position * 2 },
            Scaled { value: upper.cast(), position: self.position * 2 + MANTISSA_BITS },
        ]
    }

    /// The terms that an [`Accumulator::FloatSum`] adds.
    pub fn terms(self, squared: bool) -> Vec<Scaled<M>> {
        if squared { self.squared().into() } else { vec![self.scaled()] }
    }
}
