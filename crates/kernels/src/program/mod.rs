//! Straight-line row programs: what a fused pipeline computes for each row, on any device.

mod builder;
mod failure;
mod function;
mod input;
mod nested;
mod pieces;
pub(crate) mod read;
mod vector;
mod write;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use builder::Builder;
pub use failure::Check;
pub(crate) use failure::Failure;
pub(crate) use function::MAX_LANES;
pub use function::RowFunction;
pub use input::{Shape, Shapes, Source};
pub use nested::Nested;
pub(crate) use nested::Replacements;
use parking_lot::Mutex;
pub use pieces::{Counted, Cut, Pieces};
use smallvec::{SmallVec, smallvec};
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Device, Result};
use twinarrow_ir::Type;
pub use vector::{Form, Vector};
pub use write::WriteFunction;
pub(crate) use write::{ByteMap, TileWrite};

use crate::project::Stage;

/// One scalar for each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    pub(crate) id: u32,
    /// What the scalar is.
    pub element: Type,
}

/// The lanes that a step takes or yields.
pub type Lanes = SmallVec<[Lane; 4]>;

impl Lane {
    /// False in every row.
    pub const FALSE: Self = Self { id: 0, element: Type::Bool };
    /// True in every row.
    pub const TRUE: Self = Self { id: 1, element: Type::Bool };

    /// The same bits as another number of the same size, at no cost.
    pub fn reinterpret(self, element: Type) -> Self {
        let same_size = element.bytes() == self.element.bytes();
        assert!(same_size && (element == Type::Bool) == (self.element == Type::Bool), "{self:?} is no {element:?}");
        Self { element, ..self }
    }
}

/// Boolean logic is a step of its own because the CPU does it 64 rows at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Logic {
    And,
    Or,
    Xor,
}

/// What a load takes from a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Validity,
    /// The values as stored, which must not be offsets.
    Stored(Storage),
    /// The first or second pair of four words.
    Half(u8),
    /// The distance between two 32-bit offsets.
    ShortLength,
    /// The address and length of a string, or the start and length of a list.
    Text(Storage),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    /// Bits that are part of a kernel's source.
    Constant(u64, Type),
    /// An index into [`Program::literals`].
    Literal(usize),
    Row,
    Length(Source),
    /// Where a one-chunk source's values start.
    Address(Source),
    /// Reads this row, or the row that `index` names. A row past the end reads as zeros.
    Load {
        source: Source,
        part: Part,
        index: Option<Lane>,
    },
    Logic(Logic, Lane, Lane),
    Select {
        condition: Lane,
        then: Lane,
        otherwise: Lane,
    },
    Apply(RowFunction, Lanes),
    /// Yields the address and length of the string that the function writes.
    Write {
        function: WriteFunction,
        arguments: Lanes,
        wanted: Lane,
    },
    /// An index into [`Program::checks`], and the rows that fail it.
    Check(usize, Lane),
    /// Yields its operand. From here on, rows where the lane is false do not matter and may be skipped.
    Filter(Lane),
}

impl Step {
    pub(crate) fn operands(&self) -> Lanes {
        match self {
            Self::Constant(..) | Self::Literal(_) | Self::Row | Self::Length(_) | Self::Address(_) => Lanes::new(),
            Self::Load { index, .. } => index.iter().copied().collect(),
            Self::Logic(_, a, b) => smallvec![*a, *b],
            Self::Select { condition, then, otherwise } => smallvec![*condition, *then, *otherwise],
            Self::Apply(_, arguments) => arguments.clone(),
            Self::Write { arguments, wanted, .. } => arguments.iter().chain([wanted]).copied().collect(),
            Self::Check(_, lane) | Self::Filter(lane) => smallvec![*lane],
        }
    }

    pub(crate) fn with_operands(&self, replace: impl Fn(Lane) -> Lane) -> Self {
        let mut step = self.clone();
        let operands: Vec<&mut Lane> = match &mut step {
            Self::Constant(..) | Self::Literal(_) | Self::Row | Self::Length(_) | Self::Address(_) => Vec::new(),
            Self::Load { index, .. } => index.iter_mut().collect(),
            Self::Logic(_, a, b) => vec![a, b],
            Self::Select { condition, then, otherwise } => vec![condition, then, otherwise],
            Self::Apply(_, arguments) => arguments.iter_mut().collect(),
            Self::Write { arguments, wanted, .. } => arguments.iter_mut().chain([wanted]).collect(),
            Self::Check(_, lane) | Self::Filter(lane) => vec![lane],
        };
        operands.into_iter().for_each(|lane| *lane = replace(*lane));
        step
    }

