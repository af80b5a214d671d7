//! As-of joins: among the build rows with equal keys, the one whose value lies next to the probe's.

use arrow_buffer::i256;
use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::{Machine, Type, V};

use super::bisect::Words;
use super::build::Build;
use super::columns::{Pair, decoded, measure, number, project};
use super::keys::{check_types, parameter};
use super::sorted::{Fields, arrange};
use super::{ABSENT, Index, Need};
use crate::order::{from_ordered, ordered};
use crate::primitives::{is_below, to_double};
use crate::program::{Builder, Form, Lane, Shapes, Source, Vector};
use crate::sort::column_of;
use crate::{row, selection};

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
    /// In the units in which the values are stored. It is not negative.
    Integer(i256),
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
    values: Values,
    /// The part that has the words of the greatest distance.
    tolerance: Option<usize>,
}

/// The parts that hold the build side's values, in the order of the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Values {
    Narrow(Words),
    /// The first of the columns of strings, or of decimals that take several words.
    Wide(usize),
}

impl Index {
    /// An index whose probes give `by` keys and then a value of `on`, and find at most one row. Nulls and NaNs in
    /// `on` match nothing. Neither side need be in order.
    pub fn asof(by: &[Column], on: &Column, asof: Asof, nulls_match: bool, device: Device) -> Result<Self> {
        let (inputs, rows) = ([on.to(device)?], on.len());
        let mut builder = Shapes(&inputs).builder();
        let on = builder.decoded(Source::Input(0), None);
        let width = fields(&mut builder, &on)?.0.words.len();
        if width == 0 && (asof.direction == Direction::Nearest || asof.tolerance.is_some()) {
            let cause = "strings have no distance, so an as-of join on them takes no tolerance and has no nearest row";
            return Err(Error::Type(cause.into()));
        }
        let build = |within| Build::new(by, within, rows, nulls_match, device)?.index(Need::Rows);
        let mut columns = project(&(), (&inputs, rows, device), |(), builder| {
            let on = builder.decoded(Source::Input(0), None);
            let (fields, valid) = fields(builder, &on)?;
            Ok(fields.vectors().into_iter().map(|field| Vector { valid, ..field }).collect())
        })?;
        let (mut index, values);
        if width == 1 {
            index = build((!ascends(&columns[0])?).then(|| &columns[0]))?;
            if let Some(order) = index.layout.order {
                columns = selection::take(&columns, &index.parts[order])?;
            }
            values = Values::Narrow(Words::new(&mut index, columns.remove(0))?);
        } else {
            index = build(Some(&inputs[0]))?;
            let order = &index.parts[index.layout.order.expect("sorted rows have an order")];
            columns = arrange(&columns, order)?;
            values = Values::Wide(index.parts.len());
            index.parts.extend(columns);
        }
        let mut tolerance = None;
        if let Some(limit) = asof.tolerance {
            let words = limit.words(&on.data_type, width)?;
            tolerance = Some(index.add(column_of(DataType::UInt64, words, device)?));
        }
        let Asof { direction, allows_equal, .. } = asof;
        index.layout.nearby = Some(Nearby { data_type: on.data_type, direction, allows_equal, values, tolerance });
        Ok(index)
    }
}

/// Whether there are several words, all in order and none of them null.
fn ascends(words: &Column) -> Result<bool> {
    let Some(rows @ 1..) = words.len().checked_sub(1) else { return Ok(false) };
    let inputs = [words.slice(0, rows), words.slice(1, rows)];
    let in_order = measure(&(), (&inputs, rows, words.device()), |(), builder| {
        let [one, next]: [Vector; 2] = decoded(builder, 2).try_into().expect("there are two inputs");
        let descends = builder.map(row!(is_below), &[next.form.lanes()[0], one.form.lanes()[0]]);
        let valid = builder.and(one.valid, next.valid);
        Ok((builder.and_not(valid, descends), Vec::new()))
    })?;
    Ok(in_order == [rows as u64])
}

