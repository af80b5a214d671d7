//! Calls of one function.

use twinarrow_plan::placement;

use crate::{Argument, Array, Datum, Device, Error, Function, Options, Result, Scalar, Table, lookup};

/// What a function returns.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Output {
    Array(Array),
    Table(Table),
    Scalar(Scalar),
}

/// What becomes of a decimal result whose type would need more than 38 digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimals {
    /// It is an error, as in `pyarrow.compute`.
    Refused,
    /// It gets 38 digits and each value is checked, as in operators and expressions.
    Capped,
}

/// Calls the function that has this name in `pyarrow.compute`, with its default options.
pub fn call(name: &str, arguments: &[&dyn Argument]) -> Result<Output> {
    call_with(name, arguments, &Options::default())
}

/// [`call`] with options.
pub fn call_with(name: &str, arguments: &[&dyn Argument], options: &Options) -> Result<Output> {
    let arguments = arguments.iter().map(|argument| argument.datum()).collect::<Result<Vec<_>>>()?;
    apply(lookup(name)?, &arguments, options, Decimals::Refused)
}

/// Calls a function that is already looked up. The result is on the [device for](device_for) its arguments.
pub fn apply(
    function: &'static Function,
    arguments: &[Datum],
    options: &Options,
    decimals: Decimals,
) -> Result<Output> {
    let device = device_for(arguments)?;
    let output = placement::run(device, |device| match decimals {
        Decimals::Refused => twinarrow_exec::call(function, arguments, options, device),
        Decimals::Capped => twinarrow_exec::call_operator(function, arguments, options, device),
    });
    let output = output.and_then(|output| match output {
        twinarrow_exec::Output::Column(column) => Ok(Output::Array(Array(column.to(device)?))),
        twinarrow_exec::Output::Table(table) => Ok(Output::Table(Table::admitting_nulls(table.to(device)?)?)),
        twinarrow_exec::Output::Scalar(answer) => Ok(Output::Scalar(Scalar(answer))),
    });
    placement::settled(device, output)
}

/// Where a call would run: on the first GPU that holds an argument, or else on the named device, or else on the CPU.
#[inline]
pub fn device_for(arguments: &[Datum]) -> Result<Device> {
    placement::choose(arguments.iter().map(|argument| match argument {
        Datum::Column(column) => column.device(),
        Datum::Table(table) => table.device(),
        Datum::Scalar(_) | Datum::Weak(_) => Device::Cpu,
    }))
}

macro_rules! into_variants {
    ($($method:ident -> $variant:ident, $noun:literal;)*) => {
        impl Output {$(
            #[doc = concat!("The result, which must be ", $noun, ".")]
            pub fn $method(self) -> Result<$variant> {
                match self {
                    Self::$variant(value) => Ok(value),
                    _ => Err(Error::Type(concat!("the result is not ", $noun).into())),
                }
            }
        )*}
    };
}

into_variants! {
    into_array -> Array, "an array";
    into_table -> Table, "a table";
    into_scalar -> Scalar, "a scalar";
}
