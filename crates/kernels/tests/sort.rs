//! Sorts, running totals and string packing agree with plain loops, on every device present.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Buffer, Device};
use twinarrow_ir::{Native, Number, Type, V};
use twinarrow_kernels::order::{from_ordered, ordered};
use twinarrow_kernels::sort::{FloatOrder, sort_pairs, sort_values};
use twinarrow_kernels::{SortKey, scan, sort_indices, strings};

/// Past the sizes at which a GPU ranks by counting, and over several of its tiles.
const MEDIUM: usize = 6_001;
/// Past the size that one CPU thread sorts alone.
const LARGE: usize = 130_003;

fn devices() -> Vec<Device> {
    let required = ["cpu", "metal-emulated"].map(|name| name.parse().unwrap());
    let optional = ["cuda", "cuda-portable", "metal"].into_iter().filter_map(|name| name.parse().ok());
    required.into_iter().chain(optional).collect()
}

/// The devices on which `len` rows are quick.
fn devices_for(len: usize) -> Vec<Device> {
    devices().into_iter().filter(|device| len < LARGE || device.to_string() != "metal-emulated").collect()
}

fn put<T: bytemuck::Pod>(values: &[T], device: Device) -> Buffer {
    let bytes = bytemuck::cast_slice::<T, u8>(values);
    match device {
        Device::Cpu => arrow_buffer::Buffer::from_slice_ref(bytes).into(),
        Device::Gpu(gpu) => gpu.upload(&[bytes]).unwrap(),
    }
}

fn words(buffer: Buffer) -> Vec<u64> {
    values_of(&Column::from_buffer(DataType::UInt64, buffer.len() / 8, buffer).unwrap())
}

fn values_of(column: &Column) -> Vec<u64> {
    column.to(Device::Cpu).unwrap().to_single_array().unwrap().as_primitive::<UInt64Type>().values().to_vec()
}

fn draw<T>(seed: u64, len: usize, mut value: impl FnMut(&mut SmallRng) -> T) -> Vec<T> {
    let mut random = SmallRng::seed_from_u64(seed);
    (0..len).map(|_| value(&mut random)).collect()
}

fn pick<T: Copy>(random: &mut SmallRng, choices: &[T]) -> T {
    choices[random.random_range(..choices.len())]
}

/// What a row means to a sort.
#[derive(Clone, PartialEq, PartialOrd)]
enum Value {
    Int(i128),
    Float(f64),
    Bytes(Vec<u8>),
    NotANumber,
    Null,
}

/// A column, and what its rows mean.
#[derive(Clone)]
struct Sample {
    array: ArrayRef,
    values: Vec<Value>,
}

impl Sample {
    fn ints<T: ArrowPrimitiveType<Native: Into<i128>>>(ints: Vec<T::Native>) -> Self {
        let values = ints.iter().map(|&int| Value::Int(int.into())).collect();
        Self { array: Arc::new(PrimitiveArray::<T>::from_iter_values(ints)), values }
    }

    fn floats<T: ArrowPrimitiveType<Native: Into<f64>>>(floats: Vec<T::Native>) -> Self {
        let value = |float: f64| if float.is_nan() { Value::NotANumber } else { Value::Float(float) };
        let values = floats.iter().map(|&float| value(float.into())).collect();
        Self { array: Arc::new(PrimitiveArray::<T>::from_iter_values(floats)), values }
    }

    fn booleans(booleans: Vec<bool>) -> Self {
        let values = booleans.iter().map(|&boolean| Value::Int(boolean.into())).collect();
        Self { array: Arc::new(BooleanArray::from(booleans)), values }
    }

    fn texts<A: Array + FromIterator<Option<Vec<u8>>> + 'static>(texts: Vec<Vec<u8>>) -> Self {
        let array: A = texts.iter().cloned().map(Some).collect();
        Self { array: Arc::new(array), values: texts.into_iter().map(Value::Bytes).collect() }
    }

    /// `len` rows that have this as their dictionary.
    fn coded(self, len: usize) -> Self {
        let codes = draw(1, len, |random| random.random_range(0..self.values.len() as i32));
        let values = codes.iter().map(|&code| self.values[code as usize].clone()).collect();
        Self { array: Arc::new(DictionaryArray::new(Int32Array::from(codes), self.array)), values }
    }

    /// Makes the first row and about a fifth of the others null, and leaves their values underneath.
    fn with_nulls(self) -> Self {
        let mut valid = draw(self.values.len() as u64, self.values.len(), |random| random.random_ratio(4, 5));
        valid.iter_mut().take(1).for_each(|valid| *valid = false);
        let values = self.values.into_iter().zip(&valid).map(|(value, &valid)| if valid { value } else { Value::Null });
        let data = self.array.to_data().into_builder().nulls(Some(NullBuffer::from(&valid[..])));
        Self { array: make_array(data.build().unwrap()), values: values.collect() }
    }

    /// The column, as chunks that are slices at odd offsets.
    fn column(&self) -> Column {
        let cuts = [0, self.values.len() / 3, self.values.len() / 3, self.values.len()];
        let chunks: Vec<_> = cuts.windows(2).map(|cut| self.array.slice(cut[0], cut[1] - cut[0])).collect();
        Column::from_arrow(self.array.data_type(), &chunks).unwrap()
    }
}

