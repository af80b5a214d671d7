//! Two's complement integers of several words. Short ones stay in registers, since nothing indexes them at run time.

use twinarrow_ir::{Local, Machine, Ptr, V, Var, Wide, repeat};

use super::Word;
use super::floats::{Leading, divide_words};

/// The longest number whose loops are unrolled. It uses all of its words.
const SHORT: usize = 6;

/// An integer of at most `N` words, least significant first, whose arithmetic wraps.
pub struct Long<M: Machine, const N: usize> {
    words: Local<M, u64, N>,
    pub len: V<M, u32>,
}

/// `a + b + carry`, which also sets the next carry.
#[inline(always)]
fn add_with_carry<M: Machine>(a: Word<M>, b: Word<M>, carry: &Var<M, u64>) -> Word<M> {
    let partial = a + b;
    let sum = partial + carry.get();
    carry.set((partial.lt(a) | sum.lt(partial)).count::<u64>());
    sum
}

/// `a * b + addend + carry`, which also sets the next carry.
#[inline(always)]
fn multiply_add<M: Machine>(a: Word<M>, b: Word<M>, addend: Word<M>, carry: &Var<M, u64>) -> Word<M> {
    let total = Wide::unsigned_product(a, b) + Wide::from_u64(addend) + Wide::from_u64(carry.get());
    carry.set(total.high);
    total.low
}

/// The word that `high` and `low` leave on top when moved up by less than 64 bits.
#[inline(always)]
fn funnel<M: Machine>(high: Word<M>, low: Word<M>, by: V<M, u32>) -> Word<M> {
    (high << by) | ((low >> 1) >> (by ^ 63))
}

impl<M: Machine, const N: usize> Long<M, N> {
    #[inline(always)]
    pub fn zero(len: V<M, u32>) -> Self {
        Self { words: Local::zeroed(N), len: if N <= SHORT { V::lit(N as u32) } else { len } }
    }

    #[inline(always)]
    fn for_each(&self, mut body: impl FnMut(V<M, u32>)) {
        if N > SHORT {
            return repeat(0, self.len, 1, body);
        }
        for index in 0..N as u32 {
            body(V::lit(index));
        }
    }

    #[inline(always)]
    pub fn clear(&self) {
        self.for_each(|index| self.words.set(index, 0));
    }

    #[inline(always)]
    pub fn low_words(&self) -> Wide<M> {
        Wide { low: self.words.get(0), high: self.words.get(1) }
    }

    #[inline(always)]
    pub fn word(&self, index: u32) -> Word<M> {
        self.words.get(index)
    }

    /// There must be as many as it has.
    #[inline(always)]
    pub fn set_words(&self, words: impl IntoIterator<Item = Word<M>>) {
        (0u32..).zip(words).for_each(|(index, word)| self.words.set(index, word));
    }

    #[inline(always)]
    pub fn is_negative(&self) -> V<M, bool> {
        self.words.get(self.len - 1).cast::<i64>().lt(0)
    }

    #[inline(always)]
    pub fn store(&self, record: Ptr<M, u64>) {
        self.for_each(|index| record.store(index.cast::<u64>(), self.words.get(index)));
    }

    /// Adds or subtracts the number whose words `other` gives, in order.
    #[inline(always)]
    pub fn add(&self, subtract: V<M, bool>, mut other: impl FnMut(V<M, u32>) -> Word<M>) {
        let (flip, carry) = (-subtract.count::<u64>(), Var::new(subtract.count::<u64>()));
        self.for_each(
            #[inline(always)]
            |index| self.words.set(index, add_with_carry(self.words.get(index), other(index) ^ flip, &carry)),
        );
    }

    /// Adds or subtracts `digits * 2^position`. Zero may have any position.
    #[inline(always)]
    pub fn add_shifted(&self, subtract: V<M, bool>, digits: Wide<M>, position: V<M, u32>) {
        let (first, by, Wide { low, high }) = (position >> 6, position & 63, digits);
        let parts = [low << by, funnel(high, low, by), funnel(V::lit(0), high, by)];
        self.add(
            subtract,
            #[inline(always)]
            |index| {
                let part = |part: u32, otherwise| {
                    (index.ge(part) & first.eq(index - part)).select(parts[part as usize], otherwise)
                };
                part(0, part(1, part(2, V::lit(0))))
            },
        );
    }

