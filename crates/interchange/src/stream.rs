//! Arrow's C stream interfaces for chunks of any type. arrow-rs has the host's only, for record batches only.

use std::any::Any;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::{ArrayRef, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, FieldRef};
use twinarrow::{Error, Result};

use crate::host::{import_chunks, record_batch};
use crate::schema::table_schema;
use crate::{DeviceArray, DeviceId, Received, Trust, export_schema, import_schema};

const ENOMEM: c_int = 12;
const EINVAL: c_int = 22;

/// An `ArrowArrayStream`.
pub type HostStream = Stream<(), FFI_ArrowArray>;
/// An `ArrowDeviceArrayStream`.
pub type DeviceStream = Stream<i32, DeviceArray>;

/// Either kind of stream. Dropping it releases it.
#[repr(C)]
pub struct Stream<Kind, Chunk> {
    device_type: Kind,
    get_schema: Option<unsafe extern "C" fn(*mut Self, *mut FFI_ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Self, *mut Chunk) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Self) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

// SAFETY: the interface lets a stream be used by one thread after another.
unsafe impl<Kind, Chunk> Send for Stream<Kind, Chunk> {}

impl<Kind, Chunk> Drop for Stream<Kind, Chunk> {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the stream has not been released.
            unsafe { release(self) }
        }
    }
}

/// Consuming.
impl<Kind, Chunk: From<FFI_ArrowArray> + Into<DeviceArray>> Stream<Kind, Chunk> {
    /// Moves a stream out, and leaves it marked as released.
    ///
    /// # Safety
    /// It must be what the interface calls valid, or be released.
    pub unsafe fn from_raw(stream: *mut Self) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let moved = stream.read();
            (*stream).release = None;
            moved
        }
    }

    /// Reads it to its end.
    pub fn drain(mut self, trust: Trust) -> Result<Received> {
        Received::new(self.field()?, std::iter::from_fn(|| self.next_chunk().transpose()), trust)
    }

    /// Its batches, which must be on the host. None is asked for here.
    pub fn into_reader(mut self, trust: Trust) -> Result<impl RecordBatchReader + Send + use<Kind, Chunk>> {
        let field = self.field()?;
        let schema = table_schema(&field)?;
        let declared = schema.clone();
        let import = move |chunk: Result<DeviceArray>| match chunk?.into_ready()? {
            (array, twinarrow::Device::Cpu) => Ok(import_chunks([array], field.data_type(), trust)?.pop()),
            (_, device) => Err(Error::Invalid(format!("an Arrow stream on the host has a chunk on {device}"))),
        };
        let chunks =
            std::iter::from_fn(move || self.next_chunk().transpose()).map(import).filter_map(Result::transpose);
        let batch = move |chunk: Result<ArrayRef>| record_batch(&schema, &chunk?);
        let batches = chunks.map(batch).map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into())));
        Ok(RecordBatchIterator::new(batches, declared))
    }

    fn field(&mut self) -> Result<FieldRef> {
        let (Some(get_schema), Some(_), Some(_)) = (self.get_schema, self.get_next, self.release) else {
            return Err(Error::Invalid("the Arrow stream was already consumed".into()));
        };
        let mut schema = FFI_ArrowSchema::empty();
        // SAFETY: the stream is not released, and `schema` holds nothing to leak.
        let code = unsafe { get_schema(self, &mut schema) };
        self.check(code).and_then(|()| Ok(import_schema(&schema)?.into()))
    }

    fn next_chunk(&mut self) -> Result<Option<DeviceArray>> {
        let (get_next, mut chunk) = (self.get_next.expect("its field has been read"), FFI_ArrowArray::empty().into());
        // SAFETY: the stream is not released, and `chunk` holds nothing to leak.
        let code = unsafe { get_next(self, &mut chunk) };
        self.check(code).map(|()| Some(chunk.into()).filter(|chunk: &DeviceArray| !chunk.is_released()))
    }

    fn check(&mut self, code: c_int) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: the last call failed, so the producer gives null or a C string that lasts until the next call.
        let message = unsafe {
            let text = self.get_last_error.map_or(ptr::null(), |get_last_error| get_last_error(self));
            if text.is_null() { format!("error {code}") } else { CStr::from_ptr(text).to_string_lossy().into_owned() }
        };
        Err(Error::Invalid(format!("the Arrow stream failed: {message}")))
    }
}