impl Tolerance {
    /// The greatest distance allowed between values of a type, most significant word first. Floats that are not
    /// negative order as their bits do.
    fn words(self, data_type: &DataType, count: usize) -> Result<Vec<u64>> {
        let limit = match self {
            Self::Float(limit) if limit.is_nan() || limit < 0.0 => {
                return Err(Error::Invalid(format!("the tolerance of an as-of join cannot be {limit}")));
            }
            Self::Float(limit) if data_type.is_floating() => return Ok(vec![limit.abs().to_bits()]),
            Self::Integer(limit) if data_type.is_floating() => {
                return Ok(vec![limit.to_i128().map_or(f64::INFINITY, |limit| limit as f64).to_bits()]);
            }
            Self::Float(limit) => i256::from_f64(limit).unwrap_or(i256::MAX),
            Self::Integer(limit) => limit,
        };
        let bytes = limit.to_be_bytes();
        let (beyond, within) = bytes.split_at(bytes.len() - 8 * count);
        let saturated = if beyond.iter().any(|&byte| byte != 0) { u64::MAX } else { 0 };
        Ok(within.as_chunks().0.iter().map(|&word| u64::from_be_bytes(word) | saturated).collect())
    }
}

/// Fields that order as the values do, and the rows that are neither null nor NaN.
fn fields(builder: &mut Builder, on: &Vector) -> Result<(Fields, Lane)> {
    let (mut words, mut texts, mut valid) = (Vec::new(), Vec::new(), on.valid);
    match (on.form, &on.data_type) {
        (Form::Plain(lane), DataType::Float32 | DataType::Float64) => {
            let lane = if lane.element == Type::F32 { builder.map(row!(to_double), &[lane]) } else { lane };
            let [word, is_number] = builder.apply(row!(float_word), &[lane]);
            (words, valid) = (vec![word], builder.and(valid, is_number));
        }
        (Form::Plain(lane), data_type) if !matches!(data_type, DataType::Float16 | DataType::Interval(_)) => {
            let lane = builder.widen(lane);
            words.push(if lane.element.is_signed() { builder.map(row!(ordered::<i64>), &[lane]) } else { lane });
        }
        (form, DataType::Decimal128(..) | DataType::Decimal256(..)) => {
            words.extend(form.lanes().into_iter().rev());
            words[0] = builder.map(row!(ordered::<i64>), &[words[0].reinterpret(Type::I64)]);
        }
        (Form::Text(text), _) => texts.push(text),
        (_, data_type) => {
            return Err(Error::NotImplemented(format!("as-of joins on values of type {data_type} are not supported")));
        }
    }
    Ok((Fields { words, texts }, valid))
}

