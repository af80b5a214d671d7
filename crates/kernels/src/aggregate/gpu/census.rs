//! Estimates the number of groups by HyperLogLog, to within a few in a hundred whatever the keys.

use twinarrow_device::Result;
use twinarrow_ir::V;
use twinarrow_ir::gpu::{self, Global, Shared, Variable};

use super::Run;
use super::table::{RUN_BITS, home, key_halves};
use crate::aggregate::plan::Reduction;
use crate::gpu::{Rows, TracedInputs};

const BITS: u32 = 10;
const REGISTERS: u32 = 1 << BITS;

/// What one look at all the keys shows.
pub struct Census {
    pub groups: f64,
    /// Whether most rows have a slot beside that of the row before, as with sorted keys or one hot key.
    pub is_clustered: bool,
}

/// Meant for thousands of groups or more. It waits for the device.
pub(super) fn take_census(run: &Run, reduction: &Reduction) -> Result<Census> {
    let registers = run.device().allocate_zeroed(4 * (REGISTERS as usize + 1))?;
    let (launch, arguments) = (run.persistent("census", 2048, run.unroll), (&run.inputs, registers.typed::<u32>()));
    run.gpu.launch(launch, &(reduction, run.unroll), arguments, census)?;
    let registers = run.gpu.download(&registers)?.wait()?;
    let (&votes, registers) = registers.host().typed_data::<i32>().split_last().expect("there are votes");
    let inverse: f64 = registers.iter().map(|&rank| 0.5f64.powi(rank)).sum();
    Ok(Census { groups: 0.7213 * f64::from(REGISTERS * REGISTERS) / inverse, is_clustered: votes > 0 })
}

fn census(&(reduction, unroll): &(&Reduction, u32), (inputs, registers): (TracedInputs, Global<u32>)) {
    let (own, votes) = (Shared::<u32>::new(REGISTERS), Variable::<i32>::new(0));
    gpu::for_each_in_group(REGISTERS, |index| own.at(index).store(0));
    gpu::barrier();
    Rows::for_each(inputs.rows, unroll, |rows| {
        let values = inputs.evaluate(&rows, reduction.word_lanes());
        let run = home(&key_halves(reduction, &values[0]), V::lit(24)) >> RUN_BITS;
        let run = values[0].live.select(run, u32::MAX);
        let vote = gpu::shuffle(run, gpu::lane() ^ 1).eq(run).select(1, -1);
        votes.set(votes.get() + values[0].live.select(vote, 0));
        for row in values {
            let hash = key_halves(reduction, &row).into_iter().fold(gpu::Val::lit(0), |hash, word| {
                let mixed = (hash ^ word) * 0x85eb_ca6b;
                let mixed = (mixed ^ (mixed >> 13)) * 0xc2b2_ae35;
                (mixed ^ (mixed >> 16)) * 0x9e37_79b1
            });
            own.at(hash >> (32 - BITS)).raise_to(row.live.select((hash << BITS).leading_zeros() + 1, 0));
        }
    });
    let vote = gpu::subgroup_reduce(votes.get(), |a, b| a + b).max(-1).min(1);
    gpu::thread().eq(0).then(|| {
        registers.at(u64::from(REGISTERS)).atomic_add(vote.cast::<u32>());
    });
    gpu::barrier();
    gpu::for_each_in_group(REGISTERS, |index| registers.at(index.cast::<u64>()).raise_to(own.at(index).atomic_load()));
}
