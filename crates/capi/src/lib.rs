//! The C interface. It converts arguments and results, and leaves the rest to the facade.
//!
//! The comments on what is exported are those of `include/twinarrow.h`.

mod call;
mod run;
mod settings;
mod status;

use std::ffi::{CStr, c_char};

use mimalloc::MiMalloc;
use twinarrow::{Error, Result};
use twinarrow_device::usage::Metered;

#[global_allocator]
static ALLOCATOR: Metered<MiMalloc> = Metered(MiMalloc);

/// The library's version, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn twinarrow_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

fn is_null(name: &str) -> Error {
    Error::Invalid(format!("{name} is a null pointer"))
}

/// # Safety
/// `text` must be null, or a C string that outlives the result.
unsafe fn optional_text<'a>(text: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose().map_err(|_| Error::Invalid(format!("{name} is not UTF-8")))
}

/// # Safety
/// As for [`optional_text`].
unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    unsafe { optional_text(text, name) }?.ok_or_else(|| is_null(name))
}

/// # Safety
/// `items` must be null, or have `count` items that outlive the result.
unsafe fn list<'a, T>(items: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if items.is_null() => Err(is_null(name)),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { std::slice::from_raw_parts(items, count) }),
    }
}
