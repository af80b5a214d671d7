//! The table of pages on a GPU, as the host writes it and as a kernel reads it.

use std::ops::{Index, IndexMut};

use twinarrow_device::{Buffer, Device, Gpu, Launch, Reachable, Result};
use twinarrow_ir::gpu::{self, Cell, Global, Val};
use twinarrow_ir::{Operand, Text, Trace, V};

/// What may have to be done to a page, in the order in which it is done. Each is a kernel.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Step {
    Snappy,
    Lz4,
    Levels,
    PlainStrings,
    DeltaStrings,
    Prefixes,
    Plain,
    Delta,
    Booleans,
    Views,
    Dictionary,
    Nulls,
}

/// How a page's steps are done.
#[derive(Clone, Copy)]
pub(super) enum Flag {
    LevelsApart,
    BigEndian,
    Split,
    Text,
}

/// The buffers that hold the bytes of pages, and so of long strings.
#[derive(Clone, Copy)]
pub(super) enum Heap {
    Stored,
    DecompressedOnHost,
    Decompressed,
    /// Strings that have been given their prefixes.
    Rebuilt,
}

/// The words of a page's record.
#[derive(Clone, Copy)]
pub(super) enum Field {
    /// A bit for each [`Step`], and for each [`Flag`].
    Steps,
    Flags,
    /// The [place] and length of its bytes. Steps leave here the bytes that the next ones read.
    Bytes,
    Len,
    /// The same for its bytes while they are compressed, and for levels that lie apart.
    Compressed,
    CompressedLen,
    Levels,
    LevelsLen,
    Rows,
    /// How many are not null, once the levels are read. Until the last step their values lie together.
    Count,
    /// The address of its first value, and the bytes in a value there and in the page.
    Values,
    Width,
    StoredWidth,
    /// The address of a byte for each row, or zero if the column has no nulls.
    Validity,
    /// The address of its chunk's decoded dictionary, and the values in that.
    Dictionary,
    Entries,
    /// The address of two words for each row, and the place of its strings once they are whole.
    Lengths,
    Rebuilt,
    Column,
}

const FIELDS: usize = Field::Column as usize + 1;

/// The words of the status. Each column has two more.
const FAILED_STEPS: u64 = 0;
const REBUILT_BYTES: u64 = 1;
const NULLS: u64 = 2;
const HAS_LONG_STRINGS: u64 = 3;

/// Where some bytes are, as the second word of a string's view has it.
pub(super) fn place(heap: Heap, offset: usize) -> u64 {
    (offset as u64) << 32 | heap as u64
}

#[derive(Default)]
pub(super) struct Record([u64; FIELDS]);

impl Record {
    pub fn add(&mut self, step: Step) {
        self[Field::Steps] |= 1 << step as u32;
    }

    pub fn mark(&mut self, flag: Flag, is_set: bool) {
        self[Field::Flags] |= u64::from(is_set) << flag as u32;
    }
}

impl Index<Field> for Record {
    type Output = u64;

    fn index(&self, field: Field) -> &u64 {
        &self.0[field as usize]
    }
}

impl IndexMut<Field> for Record {
    fn index_mut(&mut self, field: Field) -> &mut u64 {
        &mut self.0[field as usize]
    }
}

pub(super) struct Table {
    pub gpu: &'static Gpu,
    pub heaps: [Buffer; 4],
    /// The others that the records point into.
    buffers: Vec<Buffer>,
    records: Buffer,
    steps: u64,
    status: Buffer,
}

/// What the kernels have found.
pub(super) struct Status(Vec<u32>);

impl Table {
    pub fn new(
        gpu: &'static Gpu,
        records: Vec<Record>,
        heaps: [Buffer; 4],
        buffers: Vec<Buffer>,
        columns: usize,
    ) -> Result<Self> {
        let steps = records.iter().fold(0, |steps, record| steps | record[Field::Steps]);
        let words = Vec::from_iter(records.into_iter().map(|record| record.0));
        let records = gpu.upload(&[bytemuck::cast_slice(words.as_flattened())])?;
        let status = Device::Gpu(gpu).allocate_zeroed(8 * (1 + columns))?;
        Ok(Self { gpu, heaps, buffers, records, steps, status })
    }

    pub fn has(&self, step: Step) -> bool {
        self.steps >> step as u32 & 1 == 1
    }

