//! Errors as codes and text, and the one wrapper around every entry.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use twinarrow::{Error, Result};
use twinarrow_device::{background, fork};

/// It worked.
pub const TWINARROW_OK: i32 = 0;
/// A value, option, plan or array that is not valid, or a bad row.
pub const TWINARROW_INVALID: i32 = 1;
/// An argument of the wrong type.
pub const TWINARROW_TYPE: i32 = 2;
/// A meaningful request that has no implementation, or a plan of a later version.
pub const TWINARROW_NOT_IMPLEMENTED: i32 = 3;
/// A position out of bounds.
pub const TWINARROW_INDEX: i32 = 4;
/// An unknown name.
pub const TWINARROW_KEY: i32 = 5;
/// A file that could not be read or written.
pub const TWINARROW_IO: i32 = 6;
/// A device that is absent, or that failed.
pub const TWINARROW_DEVICE: i32 = 7;
/// An allocation that did not fit.
pub const TWINARROW_OUT_OF_MEMORY: i32 = 8;
/// A bug in twinarrow. The library can still be used.
pub const TWINARROW_INTERNAL: i32 = 9;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's last call failed, or "" if it did not. The text lasts until the thread's next call.
#[unsafe(no_mangle)]
pub extern "C" fn twinarrow_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Does the work of an entry. No panic leaves it.
pub(crate) fn reported(work: impl FnOnce() -> Result<()>) -> i32 {
    let prepared = || {
        watch_process();
        fork::revive_threads();
        work()
    };
    let (code, message) = match catch_unwind(AssertUnwindSafe(prepared)) {
        Ok(Ok(())) => (TWINARROW_OK, String::new()),
        Ok(Err(error)) => (code_of(&error), error.to_string()),
        Err(panic) => (TWINARROW_INTERNAL, twinarrow_interchange::describe_panic(&*panic)),
    };
    // A thread that is ending has nowhere to keep it.
    let _ = LAST_ERROR.try_with(|last| last.replace(CString::new(message.replace('\0', "")).unwrap_or_default()));
    code
}

fn code_of(error: &Error) -> i32 {
    match error {
        Error::Invalid(_) => TWINARROW_INVALID,
        Error::Type(_) => TWINARROW_TYPE,
        Error::NotImplemented(_) => TWINARROW_NOT_IMPLEMENTED,
        Error::Index(_) => TWINARROW_INDEX,
        Error::Key(_) => TWINARROW_KEY,
        Error::Io { .. } => TWINARROW_IO,
        Error::Device(_) | Error::Compile(_) => TWINARROW_DEVICE,
        Error::OutOfMemory(_) => TWINARROW_OUT_OF_MEMORY,
    }
}

fn watch_process() {
    /// What `auto` prepares in the background may hold the program's buffers.
    extern "C" fn at_exit() {
        background::stop();
    }
    static WATCHED: Once = Once::new();
    WATCHED.call_once(|| {
        fork::watch();
        // SAFETY: the handler takes nothing, and stays loaded with this library.
        unsafe { libc::atexit(at_exit) };
    });
}
