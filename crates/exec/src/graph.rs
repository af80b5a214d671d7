//! Row-wise expressions as a flat list, in which every node follows its arguments.

use std::hash::{Hash, Hasher};
use std::ops::Index;

use arrow_schema::DataType;
use foldhash::HashMap;
use smallvec::SmallVec;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_functions::{Function, Options, Scalar};

use crate::lower::Lowering;

/// A node's place in its [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) usize);

/// One step of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// An input column, by position.
    Input(usize),
    /// One value for all rows.
    Literal(Scalar),
    /// A literal that takes its type from the argument beside it.
    Weak(Scalar),
    /// A row-wise function of earlier nodes.
    #[allow(missing_docs)]
    Call { function: &'static Function, arguments: SmallVec<[NodeId; 3]>, options: Options },
}

impl Node {
    /// The nodes that it is computed from.
    pub fn arguments(&self) -> &[NodeId] {
        if let Self::Call { arguments, .. } = self { arguments } else { &[] }
    }
}

/// Expressions that share their equal parts, so that each is computed once.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
    /// Columns of any length that nodes look values up in. They follow an operator's inputs.
    pub(crate) sides: Vec<Column>,
    known: HashMap<Node, NodeId>,
}

impl Graph {
    /// Adds a node, unless an equal one is there.
    pub fn add(&mut self, node: Node) -> NodeId {
        *self.known.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            NodeId(self.nodes.len() - 1)
        })
    }

    /// Adds a [`Node::Input`].
    pub fn input(&mut self, position: usize) -> NodeId {
        self.add(Node::Input(position))
    }

    /// Adds a [`Node::Literal`].
    pub fn literal(&mut self, value: impl Into<Scalar>) -> NodeId {
        self.add(Node::Literal(value.into()))
    }

    /// Adds a [`Node::Weak`].
    pub fn weak(&mut self, value: impl Into<Scalar>) -> NodeId {
        self.add(Node::Weak(value.into()))
    }

    /// Adds a [`Node::Call`]. Its arguments and options are checked when types are known.
    pub fn call(&mut self, function: &'static Function, arguments: &[NodeId], options: Options) -> NodeId {
        self.add(Node::Call { function, arguments: arguments.into(), options })
    }

    /// Passes on the [labels](Column::label) of the inputs among `nodes`, whose values are the first `results`.
    pub(crate) fn labelled(&self, nodes: &[NodeId], inputs: &[Column], mut results: Vec<Column>) -> Vec<Column> {
        for (&id, result) in nodes.iter().zip(&mut results) {
            if let Node::Input(position) = self[id]
                && let Some(label) = inputs[position].label().filter(|label| label.data_type() == result.data_type())
            {
                *result = result.clone().with_label(Some(label));
            }
        }
        results
    }

    /// The types of `nodes` over inputs of these types, or the error that running them would raise whatever the data.
    pub fn data_types(&self, inputs: &[DataType], nodes: &[NodeId]) -> Result<Vec<DataType>> {
        Lowering::over_types(self, inputs)?.data_types(nodes)
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

impl Hash for Graph {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nodes.hash(state);
    }
}
