//! Stores a program's outputs as columns, for the rows that its filters keep.

mod cpu;
mod gpu;

use std::sync::Arc;

use arrow_schema::DataType;
use smallvec::SmallVec;
use twinarrow_column::{Bitmap, Chunk, Column, Heap, Storage};
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::Type;

use crate::cpu::Schedule;
use crate::program::{Builder, Form, Lane, Program, Vector};
use crate::strings;

/// One buffer that a projection fills.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Store {
    Bits(Lane),
    Fixed(Lane),
    Pair([Lane; 2]),
}

impl Store {
    fn of(form: Form) -> Self {
        match form {
            Form::Plain(lane) if lane.element == Type::Bool => Self::Bits(lane),
            Form::Plain(lane) | Form::Code(lane, _) => Self::Fixed(lane.reinterpret(lane.element.unsigned())),
            Form::Wide(lanes) | Form::Text(lanes) | Form::View(lanes, _) => Self::Pair(lanes),
        }
    }

    fn lanes(&self) -> &[Lane] {
        match self {
            Self::Bits(lane) | Self::Fixed(lane) => std::slice::from_ref(lane),
            Self::Pair(lanes) => lanes,
        }
    }

    /// Bitmaps have whole words, and start clear where neighbours merge their bits into one word.
    fn allocate(self, rows: usize, merged: bool, device: Device) -> Result<Buffer> {
        match self {
            Self::Bits(_) if merged => device.allocate_zeroed(rows.div_ceil(64) * 8),
            Self::Bits(_) => device.allocate(rows.div_ceil(64) * 8),
            Self::Fixed(lane) => device.allocate(rows * lane.element.bytes()),
            Self::Pair(_) => device.allocate(rows * 16),
        }
    }
}

/// Filled buffers, one for each [`Store`], and their number of rows.
type Stored = (SmallVec<[Buffer; 2]>, usize);

/// Computes columns in one pass. With filters, a first pass finds the rows, so that outputs have their exact size.
pub struct Projection {
    /// Computes the mask, which the program then has as its last input.
    mask: Option<Box<Projection>>,
    program: Arc<Program>,
    schedule: Schedule,
    /// Outputs with the same lanes, such as a validity, share a buffer.
    stores: Vec<Store>,
    outputs: Vec<Vector>,
}

impl Projection {
    /// The operator that stores `outputs`.
    pub fn new(builder: Builder, outputs: Vec<Vector>) -> Self {
        let live = builder.live();
        if live == Lane::TRUE {
            return Self::with_mask(None, builder, outputs);
        }
        let (mask, rest) = builder.split_at_filter();
        let mask = Self::with_mask(None, mask, vec![Vector::plain(DataType::Boolean, live, Lane::TRUE)]);
        Self::with_mask(Some(Box::new(mask)), rest, outputs)
    }

    fn with_mask(mask: Option<Box<Self>>, builder: Builder, outputs: Vec<Vector>) -> Self {
        let mut stores = Vec::new();
        for vector in &outputs {
            for store in [Store::of(vector.form)].into_iter().chain(validity_store(vector)) {
                if !stores.contains(&store) {
                    stores.push(store);
                }
            }
        }
        let lanes: Vec<Lane> = stores.iter().flat_map(Store::lanes).copied().collect();
        let program = Arc::new(builder.finish(lanes.iter().copied()));
        Self { mask, schedule: Schedule::new(&program, &lanes, 8).with_long_tiles(), program, stores, outputs }
    }

    /// The outputs for `rows` rows of `inputs`, which are on `device`. Each has one chunk.
    ///
    /// A GPU raises failed checks at its next wait.
    pub fn run(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Vec<Column>> {
        Ok(self.run_counting(inputs, rows, device)?.0)
    }

    /// [`run`](Self::run), and the number of rows kept, which counts even where there are no outputs.
    pub fn run_counting(&self, inputs: &[Column], rows: usize, device: Device) -> Result<(Vec<Column>, usize)> {
        let Some(mask) = &self.mask else { return self.store(inputs, None, rows, device) };
        let inputs = [inputs, &mask.run(inputs, rows, device)?].concat();
        self.store(&inputs, inputs.last().map(|mask| &mask.chunks()[0].values), rows, device)
    }

    fn store(
        &self,
        inputs: &[Column],
        mask: Option<&Buffer>,
        rows: usize,
        device: Device,
    ) -> Result<(Vec<Column>, usize)> {
        let stored = match device {
            Device::Cpu => cpu::store(self, inputs, mask, rows)?,
            Device::Gpu(gpu) => gpu::store(self, inputs, mask, rows, gpu)?,
        };
        let columns = self.outputs.iter().map(|vector| self.assemble(vector, &stored, inputs, device));
        Ok((columns.collect::<Result<_>>()?, stored.1))
    }

    fn assemble(&self, vector: &Vector, (buffers, len): &Stored, inputs: &[Column], device: Device) -> Result<Column> {
        let buffer = |store| buffers[self.stores.iter().position(|&known| known == store).expect("stored")].clone();
        let mut chunk = Chunk::new(*len, buffer(Store::of(vector.form)));
        let (mut storage, mut dictionary) = (Storage::of(&vector.data_type)?, None);
        match vector.form {
            Form::Plain(_) if storage == Storage::Wide => storage = Storage::Fixed(Type::I64),
            Form::Plain(_) | Form::Wide(_) => {}
            Form::Code(_, source) => dictionary = self.program.column(source, inputs, device)?.dictionary().cloned(),
            Form::View(_, source) => {
                let origin = self.program.column(source, inputs, device)?;
                storage = Storage::Views;
                chunk.heap = match origin.chunks() {
                    [only] => only.heap.clone(),
                    _ => Some(Heap::for_views(origin.view_buffers().0, device)?),
                };
            }
            Form::Text(_) => {
                let mut reachable = Vec::new();
                for column in inputs.iter().chain(&self.program.bind(inputs, device)?) {
                    column.for_each_buffer(&mut |buffer| reachable.push(buffer.clone()));
                }
                let large = storage == Storage::Offsets(Type::I64);
                (storage, chunk) = strings::pack(&chunk.values, *len, large, &reachable)?;
            }
        }
        chunk.validity = validity_store(vector).map(|store| Bitmap::from(buffer(store)));
        Ok(Column::new(vector.data_type.clone(), storage, [chunk], dictionary))
    }
}

fn validity_store(vector: &Vector) -> Option<Store> {
    (vector.valid != Lane::TRUE).then_some(Store::Bits(vector.valid))
}
