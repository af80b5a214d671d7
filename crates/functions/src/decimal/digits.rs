//! Integer arithmetic on lanes that is only as wide, and as checked, as the number of digits demands.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_ir::Type;
use twinarrow_kernels::{Builder, Form, Lane, Lanes, RowFunction, row};

use super::wide::{divide_scaled, multiply_add_checked, multiply_by_word_checked, word_product};
use super::words::{exceeds, long_divide, long_multiply, long_sign, long_to_multiple};
use super::{Layout, MAX_DIGITS, power_of_ten, with_words, words_for};
use crate::call::Call;
use crate::number::arithmetic::{Operator, unchecked};
use crate::number::cast::{outside, wrap};
use crate::number::comparison::{Relation, differ, relate_to_zero};
use crate::number::round::{Rounding, word_to_multiple};
use crate::{Operand, Rules};

/// A decimal's digits with no point: an integer that is at most `10^count` in magnitude.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    form: Form,
    count: i32,
    /// As a [`Layout`]'s.
    room: i32,
}

pub(super) const fn is_narrow(count: i32) -> bool {
    words_for(count) == 1
}

/// The form of one, two or four words.
fn form_of(words: &[Lane]) -> Form {
    match *words {
        [low, high] => Form::Wide([low, high]),
        [first, second, third, fourth] => Form::Quad([first, second, third, fourth]),
        _ => Form::Plain(words[0].reinterpret(Type::I64)),
    }
}

/// Calls a row function that returns two or four words.
pub(super) fn apply_long(builder: &mut Builder, function: RowFunction, words: usize, arguments: &[Lane]) -> Form {
    if words == 2 {
        Form::Wide(builder.apply(function, arguments))
    } else {
        Form::Quad(builder.apply(function, arguments))
    }
}

/// Widths.
impl Digits {
    /// Digits that are known to fit a layout.
    pub(super) fn new(form: Form, layout: Layout) -> Self {
        Self { form, count: layout.precision.min(layout.room), room: layout.room }
    }

    fn with(self, form: Form, count: i32) -> Self {
        Self { form, count: count.min(self.room), ..self }
    }

    /// The digits of an integer or a decimal, in no more words than its precision needs.
    pub fn of(call: &mut Call, operand: &Operand) -> Result<Self> {
        let layout = Layout::of(operand.data_type()).expect("the operand is an integer or a decimal");
        let form = match call.vector(operand)?.form {
            Form::Plain(lane) if lane.element == Type::U64 => Form::Wide([lane, call.builder.constant(0u64)]),
            Form::Plain(lane) => Form::Plain(call.builder.widen(lane).reinterpret(Type::I64)),
            form => form_of(&form.lanes()[..layout.words()]),
        };
        Ok(Self::new(form, layout))
    }

    /// The same digits, free to grow as far as those of `layout`.
    pub(super) fn beside(self, layout: Layout) -> Self {
        Self { room: self.room.max(layout.room), ..self }
    }

    /// The digits of an integer or a decimal at a scale no less than its own, and the rows where they are too many.
    pub(super) fn at_scale(call: &mut Call, operand: &Operand, common: Layout) -> Result<(Self, Lane)> {
        let layout = Layout::of(operand.data_type()).expect("the operand is an integer or a decimal");
        let scaled = layout.with_scale(common.scale).data_type(Rules::Expression);
        Ok(match scaled.ok().and_then(|scaled| operand.exactly_as(&scaled)) {
            Some(literal) => (Self::of(call, &literal)?.beside(common), Lane::FALSE),
            None => Self::of(call, operand)?.beside(common).scaled_up(call.builder, common.scale - layout.scale),
        })
    }

    /// `10^exponent`. Past the room that these digits have, every power has the same effect on them.
    pub(super) fn power_of_ten(self, builder: &mut Builder, exponent: i32) -> Self {
        let exponent = exponent.clamp(0, self.room);
        let words = power_of_ten(exponent).map(|word| builder.constant(word));
        self.with(form_of(&words[..words_for(exponent)]), exponent)
    }

    pub(super) fn count(self) -> i32 {
        self.count
    }

