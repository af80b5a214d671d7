//! Rewrites a GPU column, on its GPU, in the layout that Arrow prescribes for its type.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow::{Device, Result};
use twinarrow_column::{Bitmap, Chunk, Column, Heap, Storage};
use twinarrow_device::{Buffer, Gpu, Launch};
use twinarrow_ir::{Text, Type, gpu, with_type};
use twinarrow_kernels::{Projection, Source};

/// `None` where only the host can do it. Children are left as they are.
pub(crate) fn rewritten(column: &Column, gpu: &'static Gpu) -> Result<Option<Column>> {
    let (data_type, mut chunk) = (column.data_type(), column.chunks()[0].clone());
    let prescribed = Storage::of(data_type)?;
    match (column.storage(), prescribed) {
        (Storage::Fixed(_), Storage::Wide) | (Storage::Views, Storage::Offsets(_)) => return copied(column).map(Some),
        (Storage::Offsets(own), Storage::Offsets(wanted)) if own != wanted => return copied(column).map(Some),
        (Storage::Offsets(width), Storage::Views) if i32::try_from(chunk.heap_buffers()[0].len()).is_ok() => {
            let heap = Some(Heap::for_views(chunk.heap_buffers().to_vec(), Device::Gpu(gpu))?);
            chunk = Chunk { values: views(&chunk, width, gpu)?, offset: 0, heap, ..chunk };
        }
        (Storage::Bits, _) => {
            chunk = Chunk { values: bits(&chunk.values, chunk.offset, chunk.len)?, offset: 0, ..chunk }
        }
        (own, _) if own == prescribed => {}
        _ => return Ok(None),
    }
    if let Some(validity) = &mut chunk.validity {
        *validity = Bitmap { buffer: bits(&validity.buffer, validity.offset, chunk.len)?, offset: 0, ..*validity };
    }
    Ok(Some(Column::new(data_type.clone(), prescribed, [chunk], column.children().to_vec())))
}

/// Numbers or strings in fresh buffers of one chunk. Decimals come out wide, and strings with offsets.
pub(crate) fn copied(column: &Column) -> Result<Column> {
    let mut copies = Projection::apply(&(), from_ref(column), column.len(), |(), builder| {
        let stored = builder.moved(Source::Input(0), None);
        let plain = builder.decode(stored);
        vec![builder.arrow_layout(plain)]
    })?;
    Ok(copies.remove(0))
}

/// `len` bits from `offset`, at the start of a fresh buffer.
fn bits(buffer: &Buffer, offset: usize, len: usize) -> Result<Buffer> {
    let chunk = Chunk { offset, ..Chunk::new(len, buffer.clone()) };
    Ok(copied(&Column::new(DataType::Boolean, Storage::Bits, [chunk], None))?.chunks()[0].values.clone())
}

/// A view of each string that has offsets of this `width`, into the same bytes.
fn views(chunk: &Chunk, width: Type, gpu: &'static Gpu) -> Result<Buffer> {
    let (offsets, rows) = (chunk.used_values(Storage::Offsets(width)), chunk.len as u64);
    let views = Device::Gpu(gpu).allocate(16 * chunk.len)?;
    let arguments = (rows, &offsets, &chunk.heap_buffers()[0], views.typed::<u64>());
    gpu.launch(Launch::per_thread("views", rows), &width, arguments, |&width, (rows, offsets, bytes, views)| {
        gpu::for_each_thread(rows, |row| {
            let offset = |row| with_type!(width, T => offsets.cast::<T>().load(row).cast::<u64>(), I32 u32, I64 u64);
            let (start, end) = (offset(row), offset(row + 1));
            // SAFETY: offsets point into the bytes.
            let text = unsafe { Text::new(bytes.address() + start, end - start) };
            views.store(row * 2, text.len() | text.word(0) << 32);
            views.store(row * 2 + 1, text.len().le(12).select(text.word(4), start << 32));
        });
    })?;
    Ok(views)
}
