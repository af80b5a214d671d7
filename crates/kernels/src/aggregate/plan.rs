//! Works out which accumulators the measures need, sharing them where they can.

use arrow_schema::DataType;
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::{Float, Machine, Number, Type, V, Wide, with_float, with_number};

use super::accumulator::{Accumulator, Term};
use super::finish::{Finisher, Formula, Recipe};
use super::keys::{KeyWord, own_text, pack};
use super::{Key, Measure, Statistic};
use crate::order::ordered;
use crate::program::{Builder, Form, Lane, Vector};
use crate::row;

/// What a device does with each row.
#[derive(Hash)]
pub struct Reduction {
    pub live: Lane,
    pub key_words: Vec<KeyWord>,
    /// Strings whose long values the key words only hash.
    pub key_texts: Vec<[Lane; 2]>,
    /// Lanes kept from each group's first row.
    pub key_picks: Vec<Lane>,
    pub accumulators: Vec<Accumulator>,
}

impl Reduction {
    pub fn is_grouped(&self) -> bool {
        !self.key_words.is_empty()
    }

    /// The values of the [`Accumulator::Best`]s, each with its index.
    pub fn bests(&self) -> impl Iterator<Item = (usize, Form)> {
        self.accumulators.iter().enumerate().filter_map(|(index, accumulator)| match accumulator {
            Accumulator::Best { value, .. } => Some((index, *value)),
            _ => None,
        })
    }

    /// How many lanes a group keeps: the key picks, then the values of the bests.
    pub fn picks(&self) -> usize {
        self.key_picks.len() + self.bests().map(|(_, value)| value.lanes().len()).sum::<usize>()
    }

    /// The lanes that tell a row's group.
    pub fn key_lanes(&self) -> impl Iterator<Item = Lane> {
        self.key_words.iter().map(|word| word.lane).chain(self.key_texts.iter().flatten().copied())
    }

    /// The lanes that a row adds to its group.
    pub fn value_lanes(&self) -> impl Iterator<Item = Lane> {
        self.accumulators.iter().flat_map(Accumulator::lanes)
    }

    /// All the lanes that it reads.
    pub fn lanes(&self) -> Vec<Lane> {
        let picks = self.key_picks.iter().copied();
        [self.live].into_iter().chain(self.key_lanes()).chain(picks).chain(self.value_lanes()).collect()
    }
}

pub fn plan(
    builder: &mut Builder,
    keys: Vec<Key>,
    measures: Vec<Measure>,
    device: Device,
) -> Result<(Reduction, Finisher)> {
    let (key_words, key_texts) = pack(builder, &keys);
    let shown = |Key { decoded, moved }| if matches!(moved.form, Form::Code(..)) { moved } else { decoded };
    let keys: Vec<Vector> = keys.into_iter().map(shown).map(|key| emptied_where_null(builder, key)).collect();
    let mut key_picks: Vec<Lane> = Vec::new();
    let lanes = keys.iter().flat_map(|key| key.form.lanes().into_iter().chain([key.valid]));
    for lane in lanes.chain(key_texts.iter().flatten().copied()) {
        if lane != Lane::TRUE && !key_picks.contains(&lane) {
            key_picks.push(lane);
        }
    }
    let reduction = Reduction { live: builder.live(), key_words, key_texts, key_picks, accumulators: Vec::new() };
    let wide_atomics = matches!(device, Device::Gpu(gpu) if gpu.target().wide_atomics) || device == Device::Cpu;
    let mut planner = Planner { builder, reduction, wide_atomics };
    let recipes = measures.into_iter().map(|measure| planner.recipe(measure)).collect::<Result<_>>()?;
    let finisher = Finisher::new(&planner.reduction, keys, recipes);
    Ok((planner.reduction, finisher))
}

fn emptied_where_null(builder: &mut Builder, key: Vector) -> Vector {
    match key.form {
        Form::Text(text) => Vector { form: Form::Text(own_text(builder, text, key.valid)), ..key },
        _ => key,
    }
}

struct Planner<'a> {
    builder: &'a mut Builder,
    reduction: Reduction,
    wide_atomics: bool,
}

