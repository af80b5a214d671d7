//! The six comparisons.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_kernels::{Builder, Form, Lane, Vector};

use crate::call::{Call, boolean};
use crate::decimal::words::{long_equal, long_less};
use crate::decimal::{Digits, Layout, with_words};
use crate::number::comparison::Relation::{self, Equal, Less, LessEqual};
use crate::number::comparison::relate;
use crate::promotion::{common_number, common_text, peers};
use crate::temporal::{self, Clock};
use crate::text::{equal, less};
use crate::{Function, Operand};

const XY: &[&str] = &["x", "y"];

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("equal", XY, "Tell where x == y.", |call| compare(call, Equal, [0, 1])),
    Function::rows("not_equal", XY, "Tell where x != y.", |call| {
        let equal = compare(call, Equal, [0, 1])?.form.lanes()[0];
        Ok(boolean(call.builder.not(equal)))
    }),
    Function::rows("less", XY, "Tell where x < y.", |call| compare(call, Less, [0, 1])),
    Function::rows("less_equal", XY, "Tell where x <= y.", |call| compare(call, LessEqual, [0, 1])),
    Function::rows("greater", XY, "Tell where x > y.", |call| compare(call, Less, [1, 0])),
    Function::rows("greater_equal", XY, "Tell where x >= y.", |call| compare(call, LessEqual, [1, 0])),
];

fn compare(call: &mut Call, relation: Relation, order: [usize; 2]) -> Result<Vector> {
    holds(call, relation, peers(call.arguments()), order).map(boolean)
}

/// The rows where two operands, taken in this `order`, are so related.
pub(super) fn holds(call: &mut Call, relation: Relation, operands: [Operand; 2], order: [usize; 2]) -> Result<Lane> {
    let forms = comparable(call, operands)?;
    Ok(relate_forms(call.builder, relation, order.map(|argument| forms[argument])))
}

/// Two operands in one form, with their order.
fn comparable(call: &mut Call, [x, y]: [Operand; 2]) -> Result<[Form; 2]> {
    temporal::require_comparable(x.data_type(), y.data_type())?;
    let has_no_order = |side: &DataType| side.is_nested() || matches!(side, DataType::Float16 | DataType::Interval(_));
    if has_no_order(x.data_type()) || has_no_order(y.data_type()) {
        return Err(call.no_kernel());
    }
    // Converting a literal once spares converting every row.
    let y = y.exactly_as(x.data_type()).unwrap_or(y);
    let x = x.exactly_as(y.data_type()).unwrap_or(x);
    let operands = [x, y];
    let [x, y] = &operands;
    let (left, right) = (x.data_type(), y.data_type());
    // No integer type holds both a uint64 and a negative number, but a decimal does.
    let mixes_signs = |a: &DataType, b: &DataType| *a == DataType::UInt64 && b.is_signed_integer();
    let number = common_number(left, right).filter(|_| !mixes_signs(left, right) && !mixes_signs(right, left));
    if left == right || common_text(left, right).is_some() {
        Ok([call.vector(x)?.form, call.vector(y)?.form])
    } else if let Some(data_type) = number {
        Ok([call.cast(x, &data_type)?.form, call.cast(y, &data_type)?.form])
    } else if let Some(layouts) = Layout::of_both(left, right) {
        Digits::comparable(call, &operands, layouts)
    } else if let Some(clocks) = Clock::of_both(left, right) {
        temporal::comparable(call, &operands, clocks)
    } else {
        Err(call.no_kernel())
    }
}

pub(super) fn relate_forms(builder: &mut Builder, relation: Relation, [x, y]: [Form; 2]) -> Lane {
    let function = match (relation, x, y) {
        (_, Form::Plain(a), Form::Plain(b)) => return relate(builder, relation, a, b),
        (LessEqual, ..) => {
            let greater = relate_forms(builder, Less, [y, x]);
            return builder.not(greater);
        }
        (Equal, Form::Wide(_) | Form::Quad(_), _) => with_words!(x.lanes().len(), long_equal),
        (Less, Form::Wide(_) | Form::Quad(_), _) => with_words!(x.lanes().len(), long_less),
        (Equal, Form::Text(a), Form::Text(b)) => return equal(builder, a, b),
        (Less, Form::Text(a), Form::Text(b)) => return less(builder, a, b),
        _ => unreachable!("{x:?} and {y:?} are not comparable forms"),
    };
    builder.map(function, &[&x.lanes()[..], &y.lanes()[..]].concat())
}
