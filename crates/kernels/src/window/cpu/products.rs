//! Two blocks' running products of floats. Only the multiplications are done row by row, and those of the two overlap.

use twinarrow_ir::{Native, V};

use super::Block;
use crate::exact::Format;
use crate::window::folds::FloatProduct;
use crate::window::scan::Fold;

/// Keeps a block's own exponent positive, so that it can share a word with the sign.
const BIAS: u64 = 1 << 30;

/// The product after each row. A scale holds the sign at its top, and what the block has added to the exponent.
struct Products {
    low: Block,
    high: Block,
    scales: Block,
}

impl FloatProduct {
    /// [`Fold::fold_pair`], if the values are all normal.
    #[inline(always)]
    pub fn multiply_pair(self, states: [[u64; 4]; 2], words: &mut [Block; 2], finishes: bool) -> Option<[[u64; 4]; 2]> {
        let [mut first, mut second] = [Products::ZERO; 2];
        (first.set_to_factors(self.0, &words[0]) && second.set_to_factors(self.0, &words[1])).then_some(())?;
        let [mut one, mut other] = states.map(|[low, high, ..]| [low, high, BIAS]);
        for place in 0..words[0].len() {
            (one, other) = (first.multiply(place, one), second.multiply(place, other));
        }
        for ((products, state), words) in [&first, &second].into_iter().zip(states).zip(words) {
            if finishes && !(state[3] <= 1 && products.round(self.0, state[2], state[3], words)) {
                for (place, word) in words.iter_mut().enumerate() {
                    *word = self.finish::<Native>(products.state(place, state).map(V::lit)).word.get();
                }
            }
        }
        let last = first.high.len() - 1;
        Some([first.state(last, states[0]), second.state(last, states[1])])
    }
}

impl Products {
    const ZERO: Self = Self { low: [0; _], high: [0; _], scales: [0; _] };

    /// The fold's state after a row, given that before the block.
    #[inline(always)]
    fn state(&self, place: usize, [_, _, exponent, flags]: [u64; 4]) -> [u64; 4] {
        let scale = self.scales[place];
        let exponent = exponent.wrapping_add(u64::from(scale as u32)).wrapping_sub(BIAS);
        [self.low[place], self.high[place], exponent, flags ^ scale >> 63]
    }

    /// Tells whether they are all normal.
    #[inline(always)]
    fn set_to_factors(&mut self, format: Format, words: &Block) -> bool {
        let mut unusual = 0;
        for ((high, scale), &word) in self.high.iter_mut().zip(&mut self.scales).zip(words) {
            let float = format.unpack::<Native>(V::lit(word));
            *high = float.digits.get() << (64 - format.digits());
            *scale =
                (float.exponent.get() | u64::from(float.is_negative.get()) << 63).wrapping_sub(format.bias().into());
            unusual |= u64::from(float.is_special.get()) | !*high >> 63;
        }
        unusual == 0
    }

    /// Replaces a factor by its product with the one before. It is [`FloatProduct::combine`] for a factor of one word.
    #[inline(always)]
    fn multiply(&mut self, place: usize, [low, high, scale]: [u64; 3]) -> [u64; 3] {
        let factor = u128::from(self.high[place]);
        let product = u128::from(high) * factor + ((u128::from(low) * factor) >> 64);
        let carry = (product >> 127) as u64;
        let product = std::hint::select_unpredictable(carry == 1, product, product << 1);
        let after = [product as u64, (product >> 64) as u64, scale.wrapping_add(self.scales[place]) + carry];
        [self.low[place], self.high[place], self.scales[place]] = after;
        after
    }

    /// Rounds them, given the exponent and sign before the block, and tells whether they are all normal.
    #[inline(always)]
    fn round(&self, format: Format, exponent: u64, sign: u64, results: &mut Block) -> bool {
        let (dropped, mut unusual) = (64 - format.digits(), 0);
        let offset = exponent.wrapping_add(u64::from(format.bias() - 1)).wrapping_sub(BIAS);
        for (place, result) in results.iter_mut().enumerate() {
            let (high, scale) = (self.high[place], self.scales[place]);
            let (digits, base) = (high >> dropped, offset.wrapping_add(u64::from(scale as u32)));
            let rest = high << format.digits() | digits & 1 | u64::from(self.low[place] != 0);
            let magnitude = (base << (format.digits() - 1)).wrapping_add(digits + u64::from(rest > 1 << 63));
            *result = format.with_sign::<Native>(V::lit(magnitude), V::lit(scale >> 63 != sign)).get();
            unusual |= u64::from(base >= u64::from(2 * format.bias()));
        }
        unusual == 0
    }
}
