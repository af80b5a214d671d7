//! Casts between times and ISO 8601 text.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Text, Type, V};
use twinarrow_kernels::{Builder, Form, Lane, Vector, row};

use super::format::formatted;
use super::template::{self, Expected, REACH};
use crate::call::Call;
use crate::number::cast::{outside, wrap};
use crate::temporal::integers::Integers;
use crate::temporal::{Clock, DAY, SECOND};
use crate::{Operand, TypeName};

const DATE_LEN: usize = 10;
const FRACTION_START: usize = 20;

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
            let (ticks, failures) = parse(call.builder, [lanes[0], lanes[1]], clock);
            for (failed, hint) in failures {
                call.fail(failed, format_args!("Failed to parse string as a scalar of type {}{hint}", TypeName(to)));
            }
            Form::Plain(wrap(call.builder, ticks, if *to == D::Date32 { Type::I32 } else { Type::I64 }))
        }
        _ => return Ok(None),
    }))
}

/// The rows that fail, each set with the end of its message.
type Failures = Vec<(Lane, &'static str)>;

fn expected(shape: &str) -> Vec<Expected> {
    let class = |byte| match byte {
        b'0' => Expected::Digit,
        b'?' => Expected::Ascii,
        byte => Expected::Byte(byte),
    };
    shape.bytes().map(class).collect()
}

fn date(builder: &mut Builder, text: [Lane; 2], clock: Clock) -> (Lane, Failures) {
    let [civil, misfit] = template::civil(builder, text, &expected("0000-00-00"), [0, 2, 5, 8, REACH, REACH, REACH]);
    let [days, _, invalid] = template::split_civil(builder, civil);
    let wrong_len = outside(builder, text[1], DATE_LEN as i128..=DATE_LEN as i128);
    let failed = [misfit, invalid].into_iter().fold(wrong_len, |any, failed| builder.or(any, failed));
    (builder.times(days, DAY / clock.tick), vec![(failed, "")])
}

fn timestamp(builder: &mut Builder, text: [Lane; 2], clock: Clock) -> (Lane, Failures) {
    let per_second = SECOND / clock.tick;
    let longest = builder.constant((FRACTION_START as u32 + per_second.ilog10()) as u64);
    let [len, offset, zoned, malformed] = builder.apply(row!(outline), &[text[0], text[1], longest]);
    let body = [text[0], len];
    let shape = expected("0000-00-00?00:00:00.0000");
    let [civil, misfit] = template::civil(builder, body, &shape, [0, 2, 5, 8, 11, 14, 17]);
    let [days, second_of_day, invalid] = template::split_civil(builder, civil);
    let mut failures = vec![misfit, invalid];

    let mut fraction = builder.constant(0i64);
    if per_second > 1 {
        let mut digits = [builder.constant(0u64); 2];
        for (index, word) in digits.iter_mut().enumerate().take(per_second.ilog10().div_ceil(8) as usize) {
            let [values, misfit] = template::read(builder, body, FRACTION_START + 8 * index, &[Expected::Digit; 8]);
            *word = values;
            failures.push(misfit);
        }
        let nanoseconds = builder.map(row!(nine_digits), &digits);
        fraction = builder.over(nanoseconds, clock.tick);
    }
    let (midnight, second_in_utc) = (builder.times(days, DAY / SECOND), builder.minus(second_of_day, offset));
    let seconds = builder.plus(midnight, second_in_utc);
    let [ticks, overflow] = template::to_ticks(builder, seconds, fraction, per_second);
    let failed = failures.into_iter().chain([overflow]).fold(malformed, |any, failed| builder.or(any, failed));
    let wrong_kind = match clock.zone {
        Some(_) => (builder.not(zoned), ": expected a zone offset"),
        None => (zoned, ": expected no zone offset"),
    };
    (ticks, vec![(failed, ""), wrong_kind])
}

/// The length of a timestamp without its offset, that offset in seconds, whether there is one, and whether the offset,
/// the length or the byte after the date is wrong.
#[inline(always)]
#[allow(clippy::type_complexity)]
fn outline<M: Machine>(text: Text<M>, longest: V<M, u64>) -> (V<M, u64>, V<M, i64>, V<M, bool>, V<M, bool>) {
    let has_time = text.len().gt(DATE_LEN as u64);
    let end = has_time.select(text.word(text.len() - 8), 0);
    let back = |distance: u32| (end >> (64 - 8 * distance)).cast::<u32>() & 0xff;
    let is_sign = |distance| back(distance).eq(u32::from(b'+')) | back(distance).eq(u32::from(b'-'));
    let with_colon = is_sign(6) & back(3).eq(u32::from(b':'));
    let zone_len = is_sign(3).select(3u32, is_sign(5).select(5, with_colon.select(6, 0)));
    let zone_len = back(1).eq(u32::from(b'Z')).select(1, zone_len);

    let zone = end >> (V::lit(64) - zone_len * 8);
    let minutes = zone_len.gt(3).select((end >> 48).cast::<u32>(), 0x3030);
    let digits = zone_len.gt(1).select((((zone >> 8).cast::<u32>() & 0xffff) | (minutes << 16)) ^ 0x3030_3030, 0);
    let pairs = digits * 10 + (digits >> 8);
    let (hours, minutes) = (pairs & 0xff, (pairs >> 16) & 0xff);
    let is_offset = (((digits + 0x7676_7676) | digits) & 0x8080_8080).eq(0) & hours.lt(24) & minutes.lt(60);
    let offset = ((hours * 60 + minutes) * 60).cast::<i64>();

    let (len, separator) = (text.len() - zone_len.cast::<u64>(), text.word(DATE_LEN as u64) & 0xff);
    let is_separator = separator.eq(u64::from(b' ')) | separator.eq(u64::from(b'T'));
    let ends_a_field = len.eq(13) | len.eq(16) | len.eq(19) | (len.gt(FRACTION_START as u64) & len.le(longest));
    let is_whole = has_time.select(is_separator & ends_a_field & is_offset, len.eq(DATE_LEN as u64));
    (len, (zone & 0xff).eq(u64::from(b'-')).select(-offset, offset), zone_len.ne(0), !is_whole)
}

#[inline(always)]
fn nine_digits<M: Machine>(first: V<M, u64>, ninth: V<M, u64>) -> V<M, i64> {
    let four = |digits: V<M, u32>| {
        let pairs = digits * 10 + (digits >> 8);
        (pairs & 0xff) * 100 + ((pairs >> 16) & 0xff)
    };
    (four(first.cast()) * 100_000 + four((first >> 32).cast()) * 10 + ninth.cast::<u32>()).cast()
}
