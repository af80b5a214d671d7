//! Finds the rows at some places of a stable sort, without sorting the others.
//!
//! A sorted sample gives two pivots that very likely lie either side of those places. One pass counts the rows before
//! the first pivot and marks those between the two, and the search goes on among the marked few. Pivots compare by row
//! number too, so equal keys cost nothing. A sample that misleads costs a whole sort, and never changes the answer.

use std::ops::Range;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::{Machine, Native, V};

use super::compare::precedes;
use super::fields::KeyLanes;
use super::keys::{Keys, Order};
use super::masks::{count, masks, rows_where};
use super::pack::{Packing, Slot, pack};
use super::parts::Part;
use super::{SortKey, buffers_on_host, column_of, range, sort_parts, words_on_host};
use crate::primitives::{GOLDEN, is_below};
use crate::program::{Builder, Lane, Shapes, Source};
use crate::selection::take;
use crate::{Memo, row, stress};

/// With this many, about 3% of the rows lie between the pivots of a median.
const CPU_SAMPLE: usize = 16 << 10;
/// A GPU is idle while the host sorts its sample.
const GPU_SAMPLE: usize = 8 << 10;

/// The first `k` row numbers that [`sort_indices`](super::sort_indices) gives, or all if there are fewer.
pub fn top_k(keys: &[SortKey], k: usize, device: Device) -> Result<Column> {
    let keys = Keys::new(keys, device)?;
    rows_at(&keys, 0..k.min(keys.rows()))
}

/// Whether there are enough rows that selecting some is quicker than sorting all.
pub fn pays(keys: &Keys) -> bool {
    keys.rows() >= stress::size(if keys.device() == Device::Cpu { 32 << 10 } else { 6 << 20 }, 256)
}

/// The `uint64` row numbers at `places`.
pub fn rows_at(keys: &Keys, places: Range<usize>) -> Result<Column> {
    let are_few = places.len() <= keys.rows() / 4;
    if are_few && pays(keys) {
        let shares = [places.start, places.end].map(|place| place as f64 / keys.rows() as f64);
        return Bracket::new(keys, &Sample::new(keys)?, shares)?.rows_at(keys, places);
    }
    if are_few
        && !places.is_empty()
        && keys.device() == Device::Cpu
        && let packing = keys.packing_by_types()?
        && packing.is_one_word()
    {
        return quickselect(&packing.run(&keys.inputs, keys.rows())?[0], keys.rows(), places);
    }
    Ok(keys.sort()?.slice(places.start, places.len()))
}

/// [`rows_at`] on one thread, by a part that is a word. There must be a place.
fn quickselect(part: &Part, len: usize, places: Range<usize>) -> Result<Column> {
    let words = &part.buffers()[0].host().typed_data::<u64>()[..len];
    let mut items: Vec<u128> = words.iter().zip(0..).map(|(&word, row)| u128::from(word) << 64 | row).collect();
    items.select_nth_unstable(places.start);
    items[places.start..].select_nth_unstable(places.len() - 1);
    items[places.clone()].sort_unstable();
    column_of(DataType::UInt64, items[places].iter().map(|&item| item as u64).collect(), Device::Cpu)
}

/// Some rows from all over the keys, in order.
pub struct Sample {
    /// How many rows it was taken from.
    population: usize,
    /// For each lane of the slots, its word in each row.
    lanes: Vec<Vec<u64>>,
    /// The first field of the first key, where that is present.
    fields: Vec<Option<u64>>,
    order: Vec<u64>,
    /// The share of them that are [counted](super::keys::Order::counted) by the first key.
    pub counted_share: f64,
}

