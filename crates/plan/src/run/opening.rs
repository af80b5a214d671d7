//! Where a pipeline's rows come from.

use twinarrow_column::{Column, Table};
use twinarrow_device::timeline::{self, Activity};
use twinarrow_device::{Device, Result};

use super::files::Files;
use super::{Purpose, Rows, Run, Stored, key_filters};
use crate::logical::{Id, Op};
use crate::pipeline::{Pipeline, Step};
use crate::{Expr, Source};

/// A pipeline of which nothing has run.
pub(super) struct Opening<'p> {
    pub start: Start,
    /// The columns of `start` that are read.
    pub live: Vec<Id>,
    /// Those that follow `start`.
    pub steps: &'p [Step],
    pub last: &'p Step,
}

#[derive(Clone)]
pub(super) enum Start {
    Stored(Stored),
    /// With the filters that follow their scan.
    Files(Files),
    /// Each of these in turn, with pairs of a column's number and the one that it has there.
    Concat(Vec<(Stored, Vec<(Id, Id)>)>),
}

impl Run<'_> {
    pub(super) fn opening<'p>(&self, pipeline: &'p Pipeline, device: Device) -> Result<Opening<'p>> {
        let (steps, last) = (&pipeline.steps[..], pipeline.last_step());
        if let Some(from) = pipeline.from {
            let rows = self.results[from].clone();
            return Ok(Opening { live: rows.ids(), start: Start::Stored(rows), steps, last });
        }
        let is_files = matches!(steps[0].op, Op::Scan { source: Source::Files(_), .. });
        let place = if is_files { pipeline.decoder(device) } else { device };
        let stored = |(start, _): &(Start, usize)| match start {
            Start::Stored(rows) if steps.len() > 1 => Some(rows.len()),
            _ => None,
        };
        let start = || self.start(steps, place);
        let (start, taken) = timeline::span(Activity::Step(steps[0].address()), place, start, stored)?;
        Ok(Opening { start, live: steps[taken - 1].kept.clone(), steps: &steps[taken..], last })
    }

    /// The rows of the first of `steps`, and the number of steps that they stand for. Files are for `device`.
    fn start(&self, steps: &[Step], device: Device) -> Result<(Start, usize)> {
        let sides = || steps[0].sides.iter().map(|&side| self.results[side].clone());
        let start = match &steps[0].op {
            Op::Scan { source: Source::Table(table), columns, .. } => Start::Stored(self.scan(table, columns)?.into()),
            Op::Scan { source: Source::Files(_), .. } if self.purpose == Purpose::Types => {
                Start::Stored(files(&steps[..1], Device::Cpu).read(0)?.into())
            }
            Op::Scan { source: Source::Files(_), .. } => {
                // A filter has an index of its own.
                let is_small = |rows: &&Rows| self.memory.allows(|| rows.weight());
                let side = |side: usize| self.results[side].whole().filter(is_small).cloned();
                let narrowed = key_filters::narrowed(steps, side, self.catalog, device)?;
                return Ok((Start::Files(files(&narrowed, device)), 1 + filters(steps).count()));
            }
            Op::Shared { columns, .. } => match self.results[steps[0].sides[0]].whole() {
                Some(rows) => Start::Stored(rows.renamed(columns.iter().copied()).into()),
                None => Start::Concat(sides().map(|side| (side, columns.clone())).collect()),
            },
            Op::Concat(columns) => {
                let names = |place: usize| columns.iter().map(|(id, parts)| (*id, parts[place])).collect();
                Start::Concat(sides().enumerate().map(|(place, side)| (side, names(place))).collect())
            }
            _ => unreachable!("any other step has an input"),
        };
        Ok((start, 1))
    }

    fn scan(&self, table: &Table, columns: &[(Id, usize)]) -> Result<Rows> {
        let is_dry = self.purpose == Purpose::Types;
        let column = |&(id, position): &(Id, usize)| match &table.columns()[position] {
            column if is_dry => Ok((id, Column::from_arrow(column.data_type(), &[])?.with_label(column.label()))),
            column => Ok((id, column.clone())),
        };
        Ok(Rows {
            columns: columns.iter().map(column).collect::<Result<_>>()?,
            len: if is_dry { 0 } else { table.rows() },
        })
    }
}

/// The scan that `steps` start with, and the filters that follow it.
fn files(steps: &[Step], device: Device) -> Files {
    let Op::Scan { source: Source::Files(scan), columns, skipping } = &steps[0].op else {
        unreachable!("it scans files")
    };
    let mut files = Files::new(scan, columns, skipping, device);
    filters(steps).for_each(|(predicates, kept)| files.filter(predicates, kept));
    files
}

/// The predicates and the kept columns of each filter straight after the first step.
fn filters(steps: &[Step]) -> impl Iterator<Item = (&[Expr], &[Id])> {
    steps[1..]
        .iter()
        .map_while(|step| if let Op::Filter(all) = &step.op { Some((&all[..], &step.kept[..])) } else { None })
}

impl Opening<'_> {
    pub fn is_repeatable(&self) -> bool {
        !matches!(&self.start, Start::Files(files) if !files.is_repeatable())
    }

    /// Whether its first rows can come out before its last are read.
    pub fn flows_through(&self) -> bool {
        self.steps
            .iter()
            .all(|step| super::stream::Chain::takes(&step.op) || matches!(step.op, Op::Slice(_) | Op::RowIndex(_)))
    }
}

impl Start {
    pub fn stored(&self) -> impl Iterator<Item = &Stored> {
        let (one, parts) = match self {
            Self::Stored(rows) => (Some(rows), &[][..]),
            Self::Files(_) => (None, &[][..]),
            Self::Concat(parts) => (None, &parts[..]),
        };
        one.into_iter().chain(parts.iter().map(|(rows, _)| rows))
    }
}