impl Planner<'_> {
    fn accumulate(&mut self, accumulator: Accumulator) -> usize {
        let known = &mut self.reduction.accumulators;
        known.iter().position(|other| *other == accumulator).unwrap_or_else(|| {
            known.push(accumulator);
            known.len() - 1
        })
    }

    /// The rows that count. Grouping skips dropped rows by itself, and a whole column relies on their being zeros.
    fn counted(&mut self, valid: Lane) -> Lane {
        if self.reduction.is_grouped() { valid } else { self.builder.and(valid, self.reduction.live) }
    }

    fn count(&mut self, valid: Lane) -> usize {
        let counted = self.counted(valid);
        self.accumulate(Accumulator::Count(counted))
    }

    fn recipe(&mut self, Measure { statistic, input, skip_nulls, min_count }: Measure) -> Result<Recipe> {
        use DataType as D;
        let summable = input.data_type.is_numeric() || matches!(input.data_type, D::Boolean | D::Null);
        let float = input.data_type.is_floating();
        let (data_type, formula) = match (statistic, &input.data_type) {
            (Statistic::Count, _) => {
                let formula = Formula::Count(self.count(input.valid));
                return Ok(Recipe { data_type: D::Int64, formula, at_least: None, all_of: None });
            }
            (Statistic::Min | Statistic::Max, data_type) => {
                (data_type.clone(), self.extreme(&input, statistic == Statistic::Max))
            }
            (Statistic::Sum, _) if float => (D::Float64, Formula::FloatSum(self.sum(&input))),
            (Statistic::Sum, data_type) if summable => {
                let data_type = match *data_type {
                    D::Decimal128(_, scale) => D::Decimal128(38, scale),
                    _ if data_type.is_unsigned_integer() || *data_type == D::Boolean => D::UInt64,
                    _ => D::Int64,
                };
                (data_type, Formula::IntegerSum(self.sum(&input)))
            }
            (Statistic::Mean, data_type) if summable => {
                let data_type = if matches!(data_type, D::Decimal128(..)) { data_type.clone() } else { D::Float64 };
                (data_type, Formula::Mean { sum: self.sum(&input), count: self.count(input.valid), float })
            }
            (Statistic::Variance { ddof } | Statistic::Stddev { ddof }, data_type) if data_type.is_numeric() => {
                let scale = if let D::Decimal128(_, scale) = data_type { *scale } else { 0 };
                let (sum, squares, count) = (self.sum(&input), self.squares(&input), self.count(input.valid));
                let root = matches!(statistic, Statistic::Stddev { .. });
                (D::Float64, Formula::Variance { sum, squares, count, float, scale, ddof, root })
            }
            (_, data_type) => {
                return Err(Error::NotImplemented(format!("there is no kernel for input of type {data_type}")));
            }
        };
        let least = match (statistic, &data_type) {
            (Statistic::Variance { ddof } | Statistic::Stddev { ddof }, _) => ddof.saturating_add(1).max(1) as u64,
            (Statistic::Min | Statistic::Max, _) | (Statistic::Mean, D::Decimal128(..)) => 1,
            _ => 0,
        };
        let (least, nullable) = (least.max(min_count.into()), input.valid != Lane::TRUE);
        // A group has at least one row.
        let certain = u64::from(self.reduction.is_grouped() && !nullable);
        let at_least = (least > certain).then(|| (self.count(input.valid), least));
        let all_of = (nullable && !skip_nulls).then(|| [self.count(input.valid), self.count(Lane::TRUE)]);
        Ok(Recipe { data_type, formula, at_least, all_of })
    }

    /// The input's lanes as words or a double, with zeros in the rows that do not count.
    fn summand(&mut self, input: &Vector) -> Form {
        let counted = self.counted(input.valid);
        let builder = &mut *self.builder;
        input.form.map(|lane| match (builder.or_zero(counted, lane), lane.element) {
            (lane, Type::F32) => builder.map(row!(to_double), &[lane]),
            (lane, Type::F64) => lane,
            (lane, _) => builder.widen(lane),
        })
    }

    fn sum(&mut self, input: &Vector) -> usize {
        if let Form::Plain(lane @ Lane { element: Type::Bool, .. }) = input.form {
            let ones = self.builder.and(lane, input.valid);
            return self.count(ones);
        }
        let accumulator = match self.summand(input) {
            Form::Plain(lane) if lane.element == Type::F64 => Accumulator::FloatSum { lane, squared: false },
            Form::Wide([low, high]) => words(&[low, high.reinterpret(Type::I64)], &[0, 2]),
            form => words(&form.lanes(), &[0]),
        };
        self.accumulate(accumulator)
    }

    fn squares(&mut self, input: &Vector) -> usize {
        let small = matches!(input.form, Form::Plain(lane) if lane.element.bytes() <= 4);
        let accumulator = match self.summand(input) {
            Form::Plain(lane) if lane.element == Type::F64 => Accumulator::FloatSum { lane, squared: true },
            Form::Plain(lane) => {
                let function = if lane.element.is_signed() { row!(signed_square) } else { row!(unsigned_square) };
                words(&self.builder.apply::<2>(function, &[lane]), if small { &[0] } else { &[0, 2] })
            }
            form => words(&self.builder.apply::<6>(row!(wide_square), &form.lanes()), &[0, 2, 2, 4, 4, 6]),
        };
        self.accumulate(accumulator)
    }

    fn extreme(&mut self, input: &Vector, greatest: bool) -> Formula {
        let candidate = self.counted(input.valid);
        let Form::Plain(lane) = input.form else {
            let value = emptied_where_null(self.builder, input.clone()).form;
            return Formula::Best(self.accumulate(Accumulator::Best { value, candidate, greatest }));
        };
        let element = lane.element;
        let number = if element == Type::Bool { self.builder.widen(lane).reinterpret(Type::U64) } else { lane };
        let flip = if greatest { 0 } else { u64::MAX >> (64 - 8 * element.bytes()) };
        let function = match number.element {
            float if float.is_float() => with_float!(float, T => row!(float_rank::<T>)),
            other => with_number!(other, T => row!(rank::<T>)),
        };
        let flip_lane = self.builder.constant(flip);
        let rank = self.builder.map(function, &[number, flip_lane]);
        let narrow = element.bytes() <= 4;
        let accumulator = if narrow || self.wide_atomics {
            Accumulator::Max { lane: self.builder.or_zero(candidate, rank), narrow }
        } else {
            Accumulator::Best { value: Form::Plain(rank), candidate, greatest: true }
        };
        Formula::Ranked { rank: self.accumulate(accumulator), element, flip }
    }
}

