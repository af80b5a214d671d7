//! Finds the rows that quantiles lie between.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::{Machine, Native, Type, V};

use super::fields::KeyLanes;
use super::keys::Keys;
use super::select::{self, Bracket, Sample};
use super::{FloatOrder, SortKey, column_of, masks};
use crate::groups::Groups;
use crate::primitives::is_below;
use crate::program::{Builder, Lane, Source, Vector};
use crate::selection::{concat, rechunk};
use crate::{Measure, Projection, lists, row};

/// Each quantile that is selected takes a pass. For more than this many, one sort is quicker.
const MAX_SELECTED: usize = 6;

/// Which row a quantile that lies between two of them takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Rounding {
    Down,
    Up,
    /// Half way, the one whose place among the values is even.
    NearestEven,
    /// Half way, the later one.
    NearestUp,
}

/// A row for each group and quantile: all the quantiles of the first group, then those of the next.
pub struct Neighbours {
    /// For each rounding that was asked for, a `uint64` row number. It is null if the group has no values.
    pub rows: Vec<Column>,
    /// How far the quantile is from the row below to the row above, a `float64`. It is NaN outside `0..=1`.
    pub fractions: Column,
}

/// Where `quantiles` lie in the stable order of each group's `values`, which are flat. Nulls are left out,
/// and so are NaNs that lie beside them.
pub fn neighbours(
    values: &Column,
    floats: FloatOrder,
    groups: &Groups,
    quantiles: &[f64],
    roundings: &[Rounding],
) -> Result<Neighbours> {
    let keys = Keys::within(groups, &[SortKey { floats, ..SortKey::ascending(values.clone()) }])?;
    let is_selected = groups.is_whole() && select::pays(&keys) && (1..=MAX_SELECTED).contains(&quantiles.len());
    let mut inputs = match groups.device() {
        _ if is_selected => selected(&keys, quantiles)?,
        Device::Cpu if groups.is_whole() => sorted_on_host(&keys)?,
        _ => sorted(&keys, values, groups)?,
    };
    inputs.insert(QUANTILES, column_of(DataType::Float64, quantiles.to_vec(), groups.device())?);
    let mut rows = Projection::apply(&(roundings, is_selected), &inputs, groups.len() * quantiles.len(), look_up)?;
    Ok(Neighbours { fractions: rows.pop().expect("they are the last output"), rows })
}

/// The inputs of [`look_up`]: the quantiles, each group's number of values, rows in order, and where groups start there.
const QUANTILES: usize = 0;
const COUNTS: usize = 1;
const ORDER: usize = 2;
const OFFSETS: usize = 3;

/// The inputs from [`COUNTS`] on, with all rows in order.
fn sorted(keys: &Keys, values: &Column, groups: &Groups) -> Result<Vec<Column>> {
    let mut counts = groups.measure(&keys.orders[keys.orders.len() - 1], from_ref(values), |order, builder| {
        let counted = order.counted(&KeyLanes::read(builder, 0, None, order.floats));
        Ok(vec![Measure::count(counted), Measure::count(Lane::TRUE)])
    })?;
    let (offsets, _) = lists::offsets(&counts[1].chunks()[0].values, groups.len())?;
    Ok(vec![counts.swap_remove(0), keys.sort()?, Column::from_buffer(DataType::UInt64, groups.len() + 1, offsets)?])
}

/// [`sorted`] for one group, which needs no aggregation.
fn sorted_on_host(keys: &Keys) -> Result<Vec<Column>> {
    let counted = Projection::apply(&keys.orders[0], &keys.inputs, keys.rows(), |order, builder| {
        let counted = order.counted(&KeyLanes::read(builder, 0, None, order.floats));
        vec![Vector::plain(DataType::Boolean, counted, Lane::TRUE)]
    })?;
    let count = Column::from_buffer(DataType::Int64, 1, masks::count(&counted[0])?)?;
    Ok(vec![count, keys.sort()?, column_of(DataType::UInt64, vec![0u64], Device::Cpu)?])
}

