//! Groups the rows of a join by only those keys that decide the others.
//!
//! A column that is fetched by a key is the same throughout that key's group, so it is fetched once for each group.

use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_functions::{Options, lookup};

use crate::{Aggregate, Graph, Node, NodeId, Select};

/// The right row of an inner join, and the columns fetched there that no other right row has the same values in.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub row: NodeId,
    pub keys: Vec<NodeId>,
}

/// What `aggregate` gives, whose graph has these `identities`.
pub(crate) fn run(
    mut aggregate: Aggregate,
    identities: &[Identity],
    inputs: &[Column],
    rows: usize,
    device: Device,
) -> Result<Vec<Column>> {
    let is_grouped_by = |identity: &&Identity| identity.keys.iter().all(|key| aggregate.keys.contains(key));
    let identified = Vec::from_iter(identities.iter().filter(is_grouped_by).map(|identity| identity.row));
    let deciding = deciding(&aggregate.graph, [&aggregate.keys[..], &identified].concat());
    if deciding.len() >= aggregate.keys.len() {
        return aggregate.run(inputs, rows, device);
    }
    let mut keys = Select { graph: aggregate.graph.clone(), filters: Vec::new(), outputs: aggregate.keys };
    aggregate.keys = deciding;
    for (position, key) in aggregate.keys.iter_mut().enumerate() {
        keys.graph.nodes[key.0] = Node::Input(position);
        if identified.contains(key) {
            // The rows where it is null have been dropped, and a key that cannot be null packs into one word.
            let first = aggregate.graph.literal(0u64);
            *key = aggregate.graph.call(lookup("coalesce")?, &[*key, first], Options::default());
        }
    }
    let mut groups = aggregate.run(inputs, rows, device)?;
    let results = groups.split_off(aggregate.keys.len());
    Ok([keys.run(&groups, groups[0].len(), device)?, results].concat())
}

/// Those of `known` that are not looked up by the others.
fn deciding(graph: &Graph, mut known: Vec<NodeId>) -> Vec<NodeId> {
    let mut deciding = Vec::new();
    for id in graph.beneath(known.iter().copied()) {
        let (node, by) = (&graph[id], graph[id].arguments());
        let is_lookup = matches!(node, Node::Probe { .. } | Node::Fetch { .. }) && !by.is_empty();
        if is_lookup && by.iter().all(|argument| known.contains(argument)) {
            known.push(id);
        } else if known.contains(&id) {
            deciding.push(id);
        }
    }
    deciding
}
