//! Fused expressions on the CPU: where they fail, and the corners of decimals and casts.

use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal128Array, Int64Array};
use arrow_schema::{DataType, TimeUnit};
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_exec::{Graph, NodeId, Output, Select, call_operator};
use twinarrow_functions::{Datum, Options, Scalar, Value, lookup};

const LARGEST: i128 = 10i128.pow(38) - 1;

fn column(array: ArrayRef) -> Column {
    Column::from_arrow(&array.data_type().clone(), &[array]).unwrap()
}

fn integers<const N: usize>(values: [i64; N]) -> Column {
    column(Arc::new(Int64Array::from(values.to_vec())))
}

fn add_call(graph: &mut Graph, name: &str, arguments: &[NodeId]) -> NodeId {
    graph.call(lookup(name).unwrap(), arguments, Options::default())
}

fn run(select: &Select, inputs: &[Column]) -> Result<ArrayRef> {
    select.run(inputs, inputs[0].len(), Device::Cpu)?[0].to_single_array()
}

fn typed(data_type: DataType, integer: i128) -> Scalar {
    Scalar::new(data_type, Value::Integer(integer)).unwrap()
}

fn decimal(digits: i128, precision: u8, scale: i8) -> Scalar {
    typed(DataType::Decimal128(precision, scale), digits)
}

/// The result of a call, or `None` if it fails. It must not matter whether the arguments are columns or scalars.
fn evaluate(name: &str, arguments: &[Scalar], options: &Options) -> Option<Scalar> {
    let as_column = |scalar: &Scalar| Datum::Column(scalar.to_column().unwrap());
    let [from_columns, from_scalars] = [as_column, |scalar: &Scalar| Datum::Scalar(scalar.clone())].map(|datum| {
        let arguments: Vec<_> = arguments.iter().map(datum).collect();
        match call_operator(lookup(name).unwrap(), &arguments, options, Device::Cpu).ok()? {
            Output::Column(column) => Scalar::from_column(&column).ok(),
            Output::Scalar(answer) => Scalar::from_column(&answer.get().unwrap()[0]).ok(),
            Output::Table(_) => unreachable!("no argument is a table"),
        }
    });
    assert_eq!(from_columns, from_scalars, "{name} of {arguments:?}");
    from_columns
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let mut graph = Graph::default();
    let (x, one) = (graph.input(0), graph.weak(1i64));
    let sum = (0..5000).fold(x, |sum, _| add_call(&mut graph, "add_checked", &[sum, one]));
    let select = Select { graph, filters: vec![], outputs: vec![sum] };
    assert_eq!(&run(&select, &[integers([0, -7])]).unwrap(), &integers([5000, 4993]).to_single_array().unwrap());
}

#[test]
fn a_node_that_a_filter_guarded_is_checked_again_after_it() {
    let mut graph = Graph::default();
    let (a, b, zero) = (graph.input(0), graph.input(1), graph.weak(0i64));
    let (ratio, by_zero) = (add_call(&mut graph, "divide", &[a, b]), add_call(&mut graph, "equal", &[b, zero]));
    let guarded = add_call(&mut graph, "if_else", &[by_zero, a, ratio]);
    let positive = add_call(&mut graph, "greater", &[guarded, zero]);
    let select = Select { graph, filters: vec![positive], outputs: vec![ratio] };

    let kept = run(&select, &[integers([-1, 6]), integers([0, 2])]).unwrap();
    assert_eq!(&kept, &integers([3]).to_single_array().unwrap());
    let error = run(&select, &[integers([-1, 6, 1]), integers([0, 2, 0])]).unwrap_err();
    assert_eq!(error.to_string(), "divide by zero in 'divide' at row 2");
}

