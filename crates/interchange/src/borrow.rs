//! Columns over the buffers of an `ArrowArray`, on any device.
//!
//! arrow-rs cannot describe a GPU's memory, and on the host its forms would cost a small call more than its work does.

use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_schema::DataType;
use twinarrow::{Device, Error, Result, TypeName};
use twinarrow_column::{Bitmap, Chunk, Column, Heap, Storage, child_types};
use twinarrow_device::Buffer;
use twinarrow_device::foreign::DeviceId;
use twinarrow_ir::Type;

use crate::Trust;
use crate::check::{self, malformed};
use crate::host::import_chunks;
use crate::tensor::gathered;

/// A host array as a column. Its producer vouches for its structure.
pub fn import_column(array: FFI_ArrowArray, data_type: &DataType) -> Result<Column> {
    if is_common(data_type) {
        return borrow(array, data_type, Device::Cpu).and_then(|column| check::column(&column).map(|()| column));
    }
    Column::from_arrow(data_type, &import_chunks([array], data_type, Trust::Lengths)?)
}

fn is_common(data_type: &DataType) -> bool {
    use DataType as D;
    match data_type {
        D::Struct(fields) => fields.iter().all(|field| is_common(field.data_type())),
        D::List(item) | D::LargeList(item) => is_common(item.data_type()),
        _ => data_type.is_primitive() || matches!(data_type, D::Boolean | D::Utf8 | D::LargeUtf8 | D::Binary),
    }
}

/// An array whose structure is sound, and whose buffers are ready on `device`.
pub(crate) fn borrow(array: FFI_ArrowArray, data_type: &DataType, device: Device) -> Result<Column> {
    let owner = Arc::new(array);
    Node { array: &owner, data_type, owner: &owner, device }.column()
}

/// An array that is `owner` or lies inside it.
#[derive(Clone, Copy)]
struct Node<'a> {
    array: &'a FFI_ArrowArray,
    data_type: &'a DataType,
    owner: &'a Arc<FFI_ArrowArray>,
    device: Device,
}

