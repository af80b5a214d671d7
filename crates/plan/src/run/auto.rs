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
    /// Where each pipeline would run now in a plan for `device`, such as `cpu`, `cuda:0` or `cpu and cuda:0`, and where
    /// its files would be decoded.
    pub(crate) fn placements(&self, device: Device) -> Vec<(String, Device)> {
        let place = |pipeline: &Pipeline| {
            let foreseen = |kind: Option<Kind>| kind.filter(|_| may_move(pipeline, device)).and_then(auto::foreseen);
            match (foreseen(decoding(pipeline).map(|(kind, _)| kind)), foreseen(Some(outline(pipeline)))) {
                (Some((Route::Gpu, gpu)), _) => (gpu.to_string(), gpu),
                (_, Some((Route::Gpu, gpu))) => (gpu.to_string(), Device::Cpu),
                (_, Some((Route::Shared, gpu))) => (format!("{} and {gpu}", Device::Cpu), Device::Cpu),
                _ => (pipeline.device(device).to_string(), pipeline.decoder(pipeline.device(device))),
            }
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

/// The kind of a pipeline with the decoding of its files, and the values in those, if a GPU can do that too.
fn decoding(pipeline: &Pipeline) -> Option<(Kind, usize)> {
    let (scan, positions) = pipeline.scan_for_gpu()?;
    let fields = Vec::from_iter(positions.iter().map(|&position| scan.schema().field(position)));
    let kind = Kind::new((outline(pipeline), fields, scan.rows().leading_zeros()));
    Some((kind, scan.rows().saturating_mul(positions.len())))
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
        match decoding(pipeline).filter(|_| !stress::shares_all_work()) {
            Some((kind, values)) => auto::run(kind, values, &Decodable { run: self, pipeline }),
            None => self.decoded_on_host(pipeline),
        }
    }

    fn decoded_on_host(&self, pipeline: &Pipeline) -> Result<Stored> {
        let work = Movable { run: self, opening: &self.opened_on_host(pipeline)? };
        let values = work.columns().map(Column::len).sum();
        if !work.is_in_memory() || !auto::may_move(Device::Cpu, values) {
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

    /// Calls `rehearse` with copies of this run and of `opening`.
    pub(super) fn rehearsal(&self, opening: &Opening, rehearse: fn(&Run, &Opening, Device) -> Result<()>) -> Rehearsal {
        let (start, live, steps) = (opening.start.clone(), opening.live.clone(), opening.steps.to_vec());
        self.rehearsal_of(opening.steps, move |run, gpu| {
            rehearse(run, &Opening { start, live, steps: &steps, last: &steps[steps.len() - 1] }, gpu)
        })
    }

    /// Calls `rehearse` with a copy of this run, which keeps only the results that `steps` read.
    fn rehearsal_of(
        &self,
        steps: &[Step],
        rehearse: impl FnOnce(&Run, Device) -> Result<()> + Send + 'static,
    ) -> Rehearsal {
        let is_read = |number| steps.iter().any(|step| step.sides.contains(&number));
        let kept =
            |(number, rows): (usize, &Stored)| if is_read(number) { rows.clone() } else { Rows::default().into() };
        let (catalog, results) = (self.catalog.clone(), self.results.iter().enumerate().map(kept).collect());
        Box::new(move |gpu| {
            rehearse(&Run { catalog: &catalog, results, memory: Memory::default(), purpose: Purpose::Input }, gpu)
        })
    }
}

/// A pipeline whose files a GPU can decode. If the host does, the rest of it may still move.
struct Decodable<'a> {
    run: &'a Run<'a>,
    pipeline: &'a Pipeline,
}

impl Work for Decodable<'_> {
    type Output = Stored;

    fn run(&self, device: Device) -> Result<Stored> {
        let &Self { run, pipeline } = self;
        match device {
            Device::Cpu => run.decoded_on_host(pipeline),
            Device::Gpu(_) => Movable { run, opening: &run.opening(pipeline, device)? }.run(device),
        }
    }

    fn traffic(&self, output: &Stored) -> usize {
        let files = self.pipeline.scan_for_gpu().and_then(|(scan, positions)| scan.gpu_traffic(&positions).ok());
        let sides = self.pipeline.inputs().map(|side| &self.run.results[side]);
        traffic(sides, output).saturating_add(files.unwrap_or(usize::MAX))
    }

    fn rehearsal(&self) -> Rehearsal {
        let pipeline = self.pipeline.clone();
        let rehearse = move |run: &Run, gpu| Decodable { run, pipeline: &pipeline }.run(gpu).map(drop);
        self.run.rehearsal_of(&self.pipeline.steps, rehearse)
    }
}

/// The bytes that cross a link to make `output` of `inputs`.
fn traffic<'a>(inputs: impl Iterator<Item = &'a Stored>, output: &'a Stored) -> usize {
    let columns = |rows: &'a Stored| rows.whole().into_iter().flat_map(|rows| rows.columns.values());
    inputs.flat_map(columns).map(Column::upload_bytes).chain(columns(output).map(Column::download_bytes)).sum()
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
        traffic(self.run.inputs(self.opening), output)
    }

    fn rehearsal(&self) -> Rehearsal {
        self.run.rehearsal(self.opening, |run, opening, gpu| Movable { run, opening }.run(gpu).map(drop))
    }
}