fn words(lanes: &[Lane], limbs: &[u32]) -> Accumulator {
    Accumulator::Sum(lanes.iter().zip(limbs).map(|(&lane, &limb)| Term { lane, limb }).collect())
}

#[inline(always)]
fn to_double<M: Machine>(value: V<M, f32>) -> V<M, f64> {
    value.cast()
}

#[inline(always)]
fn unsigned_square<M: Machine>(value: V<M, u64>) -> Wide<M> {
    Wide::unsigned_product(value, value)
}

#[inline(always)]
fn signed_square<M: Machine>(value: V<M, i64>) -> Wide<M> {
    Wide::product(value, value)
}

/// The three partial products, worth 1, 2^64 and 2^128.
#[inline(always)]
fn wide_square<M: Machine>(value: Wide<M>) -> (Wide<M>, Wide<M>, Wide<M>) {
    let Wide { low, high } = value.abs();
    (unsigned_square(low), Wide::unsigned_product(low, high << 1), unsigned_square(high))
}

/// A word that is greater for a better value.
#[inline(always)]
fn rank<M: Machine, T: Number>(value: V<M, T>, flip: V<M, u64>) -> V<M, u64> {
    ordered(value) ^ flip
}

/// NaN has rank zero, which no other float has.
#[inline(always)]
fn float_rank<M: Machine, T: Float>(value: V<M, T>, flip: V<M, u64>) -> V<M, u64> {
    value.is_nan().select(0, rank(value, flip))
}
