//! Finds the subplans that do the same work, and makes each a shared subplan.
//!
//! It runs once filters have moved, so sharing keeps no filter from its scan.

use std::hash::{Hash, Hasher};
use std::mem::{discriminant, take};

use foldhash::HashMap;
use twinarrow_device::ExactKey;

use crate::expr::{Fold, Term};
use crate::logical::{AsofJoin, Id, Join, Logical, Node, Op};
use crate::{Slice, Source, recurse};

pub(super) fn share_alike(plan: &mut Logical) {
    if plan.nodes().all(|node| node.inputs.len() < 2) {
        return;
    }
    let mut classes = Classes::default();
    let roots = Vec::from_iter(plan.shared.iter().chain([&plan.root]).map(|root| classes.classify(root).0));
    let mut sharer =
        Sharer { is_shared: classes.repeated(&roots), met: classes.met.into_iter(), made: HashMap::default() };
    plan.rewrite_sharing(|_, node, shared| sharer.visit(node, shared));
}

/// Nodes are of one class if they have the same rows, with columns that differ only in their numbers.
#[derive(Default)]
struct Classes {
    numbers: HashMap<Vec<u8>, usize>,
    /// Each class's inputs, which are earlier classes, and whether it is worth storing.
    all: Vec<(Vec<usize>, bool)>,
    /// The class of each node, after those of its inputs.
    met: Vec<usize>,
    expressions: HashMap<Vec<u8>, usize>,
}

impl Classes {
    /// A node's class, and its [`layout`].
    fn classify(&mut self, node: &Node) -> (usize, Vec<Id>) {
        let (inputs, mut layouts): (Vec<usize>, Vec<Vec<Id>>) =
            recurse(|| node.inputs.iter().map(|input| self.classify(input)).unzip());
        let mut scope = [layouts.concat(), node.op.defined()].concat();
        let mut key = ExactKey::default();
        if let Op::Reshape { calls, .. } = &node.op {
            scope.extend(calls.iter().map(|(id, _)| id));
            calls.iter().any(|(_, call)| call.calls("random")).then_some(self.met.len()).hash(&mut key);
        }
        inputs.hash(&mut key);
        self.describe(&node.op, |id| scope.iter().position(|known| *known == id), &mut key);
        let class = number(&mut self.numbers, &key);
        if class == self.all.len() {
            self.all.push((inputs, is_worth_storing(node)));
        }
        self.met.push(class);
        layouts.truncate(node.op.inputs_passed_on());
        (class, [layouts.concat(), node.op.defined()].concat())
    }

    /// Writes all that an operator does, with the `place` of each column for its number.
    fn describe(&mut self, op: &Op, place: impl Fn(Id) -> Option<usize>, key: &mut ExactKey) {
        let mut fold = Fold::default();
        let expressions = op.expressions().map(|root| {
            fold.run(root, |expr, arguments| {
                let mut key = ExactKey::default();
                match expr.term() {
                    Term::Field(id) => (true, place(*id)).hash(&mut key),
                    term => (false, term, arguments).hash(&mut key),
                }
                number(&mut self.expressions, &key)
            })
        });
        (discriminant(op), Vec::from_iter(expressions)).hash(key);
        let places = |ids: &[Id]| Vec::from_iter(ids.iter().map(|&id| place(id)));
        let pairs = |pairs: &[(Id, Id)]| Vec::from_iter(pairs.iter().map(|&(one, other)| [place(one), place(other)]));
        match op {
            Op::Scan { source, columns, skipping: _ } => {
                Vec::from_iter(columns.iter().map(|(_, position)| position)).hash(key);
                hash_identity(source, key);
            }
            Op::Shared { index, columns } => (index, Vec::from_iter(columns.iter().map(|(_, its)| its))).hash(key),
            Op::Filter(_) | Op::Compute(_) | Op::Broadcast(_) | Op::Window(_) | Op::RowIndex(_) => {}
            Op::Aggregate { keys: first, .. } | Op::Reshape { calls: first, .. } => first.len().hash(key),
            Op::Sort { keys, limit } => {
                (limit, Vec::from_iter(keys.iter().map(|by| (place(by.column), by.descending, by.nulls_last))))
                    .hash(key);
            }
            Op::Slice(Slice { offset, from_end, len }) => (offset, from_end, len).hash(key),
            Op::Unique { keys, keep } => (places(keys), keep).hash(key),
            Op::Explode { columns, options } => (pairs(columns), options).hash(key),
            Op::Join(Join { kind, keys, predicates: _, nulls_equal, is_ordered: _ }) => {
                (kind, pairs(keys), nulls_equal).hash(key);
            }
            Op::JoinAsof(AsofJoin { on, by, direction, tolerance, allows_equal, nulls_equal }) => {
                (pairs(&[*on]), pairs(by), direction, format!("{tolerance:?}"), allows_equal, nulls_equal).hash(key);
            }
            Op::Concat(columns) => Vec::from_iter(columns.iter().map(|(_, parts)| places(parts))).hash(key),
        }
    }

