//! Python's slices, and reversal. A slice with no step is a view of its argument.

use arrow_schema::DataType;
use twinarrow_device::{Error, Result};
use twinarrow_ir::gpu::Val;
use twinarrow_ir::utf8::{HIGH_BITS, continuations};
use twinarrow_ir::{Machine, Text, Trace, V, Var, Writer, repeat_while};
use twinarrow_kernels::together::{self, Sharing};
use twinarrow_kernels::{Lane, RowFunction, Vector, row, writing};

use super::join::Window;
use super::predicate::test_of_ascii;
use super::{SHORT_ROW, Strings, by_units, has_bytes, part_of, unit, unit_start, units};
use crate::call::Call;
use crate::options::Settings;

fn is_binary(data_type: &DataType) -> bool {
    has_bytes(data_type) && !data_type.is_string()
}

pub fn slice<const UNICODE: bool>(call: &mut Call) -> Result<Vector> {
    let mut strings = Strings::of(call, if UNICODE { DataType::is_string } else { is_binary })?;
    let (start, step) = (call.settings.integer("start"), call.settings.integer("step"));
    let stop = call.settings.optional("stop", Settings::integer);
    // Going backwards covers what lies between the places after the two indices.
    let after = |index: i64| if index == -1 { i64::MAX } else { index.saturating_add(1) };
    let (bounds, stride) = match step {
        0 => return Err(Error::Invalid("Slice step cannot be zero".into())),
        1.. => ([start, stop.unwrap_or(i64::MAX)], step.unsigned_abs()),
        _ => ([stop.map_or(0, after), after(start)], step.unsigned_abs()),
    };
    if let DataType::FixedSizeBinary(width) = &mut strings.data_type {
        *width = span(bounds, *width).div_ceil(stride) as i32;
    }
    let indices = bounds.map(|index| call.builder.literal(index));
    let covered = if UNICODE && are_far(bounds) {
        let places: [Lane; 2] = call.builder.apply(far_finder(), &strings.and(&indices));
        call.builder.apply(row!(part_of), &strings.and(&places))
    } else {
        call.builder.apply(by_units!(between, SHORT_ROW), &strings.and(&indices))
    };
    strings.lanes = covered;
    let function = match step {
        1 => return Ok(strings.cut(covered)),
        -1 => return Ok(strings.rewrite(call, writing!(write_reversed::<UNICODE>), &[])),
        2.. => writing!(write_forwards::<UNICODE>),
        _ => writing!(write_backwards::<UNICODE>),
    };
    let stride = call.builder.literal(stride.min(i64::MAX as u64));
    Ok(strings.rewrite(call, function, &[stride]))
}

pub fn replace<const UNICODE: bool>(call: &mut Call) -> Result<Vector> {
    let mut strings = Strings::of(call, if UNICODE { DataType::is_string } else { has_bytes })?;
    let bounds = ["start", "stop"].map(|name| call.settings.integer(name));
    let [address, len] = strings.option(call, "replacement")?;
    if let DataType::FixedSizeBinary(width) = &mut strings.data_type {
        let bytes = *width as u64 - span(bounds, *width) + call.settings.bytes("replacement").len() as u64;
        *width = bytes.try_into().map_err(|_| Error::Invalid(format!("a fixed size cannot be {bytes} bytes")))?;
    }
    let function = if UNICODE && are_far(bounds) { far_finder() } else { by_units!(places, SHORT_ROW) };
    let bounds = bounds.map(|index| call.builder.literal(index));
    let [start, end]: [Lane; 2] = call.builder.apply(function, &strings.and(&bounds));
    if !UNICODE && strings.data_type.is_string() {
        let broken = call.builder.map(row!(cuts_character), &strings.and(&[start, end]));
        call.fail(broken, "a character was cut in two");
    }
    Ok(strings.rewrite(call, writing!(write_replaced), &[start, end, address, len]))
}

pub fn reverse_characters(call: &mut Call) -> Result<Vector> {
    Ok(Strings::utf8(call)?.rewrite(call, writing!(write_reversed::<true>), &[]))
}

pub fn reverse_bytes(call: &mut Call) -> Result<Vector> {
    Ok(Strings::of(call, is_binary)?.rewrite(call, writing!(write_reversed::<false>), &[]))
}

pub fn reverse_ascii(call: &mut Call) -> Result<Vector> {
    let strings = Strings::utf8(call)?;
    let ascii = call.builder.map(test_of_ascii(), &strings.lanes);
    let failed = call.builder.not(ascii);
    call.fail(failed, "Non-ASCII sequence in input");
    Ok(strings.rewrite(call, writing!(write_reversed::<false>), &[]))
}

/// How many of `width` bytes lie between two indices.
fn span(bounds: [i64; 2], width: i32) -> u64 {
    let width = i64::from(width);
    let [start, end] = bounds.map(|index| if index < 0 { index + width } else { index }.clamp(0, width));
    (end - start).max(0) as u64
}

