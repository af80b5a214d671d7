//! The forms that values take as text, and the type that holds all of a column's without loss.

use std::ops::{BitOr, BitOrAssign};

use arrow_schema::{DataType, TimeUnit};

use super::numeral::{EXACT_DIGITS, Numeral};

/// Up to here, a double holds every integer.
pub(super) const EXACT_IN_DOUBLE: u64 = 1 << 53;
/// With a plus sign, so many digits are a telephone number.
const TELEPHONE_DIGITS: usize = 8;

/// A set of forms.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Evidence(u16);

impl Evidence {
    pub const NONE: Self = Self(0);
    pub const TEXT: Self = Self(1);
    const BOOLEAN: Self = Self(1 << 1);
    const INTEGER: Self = Self(1 << 2);
    /// An integer that a double would round.
    const LONG_INTEGER: Self = Self(1 << 3);
    /// A float with no decimal mark, such as `1e5` or `inf`.
    const UNMARKED: Self = Self(1 << 4);
    pub const POINT: Self = Self(1 << 5);
    pub const COMMA: Self = Self(1 << 6);
    /// Such as `1.234`, whose mark may be between thousands.
    pub const POINT_OR_GROUP: Self = Self(1 << 7);
    pub const COMMA_OR_GROUP: Self = Self(1 << 8);
    const DATE: Self = Self(1 << 9);
    const LOCAL_TIME: Self = Self(1 << 10);
    const ZONED_TIME: Self = Self(1 << 11);
    const NANOSECONDS: Self = Self(1 << 12);

    /// The form of a value that has no padding.
    pub fn of(value: &str) -> Self {
        let form = Self::of_number(value).or_else(|| Self::of_instant(value.as_bytes()));
        form.or_else(|| boolean(value).map(|_| Self::BOOLEAN)).unwrap_or(Self::TEXT)
    }

    /// The same for a plain number, where that is quick to tell.
    #[inline(always)]
    pub fn of_numeral(numeral: Numeral) -> Option<Self> {
        if numeral.fraction == 0 {
            return (numeral.whole <= EXACT_DIGITS).then_some(Self::INTEGER);
        }
        let may_group = (numeral.fraction == 3) & (numeral.whole <= 3) & !numeral.is_below_one();
        Self::of_mark(numeral.mark(), may_group)
    }

    #[inline(always)]
    fn of_mark(mark: u8, may_group: bool) -> Option<Self> {
        match mark {
            b'.' => Some(if may_group { Self::POINT_OR_GROUP } else { Self::POINT }),
            b',' => Some(if may_group { Self::COMMA_OR_GROUP } else { Self::COMMA }),
            _ => None,
        }
    }

    fn of_number(value: &str) -> Option<Self> {
        let unsigned = value.strip_prefix(['-', '+']).unwrap_or(value);
        let (whole, rest) = split_digits(unsigned);
        if whole.len() > 1 && whole.starts_with('0') {
            return None;
        }
        if rest.is_empty() {
            let number = value.parse::<i64>().ok()?;
            let form = if number.unsigned_abs() > EXACT_IN_DOUBLE { Self::LONG_INTEGER } else { Self::INTEGER };
            return (whole.len() < TELEPHONE_DIGITS || !value.starts_with('+')).then_some(form);
        }
        if ["nan", "inf", "infinity"].iter().any(|name| unsigned.eq_ignore_ascii_case(name)) {
            return Some(Self::UNMARKED);
        }
        let (fraction, exponent) = rest.strip_prefix(['.', ',']).map_or(("", rest), split_digits);
        let is_finite = || value.replace(',', ".").parse().is_ok_and(f64::is_finite);
        if whole.len() + fraction.len() == 0
            || !(exponent.is_empty() || exponent.starts_with(['e', 'E']) && is_finite())
        {
            return None;
        }
        let may_group = (1..=3).contains(&whole.len()) && whole != "0" && fraction.len() == 3 && exponent.is_empty();
        Self::of_mark(rest.as_bytes()[0], may_group).or(Some(Self::UNMARKED))
    }

