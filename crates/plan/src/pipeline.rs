//! Plans as they run: pipelines, each of which ends where its rows must be stored.

use std::mem::take;
use std::sync::Arc;

use twinarrow_device::{Device, Result};
use twinarrow_functions::Function;
use twinarrow_kernels::stress;

use crate::bind::bind;
use crate::catalog::Catalog;
use crate::expr::Reach;
use crate::logical::{Id, Node, Op};
use crate::optimise::{optimise, prune};
use crate::{Expr, Query, Scan, Source, recurse};

/// A query, fused and ready to run on any device.
pub struct Plan {
    pub(crate) catalog: Catalog,
    /// Each reads only earlier ones, and the last gives the result.
    pub(crate) pipelines: Vec<Pipeline>,
    pub(crate) outputs: Vec<Expr>,
}

#[derive(Clone, Default)]
pub(crate) struct Pipeline {
    /// The pipeline whose rows it starts with, unless its first step has rows of its own.
    pub from: Option<usize>,
    pub steps: Vec<Step>,
    /// Whether it works only on the row of an aggregate with no keys.
    is_one_row: bool,
}

#[derive(Clone)]
pub(crate) struct Step {
    pub op: Op,
    /// The pipelines that give its other inputs.
    pub sides: Vec<usize>,
    /// The columns that are read after it, ascending.
    pub kept: Vec<Id>,
}

impl Plan {
    /// Names are checked here, and most types when it runs. Unused columns are left out even if it is not optimised.
    pub fn new(query: &Query, is_optimised: bool) -> Result<Self> {
        let mut logical = bind(query)?;
        if is_optimised && !stress::skips_optimiser() {
            optimise(&mut logical)?;
        }
        prune(&mut logical);
        let mut cutter = Cutter { shared: logical.shared.into_iter().map(Err).collect(), pipelines: Vec::new() };
        cutter.store(logical.root);
        Ok(Self { catalog: logical.catalog, pipelines: cutter.pipelines, outputs: logical.outputs })
    }
}

impl Pipeline {
    /// Where it runs in a plan for `device`. Whole-column aggregates arrive on the host, and one row is not worth a
    /// launch.
    pub fn device(&self, device: Device) -> Device {
        if self.is_for_any_device() { device } else { Device::Cpu }
    }

    pub fn is_for_any_device(&self) -> bool {
        !self.is_one_row && self.host_function().is_none()
    }

    /// A function that keeps it on the host.
    pub fn host_function(&self) -> Option<&'static Function> {
        Reach::of(self.steps.iter().flat_map(|step| step.op.expressions())).host
    }

    /// The files that it starts with and the columns that it reads of them, if a GPU would decode those. Under a limit
    /// on its rows, the host decodes no more than it must.
    pub fn scan_for_gpu(&self) -> Option<(&Arc<Scan>, Vec<usize>)> {
        let Op::Scan { source: Source::Files(scan), columns, .. } = &self.steps[0].op else { return None };
        let positions = Vec::from_iter(columns.iter().map(|&(_, position)| position));
        let reads_all = !self.steps.iter().any(|step| matches!(step.op, Op::Slice(_)));
        (reads_all && scan.gpu_columns(&positions).is_some()).then_some((scan, positions))
    }

    /// Where its files are decoded and filtered when it runs on `device`.
    pub fn decoder(&self, device: Device) -> Device {
        if device != Device::Cpu && self.scan_for_gpu().is_some() { device } else { Device::Cpu }
    }

    /// The pipelines that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.from.into_iter().chain(self.steps.iter().flat_map(|step| step.sides.iter().copied()))
    }

    /// It has at least one.
    pub fn last_step(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }

    fn last(&self) -> Option<&Op> {
        self.steps.last().map(|step| &step.op)
    }
}

impl Step {
    /// What a timeline knows it by.
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

struct Cutter {
    /// The pipeline that gives each shared subplan, or else that subplan.
    shared: Vec<Result<usize, Node>>,
    pipelines: Vec<Pipeline>,
}

impl Cutter {
    /// Adds the pipelines that give a node's rows, and returns the last.
    fn store(&mut self, node: Node) -> usize {
        let pipeline = self.open(node);
        self.close(pipeline)
    }

    fn close(&mut self, pipeline: Pipeline) -> usize {
        self.pipelines.push(pipeline);
        self.pipelines.len() - 1
    }

    /// The pipeline that ends with a node so far. Those that it reads are added.
    fn open(&mut self, mut node: Node) -> Pipeline {
        recurse(|| {
            let (op, kept) = (std::mem::replace(&mut node.op, Op::Filter(Vec::new())), take(&mut node.kept));
            let mut inputs = take(&mut node.inputs).into_iter();
            let first = if matches!(op, Op::Concat(_)) { None } else { inputs.next() };
            let mut pipeline = first.map(|input| self.open(input)).unwrap_or_default();
            if pipeline.last().is_some_and(needs_all_rows) {
                let is_one_row = matches!(pipeline.last(), Some(Op::Aggregate { keys, .. }) if keys.is_empty());
                pipeline = Pipeline { from: Some(self.close(pipeline)), steps: Vec::new(), is_one_row };
            }
            let sides: Vec<usize> = match op {
                Op::Shared { index, .. } => vec![self.shared(index)],
                _ => inputs.map(|input| self.store(input)).collect(),
            };
            pipeline.is_one_row &= sides.is_empty();
            pipeline.steps.push(Step { op, sides, kept });
            pipeline
        })
    }

    fn shared(&mut self, index: usize) -> usize {
        let pipeline = std::mem::replace(&mut self.shared[index], Ok(0)).unwrap_or_else(|node| self.store(node));
        self.shared[index] = Ok(pipeline);
        pipeline
    }
}

fn needs_all_rows(op: &Op) -> bool {
    use Op::*;
    !matches!(
        op,
        Scan { .. } | Shared { .. } | Concat(_) | Filter(_) | Compute(_) | Broadcast(_) | Join(_) | JoinAsof(_)
    )
}