    /// Becomes the magnitude of a number of the same length.
    #[inline(always)]
    pub fn set_to_magnitude(&self, of: &Self) {
        self.clear();
        self.add(of.is_negative(), |index| of.words.get(index));
    }

    /// Becomes `factor * minuend - root^2`, where `root` is not negative and has half as many words.
    #[inline(always)]
    pub fn set_to_excess<const HALF: usize>(&self, factor: Word<M>, minuend: &Self, root: &Long<M, HALF>) {
        self.clear();
        root.for_each(
            #[inline(always)]
            |outer| {
                // The sums of a column with a few outliers are long, but most of their words are zero.
                (root.words.get(outer).ne(0) | (N <= SHORT)).then(
                    #[inline(always)]
                    || self.add_multiple(root, root.words.get(outer), outer),
                );
            },
        );
        let (carry, no_borrow) = (Var::new(0), Var::new(1));
        self.for_each(
            #[inline(always)]
            |index| {
                let scaled = multiply_add(minuend.words.get(index), factor, V::lit(0), &carry);
                self.words.set(index, add_with_carry(scaled, !self.words.get(index), &no_borrow));
            },
        );
    }

    /// Adds `other * factor` from word `first` on. The word after those must be zero.
    #[inline(always)]
    fn add_multiple<const HALF: usize>(&self, other: &Long<M, HALF>, factor: Word<M>, first: V<M, u32>) {
        let carry = Var::new(0);
        other.for_each(
            #[inline(always)]
            |index| {
                let sum = multiply_add(other.words.get(index), factor, self.words.get(first + index), &carry);
                self.words.set(first + index, sum);
            },
        );
        self.words.set(first + other.len, carry.get());
    }

    /// Multiplies a number that is not negative. The product must fit.
    #[inline(always)]
    pub fn multiply(&self, factor: Word<M>) {
        let carry = Var::new(0);
        self.for_each(
            #[inline(always)]
            |index| self.words.set(index, multiply_add(self.words.get(index), factor, V::lit(0), &carry)),
        );
    }

    /// Divides a number that is not negative, given the [`reciprocal`](super::reciprocal). Returns the remainder.
    #[inline(always)]
    pub fn divide(&self, divisor: Word<M>, reciprocal: Word<M>) -> Word<M> {
        let (zeros, remainder) = (divisor.leading_zeros(), Var::new(0));
        self.for_each(
            #[inline(always)]
            |step| {
                let index = self.len - 1 - step;
                let word = self.words.get(index);
                let dividend = Wide { low: word << zeros, high: funnel(remainder.get(), word, zeros) };
                let (quotient, rest) = divide_words(dividend, divisor << zeros, reciprocal);
                self.words.set(index, quotient);
                remainder.set(rest >> zeros);
            },
        );
        remainder.get()
    }

    /// The start of a number that is not negative, whose bit 0 is worth `2^lowest_bit`. Zero has no digits set.
    #[inline(always)]
    pub fn leading(&self, lowest_bit: V<M, i32>) -> Leading<M> {
        // The last three words, then all before them together: as they pass, and at the last word that is not zero.
        let [passing, kept] = [(); 2].map(|()| [(); 4].map(|()| Var::<M, u64>::new(0)));
        let top = Var::<M, u32>::new(0);
        self.for_each(
            #[inline(always)]
            |index| {
                let words =
                    [self.words.get(index), passing[0].get(), passing[1].get(), passing[2].get() | passing[3].get()];
                let is_set = words[0].ne(0);
                for ((passing, kept), word) in passing.iter().zip(&kept).zip(words) {
                    passing.set(word);
                    kept.set(is_set.select(word, kept.get()));
                }
                top.set(is_set.select(index, top.get()));
            },
        );
        let [high, middle, low, rest] = kept.map(|word| word.get());
        let zeros = high.leading_zeros() & 63;
        Leading {
            digits: Wide { low: funnel(middle, low, zeros), high: funnel(high, middle, zeros) },
            inexact: ((low << zeros) | rest).ne(0),
            exponent: lowest_bit + (top.get() * 64 + (zeros ^ 63)).cast::<i32>(),
        }
    }
}
