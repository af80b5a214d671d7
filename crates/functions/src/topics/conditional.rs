//! Functions that choose among their arguments.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_kernels::Vector;

use super::logic::booleans;
use crate::call::Call;
use crate::decimal::Layout;
use crate::promotion::{common_number, common_text, peers};
use crate::temporal::{self, Clock};
use crate::{Function, Operand};

pub(super) static FUNCTIONS: &[Function] = &[Function::rows(
    "if_else",
    &["cond", "left", "right"],
    "Choose left where cond is true, right where it is false, and null where it is null.",
    if_else,
)
.seeing_nulls()];

fn if_else(call: &mut Call) -> Result<Vector> {
    let ([condition], [_, left, right]) = (booleans(call)?, call.arguments());
    let [left, right] = peers([left, right]);
    let data_type = common_type(call, left.data_type(), right.data_type())?;
    let [takes_left, takes_right] = [true, false].map(|truth| condition.is(call.builder, truth));
    call.effects.uses[1..].copy_from_slice(&[takes_left, takes_right]);

    let mut branch = |operand: &Operand, taken| {
        let valid = call.builder.and(taken, operand.valid());
        call.only_where(valid, |call| call.cast(operand, &data_type)).map(|vector| vector.form)
    };
    let (then, mut otherwise) = (branch(&left, takes_left)?, branch(&right, takes_right)?.lanes().into_iter());
    let builder = &mut *call.builder;
    let form = then.map(|lane| builder.select(takes_left, lane, otherwise.next().expect("one type has one form")));
    let chosen_valid = builder.select(takes_left, left.valid(), right.valid());
    Ok(Vector { data_type, form, valid: builder.and(condition.valid, chosen_valid) })
}

/// The type that holds the values of both branches.
fn common_type(call: &Call, x: &DataType, y: &DataType) -> Result<DataType> {
    if x == y {
        Ok(x.clone())
    } else if let Some(data_type) = common_number(x, y).or_else(|| common_text(x, y)) {
        Ok(data_type)
    } else if let Some([x, y]) = Layout::of_both(x, y) {
        x.union(y).data_type(call.rules)
    } else if let Some(clocks) = Clock::of_both(x, y) {
        temporal::common_type(x, y, clocks)
    } else {
        Err(call.no_kernel())
    }
}
