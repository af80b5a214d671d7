//! A kernel for each step of a page. Widths are read from the page's record, so the same few serve every type.

mod chain;
mod decompress;
mod delta;
mod levels;
mod runs;
mod strings;
mod values;

use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Val, Variable};
use twinarrow_ir::{SUBGROUP, Text, Trace, repeat_while};

use super::table::{Heap, Status, Step, Table};

/// Writers pack up to about 500 values in a run, and often far fewer.
const RUN_THREADS: u32 = 128;
const THREADS: u32 = 256;

/// Decodes every page, and waits. `None` if one is damaged.
pub(super) fn run(table: &mut Table) -> Result<Option<Status>> {
    table.launch(Step::Snappy, "parquet_snappy", chain::THREADS, decompress::snappy)?;
    table.launch(Step::Lz4, "parquet_lz4", chain::THREADS, decompress::lz4)?;
    table.launch(Step::Levels, "parquet_levels", RUN_THREADS, levels::read)?;
    table.launch(Step::PlainStrings, "parquet_plain_strings", chain::THREADS, strings::plain)?;
    table.launch(Step::DeltaStrings, "parquet_delta_strings", SUBGROUP, delta::strings)?;
    if table.has(Step::Prefixes) {
        let Some(status) = table.status()? else { return Ok(None) };
        table.heaps[Heap::Rebuilt as usize] = Device::Gpu(table.gpu).allocate(status.rebuilt_bytes())?;
    }
    table.launch(Step::Prefixes, "parquet_prefixes", SUBGROUP, delta::prefixes)?;
    table.launch(Step::Plain, "parquet_plain", THREADS, values::plain)?;
    table.launch(Step::Delta, "parquet_delta", SUBGROUP, delta::integers)?;
    table.launch(Step::Booleans, "parquet_booleans", RUN_THREADS, values::booleans)?;
    table.launch(Step::Views, "parquet_views", THREADS, strings::views)?;
    table.launch(Step::Dictionary, "parquet_dictionary", RUN_THREADS, values::looked_up)?;
    table.launch(Step::Nulls, "parquet_nulls", THREADS, levels::spread)?;
    table.status()
}

/// A bit for each byte, which is 0 or 1.
pub(super) fn packed(gpu: &'static Gpu, flags: &Buffer) -> Result<Buffer> {
    let bits = Device::Gpu(gpu).allocate(flags.len().div_ceil(64) * 8)?;
    let (len, count) = (flags.len() as u64, bits.len() as u64);
    let launch = Launch::per_thread("parquet_bits", count);
    gpu.launch(launch, &(), (flags, len, &bits, count), |(), (flags, len, bits, count)| {
        // SAFETY: the buffer has this many bytes.
        let flags = unsafe { Text::<Trace>::new(flags.address(), len) };
        gpu::for_each_thread(count, |byte| {
            bits.store(byte, ((flags.word(byte * 8) * 0x0102_0408_1020_4080) >> 56).cast::<u8>());
        });
    })?;
    Ok(bits)
}

/// Reads a number of seven bits to the byte. If it is cut short or too long, `at` is left past the end.
fn varint(bytes: Text<Trace>, at: &Variable<u64>) -> Val<u64> {
    let (value, shift, has_more) = (Variable::<u64>::new(0), Variable::<u32>::new(0), Variable::new(true));
    repeat_while(
        || has_more.get() & shift.get().lt(64),
        || {
            let byte = bytes.byte(at.get()).cast::<u64>();
            value.set(value.get() | ((byte & 0x7f) << shift.get()));
            has_more.set(byte.ge(0x80));
            shift.set(shift.get() + 7);
            at.set(at.get() + 1);
        },
    );
    at.set(has_more.get().select(bytes.len() + 1, at.get()));
    value.get()
}

/// The bytes that the first four give the length of, and where they end. That may be past the end.
fn with_length(bytes: Text<Trace>) -> (Text<Trace>, Val<u64>) {
    let end = (bytes.word(0) & 0xffff_ffff) + 4;
    (bytes.slice(4, end), end)
}
