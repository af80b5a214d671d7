//! Builds a program, sharing repeated steps and folding known booleans.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use parking_lot::Mutex;
use twinarrow_column::{Column, Storage};
use twinarrow_device::Device;
use twinarrow_ir::{Machine, Number, Scalar, Type, V, Wide, with_int};

use super::nested::Insides;
use super::{Check, Instruction, Lane, Lanes, Logic, Part, Program, RowFunction, Shape, Source, Step, Vector, needed};
use crate::gpu::together::longest_alone;
use crate::project::Stage;
use crate::row;

/// A program under construction. Steps that nothing uses cost nothing.
#[derive(Clone)]
pub struct Builder {
    pub(super) shapes: Vec<Shape>,
    pub(super) tables: Vec<Column>,
    pub(super) children: Vec<(Source, usize)>,
    pub(super) insides: Insides,
    /// The vectors that are a source, row for row.
    pub(super) unmoved: HashMap<Vector, Source>,
    pub(crate) stages: Vec<Arc<Stage>>,
    instructions: Vec<Instruction>,
    known: HashMap<Step, Lanes>,
    lane_count: u32,
    literals: Vec<u64>,
    checks: Vec<(usize, Check)>,
    filters: usize,
    live: Lane,
}

impl Builder {
    /// A program over inputs of these shapes.
    pub fn new(shapes: impl IntoIterator<Item = Shape>) -> Self {
        let mut builder = Self {
            shapes: shapes.into_iter().collect(),
            tables: Vec::new(),
            children: Vec::new(),
            insides: Insides::default(),
            unmoved: HashMap::new(),
            stages: Vec::new(),
            instructions: Vec::new(),
            known: HashMap::new(),
            lane_count: 0,
            literals: Vec::new(),
            checks: Vec::new(),
            filters: 0,
            live: Lane::TRUE,
        };
        assert_eq!([builder.constant(false), builder.constant(true)], [Lane::FALSE, Lane::TRUE]);
        builder
    }

    pub(super) fn push(&mut self, step: Step, types: &[Type]) -> Lanes {
        if let Some(results) = self.known.get(&step) {
            return results.clone();
        }
        let results: Lanes = types.iter().map(|&element| self.fresh(element)).collect();
        self.known.insert(step.clone(), results.clone());
        self.instructions.push(Instruction { step, results: results.clone() });
        results
    }

    pub(crate) fn fresh(&mut self, element: Type) -> Lane {
        self.lane_count += 1;
        Lane { id: self.lane_count - 1, element }
    }

    /// The step that yields a lane, unless it is a [position](Self::position).
    pub(crate) fn definition(&self, lane: Lane) -> Option<&Step> {
        let yields = |instruction: &&Instruction| instruction.results.iter().any(|result| result.id == lane.id);
        self.instructions.iter().rev().find(yields).map(|instruction| &instruction.step)
    }

    /// Whether a text is null or comes from a table, as a literal does, in which none is long enough to be shared.
    pub fn is_always_short(&self, [_, len]: [Lane; 2]) -> bool {
        match self.definition(len) {
            Some(Step::Constant(..)) => true,
            Some(&Step::Load { source: Source::Table(table), .. }) => {
                let mut bytes = 0;
                self.tables[table].for_each_buffer(&mut |buffer| bytes = buffer.len().max(bytes));
                bytes as u64 <= longest_alone()
            }
            _ => false,
        }
    }

    /// The instructions, in order, that `lanes` depend on.
    pub(crate) fn behind(&self, lanes: impl IntoIterator<Item = Lane>) -> Vec<Instruction> {
        needed(&self.instructions, self.lane_count as usize, lanes, false, Step::operands)
            .into_iter()
            .cloned()
            .collect()
    }

    /// The same lanes in a program that neither checks nor drops rows, for another pass.
    pub(crate) fn without_effects(&self) -> Self {
        let mut builder = Self { stages: Vec::new(), checks: Vec::new(), filters: 0, live: Lane::TRUE, ..self.clone() };
        builder.instructions.iter_mut().for_each(Instruction::disarm_filter);
        builder.instructions.retain(|instruction| !instruction.step.has_effect());
        builder.known.retain(|step, _| !step.has_effect());
        builder
    }

    /// A constant of the program's own logic, which becomes part of a kernel's source.
    pub fn constant<T: Scalar>(&mut self, value: T) -> Lane {
        self.constant_bits(T::TYPE, value.to_word())
    }

