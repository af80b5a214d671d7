//! Every scalar operation of the IR, on every type, against the native machine.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use twinarrow_device::Launch;
use twinarrow_ir::gpu::for_each_thread;
use twinarrow_ir::{Float, Int, Local, Machine, Native, Number, Scalar, Trace, V, Var, repeat, repeat_while};

use crate::{on_each_gpu, read, upload, zeros};

/// Each result's source text, and its bits.
type Results<M> = Vec<(&'static str, V<M, u64>)>;

macro_rules! results {
    ($($value:expr),* $(,)?) => { vec![$((stringify!($value), $value.cast::<u64>())),*] };
}

fn raw<M: Machine, T: Float>(value: V<M, T>) -> V<M, T::Word> {
    value.bits()
}

fn computed<M: Machine, T: Float>(value: V<M, T>) -> V<M, T::Word> {
    raw(value.canonical())
}

#[rustfmt::skip]
fn of_numbers<M: Machine, T: Number>(a: V<M, T>, b: V<M, T>) -> Results<M> {
    results![
        a.eq(b).count::<u8>(), a.ne(b).count::<u8>(), a.lt(b).count::<u8>(), a.le(b).count::<u8>(),
        a.cast::<i8>(), a.cast::<i16>(), a.cast::<i32>(), a.cast::<i64>(),
        a.cast::<u8>(), a.cast::<u16>(), a.cast::<u32>(), a.cast::<u64>(),
        computed(a.cast::<f32>()), computed(a.cast::<f64>()),
    ]
}

#[rustfmt::skip]
fn of_integers<M: Machine, T: Int>([a, b, c]: [V<M, T>; 3]) -> Results<M> {
    let divisor = (b.eq(T::ZERO) | (a.eq(T::MIN) & b.eq(!T::ZERO))).select(T::ONE, b);
    let distance = c.cast::<u32>();
    let own = results![
        a + b, a - b, a * b, a.mul_high(b), a / divisor, a % divisor, -a, !a, a & b, a | b, a ^ b,
        a << distance, a >> distance, a << T::BITS, a >> (T::BITS + 1), a.leading_zeros(), a.count_ones(),
        a.min(b), a.max(T::MIN) + T::MAX, a.bits::<T::Unsigned>(),
        // A compiler that took overflow for impossible would fold these.
        (a + T::ONE).gt(a).count::<u8>(), (-a).lt(T::ZERO).count::<u8>(), (a * b) / T::from_u64(3),
    ];
    [own, of_numbers(a, b)].concat()
}

#[rustfmt::skip]
fn of_floats<M: Machine, T: Float>([a, b, c]: [V<M, T>; 3]) -> Results<M> {
    let own = results![
        computed(a + b), computed(a - b), computed(a * b), computed(a / b), computed(a.sqrt()),
        computed(a.mul_add(b, c)), computed(a * b + c), computed(a.mul_add(b, -(a * b))),
        computed(a.trunc()), computed(a.floor()), computed(a.ceil()), computed(a.round_ties_even()),
        computed(a * T::ZERO), computed(a + T::ZERO), computed(a / T::from_f64(0.1)), computed(a),
        raw(-a), raw(a.abs()), raw(a.lt(b).select(a, b)), raw(a.lt(c).select(T::from_word(1), T::INFINITY)),
    ];
    [own, of_numbers(a, b)].concat()
}

fn of_control<M: Machine>([a, b, c]: [V<M, u32>; 3]) -> Results<M> {
    let (p, q) = (a.lt(b), b.lt(c));
    let (rest, steps) = (Var::<M, u32>::new(a), Var::<M, u32>::new(0));
    let digits = Local::<M, u16, 16>::zeroed(10);
    repeat_while(
        || rest.get().ne(0),
        || {
            let digit = rest.get() % 10;
            digits.set(digit, digits.get(digit) + 1);
            repeat::<M, u32>(0, digit, 2, |i| p.branch(|| steps.set(steps.get() + i), || steps.set(steps.get() ^ b)));
            rest.set(rest.get() / 10);
        },
    );
    let mut results = results![steps.get(), digits.get(c % 10), b.ne(0).choose(|| a / b, || c)];
    let logic = [!p, p & q, p | q, p ^ q, p.eq(q), p.lt(q), p.select(q, true), a.cast::<u8>().bits::<bool>()];
    results.extend(logic.map(|truth| ("logic", truth.bits::<u8>().cast())));
    results
}

/// One generic function, as each machine sees it.
struct Twins<T: Scalar> {
    native: fn([V<Native, T>; 3]) -> Results<Native>,
    traced: fn([V<Trace, T>; 3]) -> Results<Trace>,
}

/// Compares the twins on every pair of `edges`, and on random bits.
fn compare<T: Scalar + bytemuck::Pod>(Twins { native, traced }: Twins<T>, edges: &[T]) {
    let mut random = SmallRng::seed_from_u64(1);
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b)));
    let mut rows: Vec<_> = pairs.map(|(a, b)| [a, b, edges[random.random_range(..edges.len())]]).collect();
    rows.extend((0..5000).map(|_| [(); 3].map(|()| T::from_word(random.random()))));
    let expected: Vec<_> = rows.iter().map(|row| native(row.map(V::lit))).collect();
    let (count, width) = (rows.len() as u64, expected[0].len());

    on_each_gpu(|gpu| {
        let (input, output) = (upload(gpu, rows.as_flattened()), zeros::<u64>(gpu, rows.len() * width));
        let arguments = (count, input.typed::<T>(), output.typed::<u64>());
        gpu.launch(Launch::per_thread("operations", count), &traced, arguments, |traced, (count, input, output)| {
            for_each_thread(count, |row| {
                let results = traced([0, 1, 2].map(|operand| input.load(row * 3 + operand)));
                let output = output.skip(row * results.len() as u64);
                results.into_iter().zip(0..).for_each(|((_, result), index)| output.store(index, result));
            });
        })
        .unwrap();

        // Every wrong operation is reported, each once: a run on a real GPU may be hard to come by.
        let found = read::<u64>(&output);
        let first_mismatch = |column: usize| {
            let row = (0..rows.len()).find(|&row| found[row * width + column] != expected[row][column].1.get())?;
            let (found, (text, expected)) = (found[row * width + column], expected[row][column]);
            Some(format!("{text} of {:x?} is {found:#x}, not {:#x}", rows[row].map(T::to_word), expected.get()))
        };
        let mismatches: Vec<_> = (0..width).filter_map(first_mismatch).collect();
        assert!(mismatches.is_empty(), "{:?} on {gpu}: {mismatches:#?}", T::TYPE);
    });
}

