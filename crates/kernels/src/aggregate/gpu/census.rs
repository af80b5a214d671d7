//! Estimates the number of groups by HyperLogLog, to within a few in a hundred whatever the keys.

use twinarrow_device::Result;
use twinarrow_ir::gpu::{self, Global, Shared};

use super::Run;
use super::table::key_halves;
use crate::aggregate::plan::Reduction;
use crate::gpu::{Rows, TracedInputs};

const BITS: u32 = 10;
const REGISTERS: u32 = 1 << BITS;

/// Meant for thousands of groups or more. It waits for the device.
pub(super) fn estimate_groups(run: &Run, reduction: &Reduction) -> Result<f64> {
    let registers = run.device().allocate_zeroed(4 * REGISTERS as usize)?;
    let (launch, arguments) = (run.persistent("census", 2048, run.unroll), (&run.inputs, registers.typed::<u32>()));
    run.gpu.launch(launch, &(reduction, run.unroll), arguments, census)?;
    let registers = run.gpu.download(&registers)?.wait()?;
    let inverse: f64 = registers.host().typed_data::<u32>().iter().map(|&rank| 0.5f64.powi(rank as i32)).sum();
    Ok(0.7213 * f64::from(REGISTERS * REGISTERS) / inverse)
}

fn census(&(reduction, unroll): &(&Reduction, u32), (inputs, registers): (TracedInputs, Global<u32>)) {
    let own = Shared::<u32>::new(REGISTERS);
    gpu::for_each_in_group(REGISTERS, |index| own.at(index).store(0));
    gpu::barrier();
    Rows::for_each(inputs.rows, unroll, |rows| {
        for row in inputs.evaluate(&rows, reduction.key_lanes()) {
            let hash = key_halves(reduction, &row).into_iter().fold(gpu::Val::lit(0), |hash, word| {
                let mixed = (hash ^ word) * 0x85eb_ca6b;
                let mixed = (mixed ^ (mixed >> 13)) * 0xc2b2_ae35;
                (mixed ^ (mixed >> 16)) * 0x9e37_79b1
            });
            own.at(hash >> (32 - BITS)).raise_to(row.live.select((hash << BITS).leading_zeros() + 1, 0));
        }
    });
    gpu::barrier();
    gpu::for_each_in_group(REGISTERS, |index| registers.at(index.cast::<u64>()).raise_to(own.at(index).atomic_load()));
}