impl Sample {
    /// Selecting must [pay](pays).
    pub fn new(keys: &Keys) -> Result<Self> {
        static PACKINGS: Memo<Packing> = Memo::new();
        let (population, device) = (keys.rows(), keys.device());
        // The rows between the pivots fall with the root of the sample, so the two together cost least about here.
        let balanced = 1 << (2 * population.ilog2() / 3).saturating_sub(1);
        let len = (if device == Device::Cpu { CPU_SAMPLE } else { GPU_SAMPLE }).min(balanced);
        let packing = PACKINGS.get(&(Shapes(&keys.inputs), &keys.orders, len), || {
            let mut builder = Shapes(&keys.inputs).builder();
            let arguments = [builder.row(), builder.literal(len as u64), builder.length(Source::Input(0))];
            let index = builder.map(row!(sampled_row), &arguments);
            let (mut slots, first) = read(&mut builder, keys, Some(index));
            let [present, counted] = [first.present, keys.orders[0].counted(&first)].map(|lane| builder.widen(lane));
            slots.extend([first.fields[0].word, present, counted].map(|word| Slot::Word { word, bits: 64 }));
            Ok(Packing::new(builder, slots))
        })?;
        let parts = packing.run(&keys.inputs, len)?;
        let (mut lanes, parts) = (lanes_on_host(&parts, len)?, &parts[..parts.len() - 3]);
        let [fields, present, counted] = lanes.split_off(lanes.len() - 3).try_into().expect("they were the last slots");
        // The host sorts so few rows sooner than a GPU could start to, but it cannot read a GPU's strings.
        let on_host = |(part, words): (&Part, &Vec<u64>)| match *part {
            Part::Word { bits, .. } => {
                Some(Part::Word { words: arrow_buffer::Buffer::from_slice_ref(words).into(), bits })
            }
            Part::Text { .. } => None,
        };
        let order = match parts.iter().zip(&lanes).map(on_host).collect::<Option<Vec<_>>>() {
            Some(parts) => sort_parts(&parts, len, Device::Cpu)?,
            None => sort_parts(parts, len, device)?,
        };
        Ok(Self {
            population,
            lanes,
            fields: fields.into_iter().zip(present).map(|(field, present)| (present == 1).then_some(field)).collect(),
            order: words_on_host(&order)?,
            counted_share: counted.iter().sum::<u64>() as f64 / len as f64,
        })
    }

    /// The rows that come before a pivot, which very likely lies before this share of all rows if `side` is -1, or
    /// after it if it is 1.
    fn before_pivot(&self, builder: &mut Builder, keys: &Keys, share: f64, side: f64) -> Lane {
        let (len, deviations) = (self.order.len() as f64, stress::size(4, 1) as f64);
        let margin = deviations * ((len * share * (1.0 - share)).sqrt() + 1.0);
        let place = share * len + side * margin;
        if !(0.0..len).contains(&place) {
            return if side < 0.0 { Lane::FALSE } else { Lane::TRUE };
        }
        let (place, (slots, first)) = (place as usize, read(builder, keys, None));
        match self.separating_field(place, side as isize, margin as isize) {
            Some(pivot) => before_field(builder, keys.orders[0], &first, pivot),
            None => {
                let index = self.order[place] as usize;
                let row = sampled_row::<Native>(V(index as u64), V(self.order.len() as u64), V(self.population as u64));
                before(builder, &slots, self.lanes.iter().map(|words| words[index]), row.get())
            }
        }
    }

    /// A first field that can serve as the pivot at `place`, with all the rows that tie there between the pivots.
    /// There is none if the ties go on for more than `margin` places towards `side`.
    fn separating_field(&self, place: usize, side: isize, margin: isize) -> Option<u64> {
        let field = |step| self.order.get(place.checked_add_signed(step)?).map(|&index| self.fields[index as usize]);
        let own = field(0)?;
        let next = (1..=margin).map_while(|step| field(side * step)).find(|&next| next != own)?;
        if side < 0 { own } else { next }
    }
}

/// The rows that come before all those in which the first field of `key` is `pivot`. It takes no packing.
fn before_field(builder: &mut Builder, order: Order, key: &KeyLanes, pivot: u64) -> Lane {
    let (field, pivot) = (key.fields[0].word, builder.literal(pivot));
    let is_before = builder.map(row!(is_below), &if order.descending { [pivot, field] } else { [field, pivot] });
    let [if_nan, if_null] = [order.nans_first(), order.nulls_first].map(|is_first| builder.constant(is_first));
    let if_absent = builder.select(key.valid, if_nan, if_null);
    builder.select(key.present, is_before, if_absent)
}