    /// [`constant`](Self::constant) from a bit pattern.
    pub fn constant_bits(&mut self, element: Type, bits: u64) -> Lane {
        self.push(Step::Constant(bits, element), &[element])[0]
    }

    /// A value that came from a user. It is a kernel argument, so other values need no other kernel.
    pub fn literal<T: Scalar>(&mut self, value: T) -> Lane {
        self.literal_bits(T::TYPE, value.to_word())
    }

    /// [`literal`](Self::literal) from a bit pattern.
    pub fn literal_bits(&mut self, element: Type, bits: u64) -> Lane {
        self.literals.push(bits);
        self.push(Step::Literal(self.literals.len() - 1), &[element])[0]
    }

    /// The bit pattern of a constant or a literal. What is derived from a literal's must stay out of the source too.
    pub fn known_bits(&self, lane: Lane) -> Option<u64> {
        match *self.definition(lane)? {
            Step::Constant(bits, _) => Some(bits),
            Step::Literal(index) => Some(self.literals[index]),
            _ => None,
        }
    }

    /// The row's number, a `u64`.
    pub fn row(&mut self) -> Lane {
        self.push(Step::Row, &[Type::U64])[0]
    }

    /// Calls a row function that returns `N` lanes.
    pub fn apply<const N: usize>(&mut self, function: RowFunction, arguments: &[Lane]) -> [Lane; N] {
        let [expected, results] = function.signature();
        let given = arguments.iter().map(|lane| lane.element);
        assert!(given.eq(expected.iter().copied()), "{function:?} takes {expected:?}, not {arguments:?}");
        let results = self.push(Step::Apply(function, arguments.into()), &results);
        results[..].try_into().unwrap_or_else(|_| panic!("{function:?} returns {results:?}, not {N} lanes"))
    }

    /// Calls a row function that returns one lane.
    pub fn map(&mut self, function: RowFunction, arguments: &[Lane]) -> Lane {
        self.apply::<1>(function, arguments)[0]
    }

    fn logic(&mut self, logic: Logic, a: Lane, b: Lane) -> Lane {
        assert_eq!([a.element, b.element], [Type::Bool; 2]);
        let (a, b) = if a.id <= b.id { (a, b) } else { (b, a) };
        match (logic, a) {
            (Logic::And, Lane::FALSE) | (Logic::Or, Lane::TRUE) => a,
            (Logic::And, Lane::TRUE) | (Logic::Or | Logic::Xor, Lane::FALSE) => b,
            (Logic::Xor, _) if a == b => Lane::FALSE,
            _ if a == b => a,
            _ => self.push(Step::Logic(logic, a, b), &[Type::Bool])[0],
        }
    }

    /// `a & b`
    pub fn and(&mut self, a: Lane, b: Lane) -> Lane {
        self.logic(Logic::And, a, b)
    }

    /// `a | b`
    pub fn or(&mut self, a: Lane, b: Lane) -> Lane {
        self.logic(Logic::Or, a, b)
    }

    /// `a ^ b`
    pub fn xor(&mut self, a: Lane, b: Lane) -> Lane {
        self.logic(Logic::Xor, a, b)
    }

    /// `!a`
    pub fn not(&mut self, a: Lane) -> Lane {
        self.xor(a, Lane::TRUE)
    }

    /// `a & !b`
    pub fn and_not(&mut self, a: Lane, b: Lane) -> Lane {
        let b = self.not(b);
        self.and(a, b)
    }

    /// `then` where `condition` holds and `otherwise` elsewhere, bit for bit.
    pub fn select(&mut self, condition: Lane, then: Lane, otherwise: Lane) -> Lane {
        assert_eq!([condition.element, then.element], [Type::Bool, otherwise.element]);
        match condition {
            Lane::TRUE => then,
            Lane::FALSE => otherwise,
            _ if then == otherwise => then,
            _ if then.element == Type::Bool => {
                let (then, otherwise) = (self.and(then, condition), self.and_not(otherwise, condition));
                self.or(then, otherwise)
            }
            _ => self.push(Step::Select { condition, then, otherwise }, &[then.element])[0],
        }
    }

