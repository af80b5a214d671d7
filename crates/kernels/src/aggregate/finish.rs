//! The row program that turns each group's record and picked lanes into result columns.

use arrow_buffer::i256;
use arrow_schema::{DataType, Field};
use smallvec::SmallVec;
use twinarrow_column::{Column, NARROW_DIGITS, Storage};
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::{Float, Machine, Number, Type, V, with_float, with_number, with_width};

use super::accumulator::SUBNORMAL_BITS;
use super::layout::Layout;
use super::plan::{ROW, Reduction};
use super::shown::{Inside, Kept, Shown};
use super::statistics::{self, count, decimal_quotient, float_sum, maximum, mean, variance, word_sum};
use super::{Entries, Totals};
use crate::order::from_ordered;
use crate::program::{Builder, Check, Form, Lane, Shape, Source, Vector};
use crate::{Memo, Projection, row};

/// Limbs that serve for values within a few dozen decades of each other, and for any. A GPU thread pays for them all.
const FEW: usize = 40;
const ALL: usize = 160;

const RECORDS: Source = Source::Input(0);
const ENTRIES: Source = Source::Input(1);
const ORDER: Source = Source::Input(2);
/// The aggregation's own inputs follow.
const ORIGINS: usize = 3;

/// A statistic in terms of accumulators, by index.
#[derive(Clone, Copy)]
pub enum Formula {
    Count(usize),
    IntegerSum(usize),
    FloatSum(usize),
    Mean {
        sum: usize,
        count: usize,
        float: bool,
    },
    Variance {
        sum: usize,
        squares: usize,
        count: usize,
        float: bool,
        scale: i8,
        ddof: i64,
        root: bool,
    },
    /// The value whose order-preserving word, XORed with `flip`, was greatest.
    Ranked {
        rank: usize,
        element: Type,
        flip: u64,
    },
    Best(usize),
    /// `verdict` if this count is not zero, whatever nulls there are, and otherwise its opposite.
    Decided {
        by: usize,
        verdict: bool,
    },
    FirstRow,
}

/// One result column.
pub struct Recipe {
    pub data_type: DataType,
    pub formula: Formula,
    /// Null unless this count reaches the number.
    pub at_least: Option<(usize, u64)>,
    /// Null unless these counts are equal.
    pub all_of: Option<[usize; 2]>,
}

pub struct Finisher {
    keys: Vec<Shown>,
    key_picks: Vec<Lane>,
    bests: Vec<(usize, Form)>,
    recipes: Vec<Recipe>,
    /// See [`Aggregation::with_structs`](super::Aggregation::with_structs).
    pub structs: Vec<&'static [&'static str]>,
    /// By layout, which depends on the range of the data.
    prepared: Memo<Vec<Projection>>,
}

impl Finisher {
    pub fn new(reduction: &Reduction, keys: Vec<Shown>, recipes: Vec<Recipe>) -> Self {
        let (key_picks, bests) = (reduction.key_picks.clone(), reduction.bests().collect());
        Self { keys, key_picks, bests, recipes, structs: Vec::new(), prepared: Memo::new() }
    }

    pub fn data_types(&self) -> Vec<DataType> {
        let keys = self.keys.iter().map(|key| key.data_type.clone());
        keys.chain(self.outputs().iter().map(Output::data_type)).collect()
    }

