//! Chooses and builds an index, from what its keys turn out to be.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::{Machine, V};

use super::columns::{Over, Pair, decoded, measure, number, project, scatter, shortened, store, vector};
use super::keys::{BuildKeys, KeyShape, Packed};
use super::probe::{Evidence, Layout, Search};
use super::{ABSENT, Index, Need, hashed, ranked, sorted};
use crate::aggregate::keys::TAILED_TEXT;
use crate::primitives::is_below;
use crate::program::{Form, Lane, Shapes, Source, Vector};
use crate::sort::column_of;
use crate::{SortKey, Statistic, row, selection, sort_indices};

/// A sieve has at most one in this many of the values in its range.
const SPARSENESS: u64 = 8;

/// The build side of an index.
pub(super) struct Build {
    inputs: Vec<Column>,
    keys: BuildKeys,
    rows: usize,
    device: Device,
}

/// What the build keys span.
struct Survey {
    /// The rows that can match.
    present: usize,
    /// For each word, its least value and its number of values.
    ranges: Vec<u64>,
    /// How many [exact codes](Packed::exact_code) there are, if keys have those.
    codes: Option<u64>,
    /// Whether some string is too long for its words to tell it from others.
    has_long_text: bool,
}

impl Build {
    pub fn new(
        keys: &[Column],
        within: Option<&Column>,
        rows: usize,
        nulls_match: bool,
        device: Device,
    ) -> Result<Self> {
        if rows >= u32::MAX as usize {
            let cause = format!("the right side of a join must have fewer than {} rows, not {rows}", u32::MAX);
            return Err(Error::NotImplemented(cause));
        }
        let inputs = Column::all_to(keys.iter().chain(within), device)?;
        let vectors = decoded(&mut Shapes(&inputs).builder(), keys.len());
        let shapes = vectors.iter().map(|key| KeyShape::new(key, nulls_match)).collect();
        Ok(Self { keys: BuildKeys { shapes, are_ordered_within: within.is_some() }, inputs, rows, device })
    }

    /// See [`Index::sieve`].
    pub fn sieve(&self) -> Result<Option<Index>> {
        let Survey { present, ranges, codes, .. } = self.survey()?;
        let Some(span) = codes.filter(|&span| ranked::suits(span, present)) else { return Ok(None) };
        let (ranges, codes) = self.codes(ranges)?;
        let bitmap = ranked::Bitmap::new(&codes, span)?;
        let index = self.searched(Search::Ranked { ranges: 0, entries: 1 }, vec![ranges, bitmap.column()?]);
        Ok((bitmap.rank()?.distinct as u64 * SPARSENESS <= span).then_some(index))
    }

    pub fn index(&self, need: Need) -> Result<Index> {
        if self.inputs.is_empty() && self.rows > 1 {
            let run = column_of(DataType::UInt64, vec![(self.rows as u64) << 32], self.device)?;
            let mut index = self.searched(Search::Keyless, Vec::new());
            index.layout.runs = Some(index.add(run));
            return Ok(index);
        }
        let Survey { present, ranges, codes, has_long_text } = self.survey()?;
        let Some(span) = codes else { return self.compared(present, has_long_text, need) };
        let (ranges, codes) = self.codes(ranges)?;
        if !ranked::suits(span, present) {
            let table = hashed::Table::new(&codes, present)?;
            let index = self.searched(Search::Hashed { ranges: 0, table: 1 }, vec![ranges, table.column()?]);
            let has_runs = need == Need::Rows && (self.within().is_some() || table.has_repeats()?);
            return if has_runs { self.with_runs(index, self.rows) } else { Ok(index) };
        }
        let bitmap = ranked::Bitmap::new(&codes, span)?;
        let mut index = self.searched(Search::Ranked { ranges: 0, entries: 1 }, vec![ranges, bitmap.column()?]);
        if need == Need::Existence {
            return Ok(index);
        }
        let ranked::Census { distinct, is_ascending } = bitmap.rank()?;
        if distinct < present || self.within().is_some() {
            return self.with_runs(index, distinct);
        }
        if !is_ascending {
            let order = scatter(distinct, &[codes, bitmap.column()?], |builder| {
                let code = number(builder, Source::Input(1), None);
                [[ranked::search(builder, Source::Input(2), code)[1], builder.row()]]
            })?;
            index.layout.order = Some(index.add(Column::from_buffer(DataType::UInt32, distinct, order)?));
        }
        Ok(index)
    }

