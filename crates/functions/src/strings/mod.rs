//! Row logic that classifies, cuts and rewrites strings.
//!
//! Where a function has a `UNICODE` parameter, it counts code points if that is set and bytes if not.

pub(crate) mod case;
pub(crate) mod classes;
mod code_map;
pub(crate) mod join;
pub(crate) mod normalize;
pub(crate) mod pad;
pub(crate) mod predicate;
pub(crate) mod slice;
pub(crate) mod trim;

use arrow_schema::DataType;
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Text, V};
use twinarrow_kernels::{Form, Lane, Vector, WriteFunction};

use crate::call::{Call, result};
use crate::types::is_text;
use crate::{Operand, Scalar, Value};

/// The row function that counts in the caller's `UNICODE` units, and in bytes on the CPU's runs of ASCII whose rows
/// are no longer than `mean_len`.
macro_rules! by_units {
    ($function:ident, $mean_len:expr) => {{
        let bytes = twinarrow_kernels::row!($function::<false>);
        if UNICODE { twinarrow_kernels::row!($function::<true>).or_on_ascii(bytes, $mean_len) } else { bytes }
    }};
}
pub(crate) use by_units;

/// Longer rows cost more to test for ASCII than to read a part of by characters.
const SHORT_ROW: usize = 128;

/// A function's first argument.
pub(crate) struct Strings {
    pub data_type: DataType,
    pub lanes: [Lane; 2],
}

impl Strings {
    /// The argument, if `accepts` its type.
    pub fn of(call: &mut Call, accepts: fn(&DataType) -> bool) -> Result<Self> {
        let [strings] = call.arguments();
        match accepts(strings.data_type()).then(|| call.vector(&strings)).transpose()? {
            Some(Vector { data_type, form: Form::Text(lanes), .. }) => Ok(Self { data_type, lanes }),
            _ => Err(call.no_kernel()),
        }
    }

    /// The argument, which must be text.
    pub fn utf8(call: &mut Call) -> Result<Self> {
        Self::of(call, DataType::is_string)
    }

    /// Its lanes and then `others`, as a row function's arguments.
    pub fn and(&self, others: &[Lane]) -> Vec<Lane> {
        [&self.lanes, others].concat()
    }

    /// A result of the same type that is part of these strings.
    pub fn cut(self, lanes: [Lane; 2]) -> Vector {
        result(self.data_type, Form::Text(lanes))
    }

    /// A result of the same type that `function` writes, given these strings and `others`.
    pub fn rewrite(self, call: &mut Call, function: WriteFunction, others: &[Lane]) -> Vector {
        let form = call.builder.write(function, &self.and(others), call.wanted);
        result(self.data_type, form)
    }

    /// Whether the type has 64-bit offsets.
    pub fn is_large(&self) -> bool {
        matches!(self.data_type, DataType::LargeUtf8 | DataType::LargeBinary)
    }

    /// The most bytes that a computed string may have. No memory holds a large one, and sums of them cannot overflow.
    fn longest(&self) -> u64 {
        if self.is_large() { 1 << 40 } else { i32::MAX as u64 }
    }

    /// A text option that will become part of these strings.
    fn option(&self, call: &mut Call, name: &str) -> Result<[Lane; 2]> {
        let bytes = call.settings.bytes(name);
        if self.data_type.is_string() {
            require_utf8(bytes, name)?;
        }
        let literal = Operand::Literal(Scalar::new(DataType::Binary, Value::Bytes(bytes.into()))?);
        Ok(text_lanes(call.vector(&literal)?.form))
    }
}

/// Strings and binary values of any layout, fixed sizes included.
pub(crate) fn has_bytes(data_type: &DataType) -> bool {
    is_text(data_type) || matches!(data_type, DataType::FixedSizeBinary(_))
}

fn text_lanes(form: Form) -> [Lane; 2] {
    let Form::Text(lanes) = form else { unreachable!("{form:?} is not a decoded string") };
    lanes
}

fn require_utf8<'a>(bytes: &'a [u8], option: &str) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|_| Error::Invalid(format!("Invalid UTF8 sequence in the option '{option}'")))
}

/// The character or byte at `start`, and where it ends.
#[inline(always)]
fn unit<M: Machine, const UNICODE: bool>(text: Text<M>, start: V<M, u64>) -> (V<M, u32>, V<M, u64>) {
    if UNICODE { text.character(start) } else { (text.byte(start).cast(), start + 1) }
}

/// The start of the character that holds byte `at`, or of the byte itself.
#[inline(always)]
fn unit_start<M: Machine, const UNICODE: bool>(text: Text<M>, at: V<M, u64>) -> V<M, u64> {
    if UNICODE { text.character_start(at) } else { at }
}

/// How many characters or bytes there are.
#[inline(always)]
pub(crate) fn units<M: Machine, const UNICODE: bool>(text: Text<M>) -> V<M, u64> {
    if UNICODE { text.characters() } else { text.len() }
}

/// The bytes between two places.
#[inline(always)]
pub(crate) fn part_of<M: Machine>(text: Text<M>, start: V<M, u64>, end: V<M, u64>) -> Text<M> {
    text.slice(start, end)
}
