//! arrow-rs would hide a decoder that gave up on good input, so these call the decoders alone.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::{Decimal64Type, Decimal128Type, Float32Type, Int8Type, Int64Type, UInt16Type};
use arrow_array::{ArrayRef, BooleanArray, PrimitiveArray, RecordBatch, StringViewArray};
use arrow_select::concat::concat;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaDataReader};
use parquet::file::properties::{WriterProperties, WriterVersion};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::{Pages, open, packed, snappy};
use crate::storage::{Location, Scratch, find};

const ROWS: usize = 3000;

fn columns(rng: &mut SmallRng) -> Vec<ArrayRef> {
    let (distinct, nulls) = (1 << rng.random_range(0..13), [0.0, 0.1, 0.99, 1.0][rng.random_range(0..4)]);
    let mut numbers = Vec::new();
    while numbers.len() < ROWS {
        let number = (!rng.random_bool(nulls)).then(|| rng.random_range(0..distinct) - 3i64);
        numbers.resize(ROWS.min(numbers.len() + if rng.random_bool(0.01) { 40 } else { 1 }), number);
    }
    let numbers = PrimitiveArray::<Int64Type>::from(numbers);
    let text = |number: i64| format!("{number}é").repeat([0, 1, 3, 40][number as usize % 4]);
    let decimals = |digits, factor: i128| {
        let values = numbers.unary::<_, Decimal128Type>(|number| i128::from(number) * factor);
        Arc::new(values.with_precision_and_scale(digits, 2).unwrap()) as ArrayRef
    };
    vec![
        Arc::new(BooleanArray::from_unary(&numbers, |number| number % 3 == 0)),
        Arc::new(numbers.unary::<_, Int8Type>(|number| number as i8)),
        Arc::new(numbers.unary::<_, UInt16Type>(|number| number as u16)),
        Arc::new(numbers.unary::<_, Float32Type>(|number| number as f32)),
        Arc::new(numbers.unary::<_, Decimal64Type>(|number| number).with_precision_and_scale(7, 2).unwrap()),
        decimals(18, 1 << 40),
        decimals(30, 1 << 80),
        Arc::new(StringViewArray::from_iter(numbers.iter().map(|number| number.map(text)))),
        Arc::new(numbers),
    ]
}

fn ranges(rng: &mut SmallRng) -> Vec<Range<usize>> {
    let mut ends = Vec::from_iter((0..2 << rng.random_range(0..9)).map(|_| rng.random_range(0..=ROWS)));
    ends.sort_unstable();
    ends.as_chunks().0.iter().map(|&[start, end]| start..end).collect()
}

#[test]
fn any_rows_of_any_pages_are_decoded() {
    let (mut rng, folder) = (SmallRng::seed_from_u64(1), tempfile::tempdir().unwrap());
    for case in 0..200 {
        let (columns, path) = (columns(&mut rng), folder.path().join(case.to_string()));
        let named = columns.iter().enumerate().map(|(place, column)| (place.to_string(), column.clone()));
        let batch = RecordBatch::try_from_iter(named).unwrap();
        let properties = WriterProperties::builder()
            .set_writer_version([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][case % 2])
            .set_compression([Compression::SNAPPY, Compression::UNCOMPRESSED, Compression::LZ4_RAW][case % 3])
            .set_encoding(Encoding::PLAIN)
            .set_dictionary_page_size_limit(1 << rng.random_range(8..20))
            .set_data_page_row_count_limit(rng.random_range(100..ROWS))
            .set_write_batch_size(100);
        let file = std::fs::File::create_new(&path).unwrap();
        let mut writer = ArrowWriter::try_new(&file, batch.schema(), Some(properties.build())).unwrap();
        writer.write(&batch).and_then(|()| writer.close()).unwrap();

        let index = if rng.random() { PageIndexPolicy::Required } else { PageIndexPolicy::Skip };
        let footer = ParquetMetaDataReader::new().with_offset_index_policy(index).parse_and_finish(&file).unwrap();
        let origin = find(&[Location::from(path)], &Scratch::new().unwrap()).unwrap().remove(0);
        let pages = Pages::new(&origin, Vec::from_iter(Some(0..origin.len)), usize::MAX).unwrap();
        for (leaf, column) in columns.iter().enumerate() {
            for wanted in [Vec::from_iter(Some(0..ROWS)), ranges(&mut rng)] {
                let pieces = Vec::from_iter(wanted.iter().map(|range| column.slice(range.start, range.len())));
                let expected = concat(&Vec::from_iter(pieces.iter().map(Arc::as_ref))).unwrap();
                let mut flat = open(&footer, [0, leaf], &pages, column.data_type(), wanted.into()).unwrap();
                let batch_rows = rng.random_range(1..=ROWS);
                for first in (0..expected.len()).step_by(batch_rows) {
                    let expected = expected.slice(first, batch_rows.min(expected.len() - first));
                    let found = flat.next(expected.len()).unwrap();
                    found.to_data().validate_full().unwrap();
                    assert_eq!(&found, &expected, "case {case}, column {leaf}");
                }
                assert!(expected.len() < ROWS || flat.is_finished());
            }
        }
    }
}