fn integer_edges<T: Int>() -> Vec<T> {
    let powers = [0, 1, 3, 5, 7, 8, 15, 16, 24, 31, 32, 53, 63].map(|exponent| 1u64 << exponent);
    let ties = [(1 << 24) + 3, (1 << 62) + (1 << 38), (1 << 62) + (1 << 38) + 1, (1 << 63) + (1 << 10) + 1];
    let magnitudes = powers.into_iter().flat_map(|power| [power - 1, power, power + 1]).chain(ties);
    magnitudes.flat_map(|word| [word, word.wrapping_neg()]).map(T::from_word).collect()
}

fn float_edges<T: Float>() -> Vec<T> {
    let limits = [0, 7, 8, 15, 16, 23, 31, 32, 52, 63, 64].map(|exponent| 2f64.powi(exponent));
    let ordinary = limits.into_iter().chain([0.1, 0.5, 1.5, 2.5, 3.0]).map(|value| T::from_f64(value).to_word());
    let special = [1, 1 << T::FRACTION_BITS, T::INFINITY.to_word(), T::NAN.to_word()];
    let magnitudes = ordinary.chain(special).flat_map(|word| [word - 1, word, word + 1]).map(T::from_word);
    magnitudes.flat_map(|value| [value, value.negated()]).collect()
}

macro_rules! tests {
    ($($name:ident: $function:ident, $edges:expr;)*) => {$(
        #[test]
        fn $name() {
            compare(Twins { native: $function, traced: $function }, &$edges);
        }
    )*};
}

tests! {
    int8: of_integers, integer_edges::<i8>();
    int16: of_integers, integer_edges::<i16>();
    int32: of_integers, integer_edges::<i32>();
    int64: of_integers, integer_edges::<i64>();
    uint8: of_integers, integer_edges::<u8>();
    uint16: of_integers, integer_edges::<u16>();
    uint32: of_integers, integer_edges::<u32>();
    uint64: of_integers, integer_edges::<u64>();
    float32: of_floats, float_edges::<f32>();
    float64: of_floats, float_edges::<f64>();
    control_flow: of_control, integer_edges::<u32>();
}