/// For each lane of the parts' slots, its word in each row.
pub fn lanes_on_host(parts: &[Part], len: usize) -> Result<Vec<Vec<u64>>> {
    buffers_on_host(parts.iter().flat_map(Part::buffers).map(|words| words.slice(0, 8 * len)))
}

/// `count` of `len` rows, in order.
pub fn sampled_rows(len: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count as u64).map(move |index| sampled_row::<Native>(V(index), V(count as u64), V(len as u64)).get() as usize)
}

/// One of each `len / count` consecutive rows, at a place that no periodic input follows.
#[inline(always)]
pub fn sampled_row<M: Machine>(index: V<M, u64>, count: V<M, u64>, len: V<M, u64>) -> V<M, u64> {
    let start = index * len / count;
    start + (index * index * GOLDEN).mul_high((index + 1) * len / count - start)
}

/// The slots of keys that are compared with a few pivots, and the lanes of the first key.
pub fn read(builder: &mut Builder, keys: &Keys, index: Option<Lane>) -> (Vec<Slot>, KeyLanes) {
    let mut lanes = Vec::new();
    for (input, order) in keys.orders.iter().enumerate() {
        lanes.push(KeyLanes::read(builder, input, index, order.floats).without_head(builder));
    }
    (pack(builder, &keys.orders, &lanes, &range::widest(&lanes)), lanes.swap_remove(0))
}

/// The rows that a stable sort puts before `row`, in which the lanes of the slots are `words`.
pub fn before(builder: &mut Builder, slots: &[Slot], words: impl Iterator<Item = u64>, row: u64) -> Lane {
    let words: Vec<Lane> = words.map(|word| builder.literal(word)).collect();
    let rows = [builder.row(), builder.literal(row)];
    let is_earlier = builder.map(row!(is_below), &rows);
    precedes(builder, slots, &words, is_earlier)
}

/// The rows that lie between two pivots.
pub struct Bracket {
    /// How many rows come before them.
    before: usize,
    rows: Column,
    /// How many of all the rows are [counted](super::keys::Order::counted) by the first key.
    pub counted: usize,
}

impl Bracket {
    /// Aims to hold the places between two shares of all rows.
    pub fn new(keys: &Keys, sample: &Sample, [start, end]: [f64; 2]) -> Result<Self> {
        let mut builder = Shapes(&keys.inputs).builder();
        let before = sample.before_pivot(&mut builder, keys, start, -1.0);
        let not_after = sample.before_pivot(&mut builder, keys, end, 1.0);
        let counted = keys.orders[0].counted(&read(&mut builder, keys, None).1);
        let within = builder.and_not(not_after, before);
        let unknown = [before, counted].into_iter().filter(|lane| ![Lane::FALSE, Lane::TRUE].contains(lane));
        let mut masks = masks(builder, &unknown.chain([within]).collect::<Vec<_>>(), keys)?;
        let within = masks.pop().expect("it was the last lane");
        let counts = masks.iter().map(count).collect::<Result<Vec<_>>>()?;
        let rows = rows_where(&within)?;
        let mut counts = buffers_on_host(counts)?.into_iter().map(|parts| parts.iter().sum::<u64>() as usize);
        let [before, counted] = [before, counted].map(|lane| match lane {
            Lane::FALSE => 0,
            Lane::TRUE => keys.rows(),
            _ => counts.next().expect("it was stored"),
        });
        Ok(Self { before, counted, rows })
    }

    /// The `uint64` row numbers at `places`, whether or not it holds them.
    pub fn rows_at(self, keys: &Keys, places: Range<usize>) -> Result<Column> {
        let Self { before, rows, .. } = self;
        if places.start < before || places.end > before + rows.len() || rows.len() > keys.rows() / 2 {
            return Ok(keys.sort()?.slice(places.start, places.len()));
        }
        let picked = rows_at(&keys.take(&rows)?, places.start - before..places.end - before)?;
        Ok(take(&[rows], &picked)?.remove(0))
    }
}
