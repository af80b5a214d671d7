//! Traces a program's steps for a thread's rows.

use twinarrow_column::Storage;
use twinarrow_ir::gpu::{self, Val, Variable, for_each_owner};
use twinarrow_ir::kernel::{Unary, Value};
use twinarrow_ir::{Machine, SUBGROUP, Scalar, Trace, Type, V, with_number, with_width};

use super::together::{Sharing, longest_alone};
use super::{Rows, TracedInputs};
use crate::program::read::Addresses;
use crate::program::{Instruction, Lane, Logic, Part, RowFunction, Step};

/// One row's lanes. They are kept as unsigned integers, which no device alters in passing.
pub struct Row {
    pub number: Val<u64>,
    /// Whether the row exists and no filter has dropped it.
    pub live: Val<bool>,
    values: Vec<Option<Value>>,
}

impl Row {
    /// A lane, as any type of its size.
    pub fn get<T: Scalar>(&self, lane: Lane) -> Val<T> {
        V(self.typed(lane.reinterpret(T::TYPE)))
    }

    /// Any lane as a bit pattern.
    pub fn word(&self, lane: Lane) -> Val<u64> {
        widened(self.typed(lane), lane.element)
    }

    /// Lanes as a function's arguments.
    pub(super) fn arguments(&self, lanes: &[Lane]) -> Vec<Value> {
        lanes.iter().map(|&lane| self.typed(lane)).collect()
    }

    /// `lanes` as another thread of the subgroup has them. The whole subgroup must call it.
    pub(super) fn of_thread(&self, thread: Val<u32>, lanes: &[Lane]) -> Self {
        let mut values = vec![None; self.values.len()];
        for &lane in lanes {
            values[lane.id as usize] = Some(narrowed(gpu::shuffle(self.word(lane), thread), lane.element));
        }
        Self { values, ..*self }
    }

    /// Applies a function whose first argument is a text. The subgroup takes the rows that `sharing` selects together.
    fn apply_sharing(&self, function: RowFunction, sharing: Sharing, lanes: &[Lane], results: &[Lane]) -> Vec<Value> {
        let words: Vec<_> = results.iter().map(|_| Variable::<u64>::new(0)).collect();
        let keep = |values: Vec<Value>| {
            words
                .iter()
                .zip(values)
                .zip(results)
                .for_each(|((word, value), lane)| word.set(widened(value, lane.element)));
        };
        let len = self.live.select(self.get::<u64>(lanes[1]), 0);
        let walked = || function.trace_walked(&self.arguments(lanes)).map_or(len, V);
        let is_shared = sharing.selects(len.gt(longest_alone()).choose(walked, || len));
        (self.live & !is_shared).then(|| keep(function.trace(&self.arguments(lanes))));
        for_each_owner(is_shared, |owner| {
            let values = function.trace_together(&self.of_thread(owner, lanes).arguments(lanes));
            gpu::lane().eq(owner).then(|| keep(values));
        });
        words.iter().zip(results).map(|(word, lane)| narrowed(word.get(), lane.element)).collect()
    }

    fn typed(&self, lane: Lane) -> Value {
        let value = self.values[lane.id as usize].expect("the lane was asked for");
        reinterpret(value, lane.element.unsigned(), lane.element)
    }
}

fn widened(value: Value, element: Type) -> Val<u64> {
    match element {
        Type::Bool => V::<Trace, bool>(value).count(),
        _ => with_width!(element, T => V::<Trace, T>(reinterpret(value, element, T::TYPE)).cast()),
    }
}

fn narrowed(word: Val<u64>, element: Type) -> Value {
    match element {
        Type::Bool => word.ne(0).0,
        element => with_width!(element, T => word.cast::<T>().0),
    }
}

fn reinterpret(value: Value, from: Type, to: Type) -> Value {
    if from == Type::Bool || to == Type::Bool {
        return value;
    }
    with_number!(from, T => with_number!(to, U => {
        Trace::unary::<T, U>(Unary::Reinterpret, value, |bits| U::from_word(bits.to_word()))
    }))
}

impl TracedInputs {
    /// Runs the program on `rows`, with its checks and filters, as far as `lanes` need.
    pub fn evaluate(&self, rows: &Rows, lanes: impl IntoIterator<Item = Lane>) -> Vec<Row> {
        self.trace(self.program.needed_after_writes(lanes, true), rows)
    }

    /// [`evaluate`](Self::evaluate) without checks, and with only the filters that `lanes` depend on.
    pub(super) fn evaluate_unchecked(&self, rows: &Rows, lanes: impl IntoIterator<Item = Lane>) -> Vec<Row> {
        self.trace(self.program.needed_after_writes(lanes, false), rows)
    }

    /// A row whose lanes were kept as [words](Row::word).
    pub fn row_of(&self, number: Val<u64>, live: Val<bool>, words: impl Iterator<Item = (Lane, Val<u64>)>) -> Row {
        let mut values = vec![None; self.program.lane_count];
        words.for_each(|(lane, word)| values[lane.id as usize] = Some(narrowed(word, lane.element)));
        Row { number, live, values }
    }

    /// Computes `lanes` for any one row, without checks. Filters yield their mask but skip nothing.
    pub fn peek(&self, row: Val<u64>, lanes: impl IntoIterator<Item = Lane>) -> Row {
        let needed = self.program.needed_after_writes(lanes, false);
        let mut instructions: Vec<Instruction> = needed.into_iter().cloned().collect();
        instructions.iter_mut().for_each(Instruction::disarm_filter);
        self.trace(instructions.iter().collect(), &Rows::at(row, self.rows)).remove(0)
    }

