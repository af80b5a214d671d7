//! Stores a program's outputs as columns, for the rows that its filters keep.

mod cpu;
mod cutter;
mod gather;
mod gpu;
mod items;
mod mask;
mod nested;
mod stage;

use std::any::TypeId;
use std::hash::Hash;
use std::sync::Arc;

use smallvec::SmallVec;
use twinarrow_column::{Bitmap, Chunk, Column, Heap, Storage};
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::Type;

pub(crate) use self::items::{narrow, unsigned};
use self::mask::Mask;
use self::nested::{Assembly, Parts};
pub(crate) use self::stage::Stage;
use crate::cpu::Schedule;
use crate::gpu::with_written;
use crate::program::{Builder, Form, Lane, Program, Shapes, Step, Vector};
use crate::{Memo, strings};

/// One buffer that a projection fills.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Store {
    Bits(Lane),
    Fixed(Lane),
    Pair([Lane; 2]),
    /// Strings that are written, cut or read in order, and whether their offsets must be large. The CPU copies them
    /// while they are in cache. A GPU stores their addresses and lengths, unless they are a write's own, row for row.
    Gathered([Lane; 2], bool),
    Quad([Lane; 4]),
}

impl Store {
    fn of(&Vector { ref data_type, form, .. }: &Vector, program: &Program) -> Self {
        let is_in_cache = |lanes: [Lane; 2]| {
            let needed = program.needed(lanes, false);
            matches!(needed[needed.len() - 1].step, Step::Apply(..) | Step::Load { index: None, .. })
                || needed.iter().any(|instruction| matches!(instruction.step, Step::Write { .. }))
        };
        match form {
            Form::Text(lanes) if is_in_cache(lanes) => Self::Gathered(lanes, strings::is_large(data_type)),
            Form::Plain(lane) if lane.element == Type::Bool => Self::Bits(lane),
            Form::Plain(lane) | Form::Code(lane, _) => Self::Fixed(lane.reinterpret(lane.element.unsigned())),
            Form::Wide(lanes) | Form::Text(lanes) | Form::View(lanes, _) => Self::Pair(lanes),
            Form::Quad(lanes) => Self::Quad(lanes),
            Form::Struct(_) | Form::List(..) => unreachable!("nested outputs are taken apart first"),
        }
    }

    fn gathered(self) -> Option<([Lane; 2], bool)> {
        if let Self::Gathered(lanes, large) = self { Some((lanes, large)) } else { None }
    }

    fn lanes(&self) -> &[Lane] {
        match self {
            Self::Bits(lane) | Self::Fixed(lane) => std::slice::from_ref(lane),
            Self::Pair(lanes) | Self::Gathered(lanes, _) => lanes,
            Self::Quad(lanes) => lanes,
        }
    }

    /// Bitmaps have whole words, and start clear where neighbours merge their bits into one word.
    fn allocate(self, rows: usize, merged: bool, device: Device) -> Result<Buffer> {
        match self {
            Self::Bits(_) if merged => device.allocate_zeroed(rows.div_ceil(64) * 8),
            Self::Bits(_) => device.allocate(rows.div_ceil(64) * 8),
            Self::Fixed(lane) => device.allocate(rows * lane.element.bytes()),
            Self::Pair(_) | Self::Gathered(..) | Self::Quad(_) => device.allocate(rows * 8 * self.lanes().len()),
        }
    }
}

/// What a pass leaves.
struct Stored {
    /// One for each [`Store`] that the pass filled.
    buffers: SmallVec<[(Store, Buffer); 2]>,
    len: usize,
    /// The strings that the CPU has gathered.
    gathered: Vec<(Store, (Storage, Chunk))>,
}

impl Stored {
    fn allocate(stores: &[Store], len: usize, merged: bool, device: Device) -> Result<Self> {
        let buffers = stores.iter().map(|&store| Ok((store, store.allocate(len, merged, device)?)));
        Ok(Self { buffers: buffers.collect::<Result<_>>()?, len, gathered: Vec::new() })
    }

