//! Hands expressions over numbered columns to the operators that know their inputs by position.

use std::mem::take;

use foldhash::HashMap;
use twinarrow_exec::{Aggregate, AggregateCall, Graph, NodeId};
use twinarrow_functions::{Options, lookup};

use crate::Expr;
use crate::expr::{Fold, Term};
use crate::logical::{Definition, Id};

/// The graph of one operator.
#[derive(Default)]
pub(crate) struct Lowering<'a> {
    pub graph: Graph,
    /// The column that each of the graph's inputs is. One is added whenever an unknown column is read.
    pub inputs: Vec<Id>,
    columns: HashMap<Id, NodeId>,
    fold: Fold<'a, NodeId>,
}

impl<'a> Lowering<'a> {
    /// Starts with these inputs.
    pub fn over(inputs: &[Id]) -> Self {
        let mut lowering = Self::default();
        for &id in inputs {
            lowering.column(id);
        }
        lowering
    }

    pub fn column(&mut self, id: Id) -> NodeId {
        column(&mut self.graph, &mut self.inputs, &mut self.columns, id)
    }

    pub fn define(&mut self, (id, value): &'a Definition) {
        let node = self.value(value);
        self.columns.insert(*id, node);
    }

    pub fn value(&mut self, root: &'a Expr) -> NodeId {
        let Self { graph, inputs, columns, fold } = self;
        fold.run(root, |expr, arguments| match expr.term() {
            Term::Field(id) => column(graph, inputs, columns, *id),
            Term::Literal(value) => graph.literal(value.clone()),
            Term::Weak(value) => graph.weak(value.clone()),
            Term::Call(function, options) => graph.call(function, &arguments, options.clone()),
            Term::Among(keys) => {
                let row = graph.probe(&keys.0, &arguments);
                graph.call(lookup("is_valid").expect("it is registered"), &[row], Options::default())
            }
            Term::Column(_) | Term::Over(..) => unreachable!("binding leaves neither names nor windows in a value"),
        })
    }

    pub fn values(&mut self, roots: impl IntoIterator<Item = &'a Expr>) -> Vec<NodeId> {
        roots.into_iter().map(|root| self.value(root)).collect()
    }

    /// Ends the graph with the calls of aggregates or of window functions.
    pub fn aggregate(
        &mut self,
        filters: Vec<NodeId>,
        keys: impl IntoIterator<Item = &'a Expr>,
        calls: impl IntoIterator<Item = &'a Expr>,
    ) -> Aggregate {
        let keys = self.values(keys);
        let call = |call: &'a Expr| {
            let (function, options) = call.function().expect("an aggregate is a call");
            AggregateCall { function, arguments: self.values(call.window().arguments), options: options.clone() }
        };
        let calls = calls.into_iter().map(call).collect();
        Aggregate { graph: take(&mut self.graph), filters, keys, calls }
    }
}

fn column(graph: &mut Graph, inputs: &mut Vec<Id>, known: &mut HashMap<Id, NodeId>, id: Id) -> NodeId {
    *known.entry(id).or_insert_with(|| {
        inputs.push(id);
        graph.input(inputs.len() - 1)
    })
}
