//! Pipelines over host data under `auto`.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use twinarrow_column::Column;
use twinarrow_device::timeline::{self, Activity};
use twinarrow_device::{Device, Error, Result, batch};
use twinarrow_kernels::stress;

use super::sharing::Sharing;
use super::{Memory, Opening, Purpose, Rows, Run, Start, Stored};
use crate::expr::Fold;
use crate::logical::Op;
use crate::pipeline::{Pipeline, Step};
use crate::placement::auto::{self, Divisible, Kind, Rehearsal, Work};
use crate::placement::{self, Route};
use crate::{Plan, Source};

impl Plan {
    /// Where each pipeline would run now in a plan for `device`, such as `cpu`, `cuda:0` or `cpu and cuda:0`.
    pub(crate) fn placements(&self, device: Device) -> Vec<String> {
        let place = |pipeline: &Pipeline| match may_move(pipeline, device).then(|| auto::foreseen(outline(pipeline))) {
            Some(Some((Route::Gpu, gpu))) => gpu.to_string(),
            Some(Some((Route::Shared, gpu))) => format!("{} and {gpu}", Device::Cpu),
            _ => pipeline.device(device).to_string(),
        };
        self.pipelines.iter().map(place).collect()
    }
}

fn may_move(pipeline: &Pipeline, device: Device) -> bool {
    auto::may_move(device, usize::MAX) && pipeline.is_for_any_device()
}

/// What a pipeline does, and to which tables. Literals are left out, as kernels leave them out.
fn outline(pipeline: &Pipeline) -> Kind {
    struct Outline<'a>(&'a Pipeline);

    impl Hash for Outline<'_> {
        fn hash<H: Hasher>(&self, state: &mut H) {
            let mut fold = Fold::default();
            for Step { op, kept, .. } in &self.0.steps {
                (discriminant(op), kept).hash(state);
                for root in op.expressions() {
                    fold.run(root, |expr, _| (expr.id(), expr.function()).hash(state));
                }
                match op {
                    Op::Scan { source: Source::Table(table), columns, .. } => {
                        columns.iter().for_each(|&(_, position)| Kind::hash_column(&table.columns()[position], state));
                    }
                    Op::Sort { keys, limit } => (keys.len(), limit.map(usize::leading_zeros)).hash(state),
                    Op::Join(join) => (join.kind, &join.keys).hash(state),
                    _ => {}
                }
            }
        }
    }

    Kind::new(Outline(pipeline))
}

