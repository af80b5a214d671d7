//! An aggregate whose keys are dictionary columns.

use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_kernels::groups::{telling_codes, with_dictionary_of};

use super::Aggregate;
use crate::inputs::Inputs;
use crate::{Node, NodeId};

impl Aggregate {
    /// The input that a key is, if that has a dictionary.
    pub(super) fn coded_input(&self, key: NodeId, inputs: &[Column]) -> Option<usize> {
        let Node::Input(input) = self.graph[key] else { return None };
        inputs.get(input)?.dictionary().map(|_| input)
    }

    /// [`run`](Self::run) by the codes of those keys whose codes tell their values apart.
    pub(super) fn run_by_codes(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Vec<Column>> {
        let (mut aggregate, mut inputs) = (self.clone(), Inputs::new(inputs, rows, device)?.columns.into_owned());
        let mut replaced = Vec::new();
        for (place, &key) in self.keys.iter().enumerate() {
            if let Some(input) = self.coded_input(key, &inputs)
                && let Some(codes) = telling_codes(&inputs[input])?
            {
                aggregate.keys[place] = aggregate.graph.input(inputs.len());
                inputs.push(codes);
                replaced.push((place, input));
            }
        }
        let mut columns = aggregate.run_by_values(&inputs, rows, device)?;
        for (place, input) in replaced {
            columns[place] = with_dictionary_of(&inputs[input], &columns[place]);
        }
        Ok(columns)
    }
}
