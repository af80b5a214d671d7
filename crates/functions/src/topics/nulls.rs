//! Tests for nulls and NaNs.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_kernels::Lane;

use crate::call::{Call, boolean};
use crate::number::comparison::differ;
use crate::number::half;
use crate::{Function, Operand, OptionField, OptionsClass};

const VALUES: &[&str] = &["values"];

static NULL_OPTIONS: OptionsClass = OptionsClass {
    name: "NullOptions",
    positional: 0,
    fields: &[OptionField::flag("nan_is_null", false, "Whether a NaN counts as null.")],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("is_null", VALUES, "Tell which values are null.", |call| {
        let [values] = call.arguments();
        let null = call.builder.not(values.valid());
        let nan = if call.settings.flag("nan_is_null") { nans(call, &values)? } else { Lane::FALSE };
        Ok(boolean(call.builder.or(null, nan)))
    })
    .with_options(&NULL_OPTIONS)
    .seeing_nulls(),
    Function::rows("is_valid", VALUES, "Tell which values are not null.", |call| {
        let [values] = call.arguments();
        Ok(boolean(values.valid()))
    })
    .seeing_nulls(),
    Function::rows("is_nan", VALUES, "Tell which numbers are NaN.", |call| {
        let [values] = call.arguments();
        if !values.data_type().is_numeric() && !matches!(values.data_type(), DataType::Null | DataType::Duration(_)) {
            return Err(call.no_kernel());
        }
        nans(call, &values).map(boolean)
    }),
    Function::rows("true_unless_null", VALUES, "Give true for a value and null for a null.", |_| {
        Ok(boolean(Lane::TRUE))
    }),
];

pub(super) fn nans(call: &mut Call, values: &Operand) -> Result<Lane> {
    if !values.data_type().is_floating() {
        return Ok(Lane::FALSE);
    }
    let lane = half::computable(call, values)?;
    Ok(differ(call.builder, lane, lane))
}
