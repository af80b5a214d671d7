//! Reads times whose digits lie at fixed places, eight bytes at once.

use twinarrow_ir::{Machine, Text, Type, V};
use twinarrow_kernels::{Builder, Lane, row};

use super::MONTHS;
use crate::number::comparison::differ;
use crate::temporal::calendar::days_of;
use crate::temporal::integers::Integers;
use crate::temporal::transitions::word;

/// The bytes of a civil word, each a number below 100.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Civil {
    Century,
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
    Afternoon,
}

/// What one byte of a text must be.
#[derive(Clone, Copy)]
pub(super) enum Expected {
    Digit,
    Byte(u8),
    /// Any ASCII character, which its reader gets as it is.
    Ascii,
}

/// The bytes of a text in which [`Reading::civil`] can find digits. As a place, it stands for a field that is absent.
pub(super) const REACH: u8 = 24;

/// The first 32 bytes of a text, compared with what was expected.
pub(super) struct Reading {
    /// Each digit as its value. Bytes that were expected, or that lie past the end, are zeros.
    pub words: [Lane; 4],
    /// The rows with a byte that was not expected.
    pub misfit: Lane,
}

impl Reading {
    /// Reads as far as `len`, which is at most the text's length.
    pub fn new(builder: &mut Builder, text: [Lane; 2], len: Lane, expected: &[Expected]) -> Self {
        let bytes: [Lane; 4] = builder.apply(row!(leading_words), &text);
        let mut reading = Self { words: [builder.constant(0u64); 4], misfit: Lane::FALSE };
        for (index, expected) in expected.chunks(8).enumerate() {
            // A byte is first compared with a base, and then must not reach 128 when its headroom is added.
            let limits = expected.iter().map(|expected| match *expected {
                Expected::Digit => (b'0', 127 - 9),
                Expected::Byte(byte) => (byte, 127),
                Expected::Ascii => (0, 0),
            });
            let (bases, headrooms): (Vec<u8>, Vec<u8>) = limits.unzip();
            let [bases, headrooms] = [bases, headrooms].map(|bytes| builder.literal(word(&bytes)));
            let arguments =
                [bytes[index], len.reinterpret(Type::I64), builder.constant(8 * index as i64), bases, headrooms];
            let [values, misfit] = builder.apply(row!(compare), &arguments);
            (reading.words[index], reading.misfit) = (values, builder.or(reading.misfit, misfit));
        }
        reading
    }

    /// The civil word whose fields are the pairs of digits at `places`.
    pub fn civil(&self, builder: &mut Builder, places: [u8; 7]) -> Lane {
        let ([a, b, c, _], places) = (self.words, builder.literal(word(&places)));
        builder.map(row!(gather_pairs), &[a, b, c, places])
    }
}

/// A civil word with the month whose first three letters are at `place` in a text, and the rows that name none there.
pub(super) fn with_named_month(builder: &mut Builder, civil: Lane, text: [Lane; 2], place: u8) -> [Lane; 2] {
    let place = builder.literal(u64::from(place));
    let letters = builder.map(row!(word_at), &[text[0], text[1], place]);
    builder.apply(row!(name_month), &[civil, letters])
}

/// A civil word's days since the epoch, its seconds since midnight, and the rows where it names no time.
pub(super) fn split_civil(builder: &mut Builder, civil: Lane) -> [Lane; 3] {
    builder.apply(row!(days_and_seconds), &[civil])
}

/// Seconds and a fraction as ticks, and the rows where they do not fit.
pub(super) fn to_ticks(builder: &mut Builder, seconds: Lane, fraction: Lane, per_second: i64) -> [Lane; 2] {
    let whole = builder.times(seconds, per_second);
    let ticks = builder.plus(whole, fraction);
    let restored = builder.over(ticks, per_second);
    [ticks, differ(builder, restored, seconds)]
}

#[inline(always)]
pub(super) fn field<M: Machine>(civil: V<M, u64>, field: Civil) -> V<M, u32> {
    (civil >> (8 * field as u32)).cast::<u32>() & 0xff
}

#[inline(always)]
pub(super) fn word_at<M: Machine>(text: Text<M>, start: V<M, u64>) -> V<M, u64> {
    text.word(start)
}

#[inline(always)]
#[allow(clippy::type_complexity)]
fn leading_words<M: Machine>(text: Text<M>) -> (V<M, u64>, V<M, u64>, V<M, u64>, V<M, u64>) {
    text.first_words().into()
}

#[inline(always)]
fn name_month<M: Machine>(civil: V<M, u64>, letters: V<M, u64>) -> (V<M, u64>, V<M, bool>) {
    const LOWER_CASE: u32 = 0x20_2020;
    const NAMES: [u32; 12] = {
        let (mut names, mut index) = ([0; 12], 0);
        while index < names.len() {
            let name = MONTHS[index].as_bytes();
            names[index] = u32::from_le_bytes([name[0], name[1], name[2], 0]) | LOWER_CASE;
            index += 1;
        }
        names
    };
    let (letters, mut month) = ((letters.cast::<u32>() & 0xff_ffff) | LOWER_CASE, V::lit(0));
    for (number, name) in (1u32..).zip(NAMES) {
        month = month | letters.eq(name).select(number, 0);
    }
    (civil | (month.cast::<u64>() << (8 * Civil::Month as u32)), month.eq(0))
}

#[inline(always)]
fn compare<M: Machine>(
    bytes: V<M, u64>,
    (len, start): (V<M, i64>, V<M, i64>),
    bases: V<M, u64>,
    headrooms: V<M, u64>,
) -> (V<M, u64>, V<M, bool>) {
    let left = len - start;
    let present = left.ge(8).select(u64::MAX, (V::lit(1) << (left.max(0).cast::<u32>() * 8)) - 1);
    let values = (bytes ^ bases) & present;
    (values, (((values + headrooms) | values) & 0x8080_8080_8080_8080).ne(0))
}

#[inline(always)]
fn gather_pairs<M: Machine>(a: V<M, u64>, b: V<M, u64>, c: V<M, u64>, places: V<M, u64>) -> V<M, u64> {
    // Each byte becomes the number of two digits that starts there.
    let low = 0x0f0f_0f0f_0f0f_0f0f;
    let (a, b, c) = (a & low, b & low, c & low);
    let (a, b, c) = (a * 10 + ((a >> 8) | (b << 56)), b * 10 + ((b >> 8) | (c << 56)), c * 10 + (c >> 8));
    let mut civil = V::lit(0);
    for shift in [0, 8, 16, 24, 32, 40, 48] {
        let place = places >> shift;
        let odd = (place & 8).ne(0);
        let pairs = (place & 16).ne(0).select(odd.select(0, c), odd.select(b, a));
        civil = civil | (((pairs >> (place << 3).cast::<u32>()) & 0xff) << shift);
    }
    civil
}

#[inline(always)]
fn days_and_seconds<M: Machine>(civil: V<M, u64>) -> (V<M, i64>, V<M, i64>, V<M, bool>) {
    let year = field(civil, Civil::Century) * 100 + field(civil, Civil::Year);
    let (days, is_date) = days_of(year, field(civil, Civil::Month), field(civil, Civil::Day));
    let (hour, minute, second) = (field(civil, Civil::Hour), field(civil, Civil::Minute), field(civil, Civil::Second));
    let is_time = hour.lt(24) & minute.lt(60) & second.lt(60);
    (days.cast(), ((hour * 60 + minute) * 60 + second).cast(), !(is_date & is_time))
}
