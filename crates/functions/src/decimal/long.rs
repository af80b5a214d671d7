//! Integers of any fixed number of words.

use std::ops::{Add, Neg, Sub};

use twinarrow_ir::{Bundle, LaneSink, LaneSource, Machine, Type, V, Var, Wide, repeat_while};

/// `N` words, least significant first. Arithmetic wraps, and methods read them as unsigned unless they say otherwise.
#[derive(Clone, Copy)]
pub(crate) struct Long<M: Machine, const N: usize>(pub [V<M, u64>; N]);

impl<M: Machine, const N: usize> Long<M, N> {
    /// Unlike `array::from_fn`, this is always inlined.
    #[inline(always)]
    fn from_fn(mut word: impl FnMut(usize) -> V<M, u64>) -> Self {
        let mut words = [V::lit(0); N];
        for (index, slot) in words.iter_mut().enumerate() {
            *slot = word(index);
        }
        Self(words)
    }

    #[inline(always)]
    pub fn from_word(word: V<M, u64>) -> Self {
        Long([word]).resized()
    }

    #[inline(always)]
    pub fn zero() -> Self {
        Self([V::lit(0); N])
    }

    #[inline(always)]
    pub fn one() -> Self {
        Self::from_word(V::lit(1))
    }

    #[inline(always)]
    pub fn resized<const W: usize>(self) -> Long<M, W> {
        Long::from_fn(|index| self.word(index))
    }

    /// The word at `index`, with zeros on both sides.
    #[inline(always)]
    fn word(self, index: usize) -> V<M, u64> {
        if index < N { self.0[index] } else { V::lit(0) }
    }

    #[inline(always)]
    pub fn select(condition: V<M, bool>, then: Self, otherwise: Self) -> Self {
        Self::from_fn(|index| condition.select(then.0[index], otherwise.0[index]))
    }

    /// Whether all words from `first` on are zero.
    #[inline(always)]
    pub fn fits_words(self, first: usize) -> V<M, bool> {
        self.0[first..].iter().fold(V::<M, u64>::lit(0), |any, &word| any | word).eq(0)
    }

    #[inline(always)]
    pub fn is_zero(self) -> V<M, bool> {
        self.fits_words(0)
    }

    #[inline(always)]
    pub fn is_odd(self) -> V<M, bool> {
        (self.0[0] & 1).ne(0)
    }

    #[inline(always)]
    pub fn is_negative(self) -> V<M, bool> {
        self.0[N - 1].cast::<i64>().lt(0)
    }

    #[inline(always)]
    pub fn negated_if(self, negative: V<M, bool>) -> Self {
        Self::select(negative, -self, self)
    }

    /// The magnitude of a signed value.
    #[inline(always)]
    pub fn abs(self) -> Self {
        self.negated_if(self.is_negative())
    }

    #[inline(always)]
    pub fn eq(self, other: Self) -> V<M, bool> {
        Self::from_fn(|index| self.0[index] ^ other.0[index]).is_zero()
    }

    #[inline(always)]
    pub fn lt(self, other: Self) -> V<M, bool> {
        let mut less = self.0[0].lt(other.0[0]);
        for (a, b) in self.0.into_iter().zip(other.0).skip(1) {
            less = a.lt(b) | (a.eq(b) & less);
        }
        less
    }

    /// The product of values of any lengths.
    #[inline(always)]
    pub fn product<const A: usize, const B: usize>(a: Long<M, A>, b: Long<M, B>) -> Self {
        let mut sum = Self::zero();
        for row in 0..B.min(N) {
            let mut carry = V::lit(0);
            for column in 0..A.min(N - row) {
                // A product of two words leaves room to add two more.
                let partial = Wide::unsigned_product(a.0[column], b.0[row])
                    + Wide::from_u64(sum.0[row + column])
                    + Wide::from_u64(carry);
                (sum.0[row + column], carry) = (partial.low, partial.high);
            }
            if row + A < N {
                sum.0[row + A] = carry;
            }
        }
        sum
    }

    /// How many bits it takes to write.
    #[inline(always)]
    pub fn bit_length(self) -> V<M, i32> {
        let through = |index: usize| V::lit(64 * index as i32 + 64) - self.0[index].leading_zeros().cast::<i32>();
        (1..N).fold(through(0), |length, index| self.0[index].eq(0).select(length, through(index)))
    }

    /// Times `2^exponent`, rounded down and wrapped, and whether the rounding changed it.
    #[inline(always)]
    pub fn times_power_of_two(self, exponent: V<M, i32>) -> (Self, V<M, bool>) {
        let [left, right] = [exponent, -exponent].map(|bits| bits.max(0).min(64 * N as i32 - 1).cast::<u32>());
        let kept = self.shifted_right(right);
        (kept.shifted_left(left), !kept.shifted_left(right).eq(self))
    }

