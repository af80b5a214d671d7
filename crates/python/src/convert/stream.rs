//! Arrow's C stream interface for chunks of any type. arrow-rs has it for record batches only.

use std::ffi::{CStr, CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use arrow_array::ArrayRef;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream as Stream;
use arrow_schema::{Field, FieldRef};
use twinarrow::{Error, Result};

use super::capsule::{Chunked, export_schema, import_chunk};

const EINVAL: c_int = 22;

/// Reads a stream to its end.
pub fn drain(stream: Stream) -> Result<Chunked> {
    let chunks = Consumer::new(stream)?;
    Ok(Chunked { field: chunks.field.clone(), chunks: chunks.collect::<Result<_>>()? })
}

/// The chunks of a stream that are not empty.
pub struct Consumer {
    pub field: FieldRef,
    stream: Stream,
    get_next: unsafe extern "C" fn(*mut Stream, *mut FFI_ArrowArray) -> c_int,
}

impl Consumer {
    pub fn new(mut stream: Stream) -> Result<Self> {
        let (Some(get_schema), Some(get_next), Some(_)) = (stream.get_schema, stream.get_next, stream.release) else {
            return Err(Error::Invalid("the Arrow stream was already consumed".into()));
        };
        let mut schema = FFI_ArrowSchema::empty();
        // SAFETY: the stream is not released, and `schema` holds nothing to leak.
        check(unsafe { get_schema(&mut stream, &mut schema) }, &mut stream)?;
        Ok(Self { field: Field::try_from(&schema)?.into(), stream, get_next })
    }

    fn next_chunk(&mut self) -> Result<Option<ArrayRef>> {
        loop {
            let mut array = FFI_ArrowArray::empty();
            // SAFETY: the stream is not released, and `array` holds nothing to leak.
            check(unsafe { (self.get_next)(&mut self.stream, &mut array) }, &mut self.stream)?;
            if array.is_released() {
                return Ok(None);
            }
            if let Some(chunk) = import_chunk(array, self.field.data_type())? {
                return Ok(Some(chunk));
            }
        }
    }
}

impl Iterator for Consumer {
    type Item = Result<ArrayRef>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_chunk().transpose()
    }
}

fn check(code: c_int, stream: &mut Stream) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    // SAFETY: the last call failed, so the producer gives null or a C string that lasts until the next call.
    let message = unsafe {
        let text = stream.get_last_error.map_or(ptr::null(), |get_last_error| get_last_error(stream));
        if text.is_null() { format!("error {code}") } else { CStr::from_ptr(text).to_string_lossy().into_owned() }
    };
    Err(Error::Invalid(format!("the Arrow stream failed: {message}")))
}

struct Producer {
    field: FieldRef,
    chunks: Box<dyn Iterator<Item = Result<ArrayRef>> + Send>,
    last_error: CString,
}

/// A stream that takes each chunk when its consumer asks for it.
pub fn produce(field: FieldRef, chunks: impl Iterator<Item = Result<ArrayRef>> + Send + 'static) -> Stream {
    let last_error = c"the schema has no form in the C data interface".into();
    let producer = Box::new(Producer { field, chunks: Box::new(chunks), last_error });
    Stream {
        get_schema: Some(get_schema),
        get_next: Some(get_next),
        get_last_error: Some(get_last_error),
        release: Some(release),
        private_data: Box::into_raw(producer).cast(),
    }
}

unsafe extern "C" fn get_schema(stream: *mut Stream, out: *mut FFI_ArrowSchema) -> c_int {
    // SAFETY: the consumer passes a live stream from `produce`, and room for a schema.
    unsafe {
        let producer = &*(*stream).private_data.cast::<Producer>();
        export_schema(&producer.field).map(|schema| out.write(schema)).map_or(EINVAL, |()| 0)
    }
}

unsafe extern "C" fn get_next(stream: *mut Stream, out: *mut FFI_ArrowArray) -> c_int {
    // SAFETY: the consumer passes a live stream from `produce`.
    let producer = unsafe { &mut *(*stream).private_data.cast::<Producer>() };
    let next = catch_unwind(AssertUnwindSafe(|| producer.chunks.next().transpose().map_err(|error| error.to_string())));
    match next.unwrap_or_else(|_| Err("a bug in twinarrow".into())) {
        Ok(chunk) => {
            // SAFETY: the consumer passes room for an array.
            unsafe {
                out.write(chunk.map_or_else(FFI_ArrowArray::empty, |chunk| FFI_ArrowArray::new(&chunk.to_data())))
            };
            0
        }
        Err(message) => {
            producer.last_error = CString::new(message.replace('\0', "")).unwrap_or_default();
            EINVAL
        }
    }
}

unsafe extern "C" fn get_last_error(stream: *mut Stream) -> *const c_char {
    // SAFETY: the consumer passes a live stream from `produce`.
    unsafe { (*(*stream).private_data.cast::<Producer>()).last_error.as_ptr() }
}

unsafe extern "C" fn release(stream: *mut Stream) {
    // SAFETY: the consumer releases a stream from `produce` once.
    unsafe {
        drop(Box::from_raw((*stream).private_data.cast::<Producer>()));
        (*stream).release = None;
    }
}
