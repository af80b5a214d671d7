//! Row-wise expressions as a flat list, in which every node follows its arguments.

use std::hash::{Hash, Hasher};
use std::ops::Index;
use std::sync::Arc;

use arrow_schema::DataType;
use foldhash::HashMap;
use smallvec::SmallVec;
use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_functions::{Function, Options, Scalar};
use twinarrow_kernels::join::{Index as JoinIndex, Layout};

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
    /// The row's number among the inputs' rows, a `uint64`.
    Row,
    /// The first row that has these keys in an index, or else null. The index's parts are the sides from `first` on.
    #[allow(missing_docs)]
    Probe { layout: Arc<Layout>, first: usize, keys: SmallVec<[NodeId; 3]> },
    /// A side's value at a `uint64` row. If that may be null or past the end, it `is_optional` and gives null there.
    #[allow(missing_docs)]
    Fetch { side: usize, row: NodeId, is_optional: bool },
}

impl Node {
    /// The nodes that it is computed from.
    pub fn arguments(&self) -> &[NodeId] {
        match self {
            Self::Call { arguments, .. } | Self::Probe { keys: arguments, .. } => arguments,
            Self::Fetch { row, .. } => std::slice::from_ref(row),
            Self::Input(_) | Self::Literal(_) | Self::Weak(_) | Self::Row => &[],
        }
    }

    /// Whether its values are those of a column, so that an output can move them as they are stored.
    pub(crate) fn is_stored(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Fetch { .. })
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

    /// Adds a [`Node::Probe`], and the index's parts as sides.
    pub fn probe(&mut self, index: &JoinIndex, keys: &[NodeId]) -> NodeId {
        let first = self.sides.len();
        self.sides.extend_from_slice(index.parts());
        self.add(Node::Probe { layout: Arc::new(index.layout().clone()), first, keys: keys.into() })
    }

    /// Some nodes and all that they are computed from, arguments first.
    pub(crate) fn beneath(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let mut reached = vec![false; self.nodes.len()];
        roots.into_iter().for_each(|root| reached[root.0] = true);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if reached[index] {
                node.arguments().iter().for_each(|argument| reached[argument.0] = true);
            }
        }
        (0..reached.len()).filter(|&index| reached[index]).map(NodeId).collect()
    }

    /// Adds the expressions of another graph, with `inputs` in place of its own. Gives each one's new id.
    pub(crate) fn graft(&mut self, other: &Self, inputs: &[NodeId]) -> Result<impl Fn(&NodeId) -> NodeId + use<>> {
        let mut ids: Vec<NodeId> = Vec::with_capacity(other.nodes.len());
        let earlier_sides = self.sides.len();
        self.sides.extend_from_slice(&other.sides);
        for node in &other.nodes {
            let id = match node {
                &Node::Input(position) => *inputs.get(position).ok_or_else(|| no_input(position, inputs.len()))?,
                Node::Literal(_) | Node::Weak(_) => self.add(node.clone()),
                Node::Call { function, arguments, options } => {
                    let arguments = arguments.iter().map(|id| ids[id.0]).collect();
                    self.add(Node::Call { function, arguments, options: options.clone() })
                }
                Node::Probe { layout, first, keys } => {
                    let keys = keys.iter().map(|id| ids[id.0]).collect();
                    self.add(Node::Probe { layout: layout.clone(), first: earlier_sides + first, keys })
                }
                _ => return Err(Error::Invalid("only row-wise expressions can be applied to a relation".into())),
            };
            ids.push(id);
        }
        Ok(move |id: &NodeId| ids[id.0])
    }

    /// The types of `nodes` over inputs of these types, or the error that running them would raise whatever the data.
    pub fn data_types(&self, inputs: &[DataType], nodes: &[NodeId]) -> Result<Vec<DataType>> {
        Lowering::over_types(self, inputs)?.data_types(nodes)
    }

    /// Whether some values of inputs of these types would make a node raise an error.
    pub fn can_fail(&self, inputs: &[DataType], node: NodeId) -> Result<bool> {
        Lowering::over_types(self, inputs)?.can_fail(node)
    }
}

pub(crate) fn no_input(position: usize, inputs: usize) -> Error {
    Error::Index(format!("an expression reads input {position} of {inputs}"))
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
