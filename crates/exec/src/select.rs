//! Filters rows and computes columns, in one pass.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_functions::Rules;
use twinarrow_kernels::{Memo, Projection};

use crate::inputs::Inputs;
use crate::lower::Lowering;
use crate::{Graph, Node, NodeId};

/// `outputs` for the rows that pass every filter.
#[derive(Clone, Debug, Default, Hash)]
pub struct Select {
    /// The expressions.
    pub graph: Graph,
    /// Booleans, applied in turn: a later one cannot fail on a row that an earlier one drops. A null drops its row.
    pub filters: Vec<NodeId>,
    /// The columns to return.
    pub outputs: Vec<NodeId>,
}

impl Select {
    /// The types of the outputs over inputs of these types.
    pub fn data_types(&self, inputs: &[DataType]) -> Result<Vec<DataType>> {
        let mut lowering = Lowering::over_types(&self.graph, inputs)?;
        lowering.filter(&self.filters)?;
        lowering.data_types(&self.outputs)
    }

    /// The outputs over inputs of `rows` rows.
    pub fn run(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Vec<Column>> {
        static PREPARED: Memo<Projection> = Memo::new();
        let inputs = Inputs::of(&self.graph, inputs, rows, device)?;
        let projection = PREPARED.get(&(self, &inputs), || self.prepare(&inputs, Rules::Expression))?;
        let mut computed = Vec::new().into_iter();
        if self.outputs.iter().any(|&id| self.untouched(id).is_none()) {
            computed = projection.run(&inputs.columns, rows, device)?.into_iter();
        }
        let output = |&id| self.untouched(id).map(|input| inputs.columns[input].clone()).or_else(|| computed.next());
        Ok(self.graph.labelled(&self.outputs, &inputs.columns, self.outputs.iter().filter_map(output).collect()))
    }

    /// The input that an output is, row for row.
    fn untouched(&self, output: NodeId) -> Option<usize> {
        match self.graph[output] {
            Node::Input(position) if self.filters.is_empty() => Some(position),
            _ => None,
        }
    }

    /// The projection of every output that is not [`untouched`](Self::untouched).
    pub(crate) fn prepare(&self, inputs: &Inputs, rules: Rules) -> Result<Projection> {
        let mut lowering = Lowering::new(&self.graph, inputs.shapes().builder(), rules);
        lowering.filter(&self.filters)?;
        let vectors = lowering.outputs(&self.outputs)?;
        let mut builder = lowering.scope.builder;
        let stored = self.outputs.iter().zip(vectors).filter(|&(&id, _)| self.untouched(id).is_none());
        // A host result is likely to be exported. On a GPU, narrow decimals halve the traffic of the next kernel.
        let laid_out = |(&id, vector)| match inputs.device {
            Device::Cpu if !self.graph[id].is_stored() => builder.arrow_layout(vector),
            _ => vector,
        };
        let outputs = stored.map(laid_out).collect();
        Ok(Projection::new(builder, outputs))
    }
}