    /// The words that it is held in.
    pub fn lanes(self) -> Lanes {
        self.form.lanes()
    }

    /// The low 64 bits, as an `i64`.
    pub(super) fn word(self) -> Lane {
        self.form.lanes()[0].reinterpret(Type::I64)
    }

    /// Cut or extended to `count` words, each a `u64`.
    pub(super) fn words(self, builder: &mut Builder, count: usize) -> Lanes {
        let mut words: Lanes = self.lanes().iter().map(|lane| lane.reinterpret(Type::U64)).collect();
        let [_, sign] = builder.to_wide(words[words.len() - 1].reinterpret(Type::I64));
        words.resize(count, sign);
        words
    }

    pub(super) fn wide(self, builder: &mut Builder) -> [Lane; 2] {
        let words = self.words(builder, 2);
        [words[0], words[1]]
    }

    /// The lanes of both as [`Long`](super::long::Long)s of `count` words.
    pub(super) fn paired(self, builder: &mut Builder, other: Self, count: usize) -> Vec<Lane> {
        [self, other].into_iter().flat_map(|digits| digits.words(builder, count)).collect()
    }

    /// The words of the least [`Long`](super::long::Long) that holds either.
    pub(super) fn long_enough(self, other: Self) -> usize {
        self.lanes().len().max(other.lanes().len()).max(2)
    }

    /// The form of a decimal type, which must hold the digits.
    pub fn stored(self, builder: &mut Builder, data_type: &DataType) -> Form {
        match *data_type {
            DataType::Decimal32(..) => Form::Plain(wrap(builder, self.word(), Type::I32)),
            DataType::Decimal128(precision, _) => form_of(&self.words(builder, words_for(precision.into()))),
            DataType::Decimal256(..) => form_of(&self.words(builder, 4)),
            _ => Form::Plain(self.word()),
        }
    }
}

/// Arithmetic.
impl Digits {
    /// -1, 0 or 1, as an `i64`.
    pub fn sign(self, builder: &mut Builder) -> Lane {
        let count = self.long_enough(self);
        let words = self.words(builder, count);
        builder.map(with_words!(count, long_sign), &words)
    }

    pub(super) fn is_zero(self, builder: &mut Builder) -> Lane {
        self.lanes().into_iter().fold(Lane::TRUE, |so_far, word| {
            let zero = relate_to_zero(builder, Relation::Equal, word);
            builder.and(so_far, zero)
        })
    }

    /// The product, and the rows where it has more than 38 digits but no room for them. That of decimal256s must fit.
    pub(super) fn times(self, builder: &mut Builder, other: Self) -> (Self, Lane) {
        let count = self.count + other.count;
        let checked = |[low, high, overflow]: [Lane; 3]| (Form::Wide([low, high]), overflow);
        let (form, overflow) = match (self.form, other.form) {
            _ if is_narrow(count) => {
                (Form::Plain(unchecked(builder, Operator::Multiply, self.word(), other.word())), Lane::FALSE)
            }
            // No product of two words has 39 digits.
            (Form::Plain(a), Form::Plain(b)) => (Form::Wide(builder.apply(row!(word_product), &[a, b])), Lane::FALSE),
            _ if count <= MAX_DIGITS || self.room > MAX_DIGITS => {
                let words = words_for(count);
                let lanes = self.paired(builder, other, words);
                (apply_long(builder, with_words!(words, long_multiply), words, &lanes), Lane::FALSE)
            }
            (Form::Wide([low, high]), Form::Plain(word)) | (Form::Plain(word), Form::Wide([low, high])) => {
                checked(builder.apply(row!(multiply_by_word_checked), &[low, high, word]))
            }
            _ => {
                let lanes = [self.wide(builder), other.wide(builder), [builder.constant(0u64); 2]];
                checked(builder.apply(row!(multiply_add_checked), lanes.as_flattened()))
            }
        };
        (self.with(form, count), overflow)
    }

