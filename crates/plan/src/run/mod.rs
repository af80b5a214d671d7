//! Runs a plan's pipelines in turn: each in one fused run if its rows fit, and otherwise a batch at a time.

mod auto;
mod batches;
mod calls;
mod division;
mod files;
mod flow;
mod joins;
mod key_filters;
mod opening;
mod order;
mod result;
mod rows;
mod sharing;
mod size;
mod spill;
mod steps;
mod stream;
mod workspace;

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use twinarrow_column::{Column, Table};
use twinarrow_device::timeline::{self, Activity};
use twinarrow_device::{Device, Error, Result, limit, usage, watch};

use crate::catalog::Catalog;
use crate::logical::Op;
use crate::pipeline::{Pipeline, Step};
use crate::{Plan, Source};
pub use batches::Batches;
pub(crate) use calls::call_whole;
pub(crate) use key_filters::key_filters;
use opening::{Opening, Start};
pub use result::sort_table;
use rows::Rows;
use spill::Stored;
use workspace::{BATCH_BYTES, Memory, Workspace};

/// With fewer rows in memory, measuring them would take longer than finding out that they do not fit.
const MEASURED_FROM: usize = 1 << 20;

/// What a plan's steps share while it runs.
#[derive(Clone)]
struct Run<'p> {
    catalog: &'p Catalog,
    /// The result of each pipeline so far, until its last reader is done.
    results: Vec<Stored>,
    memory: Memory,
    /// That of the current pipeline's rows.
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// There are none, since only their types are wanted.
    Types,
    /// Later pipelines read them.
    Input,
    /// They are returned as one table.
    Table,
    /// They are returned as they are made.
    Batches,
}

impl Plan {
    /// The result, on `device` or the host. A GPU reports bad rows when the call [ends](crate::placement::settled).
    pub fn run(&self, device: Device) -> Result<Table> {
        let (memory, mut steps) = (Memory::current()?, self.pipelines.iter().flat_map(|pipeline| &pipeline.steps));
        if memory.is_short() || steps.any(|step| matches!(step.op, Op::Scan { source: Source::Files(_), .. })) {
            // A mistake in the query is better found before the files are read, or the rows spilled.
            self.schema()?;
        }
        self.table(device, memory, Purpose::Table)
    }

    /// The result on `device`, unless it is too large for that or for the memory limit. Then it is on the host.
    pub fn collect(&self, device: Device) -> Result<Table> {
        result::placed(self.run(device)?, device)
    }

    /// The result's schema, found by running every pipeline on no rows.
    pub fn schema(&self) -> Result<SchemaRef> {
        // A profile is not to show its steps as run on the CPU.
        let (table, _) = timeline::record(|| self.table(Device::Cpu, Memory::default(), Purpose::Types));
        Ok(table?.schema().clone())
    }

    fn table(&self, device: Device, memory: Memory, purpose: Purpose) -> Result<Table> {
        let (run, last) = self.all_but_last(device, memory, purpose)?;
        self.result(run.placed(last, device)?.whole().expect("a table is in one piece"))
    }

    /// Runs the other pipelines, and gives the last with what it needs.
    fn all_but_last(&self, device: Device, memory: Memory, purpose: Purpose) -> Result<(Run<'_>, &Pipeline)> {
        let (last, earlier) = self.pipelines.split_last().expect("a plan has a pipeline");
        let mut readers = vec![0usize; earlier.len()];
        self.pipelines.iter().flat_map(Pipeline::inputs).for_each(|input| readers[input] += 1);
        let (is_dry, results) = (purpose == Purpose::Types, Vec::with_capacity(readers.len()));
        let mut run =
            Run { catalog: &self.catalog, results, memory, purpose: if is_dry { purpose } else { Purpose::Input } };
        for (number, pipeline) in earlier.iter().enumerate() {
            run.begin(number, self);
            let rows = run.placed(pipeline, device)?;
            run.results.push(if is_dry { rows.emptied()?.into() } else { rows });
            for input in pipeline.inputs() {
                readers[input] -= 1;
                if readers[input] == 0 {
                    run.results[input] = Rows::default().into();
                }
            }
        }
        run.begin(earlier.len(), self);
        Ok((Run { purpose, ..run }, last))
    }

    fn result(&self, rows: &Rows) -> Result<Table> {
        let columns: Vec<Column> = self.outputs.iter().filter_map(|output| Some(rows[output.id()?].clone())).collect();
        let fields = self.outputs.iter().zip(&columns).map(|(output, column)| column.field(output.name()));
        Table::new(Arc::new(Schema::new(fields.collect::<Vec<_>>())), columns, rows.len)
    }
}

