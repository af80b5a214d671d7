//! A block's running products of floats. Only the multiplications are done row by row.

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
    /// [`Fold::fold_at_once`], if the values are all normal.
    #[inline(always)]
    pub fn multiply_block(self, state: [u64; 4], words: &mut Block, finishes: bool) -> Option<[u64; 4]> {
        let mut products = Products { low: [0; _], high: [0; _], scales: [0; _] };
        products.set_to_factors(self.0, words).then_some(())?;
        products.accumulate([state[0], state[1]]);
        let state_at = |place: usize| {
            let scale = products.scales[place];
            let exponent = state[2].wrapping_add(u64::from(scale as u32)).wrapping_sub(BIAS);
            [products.low[place], products.high[place], exponent, state[3] ^ scale >> 63]
        };
        if finishes && !(state[3] <= 1 && products.round(self.0, state[2], state[3], words)) {
            for (place, word) in words.iter_mut().enumerate() {
                *word = self.finish::<Native>(state_at(place).map(V::lit)).word.get();
            }
        }
        Some(state_at(words.len() - 1))
    }
}

impl Products {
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

    /// The steps of [`FloatProduct::combine`], for factors of one word.
    #[inline(always)]
    fn accumulate(&mut self, [mut low, mut high]: [u64; 2]) {
        let mut scale = BIAS;
        for place in 0..self.high.len() {
            let factor = u128::from(self.high[place]);
            let product = u128::from(high) * factor + ((u128::from(low) * factor) >> 64);
            let carry = (product >> 127) as u64;
            let product = std::hint::select_unpredictable(carry == 1, product, product << 1);
            (low, high, scale) =
                (product as u64, (product >> 64) as u64, scale.wrapping_add(self.scales[place]) + carry);
            (self.low[place], self.high[place], self.scales[place]) = (low, high, scale);
        }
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
