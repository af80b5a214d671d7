//! Which rows a thread takes.

use twinarrow_ir::gpu::{self, Val};
use twinarrow_ir::{SUBGROUP, Target, Type, trace, with_number};

use crate::Memo;
use crate::program::{Program, RowFunction, Step};

/// Past this many, more rows for a thread cost more in compile time than they gain.
const OPERATIONS_PER_THREAD: usize = 8192;

/// Some rows, a subgroup's width apart, so that a subgroup covers one run and each ballot is a word of a bitmap.
#[derive(Clone)]
pub struct Rows {
    pub first: Val<u64>,
    /// Whether each is within the input.
    pub present: Vec<Val<bool>>,
    /// Whether the whole subgroup computes its rows at once, so that its threads can help each other.
    pub(super) in_step: bool,
}

impl Rows {
    /// Any one row, which need not be among the first `len`.
    pub fn at(row: Val<u64>, len: Val<u64>) -> Self {
        Self { first: row, present: vec![row.lt(len)], in_step: false }
    }

    /// Gives each thread of the launch `count` of the first `len` rows at a time. Subgroups stay together.
    pub fn for_each(len: Val<u64>, count: u32, mut body: impl FnMut(Self)) {
        let tile = u64::from(gpu::threads() * count);
        gpu::for_each_group((len + (tile - 1)) / tile, |index| body(Self::of_tile(index, len, count)));
    }

    /// This thread's rows of one of the tiles of [`for_each`](Self::for_each).
    pub fn of_tile(index: Val<u64>, len: Val<u64>, count: u32) -> Self {
        let tile = u64::from(gpu::threads() * count);
        let remaining = (len - index * tile).min(tile).cast::<u32>();
        let offset = gpu::subgroup() * (SUBGROUP * count) + gpu::lane();
        let present = (0..count).map(|step| (offset + step * SUBGROUP).lt(remaining)).collect();
        Self { first: index * tile + offset.cast::<u64>(), present, in_step: true }
    }

    /// The number of one of the rows.
    pub fn number(&self, step: usize) -> Val<u64> {
        self.first + step as u64 * u64::from(SUBGROUP)
    }
}

/// How many rows a thread should take at once: enough loads in flight to fill the memory bus, within reason for
/// registers and compile time.
pub fn rows_per_thread(program: &Program, target: Target) -> u32 {
    let loads = program.instructions.iter().filter(|instruction| matches!(instruction.step, Step::Load { .. }));
    let loads = loads.chain(program.writes());
    let bytes: usize = loads.flat_map(|load| &load.results).map(|lane| lane.element.bytes()).sum();
    let wanted: u32 = match (bytes, program.instructions.len()) {
        (..=12, ..=24) => 8,
        (..=32, ..=48) => 4,
        (_, ..=96) => 2,
        _ => 1,
    };
    // A subgroup takes its long rows one after another.
    let wanted = if shares_rows(program) { wanted.min(2) } else { wanted };
    if target.doubles && target.subnormals {
        return wanted;
    }
    // Floats in software make one step thousands of operations, and each row has its own copy of them.
    let affordable = OPERATIONS_PER_THREAD / traced_size(program, target).max(1);
    1 << affordable.clamp(1, wanted as usize).ilog2()
}

/// Whether a subgroup takes any of the program's long rows together.
pub fn shares_rows(program: &Program) -> bool {
    let shares = |step: &Step| matches!(step, Step::Apply(function, _) if function.shared_rows().is_some());
    program.instructions.iter().any(|instruction| shares(&instruction.step))
}

/// The operations that one row's functions become on a target.
fn traced_size(program: &Program, target: Target) -> usize {
    static SIZES: Memo<usize> = Memo::new();
    let size = |function: RowFunction| {
        let zero = |&element: &Type| match element {
            Type::Bool => Val::lit(false).0,
            _ => with_number!(element, T => Val::<T>::lit(T::default()).0),
        };
        let body = || drop(function.trace(&function.signature()[0].iter().map(zero).collect::<Vec<_>>()));
        Ok(trace("size", target, SUBGROUP, body).types.len())
    };
    let sizes = program.instructions.iter().map(|instruction| match instruction.step {
        Step::Apply(function, _) => SIZES.get(&(function, target), || size(function)).map_or(0, |size| *size),
        _ => 0,
    });
    sizes.sum()
}
