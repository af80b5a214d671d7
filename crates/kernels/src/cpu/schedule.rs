//! Turns a program into operations on a few reused tile-sized registers.

use smallvec::{SmallVec, smallvec};
use twinarrow_ir::Type;

use super::TILE;
use crate::program::{Instruction, Lane, Logic, Part, Program, RowFunction, Step, WriteFunction};

/// An index into [`Schedule::slots`]. A boolean lane is held as bits, and as bytes too where a row function needs it.
pub type Register = usize;
pub type Registers = SmallVec<[Register; 4]>;

#[derive(Clone, Copy)]
pub enum Fill {
    Bits(u64),
    Length(usize),
    Address(usize),
}

pub enum Action {
    Fill(Fill),
    Row,
    /// From a source slot, at the rows that the operand names if there is one.
    Load(usize, Part),
    Logic(Logic),
    Select,
    Apply(RowFunction),
    /// Into one of the arenas, for the rows where the last operand holds.
    Write(WriteFunction, usize),
    Expand,
    Pack,
    Check(usize),
    /// The registers that are still needed afterwards.
    Filter(Registers),
}

impl Action {
    /// Whether it takes long enough to hide some memory traffic.
    pub fn computes(&self) -> bool {
        matches!(self, Self::Apply(_) | Self::Write(..) | Self::Select | Self::Filter(_) | Self::Load(_, Part::Text(_)))
    }
}

pub struct Operation {
    pub action: Action,
    pub operands: Registers,
    pub results: Registers,
}

#[derive(Default)]
pub struct Schedule {
    /// What is the same in every row, and so runs once.
    pub prologue: Vec<Operation>,
    pub body: Vec<Operation>,
    /// The source slots that are read row by row.
    pub scanned: Vec<usize>,
    /// How many of them are read before any filter.
    pub always_scanned: usize,
    /// How many operations of the body [compute](Action::computes).
    pub computing_steps: usize,
    /// Each register's bytes a row, or `None` for bits.
    pub widths: Vec<Option<Type>>,
    /// Each register's place in scratch memory.
    pub slots: Vec<usize>,
    pub slot_count: usize,
    /// Rows in a tile.
    pub tile: usize,
    /// A filter drops rows from a tile when it keeps fewer than this many eighths.
    pub drop_below: usize,
    invariant: Vec<bool>,
    /// Each lane's values or bits.
    values: Vec<Option<Register>>,
    bytes: Vec<Option<Register>>,
}

impl Schedule {
    /// A schedule after which the `outputs` can be read.
    pub fn new(program: &Program, outputs: &[Lane], drop_below: usize) -> Self {
        let unset = vec![None; program.lane_count];
        let mut schedule = Self {
            drop_below,
            tile: TILE,
            always_scanned: usize::MAX,
            values: unset.clone(),
            bytes: unset,
            ..Self::default()
        };
        program.instructions.iter().for_each(|instruction| schedule.add(program, instruction));
        let outputs: Vec<Register> = outputs.iter().map(|&lane| schedule.value(lane)).collect();
        schedule.always_scanned = schedule.always_scanned.min(schedule.scanned.len());
        schedule.computing_steps = schedule.body.iter().filter(|operation| operation.action.computes()).count();
        schedule.allocate(&outputs);
        schedule
    }

    /// Takes 64 times the rows at once if every register holds bits, so that each operation has some work to do.
    pub fn with_long_tiles(self) -> Self {
        let short = |operation: &Operation| match operation.action {
            Action::Filter(_) => true,
            _ => operation.results.iter().any(|&register| self.widths[register].is_some()),
        };
        if self.prologue.iter().chain(&self.body).any(short) { self } else { Self { tile: 64 * TILE, ..self } }
    }

    /// Where an output lies.
    #[inline]
    pub fn register(&self, lane: Lane) -> Register {
        self.values[lane.id as usize].expect("the lane is an output")
    }

