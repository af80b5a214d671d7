//! Works out which accumulators the measures need, sharing them where they can.

use arrow_schema::DataType;
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::{Float, Machine, Number, Type, V, Wide, with_float, with_number};

use super::accumulator::{Accumulator, Term};
use super::finish::{Finisher, Formula, Recipe};
use super::keys::{KeyWord, Packing, SHORT_TEXT, TAILED_TEXT, own_text};
use super::shown::Shown;
use super::states::Merged;
use super::{Key, Measure, Statistic};
use crate::order::ordered;
use crate::primitives::{negated_if, to_double};
use crate::program::{Builder, Form, Lane, Vector};
use crate::row;

/// Stands for the number of a row, which a device knows without a program's help.
pub const ROW: Lane = Lane { id: u32::MAX, element: Type::U64 };

/// What a device does with each row.
#[derive(Clone, Hash)]
pub struct Reduction {
    pub live: Lane,
    /// The last of them are the tails of the strings.
    pub key_words: Vec<KeyWord>,
    /// Strings whose long values the key words only hash.
    pub key_texts: Vec<[Lane; 2]>,
    /// Their [words](Packing::text_words).
    pub text_words: Vec<Lane>,
    /// The longest string that the key words tell from all others.
    pub longest_exact: u64,
    /// Lanes kept from each group's first row, which may include [`ROW`].
    pub key_picks: Vec<Lane>,
    pub accumulators: Vec<Accumulator>,
}

impl Reduction {
    pub fn is_grouped(&self) -> bool {
        !self.key_words.is_empty()
    }

    /// The same with fewer key words, for as long as all strings are short.
    pub fn without_tails(&self) -> Option<Self> {
        let key_words = self.key_words[..self.key_words.len() - self.key_texts.len()].to_vec();
        (!self.key_texts.is_empty()).then(|| Self { key_words, longest_exact: SHORT_TEXT, ..self.clone() })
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

    /// The lanes of the key words.
    pub fn word_lanes(&self) -> impl Iterator<Item = Lane> {
        self.key_words.iter().map(|word| word.lane)
    }

    /// The lanes that tell a row's group.
    pub fn key_lanes(&self) -> impl Iterator<Item = Lane> {
        self.word_lanes().chain(self.key_texts.iter().flatten().copied())
    }

    /// The lanes that a row adds to its group.
    pub fn value_lanes(&self) -> impl Iterator<Item = Lane> {
        self.accumulators.iter().flat_map(Accumulator::lanes)
    }

    /// All the lanes that it reads.
    pub fn lanes(&self) -> Vec<Lane> {
        let picks = self.key_picks.iter().copied().filter(|&lane| lane != ROW);
        [self.live].into_iter().chain(self.key_lanes()).chain(picks).chain(self.value_lanes()).collect()
    }
}

pub fn plan(
    builder: &mut Builder,
    keys: Vec<Key>,
    recipes: impl FnOnce(&mut Planner) -> Result<Vec<Recipe>>,
    device: Device,
) -> Result<(Reduction, Finisher)> {
    let Packing { words: mut key_words, texts: key_texts, text_words, tails, leaves } =
        Packing::new(builder, &keys, true);
    key_words.extend(tails.into_iter().flatten().map(|lane| KeyWord { lane, bits: 64 }));
    let mut leaves = leaves.into_iter();
    let keys: Vec<Shown> = keys.into_iter().map(|key| Shown::new(builder, key, &mut leaves)).collect();
    let mut key_picks: Vec<Lane> = Vec::new();
    for lane in keys.iter().flat_map(Shown::picks).chain(key_texts.iter().flatten().copied()) {
        if key_picks.iter().all(|known| known.id != lane.id) {
            key_picks.push(lane);
        }
    }
    let reduction = Reduction {
        live: builder.live(),
        key_words,
        key_texts,
        text_words,
        longest_exact: TAILED_TEXT,
        key_picks,
        accumulators: Vec::new(),
    };
    let wide_atomics = matches!(device, Device::Gpu(gpu) if gpu.target().wide_atomics) || device == Device::Cpu;
    let mut planner = Planner { builder, reduction, merged: Vec::new(), wide_atomics };
    let recipes = recipes(&mut planner)?;
    let finisher = Finisher::new(&planner.reduction, keys, recipes, planner.merged);
    Ok((planner.reduction, finisher))
}

pub struct Planner<'a> {
    builder: &'a mut Builder,
    reduction: Reduction,
    pub merged: Vec<Merged>,
    wide_atomics: bool,
}

