//! Finds the row that names each position.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use arrow_schema::DataType;
use rayon::prelude::*;
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Buffer, Device, Error, Gpu, Launch, Result};
use twinarrow_ir::{Machine, Type, V};

use crate::cpu::simd::prefetch;
use crate::cpu::workers::{morsel, morsel_count, morsel_len, share};
use crate::cpu::{Evaluator, Schedule, Sources};
use crate::gpu::{Inputs, Rows};
use crate::primitives::is_below;
use crate::program::{Builder, Check, Lane, Program, Shapes, Source, Vector};
use crate::project::narrow;
use crate::{Memo, Projection, row, stress};

/// How many rows ahead the CPU fetches the position that it will write.
const AHEAD: usize = 24;
const GPU_ROWS: u32 = 4;

/// For each of `len` positions, the last row of `indices` that names it, or null. It raises for an index out of bounds.
///
/// `data_type` is an integer type that holds the number of every row.
pub fn invert(indices: &Column, len: usize, data_type: &DataType) -> Result<Column> {
    static PREPARED: Memo<Claims> = Memo::new();
    let device = indices.device();
    // Atomics hold 32 bits, so rows claim their positions in rounds, of which later ones overrule earlier ones.
    let round = stress::size(1 << 31, 1 << 10);
    let mut inverse: Option<Column> = None;
    for first in (0..indices.len().max(1)).step_by(round) {
        let owners = device.allocate_zeroed(len.saturating_mul(4))?;
        let inputs = [indices.clone(), Column::from_buffer(DataType::UInt32, len, owners.clone())?];
        let rows = first..indices.len().min(first + round);
        let claims = PREPARED.get(&Shapes(&inputs), || Ok(Claims::new(Shapes(&inputs).builder())))?;
        match device {
            _ if rows.is_empty() => {}
            Device::Cpu => claims.on_cpu(&inputs, first, rows.len(), &owners)?,
            Device::Gpu(gpu) => claims.on_gpu(gpu, &inputs, first, rows.end, &owners)?,
        }
        let inputs: Vec<Column> = [inputs[1].clone()].into_iter().chain(inverse).collect();
        inverse = Projection::apply(&(first, data_type.clone()), &inputs, len, overrule)?.pop();
    }
    Ok(inverse.expect("there is a round"))
}

/// The rows that own positions after a round that started at row `first`. A second input has those of earlier rounds.
fn overrule((first, data_type): &(usize, DataType), builder: &mut Builder) -> Vec<Vector> {
    let Ok(Storage::Fixed(element)) = Storage::of(data_type) else { unreachable!("integers have a fixed width") };
    let arguments = [builder.moved(Source::Input(0), None).form.lanes()[0], builder.literal(*first as u64)];
    let [row, is_owned] = builder.apply(row!(owner), &arguments);
    let row = narrow(builder, row, element).form.lanes()[0].reinterpret(element);
    let mut rows = Vector::plain(data_type.clone(), row, is_owned);
    if builder.shapes().len() > 1 {
        let earlier = builder.moved(Source::Input(1), None);
        (rows.form, rows.valid) =
            (builder.select_form(is_owned, rows.form, earlier.form), builder.or(is_owned, earlier.valid));
    }
    vec![rows]
}

#[inline(always)]
fn owner<M: Machine>(claim: V<M, u32>, first: V<M, u64>) -> (V<M, u64>, V<M, bool>) {
    (first + claim.cast::<u64>() - 1, claim.ne(0))
}

/// Each row raises the position that it names to its own number in the round, counting from one.
struct Claims {
    program: Arc<Program>,
    schedule: Schedule,
    /// The position, and whether the row has one.
    lanes: [Lane; 2],
}

impl Claims {
    fn new(mut builder: Builder) -> Self {
        let Vector { form, valid, .. } = builder.decoded(Source::Input(0), None);
        let (index, len) = (builder.widen(form.lanes()[0]).reinterpret(Type::U64), builder.length(Source::Input(1)));
        let within = builder.map(row!(is_below), &[index, len]);
        let outside = builder.and_not(valid, within);
        builder.check(outside, Check::new(Error::Index, "Index out of bounds"));
        let lanes = [index, builder.and(valid, within)];
        let program = Arc::new(builder.finish(lanes));
        Self { schedule: Schedule::new(&program, &lanes, 8), program, lanes }
    }

    /// Plain stores are several times quicker than atomic ones, and right unless two rows name one position.
    fn on_cpu(&self, inputs: &[Column], first: usize, rows: usize, owners: &Buffer) -> Result<()> {
        // SAFETY: the buffer is fresh, and is only accessed atomically here.
        let owners = unsafe { std::slice::from_raw_parts(owners.address() as *const AtomicU32, owners.len() / 4) };
        let claims = self.visit(inputs, first, rows, owners, |owner, claim| owner.store(claim, Relaxed))?;
        let owned = |owners: &[AtomicU32]| owners.iter().filter(|owner| owner.load(Relaxed) != 0).count();
        if morsel_count(rows) > 1 && owners.par_chunks(morsel_len()).map(owned).sum::<usize>() < claims {
            self.visit(inputs, first, rows, owners, |owner, claim| {
                if owner.load(Relaxed) < claim {
                    owner.fetch_max(claim, Relaxed);
                }
            })?;
        }
        Ok(())
    }

    /// Gives `claim` each row's position and number, and counts the rows that have one.
    fn visit(
        &self,
        inputs: &[Column],
        first: usize,
        rows: usize,
        owners: &[AtomicU32],
        claim: impl Fn(&AtomicU32, u32) + Sync,
    ) -> Result<usize> {
        let sources = Sources::bind(&self.program, inputs)?;
        let workers = share(morsel_count(rows), |parts| {
            let (mut evaluator, mut count) = (Evaluator::new(&self.program, &self.schedule, &sources, rows), 0);
            for range in parts.map(|part| morsel(part, rows)) {
                evaluator.run(first + range.start..first + range.end, 0, |tile| {
                    let (indices, present) = (tile.values::<u64>(self.lanes[0]), tile.bits(self.lanes[1]));
                    let number = (tile.row(0) - first as u64) as u32 + 1;
                    present.for_each_set(|at| {
                        prefetch(owners.as_ptr().wrapping_add(*indices.get(at + AHEAD).unwrap_or(&0) as usize));
                        claim(&owners[indices[at] as usize], number + at as u32);
                    });
                    count += present.count();
                });
            }
            (evaluator.failure, count)
        });
        self.program.verdict(workers.iter().filter_map(|(failure, _)| *failure))?;
        Ok(workers.iter().map(|(_, count)| count).sum())
    }

    /// It reads the rows of earlier rounds again, so that an error names its row among all.
    fn on_gpu(&self, gpu: &'static Gpu, inputs: &[Column], first: usize, end: usize, owners: &Buffer) -> Result<()> {
        let inputs = Inputs::new(&self.program, inputs, end, gpu)?;
        let launch = Launch::per_thread("claim_positions", (end as u64).div_ceil(GPU_ROWS.into()));
        let arguments = (&inputs, first as u64, owners.typed::<u32>());
        gpu.launch(launch, &self.lanes, arguments, |&[index, present], (inputs, first, owners)| {
            Rows::for_each(inputs.rows, GPU_ROWS, |rows| {
                for row in inputs.evaluate(&rows, [index, present]) {
                    (row.live & row.get::<bool>(present) & row.number.ge(first)).then(|| {
                        owners.at(row.get::<u64>(index)).atomic_max((row.number - first).cast::<u32>() + 1);
                    });
                }
            });
        })?;
        inputs.defer_checks(gpu)
    }
}