    /// Whether each class is to be shared. What lies within one that is, is then read only once from there.
    fn repeated(&self, roots: &[usize]) -> Vec<bool> {
        let (mut reads, mut is_shared) = (vec![0usize; self.all.len()], vec![false; self.all.len()]);
        roots.iter().for_each(|&root| reads[root] += 1);
        for (class, (inputs, is_worth_storing)) in self.all.iter().enumerate().rev() {
            is_shared[class] = *is_worth_storing && reads[class] > 1;
            let runs = if is_shared[class] { 1 } else { reads[class] };
            inputs.iter().for_each(|&input| reads[input] += runs);
        }
        is_shared
    }
}

/// The next number for a key that is new.
fn number(numbers: &mut HashMap<Vec<u8>, usize>, key: &ExactKey) -> usize {
    let next = numbers.len();
    *numbers.entry(key.bytes().into()).or_insert(next)
}

fn hash_identity(source: &Source, state: &mut impl Hasher) {
    discriminant(source).hash(state);
    match source {
        // The clones of a column have their chunks in one place.
        Source::Table(table) => {
            (table.rows(), Vec::from_iter(table.columns().iter().map(|column| column.chunks().as_ptr()))).hash(state);
        }
        Source::Files(scan) => scan.hash_identity(state),
    }
}

/// The others fuse with each reader, which takes less than storing their rows.
fn is_worth_storing(node: &Node) -> bool {
    match &node.op {
        Op::Filter(_) => matches!(node.inputs[0].op, Op::Scan { source: Source::Files(_), .. }),
        Op::Join(join) => !join.keys.is_empty(),
        Op::Scan { .. } | Op::Shared { .. } | Op::Compute(_) | Op::Broadcast(_) | Op::Slice(_) | Op::Concat(_) => false,
        _ => true,
    }
}

/// A node's columns, in an order that is the same throughout its class.
fn layout(node: &Node) -> Vec<Id> {
    let inherited = node.inputs.iter().take(node.op.inputs_passed_on());
    recurse(|| inherited.flat_map(layout).chain(node.op.defined()).collect())
}

struct Sharer {
    is_shared: Vec<bool>,
    met: std::vec::IntoIter<usize>,
    /// The shared subplan of each class that has one so far, and its layout.
    made: HashMap<usize, (usize, Vec<Id>)>,
}

impl Sharer {
    fn visit(&mut self, node: &mut Node, shared: &mut Vec<Node>) {
        recurse(|| node.inputs.iter_mut().for_each(|input| self.visit(input, shared)));
        let class = self.met.next().expect("nodes are met in the same order");
        if self.is_shared[class] {
            let own = layout(node);
            let (index, originals) = self.made.entry(class).or_insert_with(|| {
                shared.push(take(node));
                (shared.len() - 1, own.clone())
            });
            let columns = own.into_iter().zip(originals.iter().copied()).collect();
            *node = Node::new(Op::Shared { index: *index, columns }, Vec::new());
        }
    }
}
