//! Lengthens strings: to a width, or by repeating them.

use arrow_schema::DataType;
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Text, V, Writer};
use twinarrow_kernels::{Lane, Vector, row, writing};

use super::join::Window;
use super::{SHORT_ROW, Strings, by_units, require_utf8, units};
use crate::call::Call;
use crate::types::is_text;

/// Where the padding goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
    Both,
    /// On the left, but after any `+` or `-`.
    AfterSign,
}

pub fn pad<const UNICODE: bool>(call: &mut Call, side: Side) -> Result<Vector> {
    let strings = Strings::utf8(call)?;
    let (given, width) = (call.settings.bytes("padding"), call.settings.integer("width").max(0) as u64);
    let padding = require_utf8(given, "padding")?;
    if (if UNICODE { padding.chars().count() } else { padding.len() }) != 1 {
        let unit = if UNICODE { "codepoint" } else { "byte" };
        return Err(Error::Invalid(format!("Padding must be one {unit}, got '{padding}'")));
    }
    if width > strings.longest() {
        return Err(Error::Invalid(format!("a width of {width} is too much for one string")));
    }
    let [address, len] = strings.option(call, "padding")?;
    let width = call.builder.literal(width);
    let missing = call.builder.map(by_units!(shortfall, SHORT_ROW), &strings.and(&[width]));
    let (function, others): (_, &[Lane]) = match side {
        Side::Left => (writing!(write_after_padding::<false>), &[address, len, missing]),
        Side::AfterSign => (writing!(write_after_padding::<true>), &[address, len, missing]),
        Side::Right => (writing!(write_between_padding), &[address, len, missing, call.builder.constant(0u64)]),
        Side::Both => {
            let odd_goes_left = call.builder.literal(u64::from(!call.settings.flag("lean_left_on_odd_padding")));
            let before = call.builder.map(row!(half), &[missing, odd_goes_left]);
            (writing!(write_between_padding), &[address, len, missing, before])
        }
    };
    Ok(strings.rewrite(call, function, others))
}

pub fn repeat(call: &mut Call) -> Result<Vector> {
    let (strings, [_, count]) = (Strings::of(call, is_text)?, call.arguments());
    if !count.data_type().is_integer() {
        return Err(call.no_kernel());
    }
    let (count, longest) = (call.lane(&count, &DataType::Int64)?, call.builder.constant(strings.longest()));
    let [negative, too_long] = call.builder.apply(row!(repeat_faults), &[strings.lanes[1], count, longest]);
    call.fail(negative, "Repeat count must be a non-negative integer");
    call.fail(too_long, "the result is too long for its type");
    let failed = call.builder.or(negative, too_long);
    let sound = call.builder.not(failed);
    Ok(call.only_where(sound, |call| strings.rewrite(call, writing!(write_repeated), &[count])))
}

#[inline(always)]
fn shortfall<M: Machine, const UNICODE: bool>(text: Text<M>, width: V<M, u64>) -> V<M, u64> {
    // No character has more than four bytes, so the rest of a long row cannot matter.
    width - units::<M, UNICODE>(text.slice(0, width * 4)).min(width)
}

#[inline(always)]
fn half<M: Machine>(count: V<M, u64>, round_up: V<M, u64>) -> V<M, u64> {
    (count + round_up) >> 1
}

#[inline(always)]
fn write_after_padding<M: Machine, const SIGNED: bool>(
    (text, padding, missing): (Text<M>, Text<M>, V<M, u64>),
    out: &impl Writer<M>,
) {
    let (mut window, mut rest) = (Window::new(out, text.len() + missing), text);
    if SIGNED {
        let sign = (text.byte(0).eq(b'+') | text.byte(0).eq(b'-')).count::<u64>();
        window.text(text.slice(0, sign));
        rest = text.skip(sign);
    }
    window.repeated(padding, missing);
    window.text(rest);
}

type Padded<M> = (Text<M>, Text<M>, V<M, u64>, V<M, u64>);

#[inline(always)]
fn write_between_padding<M: Machine>((text, padding, missing, before): Padded<M>, out: &impl Writer<M>) {
    let mut window = Window::new(out, text.len() + missing);
    window.repeated(padding, before);
    window.text(text);
    window.repeated(padding, missing - before);
}

#[inline(always)]
fn repeat_faults<M: Machine>(len: V<M, u64>, count: V<M, i64>, longest: V<M, u64>) -> (V<M, bool>, V<M, bool>) {
    (count.lt(0), len.mul_high(count.bits::<u64>()).ne(0) | (len * count.bits::<u64>()).gt(longest))
}

#[inline(always)]
fn write_repeated<M: Machine>((text, count): (Text<M>, V<M, i64>), out: &impl Writer<M>) {
    Window::new(out, count.bits()).repeated(text, count.bits());
}