#[derive(Clone, Copy, Debug)]
struct Order {
    descending: bool,
    nulls_first: bool,
}

const ORDERS: [Order; 4] = [
    Order { descending: false, nulls_first: false },
    Order { descending: true, nulls_first: true },
    Order { descending: true, nulls_first: false },
    Order { descending: false, nulls_first: true },
];

impl Order {
    fn compare(self, left: &Value, right: &Value) -> Ordering {
        let has_absent = [left, right].iter().any(|value| matches!(value, Value::Null | Value::NotANumber));
        let ordering = left.partial_cmp(right).unwrap();
        let is_reversed = if has_absent { self.nulls_first } else { self.descending };
        if is_reversed { ordering.reverse() } else { ordering }
    }
}

#[track_caller]
fn assert_same(found: &[u64], expected: &[u64], case: &str) {
    let first_difference = found.iter().zip(expected).position(|(found, expected)| found != expected);
    assert_eq!((found.len(), first_difference), (expected.len(), None), "{case}");
}

#[track_caller]
fn assert_sorts_by(keys: &[(&Sample, Order)]) {
    let len = keys[0].0.values.len();
    let mut expected: Vec<u64> = (0..len as u64).collect();
    expected.sort_by(|&left, &right| {
        let by_key =
            keys.iter().map(|(key, order)| order.compare(&key.values[left as usize], &key.values[right as usize]));
        by_key.fold(Ordering::Equal, Ordering::then)
    });
    let key = |&(sample, Order { descending, nulls_first }): &(&Sample, _)| SortKey {
        descending,
        nulls_first,
        ..SortKey::ascending(sample.column())
    };
    let case: Vec<_> = keys.iter().map(|(sample, order)| (sample.array.data_type(), order)).collect();
    for device in devices_for(len) {
        let indices = sort_indices(&keys.iter().map(key).collect::<Vec<_>>(), device).unwrap();
        assert_eq!(indices.device(), device);
        assert_same(&values_of(&indices), &expected, &format!("{len} rows of {case:?} on {device}"));
    }
}

/// With nulls, in every order.
#[track_caller]
fn assert_sorts(sample: Sample) {
    let sample = sample.with_nulls();
    for order in ORDERS {
        assert_sorts_by(&[(&sample, order)]);
    }
}

/// Strings after `prefix`, over so few bytes that they share prefixes, repeat, and end in zeros.
fn tangled_texts(len: usize, prefix: &[u8], longest: usize) -> Vec<Vec<u8>> {
    draw(2, len, |random| {
        let tail = (0..random.random_range(..=longest)).map(|_| pick(random, &[0, 0, 0, 0, 0, 0, b'a', 0xff]));
        prefix.iter().copied().chain(tail).collect()
    })
}

#[test]
fn ordered_words_keep_order_and_invert() {
    fn check<T: Number>(ascending: &[T]) {
        let words: Vec<_> = ascending.iter().map(|&value| ordered::<Native, T>(V(value)).get()).collect();
        assert!(words.is_sorted_by(|left, right| left < right), "{ascending:?}");
        for (value, word) in ascending.iter().zip(words) {
            assert!(word.leading_zeros() as usize >= 64 - 8 * size_of::<T>());
            assert_eq!(from_ordered::<Native, T>(V(word)).get().to_word(), value.to_word());
        }
    }
    check(&[i8::MIN, -1, 0, i8::MAX]);
    check(&[i64::MIN, -1, 0, i64::MAX]);
    check(&[0, 1 << 15, u16::MAX]);
    check(&[f32::NEG_INFINITY, -1.0, -0.0, 0.0, 1e-45, f32::INFINITY, f32::NAN]);
    check(&[f64::NEG_INFINITY, -5e-324, -0.0, 0.0, 1.0, f64::INFINITY, f64::NAN]);
}

#[test]
fn running_totals_pass_32_bits() {
    for len in [0, 1, 2047, 2048, MEDIUM, 2_100_000] {
        let items = draw(3, len, |random| random.random::<u32>());
        let mut expected = vec![0];
        items.iter().for_each(|&item| expected.push(expected[expected.len() - 1] + u64::from(item)));
        for device in devices_for(len) {
            let Device::Gpu(gpu) = device else { continue };
            let totals = scan::exclusive_sum(gpu, &put(&items, device), len).unwrap();
            assert_same(&words(totals), &expected, &format!("{len} items on {device}"));
        }
    }
}

