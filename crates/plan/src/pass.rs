//! Hands named expressions to the positional operators that run them.

use foldhash::HashMap;
use twinarrow_column::{Column, Table};
use twinarrow_device::{Device, Error, Result};
use twinarrow_exec::{Aggregate, AggregateCall, Graph, Node, NodeId, Select};
use twinarrow_functions::Datum;

use crate::Expr;
use crate::expr::{Fold, Term};

/// The results of derived calls, by their ids.
pub(crate) type Values = HashMap<usize, Datum>;

/// The graph of one operator, and the columns that it reads.
pub(crate) struct Pass<'a> {
    table: &'a Table,
    values: &'a Values,
    graph: Graph,
    fold: Fold<'a, NodeId>,
    inputs: Inputs<'a>,
}

/// An operator's inputs, by position.
#[derive(Default)]
pub(crate) struct Inputs<'a> {
    places: HashMap<*const Column, usize>,
    /// The name of each, for those that are the table's.
    pub names: Vec<&'a str>,
    pub columns: Vec<Column>,
    pub rows: usize,
}

impl<'a> Pass<'a> {
    pub fn new(table: &'a Table, values: &'a Values) -> Self {
        let inputs = Inputs { rows: table.rows(), ..Inputs::default() };
        Self { table, values, graph: Graph::default(), fold: Fold::new(), inputs }
    }

    /// The outputs for the rows that pass the filters, and the number of those rows.
    pub fn select(mut self, filters: &'a [Expr], outputs: &[&'a Expr], device: Device) -> Result<(Vec<Column>, usize)> {
        let (filters, mut nodes) = (self.lower(filters)?, self.lower(outputs.iter().copied())?);
        let rows = self.inputs.rows;
        let inputs = self.inputs.columns.iter().map(|column| column.to(device)).collect::<Result<Vec<_>>>()?;
        // With no filter, a column that is only passed on is shared.
        let passed = |node| match self.graph[node] {
            Node::Input(position) if filters.is_empty() => Some(inputs[position].clone()),
            _ => None,
        };
        let shared: Vec<Option<Column>> = nodes.iter().copied().map(passed).collect();
        nodes.retain(|&node| passed(node).is_none());
        if nodes.is_empty() {
            match filters.last() {
                // Some output must say how many rows passed.
                Some(&filter) => nodes.push(filter),
                None => return Ok((shared.into_iter().flatten().collect(), rows)),
            }
        }
        let computed = Select { graph: self.graph, filters, outputs: nodes }.run(&inputs, rows, device)?;
        let (rows, mut computed) = (computed[0].len(), computed.into_iter());
        Ok((shared.into_iter().filter_map(|column| column.or_else(|| computed.next())).collect(), rows))
    }

    /// The operator that groups the rows that pass the filters, and its inputs.
    pub fn aggregate(
        mut self,
        filters: &'a [Expr],
        keys: &'a [Expr],
        calls: &'a [Expr],
    ) -> Result<(Aggregate, Inputs<'a>)> {
        let (filters, keys) = (self.lower(filters)?, self.lower(keys)?);
        let lower_call = |call: &'a Expr| {
            let (function, options) = call.function().expect("an aggregate is a call");
            Ok(AggregateCall { function, arguments: self.lower(call.arguments())?, options: options.clone() })
        };
        let calls = calls.iter().map(lower_call).collect::<Result<_>>()?;
        Ok((Aggregate { graph: self.graph, filters, keys, calls }, self.inputs))
    }

    fn lower(&mut self, roots: impl IntoIterator<Item = &'a Expr>) -> Result<Vec<NodeId>> {
        let Self { table, values, graph, fold, inputs } = self;
        let mut add = |expr: &'a Expr, arguments: Vec<NodeId>| {
            Ok(match expr.term() {
                Term::Column(name) => graph.input(inputs.place(name, table.column(name)?)?),
                Term::Literal(value) => graph.literal(value.clone()),
                Term::Weak(value) => graph.weak(value.clone()),
                Term::Call(function, options) => graph.call(function, &arguments, options.clone()),
                Term::Derived(id) => match &values[id] {
                    Datum::Column(column) => graph.input(inputs.place("", column)?),
                    Datum::Scalar(value) => graph.literal(value.clone()),
                    Datum::Table(_) | Datum::Weak(_) => unreachable!("a derived call gives a column or a scalar"),
                },
            })
        };
        roots.into_iter().map(|root| fold.try_run(root, &mut add)).collect()
    }
}

impl<'a> Inputs<'a> {
    fn place(&mut self, name: &'a str, column: &'a Column) -> Result<usize> {
        if !self.columns.is_empty() && column.len() != self.rows {
            let (one, other) = (self.rows, column.len());
            return Err(Error::Invalid(format!("expressions of length {one} and {other} cannot be combined")));
        }
        self.rows = column.len();
        Ok(*self.places.entry(column).or_insert_with(|| {
            self.names.push(name);
            self.columns.push(column.clone());
            self.columns.len() - 1
        }))
    }
}
