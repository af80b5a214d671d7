//! Runs one function on its own. Once prepared, a call builds no graph: it hashes its signature and runs.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::slice;

use smallvec::SmallVec;
use twinarrow_column::{Column, Table};
use twinarrow_device::{Device, Error, Result, batch};
use twinarrow_functions::{Datum, Function, Kind, Options, Rules};
use twinarrow_kernels::groups::Groups;
use twinarrow_kernels::{Aggregation, Memo, Projection};

use crate::inputs::Inputs;
use crate::{Aggregate, AggregateCall, Answer, Graph, Node, NodeId, Select};

/// What an eager call returns.
#[derive(Clone)]
pub enum Output {
    /// A value for each row.
    Column(Column),
    /// Rows of a table.
    Table(Table),
    /// An aggregate, or a row-wise function of scalars: one column of one row.
    /// In a batch, a GPU may still be computing it.
    Scalar(Answer),
}

impl TryFrom<Datum> for Output {
    type Error = Error;

    fn try_from(result: Datum) -> Result<Self> {
        Ok(match result {
            Datum::Column(column) => Self::Column(column),
            Datum::Table(table) => Self::Table(table),
            Datum::Scalar(scalar) | Datum::Weak(scalar) => Self::Scalar(vec![scalar.to_stored()?].into()),
        })
    }
}

/// Calls a function as `pyarrow.compute` does.
pub fn call(function: &'static Function, arguments: &[Datum], options: &Options, device: Device) -> Result<Output> {
    EagerCall { function, arguments, options, rules: Rules::Arrow }.run(device)
}

/// Calls a function as an expression does: a decimal result is capped at 38 digits and checked.
pub fn call_operator(
    function: &'static Function,
    arguments: &[Datum],
    options: &Options,
    device: Device,
) -> Result<Output> {
    EagerCall { function, arguments, options, rules: Rules::Expression }.run(device)
}

/// It hashes as all that preparing it depends on, apart from its [`Inputs`].
struct EagerCall<'a> {
    function: &'static Function,
    arguments: &'a [Datum],
    options: &'a Options,
    rules: Rules,
}

impl EagerCall<'_> {
    fn run(&self, device: Device) -> Result<Output> {
        let Self { function, arguments, options, .. } = *self;
        let (kind, device) = (function.kind(), function.host_reason.map_or(device, |_| Device::Cpu));
        if function.is_grouped_only() {
            let cause = "Direct execution of HASH_AGGREGATE functions is not possible";
            return Err(Error::NotImplemented(format!("{cause}: call '{}' through group_by", function.name)));
        }
        if let Some(result) = function.special(arguments, options, device)? {
            return result.try_into();
        }
        if let Some(column) = function.shortcut(arguments, options) {
            return Ok(if kind == Kind::Aggregate {
                Output::Scalar(vec![column].into())
            } else {
                Output::Column(column)
            });
        }
        if function.runs_whole() {
            return function.run(arguments, options, device)?.try_into();
        }
        let columns = self.columns()?;
        let inputs = match columns.first() {
            Some(first) if let Some(result) = self.exit_early(first, device)? => {
                return Ok(Output::Scalar(vec![result].into()));
            }
            Some(first) => Inputs::new(&columns, first.len(), device)?,
            // Scalars are one row, which is not worth a trip to a GPU.
            None => Inputs::new(&[], arguments.len().min(1), Device::Cpu)?,
        };
        match kind {
            Kind::Rows => self.project(&inputs),
            Kind::Window => self.window(&inputs).map(Output::Column),
            _ => self.reduce(&inputs).map(Output::Scalar),
        }
    }

    /// Each try waits for the device, which a batch is there to avoid.
    fn exit_early(&self, column: &Column, device: Device) -> Result<Option<Column>> {
        if device != Device::Cpu && batch::active() {
            return Ok(None);
        }
        self.function.exit_early(column, |run| {
            Ok(self.reduce(&Inputs::new(slice::from_ref(&run), run.len(), device)?)?.get()?[0].clone())
        })
    }

    fn window(&self, inputs: &Inputs) -> Result<Column> {
        if inputs.columns.len() < self.arguments.len() {
            return Ok(self.as_aggregate().over(&inputs.columns, inputs.rows, inputs.device)?.remove(0));
        }
        self.function.run_grouped(&inputs.columns, self.options, &Groups::whole(inputs.rows, inputs.device), &[])
    }

    /// The arguments that are columns, which must be of one length.
    fn columns(&self) -> Result<SmallVec<[Column; 3]>> {
        let (name, mut columns) = (self.function.name, SmallVec::<[Column; 3]>::new());
        for argument in self.arguments {
            match (argument, columns.first().map(Column::len)) {
                (Datum::Table(_), _) => {
                    return Err(Error::Type(format!("Function '{name}' takes arrays and scalars, not a table")));
                }
                (Datum::Column(column), Some(rows)) if column.len() != rows => {
                    let cause = format!("Array arguments must all be the same length, not {rows} and {}", column.len());
                    return Err(Error::Invalid(format!("{cause}, in '{name}'")));
                }
                (Datum::Column(column), _) => columns.push(column.clone()),
                (Datum::Scalar(_) | Datum::Weak(_), _) => {}
            }
        }
        Ok(columns)
    }

    fn project(&self, inputs: &Inputs) -> Result<Output> {
        static PREPARED: Memo<Projection> = Memo::new();
        let projection = PREPARED.get(&(self, inputs), || {
            let (mut graph, arguments) = self.graph();
            let outputs = vec![graph.call(self.function, &arguments, self.options.clone())];
            Select { graph, filters: Vec::new(), outputs }.prepare(inputs, self.rules)
        })?;
        let mut result = projection.run(&inputs.columns, inputs.rows, inputs.device)?;
        Ok(if inputs.columns.is_empty() { Output::Scalar(result.into()) } else { Output::Column(result.remove(0)) })
    }

    fn reduce(&self, inputs: &Inputs) -> Result<Answer> {
        static PREPARED: Memo<Aggregation> = Memo::new();
        if !self.function.is_accumulated() {
            return self.as_aggregate().start(&inputs.columns, inputs.rows, inputs.device);
        }
        let aggregation = PREPARED.get(&(self, inputs), || self.as_aggregate().prepare_for(inputs))?;
        if inputs.device != Device::Cpu && batch::active() {
            return Answer::start(&aggregation, inputs);
        }
        aggregation.run(&inputs.columns, inputs.rows).map(Answer::from)
    }

    fn as_aggregate(&self) -> Aggregate {
        let (graph, arguments) = self.graph();
        let calls = vec![AggregateCall { function: self.function, arguments, options: self.options.clone() }];
        Aggregate { graph, calls, ..Aggregate::default() }
    }

    /// A graph of the arguments.
    fn graph(&self) -> (Graph, Vec<NodeId>) {
        let (mut graph, mut positions) = (Graph::default(), 0..);
        let node = |argument: &Datum| match argument {
            Datum::Scalar(scalar) => Node::Literal(scalar.clone()),
            Datum::Weak(scalar) => Node::Weak(scalar.clone()),
            Datum::Column(_) | Datum::Table(_) => Node::Input(positions.next().expect("the range is endless")),
        };
        let arguments = self.arguments.iter().map(node).map(|node| graph.add(node)).collect();
        (graph, arguments)
    }
}

impl Hash for EagerCall<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.function, self.options, self.rules, self.arguments.len()).hash(state);
        for argument in self.arguments {
            discriminant(argument).hash(state);
            if let Datum::Scalar(scalar) | Datum::Weak(scalar) = argument {
                scalar.hash(state);
            }
        }
    }
}
