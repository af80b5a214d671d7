//! An NFA from `regex-automata` with its empty moves followed in advance, so that running it needs no stack.

use foldhash::HashMap;
use regex_automata::nfa::thompson::{self, NFA, State, Transition};
use regex_automata::util::alphabet::ByteClasses;
use regex_automata::util::look::Look;
use regex_automata::util::primitives::StateID;
use regex_syntax::hir::Hir;

const NFA_BYTES: usize = 8 << 20;
pub(super) const MAX_NODES: usize = 1 << 15;
/// The most edges and empty moves that are followed.
const MAX_MOVES: usize = 1 << 22;

/// The symbol after a text's last byte.
pub(super) const END: u32 = 256;
/// The target of an edge that completes a match, and takes no byte.
pub(super) const MATCH: u32 = 0xffff;

/// All that an anchor can tell apart on one side of a place. A context is `4 * before + after`, by index.
const NEIGHBOURS: [&[u8]; 4] = [b"", b"\n", b"w", b" "];

/// A byte's index among the [`NEIGHBOURS`].
pub(super) fn neighbour(byte: u8) -> u8 {
    match byte {
        b'\n' => 1,
        _ if regex_syntax::is_word_byte(byte) => 2,
        _ => 3,
    }
}

/// Some empty moves, and then one on a symbol from `low` to `high`.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub low: u32,
    pub high: u32,
    pub target: u32,
    /// A bit for each context in which its anchors hold.
    pub contexts: u16,
    /// Two bits for each tracked group: whether it opens the group, and whether it closes it.
    pub marks: u32,
}

pub(super) struct Graph {
    /// Each node's edges, the preferred first. Node 0 is the start.
    pub nodes: Vec<Vec<Edge>>,
    pub classes: ByteClasses,
}

pub(super) fn nfa(hir: &Hir, config: thompson::Config) -> Option<NFA> {
    let config = config.utf8(false).nfa_size_limit(Some(NFA_BYTES));
    thompson::Compiler::new().configure(config).build_from_hir(hir).ok()
}

impl Graph {
    /// The graph that tracks up to 16 `groups`, unless it is too large. Group 0 is the whole match.
    pub fn new(hir: &Hir, groups: &[u32], anchored: bool) -> Option<Self> {
        let nfa = nfa(hir, thompson::Config::new())?;
        let start = if anchored { nfa.start_anchored() } else { nfa.start_unanchored() };
        let mut explorer = Explorer { nfa: &nfa, groups, states: vec![start], numbers: HashMap::default(), moves: 0 };
        let mut nodes = Vec::new();
        while let Some(&state) = explorer.states.get(nodes.len()) {
            nodes.push(explorer.edges(state));
            if explorer.states.len() > MAX_NODES || explorer.moves > MAX_MOVES {
                return None;
            }
        }
        Some(Self { nodes, classes: *nfa.byte_classes() })
    }
}

struct Explorer<'a> {
    nfa: &'a NFA,
    groups: &'a [u32],
    /// The state that each node stands for.
    states: Vec<StateID>,
    numbers: HashMap<StateID, u32>,
    moves: usize,
}

impl Explorer<'_> {
    fn edges(&mut self, from: StateID) -> Vec<Edge> {
        let (mut edges, mut reached) = (Vec::new(), HashMap::<StateID, u16>::default());
        let mut pending = vec![(from, u16::MAX, 0)];
        while let Some((state, contexts, marks)) = pending.pop() {
            self.moves += 1;
            // In each context, only the preferred way to a state counts.
            let reached = reached.entry(state).or_default();
            let contexts = contexts & !*reached;
            *reached |= contexts;
            let mut take = |explorer: &mut Self, &Transition { start, end, next }| {
                edges.push(Edge { low: start.into(), high: end.into(), target: explorer.node(next), contexts, marks });
            };
            let nfa = self.nfa;
            match nfa.state(state) {
                _ if contexts == 0 => {}
                State::ByteRange { trans } => take(self, trans),
                State::Sparse(sparse) => sparse.transitions.iter().for_each(|transition| take(self, transition)),
                State::Dense(_) => unreachable!("the compiler makes no dense states"),
                State::Match { .. } => edges.push(Edge { low: 0, high: END, target: MATCH, contexts, marks }),
                State::Fail => {}
                State::Look { look, next } => pending.push((*next, contexts & self.contexts(*look), marks)),
                State::BinaryUnion { alt1, alt2 } => pending.extend([alt2, alt1].map(|&next| (next, contexts, marks))),
                State::Union { alternates } => {
                    pending.extend(alternates.iter().rev().map(|&next| (next, contexts, marks)));
                }
                State::Capture { next, group_index, slot, .. } => {
                    let index = self.groups.iter().position(|&group| group == group_index.as_u32());
                    let mark = index.map_or(0, |index| 1 << (2 * index + slot.as_usize() % 2));
                    pending.push((*next, contexts, marks | mark));
                }
            }
        }
        self.moves += edges.len();
        edges
    }

    fn node(&mut self, state: StateID) -> u32 {
        *self.numbers.entry(state).or_insert_with(|| {
            self.states.push(state);
            self.states.len() as u32 - 1
        })
    }

    fn contexts(&self, look: Look) -> u16 {
        let holds = |&context: &usize| {
            let (before, after) = (NEIGHBOURS[context / 4], NEIGHBOURS[context % 4]);
            self.nfa.look_matcher().matches(look, &[before, after].concat(), before.len())
        };
        (0..16).filter(holds).fold(0, |contexts, context| contexts | 1 << context)
    }
}