#[test]
fn a_chain_of_products_is_capped_at_38_digits() {
    let money =
        |cents: Vec<i128>| column(Arc::new(Decimal128Array::from(cents).with_precision_and_scale(15, 2).unwrap()));
    let mut graph = Graph::default();
    let (price, rate, one) = (graph.input(0), graph.input(1), graph.weak(1i64));
    let factor = add_call(&mut graph, "subtract_checked", &[one, rate]);
    let charge = (0..2).fold(price, |charge, _| add_call(&mut graph, "multiply_checked", &[charge, factor]));
    let select = Select { graph, filters: vec![], outputs: vec![charge] };

    let (price, rate) = (10i128.pow(14), -10i128.pow(11));
    let expected = Decimal128Array::from(vec![1000 * 95 * 95, price * (100 - rate).pow(2)]);
    let expected: ArrayRef = Arc::new(expected.with_precision_and_scale(38, 6).unwrap());
    assert_eq!(&run(&select, &[money(vec![1000, price]), money(vec![5, rate])]).unwrap(), &expected);
    let error = run(&select, &[money(vec![1000, price]), money(vec![5, rate * 100])]).unwrap_err();
    assert!(error.to_string().ends_with("at row 1"), "{error}");
}

#[test]
fn values_meet_exactly_across_scales_units_and_signs() {
    let timestamp = |unit, ticks| typed(DataType::Timestamp(unit, None), ticks);
    let cases = [
        ("add", [decimal(10i128.pow(37), 38, 0), decimal(-1, 38, 1)], Some(decimal(LARGEST, 38, 1))),
        ("add", [decimal(10i128.pow(37), 38, 0), decimal(0, 38, 1)], None),
        ("subtract", [decimal(1, 38, 1), decimal(10i128.pow(37), 38, 0)], Some(decimal(-LARGEST, 38, 1))),
        ("divide", [decimal(-2, 1, 0), decimal(3, 1, 0)], Some(decimal(-6666, 5, 4))),
        ("divide", [decimal(2, 38, 0), decimal(3 * 10i128.pow(37), 38, 38)], Some(decimal(66_666, 38, 4))),
        ("less", [decimal(-LARGEST, 38, 0), decimal(-LARGEST, 38, 38)], Some(true.into())),
        ("equal", [decimal(25, 5, 1), decimal(25 * 10i128.pow(29), 38, 30)], Some(true.into())),
        ("greater", [u64::MAX.into(), (-1i8).into()], Some(true.into())),
        ("less", [timestamp(TimeUnit::Nanosecond, 1), timestamp(TimeUnit::Second, 1 << 62)], Some(true.into())),
    ];
    for (name, arguments, expected) in cases {
        assert_eq!(evaluate(name, &arguments, &Options::default()), expected, "{name} of {arguments:?}");
    }
}

#[test]
fn a_safe_cast_keeps_the_value_or_fails() {
    use DataType::*;
    let cases: [(Scalar, DataType, Option<Scalar>); 13] = [
        ((-1i8).into(), UInt64, None),
        (255u64.into(), UInt8, Some(255u8.into())),
        ((-2f64.powi(63)).into(), Int64, Some(i64::MIN.into())),
        (2f64.powi(63).into(), Int64, None),
        (2f64.powi(63).into(), UInt64, Some((1u64 << 63).into())),
        (123_456_792f32.into(), Decimal128(38, 20), Some(decimal(123_456_792 * 10i128.pow(20), 38, 20))),
        (decimal(i128::from(u64::MAX) * 100, 38, 2), UInt64, Some(u64::MAX.into())),
        (decimal(-100, 5, 2), UInt64, None),
        (decimal(125, 5, 2), Decimal128(5, 1), None),
        (decimal(3, 5, 1), Float32, Some(0.3f32.into())),
        (typed(Timestamp(TimeUnit::Millisecond, None), -86_400_001), Date32, Some(typed(Date32, -2))),
        ("é".as_bytes().into(), Utf8, Some("é".into())),
        ([0xffu8][..].into(), Utf8, None),
    ];
    for (value, to, expected) in cases {
        let options = Options::default().with("target_type", to);
        assert_eq!(evaluate("cast", &[value], &options), expected, "{options:?}");
    }
}