    /// Moves words up by `bits / 64` places if `direction` is 1, and down if it is -1.
    #[inline(always)]
    fn words_moved(mut self, bits: V<M, u32>, direction: isize) -> Self {
        for step in 0..N.next_power_of_two().ilog2() {
            let moved = Self::from_fn(|index| self.word(index.wrapping_add_signed(-direction << step)));
            self = Self::select((bits & (64 << step)).ne(0), moved, self);
        }
        self
    }

    #[inline(always)]
    pub fn shifted_left(self, bits: V<M, u32>) -> Self {
        let (long, bits) = (self.words_moved(bits, 1), bits & 63);
        Self::from_fn(|index| (long.0[index] << bits) | (long.word(index.wrapping_sub(1)) >> 1 >> (bits ^ 63)))
    }

    #[inline(always)]
    pub fn shifted_right(self, bits: V<M, u32>) -> Self {
        let (long, bits) = (self.words_moved(bits, -1), bits & 63);
        Self::from_fn(|index| (long.0[index] >> bits) | (long.word(index + 1) << 1 << (bits ^ 63)))
    }

    /// The quotient and the remainder. Zero divides as one. Values are mostly far smaller than their types, and then
    /// this is one instruction.
    #[inline(always)]
    pub fn divide(self, divisor: Self) -> (Self, Self) {
        let word = divisor.0[0].max(1);
        let short = self.0[0] / word;
        let quotient = LongVar::new(Self::from_word(short));
        let rest = LongVar::new(Self::from_word(self.0[0] - short * word));
        (!(self.fits_words(1) & divisor.fits_words(1))).then(
            #[inline(always)]
            || {
                let long = self.divide_in_steps(Self::select(divisor.is_zero(), Self::one(), divisor));
                quotient.set(long.0);
                rest.set(long.1);
            },
        );
        (quotient.get(), rest.get())
    }

    /// Each step divides the leading 64 bits of what is left by the divisor's leading 32, rounded up. That never takes
    /// too much, and settles about 30 bits of the quotient.
    #[inline(never)]
    fn divide_in_steps(self, divisor: Self) -> (Self, Self) {
        let dropped = (divisor.bit_length() - 32).max(0);
        let leading = divisor.shifted_right(dropped.cast()).0[0] + dropped.gt(0).count::<u64>();
        let (quotient, rest) = (LongVar::new(Self::zero()), LongVar::new(self));
        repeat_while(
            || !rest.get().lt(divisor),
            || {
                let skipped = (rest.get().bit_length() - 64).max(dropped);
                let digit = (rest.get().shifted_right(skipped.cast()).0[0] / leading).max(1);
                let place = (skipped - dropped).cast::<u32>();
                quotient.set(quotient.get() + Self::from_word(digit).shifted_left(place));
                rest.set(rest.get() - Self::product(divisor, Long([digit])).shifted_left(place));
            },
        );
        (quotient.get(), rest.get())
    }
}

impl<M: Machine, const N: usize> Add for Long<M, N> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let mut carry = V::<M, bool>::lit(false);
        Self::from_fn(|index| {
            let partial = self.0[index] + other.0[index];
            let sum = partial + carry.count::<u64>();
            carry = partial.lt(other.0[index]) | sum.lt(partial);
            sum
        })
    }
}

impl<M: Machine, const N: usize> Sub for Long<M, N> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        let mut borrow = V::<M, bool>::lit(false);
        Self::from_fn(|index| {
            let partial = self.0[index] - other.0[index];
            let difference = partial - borrow.count::<u64>();
            borrow = self.0[index].lt(other.0[index]) | partial.lt(difference);
            difference
        })
    }
}

impl<M: Machine, const N: usize> Neg for Long<M, N> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::zero() - self
    }
}

impl<M: Machine, const N: usize> Bundle<M> for Long<M, N> {
    const LANES: usize = N;

    fn types(types: &mut Vec<Type>) {
        types.extend([Type::U64; N]);
    }

    #[inline(always)]
    fn read(source: &mut impl LaneSource<M>) -> Self {
        Self::from_fn(|_| source.next())
    }

    #[inline(always)]
    fn write(self, sink: &mut impl LaneSink<M>) {
        for word in self.0 {
            sink.put(word);
        }
    }
}

/// A mutable [`Long`].
pub(crate) struct LongVar<M: Machine, const N: usize>([Var<M, u64>; N]);

impl<M: Machine, const N: usize> LongVar<M, N> {
    #[inline(always)]
    pub fn new(first: Long<M, N>) -> Self {
        Self(first.0.map(Var::new))
    }

    #[inline(always)]
    pub fn get(&self) -> Long<M, N> {
        Long::from_fn(|index| self.0[index].get())
    }

    #[inline(always)]
    pub fn set(&self, value: Long<M, N>) {
        for (variable, word) in self.0.iter().zip(value.0) {
            variable.set(word);
        }
    }
}
