//! Tests of a whole tile's arguments, by which the CPU chooses a quicker form of a row function.

use twinarrow_ir::Type;

use super::arena::{adjoining, are_ascii, is_ascii};
use super::lookahead::touch_starts;
use super::simd::vectorised;

#[derive(Clone, Copy)]
pub enum Condition {
    /// The first argument is text that is all ASCII, and has at most this many bytes a row.
    Ascii { mean_len: usize },
    /// One lane of integers or booleans is within a range.
    Within { lane: u8, element: Type, least: i32, greatest: i32 },
}

impl Condition {
    /// # Safety
    /// The `arguments` must point to `len` values of the types that the condition is about, with booleans as bytes.
    pub unsafe fn holds(self, arguments: &[*mut u8], len: usize) -> bool {
        macro_rules! is_within {
            ($T:ty, $lane:expr, $least:expr, $greatest:expr) => {{
                // SAFETY: the caller's promise.
                let values = unsafe { std::slice::from_raw_parts(arguments[usize::from($lane)].cast::<$T>(), len) };
                let (least, span) = ($least as $T, ($greatest as $T).wrapping_sub($least as $T));
                let is_within = |value: &$T| value.wrapping_sub(least) <= span;
                // Most tiles that fail do so at once.
                values.iter().take(4).all(is_within)
                    && vectorised(
                        #[inline(always)]
                        || values.iter().fold(true, |all, value| all & is_within(value)),
                    )
            }};
        }
        match self {
            // SAFETY: the caller's promise.
            Self::Ascii { mean_len } => unsafe {
                let [addresses, lens] = [0, 1].map(|lane| std::slice::from_raw_parts(arguments[lane].cast(), len));
                let Some(bytes) = adjoining(addresses, lens) else {
                    return lens.iter().sum::<u64>() as usize / len.max(1) <= mean_len && are_ascii(addresses, lens);
                };
                if bytes.len() / len > mean_len {
                    // A function with such a limit reads little of each row, so the processor cannot see the next coming.
                    touch_starts(addresses, lens);
                    return false;
                }
                is_ascii(bytes)
            },
            Self::Within { lane, element, least, greatest } => match element.bytes() {
                1 => is_within!(u8, lane, least, greatest),
                2 => is_within!(u16, lane, least, greatest),
                4 => is_within!(u32, lane, least, greatest),
                _ => is_within!(u64, lane, least, greatest),
            },
        }
    }
}
