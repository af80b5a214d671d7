//! Gives the results of a graph their extension types and dictionaries' orders.

use arrow_schema::{Field, FieldRef};
use twinarrow_column::Column;
use twinarrow_functions::{OptionValue, mentions_label, relabelled};

use crate::{Graph, Node, NodeId};

impl Graph {
    /// Gives the first `results`, which are the values of `nodes`, their [labels](Column::label). The `inputs` are
    /// followed by the sides.
    pub(crate) fn labelled(&self, nodes: &[NodeId], inputs: &[Column], mut results: Vec<Column>) -> Vec<Column> {
        let computed = self.computed_fields(nodes, inputs).unwrap_or_default();
        for (&id, result) in nodes.iter().zip(&mut results) {
            if let Some(field) = self.given_label(id, inputs).or_else(|| computed.get(id.0)?.as_ref()) {
                *result = relabelled(result.clone(), field);
            }
        }
        results
    }

    fn column<'a>(&'a self, id: NodeId, inputs: &'a [Column]) -> Option<&'a Column> {
        match self[id] {
            Node::Input(position) => Some(&inputs[position]),
            Node::Fetch { side, .. } => Some(&self.sides[side]),
            _ => None,
        }
    }

    fn given_label<'a>(&'a self, id: NodeId, inputs: &'a [Column]) -> Option<&'a FieldRef> {
        match &self[id] {
            Node::Literal(scalar) | Node::Weak(scalar) => scalar.label(),
            _ => self.column(id, inputs)?.label(),
        }
    }

    /// A field for each node beneath the calls among `nodes`, unless none of them can have a label.
    fn computed_fields(&self, nodes: &[NodeId], inputs: &[Column]) -> Option<Vec<Option<FieldRef>>> {
        let passes = |id: &NodeId| matches!(self[*id], Node::Call { function, .. } if function.passes_labels());
        let brings_label = |&id: &NodeId| match &self[id] {
            Node::Call { options, .. } => options.iter().any(|(_, value)| matches!(value, OptionValue::Field(_))),
            _ if self.given_label(id, inputs).is_some() => true,
            _ => self.column(id, inputs).is_some_and(|column| mentions_label(&column.field(""))),
        };
        let beneath = nodes.iter().any(passes).then(|| self.beneath(nodes.iter().copied().filter(passes)))?;
        beneath.iter().find(|id| brings_label(id))?;

        let own = inputs[..inputs.len() - self.sides.len()].iter().map(|column| column.data_type().clone());
        let types = self.data_types(&own.collect::<Vec<_>>(), &beneath).ok()?;
        let mut fields: Vec<Option<FieldRef>> = vec![None; self.nodes.len()];
        for (id, data_type) in beneath.into_iter().zip(types) {
            let label = match &self[id] {
                Node::Call { function, arguments, options } => {
                    let arguments: Vec<_> = arguments.iter().map(|id| fields[id.0].clone()).collect::<Option<_>>()?;
                    function.labelled_field(&arguments, &data_type, options)
                }
                _ => self.given_label(id, inputs).cloned(),
            };
            fields[id.0] = Some(label.unwrap_or_else(|| Field::new("", data_type, true).into()));
        }
        Some(fields)
    }
}
