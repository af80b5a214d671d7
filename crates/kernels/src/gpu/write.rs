//! Writes a program's strings before it runs, so that it can read them like columns.
//!
//! Each write is a pass that measures, a scan, and a pass that fills the heap. Both passes compute the arguments anew.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_schema::DataType;
use twinarrow_column::{Chunk, Column, Heap, Storage};
use twinarrow_device::{Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Val, Variable, for_each_owner};
use twinarrow_ir::kernel::Value;
use twinarrow_ir::{Emitter, SUBGROUP, Type};

use super::{Inputs, Rows, TracedInputs};
use crate::program::{Program, Step, WriteFunction};
use crate::scan::{Field, exclusive_sum_of_field};

/// The inputs, and after them a column for each of the program's writes. Each write waits for the device once.
pub fn with_written<'a>(
    program: &Arc<Program>,
    inputs: &'a [Column],
    rows: usize,
    gpu: &'static Gpu,
) -> Result<Cow<'a, [Column]>> {
    let (mut columns, device) = (Cow::Borrowed(inputs), Device::Gpu(gpu));
    for index in 0..program.writes().count() {
        let inputs = Inputs::unchecked(program, &columns, index, rows, gpu)?;
        let launch = |name| Launch::per_thread(name, rows as u64);
        let lens = device.allocate(8 * rows)?;
        gpu.launch(launch("measure_strings"), &index, (&inputs, lens.typed::<u64>()), measure)?;
        let starts = exclusive_sum_of_field::<u64>(gpu, &lens, rows, Field::WHOLE)?;
        let bytes: u64 = bytemuck::pod_read_unaligned(gpu.download(&starts.slice(8 * rows, 8))?.wait()?.host());
        let heap = device.allocate(bytes as usize)?;
        gpu.launch(launch("write_strings"), &index, (&inputs, starts.typed::<u64>(), &heap), fill)?;
        let chunk = Chunk { heap: Some(Heap::for_offsets(heap)), ..Chunk::new(rows, starts) };
        columns.to_mut().push(Column::new(DataType::LargeBinary, Storage::Offsets(Type::I64), [chunk], None));
    }
    Ok(columns)
}

fn measure(&index: &usize, (inputs, lens): (TracedInputs, Global<u64>)) {
    Rows::for_each(inputs.rows, 1, |rows| {
        let len = write_row(&inputs, index, &rows, None);
        rows.present[0].then(|| lens.store(rows.first, len));
    });
}

fn fill(&index: &usize, (inputs, starts, heap): (TracedInputs, Global<u64>, Global<u8>)) {
    Rows::for_each(inputs.rows, 1, |rows| {
        write_row(&inputs, index, &rows, Some(heap.address() + starts.load(rows.first.min(inputs.rows))));
    });
}

/// Measures this thread's row, or writes it from `start`. The subgroup then takes its long rows together, one by one.
fn write_row(inputs: &TracedInputs, index: usize, rows: &Rows, start: Option<Val<u64>>) -> Val<u64> {
    let step = &inputs.program.writes().nth(index).expect("the program has this write").step;
    let &Step::Write { function, ref arguments, wanted } = step else { unreachable!("only writes are listed") };
    let row = inputs.evaluate_unchecked(rows, step.operands()).remove(0);
    // SAFETY: the row was measured by this same logic.
    let out = unsafe { Emitter::new(start, false) };
    (row.live & row.get::<bool>(wanted)).then(|| function.trace(&row.arguments(arguments), &out));
    let (postponed, len) = (out.postponed(), Variable::new(out.finish()));
    if let Some(postponed) = postponed {
        for_each_owner(postponed, |owner| {
            let arguments = row.of_thread(owner, arguments).arguments(arguments);
            let total = write_together(function, &arguments, start.map(|start| gpu::shuffle(start, owner)));
            len.set(gpu::lane().eq(owner).select(total, len.get()));
        });
    }
    len.get()
}

/// Measures a row that the whole subgroup has, and writes it if there is a `start`.
fn write_together(function: WriteFunction, arguments: &[Value], start: Option<Val<u64>>) -> Val<u64> {
    let write_part = |start| {
        // SAFETY: a thread starts where the parts before its own end.
        let out = unsafe { Emitter::new(start, true) };
        function.trace(arguments, &out);
        out.finish()
    };
    let len = write_part(None);
    let end = gpu::subgroup_running_sum(len);
    if let Some(start) = start {
        write_part(Some(start + end - len));
    }
    gpu::shuffle(end, SUBGROUP - 1)
}
