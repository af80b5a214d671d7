//! What a program needs at launch: its columns, its literals, and somewhere to report bad rows.

use std::sync::Arc;

use smallvec::SmallVec;
use twinarrow_column::Column;
use twinarrow_device::{Arguments, Binder, Buffer, Device, Gpu, Result, batch};
use twinarrow_ir::gpu::{self, Global, Val};

use crate::program::Program;
use crate::program::read::Addresses;

/// A check has one error word for each segment of 2^31 rows, so that 32-bit atomics can hold any row.
const SEGMENT_BITS: u32 = 31;

/// A program's arguments for one run.
pub struct Inputs<'a> {
    program: &'a Arc<Program>,
    pub columns: SmallVec<[Column; 4]>,
    rows: u64,
    /// The complement of the first bad row, by segment and check, or zero.
    failures: Option<Buffer>,
}

/// [`Inputs`] as a kernel sees them.
pub struct TracedInputs {
    pub(super) program: Arc<Program>,
    /// The program's own, then its written strings, with their lengths.
    pub(super) sources: Vec<(Addresses<Val<u64>>, Val<u64>)>,
    pub(super) literals: Vec<Val<u64>>,
    pub rows: Val<u64>,
    failures: Option<Global<u32>>,
}

impl<'a> Inputs<'a> {
    /// The `inputs` must be [`with_written`](super::with_written) strings.
    pub fn new(program: &'a Arc<Program>, inputs: &[Column], rows: usize, gpu: &'static Gpu) -> Result<Self> {
        let words = program.checks.len() * rows.div_ceil(1 << SEGMENT_BITS);
        let failures = (words > 0).then(|| Device::Gpu(gpu).allocate_zeroed(words * 4)).transpose()?;
        Ok(Self { failures, ..Self::unchecked(program, inputs, program.writes().count(), rows, gpu)? })
    }

    /// For a pass that reports no failures. The last of the `inputs` are the strings of the first `written` writes.
    pub(super) fn unchecked(
        program: &'a Arc<Program>,
        inputs: &[Column],
        written: usize,
        rows: usize,
        gpu: &'static Gpu,
    ) -> Result<Self> {
        let mut columns = program.bind(inputs, Device::Gpu(gpu))?;
        columns.extend(inputs[inputs.len() - written..].iter().cloned());
        Ok(Self { program, columns, rows: rows as u64, failures: None })
    }

    pub fn has_checks(&self) -> bool {
        self.failures.is_some()
    }

    /// Has the next wait raise the first failure of the kernels launched so far.
    pub fn defer_checks(&self, gpu: &'static Gpu) -> Result<()> {
        let Some(failures) = &self.failures else { return Ok(()) };
        let program = self.program.clone();
        batch::defer(gpu.download(failures)?, move |bytes| {
            let words = bytes.as_chunks::<4>().0.iter().map(|word| u32::from_ne_bytes(*word));
            program.verdict(words.enumerate().filter(|(_, word)| *word != 0).map(|(index, word)| {
                let (segment, check) = (index / program.checks.len(), index % program.checks.len());
                program.failure(check, (segment as u64) << SEGMENT_BITS | u64::from(!word))
            }))
        });
        Ok(())
    }
}

impl Arguments for Inputs<'_> {
    type Traced = TracedInputs;

    fn bind(&self, binder: &mut Binder) {
        binder.shape((self.program, self.program.literals.len(), self.program.checks.len(), self.columns.len()));
        for column in &self.columns {
            Addresses::of(&column.chunks()[0], column.storage()).map(|word| binder.word(word));
            binder.word(column.len() as u64);
            column.for_each_buffer(&mut |buffer| binder.reach(buffer));
        }
        self.program.literals.iter().for_each(|&bits| binder.word(bits));
        (self.rows, self.failures.as_ref().map(Buffer::typed::<u32>)).bind(binder);
    }

    fn trace(&self) -> TracedInputs {
        let source = |_| (Addresses::<()>::default().map(|()| gpu::parameter()), gpu::parameter());
        let sources = self.columns.iter().map(source).collect();
        let literals = self.program.literals.iter().map(|_| gpu::parameter()).collect();
        let (rows, failures) = (self.rows, self.failures.as_ref().map(Buffer::typed::<u32>)).trace();
        TracedInputs { program: self.program.clone(), sources, literals, rows, failures }
    }
}

impl TracedInputs {
    pub(super) fn report(&self, check: usize, row: Val<u64>) {
        let Some(failures) = self.failures else { return };
        let word = failures.at((row >> SEGMENT_BITS) * self.program.checks.len() as u64 + check as u64);
        word.raise_to(!(row.cast::<u32>() & ((1 << SEGMENT_BITS) - 1)));
    }
}