    /// ISO 8601 alone, as the order of day and month is a guess in any other form.
    fn of_instant(value: &[u8]) -> Option<Self> {
        let clock = after_pattern(value, b"0000-00-00")?;
        let [b'T' | b' ', clock @ ..] = clock else { return clock.is_empty().then_some(Self::DATE) };
        let mut rest = after_pattern(clock, b"00:00:00").or_else(|| after_pattern(clock, b"00:00"))?;
        let mut precision = Self::NONE;
        if let [b'.', fraction @ ..] = rest {
            let digits = fraction.iter().take_while(|byte| byte.is_ascii_digit()).count();
            (precision, rest) = (if digits > 6 { Self::NANOSECONDS } else { Self::NONE }, &fraction[digits..]);
        }
        let is_offset =
            |offset| [&b"00"[..], b"0000", b"00:00"].iter().any(|form| after_pattern(offset, form) == Some(&[]));
        match rest {
            [] => Some(Self::LOCAL_TIME | precision),
            [b'Z'] => Some(Self::ZONED_TIME | precision),
            [b'+' | b'-', offset @ ..] if is_offset(offset) => Some(Self::ZONED_TIME | precision),
            _ => None,
        }
    }

    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    fn is_within(self, forms: Self) -> bool {
        self != Self::NONE && self.0 & !forms.0 == 0
    }

    pub fn fits_integer(self) -> bool {
        self.is_within(Self::INTEGER | Self::LONG_INTEGER)
    }

    pub fn fits_float(self, decimal_comma: bool) -> bool {
        self.is_within(Self::INTEGER | Self::UNMARKED | Self::marked(decimal_comma))
    }

    /// The forms that have one of the two decimal marks.
    pub fn marked(decimal_comma: bool) -> Self {
        if decimal_comma { Self::COMMA | Self::COMMA_OR_GROUP } else { Self::POINT | Self::POINT_OR_GROUP }
    }

    /// Whether all are numbers, whatever their marks.
    pub fn is_numeric(self) -> bool {
        self.is_within(Self::INTEGER | Self::LONG_INTEGER | Self::UNMARKED | Self::marked(false) | Self::marked(true))
    }

    /// Whether no later value could make a column other than strings.
    pub fn is_settled(self, parses_dates: bool) -> bool {
        self.has(Self::TEXT) || !parses_dates && self.has(Self::DATE | Self::LOCAL_TIME | Self::ZONED_TIME)
    }

    /// Whether there are values, and none looks like a name.
    pub fn is_data(self) -> bool {
        self != Self::NONE && !self.has(Self::TEXT)
    }

    pub fn data_type(self, decimal_comma: bool, parses_dates: bool) -> DataType {
        let unit = if self.has(Self::NANOSECONDS) { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
        match self {
            Self::BOOLEAN => DataType::Boolean,
            _ if self.fits_integer() => DataType::Int64,
            _ if self.fits_float(decimal_comma) => DataType::Float64,
            _ if !parses_dates => DataType::Utf8,
            Self::DATE => DataType::Date32,
            _ if self.is_within(Self::DATE | Self::LOCAL_TIME | Self::NANOSECONDS) => DataType::Timestamp(unit, None),
            _ if self.is_within(Self::ZONED_TIME | Self::NANOSECONDS) => DataType::Timestamp(unit, Some("UTC".into())),
            _ => DataType::Utf8,
        }
    }
}

impl BitOr for Evidence {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Evidence {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

pub(super) fn boolean(value: &str) -> Option<bool> {
    if value.eq_ignore_ascii_case("true") { Some(true) } else { value.eq_ignore_ascii_case("false").then_some(false) }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// What follows a start that matches `pattern`, in which a zero stands for any digit.
fn after_pattern<'a>(text: &'a [u8], pattern: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(pattern.len())?;
    let matches = |(byte, wanted): (&u8, &u8)| byte == wanted || (*wanted == b'0' && byte.is_ascii_digit());
    start.iter().zip(pattern).all(matches).then_some(rest)
}
