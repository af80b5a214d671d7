//! Operands that reach every corner of float arithmetic. Uniform bits alone almost never cancel, tie or underflow.

use twinarrow_ir::{Float, Int};

/// Every triple of boundary values, then `random` seeded triples.
pub fn triples<F: Float>(random: usize) -> impl Iterator<Item = [F; 3]> {
    let boundaries = boundaries::<F>();
    let count = boundaries.len();
    let fixed = (0..count.pow(3)).map(move |i| [i / count / count, i / count, i].map(|at| boundaries[at % count]));
    let mut generator = Generator(0x5eed);
    fixed.chain(std::iter::repeat_with(move || generator.triple()).take(random))
}

/// An integer whose length, and pattern of bits, are as varied as the operands'.
pub fn integer<F: Float, T: Int>([a, b, c]: [F; 3]) -> T {
    let spread = |float: F| float.to_word() << (64 - F::FRACTION_BITS);
    let word = spread(a) ^ (spread(b) >> (64 - F::FRACTION_BITS));
    T::from_word(word >> (64 - T::BITS)).shifted_right(c.to_word() as u32)
}

fn boundaries<F: Float>() -> Vec<F> {
    let (least_normal, infinity) = (1 << F::FRACTION_BITS, F::INFINITY.to_word());
    let whole = f64::from(F::FRACTION_BITS).exp2();
    let edges = [0.5, 1.0, whole, 2f64.powi(31), 2f64.powi(63), 2f64.powi(64)].map(|edge| F::from_f64(edge).to_word());
    let around = edges.into_iter().chain([1, least_normal, infinity]).flat_map(|edge| [edge - 1, edge, edge + 1]);
    let others = [F::from_f64(1.5), F::from_f64(2.5), F::NAN, F::from_word(least_normal / 2)];
    around.map(F::from_word).chain(others).flat_map(|value| [value, value.negated()]).collect()
}

/// SplitMix64.
struct Generator(u64);

impl Generator {
    fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.word().times_high(bound.into()) as u32
    }

    fn within(&mut self, distance: u32) -> i32 {
        self.below(2 * distance + 1) as i32 - distance as i32
    }

    fn fraction(&mut self, bits: u32) -> u64 {
        let (low, high) = (self.below(bits + 1), self.below(bits + 1));
        let pattern = match self.below(8) {
            0 => (1u64 << high).wrapping_sub(1 << low),
            1 => (1 << high) | (1 << low),
            2 => !((1 << high) | (1 << low)),
            3 => self.word() << low,
            4 => self.word() >> (63 - high),
            _ => self.word(),
        };
        pattern & ((1 << bits) - 1)
    }

    /// A float of either sign whose exponent is near `exponent`.
    fn near<F: Float>(&mut self, exponent: i32) -> F {
        let distance = [1, 4, F::FRACTION_BITS + 4, 2 * F::FRACTION_BITS + 24][self.below(4) as usize];
        let field = (exponent + self.within(distance) + F::BIAS as i32).clamp(0, 2 * F::BIAS as i32 + 1);
        let float = F::from_word(((field as u64) << F::FRACTION_BITS) | self.fraction(F::FRACTION_BITS));
        if self.below(2) == 0 { float } else { float.negated() }
    }

    fn exponent<F: Float>(&mut self) -> i32 {
        match self.below(8) {
            0 => -(F::BIAS as i32),
            1 => F::BIAS as i32 - 2,
            2 | 3 => self.below(64) as i32,
            4 => [f32::MIN_EXP - 12, f32::MAX_EXP][self.below(2) as usize],
            _ => self.within(F::BIAS),
        }
    }

    /// `value` or one of its nearest neighbours.
    fn nudged<F: Float>(&mut self, value: F) -> F {
        F::from_word(value.to_word().wrapping_add_signed(self.within(2).into()))
    }

    fn triple<F: Float>(&mut self) -> [F; 3] {
        let (first, result) = (self.exponent::<F>(), self.exponent::<F>());
        let second = [first, result, result - first, first - result][self.below(4) as usize];
        let (a, b) = (self.near::<F>(first), self.near::<F>(second));
        let (a, b) = match self.below(10) {
            0 => (a, self.nudged(a)),
            1 => (a, self.nudged(a.negated())),
            2 => (self.nudged(a.times(b)), b),
            3 => (self.nudged(a.times(a)), b),
            4 => (a, self.nudged(b.over(a))),
            _ => (a, b),
        };
        let c = match self.below(4) {
            0 => self.nudged(a.times(b).negated()),
            1 => self.near(result),
            _ => self.near(first + second),
        };
        [a, b, c]
    }
}
