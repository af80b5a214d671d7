//! Casts between times and ISO 8601 text.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Type, V};
use twinarrow_kernels::{Builder, Form, Lane, Vector, row};

use super::format::formatted;
use super::template::{self, Expected, REACH, Reading, word_at};
use crate::call::Call;
use crate::number::cast::{outside, wrap};
use crate::temporal::integers::{Integers, any};
use crate::temporal::{Clock, DAY, SECOND};
use crate::{Operand, TypeName};

const DATE_LEN: u64 = 10;
const FRACTION_START: u64 = 20;

/// A time as a string, or a string as a time. `None` for other casts.
pub(crate) fn convert(call: &mut Call, operand: &Operand, to: &DataType) -> Result<Option<Form>> {
    use DataType as D;
    let from = operand.data_type();
    Ok(Some(match (Clock::of(from), Clock::of(to)) {
        (Some(clock), _) if to.is_string() => {
            let format = match (from, clock.zone) {
                (D::Duration(_), _) => {
                    let count = Vector { data_type: D::Int64, ..call.vector(operand)? };
                    return Ok(Some(call.cast(&Operand::Rows(count), to)?.form));
                }
                (D::Date32 | D::Date64, _) => "%F",
                (D::Time32(_) | D::Time64(_), _) => "%T",
                (_, None) => "%F %T",
                (_, Some(zone)) if &**zone == "UTC" => "%F %TZ",
                (_, Some(_)) => "%F %T%z",
            };
            formatted(call, operand, clock, format)?
        }
        (_, Some(clock)) if from.is_string() && matches!(to, D::Date32 | D::Date64 | D::Timestamp(..)) => {
            let lanes = call.vector(operand)?.form.lanes();
            let parse = if matches!(to, D::Timestamp(..)) { timestamp } else { date };
            let [ticks, failed] = parse(call.builder, [lanes[0], lanes[1]], clock);
            let hint = if clock.zone.is_some() { ", which needs a zone offset," } else { "" };
            call.fail(failed, format_args!("Failed to parse string as a scalar of type {}{hint}", TypeName(to)));
            Form::Plain(wrap(call.builder, ticks, if *to == D::Date32 { Type::I32 } else { Type::I64 }))
        }
        _ => return Ok(None),
    }))
}

fn expected(shape: &str) -> Vec<Expected> {
    let class = |byte| match byte {
        b'0' => Expected::Digit,
        b'?' => Expected::Ascii,
        byte => Expected::Byte(byte),
    };
    shape.bytes().map(class).collect()
}

/// The ticks, and the rows that fail.
fn date(builder: &mut Builder, text: [Lane; 2], clock: Clock) -> [Lane; 2] {
    let reading = Reading::new(builder, text, text[1], &expected("0000-00-00"));
    let civil = reading.civil(builder, [0, 2, 5, 8, REACH, REACH, REACH]);
    let [days, _, invalid] = template::split_civil(builder, civil);
    let wrong_len = outside(builder, text[1], DATE_LEN.into()..=DATE_LEN.into());
    [builder.times(days, DAY / clock.tick), any(builder, [reading.misfit, invalid, wrong_len])]
}

/// The ticks, and the rows that fail.
fn timestamp(builder: &mut Builder, text: [Lane; 2], clock: Clock) -> [Lane; 2] {
    let [len, offset, no_offset] = if clock.zone.is_some() {
        let start = builder.minus(text[1].reinterpret(Type::I64), 8).reinterpret(Type::U64);
        let end = builder.map(row!(word_at), &[text[0], text[1], start]);
        builder.apply(row!(cut_offset), &[text[1], end])
    } else {
        [text[1], builder.constant(0i64), Lane::FALSE]
    };
    let per_second = SECOND / clock.tick;
    let longest = FRACTION_START + u64::from(per_second.ilog10());
    let reading = Reading::new(builder, text, len, &expected("0000-00-00?00:00:00.000000000")[..longest as usize]);
    let longest = builder.constant(longest);
    let malformed = builder.map(row!(is_malformed), &[len, longest, reading.words[1]]);

    let civil = reading.civil(builder, [0, 2, 5, 8, 11, 14, 17]);
    let [days, second_of_day, invalid] = template::split_civil(builder, civil);
    let (midnight, second_in_utc) = (builder.times(days, DAY / SECOND), builder.minus(second_of_day, offset));
    let seconds = builder.plus(midnight, second_in_utc);
    let nanoseconds = builder.map(row!(fraction), &reading.words[2..]);
    let fraction = builder.over(nanoseconds, clock.tick);
    let [ticks, overflow] = template::to_ticks(builder, seconds, fraction, per_second);
    [ticks, any(builder, [no_offset, reading.misfit, malformed, invalid, overflow])]
}