#[test]
fn packed_strings_keep_their_bytes() {
    let bytes = draw(4, 50_000, |random| random.random::<u8>());
    let cases = [
        vec![],
        vec![0; 100],
        vec![3],
        draw(5, 20_000, |random| pick(random, &[0, 0, 1, 2, 7, 8, 9, 33])),
        [vec![5, 49_999], vec![0; 3000], vec![1, 16_379, 0]].concat(),
    ];
    for (lengths, large) in cases.iter().zip([false, true].into_iter().cycle()) {
        let spans: Vec<_> =
            lengths.iter().enumerate().map(|(row, len)| (row * 7919 % (bytes.len() - len), len)).collect();
        let expected: Vec<_> = spans.iter().map(|&(start, len)| &bytes[start..start + len]).collect();
        for device in devices() {
            let source = put(&bytes, device);
            let texts: Vec<_> =
                spans.iter().map(|&(start, &len)| [source.address() + start as u64, len as u64]).collect();
            let (storage, chunk) = strings::pack(&put(&texts, device), texts.len(), large, &[source]).unwrap();
            assert_eq!(storage, Storage::Offsets(if large { Type::I64 } else { Type::I32 }));
            let packed = Column::new(DataType::LargeBinary, storage, [chunk], None);
            let packed = packed.to(Device::Cpu).unwrap().to_single_array().unwrap();
            assert!(
                packed.as_binary::<i64>().iter().flatten().eq(expected.clone()),
                "{} rows on {device}",
                texts.len()
            );
        }
    }
}

#[test]
fn pairs_sort_stably() {
    let sizes = [0, 1, 33, 1000, 4096, 4097, LARGE];
    for (len, bits) in sizes.into_iter().flat_map(|len| [0, 3, 17, 41, 64].map(|bits| (len, bits))) {
        let keys = draw(6, len, |random| random.random::<u64>().unbounded_shr(64 - bits));
        let mut expected: Vec<u64> = (0..len as u64).collect();
        expected.sort_by_key(|&row| keys[row as usize]);
        for device in devices_for(len) {
            let rows = sort_pairs(put(&keys, device), len, bits).unwrap();
            assert_same(&words(rows), &expected, &format!("{len} keys of {bits} bits on {device}"));
        }
    }
}

#[test]
fn integers_sort_up_to_their_limits() {
    for len in [0, 1, 65, MEDIUM] {
        assert_sorts(Sample::ints::<Int64Type>(draw(7, len, |random| pick(random, &[i64::MIN, -1, 0, 1, i64::MAX]))));
    }
    assert_sorts(Sample::ints::<Int8Type>(draw(8, MEDIUM, |random| random.random())));
    assert_sorts(Sample::ints::<UInt32Type>(draw(9, MEDIUM, |random| random.random())));
    assert_sorts(Sample::booleans(draw(10, MEDIUM, |random| random.random())));
    assert_sorts_by(&[(
        &Sample { array: Arc::new(NullArray::new(MEDIUM)), values: vec![Value::Null; MEDIUM] },
        ORDERS[0],
    )]);
}

#[test]
fn decimals_sort_across_their_words() {
    let greatest = 10i128.pow(38) - 1;
    let edges = [-greatest, -(1 << 64), -(1 << 63) - 1, -(1 << 63), -1, 0, (1 << 63) - 1, 1 << 63, 1 << 64, greatest];
    assert_sorts(Sample::ints::<Decimal128Type>(draw(11, MEDIUM, |random| pick(random, &edges))));
    assert_sorts(Sample::ints::<Decimal128Type>(draw(12, MEDIUM, |random| random.random_range(-500..500))));
}

#[test]
fn nans_lie_beside_the_nulls_and_zeros_tie() {
    let edges = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, 5e-324, -1e-45, 1.5, -1.5];
    for len in [65, MEDIUM] {
        assert_sorts(Sample::floats::<Float64Type>(draw(13, len, |random| pick(random, &edges))));
    }
    let floats = Sample::floats::<Float32Type>(draw(14, MEDIUM, |random| pick(random, &edges) as f32));
    for order in ORDERS {
        assert_sorts_by(&[(&floats, order)]);
    }
}

