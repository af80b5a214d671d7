//! What the bodies of functions of whole columns share.

use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_kernels::{Builder, Projection, Shapes, Source};

use crate::function::Request;
use crate::{Datum, Function, Operand, Options, Rules, Scalar, Scope};

impl Request<'_> {
    /// An argument on the device. A scalar is one row.
    pub fn column(self, index: usize) -> Result<Column> {
        match &self.arguments[index] {
            Datum::Column(column) => column.to(self.device),
            Datum::Scalar(scalar) | Datum::Weak(scalar) => scalar.to_stored()?.to(self.device),
            Datum::Table(_) => Err(self.no_kernel()),
        }
    }
}

/// A call of a row-wise function from the body of another. Its program is not remembered.
#[derive(Clone, Copy)]
pub(crate) struct RowCall<'a> {
    pub function: &'a Function,
    pub arguments: &'a [Datum],
    pub options: &'a Options,
    pub device: Device,
}

/// What a [`RowCall`] does about the rows that fail, and whether it keeps the others.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Failures {
    Raised,
    RaisedAlone,
    Null,
}

impl<'a> RowCall<'a> {
    pub fn of(Request { function, arguments, options, device, .. }: Request<'a>) -> Self {
        Self { function, arguments, options, device }
    }

    /// A value for each row, or one if all arguments are scalars.
    pub fn run(self) -> Result<Column> {
        Ok(self.project(Failures::Raised)?.remove(0))
    }

    /// [`run`](Self::run) with null in the rows that fail.
    pub fn run_or_null(self) -> Result<Column> {
        Ok(self.project(Failures::Null)?.remove(0))
    }

    /// Raises what [`run`](Self::run) would, and stores nothing.
    pub fn check(self) -> Result<()> {
        self.project(Failures::RaisedAlone).map(drop)
    }

    /// Its result as a scalar, if all arguments are.
    pub fn answer(self, result: Column) -> Result<Datum> {
        let has_rows = self.arguments.iter().any(|argument| matches!(argument, Datum::Column(_)));
        if has_rows { Ok(Datum::Column(result)) } else { Scalar::from_column(&result).map(Datum::Scalar) }
    }

    fn project(self, failures: Failures) -> Result<Vec<Column>> {
        let Self { function, arguments, options, .. } = self;
        let columns = arguments
            .iter()
            .filter_map(|argument| if let Datum::Column(column) = argument { Some(column) } else { None });
        let inputs = columns.map(|column| column.to(self.device)).collect::<Result<Vec<_>>>()?;
        let (rows, device) = inputs.first().map_or((1, Device::Cpu), |first| (first.len(), self.device));
        if inputs.iter().any(|input| input.len() != rows) {
            return Err(Error::Invalid(format!("Array arguments must all be the same length, in '{}'", function.name)));
        }
        let (mut scope, mut sources) = (Scope::new(Shapes(&inputs).builder(), Rules::Arrow), (0..).map(Source::Input));
        let operand = |argument: &Datum| match argument {
            Datum::Scalar(scalar) => Ok(Operand::Literal(scalar.clone())),
            Datum::Weak(scalar) => Ok(Operand::Weak(scalar.clone())),
            Datum::Table(_) => {
                Err(Error::Type(format!("Function '{}' takes arrays and scalars, not a table", function.name)))
            }
            Datum::Column(_) => {
                let source = sources.next().expect("the range is endless");
                let read = if function.is_undecoded { Builder::moved } else { Builder::decoded };
                Ok(Operand::Rows(read(&mut scope.builder, source, None)))
            }
        };
        let operands = arguments.iter().map(operand).collect::<Result<Vec<_>>>()?;
        let (mut result, effects) = function.lower(&mut scope, &operands, options)?;
        let mut builder = scope.builder;
        for (failed, check) in effects.failures {
            match failures {
                Failures::Null => result.valid = builder.and_not(result.valid, failed),
                _ => builder.check(failed, check),
            }
        }
        let outputs = Vec::from_iter((failures != Failures::RaisedAlone).then_some(result));
        Projection::new(builder, outputs).run(&inputs, rows, device)
    }
}