    fn outputs(&self) -> Vec<Output<'_>> {
        let (mut rest, mut structs) = (&self.recipes[..], self.structs.iter());
        let next = || {
            let names = structs.next().copied().unwrap_or_default();
            Some(Output { names, recipes: rest.split_off(..names.len().max(1))? })
        };
        std::iter::from_fn(next).collect()
    }

    pub(super) fn run(&self, totals: Totals, origins: Vec<Column>) -> Result<Vec<Column>> {
        let Totals { layout, records, groups, entries, order } = totals;
        let (device, ordered) = (records.device(), order.is_some());
        let words = |buffer: twinarrow_device::Buffer| Column::from_buffer(DataType::UInt64, buffer.len() / 8, buffer);
        let mut inputs = SmallVec::<[Column; 1]>::from([words(records)?]);
        let stride = entries.as_ref().map_or(0, |entries| entries.stride);
        if let Some(Entries { words: entries, .. }) = entries {
            inputs.push(words(entries)?);
            inputs.push(order.map_or_else(|| Ok(inputs[0].clone()), words)?);
            inputs.extend(origins);
        }
        let prepare = || {
            let batches = batches(self.outputs()).into_iter().enumerate();
            let keys = |batch| if batch == 0 { &self.keys[..] } else { &[] };
            Ok(batches
                .map(|(batch, outputs)| self.prepare(keys(batch), &outputs, (&layout, stride), &inputs, ordered))
                .collect())
        };
        let key = (&layout.fields, stride, ordered, device == Device::Cpu);
        let prepared = self.prepared.get(&key, prepare)?;
        let mut columns = prepared[0].run(&inputs, groups, device)?;
        for projection in &prepared[1..] {
            columns.extend(projection.run(&inputs, groups, device)?);
        }
        Ok(columns)
    }

    fn prepare(
        &self,
        keys: &[Shown],
        outputs: &[Output],
        (layout, stride): (&Layout, usize),
        inputs: &[Column],
        ordered: bool,
    ) -> Projection {
        let device = inputs[0].device();
        let mut builder = Builder::new(inputs.iter().take(ORIGINS).map(Shape::from));
        let group = if ordered { builder.moved(ORDER, None).form.lanes()[0] } else { builder.row() };
        let (record, stride) = (builder.address(RECORDS), builder.literal(stride as u64));
        let mut program = Finishing { finisher: self, layout, builder, group, stride, record };
        if inputs.len() > 1 {
            let (offset, one) = (program.entry(0), program.builder.constant(1u64));
            program.record = program.builder.map(row!(multiply_add), &[offset, one, record]);
        }
        let mut vectors: Vec<Vector> = keys.iter().map(|key| program.key(key)).collect();
        let laid_out =
            |builder: &mut Builder, vector| if device == Device::Cpu { builder.arrow_layout(vector) } else { vector };
        vectors = vectors.into_iter().map(|key| laid_out(&mut program.builder, key)).collect();
        for output in outputs {
            let mut fields = Vec::new();
            for recipe in output.recipes {
                let field = program.measure(recipe);
                fields.push(laid_out(&mut program.builder, field));
            }
            if output.names.is_empty() {
                vectors.extend(fields);
            } else {
                let form = program.builder.structure(fields);
                vectors.push(Vector { data_type: output.data_type(), form, valid: Lane::TRUE });
            }
        }
        Projection::new(program.builder, vectors)
    }
}

/// One result column: a measure, or a struct of several.
struct Output<'a> {
    names: &'a [&'a str],
    recipes: &'a [Recipe],
}

impl Output<'_> {
    fn data_type(&self) -> DataType {
        let field = |(name, recipe): (&&str, &Recipe)| Field::new(*name, recipe.data_type.clone(), true);
        match self.names {
            [] => self.recipes[0].data_type.clone(),
            names => DataType::Struct(names.iter().zip(self.recipes).map(field).collect()),
        }
    }
}

/// The outputs that share each program. Compile time grows much faster than a kernel's length, and batches of the
/// same statistics share one kernel.
fn batches(outputs: Vec<Output>) -> Vec<Vec<Output>> {
    const MOST_WEIGHT: usize = 12;
    let (mut batches, mut weight) = (vec![Vec::new()], 0);
    for output in outputs {
        let own = match output.recipes[0].formula {
            Formula::Variance { .. } => 8,
            Formula::FloatSum(_) | Formula::Mean { .. } => 2,
            _ => 1,
        };
        weight += own;
        if weight > MOST_WEIGHT {
            batches.push(Vec::new());
            weight = own;
        }
        batches.last_mut().expect("there is a batch").push(output);
    }
    batches
}