#[test]
fn any_distribution_sorts() {
    let distributions: [fn(&mut SmallRng) -> u64; 6] = [
        |random| random.random(),
        |random| random.random::<u64>() >> random.random_range(0..64),
        |random| random.random_range(0..5u64).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        |random| if random.random_ratio(9, 10) { 1 << 63 } else { random.random() },
        // Runs that tie in their top bits, around the longest that a GPU ranks, and then all shorter.
        |random| random.random_range(0..95) << 50 | random.random_range(0..1000),
        |random| random.random_range(0..170) << 50 | random.random_range(0..1000),
    ];
    for len in [MEDIUM, LARGE] {
        let mut cases = distributions.map(|distribution| draw(15, len, distribution)).to_vec();
        cases.push((0..len as u64).map(|row| row / 3 * 0x1234_5678_9abd).collect());
        cases.push((0..len as u64).collect());
        cases.push((0..len as u64).map(|row| row % (1 << 16)).collect());
        cases.push(vec![7; len]);
        for sample in cases.into_iter().map(Sample::ints::<UInt64Type>) {
            assert_sorts_by(&[(&sample, ORDERS[0])]);
            assert_sorts_by(&[(&sample, ORDERS[1])]);
        }
    }
}

#[test]
fn strings_sort_by_their_bytes() {
    for len in [0, 65, 2000, LARGE] {
        assert_sorts(Sample::texts::<BinaryArray>(tangled_texts(len, b"", 40)));
    }
    assert_sorts(Sample::texts::<LargeBinaryArray>(tangled_texts(2000, b"", 3)));
    assert_sorts(Sample::texts::<BinaryViewArray>(tangled_texts(2000, b"", 24)));
}

#[test]
fn strings_sort_past_long_shared_prefixes() {
    assert_sorts(Sample::texts::<BinaryViewArray>(tangled_texts(2000, &[b'x'; 203], 40)));
    assert_sorts(Sample::texts::<BinaryArray>(tangled_texts(LARGE, &[b'x'; 31], 9)));
    let mut staircase = draw(16, 2000, |random| vec![b'x'; random.random_range(..400usize)]);
    staircase[77] = vec![b'x'; 1 << 20];
    assert_sorts(Sample::texts::<BinaryArray>(staircase));
}

#[test]
fn dictionaries_sort_by_value() {
    for (values, len) in [(40, MEDIUM), (1500, 2000)] {
        assert_sorts(Sample::texts::<BinaryArray>(tangled_texts(values, b"", 2)).with_nulls().coded(len));
    }
    assert_sorts(Sample::floats::<Float64Type>(vec![9.0, 2.0, f64::NAN, -0.0, 2.0, 0.0]).with_nulls().coded(MEDIUM));
}

#[test]
fn later_keys_break_ties() {
    for len in [65, 2000, LARGE] {
        let flag = Sample::booleans(draw(17, len, |random| random.random())).with_nulls();
        let wide = Sample::ints::<Int64Type>(draw(18, len, |random| pick(random, &[i64::MIN, 2, 3, i64::MAX])));
        let text = Sample::texts::<BinaryArray>(draw(19, len, |random| vec![b'x'; pick(random, &[0, 30, 31])]));
        let float = Sample::floats::<Float64Type>(draw(20, len, |random| random.random::<f64>() - 0.5)).with_nulls();
        assert_sorts_by(&[(&flag, ORDERS[1]), (&wide, ORDERS[0]), (&float, ORDERS[2])]);
        assert_sorts_by(&[(&wide, ORDERS[2]), (&text.with_nulls(), ORDERS[1]), (&flag, ORDERS[3])]);
    }
}

#[test]
fn keys_must_exist_and_match() {
    let key = |len| SortKey::ascending(Sample::booleans(vec![true; len]).column());
    let error = |keys: &[SortKey]| sort_indices(keys, Device::Cpu).unwrap_err().to_string();
    assert_eq!(error(&[]), "a sort needs at least one key");
    assert_eq!(error(&[key(2), key(3)]), "sort keys have unequal lengths: 2 and 3");
}

fn column_of(array: ArrayRef) -> Column {
    Column::from_arrow(array.data_type(), std::slice::from_ref(&array)).unwrap()
}

#[test]
fn the_total_order_tells_all_bits_apart() {
    let special = [0.0, -0.0, f64::NAN, -f64::NAN, f64::from_bits(f64::NAN.to_bits() + 1), f64::INFINITY, -1.5];
    for len in [MEDIUM, LARGE] {
        let values = draw(21, len, |random| pick(random, &special));
        let mut expected: Vec<u64> = (0..len as u64).collect();
        expected.sort_by(|&left, &right| values[left as usize].total_cmp(&values[right as usize]));
        let bits: Vec<u64> = expected.iter().map(|&row| values[row as usize].to_bits()).collect();
        let column = column_of(Arc::new(Float64Array::from(values)));
        let keys = [SortKey { floats: FloatOrder::Total, ..SortKey::ascending(column) }];
        for device in devices_for(len) {
            assert_same(&values_of(&sort_indices(&keys, device).unwrap()), &expected, "indices");
            let sorted = sort_values(&keys[0], device).unwrap().to(Device::Cpu).unwrap().to_single_array().unwrap();
            assert_same(bytemuck::cast_slice(sorted.as_primitive::<Float64Type>().values()), &bits, "values");
        }
    }
}
