//! Strings that are others laid end to end.

use std::ops::Range;

use twinarrow_device::Result;
use twinarrow_ir::{Machine, Text, V, Writer};
use twinarrow_kernels::{Form, Lane, Vector, writing};

use super::{Strings, text_lanes};
use crate::call::Call;
use crate::promotion::common_text;

/// Is given all of a row's pieces in order, and writes the [share](Writer::share) of them that is its own.
pub(super) struct Window<'a, M: Machine, W> {
    out: &'a W,
    /// The share, counted from the next piece.
    own: Range<V<M, u64>>,
}

impl<'a, M: Machine, W: Writer<M>> Window<'a, M, W> {
    /// For a row of `units`, each a byte of a text or one repetition.
    #[inline(always)]
    pub fn new(out: &'a W, units: V<M, u64>) -> Self {
        Self { out, own: out.share(units) }
    }

    /// Its own among the next `units`.
    #[inline(always)]
    fn take(&mut self, units: V<M, u64>) -> Range<V<M, u64>> {
        let taken = self.own.start.min(units)..self.own.end.min(units);
        self.own = self.own.start - taken.start..self.own.end - taken.end;
        taken
    }

    #[inline(always)]
    pub fn text(&mut self, text: Text<M>) {
        let own = self.take(text.len());
        self.out.text(text.slice(own.start, own.end));
    }

    #[inline(always)]
    pub fn repeated(&mut self, text: Text<M>, count: V<M, u64>) {
        let own = self.take(count);
        self.out.repeated(text, own.end - own.start);
    }
}

pub fn element_wise(call: &mut Call) -> Result<Vector> {
    let arguments = call.all_arguments();
    let mut types = arguments.iter().map(|argument| argument.data_type());
    let data_type = types.try_fold(arguments[0].data_type().clone(), |common, next| common_text(&common, next));
    let data_type = data_type.ok_or_else(|| call.no_kernel())?;
    let mut values = arguments.iter().map(|argument| call.vector(argument)).collect::<Result<Vec<_>>>()?;
    let Vector { form, mut valid, .. } = values.pop().expect("the driver checked the arity");
    let separator = Strings { data_type, lanes: text_lanes(form) };

    // Each value's lanes, and the rows that it has a place in.
    let mut pieces = Vec::new();
    let handling = call.settings.text("null_handling");
    let replacement = (handling == "replace").then(|| separator.option(call, "null_replacement")).transpose()?;
    let builder = &mut *call.builder;
    for value in values {
        let [address, len] = text_lanes(value.form);
        pieces.push(match replacement {
            Some(other) => (
                [builder.select(value.valid, address, other[0]), builder.select(value.valid, len, other[1])],
                Lane::TRUE,
            ),
            None if handling == "skip" => ([address, builder.or_zero(value.valid, len)], value.valid),
            None => {
                valid = builder.and(valid, value.valid);
                ([address, len], Lane::TRUE)
            }
        });
    }

    let (mut joined, mut begun) = pieces.first().copied().unwrap_or(([builder.constant(0u64); 2], Lane::FALSE));
    for more in pieces.get(1..).unwrap_or_default().chunks(2) {
        let mut lanes = separator.and(&joined);
        for &([address, len], present) in more {
            lanes.extend([address, len, builder.and(begun, present)]);
            begun = builder.or(begun, present);
        }
        let function = if more.len() == 1 { writing!(write_two) } else { writing!(write_three) };
        joined = text_lanes(builder.write(function, &lanes, valid));
    }
    Ok(Vector { data_type: separator.data_type, form: Form::Text(joined), valid })
}

/// A value, and whether a separator comes before it.
type Later<M> = (Text<M>, V<M, bool>);

#[inline(always)]
fn write_two<M: Machine>((separator, first, second): (Text<M>, Text<M>, Later<M>), out: &impl Writer<M>) {
    write_joined(separator, first, [second], out);
}

#[inline(always)]
fn write_three<M: Machine>(
    (separator, first, second, third): (Text<M>, Text<M>, Later<M>, Later<M>),
    out: &impl Writer<M>,
) {
    write_joined(separator, first, [second, third], out);
}

#[inline(always)]
fn write_joined<M: Machine, const N: usize>(
    separator: Text<M>,
    first: Text<M>,
    later: [Later<M>; N],
    out: &impl Writer<M>,
) {
    let gap = |separated: V<M, bool>| separator.slice(0, separated.select(u64::MAX, 0));
    let len = later.iter().fold(first.len(), |len, &(text, separated)| len + gap(separated).len() + text.len());
    let mut window = Window::new(out, len);
    window.text(first);
    for (text, separated) in later {
        window.text(gap(separated));
        window.text(text);
    }
}
