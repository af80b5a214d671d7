//! Decimals: integers with a scale. Up to 18 digits are computed on in one lane, up to 38 in two, and up to 76 in four.

pub(crate) mod arithmetic;
pub(crate) mod cast;
mod digits;
mod float;
pub(crate) mod long;
mod quad;
pub(crate) mod rounded;
pub(crate) mod wide;
pub(crate) mod words;

use arrow_buffer::i256;
use arrow_schema::DataType;
pub(crate) use digits::Digits;
use twinarrow_column::NARROW_DIGITS;
use twinarrow_device::{Error, Result};

use crate::Rules;
use crate::types::integer_range;

/// The most digits that a decimal128 can have.
const MAX_DIGITS: i32 = 38;
/// The most digits that a decimal256 can have.
const MAX_QUAD_DIGITS: i32 = 76;

/// The row function on [`Long`](long::Long)s of two or four words.
macro_rules! with_words {
    ($words:expr, $function:ident) => {
        if $words == 2 { twinarrow_kernels::row!($function::<2>) } else { twinarrow_kernels::row!($function::<4>) }
    };
}
pub(crate) use with_words;

/// The words that hold so many digits.
const fn words_for(digits: i32) -> usize {
    match digits {
        _ if digits <= NARROW_DIGITS as i32 => 1,
        ..=MAX_DIGITS => 2,
        _ => 4,
    }
}

/// The words of `10^exponent`, least significant first.
pub(crate) fn power_of_ten(exponent: i32) -> [u64; 4] {
    let (low, high) = i256::from(10).wrapping_pow(exponent as u32).to_parts();
    [low as u64, (low >> 64) as u64, high as u64, (high >> 64) as u64]
}

/// Whether a type is a decimal with no digits, or with more than its width holds.
pub(crate) fn is_impossible(data_type: &DataType) -> bool {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    matches!(
        data_type,
        Decimal32(0 | 10.., _) | Decimal64(0 | 19.., _) | Decimal128(0 | 39.., _) | Decimal256(0 | 77.., _)
    )
}

/// A precision and a scale, which need not be those of a valid type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Layout {
    pub precision: i32,
    pub scale: i32,
    /// The most digits that a result may have: 76 if a decimal256 went into it, and otherwise 38.
    room: i32,
}

impl Layout {
    /// That of a decimal, or of the least decimal that holds an integer type.
    pub fn of(data_type: &DataType) -> Option<Self> {
        use DataType as D;
        let (precision, scale, room) = match *data_type {
            D::Decimal32(precision, scale) | D::Decimal64(precision, scale) | D::Decimal128(precision, scale) => {
                (precision, scale, MAX_DIGITS)
            }
            D::Decimal256(precision, scale) => (precision, scale, MAX_QUAD_DIGITS),
            _ if data_type.is_integer() => (integer_range(data_type)?.end().ilog10() as u8 + 1, 0, MAX_DIGITS),
            _ => return None,
        };
        Some(Self { precision: precision.into(), scale: scale.into(), room })
    }

    /// The layouts of two integers or decimals.
    pub fn of_both(x: &DataType, y: &DataType) -> Option<[Self; 2]> {
        Some([Self::of(x)?, Self::of(y)?])
    }

    /// The words that its digits are computed in.
    pub fn words(self) -> usize {
        words_for(self.precision.min(self.room))
    }

    /// The digits before the point.
    fn whole_digits(self) -> i32 {
        self.precision - self.scale
    }

    /// The same digits before the point, and `scale` after it.
    fn with_scale(self, scale: i32) -> Self {
        Self { precision: self.whole_digits() + scale, scale, ..self }
    }

    /// The least layout that holds the values of both.
    pub fn union(self, other: Self) -> Self {
        let wider = if self.whole_digits() < other.whole_digits() { other } else { self };
        Self { room: self.room.max(other.room), ..wider.with_scale(self.scale.max(other.scale)) }
    }

    /// With the room of a decimal256, if it needs that and would not be capped.
    pub fn widened(self, rules: Rules) -> Self {
        if self.precision > self.room && rules == Rules::Arrow { Self { room: MAX_QUAD_DIGITS, ..self } } else { self }
    }

    /// The type of a result with this layout.
    pub fn data_type(self, rules: Rules) -> Result<DataType> {
        let Self { precision, scale, room } = self;
        let may_be_capped = rules == Rules::Expression && room == MAX_DIGITS && scale <= room;
        if precision > room && !may_be_capped {
            return Err(Error::Invalid(format!("Decimal precision out of range [1, {room}]: {precision}")));
        }
        let decimal = if room == MAX_DIGITS { DataType::Decimal128 } else { DataType::Decimal256 };
        Ok(decimal(precision.min(room) as u8, scale as i8))
    }
}
