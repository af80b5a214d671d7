//! Turns a graph into a program, in which a call fails only on the rows where its result is used.

use arrow_schema::DataType;
use foldhash::HashMap;
use smallvec::smallvec;
use twinarrow_device::{Error, Result};
use twinarrow_functions::{Effects, Operand, Rules, Scope, TypeName};
use twinarrow_kernels::join::within;
use twinarrow_kernels::{Builder, Lane, Shape, Source, Vector};

use crate::graph::no_input;
use crate::{Graph, Node, NodeId};

/// A program under construction, and the nodes that it has so far.
pub(crate) struct Lowering<'a> {
    pub scope: Scope,
    graph: &'a Graph,
    /// How many inputs come before the graph's sides.
    scanned: usize,
    lowered: Vec<Option<(Operand, Effects)>>,
    /// What each call returned, before it was decoded.
    returned: HashMap<NodeId, Vector>,
}

impl<'a> Lowering<'a> {
    /// The builder's last inputs are the graph's sides.
    pub fn new(graph: &'a Graph, builder: Builder, rules: Rules) -> Self {
        let scanned = builder.shapes().len() - graph.sides.len();
        let lowered = graph.nodes.iter().map(|_| None).collect();
        Self { scope: Scope::new(builder, rules), graph, scanned, lowered, returned: HashMap::default() }
    }

    /// A program that is built only to learn its types, which do not depend on how inputs are stored.
    pub fn over_types(graph: &'a Graph, inputs: &[DataType]) -> Result<Self> {
        let shapes = inputs.iter().map(Shape::usual).chain(graph.sides.iter().map(|side| Ok(side.into())));
        let shapes = shapes.collect::<Result<Vec<_>>>()?;
        Ok(Self::new(graph, Builder::new(shapes), Rules::Expression))
    }

    /// Applies filters in turn.
    pub fn filter(&mut self, filters: &[NodeId]) -> Result<()> {
        for &filter in filters {
            self.compute([filter])?;
            let Vector { data_type, form, valid } = self.decoded(filter)?;
            if !matches!(data_type, DataType::Boolean | DataType::Null) {
                return Err(Error::Type(format!("a filter must be of type bool, not {}", TypeName(&data_type))));
            }
            let keep = self.scope.builder.and(form.lanes()[0], valid);
            self.scope.builder.filter(keep);
        }
        Ok(())
    }

    /// Computes `roots` for the rows that are left, with their checks.
    pub fn compute(&mut self, roots: impl IntoIterator<Item = NodeId>) -> Result<()> {
        let mut used = vec![Lane::FALSE; self.lowered.len()];
        let nodes = self.graph.beneath(roots.into_iter().inspect(|root| used[root.0] = Lane::TRUE));
        for &id in &nodes {
            if self.lowered[id.0].is_none() {
                self.lowered[id.0] = Some(self.lower(id)?);
            }
        }
        // Users come before their arguments here, so each node's rows are complete when it is reached.
        let builder = &mut self.scope.builder;
        for &id in nodes.iter().rev() {
            let uses = self.lowered[id.0].iter().flat_map(|(_, effects)| &effects.uses);
            for (argument, &rows) in self.graph[id].arguments().iter().zip(uses) {
                let rows = builder.and(rows, used[id.0]);
                used[argument.0] = builder.or(used[argument.0], rows);
            }
        }
        for (node, &rows) in self.lowered.iter_mut().zip(&used) {
            let Some((_, effects)) = node else { continue };
            for (failed, check) in &effects.failures {
                let failed = builder.and(*failed, rows);
                builder.check(failed, check.clone());
            }
            // After the next filter, a node that was checked on only some rows may be used on others.
            if rows == Lane::TRUE {
                effects.failures.clear();
            }
        }
        Ok(())
    }