impl DeviceStream {
    /// Whether its chunks are in the host's ordinary memory.
    pub fn is_on_host(&self) -> bool {
        self.device_type == DeviceId::CPU.kind
    }
}

struct Producer<Chunk> {
    field: FieldRef,
    chunks: Box<dyn Iterator<Item = Result<Chunk>> + Send>,
    last_error: CString,
}

/// Producing.
impl<Kind, Chunk: From<FFI_ArrowArray>> Stream<Kind, Chunk> {
    /// A stream that takes each chunk when its consumer asks for it.
    pub fn new(
        device_type: Kind,
        field: FieldRef,
        chunks: impl Iterator<Item = Result<Chunk>> + Send + 'static,
    ) -> Self {
        let producer = Box::new(Producer { field, chunks: Box::new(chunks), last_error: CString::default() });
        Self {
            device_type,
            get_schema: Some(Self::get_schema),
            get_next: Some(Self::get_next),
            get_last_error: Some(Self::get_last_error),
            release: Some(Self::release),
            private_data: Box::into_raw(producer).cast(),
        }
    }

    /// Writes what `make` gives to `out`, or else keeps its error.
    ///
    /// # Safety
    /// The stream must be a live one from `new`, and `out` must have room.
    unsafe fn answer<T>(stream: *mut Self, out: *mut T, make: fn(&mut Producer<Chunk>) -> Result<T>) -> c_int {
        // SAFETY: the caller's promise.
        let producer = unsafe { &mut *(*stream).private_data.cast::<Producer<Chunk>>() };
        let made = catch_unwind(AssertUnwindSafe(|| make(producer)));
        match made.unwrap_or_else(|panic| Err(Error::Device(describe_panic(&*panic)))) {
            Ok(value) => {
                // SAFETY: the caller's promise.
                unsafe { out.write(value) };
                0
            }
            Err(error) => {
                producer.last_error = CString::new(error.to_string().replace('\0', "")).unwrap_or_default();
                match error {
                    Error::OutOfMemory(_) => ENOMEM,
                    _ => EINVAL,
                }
            }
        }
    }

    unsafe extern "C" fn get_schema(stream: *mut Self, out: *mut FFI_ArrowSchema) -> c_int {
        // SAFETY: the consumer passes a live stream, and room for a schema.
        unsafe { Self::answer(stream, out, |producer| export_schema(&producer.field)) }
    }

    unsafe extern "C" fn get_next(stream: *mut Self, out: *mut Chunk) -> c_int {
        let next = |producer: &mut Producer<Chunk>| {
            producer.chunks.next().unwrap_or_else(|| Ok(FFI_ArrowArray::empty().into()))
        };
        // SAFETY: the consumer passes a live stream, and room for an array.
        unsafe { Self::answer(stream, out, next) }
    }

    unsafe extern "C" fn get_last_error(stream: *mut Self) -> *const c_char {
        // SAFETY: the consumer passes a live stream.
        unsafe { (*(*stream).private_data.cast::<Producer<Chunk>>()).last_error.as_ptr() }
    }

    unsafe extern "C" fn release(stream: *mut Self) {
        // SAFETY: the consumer releases a stream once.
        unsafe {
            drop(Box::from_raw((*stream).private_data.cast::<Producer<Chunk>>()));
            (*stream).release = None;
        }
    }
}

impl HostStream {
    /// A stream of host arrays, each of which is taken when the consumer asks for it.
    pub fn of_arrays(field: FieldRef, chunks: impl Iterator<Item = Result<ArrayRef>> + Send + 'static) -> Self {
        Self::new((), field, chunks.map(|chunk| Ok(FFI_ArrowArray::new(&chunk?.to_data()))))
    }
}

/// The chunks of each of `batches`, which are taken one at a time.
pub fn flattened<Batch, Chunk>(
    batches: impl Iterator<Item = Result<Batch>>,
    chunks: impl Fn(Batch) -> Result<Vec<Chunk>>,
) -> impl Iterator<Item = Result<Chunk>> {
    batches.flat_map(move |batch| match batch.and_then(&chunks) {
        Ok(chunks) => chunks.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    })
}

/// What to tell another language of a panic that was stopped at the border.
pub fn describe_panic(panic: &(dyn Any + Send)) -> String {
    let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
    format!("a bug in twinarrow: {}", message.unwrap_or("a panic"))
}
