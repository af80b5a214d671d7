//! Ranks: sorts the rows, marks where runs of ties start, numbers each place, and sends the numbers back to the rows.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Launch, Result};
use twinarrow_ir::gpu::{self, Val};
use twinarrow_ir::{Machine, Native, Ptr, SUBGROUP, Type, V};

use super::gpu::{Sorted, Wanted};
use super::keys::Keys;
use super::masks::rows_where;
use super::parts::{Part, after_heads, tie};
use super::{SortKey, cpu, presorted, sort_parts};
use crate::cpu::simd::prefetch;
use crate::cpu::workers::{self, morsel_len};
use crate::gpu::Rows;
use crate::groups::Groups;
use crate::primitives::{difference, is_below};
use crate::program::{Builder, Lane, Source, Vector};
use crate::selection::{Ranks, take};
use crate::{Measure, Projection, lists, row};

/// How many places ahead the CPU fetches the row that it will touch.
const AHEAD: usize = 32;

/// The number that a row gets. Ranks count from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ranking {
    /// Its own place, a `uint64` like the next three.
    First,
    /// The first place of the rows that tie with it.
    Min,
    /// Their last place.
    Max,
    /// How many distinct keys there are up to its own.
    Dense,
    /// Their mean place, a `float64` like the next.
    Average,
    /// The share of the rows that come before them, and half of their own share.
    Quantile,
}

/// Each row's rank within its group by `keys`. Nulls tie with one another, and rank where they sort.
pub fn ranks(groups: &Groups, keys: &[SortKey], ranking: Ranking) -> Result<Column> {
    ranks_by(groups, Keys::within(groups, keys)?, ranking)
}

/// [`ranks`] by keys that start with any numbers of the groups.
pub fn ranks_by(groups: &Groups, keys: Keys, ranking: Ranking) -> Result<Column> {
    let len = groups.rows();
    let data_type =
        if matches!(ranking, Ranking::Average | Ranking::Quantile) { DataType::Float64 } else { DataType::UInt64 };
    if len == 0 {
        return Column::from_buffer(data_type, 0, groups.device().allocate(0)?);
    }
    let (order, mut inputs) = match ranking {
        Ranking::First => (keys.sort()?, Vec::new()),
        _ => order_and_runs(&keys, ranking)?,
    };
    let has_groups = !groups.is_whole();
    let grouping = groups.ids()?.map(|ids| grouping(groups, ids, &order)).transpose()?;
    inputs.insert(0, order.clone());
    let ranks = match (ranking, grouping) {
        (Ranking::Dense, Some(grouping)) => {
            let overall = Projection::apply(&(ranking, false), &inputs, len, number)?;
            Projection::apply(&(), &[&overall[..], &grouping].concat(), len, dense_in_group)?
        }
        (_, grouping) => {
            inputs.extend(grouping.into_iter().flatten());
            Projection::apply(&(ranking, has_groups), &inputs, len, number)?
        }
    };
    drop(inputs);
    Column::from_buffer(data_type, len, scatter(&ranks[0].chunks()[0].values, &order.chunks()[0].values, len)?)
}

/// The rows in order, and the [`Ranks`] of the places where runs start, followed by those places if they are needed.
fn order_and_runs(keys: &Keys, ranking: Ranking) -> Result<(Column, Vec<Column>)> {
    let (order, starts) = order_and_starts(keys)?;
    let places = (ranking != Ranking::Dense).then(|| rows_where(&starts)).transpose()?;
    Ok((order, Ranks::of(&starts)?.inputs.into_iter().chain(places).collect()))
}

/// The rows in order, and whether each differs from the one before.
fn order_and_starts(keys: &Keys) -> Result<(Column, Column)> {
    let (packing, len) = (keys.packing()?, keys.rows());
    if let Some(Sorted { words, rows }) = packing.sort_at_once(&keys.inputs, Wanted::Both)? {
        let mut starts =
            Projection::apply(&(), &[Column::from_buffer(DataType::UInt64, len, words)?], len, |(), builder| {
                let [place, one] = [builder.row(), builder.constant(1u64)];
                let previous = builder.map(row!(difference), &[place, one]);
                let words = [load(builder, 0, previous), builder.moved(Source::Input(0), None).form.lanes()[0]];
                let (is_first, rises) =
                    (builder.map(row!(is_below), &[place, one]), builder.map(row!(is_below), &words));
                vec![Vector::plain(DataType::Boolean, builder.or(is_first, rises), Lane::TRUE)]
            })?;
        return Ok((Column::from_buffer(DataType::UInt64, len, rows)?, starts.remove(0)));
    }
    let parts = packing.run(&keys.inputs, len)?;
    let order = match presorted::direction(keys)? {
        Some(direction) => direction.rows(len)?,
        None => sort_parts(&parts, len, keys.device())?,
    };
    let starts = run_starts(&parts, &order.chunks()[0].values, len)?;
    Ok((order, Column::from_buffer(DataType::Boolean, len, starts)?))
}