    /// `lane` where `condition` holds and zero elsewhere.
    pub fn or_zero(&mut self, condition: Lane, lane: Lane) -> Lane {
        let zero = self.constant_bits(lane.element, 0);
        self.select(condition, lane, zero)
    }

    /// An integer or boolean lane as `i64` if it is signed and as `u64` if not.
    pub fn widen(&mut self, lane: Lane) -> Lane {
        match lane.element {
            Type::I64 | Type::U64 => lane,
            Type::Bool => {
                let one = self.constant(1u64);
                self.or_zero(lane, one)
            }
            element => {
                let word = self.map(with_int!(element, T => row!(extend::<T>)), &[lane]);
                if element.is_signed() { word } else { word.reinterpret(Type::U64) }
            }
        }
    }

    /// An `i64` lane as the two lanes of a [`Wide`].
    pub fn to_wide(&mut self, lane: Lane) -> [Lane; 2] {
        [lane.reinterpret(Type::U64), self.map(row!(sign_word), &[lane])]
    }

    /// Raises `check` for the first row where `failed` holds, among the rows that no filter has dropped.
    pub fn check(&mut self, failed: Lane, check: Check) {
        let failed = self.and(failed, self.live);
        if failed != Lane::FALSE {
            self.checks.push((self.filters, check));
            self.push(Step::Check(self.checks.len() - 1, failed), &[]);
        }
    }

    /// Drops the rows where `keep` is false.
    pub fn filter(&mut self, keep: Lane) {
        if keep != Lane::TRUE {
            let keep = self.and(self.live, keep);
            self.live = self.push(Step::Filter(keep), &[Type::Bool])[0];
            self.filters += 1;
        }
    }

    /// The rows that no filter has dropped.
    pub fn live(&self) -> Lane {
        self.live
    }

    /// Splits a filtered program in two. The first computes the live lane in the rows that earlier filters keep, with
    /// the checks up to the last. The second reads that lane from one more input, and has the other checks.
    pub(crate) fn split_at_filter(mut self) -> (Self, Self) {
        let is_filter = |instruction: &Instruction| matches!(instruction.step, Step::Filter(_));
        let last = self.instructions.iter().rposition(is_filter).expect("the program has a filter");
        let mut mask = self.clone();
        mask.instructions.truncate(last + 1);
        let mut rest = self.instructions.split_off(last);
        self.instructions.retain(|instruction| !matches!(instruction.step, Step::Check(..)));
        self.instructions.iter_mut().chain([&mut mask.instructions[last]]).for_each(Instruction::disarm_filter);
        let source = Source::Input(self.shapes.len());
        let kept = self.push(Step::Load { source, part: Part::Stored(Storage::Bits), index: None }, &[Type::Bool])[0];
        // Filtering first lets every later step skip the dropped rows.
        rest[0].step = Step::Filter(kept);
        let early = [self.instructions.pop().expect("the load was just pushed"), rest.remove(0)];
        self.instructions.splice(0..0, early);
        self.instructions.extend(rest);
        (mask, self)
    }

    /// The program that computes `outputs`, with all checks and filters.
    pub(crate) fn finish(self, outputs: impl IntoIterator<Item = Lane>) -> Program {
        let mut program = Program {
            instructions: self.instructions,
            lane_count: self.lane_count as usize,
            literals: self.literals,
            checks: self.checks,
            sources: Vec::new(),
            children: self.children,
            stages: self.stages,
            tables: Mutex::new(vec![(Device::Cpu, self.tables.into())]),
        };
        program.instructions = program.needed(outputs, true).into_iter().cloned().collect();
        for Instruction { step, .. } in &program.instructions {
            if let Step::Length(source) | Step::Address(source) | Step::Load { source, .. } = step
                && !program.sources.contains(source)
            {
                program.sources.push(*source);
            }
        }
        program
    }

    /// Adds a host column that rows can look values up in.
    pub fn table(&mut self, column: Column) -> Source {
        if let Some(known) = self.tables.iter().position(|table| table.is_clone_of(&column)) {
            return Source::Table(known);
        }
        self.tables.push(column);
        Source::Table(self.tables.len() - 1)
    }
}

#[inline(always)]
fn extend<M: Machine, T: Number>(value: V<M, T>) -> V<M, i64> {
    value.cast()
}

#[inline(always)]
fn sign_word<M: Machine>(value: V<M, i64>) -> V<M, u64> {
    Wide::from_i64(value).high
}
