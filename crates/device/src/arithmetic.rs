//! The check that a GPU rounds as the CPU does, made before its first kernel is built.

use twinarrow_ir::gpu::{self, Global};
use twinarrow_ir::{Float, Int, Machine, Native, SUBGROUP, Target, Trace, V, trace};

use crate::backend::Backend;
use crate::{Error, Result};

const PROBES: usize = 9;
const OPERANDS: usize = 6;

/// Each probe gives other bits on a device that gets the named thing wrong.
fn probes<M: Machine, T: Float>(operands: [V<M, u64>; OPERANDS]) -> [(&'static str, V<M, u64>); PROBES] {
    let [above_one, below_one, one, half_ulp, seven, _] = operands.map(|word| word.cast::<T::Word>().bits::<T>());
    let large_integer = operands[5];
    [
        ("it fuses a multiplication with an addition", above_one * below_one - one),
        ("its fused multiply-add rounds twice", below_one.mul_add(above_one, -one)),
        ("it does not round a tie down to even", one + half_ulp),
        ("it does not round a tie up to even", above_one + half_ulp),
        ("it reassociates", (half_ulp + seven) - seven),
        ("it ignores the sign of zero", -seven * T::ZERO),
        ("its division is inexact", (seven - one) / seven),
        ("its square root is inexact", seven.sqrt()),
        ("it rounds integers wrongly", large_integer.cast()),
    ]
    .map(|(defect, result)| (defect, result.bits::<T::Word>().cast::<<T::Word as Int>::Unsigned>().cast()))
}

/// They are read from memory, so the compiler cannot work the answers out.
fn operands<T: Float>() -> [u64; OPERANDS] {
    let ulp = 0.5f64.powi(T::FRACTION_BITS as i32);
    let [a, b, c, d, e] = [1.0 + ulp, 1.0 - ulp, 1.0, ulp / 2.0, 7.0].map(|value| T::from_f64(value).to_word());
    let just_over_a_tie = (1 << 63) + (1 << (62 - T::FRACTION_BITS)) + 1;
    [a, b, c, d, e, just_over_a_tie]
}

/// Refuses a back end whose own float instructions are not IEEE 754's.
pub(crate) fn check(backend: &'static dyn Backend, target: Target) -> Result<()> {
    check_type::<f32>(backend, target)?;
    if target.doubles { check_type::<f64>(backend, target) } else { Ok(()) }
}

fn check_type<T: Float>(backend: &'static dyn Backend, target: Target) -> Result<()> {
    // No operand is subnormal, and the slow path for those would stand between the instructions under test.
    let kernel = trace("arithmetic_check", Target { subnormals: true, ..target }, SUBGROUP, || {
        // SAFETY: the buffers below hold `OPERANDS` and `PROBES` words.
        let [input, output] = [(); 2].map(|()| unsafe { Global::<u64>::new(gpu::parameter()) });
        gpu::thread().eq(0).then(|| {
            let results = probes::<Trace, T>(std::array::from_fn(|index| input.load(index as u64)));
            results.into_iter().zip(0..).for_each(|((_, result), index)| output.store(index, result));
        });
    });
    let operands = operands::<T>();
    let regions = [backend.upload(&[bytemuck::bytes_of(&operands)])?, backend.allocate(8 * PROBES)?];
    backend.build(&kernel, target)?.launch(1, &regions.each_ref().map(|region| region.address), &regions)?;
    let results = backend.download(&regions[1])?.finish()?;

    let mut pairs = probes::<Native, T>(operands.map(V::lit)).into_iter().zip(results.typed_data::<u64>());
    pairs.try_for_each(|((defect, expected), &found)| match expected.get() {
        expected if expected == found => Ok(()),
        expected => Err(Error::Compile(format!(
            "its {:?} arithmetic cannot match the CPU's: {defect} ({found:#x} for {expected:#x})",
            T::TYPE
        ))),
    })
}