struct Finishing<'a> {
    finisher: &'a Finisher,
    layout: &'a Layout,
    builder: Builder,
    /// The index of this row's entry.
    group: Lane,
    stride: Lane,
    /// The address of its record.
    record: Lane,
}

impl Finishing<'_> {
    fn entry(&mut self, word: usize) -> Lane {
        let word = self.builder.constant(word as u64);
        let index = self.builder.map(row!(multiply_add), &[self.group, self.stride, word]);
        self.builder.moved(ENTRIES, Some(index)).form.lanes()[0]
    }

    fn kept(&mut self, Kept { pick, shift }: Kept, element: Type) -> Lane {
        let position = self.finisher.key_picks.iter().position(|picked| picked.id == pick.id);
        let mut word = self.entry(position.expect("the lane is picked") + 1);
        if shift > 0 {
            let shift = self.builder.constant(shift);
            word = self.builder.map(row!(shifted_down), &[word, shift]);
        }
        self.narrowed(word, element)
    }

    fn first_row(&mut self) -> Lane {
        self.kept(Kept { pick: ROW, shift: 0 }, Type::U64)
    }

    fn narrowed(&mut self, word: Lane, element: Type) -> Lane {
        match element {
            Type::Bool => self.builder.map(row!(is_set), &[word]),
            _ if element.bytes() == 8 => word.reinterpret(element),
            _ => self.builder.map(with_width!(element, T => row!(low_bits::<T>)), &[word]).reinterpret(element),
        }
    }

    fn key(&mut self, Shown { data_type, valid, inside }: &Shown) -> Vector {
        let form = match inside {
            Inside::FirstRow => return Vector::plain(DataType::UInt64, self.first_row(), Lane::TRUE),
            Inside::Fields(fields) => {
                let fields: Vec<_> = fields.iter().map(|field| self.key(field)).collect();
                self.builder.structure(fields)
            }
            Inside::Lanes(form, kept) => {
                let mut kept = kept.iter();
                match form.map(|lane| self.kept(*kept.next().expect("each lane is kept"), lane.element)) {
                    Form::Code(lane, Source::Input(input)) => Form::Code(lane, Source::Input(ORIGINS + input)),
                    form => form,
                }
            }
        };
        Vector {
            data_type: data_type.clone(),
            form,
            valid: valid.map_or(Lane::TRUE, |kept| self.kept(kept, Type::Bool)),
        }
    }

    fn best(&mut self, accumulator: usize) -> Option<Form> {
        let Finisher { key_picks, bests, .. } = self.finisher;
        let position = bests.iter().position(|&(index, _)| index == accumulator)?;
        let mut picks =
            key_picks.len() + bests[..position].iter().map(|(_, value)| value.lanes().len()).sum::<usize>()..;
        Some(bests[position].1.map(|lane| {
            let word = self.entry(picks.next().expect("the range is endless") + 1);
            self.narrowed(word, lane.element)
        }))
    }

    /// `powers` is 0 for integers, 1 for floats and 2 for their squares.
    fn locator(&mut self, accumulator: usize, powers: u32) -> Lane {
        self.builder.literal(statistics::locator(self.layout.fields[accumulator], -((powers * SUBNORMAL_BITS) as i32)))
    }

    fn count(&mut self, accumulator: usize) -> Lane {
        let locator = self.locator(accumulator, 0);
        self.builder.map(row!(count), &[self.record, locator])
    }

    fn is_counted(&mut self, accumulator: usize) -> Lane {
        let arguments = [self.count(accumulator), self.builder.constant(1u64)];
        self.builder.map(row!(reaches), &arguments)
    }

    fn measure(&mut self, Recipe { data_type, formula, at_least, all_of }: &Recipe) -> Vector {
        let mut valid = Lane::TRUE;
        if let Some((accumulator, least)) = *at_least {
            let arguments = [self.count(accumulator), self.builder.literal(least)];
            valid = self.builder.map(row!(reaches), &arguments);
        }
        if let Some(counts) = *all_of {
            let counts = counts.map(|accumulator| self.count(accumulator));
            let mut known = self.builder.map(row!(reaches), &counts);
            if let Formula::Decided { by, .. } = *formula {
                let is_decided = self.is_counted(by);
                known = self.builder.or(known, is_decided);
            }
            valid = self.builder.and(valid, known);
        }
        Vector { data_type: data_type.clone(), form: self.value(*formula, data_type, valid), valid }
    }

    fn value(&mut self, formula: Formula, data_type: &DataType, valid: Lane) -> Form {
        let (record, fields) = (self.record, &self.layout.fields);
        Form::Plain(match formula {
            Formula::Count(accumulator) => self.count(accumulator).reinterpret(Type::I64),
            Formula::IntegerSum(sum) => return self.integer_sum(sum, data_type, valid),
            Formula::FloatSum(sum) => {
                let arguments = [record, self.locator(sum, 1)];
                self.builder.map(row!(float_sum), &arguments)
            }
            Formula::Mean { sum, count, .. } if data_type.is_decimal() => {
                let count = self.count(count);
                return self.decimal_quotient(sum, count, data_type).0;
            }
            Formula::Mean { sum, count, float } => {
                let arguments = [record, self.locator(sum, float.into()), self.count(count)];
                self.builder.map(row!(mean), &arguments)
            }
            Formula::Variance { sum, squares, count, float, scale, ddof, root } => {
                let limbs = statistics::variance_limbs(fields[sum], fields[squares], scale);
                let totals = [record, self.locator(sum, float.into()), self.locator(squares, 2 * u32::from(float))];
                let count = self.count(count);
                let options = [self.builder.literal(ddof), self.builder.literal(i32::from(scale))];
                let arguments = [&totals[..], &[count], &options, &[self.builder.literal(limbs)]].concat();
                let function = if limbs as usize <= FEW { row!(variance::<FEW>) } else { row!(variance::<ALL>) };
                let variance = self.builder.map(function, &arguments);
                if root { self.builder.map(row!(square_root), &[variance]) } else { variance }
            }
            Formula::Ranked { rank, element, flip } => {
                let lane = self.ranked(rank, element, flip);
                if *data_type == DataType::Float16 { self.builder.map(row!(single_as_half), &[lane]) } else { lane }
            }
            Formula::Decided { by, verdict } => {
                let is_decided = self.is_counted(by);
                if verdict { is_decided } else { self.builder.not(is_decided) }
            }
            Formula::FirstRow => self.first_row(),
            Formula::Best(accumulator) => return self.best(accumulator).expect("the accumulator is a best"),
        })
    }

    fn integer_sum(&mut self, sum: usize, data_type: &DataType, valid: Lane) -> Form {
        let (form, outside) = if self.layout.fields[sum].len <= 4 {
            self.word_sum(sum, data_type)
        } else {
            let one = self.builder.constant(1u64);
            self.decimal_quotient(sum, one, data_type)
        };
        let outside = self.builder.and(outside, valid);
        self.builder.check(outside, Check::new(Error::Invalid, "sum: overflow in the result"));
        form
    }

    /// The value, and the rows where its type does not hold it.
    fn word_sum(&mut self, sum: usize, data_type: &DataType) -> (Form, Lane) {
        let bounds: [i128; 2] = match data_type {
            DataType::Int64 => [i64::MIN.into(), i64::MAX.into()],
            DataType::UInt64 => [0, u64::MAX.into()],
            _ => [1 - 10i128.pow(38), 10i128.pow(38) - 1],
        };
        let mut arguments = vec![self.record, self.locator(sum, 0)];
        arguments.extend(bounds.into_iter().flat_map(halves).map(|word| self.builder.constant(word)));
        let [low, high, outside] = self.builder.apply(row!(word_sum), &arguments);
        match Storage::of(data_type) {
            Ok(Storage::Fixed(element)) => (Form::Plain(low.reinterpret(element)), outside),
            _ => (Form::Wide([low, high]), outside),
        }
    }

    /// The value, and the rows where the widest decimal of its kind does not hold it.
    fn decimal_quotient(&mut self, sum: usize, count: Lane, data_type: &DataType) -> (Form, Lane) {
        let digits = if matches!(data_type, DataType::Decimal256(..)) { 76 } else { 38 };
        let (low, high) = i256::from_i128(10).wrapping_pow(digits).to_parts();
        let mut arguments = vec![self.record, self.locator(sum, 0), count];
        arguments.extend([low as i128, high].into_iter().flat_map(halves).map(|word| self.builder.constant(word)));
        let [a, b, c, d, outside] = self.builder.apply(row!(decimal_quotient), &arguments);
        let form = match data_type {
            DataType::Decimal32(..) => Form::Plain(self.narrowed(a, Type::I32)),
            DataType::Decimal64(..) | DataType::Decimal128(..=NARROW_DIGITS, _) => {
                Form::Plain(a.reinterpret(Type::I64))
            }
            DataType::Decimal128(..) => Form::Wide([a, b]),
            _ => Form::Quad([a, b, c, d]),
        };
        (form, outside)
    }

    fn ranked(&mut self, accumulator: usize, element: Type, flip: u64) -> Lane {
        let rank = self.best(accumulator).map(|value| value.lanes()[0]).unwrap_or_else(|| {
            let locator = self.locator(accumulator, 0);
            self.builder.map(row!(maximum), &[self.record, locator])
        });
        let function = match element {
            Type::Bool => row!(unrank_boolean),
            float if float.is_float() => with_float!(float, T => row!(unrank_float::<T>)),
            other => with_number!(other, T => row!(unrank::<T>)),
        };
        let flip = self.builder.constant(flip);
        self.builder.map(function, &[rank, flip])
    }
}