/// How many bytes come before the one that starts character number `skipped`, among words that `word` reads at a
/// distance. It is at least `len` if there is none within that.
#[inline(always)]
fn bytes_before<M: Machine>(skipped: V<M, u64>, len: V<M, u64>, word: impl Fn(V<M, u64>) -> V<M, u64>) -> V<M, u64> {
    const EACH_BYTE: u64 = HIGH_BITS >> 7;
    // A character has at least one byte.
    let at = Var::<M, u64>::new(skipped.lt(len).select(0, len));
    let (left, passed) = (Var::<M, u64>::new(skipped), Var::<M, u32>::new(8));
    repeat_while(
        || passed.get().eq(8) & at.get().lt(len),
        #[inline(always)]
        || {
            // Each byte counts the starts up to and including its own.
            let starts = ((continuations(word(at.get())) ^ HIGH_BITS) >> 7) * EACH_BYTE;
            passed.set(((((left.get().min(8) * EACH_BYTE) | HIGH_BITS) - starts) & HIGH_BITS).count_ones());
            at.set(at.get() + passed.get().cast::<u64>());
            left.set(left.get() - (starts >> 56));
        },
    );
    at.get()
}

/// The place `count` units on from `start`, or the end.
#[inline(always)]
fn advance<M: Machine, const UNICODE: bool>(text: Text<M>, start: V<M, u64>, count: V<M, u64>) -> V<M, u64> {
    let rest = text.skip(start);
    let bytes = if UNICODE { bytes_before(count, rest.len(), |at| rest.word(at)) } else { count };
    start + bytes.min(rest.len())
}

/// The place `count` units before `end`, or the start. `count` is at least one.
#[inline(always)]
fn retreat<M: Machine, const UNICODE: bool>(text: Text<M>, end: V<M, u64>, count: V<M, u64>) -> V<M, u64> {
    let bytes = if UNICODE { bytes_before(count - 1, end, |at| word_before(text, end - at)) + 1 } else { count };
    end - bytes.min(end)
}

/// Up to 8 bytes before `end`, which is not zero, with the last one lowest.
#[inline(always)]
fn word_before<M: Machine>(text: Text<M>, end: V<M, u64>) -> V<M, u64> {
    let len = end.min(8);
    text.slice(end - len, end).ordered_word(0) >> (V::lit(64) - len.cast::<u32>() * 8)
}

/// The places of two indices, which count from the end if negative. The second is not before the first.
#[inline(always)]
fn places<M: Machine, const UNICODE: bool>(text: Text<M>, start: V<M, i64>, stop: V<M, i64>) -> (V<M, u64>, V<M, u64>) {
    let start = place::<M, UNICODE>(text, start);
    (start, place::<M, UNICODE>(text, stop).max(start))
}

#[inline(always)]
fn place<M: Machine, const UNICODE: bool>(text: Text<M>, index: V<M, i64>) -> V<M, u64> {
    if !UNICODE {
        let [back, on] = [-index, index].map(|count| count.bits::<u64>().min(text.len()));
        return index.lt(0).select(text.len() - back, on);
    }
    index.lt(0).choose(
        #[inline(always)]
        || retreat::<M, UNICODE>(text, text.len(), -index.bits::<u64>()),
        #[inline(always)]
        || advance::<M, UNICODE>(text, V::lit(0), index.bits()),
    )
}

/// An index past this many characters is worth leaping to.
const NEAR: u64 = 48;

/// Whether finding either index may take a long walk. The greatest stands for the end, and takes none.
fn are_far(bounds: [i64; 2]) -> bool {
    bounds.into_iter().any(|index| index != i64::MAX && index.unsigned_abs() > NEAR)
}

/// [`place`] of a character that may be far. No more than `n` characters lie within `n` bytes, so it leaps that many,
/// and has `count` tell how many it passed.
#[inline(always)]
fn far_place<M: Machine>(text: Text<M>, index: V<M, i64>, count: impl Fn(Text<M>) -> V<M, u64>) -> V<M, u64> {
    let is_backward = index.lt(0);
    // Going back, the last start is left for the walk to find.
    let (left, passed) = (Var::new(is_backward.select(!index, index).bits::<u64>()), Var::<M, u64>::new(0));
    repeat_while(
        || left.get().gt(NEAR) & left.get().lt(text.len() - passed.get()),
        #[inline(always)]
        || {
            let (start, len) = (is_backward.select(text.len() - passed.get() - left.get(), passed.get()), left.get());
            left.set(len - count(text.slice(start, start + len)));
            passed.set(passed.get() + len);
        },
    );
    is_backward.choose(
        #[inline(always)]
        || retreat::<M, true>(text, text.len() - passed.get(), left.get() + 1),
        #[inline(always)]
        || advance::<M, true>(text, passed.get(), left.get()),
    )
}

#[inline(always)]
fn far_places_by<M: Machine>(
    text: Text<M>,
    (start, stop): (V<M, i64>, V<M, i64>),
    count: impl Fn(Text<M>) -> V<M, u64> + Copy,
) -> (V<M, u64>, V<M, u64>) {
    // An end that is counted from the start as well can go on from there.
    let (first, goes_on) = (far_place(text, start, count), start.ge(0) & stop.ge(start));
    let from = goes_on.select(first, 0);
    (first, (from + far_place(text.skip(from), goes_on.select(stop - start, stop), count)).max(first))
}