/// The group at each place, and where each group starts.
fn grouping(groups: &Groups, ids: &Column, order: &Column) -> Result<[Column; 2]> {
    let sizes = groups.measure(&(), &[], |(), _| Ok(vec![Measure::count(Lane::TRUE)]))?;
    let (offsets, _) = lists::offsets(&sizes[0].chunks()[0].values, groups.len())?;
    Ok([take(from_ref(ids), order)?.remove(0), Column::from_buffer(DataType::UInt64, groups.len() + 1, offsets)?])
}

/// The rank at each place. The inputs are the order, the runs unless it is `First`, and any [`grouping`].
fn number(&(ranking, has_groups): &(Ranking, bool), builder: &mut Builder) -> Vec<Vector> {
    let (place, len) = (builder.row(), builder.length(Source::Input(0)));
    let [start, end] = if has_groups { group_bounds(builder) } else { [builder.constant(0u64), len] };
    let rank = if ranking == Ranking::First {
        builder.map(row!(count_from), &[start, place])
    } else {
        let starts = Ranks::lanes(builder, 1);
        let [run, next_run] = builder.apply(row!(runs), &starts);
        let mut run_start = |run| load(builder, 3, run);
        match ranking {
            Ranking::Dense => next_run,
            Ranking::Min => {
                let first = run_start(run);
                builder.map(row!(count_from), &[start, first])
            }
            _ => {
                let [first, next] = [run, next_run].map(run_start);
                let last = builder.map(row!(last_of_run), &[next, len]);
                match ranking {
                    Ranking::Max => builder.map(row!(count_from), &[start, last]),
                    Ranking::Average => builder.map(row!(average), &[start, first, last]),
                    _ => builder.map(row!(quantile), &[start, end, first, last]),
                }
            }
        }
    };
    vec![Vector::plain(DataType::UInt64, rank.reinterpret(Type::U64), Lane::TRUE)]
}

/// Counts dense ranks among all rows, which are the first input, from the start of each group.
fn dense_in_group((): &(), builder: &mut Builder) -> Vec<Vector> {
    let [start, _] = group_bounds(builder);
    let ranks = [load(builder, 0, start), builder.moved(Source::Input(0), None).form.lanes()[0]];
    vec![Vector::plain(DataType::UInt64, builder.map(row!(count_from), &ranks), Lane::TRUE)]
}

/// Where this place's group starts and ends, by a [`grouping`] that is the last inputs.
fn group_bounds(builder: &mut Builder) -> [Lane; 2] {
    let offsets = builder.shapes().len() - 1;
    let id = builder.moved(Source::Input(offsets - 1), None).form.lanes()[0];
    let (id, zero) = (builder.widen(id), builder.constant(0u64));
    [id, builder.map(row!(count_from), &[zero, id])].map(|id| load(builder, offsets, id))
}

fn load(builder: &mut Builder, input: usize, index: Lane) -> Lane {
    builder.moved(Source::Input(input), Some(index)).form.lanes()[0]
}

#[inline(always)]
fn count_from<M: Machine>(first: V<M, u64>, last: V<M, u64>) -> V<M, u64> {
    last - first + 1
}

/// The numbers of a place's run and of the next.
#[inline(always)]
fn runs<M: Machine>(is_start: V<M, bool>, earlier_starts: V<M, u64>) -> (V<M, u64>, V<M, u64>) {
    let next = earlier_starts + is_start.count::<u64>();
    (next - 1, next)
}

/// The start of the run after the last one reads as zero.
#[inline(always)]
fn last_of_run<M: Machine>(next_start: V<M, u64>, len: V<M, u64>) -> V<M, u64> {
    next_start.eq(0).select(len, next_start) - 1
}

#[inline(always)]
fn average<M: Machine>(start: V<M, u64>, first: V<M, u64>, last: V<M, u64>) -> V<M, f64> {
    (count_from(start, first) + count_from(start, last)).cast::<f64>() * 0.5
}

