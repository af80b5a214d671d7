//! Integer arithmetic on lanes that is only as wide, and as checked, as the number of digits demands.

use twinarrow_column::NARROW_DIGITS;
use twinarrow_device::Result;
use twinarrow_ir::Type;
use twinarrow_kernels::{Builder, Form, Lane, row};

use super::wide::{
    divide_scaled, exceeds, multiply_add_checked, multiply_by_word_checked, saturate, wide_multiply, word_product,
};
use super::{Layout, MAX_DIGITS};
use crate::Operand;
use crate::call::Call;
use crate::number::arithmetic::{Operator, unchecked};
use crate::number::cast::outside;
use crate::number::comparison::differ;

/// A decimal's digits with no point: an integer that is at most `10^count` in magnitude.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    form: Form,
    count: i32,
}

pub(super) const fn is_narrow(count: i32) -> bool {
    count <= NARROW_DIGITS as i32
}

impl Digits {
    /// Digits that are known to number at most `count`.
    pub(super) fn new(form: Form, count: i32) -> Self {
        Self { form, count: count.min(MAX_DIGITS) }
    }

    /// The digits of an integer or a decimal.
    pub fn of(call: &mut Call, operand: &Operand) -> Result<Self> {
        let layout = Layout::of(operand.data_type()).expect("the operand is an integer or a decimal");
        let form = match call.vector(operand)?.form {
            Form::Plain(lane) if lane.element == Type::U64 => Form::Wide([lane, call.builder.constant(0u64)]),
            Form::Plain(lane) => Form::Plain(call.builder.widen(lane).reinterpret(Type::I64)),
            form => form,
        };
        Ok(Self::new(form, layout.precision))
    }

    /// The digits of an integer or a decimal at a scale no less than its own, and the rows where they are too many.
    pub fn at_scale(call: &mut Call, operand: &Operand, scale: i32) -> Result<(Self, Lane)> {
        let layout = Layout::of(operand.data_type()).expect("the operand is an integer or a decimal");
        let scaled = layout.with_scale(scale).data_type(crate::Rules::Expression);
        Ok(match scaled.ok().and_then(|scaled| operand.exactly_as(&scaled)) {
            Some(literal) => (Self::of(call, &literal)?, Lane::FALSE),
            None => Self::of(call, operand)?.scaled_up(call.builder, scale - layout.scale),
        })
    }

    /// `10^exponent`. Past 38, every power has the same effect on a decimal.
    pub(super) fn power_of_ten(builder: &mut Builder, exponent: i32) -> Self {
        let power = 10i128.pow(exponent.clamp(0, MAX_DIGITS) as u32);
        let form = match is_narrow(exponent) {
            true => Form::Plain(builder.constant(power as i64)),
            false => Form::Wide([power, power >> 64].map(|word| builder.constant(word as u64))),
        };
        Self::new(form, exponent)
    }

    pub(super) fn count(self) -> i32 {
        self.count
    }

    /// The low 64 bits, as an `i64`.
    pub(super) fn word(self) -> Lane {
        self.form.lanes()[0].reinterpret(Type::I64)
    }

    pub(super) fn wide(self, builder: &mut Builder) -> [Lane; 2] {
        match self.form {
            Form::Wide(lanes) => lanes,
            _ => builder.to_wide(self.word()),
        }
    }

    /// The form of a decimal of this precision, which must hold the digits.
    pub fn form(self, builder: &mut Builder, precision: i32) -> Form {
        if is_narrow(precision) { Form::Plain(self.word()) } else { Form::Wide(self.wide(builder)) }
    }

    /// The product, and the rows where it has more than 38 digits.
    pub(super) fn times(self, builder: &mut Builder, other: Self) -> (Self, Lane) {
        let count = self.count + other.count;
        let checked = |[low, high, overflow]: [Lane; 3]| (Form::Wide([low, high]), overflow);
        let (form, overflow) = match (self.form, other.form) {
            _ if is_narrow(count) => {
                (Form::Plain(unchecked(builder, Operator::Multiply, self.word(), other.word())), Lane::FALSE)
            }
            // No product of two words has 39 digits.
            (Form::Plain(a), Form::Plain(b)) => (Form::Wide(builder.apply(row!(word_product), &[a, b])), Lane::FALSE),
            _ if count <= MAX_DIGITS => {
                let lanes = [self.wide(builder), other.wide(builder)];
                (Form::Wide(builder.apply(row!(wide_multiply), lanes.as_flattened())), Lane::FALSE)
            }
            (Form::Wide([low, high]), Form::Plain(word)) | (Form::Plain(word), Form::Wide([low, high])) => {
                checked(builder.apply(row!(multiply_by_word_checked), &[low, high, word]))
            }
            _ => {
                let lanes = [self.wide(builder), other.wide(builder), [builder.constant(0u64); 2]];
                checked(builder.apply(row!(multiply_add_checked), lanes.as_flattened()))
            }
        };
        (Self::new(form, count), overflow)
    }

    /// With `places` more zeros, and the rows that then have more than 38 digits.
    pub(super) fn scaled_up(self, builder: &mut Builder, places: i32) -> (Self, Lane) {
        if places <= 0 {
            return (self, Lane::FALSE);
        }
        let factor = Self::power_of_ten(builder, places);
        self.times(builder, factor)
    }

    /// Without the last `places` digits, and the rows where those were not all zeros.
    pub(super) fn scaled_down(self, builder: &mut Builder, places: i32) -> (Self, Lane) {
        let divisor = Self::power_of_ten(builder, places);
        let (form, inexact) = if let (Form::Plain(word), Form::Plain(divisor)) = (self.form, divisor.form) {
            let quotient = unchecked(builder, Operator::Divide, word, divisor);
            let restored = unchecked(builder, Operator::Multiply, quotient, divisor);
            (Form::Plain(quotient), differ(builder, restored, word))
        } else {
            let lanes = [self, Self::power_of_ten(builder, 0), divisor].map(|digits| digits.wide(builder));
            let [low, high, inexact, _] = builder.apply(row!(divide_scaled), lanes.as_flattened());
            (Form::Wide([low, high]), inexact)
        };
        (Self::new(form, (self.count - places).max(0)), inexact)
    }

    /// The rows that have more than `precision` digits.
    pub(super) fn exceed(self, builder: &mut Builder, precision: i32) -> Lane {
        if let Form::Plain(word) = self.form {
            let greatest = 10i128.pow(precision as u32) - 1;
            return outside(builder, word, -greatest..=greatest);
        }
        let lanes = [self, Self::power_of_ten(builder, precision)].map(|digits| digits.wide(builder));
        builder.map(row!(exceeds), lanes.as_flattened())
    }

    /// Two integers or decimals in one form, with their order. It never fails, however far apart the scales are.
    pub fn comparable(call: &mut Call, operands: &[Operand; 2], [x, y]: [Layout; 2]) -> Result<[Form; 2]> {
        let common = x.union(y);
        let mut align = |operand: &Operand| -> Result<Form> {
            let (scaled, overflow) = Self::at_scale(call, operand, common.scale)?;
            if overflow == Lane::FALSE {
                return Ok(scaled.form(call.builder, common.precision));
            }
            let [low, high] = scaled.wide(call.builder);
            let [_, sign] = Self::of(call, operand)?.wide(call.builder);
            Ok(Form::Wide(call.builder.apply(row!(saturate), &[low, high, overflow, sign])))
        };
        Ok([align(&operands[0])?, align(&operands[1])?])
    }
}
