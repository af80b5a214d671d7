//! Aggregation on a GPU. Totals gather in registers or shared memory, and only then in device memory.

mod add;
mod census;
mod deal;
mod device_table;
mod grouped;
mod local_table;
mod passes;
mod record;
mod table;
mod whole;

use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Error, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Val};
use twinarrow_ir::{Target, V};

use self::passes::{List, TracedList};
use self::record::Record;
use super::layout::{Layout, MANY_ROWS, Room};
use super::plan::{ROW, Reduction};
use super::{Aggregation, Entries, Totals};
use crate::gpu::{Inputs, TracedInputs, rows_per_thread};

/// The one record of an aggregation without keys. Does not wait.
pub(super) fn whole(aggregation: &Aggregation, inputs: &[Column], rows: usize, gpu: &'static Gpu) -> Result<Totals> {
    whole::reduce(&Run::new(aggregation, inputs, rows, gpu)?)
}

/// What `finish` makes of the groups. It may be given spare, empty groups at the end, whose rows are then cut off.
pub(super) fn by_keys(
    aggregation: &Aggregation,
    inputs: &[Column],
    rows: usize,
    gpu: &'static Gpu,
    finish: impl Fn(Totals) -> Result<Vec<Column>>,
) -> Result<Vec<Column>> {
    passes::reduce(&Run::new(aggregation, inputs, rows, gpu)?, &finish)
}

fn room(reduction: &Reduction, rows: u64, target: Target) -> Result<Room> {
    let row_words = if rows < u32::MAX.into() { 1 } else { 2 };
    if row_words == 2 && !target.wide_atomics && (reduction.is_grouped() || reduction.picks() > 0) {
        let limit = "this device groups, and finds 64-bit minima and maxima, over fewer than 2^32 rows at a time";
        return Err(Error::NotImplemented(format!("{limit}, not {rows}")));
    }
    Ok(Room { headroom: if rows < MANY_ROWS && reduction.is_grouped() { 1 } else { 2 }, row_words })
}

/// One aggregation under way.
struct Run<'a> {
    reduction: &'a Reduction,
    inputs: Inputs<'a>,
    rows: u64,
    room: Room,
    /// Rows that a thread takes at once.
    unroll: u32,
    gpu: &'static Gpu,
}

/// All that shapes an aggregation kernel, apart from its program.
#[derive(Clone, Copy, Hash)]
struct Spec<'a> {
    reduction: &'a Reduction,
    layout: &'a Layout,
    unroll: u32,
    /// Records in a group's shared memory, or zero if too few fit.
    cells: u32,
    /// Whether most rows are expected to find no room there.
    is_crowded: bool,
    /// Whether waiting for each atomic of a claim in turn would cost more than the registers to overlap them.
    claims_together: bool,
}

impl<'a> Run<'a> {
    fn new(aggregation: &'a Aggregation, inputs: &[Column], rows: usize, gpu: &'static Gpu) -> Result<Self> {
        let Aggregation { program, reduction, .. } = aggregation;
        let (inputs, rows) = (Inputs::new(program, inputs, rows, gpu)?, rows as u64);
        // Each row's copy of every accumulator's code takes time to compile.
        let unroll = rows_per_thread(program, gpu.target())
            .min((16 / reduction.accumulators.len().max(1).next_power_of_two()).max(1) as u32);
        Ok(Self { reduction, inputs, rows, room: room(reduction, rows, gpu.target())?, unroll, gpu })
    }

    fn device(&self) -> Device {
        Device::Gpu(self.gpu)
    }

    /// Groups that stay for the whole pass, so that each merges its totals once.
    fn persistent(&self, name: &'static str, resident_threads: u32, unroll: u32) -> Launch {
        let threads = self.gpu.target().group_threads;
        let resident = self.gpu.processors() * (resident_threads / threads).max(1);
        Launch::per_group(name, threads, self.rows.div_ceil((threads * unroll).into()).min(resident.into()))
    }

    /// The [`Totals::entries`] of the first `len` listed records, or of the only one, and each group's first row.
    fn entries(&self, layout: &Layout, records: &Buffer, list: Option<List>, len: usize) -> Result<(Entries, Buffer)> {
        let stride = self.reduction.picks() + 1;
        let entries = self.device().allocate(len * stride * 8)?;
        let first_rows = self.device().allocate(len * 8)?;
        let outputs = (entries.typed::<u64>(), first_rows.typed::<u64>());
        let arguments = (&self.inputs, records.typed::<u32>(), list, len as u64, outputs);
        self.gpu.launch(Launch::per_thread("pick", len as u64), &(self.reduction, layout), arguments, pick)?;
        Ok((Entries { words: entries, stride }, first_rows))
    }
}

type PickArguments = (TracedInputs, Global<u32>, Option<TracedList>, Val<u64>, (Global<u64>, Global<u64>));

/// Computes the lanes that each group keeps, at the rows that its record names.
fn pick(&(reduction, layout): &(&Reduction, &Layout), (inputs, records, list, len, outputs): PickArguments) {
    let (entries, first_rows) = outputs;
    gpu::for_each_thread(len, |group| {
        let index = list.map_or(V::lit(0), |list| passes::listed(list, group, len));
        let record = Record::global(records, layout, index);
        let entry = entries.skip(group * (reduction.picks() as u64 + 1));
        entry.store(0, index.cast::<u64>() * u64::from(4 * layout.words));
        let mut next = 1..;
        let mut keep = |row: Val<u64>, lanes: &[crate::Lane]| {
            // An empty group, or one with no candidate, names a row past the end.
            let values = inputs.peek(row, lanes.iter().copied().filter(|&lane| lane != ROW));
            for (&lane, word) in lanes.iter().zip(&mut next) {
                entry.store(word, values.live.select(if lane == ROW { row } else { values.word(lane) }, 0));
            }
        };
        if reduction.is_grouped() {
            let first = table::first_row(record, layout, &inputs);
            first_rows.store(group, first);
            keep(first, &reduction.key_picks);
        }
        for (accumulator, value) in reduction.bests() {
            keep(record.cell(layout.fields[accumulator]).load() - 1, &value.lanes());
        }
    });
}
