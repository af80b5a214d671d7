//! Words that tell long strings apart wherever they start to differ.
//!
//! A sorted sample puts each string between two others. What it shares with the nearer of them is passed over, and its
//! words say which that is, how much they share, and what comes next. So prefixes cost nothing even if there are many.

use twinarrow_device::{Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Val};
use twinarrow_ir::{Text, Trace, V};

use super::counting;
use crate::order::partition_point;
use crate::sort::parts::{Part, Reader, Texts, shared_prefix};
use crate::stress;

const SAMPLE_BITS: u32 = 10;
/// Sorting the sample compares every pair in it, so it must be small beside the rows.
const ROWS_PER_SAMPLE: usize = 256;
const DEPTH_BITS: u32 = 12;
const MAX_DEPTH: u64 = (1 << DEPTH_BITS) - 1;
/// The bytes of the string in the first word, after its place in the sample, its side and its depth.
const FIRST_BYTES: u32 = (64 - (SAMPLE_BITS + 1) - 1 - DEPTH_BITS) / 8;

/// Two words whose order never contradicts that of `text`, which has at least one row.
pub fn deep_words(gpu: &'static Gpu, text: &Part, len: usize) -> Result<[Part; 2]> {
    let count = len.div_ceil(ROWS_PER_SAMPLE).min(stress::size(1 << SAMPLE_BITS, 8));
    let sample = sample(gpu, text, len, count)?;
    let order = counting::sort(gpu, std::slice::from_ref(&sample), count)?;
    let words = [Device::Gpu(gpu).allocate(8 * len)?, Device::Gpu(gpu).allocate(8 * len)?];
    gpu.launch(
        Launch::per_thread("find_deep_words", len as u64),
        &(),
        ((text, len as u64), (&sample, order.typed::<u64>(), count as u64), (words[0].typed(), words[1].typed())),
        |(), ((text, len), (sample, order, count), (first, second))| {
            let (text, sample) = (texts(text), texts(sample));
            gpu::for_each_thread(len, |row| {
                let words = words_of(text.get(row), count, |place| sample.get(order.load(place)));
                first.store(row, words[0] ^ text.flip);
                second.store(row, words[1] ^ text.flip);
            });
        },
    )?;
    Ok(words.map(|words| Part::Word { words, bits: 64 }))
}

/// The starts of `count` of the strings, to be sorted ascending.
fn sample(gpu: &'static Gpu, text: &Part, len: usize, count: usize) -> Result<Part> {
    let Part::Text { heaps, .. } = text else { unreachable!("only strings have prefixes") };
    let (addresses, lengths) = (Device::Gpu(gpu).allocate(8 * count)?, Device::Gpu(gpu).allocate(8 * count)?);
    gpu.launch(
        Launch::per_thread("sample_strings", count as u64),
        &(),
        (text, (len / count) as u64, count as u64, addresses.typed::<u64>(), lengths.typed::<u64>()),
        |(), (text, stride, count, addresses, lengths)| {
            gpu::for_each_thread(count, |index| {
                let text = texts(text).get(index * stride + index * index % stride);
                addresses.store(index, text.address());
                lengths.store(index, text.len().min(MAX_DEPTH));
            });
        },
    )?;
    Ok(Part::Text { addresses, lengths, descending: false, heaps: heaps.clone() })
}

fn texts(reader: Reader<Trace>) -> Texts<Trace> {
    let Reader::Text(texts) = reader else { unreachable!("only strings have prefixes") };
    texts
}

/// Between two sampled strings, later ones share ever less with the lower and ever more with the upper.
fn words_of(text: Text<Trace>, count: Val<u64>, sampled: impl Fn(Val<u64>) -> Text<Trace>) -> [Val<u64>; 2] {
    let place = partition_point(V::lit(0), count, |place| !text.lt(sampled(place)));
    let [lower, upper] = [place - 1, place]
        .map(|place| place.lt(count).choose(|| shared_prefix(text, sampled(place), V::lit(MAX_DEPTH)), || V::lit(0)));
    let (depth, is_nearer_upper) = (lower.max(upper), lower.lt(upper));
    let nearness = is_nearer_upper.select(depth + (MAX_DEPTH + 1), depth ^ MAX_DEPTH);
    let position = (place << (DEPTH_BITS + 1)) | nearness;
    let first = (position << (8 * FIRST_BYTES)) | (text.ordered_word(depth) >> (64 - 8 * FIRST_BYTES));
    [first, text.ordered_word(depth + u64::from(FIRST_BYTES))]
}