/// The inputs from [`COUNTS`] on, with only the two rows around each quantile.
fn selected(keys: &Keys, quantiles: &[f64]) -> Result<Vec<Column>> {
    let (sample, mut pairs, mut count) = (Sample::new(keys)?, Vec::new(), 0);
    for &quantile in quantiles {
        let bracket = Bracket::new(keys, &sample, [quantile.clamp(0.0, 1.0) * sample.counted_share; 2])?;
        count = bracket.counted as u64;
        let (below, fraction) = locate::<Native>(V(count), V(quantile));
        let below = below.get() as usize;
        let rows = bracket.rows_at(keys, below..below + 1 + usize::from(fraction.get() > 0.0))?;
        pairs.extend([rows.slice(0, 1), rows.slice(rows.len() - 1, 1)]);
    }
    Ok(vec![column_of(DataType::Int64, vec![count], keys.device())?, rechunk(&concat(&pairs, keys.device())?)?])
}

fn look_up(&(roundings, is_selected): &(&[Rounding], bool), builder: &mut Builder) -> Vec<Vector> {
    let load = |builder: &mut Builder, input, index| builder.moved(Source::Input(input), Some(index)).form.lanes()[0];
    let arguments = [builder.row(), builder.length(Source::Input(QUANTILES))];
    let [group, which] = builder.apply(row!(divide), &arguments);
    let arguments = [load(builder, COUNTS, group).reinterpret(Type::U64), load(builder, QUANTILES, which)];
    let [below, fraction] = builder.apply(row!(locate), &arguments);
    let [is_between, is_nearer_above, is_half_way] = builder.apply(row!(judge), &[below, fraction]);
    let has_values = builder.map(row!(is_below), &[below, arguments[0]]);
    let terms = if is_selected { [which, which] } else { [load(builder, OFFSETS, group), below] };
    let row = |rounding: &Rounding| {
        let is_above = match rounding {
            Rounding::Down => Lane::FALSE,
            Rounding::Up => is_between,
            Rounding::NearestEven => is_nearer_above,
            Rounding::NearestUp => builder.or(is_nearer_above, is_half_way),
        };
        let place = builder.map(row!(place), &[terms[0], terms[1], is_above]);
        Vector::plain(DataType::UInt64, load(builder, ORDER, place), has_values)
    };
    roundings.iter().map(row).chain([Vector::plain(DataType::Float64, fraction, Lane::TRUE)]).collect()
}

#[inline(always)]
fn divide<M: Machine>(row: V<M, u64>, quantiles: V<M, u64>) -> (V<M, u64>, V<M, u64>) {
    let group = row / quantiles.max(1);
    (group, row - group * quantiles)
}

/// The last place among `count` values that is not past a quantile, and how far on that lies.
#[inline(always)]
fn locate<M: Machine>(count: V<M, u64>, quantile: V<M, f64>) -> (V<M, u64>, V<M, f64>) {
    let is_in_range = quantile.ge(0.0) & quantile.le(1.0);
    let place = (count.max(1) - 1).cast::<f64>() * is_in_range.select(quantile, 0.0);
    (place.cast(), is_in_range.select(place - place.trunc(), f64::NAN))
}

/// Whether the quantile is past the row below, is nearer the row above or else half way to an even one, and is half way.
#[inline(always)]
fn judge<M: Machine>(below: V<M, u64>, fraction: V<M, f64>) -> (V<M, bool>, V<M, bool>, V<M, bool>) {
    (fraction.gt(0.0), fraction.gt(0.5) | (fraction.eq(0.5) & (below & 1).eq(1)), fraction.eq(0.5))
}

#[inline(always)]
fn place<M: Machine>(start: V<M, u64>, below: V<M, u64>, is_above: V<M, bool>) -> V<M, u64> {
    start + below + is_above.count::<u64>()
}
