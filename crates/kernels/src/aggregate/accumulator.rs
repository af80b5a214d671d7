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
        self.shifted(self.position & 31)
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

    /// The magnitude and position of a finite value.
    #[inline(always)]
    fn parts(self) -> (V<M, u64>, V<M, u32>) {
        let normal = self.exponent().min(1);
        (self.fraction() | (normal.cast::<u64>() << 52), self.exponent() - normal)
    }

    /// A finite value.
    #[inline(always)]
    pub fn scaled(self) -> Scaled<M> {
        let (magnitude, position) = self.parts();
        let sign = self.0.cast::<i64>() >> 63;
        Scaled { value: (magnitude.cast::<i64>() ^ sign) - sign, position }
    }

    /// Two terms that add up to a finite value's square.
    #[inline(always)]
    pub fn squared(self) -> [Scaled<M>; 2] {
        let (magnitude, position) = self.parts();
        let Wide { low, high } = Wide::unsigned_product(magnitude, magnitude);
        let upper = (high << (64 - MANTISSA_BITS)) | (low >> MANTISSA_BITS);
        [
            Scaled { value: (low & ((1 << MANTISSA_BITS) - 1)).cast(), position: position * 2 },
            Scaled { value: upper.cast(), position: position * 2 + MANTISSA_BITS },
        ]
    }

    /// The terms that a [`Accumulator::FloatSum`] adds for a finite value.
    pub fn terms(self, squared: bool) -> Vec<Scaled<M>> {
        if squared { self.squared().into() } else { vec![self.scaled()] }
    }
}