/// From a timestamp's length and its last 8 bytes: its length without its offset, that offset in seconds, and whether
/// it lacks one. An offset is `Z`, or a sign and hours with or without minutes.
#[inline(always)]
fn cut_offset<M: Machine>(len: V<M, u64>, end: V<M, u64>) -> (V<M, u64>, V<M, i64>, V<M, bool>) {
    let back = |distance: u32| (end >> (64 - 8 * distance)).cast::<u32>() & 0xff;
    let is_sign = |distance| back(distance).eq(u32::from(b'+')) | back(distance).eq(u32::from(b'-'));
    let with_colon = is_sign(6) & back(3).eq(u32::from(b':'));
    let zone_len = is_sign(3).select(3u32, is_sign(5).select(5, with_colon.select(6, 0)));
    let zone_len = back(1).eq(u32::from(b'Z')).select(1, zone_len);

    let zone = (end >> (V::lit(64) - zone_len * 8)).cast::<u32>();
    let minutes = zone_len.gt(3).select((end >> 48).cast::<u32>(), 0x3030);
    let digits = zone_len.gt(1).select((((zone >> 8) & 0xffff) | (minutes << 16)) ^ 0x3030_3030, 0);
    let (hours, minutes) = two_pairs(digits);
    let is_offset = (((digits + 0x7676_7676) | digits) & 0x8080_8080).eq(0) & hours.lt(24) & minutes.lt(60);
    let offset = ((hours * 60 + minutes) * 60).cast::<i64>();
    let len = len - zone_len.cast::<u64>();
    let follows_a_time = zone_len.ne(0) & len.gt(DATE_LEN);
    (len, (zone & 0xff).eq(u32::from(b'-')).select(-offset, offset), !(is_offset & follows_a_time))
}

/// Whether a timestamp ends inside a field, or the byte after its date, which is in `second_word`, is wrong.
#[inline(always)]
fn is_malformed<M: Machine>(len: V<M, u64>, longest: V<M, u64>, second_word: V<M, u64>) -> V<M, bool> {
    let separator = (second_word >> 16) & 0xff;
    let is_separator = separator.eq(u64::from(b' ')) | separator.eq(u64::from(b'T'));
    let ends_a_field = len.eq(13) | len.eq(16) | len.eq(19) | (len.gt(FRACTION_START) & len.le(longest));
    !(len.eq(DATE_LEN) | (is_separator & ends_a_field))
}

/// The two numbers that four bytes of digits make.
#[inline(always)]
fn two_pairs<M: Machine>(digits: V<M, u32>) -> (V<M, u32>, V<M, u32>) {
    let pairs = digits * 10 + (digits >> 8);
    (pairs & 0xff, (pairs >> 16) & 0xff)
}

/// The nanoseconds in the third and fourth words of a timestamp.
#[inline(always)]
fn fraction<M: Machine>(third: V<M, u64>, fourth: V<M, u64>) -> V<M, i64> {
    let ((a, b), (c, d)) = (two_pairs((third >> 32).cast()), two_pairs(fourth.cast()));
    ((a * 100 + b) * 100_000 + (c * 100 + d) * 10 + (fourth >> 32).cast::<u32>()).cast()
}