#[inline(always)]
fn quantile<M: Machine>(start: V<M, u64>, end: V<M, u64>, first: V<M, u64>, last: V<M, u64>) -> V<M, f64> {
    (first - start + count_from(start, last)).cast::<f64>() / ((end - start) * 2).cast::<f64>()
}

/// A bit for each place in `order`: whether its row differs from the one before.
fn run_starts(parts: &[Part], order: &Buffer, len: usize) -> Result<Buffer> {
    let starts = order.device().allocate(8 * len.div_ceil(64))?;
    if let Device::Gpu(gpu) = order.device() {
        let arguments = (parts, order.typed::<u64>(), len as u64, starts.typed::<u32>());
        gpu.launch(Launch::per_thread("mark_runs", len as u64), &(), arguments, |(), (parts, order, len, starts)| {
            Rows::for_each(len, 1, |rows| {
                let (place, is_present) = (rows.first, rows.present[0]);
                let row = order.load(place.min(len - 1));
                // Each head is a random read, so neighbours share theirs.
                let head = parts[0].head(row);
                let passed = gpu::shuffle(head, (gpu::lane() - 1) % SUBGROUP);
                let is_tied = (is_present & place.gt(0)).choose(
                    || {
                        let previous = order.load(place - 1);
                        let previous_head = gpu::lane().eq(0).choose(|| parts[0].head(previous), || passed);
                        head.eq(previous_head).choose(|| tie(after_heads(&parts), previous, row), || Val::lit(false))
                    },
                    || Val::lit(false),
                );
                let word = gpu::ballot(is_present & !is_tied);
                (is_present & gpu::lane().eq(0)).then(|| starts.store(place / u64::from(SUBGROUP), word));
            });
        })?;
        return Ok(starts);
    }
    let (readers, order): (Vec<_>, &[u64]) = (parts.iter().map(Part::on_host).collect(), order.host().typed_data());
    let (leading, undecided) = (parts[0].buffers()[0].address() as usize, after_heads(&readers));
    let mark = |(index, word): (usize, &mut u64)| {
        let first = (64 * index).max(1);
        let mut previous = readers[0].head(V(order[first - 1])).get();
        *word = (first..len.min(64 * index + 64)).fold(u64::from(index == 0), |word, place| {
            prefetch((leading as *const u64).wrapping_add(order[(place + AHEAD).min(len - 1)] as usize));
            let head = readers[0].head(V(order[place])).get();
            let is_tied = std::mem::replace(&mut previous, head) == head
                && (undecided.is_empty() || tie(undecided, V(order[place - 1]), V(order[place])).get());
            word | u64::from(!is_tied) << (place % 64)
        });
    };
    // SAFETY: the buffer is fresh, and outlives the slice.
    let morsels = unsafe { cpu::words_of(&starts) }.chunks_mut(morsel_len() / 64);
    workers::for_each(morsels.enumerate(), |(morsel, words)| {
        (morsel * (morsel_len() / 64)..).zip(words).for_each(mark)
    });
    Ok(starts)
}

/// Moves each of `len` words to the place that a permutation names.
fn scatter(words: &Buffer, places: &Buffer, len: usize) -> Result<Buffer> {
    let moved = words.device().allocate(8 * len)?;
    if let Device::Gpu(gpu) = words.device() {
        let arguments = (words.typed::<u64>(), places.typed::<u64>(), len as u64, moved.typed::<u64>());
        gpu.launch(
            Launch::per_thread("scatter_ranks", len as u64),
            &(),
            arguments,
            |(), (words, places, len, moved)| {
                gpu::for_each_thread(len, |index| moved.store(places.load(index), words.load(index)));
            },
        )?;
        return Ok(moved);
    }
    // SAFETY: the buffer is fresh, and a permutation names each of its words once.
    let target = unsafe { Ptr::<Native, u64>::new(V(moved.address())) };
    let [words, places] = [words, places].map(|buffer| buffer.host().typed_data::<u64>()[..len].chunks(morsel_len()));
    workers::for_each(words.zip(places), |(words, places)| {
        for (index, (&word, &place)) in words.iter().zip(places).enumerate() {
            prefetch(target.skip(*places.get(index + AHEAD).unwrap_or(&0)).address().get() as *const u64);
            target.store(place, word);
        }
    });
    Ok(moved)
}
