//! The stand-ins for floats give the CPU's bits. `TWINARROW_FLOAT_CASES` sets how many random operands each
//! operation gets, on top of the boundary ones.

mod flushing;
mod lowering;
mod operands;

use flushing::Flushing;
use twinarrow_ir::soft::{Guarded, Ieee, Soft};
use twinarrow_ir::{Float, Machine, Native, Number, Scalar, V};

fn triples<F: Float>() -> impl Iterator<Item = [F; 3]> {
    let cases = std::env::var("TWINARROW_FLOAT_CASES");
    operands::triples(cases.map_or(1_000_000, |cases| cases.parse().expect("TWINARROW_FLOAT_CASES is a count")))
}

/// The bits of a result, with all NaNs alike.
fn bits<T: Scalar>(value: T) -> u64 {
    if value.partial_cmp(&value).is_none() { u64::MAX } else { value.to_word() }
}

/// Evaluates `$body` on `V<Native, _>` operands, and again on their `$stand_in`, and passes both to `$compare`.
macro_rules! operations {
    ($operands:expr, $stand_in:expr, $compare:expr, |$a:ident, $b:ident, $c:ident| $($body:expr),+) => {{
        let (native, stand_ins) = ($operands.map(V::<Native, _>::lit), $operands.map($stand_in));
        $(
            #[allow(unused_variables)]
            let (actual, expected) = ({ let [$a, $b, $c] = stand_ins; $body }, { let [$a, $b, $c] = native; $body });
            $compare(stringify!($body), actual, expected.get());
        )+
    }};
}

/// Applies `operations!` to all that can lose a subnormal: those that yield floats, then the comparisons.
macro_rules! arithmetic {
    ($operands:expr, $stand_in:expr, $floats:expr, $booleans:expr) => {
        operations!($operands, $stand_in, $floats, |a, b, c| a + b, a - b, a * b, a / b, a.mul_add(b, c), -a);
        operations!($operands, $stand_in, $floats, |a, b, c| a.sqrt(), a.trunc(), a.floor(), a.ceil());
        operations!($operands, $stand_in, $floats, |a, b, c| a.round_ties_even());
        operations!($operands, $stand_in, $booleans, |a, b, c| a.eq(b), a.lt(b), a.le(b));
    };
}

/// A machine that computes at once, so that its registers can be read.
trait Immediate: Machine {
    fn get<T: Scalar>(value: V<Self, T>) -> T;
}

impl Immediate for Native {
    fn get<T: Scalar>(value: V<Self, T>) -> T {
        value.0
    }
}

impl<const OPERANDS: bool, const RESULTS: bool> Immediate for Flushing<OPERANDS, RESULTS> {
    fn get<T: Scalar>(value: V<Self, T>) -> T {
        value.0
    }
}

fn assert_exact<M: Immediate, F: Float, S: Ieee<M, F>>() {
    let stand_in = |value: F| S::from_bits(V::lit(F::Word::from_word(value.to_word())));
    let float = |result: S| F::from_word(M::get(result.to_bits()).to_word());
    for operands in triples::<F>() {
        let check = |name: &str, actual: u64, expected: u64| {
            assert!(actual == expected, "{name} of {operands:?} gave {actual:#x}, not {expected:#x}");
        };
        let floats = |name, actual, expected: F| check(name, bits(float(actual)), bits(expected));
        let booleans = |name, actual, expected: bool| check(name, M::get::<bool>(actual).into(), expected.into());
        arithmetic!(operands, stand_in, floats, booleans);
        operations!(operands, stand_in, booleans, |a, b, c| a.is_nan());

        macro_rules! conversions {
            ($($int:ty),+) => {$(
                let (a, integer) = (operands[0], operands::integer::<F, $int>(operands));
                let (whole, converted) = (M::get(stand_in(a).to_int::<$int>()), S::from_int(V::lit(integer)));
                check(concat!("a as ", stringify!($int)), bits(whole), bits(a.cast::<$int>()));
                floats(concat!("conversion from the ", stringify!($int)), converted, integer.cast());
            )+};
        }
        conversions!(i8, i16, i32, i64, u8, u16, u32, u64);
    }
}

#[test]
fn software_doubles_are_exact() {
    assert_exact::<Flushing<true, true>, f64, Soft<_, f64>>();
}

#[test]
fn software_singles_are_exact() {
    assert_exact::<Native, f32, Soft<_, f32>>();
}

#[test]
fn guarded_singles_are_exact_whatever_the_hardware_flushes() {
    assert_exact::<Flushing<true, true>, f32, Guarded<_>>();
    assert_exact::<Flushing<true, false>, f32, Guarded<_>>();
    assert_exact::<Flushing<false, true>, f32, Guarded<_>>();
}

#[test]
fn conversions_between_formats_are_exact() {
    fn assert_converts<F: Float, G: Float>() {
        for [value, ..] in triples::<F>() {
            let converted = Soft::<Native, F>::from_bits(V::<Native, F>::lit(value).bits()).to_float::<G>();
            assert_eq!(bits(converted.to_bits().bits::<G>().get()), bits(value.cast::<G>()), "from {value:?}");
        }
    }
    assert_converts::<f32, f64>();
    assert_converts::<f64, f32>();
}

#[test]
fn every_operation_is_caught_without_its_subnormal_path() {
    type Bare<T> = V<Flushing<true, true>, T>;
    let caught = std::cell::RefCell::new(std::collections::BTreeMap::<_, bool>::new());
    let record = |name, differs: bool| *caught.borrow_mut().entry(name).or_default() |= differs;
    for operands in operands::triples::<f32>(0) {
        let floats = |name, actual: Bare<f32>, expected: f32| record(name, bits(actual.0) != bits(expected));
        let booleans = |name, actual: Bare<bool>, expected: bool| record(name, actual.0 != expected);
        arithmetic!(operands, Bare::lit, floats, booleans);
    }
    let caught = caught.into_inner();
    assert!(!caught.is_empty() && caught.values().all(|&caught| caught), "{caught:?}");
}