    fn buffer(&self, store: Store) -> Buffer {
        self.buffers.iter().find(|(known, _)| *known == store).expect("the store was filled").1.clone()
    }
}

/// Computes columns in one pass. With filters, a first pass finds the rows, so that outputs have their exact size.
pub struct Projection {
    /// Computes the mask, which the program then has as its last input.
    mask: Option<Box<Mask>>,
    program: Arc<Program>,
    schedule: Schedule,
    /// Outputs with the same lanes, such as a validity, share a buffer.
    stores: Vec<Store>,
    outputs: Vec<(Store, Vector)>,
    /// How the flat `outputs` make up those that were asked for. Empty if they are the same.
    assemblies: Vec<Assembly>,
}

impl Projection {
    /// The operator that stores `outputs`.
    pub fn new(mut builder: Builder, outputs: Vec<Vector>) -> Self {
        let mut flat = Vec::new();
        let mut assemblies: Vec<_> =
            outputs.into_iter().map(|vector| Assembly::new(&mut builder, vector, &mut flat)).collect();
        if assemblies.iter().all(|assembly| matches!(assembly, Assembly::Flat)) {
            assemblies.clear();
        }
        Self { assemblies, ..Self::flat(builder, flat) }
    }

    /// Stores what `outputs` returns for `rows` rows of `inputs`, on the device of the first.
    ///
    /// The program is remembered. `outputs` captures nothing, and `spec` must hash all that it reads.
    pub fn apply<S: Hash, F: FnOnce(&S, &mut Builder) -> Vec<Vector> + 'static>(
        spec: &S,
        inputs: &[Column],
        rows: usize,
        outputs: F,
    ) -> Result<Vec<Column>> {
        const { assert!(size_of::<F>() == 0, "whatever the program depends on belongs in its spec") };
        static PREPARED: Memo<Projection> = Memo::new();
        let projection = PREPARED.get(&(TypeId::of::<F>(), spec, Shapes(inputs)), || {
            let mut builder = Shapes(inputs).builder();
            let outputs = outputs(spec, &mut builder);
            Ok(Self::new(builder, outputs))
        })?;
        projection.run(inputs, rows, inputs[0].device())
    }

    fn flat(builder: Builder, outputs: Vec<Vector>) -> Self {
        let live = builder.live();
        if live == Lane::TRUE {
            return Self::with_mask(None, builder, outputs);
        }
        let (mask, rest) = builder.split_at_filter();
        Self::with_mask(Some(Box::new(Mask::new(mask, live))), rest, outputs)
    }

    fn with_mask(mask: Option<Box<Mask>>, builder: Builder, outputs: Vec<Vector>) -> Self {
        let lanes_of = |vector: &Vector| vector.form.lanes().into_iter().chain(validity(vector));
        let lanes: Vec<Lane> = outputs.iter().flat_map(lanes_of).collect();
        let program = Arc::new(builder.finish(lanes.iter().copied()));
        let with_store = |vector: Vector| (Store::of(&vector, &program), vector);
        let (outputs, mut stores) = (outputs.into_iter().map(with_store).collect::<Vec<_>>(), Vec::new());
        for (store, vector) in &outputs {
            for store in [*store].into_iter().chain(validity(vector).map(Store::Bits)) {
                if !stores.contains(&store) {
                    stores.push(store);
                }
            }
        }
        Self {
            mask,
            schedule: Schedule::new(&program, &lanes, 8).with_long_tiles(),
            program,
            stores,
            outputs,
            assemblies: Vec::new(),
        }
    }

    /// The outputs for `rows` rows of `inputs`, which are on `device`. Each has one chunk, unless it is
    /// a part of a nested input that is passed on as it is.
    ///
    /// A GPU raises failed checks at its next wait.
    pub fn run(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Vec<Column>> {
        let inputs = &self.program.with_stages(inputs, rows, device)?;
        if self.assemblies.is_empty() {
            return Ok(self.run_flat(inputs, rows, device)?.0);
        }
        let is_idle = self.mask.is_none() && self.program.instructions.is_empty();
        let (flat, len) = if is_idle { (Vec::new(), rows) } else { self.run_flat(inputs, rows, device)? };
        let mut parts = Parts { inputs, flat: flat.into_iter(), len, device };
        self.assemblies.iter().map(|assembly| assembly.run(&mut parts)).collect()
    }

    fn run_flat(&self, inputs: &[Column], rows: usize, device: Device) -> Result<(Vec<Column>, usize)> {
        let Some(mask) = &self.mask else { return self.store(inputs, None, rows, device) };
        let inputs = [inputs, &[mask.run(inputs, rows, device)?]].concat();
        self.store(&inputs, inputs.last().map(|mask| &mask.chunks()[0].values), rows, device)
    }

    fn store(
        &self,
        inputs: &[Column],
        mask: Option<&Buffer>,
        rows: usize,
        device: Device,
    ) -> Result<(Vec<Column>, usize)> {
        let (stored, inputs) = match device {
            Device::Cpu => (cpu::store(self, inputs, mask, rows)?, inputs.into()),
            Device::Gpu(gpu) => {
                let inputs = with_written(&self.program, inputs, rows, gpu)?;
                (gpu::store(self, &inputs, mask, rows, gpu)?, inputs)
            }
        };
        let columns = self.outputs.iter().map(|output| self.assemble(output, &stored, &inputs, device));
        Ok((columns.collect::<Result<_>>()?, stored.len))
    }

    /// The write whose strings, on a GPU, already are this store's output.
    fn finished_write(&self, store: Store) -> Option<usize> {
        matches!(store, Store::Gathered(..) if self.mask.is_none()).then(|| self.program.write_of(store.lanes()))?
    }

    fn strings(
        &self,
        store: Store,
        large: bool,
        stored: &Stored,
        inputs: &[Column],
        device: Device,
    ) -> Result<(Storage, Chunk)> {
        match (device, stored.gathered.iter().find(|(known, _)| *known == store)) {
            (_, Some((_, strings))) => Ok(strings.clone()),
            (Device::Gpu(gpu), _) if let Some(write) = self.finished_write(store) => {
                let written = &inputs[inputs.len() - self.program.writes().count()..];
                strings::narrow_offsets(gpu, &written[write].chunks()[0], large)
            }
            _ => strings::pack(&stored.buffer(store), stored.len, large, &self.reachable(inputs, device)?),
        }
    }

    /// The buffers in which its strings may lie.
    fn reachable(&self, inputs: &[Column], device: Device) -> Result<Vec<Buffer>> {
        let mut reachable = Vec::new();
        for column in inputs.iter().chain(&self.program.bind(inputs, device)?) {
            column.for_each_buffer(&mut |buffer| reachable.push(buffer.clone()));
        }
        Ok(reachable)
    }

    fn assemble(&self, output: &(Store, Vector), stored: &Stored, inputs: &[Column], device: Device) -> Result<Column> {
        let (store, vector) = (output.0, &output.1);
        let (storage, mut dictionary) = (Storage::of(&vector.data_type)?, None);
        let (mut storage, mut chunk) = match vector.form {
            Form::Text(_) => self.strings(store, strings::is_large(&vector.data_type), stored, inputs, device)?,
            _ => (storage, Chunk::new(stored.len, stored.buffer(store))),
        };
        match vector.form {
            Form::Plain(_) if storage == Storage::Wide => storage = Storage::Fixed(Type::I64),
            Form::Code(_, source) => dictionary = self.program.column(source, inputs, device)?.dictionary().cloned(),
            Form::View(_, source) => {
                let origin = self.program.column(source, inputs, device)?;
                storage = Storage::Views;
                chunk.heap = match origin.chunks() {
                    [only] => only.heap.clone(),
                    _ => Some(Heap::for_views(origin.view_buffers().0, device)?),
                };
            }
            _ => {}
        }
        chunk.validity = validity(vector).map(|lane| Bitmap::from(stored.buffer(Store::Bits(lane))));
        Ok(Column::new(vector.data_type.clone(), storage, [chunk], dictionary))
    }
}

fn validity(vector: &Vector) -> Option<Lane> {
    (vector.valid != Lane::TRUE).then_some(vector.valid)
}