fn halves(number: i128) -> [u64; 2] {
    [number as u64, (number >> 64) as u64]
}

#[inline(always)]
fn shifted_down<M: Machine>(word: V<M, u64>, bits: V<M, u32>) -> V<M, u64> {
    word >> bits
}

/// The float16 that a float32 was made to lie like.
#[inline(always)]
fn single_as_half<M: Machine>(single: V<M, f32>) -> V<M, u16> {
    single.is_nan().select(0x7e00, single.bits::<u32>() >> 16).cast()
}

#[inline(always)]
fn multiply_add<M: Machine>(index: V<M, u64>, stride: V<M, u64>, start: V<M, u64>) -> V<M, u64> {
    index * stride + start
}

#[inline(always)]
fn reaches<M: Machine>(count: V<M, u64>, least: V<M, u64>) -> V<M, bool> {
    count.ge(least)
}

#[inline(always)]
fn is_set<M: Machine>(word: V<M, u64>) -> V<M, bool> {
    (word & 1).ne(0)
}

#[inline(always)]
fn low_bits<M: Machine, T: Number>(word: V<M, u64>) -> V<M, T> {
    word.cast()
}

#[inline(always)]
fn square_root<M: Machine>(variance: V<M, f64>) -> V<M, f64> {
    variance.sqrt().canonical()
}

#[inline(always)]
fn unrank<M: Machine, T: Number>(rank: V<M, u64>, flip: V<M, u64>) -> V<M, T> {
    from_ordered(rank ^ flip)
}

#[inline(always)]
fn unrank_float<M: Machine, T: Float>(rank: V<M, u64>, flip: V<M, u64>) -> V<M, T> {
    rank.eq(0).select(T::NAN, unrank::<M, T>(rank, flip))
}

#[inline(always)]
fn unrank_boolean<M: Machine>(rank: V<M, u64>, flip: V<M, u64>) -> V<M, bool> {
    is_set(rank ^ flip)
}