    fn lower(&mut self, id: NodeId) -> Result<(Operand, Effects)> {
        let operand = match &self.graph[id] {
            Node::Input(position) => {
                let source = self.source(*position)?;
                Operand::Rows(self.scope.builder.decoded(source, None))
            }
            Node::Literal(scalar) => Operand::Literal(scalar.clone()),
            Node::Weak(scalar) => Operand::Weak(scalar.clone()),
            Node::Call { function, arguments, options } => {
                let arguments = if function.is_undecoded {
                    arguments.iter().map(|&id| self.undecoded(id)).collect::<Result<_>>()?
                } else {
                    self.operands(arguments)
                };
                let (vector, effects) = function.lower(&mut self.scope, &arguments, options)?;
                self.returned.insert(id, vector.clone());
                return Ok((Operand::Rows(self.scope.builder.decode(vector)), effects));
            }
            Node::Row => Operand::Rows(Vector::plain(DataType::UInt64, self.scope.builder.row(), Lane::TRUE)),
            Node::Probe { layout, first, keys } => {
                let keys = keys.iter().map(|&key| self.decoded(key)).collect::<Result<Vec<_>>>()?;
                let matches = layout.probe(&mut self.scope.builder, self.scanned + first, &keys)?;
                Operand::Rows(Vector::plain(DataType::UInt64, matches.row, matches.found))
            }
            &Node::Fetch { side, row, is_optional } => {
                Operand::Rows(self.fetch(side, row, is_optional, Builder::decoded)?)
            }
        };
        let uses = smallvec![Lane::TRUE; self.graph[id].arguments().len()];
        Ok((operand, Effects { uses, ..Effects::default() }))
    }

    fn fetch(
        &mut self,
        side: usize,
        row: NodeId,
        is_optional: bool,
        read: fn(&mut Builder, Source, Option<Lane>) -> Vector,
    ) -> Result<Vector> {
        let (row, source) = (self.decoded(row)?, Source::Input(self.scanned + side));
        let builder = &mut self.scope.builder;
        let [index, valid] =
            if is_optional { within(builder, source, &row) } else { [row.form.lanes()[0], Lane::TRUE] };
        let vector = read(builder, source, Some(index));
        Ok(Vector { valid: builder.and(vector.valid, valid), ..vector })
    }

    /// An argument as it is stored or was returned. A literal stays one.
    fn undecoded(&mut self, id: NodeId) -> Result<Operand> {
        match self.graph[id] {
            Node::Literal(_) | Node::Weak(_) => Ok(self.operands(&[id]).remove(0)),
            _ => self.output(id).map(Operand::Rows),
        }
    }

    fn source(&self, position: usize) -> Result<Source> {
        if position < self.scanned { Ok(Source::Input(position)) } else { Err(no_input(position, self.scanned)) }
    }

    /// Nodes that have been computed, as the arguments of a call.
    pub fn operands(&self, nodes: &[NodeId]) -> Vec<Operand> {
        nodes.iter().map(|id| self.lowered[id.0].as_ref().expect("the node has been computed").0.clone()).collect()
    }

    /// A node that has been computed.
    pub fn decoded(&mut self, id: NodeId) -> Result<Vector> {
        self.scope.vector(&self.operands(&[id])[0])
    }

    /// A node as an output: a column as it is stored, and any other node as it has been computed.
    pub fn output(&mut self, id: NodeId) -> Result<Vector> {
        match self.graph[id] {
            Node::Input(position) => self.source(position).map(|source| self.scope.builder.moved(source, None)),
            Node::Fetch { side, row, is_optional } => self.fetch(side, row, is_optional, Builder::moved),
            _ => self.returned.get(&id).cloned().map_or_else(|| self.decoded(id), Ok),
        }
    }

    /// Computes [`output`](Self::output)s. A column is only moved, so it is not decoded.
    pub fn outputs(&mut self, nodes: &[NodeId]) -> Result<Vec<Vector>> {
        let graph = self.graph;
        let computed = |id| if graph[id].is_stored() { graph[id].arguments().first().copied() } else { Some(id) };
        self.compute(nodes.iter().copied().filter_map(computed))?;
        nodes.iter().map(|&id| self.output(id)).collect()
    }

    /// Whether any call beneath a node may refuse a row.
    pub fn can_fail(mut self, root: NodeId) -> Result<bool> {
        for id in self.graph.beneath([root]) {
            let lowered = self.lower(id)?;
            let (_, effects) = self.lowered[id.0].insert(lowered);
            if effects.failures.iter().any(|&(failed, _)| failed != Lane::FALSE) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn data_types(mut self, nodes: &[NodeId]) -> Result<Vec<DataType>> {
        Ok(self.outputs(nodes)?.into_iter().map(|vector| vector.data_type).collect())
    }
}
