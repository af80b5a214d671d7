//! Arrow's C stream interface for chunks of any type. arrow-rs has it for record batches only.

use std::ffi::{CStr, c_char, c_int};
use std::{ptr, vec};

use arrow_array::ArrayRef;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream as Stream;
use arrow_schema::{Field, FieldRef};
use twinarrow::{Error, Result};

use super::capsule::{Chunked, export_schema, import_chunk};

const EINVAL: c_int = 22;

/// Reads a stream to its end.
pub fn drain(mut stream: Stream) -> Result<Chunked> {
    let (Some(get_schema), Some(get_next), Some(_)) = (stream.get_schema, stream.get_next, stream.release) else {
        return Err(Error::Invalid("the Arrow stream was already consumed".into()));
    };
    let mut schema = FFI_ArrowSchema::empty();
    // SAFETY: the stream is not released, and `schema` holds nothing to leak.
    check(unsafe { get_schema(&mut stream, &mut schema) }, &mut stream)?;
    let (field, mut chunks) = (Field::try_from(&schema)?, Vec::new());
    loop {
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: as above.
        check(unsafe { get_next(&mut stream, &mut array) }, &mut stream)?;
        if array.is_released() {
            return Ok(Chunked { field: field.into(), chunks });
        }
        chunks.extend(import_chunk(array, field.data_type())?);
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
    chunks: vec::IntoIter<ArrayRef>,
}

/// A stream that owns `data`.
pub fn produce(data: Chunked) -> Stream {
    let producer = Box::new(Producer { field: data.field, chunks: data.chunks.into_iter() });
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
    // SAFETY: the consumer passes a live stream from `produce`, and room for an array.
    unsafe {
        let chunk = (*(*stream).private_data.cast::<Producer>()).chunks.next();
        out.write(chunk.map_or_else(FFI_ArrowArray::empty, |chunk| FFI_ArrowArray::new(&chunk.to_data())));
    }
    0
}

unsafe extern "C" fn get_last_error(_: *mut Stream) -> *const c_char {
    c"the schema has no form in the C data interface".as_ptr()
}

unsafe extern "C" fn release(stream: *mut Stream) {
    // SAFETY: the consumer releases a stream from `produce` once.
    unsafe {
        drop(Box::from_raw((*stream).private_data.cast::<Producer>()));
        (*stream).release = None;
    }
}
