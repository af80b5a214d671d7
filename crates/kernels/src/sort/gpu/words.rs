//! Sorts words alone. In a radix sort their other half takes the place of row numbers, so nothing is read at random.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::{Machine, V, gpu};

use super::radix::sort_carrying;
use super::{Wanted, Words};
use crate::program::{Builder, Lane, Vector};
use crate::{Projection, row};

/// A lane of `u64`s below `2^bits`, for the rows of `inputs`, in order.
pub fn sort_words(gpu: &'static Gpu, mut builder: Builder, word: Lane, bits: u32, inputs: &[Column]) -> Result<Buffer> {
    if let Some(words) = Words::new(&builder, word, bits)
        && let Some(sorted) = words.sort(gpu, inputs, Wanted::Words)?
    {
        return Ok(sorted.words);
    }
    let (len, low_bits) = (inputs[0].len(), bits.saturating_sub(32));
    let shift = builder.literal(low_bits);
    let halves = builder.apply::<2>(row!(halves), &[word, shift]);
    let outputs = halves.map(|half| Vector::plain(DataType::UInt32, half, Lane::TRUE));
    let halves = Projection::new(builder, outputs.into()).run(inputs, len, Device::Gpu(gpu))?;
    let [mut high, mut low] = [0, 1].map(|half| halves[half].chunks()[0].values.clone());
    drop(halves);
    if low_bits > 0 {
        (low, high) = sort_carrying(gpu, low, low_bits, high, len)?;
    }
    let (high, low) = sort_carrying(gpu, high, bits - low_bits, low, len)?;
    let words = Device::Gpu(gpu).allocate(8 * len)?;
    let arguments = (high.typed::<u32>(), low.typed::<u32>(), low_bits, len as u64, words.typed::<u64>());
    gpu.launch(Launch::per_thread("join_halves", len as u64), &(), arguments, |(), (high, low, shift, len, words)| {
        gpu::for_each_thread(len, |index| {
            words.store(index, (high.load(index).cast::<u64>() << shift) | low.load(index).cast::<u64>());
        });
    })?;
    Ok(words)
}

#[inline(always)]
fn halves<M: Machine>(word: V<M, u64>, low_bits: V<M, u32>) -> (V<M, u32>, V<M, u32>) {
    ((word >> low_bits).cast(), (word & !(V::lit(u64::MAX) << low_bits)).cast())
}