    /// Runs `body` on a group of `threads` for each page that has a step, unless an earlier step has failed on any.
    pub fn launch(&self, step: Step, name: &'static str, threads: u32, body: fn(Page)) -> Result<()> {
        let count = if self.has(step) { (self.records.len() / size_of::<Record>()) as u64 } else { 0 };
        let table = (self.records.typed::<u64>(), count, self.status.typed::<u32>());
        let arguments = (table, &self.heaps[..], Reachable(&self.buffers));
        let launch = Launch::per_group(name, threads, count);
        self.gpu.launch(launch, &(step, body), arguments, |&(step, body), ((records, count, status), heaps, ())| {
            let heaps = std::array::from_fn(|heap| heaps[heap]);
            let is_sound = (status.at(FAILED_STEPS).atomic_load() & ((1 << step as u32) - 1)).eq(0);
            gpu::for_each_group(count, |number| {
                let page = Page { record: records.skip(number * FIELDS as u64), status, heaps, step };
                (is_sound & page.has(step)).then(|| body(page));
            });
        })
    }

    /// Waits for the steps so far. `None` if one has failed.
    pub fn status(&self) -> Result<Option<Status>> {
        let words = self.gpu.download(&self.status)?.wait()?.host().typed_data::<u32>().to_vec();
        Ok((words[FAILED_STEPS as usize] == 0).then_some(Status(words)))
    }
}

impl Status {
    pub fn rebuilt_bytes(&self) -> usize {
        self.0[REBUILT_BYTES as usize] as usize
    }

    pub fn nulls(&self, column: usize) -> usize {
        self.0[NULLS as usize + 2 * column] as usize
    }

    pub fn has_long_strings(&self, column: usize) -> bool {
        self.0[HAS_LONG_STRINGS as usize + 2 * column] != 0
    }
}

/// A page in a kernel.
#[derive(Clone, Copy)]
pub(super) struct Page {
    record: Global<u64>,
    status: Global<u32>,
    heaps: [Global<u8>; 4],
    step: Step,
}

impl Page {
    pub fn get(self, field: Field) -> Val<u64> {
        self.record.load(field as u64)
    }

    pub fn count(self) -> Val<u32> {
        self.get(Field::Count).cast()
    }

    pub fn has(self, step: Step) -> Val<bool> {
        (self.get(Field::Steps) & (1 << step as u32)).ne(0)
    }

    pub fn is(self, flag: Flag) -> Val<bool> {
        (self.get(Field::Flags) & (1 << flag as u32)).ne(0)
    }

    /// Changes fields for later steps. The whole group must call it.
    pub fn set(self, fields: &[(Field, Val<u64>)]) {
        gpu::barrier();
        gpu::thread().eq(0).then(|| fields.iter().for_each(|&(field, value)| self.record.store(field as u64, value)));
    }

    /// The memory whose address is in a field.
    pub fn memory(self, field: Field) -> Global<u8> {
        // SAFETY: the host gives each page room for its rows, in buffers that every launch names.
        unsafe { Global::new(self.get(field)) }
    }

    /// The memory at a [place].
    pub fn at(self, place: Val<u64>) -> Global<u8> {
        let choose =
            |chosen, heap: usize| place.cast::<u32>().eq(heap as u32).select(self.heaps[heap].address(), chosen);
        // SAFETY: places lie within their heaps.
        unsafe { Global::new((1..self.heaps.len()).fold(self.heaps[0].address(), choose) + (place >> 32)) }
    }

    pub fn text(self, place: Val<u64>, len: Val<u64>) -> Text<Trace> {
        // SAFETY: the host has checked each length that it gives with a place, and each step those that it gives.
        unsafe { Text::new(self.at(place).address(), len) }
    }

    pub fn bytes(self) -> Text<Trace> {
        self.text(self.get(Field::Bytes), self.get(Field::Len))
    }

    /// The [place] that lies so far into its bytes.
    pub fn place(self, offset: impl Operand<Trace, u64>) -> Val<u64> {
        self.get(Field::Bytes) + (offset.value() << 32)
    }

    /// Gives the page up. This step must still stay within bounds and come to an end, but no later one runs.
    pub fn fail(self) {
        self.status.at(FAILED_STEPS).atomic_or(V::lit(1 << self.step as u32));
    }

    pub fn fail_if(self, is_wrong: Val<bool>) {
        is_wrong.then(|| self.fail());
    }

    pub fn rebuilt_bytes(self) -> Cell<u32> {
        self.status.at(REBUILT_BYTES)
    }

    pub fn nulls(self) -> Cell<u32> {
        self.status.at(self.get(Field::Column) * 2 + NULLS)
    }

    pub fn has_long_strings(self) -> Cell<u32> {
        self.status.at(self.get(Field::Column) * 2 + HAS_LONG_STRINGS)
    }
}
