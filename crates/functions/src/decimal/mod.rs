//! Decimals: integers of up to 38 digits with a scale. Up to 18 digits take one lane, and more take two.

pub(crate) mod arithmetic;
pub(crate) mod cast;
mod digits;
mod float;
mod quad;
pub(crate) mod wide;

use arrow_schema::DataType;
pub(crate) use digits::Digits;
use twinarrow_device::{Error, Result};

use crate::Rules;
use crate::types::integer_range;

/// The most digits that a decimal can have.
const MAX_DIGITS: i32 = 38;

/// A precision and a scale, which need not be those of a valid type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Layout {
    pub precision: i32,
    pub scale: i32,
}

impl Layout {
    /// That of a decimal, or of the least decimal that holds an integer type.
    pub fn of(data_type: &DataType) -> Option<Self> {
        match *data_type {
            DataType::Decimal128(precision, scale) => Some(Self { precision: precision.into(), scale: scale.into() }),
            _ if data_type.is_integer() => {
                Some(Self { precision: integer_range(data_type)?.end().ilog10() as i32 + 1, scale: 0 })
            }
            _ => None,
        }
    }

    /// The layouts of two integers or decimals.
    pub fn of_both(x: &DataType, y: &DataType) -> Option<[Self; 2]> {
        Some([Self::of(x)?, Self::of(y)?])
    }

    /// The digits before the point.
    fn whole_digits(self) -> i32 {
        self.precision - self.scale
    }

    /// The same digits before the point, and `scale` after it.
    fn with_scale(self, scale: i32) -> Self {
        Self { precision: self.whole_digits() + scale, scale }
    }

    /// The least layout that holds the values of both.
    pub fn union(self, other: Self) -> Self {
        let wider = if self.whole_digits() < other.whole_digits() { other } else { self };
        wider.with_scale(self.scale.max(other.scale))
    }

    /// The type of a result with this layout.
    pub fn data_type(self, rules: Rules) -> Result<DataType> {
        let Self { precision, scale } = self;
        if precision > MAX_DIGITS && (rules == Rules::Arrow || scale > MAX_DIGITS) {
            return Err(Error::Invalid(format!("Decimal precision out of range [1, {MAX_DIGITS}]: {precision}")));
        }
        Ok(DataType::Decimal128(precision.min(MAX_DIGITS) as u8, scale as i8))
    }
}
