//! What a traced kernel holds on each kind of target.

use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::kernel::{Kernel, Op, Statement};
use twinarrow_ir::{Float, Local, Target, Trace, Type, trace};

/// Moves floats in every way that a kernel can.
fn move_floats<F: Float>() {
    // SAFETY: the kernel is never run.
    let data = unsafe { Global::<F>::new(gpu::parameter()) };
    let (shared, local) = (Shared::<F>::new(1), Local::<Trace, F, 1>::zeroed(1));
    shared.at(0).store(data.load(0));
    local.set(0, shared.at(0).load());
    let variable = Variable::new(local.get(0));
    variable.set(gpu::thread().eq(0).select((-variable.get()).abs(), F::NAN));
    data.at(0).store(variable.get().canonical());
}

fn compute<F: Float, Other: Float>() {
    let x: Val<F> = gpu::thread().cast();
    let y = ((x + x) * (x - F::ONE) / x).sqrt().mul_add(x.floor(), x.cast::<Other>().cast::<F>());
    y.lt(x).select(y.cast::<i64>(), 0);
}

fn everything(target: Target) -> Kernel {
    trace("everything", target, 32, || {
        move_floats::<f32>();
        move_floats::<f64>();
        compute::<f32, f64>();
        compute::<f64, f32>();
    })
}

fn holds(kernel: &Kernel, wanted: Type) -> bool {
    kernel.types.contains(&wanted) || kernel.arrays.iter().any(|array| array.element == wanted)
}

#[test]
fn no_double_is_recorded_for_a_target_without_them() {
    for (doubles, subnormals) in [(false, false), (false, true), (true, false), (true, true)] {
        assert_eq!(holds(&everything(Target { doubles, subnormals, ..Target::PORTABLE }), Type::F64), doubles);
    }
}

#[test]
fn singles_move_as_integers_where_subnormals_are_flushed() {
    for subnormals in [false, true] {
        let kernel = trace("moves", Target { subnormals, ..Target::PORTABLE }, 32, move_floats::<f32>);
        assert_eq!(holds(&kernel, Type::F32), subnormals);
    }
}

#[test]
fn a_capable_target_gets_the_operation_alone() {
    let kernel = trace("square", Target { doubles: true, subnormals: true, ..Target::PORTABLE }, 32, || {
        let _ = Val::lit(2f64) * 2.0;
        let _ = Val::lit(2f32) * 2.0;
    });
    let computed = kernel.body.iter().filter(|statement| !matches!(statement, Statement::Let(_, Op::Constant(_))));
    assert_eq!(computed.count(), 2);
}

#[test]
fn a_long_kernel_calls_its_stand_ins_and_a_short_one_does_not() {
    let products = |count: usize| {
        trace("products", Target::PORTABLE, 32, || {
            let x: Val<f64> = gpu::thread().cast();
            (0..count).fold(x, |product, _| product * x);
        })
    };
    assert!(products(8).routines.is_empty());
    let (long, longer) = (products(1000), products(2000));
    assert_eq!(longer.routines.len(), 1);
    assert_eq!(longer.types.len() - long.types.len(), 1000);
}