    /// The truncated quotient, and the rows where it is inexact. Dividing by zero gives junk.
    pub(super) fn over(self, builder: &mut Builder, divisor: Self) -> (Self, Lane) {
        let (form, inexact) = if let (Form::Plain(word), Form::Plain(divisor)) = (self.form, divisor.form) {
            let quotient = unchecked(builder, Operator::Divide, word, divisor);
            let restored = unchecked(builder, Operator::Multiply, quotient, divisor);
            (Form::Plain(quotient), differ(builder, restored, word))
        } else if self.long_enough(divisor) == 2 {
            let lanes = [self, self.power_of_ten(builder, 0), divisor].map(|digits| digits.wide(builder));
            let [low, high, inexact, _] = builder.apply(row!(divide_scaled), lanes.as_flattened());
            (Form::Wide([low, high]), inexact)
        } else {
            let lanes = self.paired(builder, divisor, 4);
            let [quotient @ .., inexact] = builder.apply::<5>(row!(long_divide::<4>), &lanes);
            (Form::Quad(quotient), inexact)
        };
        (Self { form, ..self }, inexact)
    }

    /// With `places` more zeros, and the rows that have no room for them.
    pub(super) fn scaled_up(self, builder: &mut Builder, places: i32) -> (Self, Lane) {
        if places <= 0 {
            return (self, Lane::FALSE);
        }
        let factor = self.power_of_ten(builder, places);
        let (product, overflow) = self.times(builder, factor);
        let unchecked = self.room > MAX_DIGITS && self.count + places > self.room;
        (product, if unchecked { self.exceed(builder, self.room - factor.count) } else { overflow })
    }

    /// Without the last `places` digits, and the rows where those were not all zeros.
    pub(super) fn scaled_down(self, builder: &mut Builder, places: i32) -> (Self, Lane) {
        let divisor = self.power_of_ten(builder, places);
        let (quotient, inexact) = self.over(builder, divisor);
        (self.with(quotient.form, (self.count - places).max(0)), inexact)
    }

    /// A decimal as a multiple of a positive number of as many words, and the rows that then need another digit.
    pub fn rounded(self, builder: &mut Builder, multiple: &[Lane], rounding: Rounding) -> (Self, Lane) {
        let form = if let Form::Plain(word) = self.form {
            Form::Plain(word_to_multiple(builder, word, multiple[0], rounding)[0])
        } else {
            let lanes = [&self.lanes()[..], multiple, &[rounding.rule(builder)]].concat();
            apply_long(builder, with_words!(multiple.len(), long_to_multiple), multiple.len(), &lanes)
        };
        let rounded = Self { form, ..self };
        (rounded, rounded.exceed(builder, self.count))
    }

    /// The rows that have more than `precision` digits.
    pub(super) fn exceed(self, builder: &mut Builder, precision: i32) -> Lane {
        if let Form::Plain(word) = self.form {
            let greatest = 10i128.saturating_pow(precision as u32) - 1;
            return outside(builder, word, -greatest..=greatest);
        }
        let limit = self.power_of_ten(builder, precision);
        let words = self.long_enough(limit);
        let lanes = self.paired(builder, limit, words);
        builder.map(with_words!(words, exceeds), &lanes)
    }

    /// Two integers or decimals in one form, with their order. It never fails, however far apart the scales are.
    pub fn comparable(call: &mut Call, operands: &[Operand; 2], [x, y]: [Layout; 2]) -> Result<[Form; 2]> {
        let common = x.union(y);
        let mut align = |operand: &Operand| -> Result<Form> {
            let (scaled, overflow) = Self::at_scale(call, operand, common)?;
            let mut words = scaled.words(call.builder, common.words());
            if overflow != Lane::FALSE {
                // A row that overflows stands beyond every decimal, on the side of its sign.
                let sign = Self::of(call, operand)?.words(call.builder, 5)[4].reinterpret(Type::I64);
                let negative = relate_to_zero(call.builder, Relation::Less, sign);
                let [least, greatest] = [i64::MIN, i64::MAX].map(|bound| call.builder.constant(bound as u64));
                let (beyond, top) = (call.builder.select(negative, least, greatest), words.len() - 1);
                words[top] = call.builder.select(overflow, beyond, words[top]);
            }
            Ok(form_of(&words))
        };
        Ok([align(&operands[0])?, align(&operands[1])?])
    }
}
