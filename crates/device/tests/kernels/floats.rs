//! Traced float operations give the CPU's bits on every device, whatever it lacks.

#[path = "../../../ir/tests/soft/operands.rs"]
mod operands;

use twinarrow_device::{Device, Gpu, Launch};
use twinarrow_ir::gpu::for_each_thread;
use twinarrow_ir::{Float, Machine, Native, V, Var};

use crate::on_each_gpu;

const RANDOM_CASES: usize = 100_000;

fn bits<M: Machine, F: Float>(float: V<M, F>) -> V<M, u64> {
    float.bits::<F::Word>().cast()
}

/// The bits of a result, with all NaNs alike.
fn computed<M: Machine, F: Float>(float: V<M, F>) -> V<M, u64> {
    bits(float.abs()).gt(F::INFINITY.to_word()).select(u64::MAX, bits(float))
}

/// The name and the resulting bits of every operation on `F`.
fn results<M: Machine, F: Float>([a, b, c]: [V<M, F>; 3], integer: V<M, i64>) -> Vec<(&'static str, V<M, u64>)> {
    let mut results = Vec::new();
    macro_rules! record {
        ($to_bits:expr; $($operation:expr),+) => { $(results.push((stringify!($operation), $to_bits($operation)));)+ };
    }
    record!(computed; a + b, a - b, a * b, a / b, a.sqrt(), a.mul_add(b, c), a * b + c, a * F::ONE, a + F::ZERO);
    record!(computed; a.trunc(), a.floor(), a.ceil(), a.round_ties_even());
    record!(V::count::<u64>; a.eq(b), a.lt(b), a.le(b), a.is_nan());
    record!(computed; a.cast::<f32>(), a.cast::<f64>());

    // These fix every bit, even of a signalling NaN.
    let variable = Var::new(a);
    integer.lt(0).then(|| variable.set(b));
    record!(bits; -a, a.abs(), a.canonical(), integer.lt(0).select(a, b), variable.get());

    macro_rules! conversions {
        ($($int:ty),+) => {$(
            record!(V::cast::<u64>; a.cast::<$int>());
            record!(computed; integer.cast::<$int>().cast::<F>());
        )+};
    }
    conversions!(i8, i16, i32, i64, u8, u16, u32, u64);
    results
}

/// The results of each case in turn, `width` words apiece.
fn run<F: Float>(gpu: &'static Gpu, cases: &[[F; 3]], width: usize) -> twinarrow_device::Result<Vec<u64>> {
    let floats: Vec<u8> =
        cases.as_flattened().iter().flat_map(|x| x.to_word().to_le_bytes().into_iter().take(size_of::<F>())).collect();
    let integers: Vec<i64> = cases.iter().map(|&case| operands::integer(case)).collect();
    let (floats, integers) = (gpu.upload(&[&floats])?, gpu.upload(&[bytemuck::cast_slice(&integers)])?);
    let output = Device::Gpu(gpu).allocate(cases.len() * width * size_of::<u64>())?;

    let rows = cases.len() as u64;
    let arguments = (rows, floats.typed::<F>(), integers.typed::<i64>(), output.typed::<u64>());
    gpu.launch(Launch::per_thread("floats", rows), &F::TYPE, arguments, |_, (rows, floats, integers, output)| {
        for_each_thread(rows, |row| {
            let results = results([0, 1, 2].map(|operand| floats.load(row * 3 + operand)), integers.load(row));
            let output = output.skip(row * results.len() as u64);
            (0..).zip(results).for_each(|(index, (_, bits))| output.store(index, bits));
        });
    })?;
    Ok(gpu.download(&output)?.wait()?.host().typed_data().to_vec())
}

fn assert_same_bits<F: Float>() {
    let native = |case: [F; 3]| results::<Native, F>(case.map(V::lit), V::lit(operands::integer(case)));
    let cases: Vec<_> = operands::triples::<F>(RANDOM_CASES).collect();
    let width = native(cases[0]).len();
    on_each_gpu(|gpu| {
        let words = run(gpu, &cases, width).unwrap();
        assert_eq!(words.len(), cases.len() * width);
        for (&case, row) in cases.iter().zip(words.chunks(width)) {
            for ((name, V(expected)), &actual) in native(case).into_iter().zip(row) {
                assert!(actual == expected, "on {gpu}, {name} of {case:?} gave {actual:#x}, not {expected:#x}");
            }
        }
    });
}

#[test]
fn doubles_match_the_cpu() {
    assert_same_bits::<f64>();
}

#[test]
fn singles_match_the_cpu() {
    assert_same_bits::<f32>();
}