#[test]
fn codes_of_every_width_are_looked_up() {
    let (mut rng, dictionary) = (SmallRng::seed_from_u64(2), Vec::from_iter(0..1u32 << 20));
    for width in 0..=32 {
        let codes = Vec::from_iter((0..1100).map(|_| rng.random_range(0..1u32 << width.min(20))));
        let mut bytes = vec![0; (codes.len() * width).div_ceil(8)];
        for bit in 0..codes.len() * width {
            bytes[bit / 8] |= (codes[bit / width] >> (bit % width) & 1) as u8 * (1 << (bit % 8));
        }
        for places in [0..1100, 3..1001, 9..12] {
            let (wanted, mut found) = (&codes[places.clone()], Vec::new());
            packed::look_up(&bytes, width, places.clone(), &dictionary, &mut found).unwrap();
            assert_eq!(found, wanted);
            let short = &dictionary[..*wanted.iter().max().unwrap() as usize];
            assert_eq!(packed::look_up(&bytes, width, places, short, &mut found), None);
        }
    }
}

/// Literals of any length, and repeats at any distance.
fn compressible(rng: &mut SmallRng) -> Vec<u8> {
    let (len, mut bytes) = (1 << rng.random_range(0..18), Vec::new());
    let [literal, distance, copy] = [9, 17, 8].map(|bits| 1usize << rng.random_range(0..bits));
    while bytes.len() < len {
        bytes.extend((0..rng.random_range(1..=literal)).map(|_| rng.random::<u8>()));
        let distance = rng.random_range(1..=distance.min(bytes.len()));
        (0..rng.random_range(0..=copy + 4)).for_each(|_| bytes.push(bytes[bytes.len() - distance]));
    }
    bytes
}

#[test]
fn snappy_agrees_with_its_library_on_whole_and_damaged_input() {
    let mut rng = SmallRng::seed_from_u64(3);
    for _ in 0..1000 {
        let bytes = compressible(&mut rng);
        let mut stored = snap::raw::Encoder::new().compress_vec(&bytes).unwrap();
        assert_eq!(snappy::decompress(&stored), Some(bytes));
        for _ in 0..5 {
            let place = rng.random_range(stored.len().min(4) - 1..stored.len());
            stored[place] = rng.random();
            assert_eq!(snappy::decompress(&stored), snap::raw::Decoder::new().decompress_vec(&stored).ok());
        }
    }
}

#[test]
fn snappy_takes_distances_of_four_bytes_and_refuses_lengths_beyond_its_input() {
    assert_eq!(snappy::decompress(&[7, 4, b'a', b'b', 4 * 4 + 3, 2, 0, 0, 0]).unwrap(), b"abababa");
    assert_eq!(snappy::decompress(&[0xff, 0xff, 0xff, 0xff, 0x0f, 0, b'a']), None);
}
