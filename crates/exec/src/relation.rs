//! Rows that are described but not stored, so that the steps of a query share one pass.

use std::mem::take;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_functions::{Options, lookup};
use twinarrow_kernels::join::check_room;

use crate::built::{Arrangement, Side};
use crate::dependent_keys::{self, Identity};
use crate::graph::no_input;
use crate::inputs::Inputs;
use crate::{Aggregate, AggregateCall, Graph, Node, NodeId, Partial, Select};

/// Columns as expressions over scanned inputs, for the rows that pass some filters.
///
/// A column that nothing reads is never computed, and so cannot fail.
#[derive(Clone, Debug)]
pub struct Relation {
    pub(crate) select: Select,
    pub(crate) inputs: Vec<Column>,
    /// The inputs' rows, before any filter.
    pub(crate) rows: usize,
    pub(crate) device: Device,
    /// A costly probe that every input row goes through, and that both a filter and columns depend on.
    pub(crate) first_probe: Option<NodeId>,
    pub(crate) identities: Vec<Identity>,
    /// What to do to sides before they are read. Many never are.
    arrangements: Vec<(usize, Arrangement)>,
}

impl Relation {
    /// The `rows` rows of some columns, which are copied to `device` if they are elsewhere.
    pub fn new(columns: &[Column], rows: usize, device: Device) -> Result<Self> {
        let inputs = Inputs::new(columns, rows, device)?.columns.into_owned();
        let mut graph = Graph::default();
        let outputs = (0..inputs.len()).map(|position| graph.input(position)).collect();
        let select = Select { graph, filters: Vec::new(), outputs };
        Ok(Self { select, inputs, rows, device, first_probe: None, identities: Vec::new(), arrangements: Vec::new() })
    }

    /// The number of rows that it scans, before any filter.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Applies a selection whose inputs are these columns. Nothing runs yet.
    pub fn select(mut self, select: &Select) -> Result<Self> {
        let graft = self.select.graph.graft(&select.graph, &self.select.outputs)?;
        self.select.filters.extend(select.filters.iter().map(&graft));
        let graph = &mut self.select.graph;
        // A column has a type of its own, whatever it is later used with.
        let column = |id| match graph[id].clone() {
            Node::Weak(scalar) => graph.literal(scalar),
            _ => id,
        };
        self.select.outputs = select.outputs.iter().map(&graft).map(column).collect();
        Ok(self)
    }

    /// Runs an aggregation whose inputs are these columns.
    pub fn aggregate(mut self, aggregate: &Aggregate) -> Result<Vec<Column>> {
        dependent_keys::run(self.fused_with(aggregate)?, &self.identities, &self.inputs, self.rows, self.device)
    }

    /// The same for one batch of many, as [`Aggregate::partial`].
    pub fn partial(mut self, aggregate: &Aggregate, first_row: u64) -> Result<Partial> {
        self.fused_with(aggregate)?.partial(first_row, &self.inputs, self.rows, self.device)
    }

    /// Moves its expressions into an aggregation whose inputs are these columns. The result reads its own inputs.
    fn fused_with(&mut self, aggregate: &Aggregate) -> Result<Aggregate> {
        let Select { mut graph, mut filters, outputs } = take(&mut self.select);
        let graft = graph.graft(&aggregate.graph, &outputs)?;
        filters.extend(aggregate.filters.iter().map(&graft));
        let call = |call: &AggregateCall| AggregateCall {
            arguments: call.arguments.iter().map(&graft).collect(),
            ..call.clone()
        };
        let (keys, calls) = (aggregate.keys.iter().map(&graft).collect(), aggregate.calls.iter().map(call).collect());
        let mut aggregate = Aggregate { graph, filters, keys, calls };
        let arguments = aggregate.calls.iter().flat_map(|call| &call.arguments);
        arrange(&mut aggregate.graph, arguments.chain(&aggregate.filters).chain(&aggregate.keys), &self.arrangements)?;
        Ok(aggregate)
    }