    pub(crate) fn has_effect(&self) -> bool {
        matches!(self, Self::Check(..) | Self::Filter(_))
    }
}

#[derive(Clone, Debug, Hash)]
pub(crate) struct Instruction {
    pub step: Step,
    pub results: Lanes,
}

impl Instruction {
    /// Makes a filter yield its mask and skip nothing.
    pub fn disarm_filter(&mut self) {
        if let Step::Filter(keep) = self.step {
            self.step = Step::Logic(Logic::And, keep, keep);
        }
    }
}

/// A finished program. It hashes as its instructions alone, so one kernel serves all literals.
pub(crate) struct Program {
    pub instructions: Vec<Instruction>,
    pub lane_count: usize,
    pub literals: Vec<u64>,
    /// Each with the number of filters before it.
    pub checks: Vec<(usize, Check)>,
    /// The sources that instructions name.
    pub sources: Vec<Source>,
    /// For each [`Source::Child`], its parent and its place there.
    children: Vec<(Source, usize)>,
    /// What operators must run [first](Self::with_stages).
    pub stages: Vec<Arc<Stage>>,
    /// The constant tables on the host, then on each other device that has asked for them.
    tables: Mutex<Vec<(Device, Arc<[Column]>)>>,
}

impl Hash for Program {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.instructions.hash(state);
    }
}

impl Program {
    /// The columns for [`sources`](Self::sources), in that order.
    pub fn bind(&self, inputs: &[Column], device: Device) -> Result<SmallVec<[Column; 4]>> {
        self.sources.iter().map(|&source| self.column(source, inputs, device)).collect()
    }

    /// The column that `source` names in a run over `inputs`.
    pub fn column(&self, source: Source, inputs: &[Column], device: Device) -> Result<Column> {
        Ok(match source {
            Source::Input(index) => inputs[index].clone(),
            Source::Child(index) => {
                let (parent, child) = self.children[index];
                self.column(parent, inputs, device)?.children()[child].clone()
            }
            Source::Table(index) => self.tables(device)?[index].clone(),
        })
    }

    /// The place of a source among [`sources`](Self::sources).
    pub fn slot(&self, source: Source) -> usize {
        self.sources.iter().position(|&known| known == source).expect("every source in use is listed")
    }

    fn tables(&self, device: Device) -> Result<Arc<[Column]>> {
        let mut copies = self.tables.lock();
        if let Some((_, tables)) = copies.iter().find(|(holder, _)| *holder == device) {
            return Ok(tables.clone());
        }
        let tables: Arc<[Column]> = copies[0].1.iter().map(|table| table.to(device)).collect::<Result<_>>()?;
        copies.push((device, tables.clone()));
        Ok(tables)
    }

    /// The instructions, in order, that `lanes` depend on, and with `effects` all checks and filters too.
    pub fn needed(&self, lanes: impl IntoIterator<Item = Lane>, effects: bool) -> Vec<&Instruction> {
        needed(&self.instructions, self.lane_count, lanes, effects, Step::operands)
    }

    /// [`needed`](Self::needed) once the strings have been written, so that their arguments are not.
    pub fn needed_after_writes(&self, lanes: impl IntoIterator<Item = Lane>, effects: bool) -> Vec<&Instruction> {
        let operands = |step: &Step| if let Step::Write { .. } = step { Lanes::new() } else { step.operands() };
        needed(&self.instructions, self.lane_count, lanes, effects, operands)
    }
}

fn needed(
    instructions: &[Instruction],
    lane_count: usize,
    lanes: impl IntoIterator<Item = Lane>,
    effects: bool,
    operands: fn(&Step) -> Lanes,
) -> Vec<&Instruction> {
    let mut wanted = vec![false; lane_count];
    lanes.into_iter().for_each(|lane| wanted[lane.id as usize] = true);
    let mut needed = Vec::new();
    for instruction in instructions.iter().rev() {
        let Instruction { step, results } = instruction;
        if (effects && step.has_effect()) || results.iter().any(|lane| wanted[lane.id as usize]) {
            operands(step).iter().for_each(|lane| wanted[lane.id as usize] = true);
            needed.push(instruction);
        }
    }
    needed.reverse();
    needed
}
