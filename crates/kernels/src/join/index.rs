//! Chooses and builds the structure in which a join's build side is looked up.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::{Machine, V};

use super::columns::{Pair, builder_over, decoded, measure, number, scatter, shortened, store, vector};
use super::keys::{KeyShape, Packed};
use super::probe::{Evidence, Layout, Matches, Search};
use super::{ABSENT, hashed, ranked, sorted};
use crate::aggregate::keys::TAILED_TEXT;
use crate::program::{Builder, Form, Lane, Source, Vector};
use crate::sort::column_of;
use crate::{Projection, SortKey, Statistic, row, selection, sort_indices};

/// A sieve has at most one in this many of the values in its range.
const SPARSENESS: u64 = 8;

/// What probes will ask of an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Only whether a key is there.
    Existence,
    /// Which rows have it.
    Rows,
}

/// The rows of a table by their keys.
#[derive(Clone, Debug)]
pub struct Index {
    pub(super) layout: Layout,
    pub(super) parts: Vec<Column>,
    pub(super) device: Device,
}

impl Index {
    /// Indexes `rows` rows of `keys`. With no keys, every row matches every probe. It waits for the device.
    pub fn new(keys: &[Column], rows: usize, nulls_match: bool, need: Need, device: Device) -> Result<Self> {
        Build::new(keys, None, rows, nulls_match, device)?.index(need)
    }

    /// An index of [existence](Need::Existence) for one key, if its probe is quick and few values in its range have
    /// rows. It can then drop most rows before a costly probe. It waits for the device.
    pub fn sieve(key: &Column, nulls_match: bool, device: Device) -> Result<Option<Self>> {
        let build = Build::new(std::slice::from_ref(key), None, key.len(), nulls_match, device)?;
        let Survey { present, ranges, codes, .. } = build.survey()?;
        let Some(span) = codes.filter(|&span| ranked::suits(span, present)) else { return Ok(None) };
        let (ranges, codes) = build.codes(ranges)?;
        let bitmap = ranked::Bitmap::new(&codes, span)?;
        let index = build.searched(Search::Ranked { ranges: 0, entries: 1 }, vec![ranges, bitmap.column()?]);
        Ok((bitmap.rank()?.distinct as u64 * SPARSENESS <= span).then_some(index))
    }

    /// How programs read the [`parts`](Self::parts).
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The columns that a probing program needs among its inputs.
    pub fn parts(&self) -> &[Column] {
        &self.parts
    }

    /// Whether it is known that no probe has two matches.
    pub fn is_distinct(&self) -> bool {
        self.layout.runs.is_none() && !matches!(self.layout.search, Search::Sorted { .. })
    }

    /// Gives up the `uint32` build rows in the order that has each key's together, unless they are so already.
    /// Probes then give places in that order instead of rows.
    pub fn take_order(&mut self) -> Option<Column> {
        self.layout.order.take().map(|order| self.parts[order].clone())
    }

    /// For each of `rows` rows of `keys`, its first match as a `uint64`, or else [`ABSENT`].
    pub fn positions(&self, keys: &[Column], rows: usize) -> Result<Column> {
        self.for_each_probe(keys, rows, |_, matches| [matches.row]).map(|[rows]| rows)
    }

    pub(super) fn for_each_probe<const N: usize>(
        &self,
        keys: &[Column],
        rows: usize,
        output: impl FnOnce(&mut Builder, Matches) -> [Lane; N],
    ) -> Result<[Column; N]> {
        let inputs = keys.iter().chain(&self.parts).map(|column| column.to(self.device));
        store(&inputs.collect::<Result<Vec<_>>>()?, rows, self.device, |builder| {
            let vectors = decoded(builder, keys.len());
            let matches = self.layout.probe(builder, keys.len(), &vectors)?;
            Ok(output(builder, matches))
        })
    }

    /// Adds a part and gives its place.
    pub(super) fn add(&mut self, part: Column) -> usize {
        self.parts.push(part);
        self.parts.len() - 1
    }
}

