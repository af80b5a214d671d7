//! Marks some of the rows of a sort, and counts or lists those.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Launch, Result};
use twinarrow_ir::gpu::{self, Variable};
use twinarrow_ir::repeat;

use super::keys::Keys;
use crate::Projection;
use crate::cpu::bits::Bits;
use crate::cpu::simd::vectorised;
use crate::program::{Builder, Lane, Source, Vector};

/// Boolean lanes of a program over the keys, as columns.
pub fn masks(builder: Builder, lanes: &[Lane], keys: &Keys) -> Result<Vec<Column>> {
    let outputs = lanes.iter().map(|&lane| Vector::plain(DataType::Boolean, lane, Lane::TRUE));
    Projection::new(builder, outputs.collect()).run(&keys.inputs, keys.rows(), keys.device())
}

/// Some `u64`s whose sum is the number of true rows in one of the [`masks`]. It does not wait for the device.
pub fn count(mask: &Column) -> Result<Buffer> {
    const THREADS: u32 = 256;
    const GROUPS: u64 = 256;
    let (bits, len) = (&mask.chunks()[0].values, mask.len());
    let Device::Gpu(gpu) = mask.device() else {
        let count = vectorised(
            #[inline(always)]
            || Bits { words: bits.host().typed_data(), len }.count(),
        );
        return Ok(arrow_buffer::Buffer::from_vec(vec![count as u64]).into());
    };
    let groups = GROUPS.min(len.div_ceil(32 * THREADS as usize) as u64);
    let counts = mask.device().allocate(8 * groups as usize)?;
    let arguments = (bits.typed::<u32>(), len.div_ceil(32) as u64, groups, counts.typed::<u64>());
    gpu.launch(
        Launch::per_group("count_marked", THREADS, groups),
        &(),
        arguments,
        |(), (bits, words, groups, counts)| {
            gpu::for_each_group(groups, |group| {
                let (count, width) = (Variable::<u64>::new(0), u64::from(THREADS));
                // A projection leaves the bits past the end clear.
                repeat(group * width + gpu::thread().cast::<u64>(), words, groups * width, |word| {
                    count.set(count.get() + bits.load(word).count_ones().cast::<u64>());
                });
                let (_, total) = gpu::group_prefix_sum(count.get());
                gpu::thread().eq(0).then(|| counts.store(group, total));
            });
        },
    )?;
    Ok(counts)
}

/// The `uint64` numbers of the true rows of a mask that has no nulls.
pub fn rows_where(mask: &Column) -> Result<Column> {
    let mut rows = Projection::apply(&(), from_ref(mask), mask.len(), |(), builder| {
        let is_true = builder.moved(Source::Input(0), None).form.lanes()[0];
        builder.filter(is_true);
        vec![Vector::plain(DataType::UInt64, builder.row(), Lane::TRUE)]
    })?;
    Ok(rows.remove(0))
}
