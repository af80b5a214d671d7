//! Results that take in a fixed number of a group's rows, or a range of them.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::Type;

use super::cpu::slide_extreme_in_cache;
use super::exact::Moment;
use super::folds::Extreme;
use super::frame::Layout;
use super::job::Nulls;
use super::positions::Positional;
use super::ranges::Bounds;
use super::scan::Scan;
use super::tree;
use super::walk::Job;
use crate::Statistic;
use crate::cpu::workers::morsel_len;
use crate::groups::Groups;

/// The divisor of a variance is one word.
const MAX_VARIANCE_ROWS: u64 = u32::MAX as u64;

/// How to compute a [`rolling`] statistic.
#[derive(Clone, Debug)]
pub struct Rolling {
    /// The function, for errors.
    pub name: &'static str,
    /// The type of the results: a double, or for a sum or an extreme the column's or a wider integer of its sign.
    pub data_type: DataType,
    /// The rows in a window before its own.
    pub back: u64,
    /// The rows in a window after its own.
    pub lead: u64,
    /// A window with fewer values than this gives a null, and so does one with too few for its statistic.
    pub min_count: u64,
}

/// A statistic of each row's window, which ends where its group does. A NaN in a window makes its result NaN.
///
/// `ddof` must not be negative.
pub fn rolling(statistic: Statistic, column: &Column, rolling: &Rolling, groups: &Groups) -> Result<Column> {
    roll(Job::reading(column, groups)?, statistic, column, rolling)
}

/// [`rolling`] over the windows that `bounds` give, in place of `back` and `lead`.
pub fn ranged(
    statistic: Statistic,
    column: &Column,
    rolling: &Rolling,
    bounds: &Bounds,
    groups: &Groups,
) -> Result<Column> {
    let mut job = Job::reading(column, groups)?;
    bounds.apply_to(&mut job);
    roll(job, statistic, column, &Rolling { back: u64::MAX, lead: 0, ..rolling.clone() })
}

fn roll(mut job: Job, statistic: Statistic, column: &Column, rolling: &Rolling) -> Result<Column> {
    let Rolling { name, ref data_type, back, lead, min_count } = *rolling;
    let (len, checked) = (job.with.len, statistic == Statistic::Sum && !data_type.is_floating());
    (job.with.back, job.with.lead) = (back.min(len), lead.min(len));
    job.with.period = job.with.back + job.with.lead + 1;
    job.with.min_count = min_count.max(u64::from(statistic != Statistic::Sum));
    if let Statistic::Variance { ddof } | Statistic::Stddev { ddof } = statistic {
        if job.with.period.min(len) > MAX_VARIANCE_ROWS {
            return Err(Error::NotImplemented(format!("'{name}' takes windows of at most {MAX_VARIANCE_ROWS} rows")));
        }
        (job.with.ddof, job.with.min_count) = (ddof as u64, min_count.max(ddof as u64 + 1));
    }
    let results = job.expect(data_type, Nulls::Scarce, checked.then_some(name))?;
    match statistic {
        Statistic::Sum => job.slide_exactly(column, Moment::Sum, Nulls::Scarce)?,
        Statistic::Mean => job.slide_exactly(column, Moment::Mean, Nulls::Scarce)?,
        Statistic::Variance { .. } => job.slide_exactly(column, Moment::Variance, Nulls::Scarce)?,
        Statistic::Stddev { .. } => job.slide_exactly(column, Moment::Stddev, Nulls::Scarce)?,
        Statistic::Min | Statistic::Max => {
            slide_extreme(&mut job, Extreme::new(data_type, statistic == Statistic::Max))?
        }
        other => unreachable!("there is no rolling {other:?}"),
    }
    job.finish(results)
}

/// Windows of one length take van Herk's method: two scans that start afresh once a window, and then two lookups a row.
fn slide_extreme(job: &mut Job, extreme: Extreme) -> Result<()> {
    if job.layout.ranged {
        tree::plant(job, extreme)?;
        return job.slide(Positional::Climb(extreme), 0, Nulls::Scarce);
    }
    if job.device == Device::Cpu && job.with.period as usize <= morsel_len() / 4 {
        slide_extreme_in_cache(job, extreme.keyed());
        (job.layout.input, job.layout.output) = (None, None);
        return job.slide(Positional::Count, 0, Nulls::Scarce);
    }
    let mut keys_of_scan = |reversed| {
        let keys = job.device.allocate(8 * job.with.len as usize)?;
        let address = job.lend(&keys);
        let layout = Layout { output: Some(Type::U64), scattered: false, yields_nulls: false, ..job.layout };
        let mut scanning = Job { layout, ..job.clone() };
        (scanning.with.results, scanning.with.start, scanning.with.lead) = (address, extreme.loser(), 0);
        Scan { fold: extreme.keyed(), reversed, periodic: true }.run(&mut scanning, Nulls::Never).map(|()| address)
    };
    let scanned = (keys_of_scan(false)?, keys_of_scan(true)?);
    (job.with.values, job.with.trailing) = scanned;
    (job.layout.input, job.layout.trails, job.with.trail) = (Some(Type::U64), true, job.with.back);
    job.slide(Positional::Extreme(extreme), 0, Nulls::Scarce)
}

/// For each row, the one that is `by` before it in its group, or after it if that is negative. They are `uint64`s,
/// which are null where there is no such row.
pub fn shifted_rows(by: i64, groups: &Groups) -> Result<Column> {
    let mut job = Job::over(groups)?;
    let distance = by.unsigned_abs().min(job.with.len);
    (job.with.back, job.with.lead) = if by < 0 { (0, distance) } else { (distance, 0) };
    let results = job.expect(&DataType::UInt64, Nulls::Scarce, None)?;
    job.slide(Positional::FarEnd, 0, Nulls::Scarce)?;
    job.finish(results)
}