/// The build side of an index.
pub(super) struct Build {
    /// The keys, and then any column by which the rows of each key are to be ordered. Its nulls match nothing.
    inputs: Vec<Column>,
    shapes: Vec<KeyShape>,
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
        let inputs = keys.iter().chain(within).map(|column| column.to(device)).collect::<Result<Vec<_>>>()?;
        let vectors = decoded(&mut builder_over(&inputs), keys.len());
        Ok(Self { shapes: vectors.iter().map(|key| KeyShape::new(key, nulls_match)).collect(), inputs, rows, device })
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
        let codes = self.store(std::slice::from_ref(&ranges), |builder, packed| {
            Ok(packed.exact_code(builder, Source::Input(self.inputs.len())))
        })?;
        Ok((ranges, codes))
    }

    fn within(&self) -> Option<&Column> {
        self.inputs.get(self.shapes.len())
    }

    fn searched(&self, search: Search, parts: Vec<Column>) -> Index {
        let layout = Layout { keys: self.shapes.clone(), search, runs: None, order: None, nearby: None };
        Index { layout, parts, device: self.device }
    }

    /// The keys, in a program whose first inputs are these.
    fn packed(&self, builder: &mut Builder) -> Result<Packed> {
        let vectors = decoded(builder, self.inputs.len());
        let (keys, within) = vectors.split_at(self.shapes.len());
        let packed = Packed::new(builder, &self.shapes, keys)?;
        Ok(within.iter().fold(packed, |packed, within| packed.only_where(builder, within.valid)))
    }

    /// Stores a lane for each row. `parts` follow the inputs.
    fn store(&self, parts: &[Column], compute: impl FnOnce(&mut Builder, &Packed) -> Result<Lane>) -> Result<Column> {
        let [column] = store(&[&self.inputs, parts].concat(), self.rows, self.device, |builder| {
            let packed = self.packed(builder)?;
            Ok([compute(builder, &packed)?])
        })?;
        Ok(column)
    }

    fn survey(&self) -> Result<Survey> {
        let mut builder = builder_over(&self.inputs);
        let Packed { words, texts, present, .. } = self.packed(&mut builder)?;
        let count = (Statistic::Count, builder.constant(0i64));
        let lens = texts.iter().map(|&[_, len]| (Statistic::Max, len));
        let ends = words.iter().flat_map(|&word| [(Statistic::Min, word), (Statistic::Max, word)]);
        let statistics = [count].into_iter().chain(lens).chain(ends);
        let results = measure(builder, (&self.inputs, self.rows, self.device), present, statistics)?;
        let (present, (longest, ends)) = (results[0] as usize, results[1..].split_at(texts.len()));
        if present == 0 {
            return Ok(Survey { present, ranges: vec![0; ends.len()], codes: Some(0), has_long_text: false });
        }
        // A word that takes all 2^64 values has a span of zero here.
        let range = |&[least, greatest]: &[u64; 2]| [least, greatest.wrapping_sub(least).wrapping_add(1)];
        let ranges: Vec<_> = ends.as_chunks().0.iter().map(range).collect();
        let codes = ranges.iter().try_fold(1u64, |codes, &[_, span]| codes.checked_mul(span));
        let has_long_text = longest.iter().any(|&len| len > TAILED_TEXT);
        let codes = codes.filter(|&codes| codes > 0 && !has_long_text);
        Ok(Survey { present, ranges: ranges.into_flattened(), codes, has_long_text })
    }

    /// The index of keys that have no exact codes.
    fn compared(&self, present: usize, has_long_text: bool, need: Need) -> Result<Index> {
        let mut builder = builder_over(&self.inputs);
        let packed = self.packed(&mut builder)?;
        let pair = |words: &[Lane]| {
            let form = Form::Wide([words[0], words[words.len() - 1]]);
            Vector { data_type: DataType::Decimal128(38, 0), form, valid: Lane::TRUE }
        };
        let words = packed.words.chunks(2).filter(|_| !has_long_text).map(pair);
        let outputs = [vector(packed.hashed_code(&mut builder))].into_iter().chain(words).collect();
        let mut parts = Projection::new(builder, outputs).run(&self.inputs, self.rows, self.device)?;
        let table = hashed::Table::new(&parts[0], present)?;
        parts[0] = table.column()?;
        for key in self.inputs[..self.shapes.len()].iter().filter(|_| has_long_text) {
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
        let mut builder = builder_over(&inputs);
        let packed = self.packed(&mut builder)?;
        let [found, id] = index.layout.identify(&mut builder, self.inputs.len(), &packed)?;
        Ok(measure(builder, (&inputs, self.rows, self.device), found, [(Statistic::Count, id)])?[0] as usize)
    }

    fn sorted(&self) -> Result<Index> {
        let mut builder = builder_over(&self.inputs);
        let packed = self.packed(&mut builder)?;
        let (order, fields) = sorted::build(builder, &packed, &self.inputs, self.within(), (self.rows, self.device))?;
        let mut index = self.searched(Search::Sorted { fields: 0 }, fields);
        let [order] = store(&[order], self.rows, self.device, |builder| {
            let row = number(builder, Source::Input(0), None);
            Ok([builder.map(row!(shortened), &[row])])
        })?;
        index.layout.order = Some(index.add(order));
        Ok(index)
    }

    /// Brings the rows of each id together. Ids are below `id_count`.
    fn with_runs(&self, mut index: Index, id_count: usize) -> Result<Index> {
        let ids = self.store(&index.parts, |builder, packed| {
            let [found, id] = index.layout.identify(builder, self.inputs.len(), packed)?;
            let past_the_end = builder.literal(id_count as u64);
            let id = builder.select(found, id, past_the_end);
            Ok(builder.map(row!(shortened), &[id]))
        })?;
        let keys: Vec<_> = [&ids].into_iter().chain(self.within()).cloned().map(SortKey::ascending).collect();
        let [order, ids] = store(&[sort_indices(&keys, self.device)?, ids], self.rows, self.device, |builder| {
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
