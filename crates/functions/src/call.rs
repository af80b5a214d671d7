//! What a function's body works with while it adds itself to a program.

use std::fmt::Display;

use arrow_schema::DataType;
use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};
use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_kernels::{Builder, Check, Form, Lane, Projection, Shape, Source, Vector};

use crate::options::Settings;
use crate::topics::cast::{self, Allow};
use crate::{Function, Scalar, literal};

/// What becomes of a decimal result of more than 38 digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rules {
    /// Its type is an error, as in pyarrow.
    Arrow,
    /// Its type is capped, and the rows that do not fit fail.
    Expression,
}

/// An argument of a call in a program.
#[derive(Clone, Debug)]
pub enum Operand {
    /// Decoded values.
    Rows(Vector),
    /// One value for all rows.
    Literal(Scalar),
    /// A literal that takes its type from the argument beside it.
    Weak(Scalar),
}

impl Operand {
    /// The type of its values.
    pub fn data_type(&self) -> &DataType {
        match self {
            Self::Rows(vector) => &vector.data_type,
            Self::Literal(scalar) | Self::Weak(scalar) => scalar.data_type(),
        }
    }

    /// The rows that are not null.
    pub(crate) fn valid(&self) -> Lane {
        match self {
            Self::Rows(vector) => vector.valid,
            Self::Literal(scalar) | Self::Weak(scalar) => scalar.value().map_or(Lane::FALSE, |_| Lane::TRUE),
        }
    }

    /// A literal as another type, if that type holds it exactly.
    pub(crate) fn exactly_as(&self, data_type: &DataType) -> Option<Self> {
        match self {
            Self::Rows(_) => None,
            Self::Literal(scalar) | Self::Weak(scalar) => literal::exactly(scalar, data_type).map(Self::Literal),
        }
    }
}

/// A program that calls are being added to.
pub struct Scope {
    /// The program.
    pub builder: Builder,
    rules: Rules,
    literals: Literals,
}

impl Scope {
    /// Starts adding calls to a program.
    pub fn new(builder: Builder, rules: Rules) -> Self {
        Self { builder, rules, literals: Literals::default() }
    }

    /// An operand's lanes.
    pub fn vector(&mut self, operand: &Operand) -> Result<Vector> {
        self.literals.vector(&mut self.builder, operand)
    }
}

/// The literals in a program. Each is one kernel argument, however often it is used.
#[derive(Default)]
struct Literals(HashMap<Scalar, Vector>);

impl Literals {
    fn vector(&mut self, builder: &mut Builder, operand: &Operand) -> Result<Vector> {
        let scalar = match operand {
            Operand::Rows(vector) => return Ok(vector.clone()),
            Operand::Literal(scalar) | Operand::Weak(scalar) => scalar,
        };
        if !self.0.contains_key(scalar) {
            self.0.insert(scalar.clone(), literal::emit(builder, scalar)?);
        }
        Ok(self.0[scalar].clone())
    }
}

/// What a call does besides yielding values.
#[derive(Default)]
pub struct Effects {
    /// The rows on which it fails, and how. They count only where its result is used.
    pub failures: Vec<(Lane, Check)>,
    /// For each argument, the rows where it is used.
    pub uses: SmallVec<[Lane; 3]>,
}

/// One call, as its function's body sees it.
pub(crate) struct Call<'a> {
    pub builder: &'a mut Builder,
    pub settings: Settings<'a>,
    pub rules: Rules,
    /// The rows that may fail.
    pub wanted: Lane,
    pub effects: Effects,
    function: &'a Function,
    arguments: &'a [Operand],
    literals: &'a mut Literals,
}

impl<'a> Call<'a> {
    pub fn new(function: &'a Function, scope: &'a mut Scope, arguments: &'a [Operand], settings: Settings<'a>) -> Self {
        let Scope { builder, rules, literals } = scope;
        let effects = Effects { failures: Vec::new(), uses: smallvec![Lane::TRUE; arguments.len()] };
        Self { builder, settings, rules: *rules, wanted: Lane::TRUE, effects, function, arguments, literals }
    }

    /// Gives up on the rows where any argument is null.
    pub fn skip_nulls(&mut self) {
        for argument in self.arguments {
            self.wanted = self.builder.and(self.wanted, argument.valid());
        }
    }

    /// The arguments, whose number the driver has checked.
    pub fn arguments<const N: usize>(&self) -> [Operand; N] {
        std::array::from_fn(|index| self.arguments[index].clone())
    }

    /// All the arguments of a variadic function.
    pub fn all_arguments(&self) -> &'a [Operand] {
        self.arguments
    }

    /// An operand's lanes.
    pub fn vector(&mut self, operand: &Operand) -> Result<Vector> {
        self.literals.vector(self.builder, operand)
    }

    /// An operand as another type, failing on the rows that would change. A literal is converted here, once.
    pub fn cast(&mut self, operand: &Operand, to: &DataType) -> Result<Vector> {
        cast::convert(self, operand, to, Allow::default())
    }

    /// [`cast`](Self::cast) to a type of one lane.
    pub fn lane(&mut self, operand: &Operand, to: &DataType) -> Result<Lane> {
        Ok(self.cast(operand, to)?.form.lanes()[0])
    }

    /// Fails on the rows where `failed` holds.
    pub fn fail(&mut self, failed: Lane, cause: impl Display) {
        self.fail_with(Error::Invalid, failed, cause);
    }

    /// [`fail`](Self::fail) with another kind of error.
    pub fn fail_with(&mut self, kind: fn(String) -> Error, failed: Lane, cause: impl Display) {
        let failed = self.builder.and(failed, self.wanted);
        if failed != Lane::FALSE {
            let message = format!("{cause} in '{}'", self.function.name);
            self.effects.failures.push((failed, Check::new(kind, message)));
        }
    }

    /// Runs `body`, which then fails only where `rows` holds.
    pub fn only_where<T>(&mut self, rows: Lane, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.wanted;
        self.wanted = self.builder.and(outer, rows);
        let result = body(self);
        self.wanted = outer;
        result
    }

    /// Runs `body` over a host column now, in a program of its own. The rows on which it fails become null.
    pub fn evaluate(&self, column: Column, body: impl FnOnce(&mut Call, &Operand) -> Result<Vector>) -> Result<Column> {
        let mut scope = Scope::new(Builder::new([Shape::from(&column)]), self.rules);
        let arguments = [Operand::Rows(scope.builder.decoded(Source::Input(0), None))];
        let mut call = Call::new(self.function, &mut scope, &arguments, self.settings);
        let mut result = body(&mut call, &arguments[0])?;
        for (failed, _) in call.effects.failures {
            result.valid = call.builder.and_not(result.valid, failed);
        }
        let (rows, projection) = (column.len(), Projection::new(scope.builder, vec![result]));
        Ok(projection.run(&[column], rows, Device::Cpu)?.remove(0))
    }

    /// The error for arguments of types that the function does not take.
    pub fn no_kernel(&self) -> Error {
        self.function.no_kernel(self.arguments.iter().map(Operand::data_type))
    }
}

/// The result of a function that leaves nulls to its driver.
pub(crate) fn result(data_type: DataType, form: Form) -> Vector {
    Vector { data_type, form, valid: Lane::TRUE }
}

/// A [`result`] of one lane.
pub(crate) fn plain(data_type: DataType, lane: Lane) -> Vector {
    result(data_type, Form::Plain(lane))
}

/// A boolean [`result`].
pub(crate) fn boolean(lane: Lane) -> Vector {
    plain(DataType::Boolean, lane)
}
