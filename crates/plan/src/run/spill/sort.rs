//! A stable sort of any number of rows: as many as fit are sorted into a run, and runs are merged.
//!
//! Runs are cut into pages. Reading the pages in the order of their first rows keeps all the runs abreast, and every
//! row that comes before the first of the latest page is then at hand. So a merge is a series of ordinary sorts, which
//! any device can do for keys of any type.

use std::mem::take;
use std::ops::Range;

use arrow_array::{UInt16Array, UInt64Array};
use rayon::prelude::*;
use twinarrow_device::{Device, Result};

use super::shelf::{Piece, Shelf, detached};
use crate::logical::{Id, Ordering};
use crate::run::order::{self, Order};
use crate::run::rows::scratch::PART;
use crate::run::stream::{self, Parcel, Stream};
use crate::run::{Rows, Workspace};
use crate::scan::in_order;

pub struct Sorter {
    order: Order,
    /// How many of the first rows are wanted.
    limit: Option<usize>,
    space: Workspace,
    /// Rows that are in no run yet, and their weight.
    held: Vec<Rows>,
    weight: usize,
    runs: Vec<SortedRun>,
    shelf: Shelf,
}

#[derive(Default)]
struct SortedRun {
    pages: Vec<Piece>,
    /// The keys of each page's first row.
    firsts: Vec<Rows>,
}

impl Sorter {
    pub fn new(order: Order, limit: Option<usize>, space: &Workspace) -> Self {
        Self {
            order,
            limit,
            space: space.clone(),
            held: Vec::new(),
            weight: 0,
            runs: Vec::new(),
            shelf: Shelf::new(space),
        }
    }

    /// By columns of row numbers, with nulls last.
    pub fn by_position(columns: &[Id], space: &Workspace) -> Self {
        let keys =
            Vec::from_iter(columns.iter().map(|&column| Ordering { column, descending: false, nulls_last: true }));
        Self::new(Order::lazy(&keys), None, space)
    }

    pub fn sort(mut self, batches: Stream) -> Result<Stream> {
        self.extend(batches)?;
        self.finish()
    }

    pub fn push(&mut self, rows: Rows) -> Result<()> {
        self.extend(stream::of([rows]))
    }

    pub fn extend(&mut self, batches: Stream) -> Result<()> {
        for rows in stream::cut(batches, self.space.batch_bytes()) {
            let rows = rows?;
            if self.weight + rows.weight() > self.space.operand_bytes() && !self.held.is_empty() {
                self.make_room()?;
            }
            if rows.len > 0 || self.held.is_empty() {
                self.weight += rows.weight();
                self.held.push(rows);
            }
        }
        Ok(())
    }

    /// The rows in order. It must have been given a batch.
    pub fn finish(mut self) -> Result<Stream> {
        if self.runs.is_empty()
            && let Some(rows) = self.sorted(&self.held)?
        {
            return Ok(stream::of([rows]));
        }
        let held = take(&mut self.held);
        self.add_runs(held)?;
        while self.runs.len() > self.space.fan() {
            let mut runs = take(&mut self.runs).into_iter();
            self.shelf = Shelf::new(&self.space);
            while runs.len() > 0 {
                self.add_run(self.merged(runs.by_ref().take(self.space.fan()).collect())?)?;
            }
        }
        let runs = take(&mut self.runs);
        self.merged(runs)
    }

    fn make_room(&mut self) -> Result<()> {
        let held = take(&mut self.held);
        self.weight = 0;
        let Some(sorted) = self.sorted(&held)? else { return self.add_runs(held) };
        drop(held);
        if self.limit.is_none() || sorted.weight() > self.space.operand_bytes() / 4 {
            return self.add_run(stream::of([sorted]));
        }
        (self.weight, self.held) = (sorted.weight(), vec![detached(&sorted)?]);
        Ok(())
    }

    fn sorted(&self, parts: &[Rows]) -> Result<Option<Rows>> {
        let sort = |device| self.order.sorted(&Rows::join(parts, device)?, self.limit, &parts[0].ids(), device);
        match parts.iter().map(|part| part.len).sum() {
            0 | 1 => Ok(Some(Rows::concat(parts, Device::Cpu)?.slice(0, self.limit.unwrap_or(1)))),
            _ => self.space.if_it_fits(sort),
        }
    }

