//! The steps that read one group's entry and record, and round its totals into values.

use arrow_buffer::i256;
use arrow_schema::DataType;
use twinarrow_column::{NARROW_DIGITS, Storage};
use twinarrow_device::Error;
use twinarrow_ir::{Float, Machine, Number, Type, V, with_float, with_number, with_width};

use super::accumulator::SUBNORMAL_BITS;
use super::finish::{ENTRIES, Finisher, Formula, ORDER, ORIGINS, RECORDS, Recipe};
use super::layout::{Field, Layout};
use super::plan::ROW;
use super::shown::{Inside, Kept, Shown};
use super::states::Merged;
use super::statistics::{self, count, decimal_quotient, float_sum, maximum, mean, variance, word_sum};
use crate::order::from_ordered;
use crate::program::{Builder, Check, Form, Lane, Source, Vector};
use crate::row;

/// Words that serve for a sum of values within a few dozen decades of each other, and of any. A GPU thread pays for all.
const FEW: usize = 10;
const ALL: usize = 42;

pub struct Finishing<'a> {
    finisher: &'a Finisher,
    pub layout: &'a Layout,
    pub builder: Builder,
    /// The index of this row's entry.
    group: Lane,
    stride: Lane,
    /// The address of its record.
    pub record: Lane,
}

impl<'a> Finishing<'a> {
    /// Entries have `stride` words, and with none there is one record. If `ordered`, rows follow the order.
    pub fn new(finisher: &'a Finisher, layout: &'a Layout, mut builder: Builder, stride: usize, ordered: bool) -> Self {
        let group = if ordered { builder.moved(ORDER, None).form.lanes()[0] } else { builder.row() };
        let (record, words) = (builder.address(RECORDS), builder.literal(stride as u64));
        let mut program = Self { finisher, layout, builder, group, stride: words, record };
        if stride > 0 {
            let (offset, one) = (program.entry(0), program.builder.constant(1u64));
            program.record = program.builder.map(row!(multiply_add), &[offset, one, record]);
        }
        program
    }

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

    pub fn key(&mut self, Shown { data_type, valid, inside }: &Shown) -> Vector {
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

    pub fn merged(&self, accumulator: usize) -> Option<&'a Merged> {
        self.finisher.merged.iter().find(|merged| merged.accumulator == accumulator)
    }

    pub fn field(&self, accumulator: usize) -> Field {
        let field = self.layout.fields[accumulator];
        let merged = |Merged { limbs, .. }: &Merged| Field {
            len: limbs.len() as u32,
            first_limb: limbs.start,
            starts: 1,
            ..field
        };
        self.merged(accumulator).map_or(field, merged)
    }

    /// `powers` is 0 for integers, 1 for floats and 2 for their squares.
    pub fn locator(&mut self, accumulator: usize, powers: u32) -> Lane {
        let (exponent, has_flags) = (powers * SUBNORMAL_BITS, powers > 0 && self.merged(accumulator).is_none());
        self.builder.literal(statistics::locator(self.field(accumulator), -(exponent as i32), has_flags))
    }

    pub fn count(&mut self, accumulator: usize) -> Lane {
        let locator = self.locator(accumulator, 0);
        self.builder.map(row!(count), &[self.record, locator])
    }

    pub fn is_counted(&mut self, accumulator: usize) -> Lane {
        let arguments = [self.count(accumulator), self.builder.constant(1u64)];
        self.builder.map(row!(reaches), &arguments)
    }

    pub fn measure(&mut self, Recipe { data_type, formula, least, at_least, all_of, .. }: &Recipe) -> Vector {
        let mut valid = Lane::TRUE;
        if let Some(accumulator) = *at_least {
            let arguments = [self.count(accumulator), self.builder.literal(*least)];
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
        let record = self.record;
        let lane = match formula {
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
                let [words, room] = statistics::variance_words(self.field(sum), self.field(squares), scale);
                let totals = [record, self.locator(sum, float.into()), self.locator(squares, 2 * u32::from(float))];
                let count = self.count(count);
                let options = [self.builder.literal(ddof), self.builder.literal(i32::from(scale))];
                let arguments = [&totals[..], &[count], &options, &[self.builder.literal(words)]].concat();
                let function = if room as usize <= FEW {
                    row!(variance::<FEW, { 2 * FEW }>)
                } else {
                    row!(variance::<ALL, { 2 * ALL }>)
                };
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
        };
        Form::Plain(self.with_specials(formula, lane))
    }

    fn integer_sum(&mut self, sum: usize, data_type: &DataType, valid: Lane) -> Form {
        let (form, outside) = if self.field(sum).len <= 4 {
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