    /// The `ranges` of a survey as a part, and each row's exact code.
    fn codes(&self, ranges: Vec<u64>) -> Result<(Column, Column)> {
        let ranges = column_of(DataType::UInt64, ranges, self.device)?;
        let inputs = [&self.inputs[..], std::slice::from_ref(&ranges)].concat();
        let [codes] = store(&self.keys, self.over(&inputs), |keys, builder| {
            Ok([keys.packed(builder)?.exact_code(builder, Source::Input(keys.end()))])
        })?;
        Ok((ranges, codes))
    }

    fn within(&self) -> Option<&Column> {
        self.inputs.get(self.keys.shapes.len())
    }

    fn searched(&self, search: Search, parts: Vec<Column>) -> Index {
        let layout = Layout { keys: self.keys.shapes.clone(), search, runs: None, order: None, nearby: None };
        Index { layout, parts, device: self.device }
    }

    /// A pass over as many rows of `inputs` as it has.
    fn over<'a>(&self, inputs: &'a [Column]) -> Over<'a> {
        (inputs, self.rows, self.device)
    }

    fn survey(&self) -> Result<Survey> {
        let results = measure(&self.keys, self.over(&self.inputs), |keys, builder| {
            let Packed { words, texts, present, .. } = keys.packed(builder)?;
            let longest = texts.iter().fold(builder.constant(0u64), |longest, &[_, len]| {
                let is_longer = builder.map(row!(is_below), &[longest, len]);
                builder.select(is_longer, len, longest)
            });
            let ends = words.iter().flat_map(|&word| [(Statistic::Min, word), (Statistic::Max, word)]);
            Ok((present, [(Statistic::Max, longest)].into_iter().chain(ends).collect()))
        })?;
        let (present, has_long_text, ends) = (results[0] as usize, results[1] > TAILED_TEXT, &results[2..]);
        if present == 0 {
            return Ok(Survey { present, ranges: vec![0; ends.len()], codes: Some(0), has_long_text: false });
        }
        // A word that takes all 2^64 values has a span of zero here.
        let range = |&[least, greatest]: &[u64; 2]| [least, greatest.wrapping_sub(least).wrapping_add(1)];
        let ranges: Vec<_> = ends.as_chunks().0.iter().map(range).collect();
        let codes = ranges.iter().try_fold(1u64, |codes, &[_, span]| codes.checked_mul(span));
        let codes = codes.filter(|&codes| codes > 0 && !has_long_text);
        Ok(Survey { present, ranges: ranges.into_flattened(), codes, has_long_text })
    }

    /// The index of keys that have no exact codes.
    fn compared(&self, present: usize, has_long_text: bool, need: Need) -> Result<Index> {
        let spec = (&self.keys, has_long_text);
        let mut parts = project(&spec, self.over(&self.inputs), |&(keys, has_long_text), builder| {
            let packed = keys.packed(builder)?;
            let pair = |words: &[Lane]| {
                let form = Form::Wide([words[0], words[words.len() - 1]]);
                Vector { data_type: DataType::Decimal128(38, 0), form, valid: Lane::TRUE }
            };
            let words = packed.words.chunks(2).filter(|_| !has_long_text).map(pair);
            Ok([vector(packed.hashed_code(builder))].into_iter().chain(words).collect())
        })?;
        let table = hashed::Table::new(&parts[0], present)?;
        parts[0] = table.column()?;
        for key in self.inputs[..self.keys.shapes.len()].iter().filter(|_| has_long_text) {
            parts.push(selection::rechunk(key)?);
        }
        let evidence = if has_long_text { Evidence::Keys(1) } else { Evidence::Words(1) };
        let index = self.searched(Search::Compared { table: 0, evidence }, parts);
        let has_repeats = table.has_repeats()?;
        if has_repeats && self.count_found(&index)? < present {
            return self.sorted();
        }
        let has_runs = need == Need::Rows && (has_repeats || self.within().is_some());
        if has_runs { self.with_runs(index, self.rows) } else { Ok(index) }
    }

    /// How many build rows find their own key. One that does not has the hash of an earlier key.
    fn count_found(&self, index: &Index) -> Result<usize> {
        let inputs = [&self.inputs[..], &index.parts].concat();
        let counts = measure(&(&self.keys, &index.layout), self.over(&inputs), |&(keys, layout), builder| {
            let packed = keys.packed(builder)?;
            Ok((layout.identify(builder, keys.end(), &packed)?[0], Vec::new()))
        })?;
        Ok(counts[0] as usize)
    }

    fn sorted(&self) -> Result<Index> {
        let (order, fields) = sorted::build(&self.keys, self.over(&self.inputs), self.within())?;
        let mut index = self.searched(Search::Sorted { fields: 0 }, fields);
        let [order] = store(&(), self.over(&[order]), |(), builder| {
            let row = number(builder, Source::Input(0), None);
            Ok([builder.map(row!(shortened), &[row])])
        })?;
        index.layout.order = Some(index.add(order));
        Ok(index)
    }

    /// Brings the rows of each id together. Ids are below `id_count`.
    fn with_runs(&self, mut index: Index, id_count: usize) -> Result<Index> {
        let (spec, inputs) = ((&self.keys, &index.layout, id_count), [&self.inputs[..], &index.parts].concat());
        let [ids] = store(&spec, self.over(&inputs), |&(keys, layout, id_count), builder| {
            let packed = keys.packed(builder)?;
            let [found, id] = layout.identify(builder, keys.end(), &packed)?;
            let past_the_end = builder.literal(id_count as u64);
            let id = builder.select(found, id, past_the_end);
            Ok([builder.map(row!(shortened), &[id])])
        })?;
        let keys: Vec<_> = [&ids].into_iter().chain(self.within()).cloned().map(SortKey::ascending).collect();
        let [order, ids] = store(&(), self.over(&[sort_indices(&keys, self.device)?, ids]), |(), builder| {
            let row = number(builder, Source::Input(0), None);
            Ok([builder.map(row!(shortened), &[row]), number(builder, Source::Input(1), Some(row))])
        })?;
        let runs = scatter(2 * id_count, &[ids], |builder| {
            let (ids, place) = (Source::Input(1), builder.row());
            let [before, after] = builder.apply(row!(neighbours), &[place]);
            let [previous, own, next] = [Some(before), None, Some(after)].map(|at| number(builder, ids, at));
            let len = builder.length(ids);
            let [start, end] = builder.apply(row!(run_ends), &[place, len, previous, own, next]);
            [[start, place], [end, after]]
        })?;
        index.layout.runs = Some(index.add(Column::from_buffer(DataType::UInt64, id_count, runs)?));
        index.layout.order = Some(index.add(order));
        Ok(index)
    }
}

#[inline(always)]
pub(super) fn neighbours<M: Machine>(place: V<M, u64>) -> Pair<M> {
    (place - 1, place + 1)
}

/// Where to note that a run starts here, and that it ends here, if it does.
#[inline(always)]
fn run_ends<M: Machine>((place, len): Pair<M>, previous: V<M, u32>, own: V<M, u32>, next: V<M, u32>) -> Pair<M> {
    let (starts, ends) = (place.eq(0) | previous.ne(own), (place + 1).eq(len) | next.ne(own));
    let cell = own.cast::<u64>() * 2;
    (starts.select(cell, ABSENT), ends.select(cell + 1, ABSENT))
}
