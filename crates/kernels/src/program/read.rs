//! Reads one row of a chunk, on any machine.

use twinarrow_column::{Chunk, Storage, ViewWords};
use twinarrow_device::Buffer;
use twinarrow_ir::{Machine, Ptr, Scalar, Text, Type, V, Wide};

/// Where a chunk's parts lie. Reads must be of its rows, in its storage.
#[derive(Clone, Copy, Default)]
pub(crate) struct Addresses<W> {
    /// The first value, or for bits the start of their buffer.
    pub values: W,
    pub first_value_bit: W,
    /// Zero if the chunk has no nulls.
    pub validity: W,
    pub first_validity_bit: W,
    /// The bytes that offsets index, the addresses of the buffers that views name, or a list's first item.
    pub heap: W,
    pub heap_buffers: W,
}

impl Addresses<u64> {
    pub fn of(chunk: &Chunk, storage: Storage) -> Self {
        let heap = chunk.heap.as_ref().map(|heap| heap.addresses.as_ref().unwrap_or_else(|| &heap.buffers[0]));
        Self {
            values: chunk.values.address() + (chunk.offset * storage.width().unwrap_or(0)) as u64,
            first_value_bit: chunk.offset as u64,
            validity: chunk.validity.as_ref().map_or(0, |bits| bits.buffer.address()),
            first_validity_bit: chunk.validity.as_ref().map_or(0, |bits| bits.offset as u64),
            heap: heap.map_or(chunk.first_item as u64, Buffer::address),
            heap_buffers: chunk.heap_buffers().len() as u64,
        }
    }
}

impl<W> Addresses<W> {
    #[inline(always)]
    pub fn map<U>(self, mut convert: impl FnMut(W) -> U) -> Addresses<U> {
        Addresses {
            values: convert(self.values),
            first_value_bit: convert(self.first_value_bit),
            validity: convert(self.validity),
            first_validity_bit: convert(self.first_validity_bit),
            heap: convert(self.heap),
            heap_buffers: convert(self.heap_buffers),
        }
    }
}

#[inline(always)]
fn pointer<M: Machine, T: Scalar>(address: V<M, u64>) -> Ptr<M, T> {
    // SAFETY: only rows of the chunk are read, and its buffers outlive the run.
    unsafe { Ptr::new(address) }
}

/// Bit `index + 8 * bytes_on` if it is `wanted`, and false if not. A constant `bytes_on` lets neighbouring reads
/// share the rest of the arithmetic.
#[inline(always)]
fn bit<M: Machine>(wanted: V<M, bool>, address: V<M, u64>, index: V<M, u64>, bytes_on: u64) -> V<M, bool> {
    let bytes = pointer::<M, u8>(address + (index >> 3));
    let byte = wanted.choose(|| bytes.load(bytes_on).cast::<u32>(), || V::lit(0));
    (byte & (V::lit(1) << (index.cast::<u32>() & 7))).ne(0)
}

impl<M: Machine> Addresses<V<M, u64>> {
    #[inline(always)]
    pub fn is_valid_if(self, wanted: V<M, bool>, row: V<M, u64>, bytes_on: u64) -> V<M, bool> {
        bit(wanted, self.validity, self.first_validity_bit + row, bytes_on)
    }

    #[inline(always)]
    pub fn boolean_if(self, wanted: V<M, bool>, row: V<M, u64>, bytes_on: u64) -> V<M, bool> {
        bit(wanted, self.values, self.first_value_bit + row, bytes_on)
    }

    #[inline(always)]
    pub fn fixed<T: Scalar>(self, row: V<M, u64>) -> V<M, T> {
        pointer(self.values).load(row)
    }

    #[inline(always)]
    pub fn short_length(self, row: V<M, u64>) -> V<M, u32> {
        self.fixed::<u32>(row + 1) - self.fixed::<u32>(row)
    }

    #[inline(always)]
    pub fn wide(self, row: V<M, u64>) -> Wide<M> {
        Wide { low: self.fixed(row * 2), high: self.fixed(row * 2 + 1) }
    }

    /// A string, or in its place the start and length of a list among its column's items.
    #[inline(always)]
    pub fn text(self, storage: Storage, row: V<M, u64>) -> Text<M> {
        let (address, len) = match storage {
            Storage::Offsets(Type::I32) | Storage::Lists(Type::I32) => {
                self.between(self.fixed::<u32>(row).cast(), self.fixed::<u32>(row + 1).cast())
            }
            Storage::Offsets(_) | Storage::Lists(_) => self.between(self.fixed(row), self.fixed(row + 1)),
            Storage::Strided(size) => (self.heap + (self.first_value_bit + row) * u64::from(size), V::lit(size.into())),
            Storage::Bytes(width) => (self.values + row * u64::from(width), V::lit(width.into())),
            _ => {
                let view = ViewWords(self.wide(row));
                let (buffer, offset) = view.place();
                let outside = pointer::<M, u64>(self.heap).load(buffer.min(self.heap_buffers)) + offset;
                (view.is_inline().select(self.values + row * 16 + 4, outside), view.len())
            }
        };
        // SAFETY: offsets and views point into the chunk's heap. The builder empties the views of null rows.
        unsafe { Text::new(address, len) }
    }

    #[inline(always)]
    fn between(self, start: V<M, u64>, end: V<M, u64>) -> (V<M, u64>, V<M, u64>) {
        (self.heap + start, end - start)
    }
}
