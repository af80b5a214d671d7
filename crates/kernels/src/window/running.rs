//! Results that take in all of a group's rows so far.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::{Column, Storage};
use twinarrow_device::Result;

use super::exact::Moment;
use super::folds::{CheckedProduct, Extreme, FloatProduct, Latest, WrappingProduct, WrappingSum};
use super::job::{Nulls, element, presence};
use super::positions::Positional;
use super::scan::{Fold, Scan};
use super::walk::Job;
use crate::exact::Format;
use crate::groups::Groups;
use crate::selection::take;
use crate::{Projection, Source, Vector};

/// What [`accumulate`] computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Accumulation {
    Sum,
    Product,
    /// Orders -0.0 below 0.0, and skips NaN. So does `Max`.
    Min,
    Max,
    Mean,
}

/// How to [`accumulate`].
#[derive(Clone, Debug)]
pub struct Running {
    /// The type of the results: a double for a mean, and otherwise the column's or a wider integer of its sign.
    pub data_type: DataType,
    /// The bits of a value that comes before each group's rows, extended by the sign if it is a signed integer.
    pub start: Option<u64>,
    /// Whether a null makes only its own result null, and not all the later ones.
    pub skip_nulls: bool,
    /// Whether it runs from each group's last row to its first.
    pub reversed: bool,
    /// The function in which an integer that does not fit is an error. Without one, integers wrap.
    pub checked: Option<&'static str>,
}

/// The running result of each row's group.
pub fn accumulate(accumulation: Accumulation, column: &Column, running: &Running, groups: &Groups) -> Result<Column> {
    let Running { ref data_type, start, skip_nulls, reversed, checked } = *running;
    let (mut job, output) = (Job::reading(column, groups)?, element(data_type));
    let nulls = job.simplest(if skip_nulls { Nulls::Own } else { Nulls::Contagious });
    let format = Format::of(data_type);
    let checked = checked.filter(|_| format.is_none());
    let results = job.expect(data_type, nulls, checked)?;
    match accumulation {
        Accumulation::Sum => {
            job.with.start = start.unwrap_or(0);
            if format.is_none() && checked.is_none() {
                scan(WrappingSum, reversed).run(&mut job, nulls)?;
            } else {
                unbounded(&mut job, reversed).slide_exactly(column, Moment::Sum, nulls)?;
            }
        }
        Accumulation::Mean => unbounded(&mut job, reversed).slide_exactly(column, Moment::Mean, nulls)?,
        Accumulation::Product => {
            job.with.start = start.unwrap_or(format.map_or(1, Format::one));
            match (format, checked) {
                (Some(format), _) => scan(FloatProduct(format), reversed).run(&mut job, nulls)?,
                (None, Some(_)) => scan(CheckedProduct(output), reversed).run(&mut job, nulls)?,
                (None, None) => scan(WrappingProduct, reversed).run(&mut job, nulls)?,
            }
        }
        Accumulation::Min | Accumulation::Max => {
            let extreme = Extreme::new(data_type, accumulation == Accumulation::Max);
            job.with.start = start.unwrap_or(extreme.loser());
            scan(extreme, reversed).run(&mut job, nulls)?;
        }
    }
    job.finish(results)
}

fn scan<F: Fold<N>, const N: usize>(fold: F, reversed: bool) -> Scan<F, N> {
    Scan { fold, reversed, periodic: false }
}

/// Makes each row's window reach to one end of its segment.
fn unbounded(job: &mut Job, reversed: bool) -> &mut Job {
    (job.with.back, job.with.lead) = if reversed { (0, job.with.len) } else { (job.with.len, 0) };
    job
}

/// How many of each row's group so far are not null, as an `int64`. It takes any column.
pub fn count_valid(column: &Column, reversed: bool, groups: &Groups) -> Result<Column> {
    let has_nulls = column.is_nullable() || column.inherits_nulls();
    let mut job = if has_nulls { Job::reading(&presence(column)?, groups)? } else { Job::over(groups)? };
    let results = job.expect(&DataType::Int64, Nulls::Never, None)?;
    unbounded(&mut job, reversed).slide(Positional::Count, 0, Nulls::Never)?;
    job.finish(results)
}

/// Each group's last running product, of 64-bit numbers. Nulls are skipped, and integers wrap.
pub fn products(column: &Column, groups: &Groups) -> Result<Column> {
    let format = Format::of(column.data_type());
    let one = format.map_or(1, Format::one);
    let typed = |values| Column::from_buffer(column.data_type().clone(), groups.len(), values);
    if column.is_empty() {
        return typed(arrow_buffer::Buffer::from_vec(vec![one; groups.len()]).into())?.to(groups.device());
    }
    let (mut job, values) = (Job::reading(column, groups)?, groups.device().allocate(8 * groups.len())?);
    (job.with.start, job.with.results) = (one, job.lend(&values));
    match format {
        Some(format) => scan(FloatProduct(format), false).reduce(&mut job)?,
        None => scan(WrappingProduct, false).reduce(&mut job)?,
    }
    typed(values)
}

/// Replaces each null by the last value before it in its group, or by the first after it. It takes any column.
pub fn fill_nulls(column: &Column, backward: bool, groups: &Groups) -> Result<Column> {
    if column.known_null_count() == Some(0) && !column.inherits_nulls() {
        return Ok(column.clone());
    }
    let latest = |column: &Column| {
        let mut job = Job::reading(column, groups)?;
        let results = job.expect(column.data_type(), Nulls::Scarce, None)?;
        scan(Latest, backward).run(&mut job, Nulls::Scarce)?;
        job.finish(results)
    };
    if matches!(Storage::of(column.data_type())?, Storage::Fixed(_)) && column.dictionary().is_none() {
        return Ok(latest(column)?.with_label(column.label()));
    }
    let rows = Projection::apply(&(), from_ref(column), column.len(), |(), builder| {
        let stored = builder.moved(Source::Input(0), None);
        vec![Vector::plain(DataType::UInt64, builder.row(), builder.decode(stored).valid)]
    })?;
    Ok(take(from_ref(column), &latest(&rows[0])?)?.remove(0))
}