impl Node<'_> {
    fn column(self) -> Result<Column> {
        let Self { array, data_type, device, .. } = self;
        let (len, offset, storage) = (array.len(), array.offset(), Storage::of(data_type)?);
        match data_type {
            // Its offsets may point past the buffers that came with it.
            _ if len == 0 => return Column::from_arrow(data_type, &[])?.to(device),
            DataType::Null => {
                let zeros = device.allocate_zeroed(len.div_ceil(8))?;
                let validity = Some(Bitmap { buffer: zeros.clone(), offset: 0, zeros: Some(len) });
                return Ok(Column::new(DataType::Null, storage, [Chunk { validity, ..Chunk::new(len, zeros) }], None));
            }
            DataType::Union(..) | DataType::RunEndEncoded(..) => {
                let name = TypeName(data_type);
                return Err(Error::NotImplemented(format!("an array of type {name} must be imported from the host")));
            }
            _ => {}
        }
        let mut chunk = Chunk { offset, validity: self.validity()?, ..Chunk::new(len, self.values(storage)?) };
        let children = self.children(storage)?;
        match storage {
            Storage::Offsets(width) => {
                chunk.heap = Some(Heap::for_offsets(self.buffer(2, self.last_offset(&chunk, width)?, 1)?));
            }
            Storage::Views => chunk.heap = Some(Heap::for_views(self.view_buffers()?, device)?),
            Storage::Lists(width) => self.require(&children[0], self.last_offset(&chunk, width)?)?,
            Storage::Strided(size) => self.require(&children[0], self.end().saturating_mul(size as usize))?,
            _ => {}
        }
        Ok(Column::new(data_type.clone(), storage, [chunk], children))
    }

    fn end(self) -> usize {
        self.array.offset() + self.array.len()
    }

    /// A buffer is copied only if its elements are not aligned.
    fn buffer(self, index: usize, bytes: usize, alignment: usize) -> Result<Buffer> {
        let address = self.array.buffer(index) as u64;
        // SAFETY: the producer vouches for the bytes of its rows, which live until the owner is released.
        let buffer = unsafe { self.device.borrow(address, bytes, self.owner.clone()) }?;
        if buffer.address().is_multiple_of(alignment as u64) { Ok(buffer) } else { gathered(&buffer, 0, 1, bytes, 1) }
    }

    fn validity(self) -> Result<Option<Bitmap>> {
        let zeros = self.array.null_count_opt();
        if zeros == Some(0) || self.array.buffer(0).is_null() {
            return Ok(None);
        }
        Ok(Some(Bitmap { buffer: self.buffer(0, self.end().div_ceil(8), 1)?, offset: self.array.offset(), zeros }))
    }

    fn values(self, storage: Storage) -> Result<Buffer> {
        match (storage, storage.width()) {
            (_, None) => self.buffer(1, self.end().div_ceil(8), 1),
            (_, Some(0)) => self.device.allocate(0),
            (Storage::Offsets(_) | Storage::Lists(_), Some(width)) => self.buffer(1, (self.end() + 1) * width, width),
            (Storage::Bytes(_), Some(width)) => self.buffer(1, self.end().saturating_mul(width), 1),
            (_, Some(width)) => self.buffer(1, self.end() * width, width.min(16)),
        }
    }

    fn children(self, storage: Storage) -> Result<Vec<Column>> {
        let (offset, len) = (self.array.offset(), self.array.len());
        let child = |(index, data_type): (usize, &DataType)| {
            let own = match (storage, data_type.primitive_width()) {
                // The starts and the lengths of list views are buffers of their own.
                (Storage::Spans, Some(width)) if index > 0 => {
                    Column::from_buffer(data_type.clone(), self.end(), self.buffer(index, self.end() * width, width)?)?
                }
                _ => {
                    let array = self.array.dictionary().unwrap_or_else(|| self.array.child(index));
                    Node { array, data_type, ..self }.column()?
                }
            };
            let is_aligned = storage == Storage::Fields || (storage == Storage::Spans && index > 0);
            if !is_aligned || (offset, len) == (0, own.len()) {
                return Ok(own);
            }
            self.require(&own, self.end()).map(|()| own.slice(offset, len))
        };
        child_types(self.data_type).iter().enumerate().map(child).collect()
    }

    fn require(self, child: &Column, rows: usize) -> Result<()> {
        let fault = || malformed(self.data_type, format!("it needs {rows} rows of a child that has {}", child.len()));
        (rows <= child.len()).then_some(()).ok_or_else(fault)
    }

    fn last_offset(self, chunk: &Chunk, width: Type) -> Result<usize> {
        let (first, last) = match (self.device, width) {
            (Device::Cpu, Type::I32) => (0, chunk.values.host().typed_data::<i32>()[self.end()] as usize),
            _ => Chunk::spanned(&[chunk], width).map(|spans| (spans[0].start, spans[0].end))?,
        };
        let fault = || malformed(self.data_type, format!("its offsets go from {} to {}", first as i64, last as i64));
        (first <= last && last as i64 >= 0).then_some(last).ok_or_else(fault)
    }

    /// The last buffer has the sizes of those before it. Producers disagree on whether it is on the host.
    fn view_buffers(self) -> Result<Vec<Buffer>> {
        let (count, last) = (self.array.num_buffers() - 3, self.array.num_buffers() - 1);
        let is_on_card = || DeviceId::holding(self.array.buffer(last) as u64).is_some();
        let sizes = match self.device {
            Device::Gpu(gpu) if self.device.id().is_some_and(DeviceId::is_cuda) && is_on_card() => {
                gpu.download(&self.buffer(last, 8 * count, 1)?)?.wait()?
            }
            _ => Self { device: Device::Cpu, ..self }.buffer(last, 8 * count, 1)?,
        };
        let buffer = |(index, size): (usize, &[u8])| match usize::try_from(bytemuck::pod_read_unaligned::<i64>(size)) {
            Ok(size) => self.buffer(2 + index, size, 1),
            Err(_) => Err(malformed(self.data_type, "a buffer has a negative size")),
        };
        sizes.host().chunks(8).enumerate().map(buffer).collect()
    }
}