    /// Stores the columns, and gives them with their number of rows.
    pub fn collect(mut self) -> Result<(Vec<Column>, usize)> {
        let width = self.select.outputs.len();
        let Select { graph, filters, outputs } = &mut self.select;
        arrange(graph, filters.iter().chain(&*outputs), &self.arrangements)?;
        if self.select.filters.is_empty() {
            check_room(self.rows as u128, self.fetched_bytes(), self.device)?;
            return Ok((self.select.run(&self.inputs, self.rows, self.device)?, self.rows));
        }
        if let Some(probe) = self.first_probe {
            // A filtered selection takes two passes, and both would probe.
            let select = Select { graph: self.select.graph.clone(), filters: Vec::new(), outputs: vec![probe] };
            self.select.graph.nodes[probe.0] = Node::Input(self.inputs.len());
            self.inputs.extend(select.run(&self.inputs, self.rows, self.device)?);
        }
        if width == 0 {
            self.select.outputs.push(self.select.graph.literal(true));
        }
        let mut columns = self.select.run(&self.inputs, self.rows, self.device)?;
        let rows = columns[0].len();
        columns.truncate(width);
        Ok((columns, rows))
    }

    /// The least that a row of the columns from other tables takes.
    fn fetched_bytes(&self) -> usize {
        let Select { graph, outputs, .. } = &self.select;
        let width = |&id| match graph[id] {
            Node::Fetch { side, .. } => graph.sides[side].storage().width(),
            _ => None,
        };
        outputs.iter().filter_map(width).sum()
    }

    /// The nodes of some of the columns.
    pub(crate) fn columns(&self, positions: &[usize]) -> Result<Vec<NodeId>> {
        pick(&self.select.outputs, positions)
    }

    /// Adds columns of another table, at the rows that `row` names.
    pub(crate) fn fetch(&mut self, side: &Side, row: NodeId, is_optional: bool) {
        let Select { graph, outputs, .. } = &mut self.select;
        for column in &side.columns {
            self.arrangements.extend(side.arrangement.clone().map(|arrangement| (graph.sides.len(), arrangement)));
            outputs.push(graph.add(Node::Fetch { side: graph.sides.len(), row, is_optional }));
            graph.sides.push(column.clone());
        }
    }

    /// Adds a call of a function that needs no options.
    pub(crate) fn call(&mut self, name: &str, arguments: &[NodeId]) -> Result<NodeId> {
        Ok(self.select.graph.call(lookup(name)?, arguments, Options::default()))
    }

    /// Drops the rows for which a function is not true of `arguments`.
    pub(crate) fn keep(&mut self, name: &str, arguments: &[NodeId]) -> Result<()> {
        let filter = self.call(name, arguments)?;
        self.select.filters.push(filter);
        Ok(())
    }

    /// Adds an expression whose inputs are these columns, which must be a boolean.
    pub(crate) fn condition(&mut self, (graph, root): &(Graph, NodeId)) -> Result<NodeId> {
        let condition = self.select.graph.graft(graph, &self.select.outputs)?(root);
        let types: Vec<DataType> = self.inputs.iter().map(|input| input.data_type().clone()).collect();
        Select { graph: self.select.graph.clone(), filters: vec![condition], outputs: Vec::new() }
            .data_types(&types)?;
        Ok(condition)
    }
}

/// Arranges the sides that `roots` read.
fn arrange<'a>(
    graph: &mut Graph,
    roots: impl Iterator<Item = &'a NodeId>,
    arrangements: &[(usize, Arrangement)],
) -> Result<()> {
    let nodes = graph.beneath(roots.copied());
    for &(arranged, ref arrangement) in arrangements {
        if nodes.iter().any(|&id| matches!(graph[id], Node::Fetch { side, .. } if side == arranged)) {
            graph.sides[arranged] = arrangement.apply(&graph.sides[arranged])?;
        }
    }
    Ok(())
}

pub(crate) fn pick<T: Clone>(all: &[T], positions: &[usize]) -> Result<Vec<T>> {
    positions.iter().map(|&at| all.get(at).cloned().ok_or_else(|| no_input(at, all.len()))).collect()
}
