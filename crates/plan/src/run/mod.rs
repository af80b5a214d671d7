//! Runs a plan's pipelines in turn.

mod batches;
mod calls;
mod files;
mod flow;
mod key_filters;
mod rows;
mod steps;

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use twinarrow_column::{Column, Table};
use twinarrow_device::{Device, Result};

use crate::catalog::Catalog;
use crate::logical::{Id, Op};
use crate::pipeline::{Pipeline, Step};
use crate::{Plan, Source, placement};
pub use batches::Batches;
pub(crate) use calls::call_whole;
use flow::Flow;
use rows::Rows;

/// What a plan's steps share while it runs.
struct Run<'p> {
    catalog: &'p Catalog,
    /// The result of each pipeline so far, until its last reader is done.
    results: Vec<Rows>,
    /// Whether it runs on no rows, for its types.
    is_dry: bool,
}

impl Plan {
    /// The result, which is on `device` or the host. A GPU reports bad rows when the call [ends](placement::settled).
    pub fn run(&self, device: Device) -> Result<Table> {
        let mut steps = self.pipelines.iter().flat_map(|pipeline| &pipeline.steps);
        if steps.any(|step| matches!(step.op, Op::Scan { source: Source::Files(_), .. })) {
            // A mistake in the query is better found before the files are read.
            self.schema()?;
        }
        self.table(device, false)
    }

    /// The result's schema, found by running every pipeline on no rows.
    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(self.table(Device::Cpu, true)?.schema().clone())
    }

    fn table(&self, device: Device, is_dry: bool) -> Result<Table> {
        let mut readers = vec![0usize; self.pipelines.len()];
        self.pipelines.iter().flat_map(Pipeline::inputs).for_each(|input| readers[input] += 1);
        let mut run = Run { catalog: &self.catalog, results: Vec::with_capacity(readers.len()), is_dry };
        for pipeline in &self.pipelines {
            let rows = placement::run(pipeline.device(device), |device| run.pipeline(pipeline, device))?;
            run.results.push(if is_dry { rows.slice(0, 0) } else { rows });
            for input in pipeline.inputs() {
                readers[input] -= 1;
                if readers[input] == 0 {
                    run.results[input] = Rows::default();
                }
            }
        }
        self.result(&run.results.pop().expect("a plan has a pipeline"))
    }

    fn result(&self, rows: &Rows) -> Result<Table> {
        let columns: Vec<Column> = self.outputs.iter().filter_map(|output| Some(rows[output.id()?].clone())).collect();
        let fields = self.outputs.iter().zip(&columns).map(|(output, column)| column.field(output.name()));
        Table::new(Arc::new(Schema::new(fields.collect::<Vec<_>>())), columns, rows.len)
    }
}

impl Run<'_> {
    fn pipeline(&self, pipeline: &Pipeline, device: Device) -> Result<Rows> {
        let start = pipeline.from.map(|from| self.results[from].clone()).unwrap_or_default();
        let side = |side: usize| (!self.is_dry).then(|| self.results[side].clone());
        self.steps(start, &key_filters::narrowed(&pipeline.steps, side, self.catalog)?, device)
    }

    fn steps(&self, start: Rows, steps: &[Step], device: Device) -> Result<Rows> {
        let mut live: &[Id] = &start.ids();
        let mut flow = Flow::stored(start, device);
        for step in steps {
            flow = self.step(step, flow, live)?;
            live = &step.kept;
        }
        flow.store(live)
    }
}