impl Planner<'_> {
    pub fn accumulate(&mut self, accumulator: Accumulator) -> usize {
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

    pub fn count(&mut self, valid: Lane) -> usize {
        let counted = self.counted(valid);
        self.accumulate(Accumulator::Count(counted))
    }

    pub fn recipe(&mut self, Measure { statistic, input, skip_nulls, min_count }: Measure) -> Result<Recipe> {
        let no_kernel = || Error::NotImplemented(format!("there is no kernel for input of type {}", input.data_type));
        let data_type = statistic.result_type(&input.data_type).ok_or_else(no_kernel)?;
        let (float, nullable) = (input.data_type.is_floating(), input.valid != Lane::TRUE);
        let is_greatest = statistic == Statistic::Max;
        let (formula, least) = match statistic {
            Statistic::Count => (Formula::Count(self.count(input.valid)), 0),
            Statistic::Min | Statistic::Max => (self.extreme(&input, is_greatest), 1),
            Statistic::Sum if float => (Formula::FloatSum(self.sum(&input)), 0),
            Statistic::Sum => (Formula::IntegerSum(self.sum(&input)), 0),
            Statistic::Mean => (
                Formula::Mean { sum: self.sum(&input), count: self.count(input.valid), float },
                data_type.is_decimal().into(),
            ),
            Statistic::Variance { ddof } | Statistic::Stddev { ddof } => {
                let (sum, squares, count) = (self.sum(&input), self.squares(&input), self.count(input.valid));
                let (scale, root) = (scale(&input.data_type), matches!(statistic, Statistic::Stddev { .. }));
                (
                    Formula::Variance { sum, squares, count, float, scale, ddof, root },
                    ddof.saturating_add(1).max(1) as u64,
                )
            }
            Statistic::Any | Statistic::All => {
                let (value, verdict) = (input.form.lanes()[0], statistic == Statistic::Any);
                let decides = if verdict { value } else { self.builder.not(value) };
                let decides = self.builder.and(decides, input.valid);
                (Formula::Decided { by: self.count(decides), verdict }, 0)
            }
        };
        let least = least.max(min_count.into());
        // A group has at least one row.
        let certain = u64::from(self.reduction.is_grouped() && !nullable);
        let at_least = (least > certain).then(|| self.count(input.valid));
        let all_of = (nullable && !skip_nulls).then(|| [self.count(input.valid), self.count(Lane::TRUE)]);
        Ok(Recipe { data_type, formula, least, skip_nulls, is_greatest, at_least, all_of })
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
            Form::Quad([a, b, c, high]) => words(&[a, b, c, high.reinterpret(Type::I64)], &[0, 2, 4, 6]),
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
            Form::Wide(lanes) => words(&self.builder.apply::<6>(row!(wide_square), &lanes), &[0, 2, 2, 4, 4, 6]),
            form => {
                let (magnitude, mut terms) = (self.builder.apply::<4>(row!(quad_magnitude), &form.lanes()), Vec::new());
                for (a, b) in (0..4).flat_map(|a| (0..4).map(move |b| (a.min(b), a.max(b)))) {
                    let product = self.builder.apply::<2>(row!(unsigned_product), &[magnitude[a], magnitude[b]]);
                    terms.extend((a + b..).zip(product).map(|(word, lane)| Term { lane, limb: 2 * word as u32 }));
                }
                Accumulator::Sum(terms)
            }
        };
        self.accumulate(accumulator)
    }

    pub fn extreme(&mut self, input: &Vector, greatest: bool) -> Formula {
        let candidate = self.counted(input.valid);
        let lane = match input.form {
            Form::Plain(lane) if input.data_type == DataType::Float16 => {
                self.builder.map(row!(half_as_single), &[lane])
            }
            Form::Plain(lane) => lane,
            form => {
                let value = match form {
                    Form::Text(text) => Form::Text(own_text(self.builder, text, input.valid)),
                    _ => form,
                };
                return Formula::Best(self.accumulate(Accumulator::Best { value, candidate, greatest }));
            }
        };
        if self.reduction.is_grouped() && !greatest && input.valid == Lane::TRUE && lane == self.builder.row() {
            self.reduction.key_picks.push(ROW);
            return Formula::FirstRow;
        }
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

fn scale(data_type: &DataType) -> i8 {
    use DataType as D;
    match *data_type {
        D::Decimal32(_, scale) | D::Decimal64(_, scale) | D::Decimal128(_, scale) | D::Decimal256(_, scale) => scale,
        _ => 0,
    }
}

fn words(lanes: &[Lane], limbs: &[u32]) -> Accumulator {
    Accumulator::Sum(lanes.iter().zip(limbs).map(|(&lane, &limb)| Term { lane, limb }).collect())
}

/// A float32 that lies among others as the float16 with these bits does.
#[inline(always)]
fn half_as_single<M: Machine>(bits: V<M, u16>) -> V<M, f32> {
    (bits & 0x7fff).gt(0x7c00).select(f32::NAN.to_bits(), bits.cast::<u32>() << 16).bits()
}

#[inline(always)]
fn quad_magnitude<M: Machine>(low: Wide<M>, high: Wide<M>) -> (Wide<M>, Wide<M>) {
    negated_if(high.is_negative(), low, high)
}

#[inline(always)]
fn unsigned_product<M: Machine>(a: V<M, u64>, b: V<M, u64>) -> Wide<M> {
    Wide::unsigned_product(a, b)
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
