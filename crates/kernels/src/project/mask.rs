//! The first pass of a filtered projection, which finds the rows that are kept.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arrow_schema::DataType;
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Buffer, Device, Result};

use super::{Projection, unsigned};
use crate::cpu::workers::share;
use crate::cpu::{Evaluator, Schedule, Sources};
use crate::program::{Builder, Instruction, Lane, Logic, Part, Step};

/// Between filters the CPU moves the kept rows together if they are fewer than this many eighths.
const DROP_BELOW: usize = 2;

pub(super) struct Mask {
    projection: Projection,
    live: Lane,
}

impl Mask {
    pub fn new(builder: Builder, live: Lane) -> Self {
        let projection = Projection::with_mask(None, builder, vec![unsigned(live)]);
        let schedule = Schedule::new(&projection.program, &[live], DROP_BELOW).with_long_tiles();
        Self { projection: Projection { schedule, ..projection }, live }
    }

    /// One chunk of booleans that starts at a word. The bits past its end are junk.
    pub fn run(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Column> {
        let bits = match device {
            Device::Cpu => self.on_cpu(inputs, rows)?,
            Device::Gpu(_) if let Some(bits) = self.given(inputs, device)? => bits,
            Device::Gpu(_) => return Ok(self.projection.run_flat(inputs, rows, device)?.0.remove(0)),
        };
        Column::from_buffer(DataType::Boolean, rows, bits)
    }

    /// The bitmap of a GPU column, if the mask is no more than that.
    fn given(&self, inputs: &[Column], device: Device) -> Result<Option<Buffer>> {
        let program = &self.projection.program;
        let [
            Instruction { step: Step::Load { source, part, index: None }, .. },
            Instruction { step: Step::Logic(Logic::And, ..), .. },
        ] = program.instructions[..]
        else {
            return Ok(None);
        };
        let column = program.column(source, inputs, device)?;
        let chunk = &column.chunks()[0];
        let bits = match part {
            Part::Stored(Storage::Bits) => Some((&chunk.values, chunk.offset)),
            _ => chunk.validity.as_ref().map(|bits| (&bits.buffer, bits.offset)),
        };
        Ok(bits.filter(|(buffer, first)| *first == 0 && buffer.address() % 8 == 0).map(|(buffer, _)| buffer.clone()))
    }

    fn on_cpu(&self, inputs: &[Column], rows: usize) -> Result<Buffer> {
        let Projection { program, schedule, .. } = &self.projection;
        let (sources, buffer) = (Sources::bind(program, inputs)?, Device::Cpu.allocate_zeroed(rows.div_ceil(64) * 8)?);
        // SAFETY: the buffer is fresh, and is only accessed atomically here.
        let words = unsafe { std::slice::from_raw_parts(buffer.address() as *const AtomicU64, buffer.len() / 8) };
        let morsels = sources.morsels(rows);
        let failures = share(morsels.count(), |parts| {
            let mut evaluator = Evaluator::new(program, schedule, &sources, rows);
            for own in parts.map(|part| morsels.get(part)) {
                evaluator.run(own.clone(), 0, |tile| {
                    let (kept, row) = (tile.bits(self.live), |index| tile.row(index) as usize);
                    if row(tile.len() - 1) - row(0) == tile.len() - 1 {
                        return kept.append_to(words, row(0), &own);
                    }
                    // Morsels have whole words, so no other thread writes these.
                    kept.for_each_set(|index| {
                        let word = &words[row(index) / 64];
                        word.store(word.load(Relaxed) | 1 << (row(index) % 64), Relaxed);
                    });
                });
            }
            evaluator.failure
        });
        program.verdict(failures.into_iter().flatten())?;
        Ok(buffer)
    }
}
