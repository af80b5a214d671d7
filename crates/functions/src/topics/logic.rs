//! Boolean logic. In the Kleene forms a null is an unknown, which the other side may decide.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_kernels::{Builder, Lane, Vector};

use crate::Function;
use crate::call::{Call, boolean};

const XY: &[&str] = &["x", "y"];

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("invert", &["values"], "Logical not.", |call| {
        let [x] = booleans(call)?;
        Ok(boolean(call.builder.not(x.value)))
    }),
    Function::rows("and", XY, "Logical and, which is null if either side is.", |call| strict(call, Builder::and)),
    Function::rows("or", XY, "Logical or, which is null if either side is.", |call| strict(call, Builder::or)),
    Function::rows("xor", XY, "Logical exclusive or.", |call| strict(call, Builder::xor)),
    Function::rows("and_not", XY, "x and not y, which is null if either side is.", |call| {
        strict(call, Builder::and_not)
    }),
    Function::rows("and_kleene", XY, "Logical and, where false and null is false.", |call| {
        kleene(call, Builder::and, [false, false])
    })
    .seeing_nulls(),
    Function::rows("or_kleene", XY, "Logical or, where true or null is true.", |call| {
        kleene(call, Builder::or, [true, true])
    })
    .seeing_nulls(),
    Function::rows("and_not_kleene", XY, "x and not y, where a false x or a true y gives false.", |call| {
        kleene(call, Builder::and_not, [false, true])
    })
    .seeing_nulls(),
];

type Gate = fn(&mut Builder, Lane, Lane) -> Lane;

/// The lanes of a boolean argument.
#[derive(Clone, Copy)]
pub(super) struct Truth {
    value: Lane,
    pub valid: Lane,
}

impl Truth {
    /// The rows that are `wanted`, and so not null.
    pub fn is(self, builder: &mut Builder, wanted: bool) -> Lane {
        if wanted { builder.and(self.valid, self.value) } else { builder.and_not(self.valid, self.value) }
    }
}

/// The first `N` arguments, which must be booleans or untyped nulls.
pub(super) fn booleans<const N: usize>(call: &mut Call) -> Result<[Truth; N]> {
    let mut truths = [Truth { value: Lane::FALSE, valid: Lane::FALSE }; N];
    for (truth, argument) in truths.iter_mut().zip(call.arguments::<N>()) {
        match argument.data_type() {
            DataType::Null => {}
            DataType::Boolean => {
                *truth = Truth { value: call.lane(&argument, &DataType::Boolean)?, valid: argument.valid() }
            }
            _ => return Err(call.no_kernel()),
        }
    }
    Ok(truths)
}

fn strict(call: &mut Call, gate: Gate) -> Result<Vector> {
    let [x, y] = booleans(call)?;
    Ok(boolean(gate(call.builder, x.value, y.value)))
}

/// `deciding` holds the value with which each side settles the result alone.
fn kleene(call: &mut Call, gate: Gate, deciding: [bool; 2]) -> Result<Vector> {
    let [x, y] = booleans(call)?;
    let builder = &mut *call.builder;
    let (by_x, by_y) = (x.is(builder, deciding[0]), y.is(builder, deciding[1]));
    let (decided, known) = (builder.or(by_x, by_y), builder.and(x.valid, y.valid));
    Ok(Vector::plain(DataType::Boolean, gate(builder, x.value, y.value), builder.or(known, decided)))
}
