//! The C expression for each operation. Assigning it to a variable of the result's type narrows it.

use super::dialect::fill;
use super::{Printer, stored};
use crate::Type;
use crate::kernel::{Atomic, Binary, Op, Place, Position, Unary};

impl Printer<'_> {
    pub(super) fn expression(&self, result: Type, op: Op) -> String {
        let (dialect, operand) = (self.dialect, |value| self.operand(value));
        let narrowed = |wraps: bool, text: String| {
            if wraps && result.bytes() == 2 { fill(dialect.wrap_16, &[&text]) } else { text }
        };
        match op {
            Op::Constant(bits) => literal(result, bits),
            Op::Parameter(index) if self.spills_parameters() => self.global("const u64", "parameters.word[0]", &index),
            Op::Parameter(index) => fill(self.dialect.parameter, &[&format!("parameters.word[{index}]")]),
            Op::Position(Position::Thread) => dialect.thread.into(),
            Op::Position(Position::Group) => dialect.group.into(),
            Op::Position(Position::Groups) => dialect.groups.into(),
            Op::Variable(first) => operand(first),
            Op::Unary(op, a) => narrowed(op == Unary::Negate, self.unary(op, self.type_of(a), result, &operand(a))),
            Op::Binary(op, a, b) => {
                let wraps = matches!(op, Binary::Add | Binary::Subtract | Binary::Multiply);
                narrowed(wraps, binary(op, self.type_of(a), &operand(a), &operand(b)))
            }
            Op::Fma(a, b, c) => format!("fma({}, {}, {})", operand(a), operand(b), operand(c)),
            Op::Select { condition, then, otherwise } => {
                format!("{} ? {} : {}", operand(condition), operand(then), operand(otherwise))
            }
            Op::Call(routine, arguments) => {
                format!(
                    "routine{routine}({})",
                    arguments.into_iter().flatten().map(operand).collect::<Vec<_>>().join(", ")
                )
            }
            Op::Load(place) => self.place(place, &format!("const {}", stored(result))),
            Op::Atomic(atomic, place) => self.atomic(atomic, place, result),
            Op::Ballot(condition) => fill(dialect.ballot, &[&operand(condition)]),
            Op::Shuffle { value, lane } => fill(dialect.shuffle, &[&operand(value), &operand(lane)]),
        }
    }

    fn unary(&self, op: Unary, from: Type, to: Type, a: &str) -> String {
        let unsigned = name(from.unsigned());
        match op {
            Unary::Not if from == Type::Bool => format!("!{a}"),
            Unary::Not => format!("~{a}"),
            // A GPU's own negation may flush a subnormal, or change a NaN.
            Unary::Negate if from.is_float() => {
                let sign = literal(from.unsigned(), 1 << (bits(from) - 1));
                format!("as_type<{}>(as_type<{unsigned}>({a}) ^ {sign})", name(from))
            }
            Unary::Negate => format!("0u - {}", wrapping(from, a)),
            Unary::Sqrt => fill(self.dialect.sqrt, &[&a]),
            Unary::Truncate => format!("trunc({a})"),
            Unary::Floor => format!("floor({a})"),
            Unary::Ceil => format!("ceil({a})"),
            Unary::RoundEven => format!("rint({a})"),
            Unary::LeadingZeros if bits(from) < 32 => format!("clz(u32({unsigned}({a}))) - {}", 32 - bits(from)),
            Unary::LeadingZeros => format!("clz({unsigned}({a}))"),
            Unary::CountOnes => format!("popcount({})", wrapping(from.unsigned(), &format!("{unsigned}({a})"))),
            Unary::Convert if from.is_float() && !to.is_float() => saturate(from, to, a),
            Unary::Reinterpret if from.is_float() || to.is_float() => format!("as_type<{}>({a})", name(to)),
            Unary::Reinterpret if to == Type::Bool => format!("{a} & 1"),
            Unary::Convert | Unary::Reinterpret => format!("{}({a})", name(to)),
        }
    }

    fn atomic(&self, atomic: Atomic, place: Place, word: Type) -> String {
        let (dialect, operand) = (self.dialect, |value| self.operand(value));
        let element = fill(dialect.atomic_type, &[&name(word)]);
        let pointer = match place {
            Place::Global { .. } => format!("&{}", self.place(place, &element)),
            _ => fill(dialect.shared_atomic_pointer, &[&element, &self.place(place, &element)]),
        };
        match atomic {
            Atomic::Load => fill(dialect.atomic_load, &[&pointer]),
            Atomic::Add(value) => fill(dialect.atomic_add, &[&pointer, &operand(value)]),
            Atomic::Or(value) => fill(dialect.atomic_or, &[&pointer, &operand(value)]),
            Atomic::Max(value) => fill(dialect.atomic_max, &[&pointer, &operand(value)]),
            Atomic::CompareExchange { expected, new } => {
                fill(dialect.compare_exchange, &[&pointer, &operand(expected), &operand(new)])
            }
        }
    }
}