    /// As one run if they fit, and otherwise as several.
    fn add_runs(&mut self, parts: Vec<Rows>) -> Result<()> {
        if let Some(sorted) = self.sorted(&parts)? {
            drop(parts);
            return self.add_run(stream::of([sorted]));
        }
        let all = Rows::concat(&parts, Device::Cpu)?;
        drop(parts);
        all.halves().into_iter().try_for_each(|half| self.add_runs(vec![half]))
    }

    fn add_run(&mut self, sorted: Stream) -> Result<()> {
        let mut run = SortedRun::default();
        for rows in sorted {
            let rows = rows?.to(Device::Cpu)?;
            let pages = pages(&rows, self.space.operand_bytes() / 2 / self.space.fan());
            let starts = order::column_of(UInt64Array::from_iter_values(pages.iter().map(|page| page.start as u64)))?;
            run.firsts.push(detached(&rows.take(&self.order.columns(), &starts)?)?);
            run.pages.extend(self.shelf.put(&rows, &pages)?);
        }
        self.runs.extend((!run.pages.is_empty()).then_some(run));
        Ok(())
    }

    fn merged(&self, runs: Vec<SortedRun>) -> Result<Stream> {
        let firsts = Rows::concat(&Vec::from_iter(runs.iter().flat_map(|run| &run.firsts)), Device::Cpu)?;
        let turns = order::integers(&self.order.indices(&firsts, Device::Cpu)?)?;
        let numbered = |(run, number): (SortedRun, u16)| run.pages.into_iter().map(move |page| Some((number, page)));
        let mut pages = Vec::from_iter(runs.into_iter().zip(0..).flat_map(numbered));
        let pages = turns.iter().rev().filter_map(|&page| pages[page as usize].take()).collect();
        let merge = Merge { order: self.order.then_by(PART), space: self.space.clone(), pages, early: None };
        Ok(stream::sliced(Box::new(merge), 0, self.limit.unwrap_or(usize::MAX), false))
    }
}

fn pages(rows: &Rows, bytes: usize) -> Vec<Range<usize>> {
    let after =
        |start| (start < rows.len).then(|| start..start + stream::fitting(&rows.slice(start, usize::MAX), bytes));
    std::iter::successors(after(0), |page| after(page.end)).collect()
}

struct Merge {
    /// Ties go to the earlier run.
    order: Order,
    space: Workspace,
    /// Unread pages with their runs' numbers, the next one last.
    pages: Vec<(u16, Piece)>,
    /// Rows that were read before their turn: at most a page of each run.
    early: Option<Rows>,
}

impl Merge {
    fn round(&mut self) -> Result<Rows> {
        let (mut due, mut weight) = (Vec::new(), 0);
        while let Some(page) = self.pages.pop_if(|_| weight < self.space.operand_bytes() / 2 || due.len() < 2) {
            weight += page.1.weight();
            due.push(page);
        }
        let runs = due.iter().flat_map(|(run, page)| std::iter::repeat_n(*run, page.len()));
        let runs = order::column_of(UInt16Array::from_iter_values(runs))?;
        let read = Rows::concat(&in_order(due.par_iter().map(|(_, page)| page.load()))?, Device::Cpu)?;
        let (ids, parts) = (read.ids(), Vec::from_iter(self.early.take().into_iter().chain([read.with(PART, runs)])));
        let (done, early) = self.space.regardless(|device| {
            let rows = Rows::join(&parts, device)?;
            let indices = self.order.indices(&rows, device)?;
            let fence = (rows.len - due[due.len() - 1].1.len()) as u64;
            let done = match self.pages.is_empty() {
                true => rows.len,
                false => order::integers(&indices)?.iter().take_while(|&&row| row != fence).count(),
            };
            let early = rows.take(&rows.ids(), &indices.slice(done, usize::MAX))?;
            Ok((rows.take(&ids, &indices.slice(0, done))?, early))
        })?;
        self.early = Some(detached(&early.to(Device::Cpu)?)?);
        Ok(done)
    }
}

impl Iterator for Merge {
    type Item = Result<Rows>;

    fn next(&mut self) -> Option<Result<Rows>> {
        (!self.pages.is_empty()).then(|| self.round())
    }
}