    fn trace(&self, mut instructions: Vec<&Instruction>, rows: &Rows) -> Vec<Row> {
        // Loads go first, as far as filters allow, so that they are all in flight before one is used.
        for stage in instructions.split_mut(|instruction| matches!(instruction.step, Step::Filter(_))) {
            stage.sort_by_key(|instruction| !matches!(instruction.step, Step::Load { index: None, .. }));
        }
        let start =
            |(step, &live)| Row { number: rows.number(step), live, values: vec![None; self.program.lane_count] };
        let mut traced: Vec<Row> = rows.present.iter().enumerate().map(start).collect();
        // A row finishes a run of arithmetic before the next starts it. Taking turns would keep all their intermediate
        // values in registers across each branch, and leave room for few threads.
        let is_arithmetic = |step: &Step| !step.has_effect() && !matches!(step, Step::Load { .. } | Step::Write { .. });
        for run in instructions.chunk_by(|a, b| is_arithmetic(&a.step) && is_arithmetic(&b.step)) {
            for (index, row) in traced.iter_mut().enumerate() {
                for Instruction { step, results } in run {
                    let values = match *step {
                        Step::Apply(function, ref arguments)
                            if let Some(sharing) = function.shared_rows()
                                && rows.in_step =>
                        {
                            row.apply_sharing(function, sharing, arguments, results)
                        }
                        _ => self.step(step, results, row, (rows.first, index as u64 * u64::from(SUBGROUP))),
                    };
                    results.iter().zip(values).for_each(|(lane, value)| row.values[lane.id as usize] = Some(value));
                }
            }
        }
        traced
    }

    /// `place` is the row as the thread's first and a constant, which lets its rows share their address arithmetic.
    fn step(&self, step: &Step, results: &[Lane], row: &mut Row, place: (Val<u64>, u64)) -> Vec<Value> {
        let narrowed = |word| narrowed(word, results[0].element);
        let source = |source| self.sources[self.program.slot(source)];
        match *step {
            Step::Constant(bits, _) => vec![narrowed(V::lit(bits))],
            Step::Literal(index) => vec![narrowed(self.literals[index])],
            Step::Row => vec![row.number.0],
            Step::Length(column) => vec![source(column).1.0],
            Step::Address(column) => vec![source(column).0.values.0],
            Step::Load { source: column, part, index: None } => load(source(column).0, part, row.live, place),
            Step::Load { source: column, part, index: Some(index) } => {
                let ((column, len), index) = (source(column), row.get::<u64>(index));
                load(column, part, row.live & index.lt(len), (index, 0))
            }
            Step::Logic(logic, a, b) => {
                let (a, b) = (row.get::<bool>(a), row.get::<bool>(b));
                let result = match logic {
                    Logic::And => a & b,
                    Logic::Or => a | b,
                    Logic::Xor => a ^ b,
                };
                vec![result.0]
            }
            Step::Select { condition, then, otherwise } => with_width!(then.element, T => {
                vec![row.get::<bool>(condition).select(row.get::<T>(then), row.get::<T>(otherwise)).0]
            }),
            Step::Apply(function, ref arguments) => {
                let values = function.trace(&row.arguments(arguments));
                let stored = |(value, lane): (Value, &Lane)| reinterpret(value, lane.element, lane.element.unsigned());
                values.into_iter().zip(results).map(stored).collect()
            }
            Step::Write { .. } => {
                let slot = self.program.sources.len() + self.program.write_of(results).expect("it is listed");
                load(self.sources[slot].0, Part::Text(Storage::Offsets(Type::I64)), row.live, place)
            }
            Step::Check(check, failed) => {
                (row.live & row.get::<bool>(failed)).then(|| self.report(check, row.number));
                Vec::new()
            }
            Step::Filter(keep) => {
                row.live = row.live & row.get::<bool>(keep);
                vec![row.live.0]
            }
        }
    }
}

/// Reads a row if `wanted`, and yields zeros if not.
fn load(column: Addresses<Val<u64>>, part: Part, wanted: Val<bool>, (first, rows_on): (Val<u64>, u64)) -> Vec<Value> {
    let (row, bytes_on) = (first + rows_on, rows_on / 8);
    let pair = |read: &dyn Fn() -> [Val<u64>; 2]| {
        let words = [Variable::<u64>::new(0), Variable::<u64>::new(0)];
        wanted.then(|| words.iter().zip(read()).for_each(|(word, value)| word.set(value)));
        words.iter().map(|word| word.get().0).collect()
    };
    match part {
        Part::Validity => vec![column.is_valid_if(wanted, first, bytes_on).0],
        Part::Stored(Storage::Bits) => vec![column.boolean_if(wanted, first, bytes_on).0],
        Part::Stored(Storage::Fixed(element)) => {
            let column = Addresses { values: column.values + first * element.bytes() as u64, ..column };
            with_width!(element, T => vec![wanted.choose(|| column.fixed::<T>(V::lit(rows_on)), || V::lit(0)).0])
        }
        Part::ShortLength => vec![wanted.choose(|| column.short_length(row), || V::lit(0)).0],
        Part::Stored(_) | Part::Half(_) => pair(&|| {
            let value = column.wide(if let Part::Half(half) = part { row * 2 + u64::from(half) } else { row });
            [value.low, value.high]
        }),
        Part::Text(storage) => pair(&|| {
            let text = column.text(storage, row);
            [text.address(), text.len()]
        }),
    }
}
