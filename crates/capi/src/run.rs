//! Serialised plans over named streams.

use std::ffi::c_char;
use std::iter::from_fn;

use twinarrow::{Error, LazyFrame, Reading, Result, Table, scan_arrow};
use twinarrow_interchange::{Chunked, DeviceStream, HostStream, Rows, Trust, as_struct, flattened, shared_id};

use crate::settings::{Scope, Settings};
use crate::status::reported;
use crate::{is_null, list, text};

/// The rows of one of a plan's inputs, as struct arrays. It has a `stream` or a `device_stream`, and the other is null.
#[repr(C)]
pub struct TwinarrowInput {
    /// What the plan calls it.
    pub name: *const c_char,
    /// Its rows on the host. They are read as the result is, and maybe by another thread.
    pub stream: *mut HostStream,
    /// Its rows on any device. Those on a GPU are all read before the call returns.
    pub device_stream: *mut DeviceStream,
}

/// Starts a serialised plan, and returns a status. `settings` is a JSON object, or null.
///
/// The plan runs as `out` is read, and its batches are on the host. An error in a row is that stream's error.
///
/// # Safety
/// The call takes every input's stream, even if it fails, and marks it as released. Only if it works does it write
/// `out`, which the caller must then release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twinarrow_run(
    settings: *const c_char,
    plan: *const c_char,
    inputs: *const TwinarrowInput,
    count: usize,
    out: *mut HostStream,
) -> i32 {
    let start = |frame: LazyFrame, scope: Scope| {
        let mut batches = frame.collect_batches(None)?;
        let field = as_struct(batches.schema()).into();
        let tables = from_fn(move || scope.enter(|| batches.next()));
        Ok(HostStream::of_arrays(field, flattened(tables, |table| Ok(Chunked::of_table(&table)?.chunks))))
    };
    // SAFETY: the caller's promise.
    reported(|| unsafe { run(settings, plan, inputs, count, out, start) })
}

/// As `twinarrow_run`, but the batches stay on the plan's device. Each is complete, so it has no event.
///
/// # Safety
/// As for `twinarrow_run`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twinarrow_run_device(
    settings: *const c_char,
    plan: *const c_char,
    inputs: *const TwinarrowInput,
    count: usize,
    out: *mut DeviceStream,
) -> i32 {
    let start = |frame: LazyFrame, scope: Scope| {
        let (mut batches, device) = (frame.collect_batches(None)?, frame.device()?);
        let field = as_struct(batches.schema()).into();
        let tables = from_fn(move || scope.enter(|| batches.next()));
        let chunks = flattened(tables, move |table: Table| Rows::Table(table.to(device)?).to_device_chunks());
        Ok(DeviceStream::new(shared_id(device).kind, field, chunks))
    };
    // SAFETY: the caller's promise.
    reported(|| unsafe { run(settings, plan, inputs, count, out, start) })
}

/// # Safety
/// As for [`twinarrow_run`].
unsafe fn run<T>(
    settings: *const c_char,
    plan: *const c_char,
    inputs: *const TwinarrowInput,
    count: usize,
    out: *mut T,
    start: fn(LazyFrame, Scope) -> Result<T>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let (inputs, Settings { scope, trust, storage_options }, plan) = unsafe {
        let inputs = Vec::from_iter(list(inputs, count, "inputs")?.iter().map(|input| input.take()));
        (inputs, Settings::read(settings)?, text(plan, "plan")?)
    };
    if out.is_null() {
        return Err(is_null("out"));
    }
    let stream = scope.enter(|| {
        let scanned = |input: Result<Input>| input.and_then(|input| Ok((input.name.into(), input.scan(trust)?.into())));
        let reading = Reading { inputs: inputs.into_iter().map(scanned).collect::<Result<_>>()?, storage_options };
        start(LazyFrame::deserialize_with(plan, &reading)?, scope)
    })?;
    // SAFETY: the caller's promise.
    unsafe { out.write(stream) };
    Ok(())
}

struct Input<'a> {
    name: &'a str,
    streams: (Option<HostStream>, Option<DeviceStream>),
}

impl TwinarrowInput {
    /// # Safety
    /// Its name must be null or a C string, and its streams null, released or valid.
    unsafe fn take(&self) -> Result<Input<'_>> {
        // SAFETY: the caller's promise.
        unsafe {
            let on_host = (!self.stream.is_null()).then(|| HostStream::from_raw(self.stream));
            let on_device = (!self.device_stream.is_null()).then(|| DeviceStream::from_raw(self.device_stream));
            Ok(Input { name: text(self.name, "an input's name")?, streams: (on_host, on_device) })
        }
    }
}

impl Input<'_> {
    fn scan(self, trust: Trust) -> Result<LazyFrame> {
        match self.streams {
            (Some(stream), None) => scan_arrow(stream.into_reader(trust)?),
            (None, Some(stream)) if stream.is_on_host() => scan_arrow(stream.into_reader(trust)?),
            (None, Some(stream)) => Ok(stream.drain(trust)?.into_table()?.lazy()),
            _ => Err(Error::Invalid(format!("the input '{}' has either a stream or a device_stream", self.name))),
        }
    }
}
