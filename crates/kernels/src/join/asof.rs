//! As-of joins: among the build rows with equal keys, the one whose value lies next to the probe's.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::{Machine, Type, V};

use super::bisect::Words;
use super::columns::{Pair, builder_over, from_words, number};
use super::index::Build;
use super::keys::{is_below, parameter};
use super::{ABSENT, Index, Need};
use crate::order::{from_ordered, ordered};
use crate::program::{Builder, Form, Lane, Source, Vector};
use crate::{Projection, row};

/// Where an as-of join looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// The last row whose value is not greater.
    Backward,
    /// The first row whose value is not less.
    Forward,
    /// The last of the rows whose value is closest.
    Nearest,
}

/// How far apart the values of an as-of match may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// In the units in which the values are stored.
    Integer(u64),
    /// Rounded down for values that are not floats.
    Float(f64),
}

/// Which build row an as-of join takes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Asof {
    pub direction: Direction,
    pub tolerance: Option<Tolerance>,
    /// Whether a row with the very same value counts.
    pub allows_equal: bool,
}

/// The as-of part of a [`Layout`](super::Layout).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Nearby {
    data_type: DataType,
    direction: Direction,
    allows_equal: bool,
    words: Words,
    tolerance: Option<usize>,
}

impl Index {
    /// An index whose probes give `by` keys and then a value of `on`, and find at most one row. Nulls and NaNs in
    /// `on` match nothing. Neither side need be in order.
    pub fn asof(by: &[Column], on: &Column, asof: Asof, nulls_match: bool, device: Device) -> Result<Self> {
        let (inputs, rows) = ([on.to(device)?], on.len());
        let mut builder = builder_over(&inputs);
        let on = builder.decoded(Source::Input(0), None);
        let words = word(&mut builder, &on)?;
        let words = Projection::new(builder, vec![words]).run(&inputs, rows, device)?.remove(0);
        let mut index = Build::new(by, Some(&words), rows, nulls_match, device)?.index(Need::Rows)?;
        let words = Words::new(&mut index, words)?;
        let tolerance = asof.tolerance.map(|tolerance| from_words(vec![tolerance.word(&on.data_type)?], device));
        index.layout.nearby = Some(Nearby {
            data_type: on.data_type,
            direction: asof.direction,
            allows_equal: asof.allows_equal,
            words,
            tolerance: tolerance.transpose()?.map(|tolerance| index.add(tolerance)),
        });
        Ok(index)
    }
}

impl Tolerance {
    /// The greatest distance allowed between values of a type. Floats that are not negative order as their bits do.
    fn word(self, data_type: &DataType) -> Result<u64> {
        Ok(match self {
            Self::Float(limit) if limit.is_nan() || limit < 0.0 => {
                return Err(Error::Invalid(format!("the tolerance of an as-of join cannot be {limit}")));
            }
            Self::Float(limit) if data_type.is_floating() => limit.abs().to_bits(),
            Self::Integer(limit) if data_type.is_floating() => (limit as f64).to_bits(),
            Self::Float(limit) => limit as u64,
            Self::Integer(limit) => limit,
        })
    }
}

/// Words that order as the values do, and are null for NaN.
fn word(builder: &mut Builder, on: &Vector) -> Result<Vector> {
    let (word, is_number) = match (on.form, &on.data_type) {
        (Form::Plain(lane), DataType::Float32 | DataType::Float64) => {
            let lane = if lane.element == Type::F32 { builder.map(row!(doubled), &[lane]) } else { lane };
            builder.apply::<2>(row!(float_word), &[lane]).into()
        }
        (Form::Plain(lane), data_type) if !matches!(data_type, DataType::Float16 | DataType::Interval(_)) => {
            let lane = builder.widen(lane);
            (if lane.element.is_signed() { builder.map(row!(ordered::<i64>), &[lane]) } else { lane }, Lane::TRUE)
        }
        (_, data_type) => {
            return Err(Error::NotImplemented(format!("as-of joins on values of type {data_type} are not supported")));
        }
    };
    Ok(Vector::plain(DataType::UInt64, word, builder.and(on.valid, is_number)))
}

impl Nearby {
    /// The place of each row's match within its `run` of the order, or else [`ABSENT`].
    pub fn search(&self, builder: &mut Builder, first: usize, run: [Lane; 2], on: &Vector) -> Result<Lane> {
        if on.data_type != self.data_type {
            let (left, right) = (&on.data_type, &self.data_type);
            return Err(Error::Invalid(format!("cannot join a key of type {left} to one of type {right}")));
        }
        let (on, words) = (word(builder, on)?, Source::Input(first + self.words.words));
        let (own, absent) = (on.form.lanes()[0], builder.constant(ABSENT));
        let around = |builder: &mut Builder, word, or_equal| self.words.around(builder, first, run, word, or_equal);
        let distance = |builder: &mut Builder, place: Lane| {
            let theirs = number(builder, words, Some(place));
            let function = if self.data_type.is_floating() { row!(float_distance) } else { row!(integer_distance) };
            builder.map(function, &[own, theirs])
        };
        let place = match self.direction {
            Direction::Backward => around(builder, own, self.allows_equal)[0],
            Direction::Forward => around(builder, own, !self.allows_equal)[1],
            Direction::Nearest => {
                let (below, above) = (around(builder, own, self.allows_equal)[0], around(builder, own, true)[1]);
                let next_word = number(builder, words, Some(above));
                let last_above = around(builder, next_word, true)[0];
                let [down, up] = [below, above].map(|place| distance(builder, place));
                builder.map(row!(nearer), &[below, down, above, up, last_above])
            }
        };
        let place = builder.select(on.valid, place, absent);
        Ok(self.tolerance.map_or(place, |tolerance| {
            let arguments = [parameter(builder, Source::Input(first + tolerance), 0), distance(builder, place)];
            let is_too_far = builder.map(row!(is_below), &arguments);
            builder.select(is_too_far, absent, place)
        }))
    }
}

#[inline(always)]
fn doubled<M: Machine>(value: V<M, f32>) -> V<M, f64> {
    value.cast()
}

#[inline(always)]
fn float_word<M: Machine>(value: V<M, f64>) -> (V<M, u64>, V<M, bool>) {
    (ordered(value.eq(0.0).select(0.0, value)), !value.is_nan())
}

#[inline(always)]
fn integer_distance<M: Machine>(a: V<M, u64>, b: V<M, u64>) -> V<M, u64> {
    a.max(b) - a.min(b)
}

#[inline(always)]
fn float_distance<M: Machine>(a: V<M, u64>, b: V<M, u64>) -> V<M, u64> {
    // Equal infinities are no distance apart.
    a.eq(b).select(0, (from_ordered::<M, f64>(a) - from_ordered::<M, f64>(b)).abs().bits::<u64>())
}

#[inline(always)]
fn nearer<M: Machine>((below, down): Pair<M>, (above, up): Pair<M>, last_above: V<M, u64>) -> V<M, u64> {
    (above.ne(ABSENT) & (below.eq(ABSENT) | up.le(down))).select(last_above, below)
}
