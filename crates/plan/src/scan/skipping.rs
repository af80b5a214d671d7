//! Leaves out the parts and pages of a scan whose statistics show that no row passes a filter.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, UInt64Array, new_null_array};
use arrow_cast::cast;
use arrow_schema::DataType;
use arrow_select::concat::concat;
use arrow_select::take::take;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_exec::Select;

use super::reader::Part;
use super::{Scan, Zones};
use crate::Expr;
use crate::catalog::decoded;
use crate::logical::Id;
use crate::lower::Lowering;
use crate::storage::in_turn;

/// What is known of a column in a zone. Any of them can be null.
#[derive(Clone, Copy)]
pub(crate) enum Fact {
    Low,
    High,
    HasNulls,
    HasValues,
}

const FACTS: usize = 4;

/// A column's facts, with a row for each zone.
type Facts = [ArrayRef; FACTS];

impl Fact {
    /// This fact of the column at a position in the scan.
    pub fn of(self, column: usize) -> Expr {
        Expr::field(Id(column * FACTS + self as usize), "".into())
    }
}

/// An expression over [facts](Fact::of) that is false only for zones in which no row passes. It cannot fail.
#[derive(Clone)]
pub(crate) struct Skipping {
    test: Expr,
    /// The positions of the columns whose facts it reads, ascending.
    columns: Vec<usize>,
}

impl Skipping {
    pub fn new(test: Expr) -> Self {
        let mut columns = Vec::from_iter(test.ids().iter().map(|id| id.0 / FACTS));
        columns.dedup();
        Self { test, columns }
    }

    /// Skips what either does.
    pub fn and(self, other: Self) -> Self {
        Self::new(self.test & other.test)
    }

    /// The line that `explain` shows.
    pub fn describe(&self, scan: &Scan) -> Result<String> {
        let (all, left) = (scan.parts()?.len(), self.parts(scan)?);
        let names = Vec::from_iter(self.columns.iter().map(|&column| scan.schema.field(column).name().as_str()));
        let rows = |part: &Part| part.wanted.as_ref().map(|ranges| ranges.iter().map(Range::len).sum()).or(part.rows);
        let rows = left.iter().map(rows).sum::<Option<usize>>().map(|rows| format!(", {rows} rows"));
        Ok(format!(
            "statistics of {} leave {} of {all} parts{}",
            names.join(", "),
            left.len(),
            rows.unwrap_or_default()
        ))
    }

    /// The parts that may have a row that passes, each cut down to such pages.
    pub(super) fn parts(&self, scan: &Scan) -> Result<Vec<Part>> {
        let parts = scan.parts()?;
        if parts.is_empty() {
            return Ok(parts);
        }
        let facts = self.columns.iter().map(|&column| of_parts(scan, &parts, column)).collect::<Result<Vec<_>>>()?;
        let may_pass = self.may_pass(&facts)?;
        let left = Vec::from_iter(parts.into_iter().enumerate().filter(|(place, _)| may_pass[*place]));
        let narrowed =
            |(place, part): &(usize, Part)| Ok(Part { wanted: self.pages(scan, part, &facts, *place)?, ..*part });
        let mut parts = in_turn(left.len(), scan.is_remote, |number| narrowed(&left[number]))?;
        parts.retain(|part| part.wanted.as_ref().is_none_or(|ranges| !ranges.is_empty()));
        Ok(parts)
    }

    /// The rows of a part that may pass, unless all may. Its own facts are at `place` in `of_parts`.
    fn pages(&self, scan: &Scan, part: &Part, of_parts: &[Facts], place: usize) -> Result<Option<Vec<Range<usize>>>> {
        let Some(rows) = part.rows else { return Ok(None) };
        let mut columns = Vec::new();
        for (&column, whole) in self.columns.iter().zip(of_parts) {
            columns.push(match scan.files[part.file].page_statistics(part.index, column) {
                Some((zones, lens)) => {
                    let facts = facts(&zones, lens.iter().copied().map(Some), whole[0].data_type())?;
                    (facts, Vec::from_iter(lens.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len)))))
                }
                None => (whole.each_ref().map(|fact| fact.slice(place, 1)), vec![0]),
            });
        }
        // Each column has pages of its own, so a zone starts wherever a page of any of them does.
        let mut starts = Vec::from_iter(columns.iter().flat_map(|(_, starts)| starts).copied());
        starts.sort_unstable();
        starts.dedup();
        if starts.len() == 1 {
            return Ok(None);
        }
        let aligned = |(facts, own): &(Facts, Vec<usize>)| {
            let page = |start| own.partition_point(|own| own <= start) as u64 - 1;
            let pages = UInt64Array::from_iter_values(starts.iter().map(page));
            each_fact(|fact| take(&facts[fact], &pages, None))
        };
        let may_pass = self.may_pass(&columns.iter().map(aligned).collect::<Result<Vec<_>>>()?)?;
        starts.push(rows);
        let zones = starts.array_windows().zip(&may_pass).filter(|(_, may_pass)| **may_pass);
        Ok(may_pass.contains(&false).then(|| zones.map(|(&[start, end], _)| start..end).collect()))
    }

    /// The test is run by the engine, so it compares values exactly as the filter will.
    fn may_pass(&self, facts: &[Facts]) -> Result<Vec<bool>> {
        let mut lowering = Lowering::default();
        let outputs = vec![lowering.value(&self.test)];
        let input = |id: &Id| {
            let fact = &facts[self.columns.partition_point(|&column| column < id.0 / FACTS)][id.0 % FACTS];
            Column::from_arrow(fact.data_type(), std::slice::from_ref(fact))
        };
        let inputs = lowering.inputs.iter().map(input).collect::<Result<Vec<_>>>()?;
        let select = Select { graph: lowering.graph, filters: Vec::new(), outputs };
        let verdicts = select.run(&inputs, facts[0][0].len(), Device::Cpu)?[0].to_single_array()?;
        Ok(verdicts.as_boolean().iter().map(|verdict| verdict != Some(false)).collect())
    }
}

/// A column's facts for every part of the scan.
fn of_parts(scan: &Scan, parts: &[Part], column: usize) -> Result<Facts> {
    let data_type = decoded(scan.schema.field(column).data_type());
    let of_file = |parts: &[Part]| {
        let zones = scan.files[parts[0].file].statistics(column).unwrap_or_else(|| {
            let unknown = new_null_array(data_type, parts.len());
            Zones { low: unknown.clone(), high: unknown, nulls: vec![None; parts.len()] }
        });
        facts(&zones, parts.iter().map(|part| part.rows), data_type)
    };
    let files = parts.chunk_by(|one, next| one.file == next.file).map(of_file).collect::<Result<Vec<_>>>()?;
    each_fact(|fact| concat(&Vec::from_iter(files.iter().map(|facts| facts[fact].as_ref()))))
}

fn facts(zones: &Zones, lens: impl Iterator<Item = Option<usize>>, data_type: &DataType) -> Result<Facts> {
    let has_nulls = BooleanArray::from_iter(zones.nulls.iter().map(|nulls| Some((*nulls)? > 0)));
    let has_values = BooleanArray::from_iter(zones.nulls.iter().zip(lens).map(|(nulls, len)| Some((*nulls)? != len?)));
    Ok([cast(&zones.low, data_type)?, cast(&zones.high, data_type)?, Arc::new(has_nulls), Arc::new(has_values)])
}

fn each_fact(make: impl Fn(usize) -> Result<ArrayRef, arrow_schema::ArrowError>) -> Result<Facts> {
    Ok([make(0)?, make(1)?, make(2)?, make(3)?])
}