impl Run<'_> {
    /// Runs a pipeline of a plan for `device`.
    pub(super) fn placed(&self, pipeline: &Pipeline, device: Device) -> Result<Stored> {
        if matches!(&pipeline.steps[0].op, Op::Scan { source: Source::Files(scan), .. } if !scan.is_repeatable()) {
            // A stream cannot start again on another device, though each of its batches can.
            return self.pipeline(pipeline, pipeline.device(device));
        }
        if self.purpose == Purpose::Types || self.memory.is_short() || !may_move(pipeline, device) {
            return placement::run(pipeline.device(device), |device| self.pipeline(pipeline, device));
        }
        let work = Movable { run: self, opening: &self.opened_on_host(pipeline)? };
        let values = work.columns().map(Column::len).sum();
        if !work.is_in_memory() || !auto::may_move(device, values) {
            return work.run(Device::Cpu);
        }
        let kind = outline(pipeline).over(work.columns());
        // Shared work does not spill.
        let sharing = Sharing::new(self, work.opening).filter(|_| self.fits(work.opening, Device::Cpu));
        if stress::shares_all_work() {
            return work.on_both(kind, sharing.as_ref());
        }
        auto::run_or_share(kind, values, &work, sharing.as_ref().map(|sharing| sharing as &dyn Divisible<Stored>))
    }

    /// Files are read now if all their rows will be needed at once, so that what follows can run anywhere. Otherwise
    /// decoding is most of the work, and the CPU does the rest while each batch is in its cache.
    fn opened_on_host<'p>(&self, pipeline: &'p Pipeline) -> Result<Opening<'p>> {
        let opening = self.opening(pipeline, Device::Cpu)?;
        let has = |is_wanted: fn(&Op) -> bool| opening.steps.iter().any(|step| is_wanted(&step.op));
        let needs_all = |op: &Op| {
            matches!(
                op,
                Op::Sort { limit: None, .. } | Op::Window(_) | Op::Reshape { .. } | Op::Join(_) | Op::JoinAsof(_)
            )
        };
        match &opening.start {
            Start::Files(files)
                if has(needs_all) && !has(|op| matches!(op, Op::Slice(_))) && self.fits(&opening, Device::Cpu) =>
            {
                let (scan, read) = (Activity::Step(pipeline.steps[0].address()), || files.read(usize::MAX));
                match timeline::span(scan, Device::Cpu, read, |rows| Some(rows.len)) {
                    Err(Error::OutOfMemory(_)) => Ok(opening),
                    rows => Ok(Opening { start: Start::Stored(rows?.into()), ..opening }),
                }
            }
            _ => Ok(opening),
        }
    }

    /// Calls `rehearse` with copies of this run and of `opening`, which keep only the results that it reads.
    pub(super) fn rehearsal(&self, opening: &Opening, rehearse: fn(&Run, &Opening, Device) -> Result<()>) -> Rehearsal {
        let is_read = |number| opening.steps.iter().any(|step| step.sides.contains(&number));
        let kept =
            |(number, rows): (usize, &Stored)| if is_read(number) { rows.clone() } else { Rows::default().into() };
        let (catalog, results) = (self.catalog.clone(), self.results.iter().enumerate().map(kept).collect());
        let (start, live, steps) = (opening.start.clone(), opening.live.clone(), opening.steps.to_vec());
        Box::new(move |gpu| {
            let run = Run { catalog: &catalog, results, memory: Memory::default(), purpose: Purpose::Input };
            rehearse(&run, &Opening { start, live, steps: &steps, last: &steps[steps.len() - 1] }, gpu)
        })
    }
}

struct Movable<'a> {
    run: &'a Run<'a>,
    opening: &'a Opening<'a>,
}

impl Movable<'_> {
    fn columns(&self) -> impl Iterator<Item = &Column> {
        self.run.inputs(self.opening).filter_map(Stored::whole).flat_map(|rows| rows.columns.values())
    }

    /// Whether it has anything to do, and all its inputs at hand.
    fn is_in_memory(&self) -> bool {
        !self.opening.steps.is_empty()
            && !matches!(self.opening.start, Start::Files(_))
            && self.run.inputs(self.opening).all(|input| input.whole().is_some())
    }

    /// For `two-devices`. Only a bad row is left to the CPU, so that no fault of the other device is hidden.
    fn on_both(&self, kind: Kind, sharing: Option<&Sharing>) -> Result<Stored> {
        let gpu = auto::start().ok_or_else(|| Error::Device("two-devices needs a GPU, or the emulator".into()))?;
        auto::impose(kind, if sharing.is_some() { Route::Shared } else { Route::Gpu });
        let result = sharing.map_or_else(|| batch::apart(gpu, || self.run(gpu)), |sharing| sharing.alternate(gpu));
        result.or_else(|error| self.run(Device::Cpu).and(Err(error)))
    }
}

impl Work for Movable<'_> {
    type Output = Stored;

    fn run(&self, device: Device) -> Result<Stored> {
        let Self { run, opening } = self;
        let work = || match device {
            Device::Cpu => run.fitted(opening, device),
            _ if run.fits(opening, device) => run.whole(opening, device)?.to(Device::Cpu).map(Stored::from),
            _ => Err(Error::OutOfMemory(format!("the rows do not fit on {device}"))),
        };
        timeline::span(Activity::Step(opening.last.address()), device, work, |rows| Some(rows.len()))
    }

    fn traffic(&self, output: &Stored) -> usize {
        let results = output.whole().into_iter().flat_map(|rows| rows.columns.values());
        self.columns().map(Column::upload_bytes).chain(results.map(Column::download_bytes)).sum()
    }

    fn rehearsal(&self) -> Rehearsal {
        self.run.rehearsal(self.opening, |run, opening, gpu| Movable { run, opening }.run(gpu).map(drop))
    }
}