fn binary(op: Binary, of: Type, a: &str, b: &str) -> String {
    let plain = |symbol: &str| format!("{a} {symbol} {b}");
    let wrapped = |symbol: &str| format!("{} {symbol} {}", wrapping(of, a), wrapping(of, b));
    let width = bits(of);
    match op {
        Binary::Add => wrapped("+"),
        Binary::Subtract => wrapped("-"),
        Binary::Multiply => wrapped("*"),
        // The product of two narrow values fits 32 bits, whose middle is the same signed or not.
        Binary::MultiplyHigh if width < 32 => format!("({}) >> {width}", wrapped("*")),
        Binary::MultiplyHigh => format!("mulhi({a}, {b})"),
        Binary::Divide => plain("/"),
        Binary::Remainder => plain("%"),
        Binary::And => plain("&"),
        Binary::Or => plain("|"),
        Binary::Xor => plain("^"),
        Binary::ShiftLeft => format!("{} << ({b} & {})", wrapping(of, a), width - 1),
        Binary::ShiftRight => format!("{a} >> ({b} & {})", width - 1),
        Binary::Equal => plain("=="),
        Binary::Less => plain("<"),
        Binary::LessEqual => plain("<="),
    }
}

/// `a` in a type whose overflow is defined. C would promote a narrow integer, even an unsigned one, to `int`.
fn wrapping(of: Type, a: &str) -> String {
    match of {
        Type::U32 | Type::U64 | Type::F32 | Type::F64 => a.into(),
        Type::I64 => format!("u64({a})"),
        _ => format!("u32({a})"),
    }
}

/// Rust's `as` from a float to an integer. C's is undefined out of range.
fn saturate(from: Type, to: Type, a: &str) -> String {
    let float =
        |value: f64| literal(from, if from == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() });
    let magnitude_bits = bits(to) - u32::from(to.is_signed());
    let greatest = u64::MAX >> (64 - magnitude_bits);
    let end = (1u128 << magnitude_bits) as f64;
    let (start, least) = if to.is_signed() { (-end, greatest + 1) } else { (0.0, 0) };
    let ([start, end], [least, zero, greatest]) =
        ([start, end].map(float), [least, 0, greatest].map(|n| literal(to, n)));
    format!("{a} >= {end} ? {greatest} : {a} >= {start} ? {}({a}) : {a} < {start} ? {least} : {zero}", name(to))
}

/// The constant with these bits. Floats are spelled by their bits too, so no parser rounds them.
pub(super) fn literal(of: Type, bits: u64) -> String {
    let suffix = if of.bytes() == 8 { "ul" } else { "u" };
    let digits = if bits < 1 << 16 { format!("{bits}{suffix}") } else { format!("{bits:#x}{suffix}") };
    match of {
        Type::Bool => (bits != 0).to_string(),
        Type::U32 => digits,
        Type::F32 | Type::F64 => format!("as_type<{}>({})", name(of), literal(of.unsigned(), bits)),
        _ => format!("{}({digits})", name(of)),
    }
}

/// The name that every dialect's prelude gives a type.
pub(super) fn name(of: Type) -> &'static str {
    match of {
        Type::Bool => "bool",
        Type::I8 => "i8",
        Type::I16 => "i16",
        Type::I32 => "i32",
        Type::I64 => "i64",
        Type::U8 => "u8",
        Type::U16 => "u16",
        Type::U32 => "u32",
        Type::U64 => "u64",
        Type::F32 => "f32",
        Type::F64 => "f64",
    }
}

fn bits(of: Type) -> u32 {
    8 * of.bytes() as u32
}