    fn add(&mut self, program: &Program, Instruction { step, results }: &Instruction) {
        let action = match *step {
            Step::Constant(bits, _) => Action::Fill(Fill::Bits(bits)),
            Step::Literal(index) => Action::Fill(Fill::Bits(program.literals[index])),
            Step::Length(source) => Action::Fill(Fill::Length(program.slot(source))),
            Step::Address(source) => Action::Fill(Fill::Address(program.slot(source))),
            Step::Row => Action::Row,
            Step::Load { source, part, .. } => Action::Load(program.slot(source), part),
            Step::Logic(logic, ..) => Action::Logic(logic),
            Step::Select { .. } => Action::Select,
            Step::Apply(function, _) => Action::Apply(function),
            Step::Write { function, .. } => Action::Write(function, program.write_of(results).expect("it is listed")),
            Step::Check(check, _) => Action::Check(check),
            Step::Filter(_) => {
                self.always_scanned = self.always_scanned.min(self.scanned.len());
                Action::Filter(Registers::new())
            }
        };
        if let Step::Load { source, index: None, .. } = *step
            && !self.scanned.contains(&program.slot(source))
        {
            self.scanned.push(program.slot(source));
        }
        let by_bytes = |lane: &Lane| lane.element == Type::Bool && matches!(step, Step::Apply(..));
        let operand = |lane: &Lane| if by_bytes(lane) { self.as_bytes(*lane) } else { self.value(*lane) };
        let mut operands: Registers = step.operands().iter().map(operand).collect();
        if let Step::Write { arguments, .. } = step {
            for (operand, &lane) in operands.iter_mut().zip(arguments).filter(|(_, lane)| lane.element == Type::Bool) {
                *operand = self.as_bytes(lane);
            }
        }
        let width = |lane: &Lane| (lane.element != Type::Bool || by_bytes(lane)).then_some(lane.element);
        let registers = self.push(action, operands, results.iter().map(width));
        for (lane, register) in results.iter().zip(registers) {
            let holder = if by_bytes(lane) { &mut self.bytes } else { &mut self.values };
            holder[lane.id as usize] = Some(register);
        }
    }

    fn push(
        &mut self,
        action: Action,
        operands: Registers,
        widths: impl IntoIterator<Item = Option<Type>>,
    ) -> Registers {
        let invariant = match action {
            Action::Row | Action::Check(_) | Action::Filter(_) => false,
            Action::Load(..) if operands.is_empty() => false,
            _ => operands.iter().all(|&register| self.invariant[register]),
        };
        let first = self.widths.len();
        self.widths.extend(widths);
        self.invariant.resize(self.widths.len(), invariant);
        let results: Registers = (first..self.widths.len()).collect();
        let operation = Operation { action, operands, results: results.clone() };
        if invariant { &mut self.prologue } else { &mut self.body }.push(operation);
        results
    }

    fn value(&mut self, lane: Lane) -> Register {
        let id = lane.id as usize;
        if self.values[id].is_none() {
            let bytes = self.bytes[id].expect("lanes are defined before use");
            self.values[id] = Some(self.push(Action::Pack, smallvec![bytes], [None])[0]);
        }
        self.register(lane)
    }

    fn as_bytes(&mut self, lane: Lane) -> Register {
        let id = lane.id as usize;
        self.bytes[id].unwrap_or_else(|| {
            let bytes = self.push(Action::Expand, smallvec![self.register(lane)], [Some(Type::Bool)])[0];
            *self.bytes[id].insert(bytes)
        })
    }

    /// Gives each register a slot, reusing the one freed last since it is still in cache.
    fn allocate(&mut self, outputs: &[Register]) {
        let mut last_use = vec![0; self.widths.len()];
        for (time, operation) in self.body.iter().enumerate() {
            operation.operands.iter().for_each(|&register| last_use[register] = time);
        }
        outputs.iter().for_each(|&register| last_use[register] = usize::MAX);

        self.slots = vec![0; self.widths.len()];
        let mut fresh = 0..;
        for &register in self.prologue.iter().flat_map(|operation| &operation.results) {
            self.slots[register] = fresh.next().expect("the range is endless");
        }
        let (mut held, mut free) = (Registers::new(), Vec::new());
        for (time, operation) in self.body.iter_mut().enumerate() {
            for &register in &operation.results {
                self.slots[register] = free.pop().or_else(|| fresh.next()).expect("the range is endless");
                held.push(register);
            }
            free.extend(
                held.iter().filter(|&&register| last_use[register] <= time).map(|&register| self.slots[register]),
            );
            held.retain(|register| last_use[*register] > time);
            if let Action::Filter(survivors) = &mut operation.action {
                *survivors = held.iter().copied().filter(|register| !operation.results.contains(register)).collect();
            }
        }
        self.slot_count = fresh.start;
    }
}