#[inline(always)]
fn far_places<M: Machine>(text: Text<M>, bounds: (V<M, i64>, V<M, i64>)) -> (V<M, u64>, V<M, u64>) {
    far_places_by(
        text,
        bounds,
        #[inline(always)]
        |part| part.characters(),
    )
}

/// [`places`] of characters, for indices that [are far](are_far).
fn far_finder() -> RowFunction {
    row!(far_places).or_on_ascii(row!(places::<false>), SHORT_ROW).sharing(
        Sharing::Long,
        |text: Text<Trace>, bounds: (Val<i64>, Val<i64>)| {
            far_places_by(text, bounds, |part| part.len() - together::count_bytes(part, continuations))
        },
    )
}

#[inline(always)]
fn between<M: Machine, const UNICODE: bool>(text: Text<M>, start: V<M, i64>, stop: V<M, i64>) -> Text<M> {
    let (start, end) = places::<M, UNICODE>(text, start, stop);
    text.slice(start, end)
}

#[inline(always)]
fn cuts_character<M: Machine>(text: Text<M>, start: V<M, u64>, end: V<M, u64>) -> V<M, bool> {
    text.continues(start) | text.continues(end)
}

type Replacement<M> = (Text<M>, V<M, u64>, V<M, u64>, Text<M>);

#[inline(always)]
fn write_replaced<M: Machine>((text, start, end, replacement): Replacement<M>, out: &impl Writer<M>) {
    let mut window = Window::new(out, text.len() - (end - start) + replacement.len());
    window.text(text.slice(0, start));
    window.text(replacement);
    window.text(text.skip(end));
}

/// This call's share of a text that it writes from its end if `BACKWARD`.
#[inline(always)]
fn own_part<M: Machine, const UNICODE: bool, const BACKWARD: bool>(whole: Text<M>, out: &impl Writer<M>) -> Text<M> {
    let part = out.share(whole.len());
    let (start, end) =
        if BACKWARD { (whole.len() - part.end, whole.len() - part.start) } else { (part.start, part.end) };
    whole.slice(unit_start::<M, UNICODE>(whole, start), unit_start::<M, UNICODE>(whole, end))
}

/// How many units of an [`own_part`] come before the first that a step lands on.
#[inline(always)]
fn missed<M: Machine, const UNICODE: bool>(part: Text<M>, stride: V<M, u64>, out: &impl Writer<M>) -> V<M, u64> {
    let earlier = out.earlier(|| units::<M, UNICODE>(part));
    earlier.eq(0).choose(|| earlier, || stride - 1 - (earlier - 1) % stride)
}

#[inline(always)]
fn write_forwards<M: Machine, const UNICODE: bool>((whole, stride): (Text<M>, V<M, u64>), out: &impl Writer<M>) {
    let text = own_part::<M, UNICODE, false>(whole, out);
    let at = Var::new(advance::<M, UNICODE>(text, V::lit(0), missed::<M, UNICODE>(text, stride, out)));
    repeat_while(
        || at.get().lt(text.len()),
        #[inline(always)]
        || {
            let (_, end) = unit::<M, UNICODE>(text, at.get());
            out.text(text.slice(at.get(), end));
            at.set(advance::<M, UNICODE>(text, end, stride - 1));
        },
    );
}

#[inline(always)]
fn write_backwards<M: Machine, const UNICODE: bool>((whole, stride): (Text<M>, V<M, u64>), out: &impl Writer<M>) {
    let text = own_part::<M, UNICODE, true>(whole, out);
    let (end, missed) = (Var::new(text.len()), missed::<M, UNICODE>(text, stride, out));
    missed.ne(0).then(|| end.set(retreat::<M, UNICODE>(text, text.len(), missed)));
    repeat_while(
        || end.get().gt(0),
        #[inline(always)]
        || {
            let start = unit_start::<M, UNICODE>(text, end.get() - 1);
            out.text(text.slice(start, end.get()));
            end.set(retreat::<M, UNICODE>(text, end.get(), stride));
        },
    );
}

#[inline(always)]
fn write_reversed<M: Machine, const UNICODE: bool>(whole: Text<M>, out: &impl Writer<M>) {
    let text = own_part::<M, UNICODE, true>(whole, out);
    let end = Var::<M, u64>::new(text.len());
    repeat_while(
        || end.get().gt(0),
        #[inline(always)]
        || {
            let run = end.get().min(8);
            let last = word_before(text, end.get());
            let bytes = || {
                out.word(last, run.cast::<u32>());
                end.set(end.get() - run);
            };
            if !UNICODE {
                return bytes();
            }
            (last & HIGH_BITS).eq(0).branch(bytes, || {
                let start = text.character_start(end.get() - 1);
                out.text(text.slice(start, end.get()));
                end.set(start);
            });
        },
    );
}