impl Run<'_> {
    fn begin(&self, pipeline: usize, plan: &Plan) {
        if self.purpose != Purpose::Types {
            watch::begin_pipeline(pipeline, plan.pipelines.len());
        }
    }

    fn pipeline(&self, pipeline: &Pipeline, device: Device) -> Result<Stored> {
        let opening = self.opening(pipeline, device)?;
        if self.purpose == Purpose::Types {
            return self.whole(&opening, device).map(Stored::from);
        }
        let last = Activity::Step(pipeline.last_step().address());
        timeline::span(last, device, || self.fitted(&opening, device), |rows| Some(rows.len()))
    }

    fn fitted(&self, opening: &Opening, device: Device) -> Result<Stored> {
        let fits = self.fits(opening, device);
        if fits && self.memory.limit.is_none() {
            match self.whole(opening, device) {
                Err(error @ Error::OutOfMemory(_)) => {
                    if !self.workspace(opening, device)?.wants_fewer_rows(&error) {
                        return Err(error);
                    }
                }
                result => return result.map(Stored::from),
            }
        } else if let (Start::Stored(rows), []) = (&opening.start, opening.steps)
            && rows.whole().is_some()
        {
            return Ok(rows.clone());
        }
        let space = self.workspace(opening, device)?;
        let tries_whole = fits && self.memory.limit.is_some();
        let whole = tries_whole.then(|| space.if_it_fits(|device| self.whole(opening, device))).transpose()?.flatten();
        let batches = whole.map_or_else(|| self.stream(opening, &space, device), |rows| Ok(stream::of([rows])))?;
        match self.purpose {
            Purpose::Table => result::gathered(batches, &space).map(Stored::from),
            _ => Stored::keep(batches, &space),
        }
    }

    /// Whether to try a pipeline on all its rows at once. If they do not fit after all, it starts again in batches.
    /// A stream can be read only once, so it never does.
    fn fits(&self, opening: &Opening, device: Device) -> bool {
        let inputs = || self.inputs(opening);
        if self.memory.is_stressed() || inputs().any(|input| input.whole().is_none()) {
            return false;
        }
        let is_resident = |rows: &&Rows| device != Device::Cpu && rows.is_on(device);
        let weight =
            || inputs().filter_map(Stored::whole).filter(|rows| !is_resident(rows)).map(Rows::weight).sum::<usize>();
        let room = || match device {
            Device::Cpu => limit::host_bytes() / 3,
            Device::Gpu(gpu) => gpu.memory_bytes().saturating_sub(usage::GPUS.used()) / 2,
        };
        match (&opening.start, self.memory.limit) {
            (Start::Files(_), Some(_)) => false,
            (_, Some(_)) => self.memory.allows(weight),
            // Its pages, and its rows before they are filtered, take room too.
            (Start::Files(files), None) if files.device != Device::Cpu => {
                files.bytes().is_some_and(|bytes| bytes <= room() / 2)
            }
            // In batches, decoding overlaps with the upload and the kernels.
            (Start::Files(files), None) if device != Device::Cpu => {
                files.bytes().is_some_and(|bytes| bytes <= BATCH_BYTES)
            }
            (Start::Files(files), None) => files.bytes().is_some_and(|bytes| bytes <= room()),
            (_, None) => inputs().all(|input| input.len() < MEASURED_FROM) || weight() <= room(),
        }
    }

    /// The stored rows that a pipeline reads.
    fn inputs<'a>(&'a self, opening: &'a Opening) -> impl Iterator<Item = &'a Stored> {
        let sides = opening.steps.iter().flat_map(|step| &step.sides).map(|&side| &self.results[side]);
        opening.start.stored().chain(sides)
    }

    fn workspace(&self, opening: &Opening, device: Device) -> Result<Workspace> {
        let of_files = if let Start::Files(files) = &opening.start { files.bytes() } else { None };
        let largest = || self.inputs(opening).map(Stored::weight).chain(of_files).max().unwrap_or(0);
        let reduces =
            |step: &Step| matches!(step.op, Op::Aggregate { .. } | Op::Slice(_) | Op::Sort { limit: Some(_), .. });
        let keeps_all = self.purpose != Purpose::Batches && !opening.steps.iter().any(reduces);
        let space = self.memory.workspace(device, largest, keeps_all)?.at(opening.last);
        let is_decoded = matches!(&opening.start, Start::Files(files) if files.device != Device::Cpu);
        Ok(if is_decoded && self.purpose != Purpose::Batches { space.for_decoded_rows() } else { space })
    }
}