impl Nearby {
    /// The place of each row's match within its `run` of the order, or else [`ABSENT`].
    pub fn search(&self, builder: &mut Builder, first: usize, run: [Lane; 2], on: &Vector) -> Result<Lane> {
        check_types(&on.data_type, &self.data_type)?;
        let ((own, valid), absent) = (fields(builder, on)?, builder.constant(ABSENT));
        // The last place whose value is less, or with `or_equal` not greater, and the place after.
        let around = |builder: &mut Builder, sought: &Fields, or_equal: bool| -> [Lane; 2] {
            let point = match self.values {
                Values::Narrow(words) => words.point(builder, first, run, sought.words[0], or_equal),
                Values::Wide(columns) => sought.equal_range(builder, first + columns, run)[usize::from(or_equal)],
            };
            [row!(place_before), row!(place_from)].map(|side| builder.map(side, &[run[0], run[1], point]))
        };
        let words_at = |builder: &mut Builder, place: Lane| -> Vec<Lane> {
            let (Values::Narrow(Words { words: start, .. }) | Values::Wide(start)) = self.values;
            (first + start..).take(own.words.len()).map(|at| number(builder, Source::Input(at), Some(place))).collect()
        };
        let look_down = |builder: &mut Builder, or_equal| {
            let [place, _] = around(builder, &own, or_equal);
            let theirs = words_at(builder, place);
            (place, self.distance(builder, &theirs, &own.words))
        };
        let look_up = |builder: &mut Builder, or_equal: bool| {
            let [_, place] = around(builder, &own, !or_equal);
            let theirs = words_at(builder, place);
            (place, self.distance(builder, &own.words, &theirs))
        };
        let (mut place, distance) = match self.direction {
            Direction::Backward => look_down(builder, self.allows_equal),
            Direction::Forward => look_up(builder, self.allows_equal),
            Direction::Nearest => {
                let ((below, down), (above, up)) = (look_down(builder, self.allows_equal), look_up(builder, false));
                let next = Fields { words: words_at(builder, above), texts: Vec::new() };
                let ([last_above, _], (_, is_farther)) = (around(builder, &next, true), subtract(builder, &down, &up));
                let goes_up = builder.map(row!(goes_up), &[below, above, is_farther]);
                let distance = up.iter().zip(down).map(|(&up, down)| builder.select(goes_up, up, down)).collect();
                (builder.select(goes_up, last_above, below), distance)
            }
        };
        if let Some(tolerance) = self.tolerance.map(|part| Source::Input(first + part)) {
            let limit = Vec::from_iter((0..distance.len() as u64).map(|word| parameter(builder, tolerance, word)));
            let (_, is_too_far) = subtract(builder, &limit, &distance);
            place = builder.select(is_too_far, absent, place);
        }
        Ok(builder.select(valid, place, absent))
    }

    /// Words that order as distances do.
    fn distance(&self, builder: &mut Builder, low: &[Lane], high: &[Lane]) -> Vec<Lane> {
        if self.data_type.is_floating() {
            return vec![builder.map(row!(float_distance), &[low[0], high[0]])];
        }
        subtract(builder, high, low).0
    }
}

/// `a - b` for numbers whose most significant words are first, and whether `b` is the greater.
fn subtract(builder: &mut Builder, a: &[Lane], b: &[Lane]) -> (Vec<Lane>, Lane) {
    let (mut words, mut borrow) = (a.to_vec(), Lane::FALSE);
    for (word, &other) in words.iter_mut().zip(b).rev() {
        [*word, borrow] = builder.apply(row!(subtract_words), &[*word, other, borrow]);
    }
    (words, borrow)
}

#[inline(always)]
fn subtract_words<M: Machine>((a, b): Pair<M>, borrow: V<M, bool>) -> (V<M, u64>, V<M, bool>) {
    (a - b - borrow.count::<u64>(), a.lt(b) | (a.eq(b) & borrow))
}

#[inline(always)]
fn place_before<M: Machine>((start, _): Pair<M>, point: V<M, u64>) -> V<M, u64> {
    point.eq(start).select(ABSENT, point - 1)
}

#[inline(always)]
fn place_from<M: Machine>((_, end): Pair<M>, point: V<M, u64>) -> V<M, u64> {
    point.eq(end).select(ABSENT, point)
}

#[inline(always)]
fn float_word<M: Machine>(value: V<M, f64>) -> (V<M, u64>, V<M, bool>) {
    (ordered(value.eq(0.0).select(0.0, value)), !value.is_nan())
}

#[inline(always)]
fn float_distance<M: Machine>(a: V<M, u64>, b: V<M, u64>) -> V<M, u64> {
    // Equal infinities are no distance apart.
    a.eq(b).select(0, (from_ordered::<M, f64>(a) - from_ordered::<M, f64>(b)).abs().bits::<u64>())
}

#[inline(always)]
fn goes_up<M: Machine>((below, above): Pair<M>, is_farther: V<M, bool>) -> V<M, bool> {
    above.ne(ABSENT) & (below.eq(ABSENT) | !is_farther)
}
