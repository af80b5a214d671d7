//! Calls of one function.

use std::ffi::c_char;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use twinarrow::{Argument, Datum, Decimals, Error, Output, Result, Scalar, apply, lookup, parse_options};
use twinarrow_interchange::{DeviceArray, Received, Rows, Trust, export_schema, import_schema};

use crate::settings::Settings;
use crate::status::reported;
use crate::{is_null, list, optional_text, text};

/// An argument that is a column.
pub const TWINARROW_ARRAY: i32 = 0;
/// An argument that is one value, as an array of one row.
pub const TWINARROW_SCALAR: i32 = 1;
/// An argument that is a table, as a struct array.
pub const TWINARROW_TABLE: i32 = 2;

/// An argument of a function. It has an `array` or a `device_array`, and the other is null.
#[repr(C)]
pub struct TwinarrowArgument {
    /// Its type, which the call only reads.
    pub schema: *const FFI_ArrowSchema,
    /// Its rows on the host.
    pub array: *mut FFI_ArrowArray,
    /// Its rows on any device.
    pub device_array: *mut DeviceArray,
    /// `TWINARROW_ARRAY`, `TWINARROW_SCALAR` or `TWINARROW_TABLE`.
    pub form: i32,
}

/// Calls the function that has this name in `pyarrow.compute`, and returns a status.
///
/// `settings` and `options` are JSON objects, or null. The result is on the host. One value is an array of one row,
/// and a table is a struct array.
///
/// # Safety
/// The call takes every argument's array, even if it fails, and marks it as released. Only if it works does it write
/// `out_schema` and `out`, which the caller must then release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twinarrow_call(
    settings: *const c_char,
    function: *const c_char,
    options: *const c_char,
    arguments: *const TwinarrowArgument,
    count: usize,
    out_schema: *mut FFI_ArrowSchema,
    out: *mut FFI_ArrowArray,
) -> i32 {
    // SAFETY: the caller's promise.
    reported(|| unsafe {
        deliver(call(settings, function, options, arguments, count)?, Rows::to_host_array, out_schema, out)
    })
}

/// As `twinarrow_call`, but the result stays on its device. It is complete, so it has no event.
///
/// # Safety
/// As for `twinarrow_call`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twinarrow_call_device(
    settings: *const c_char,
    function: *const c_char,
    options: *const c_char,
    arguments: *const TwinarrowArgument,
    count: usize,
    out_schema: *mut FFI_ArrowSchema,
    out: *mut DeviceArray,
) -> i32 {
    // SAFETY: the caller's promise.
    reported(|| unsafe {
        deliver(call(settings, function, options, arguments, count)?, Rows::to_device_array, out_schema, out)
    })
}

/// # Safety
/// As for [`twinarrow_call`].
unsafe fn call(
    settings: *const c_char,
    function: *const c_char,
    options: *const c_char,
    arguments: *const TwinarrowArgument,
    count: usize,
) -> Result<Rows> {
    // SAFETY: the caller's promise.
    let (arguments, arrays, settings, function, options) = unsafe {
        let arguments = list(arguments, count, "arguments")?;
        let arrays = Vec::from_iter(arguments.iter().map(|argument| argument.take()));
        (arguments, arrays, Settings::read(settings)?, text(function, "function")?, optional_text(options, "options")?)
    };
    let function = lookup(function)?;
    let options = options.map(|text| parse_options(function, text)).transpose()?.unwrap_or_default();
    settings.scope.enter(|| {
        // SAFETY: the caller's promise.
        let data =
            arguments.iter().zip(arrays).map(|(argument, array)| unsafe { argument.datum(array, settings.trust) });
        Ok(match apply(function, &data.collect::<Result<Vec<_>>>()?, &options, Decimals::Refused)? {
            Output::Array(array) => Rows::Array(array),
            Output::Table(table) => Rows::Table(table),
            Output::Scalar(scalar) => Rows::Array(scalar.to_array()?),
        })
    })
}

/// # Safety
/// Each pointer must be null or have room.
unsafe fn deliver<T>(
    rows: Rows,
    export: fn(&Rows) -> Result<T>,
    out_schema: *mut FFI_ArrowSchema,
    out: *mut T,
) -> Result<()> {
    if out_schema.is_null() || out.is_null() {
        return Err(is_null("out_schema or out"));
    }
    let (schema, array) = (export_schema(&rows.field())?, export(&rows)?);
    // SAFETY: the caller's promise.
    unsafe {
        out_schema.write(schema);
        out.write(array);
    }
    Ok(())
}

impl TwinarrowArgument {
    /// # Safety
    /// Its arrays must be null, released or valid.
    unsafe fn take(&self) -> Result<DeviceArray> {
        // SAFETY: the caller's promise.
        let arrays = unsafe {
            let on_host = (!self.array.is_null()).then(|| FFI_ArrowArray::from_raw(self.array).into());
            (on_host, (!self.device_array.is_null()).then(|| DeviceArray::from_raw(self.device_array)))
        };
        arrays.0.xor(arrays.1).ok_or_else(|| Error::Invalid("an argument has either an array or a device_array".into()))
    }

    /// # Safety
    /// Its schema must be null, released or valid.
    unsafe fn datum(&self, array: Result<DeviceArray>, trust: Trust) -> Result<Datum> {
        // SAFETY: the caller's promise.
        let schema = unsafe { self.schema.as_ref() }.ok_or_else(|| is_null("an argument's schema"))?;
        let rows = Received::new(import_schema(schema)?.into(), [array], trust)?;
        match self.form {
            TWINARROW_ARRAY => rows.into_array()?.datum(),
            TWINARROW_SCALAR => Scalar::try_from(rows.into_array()?)?.datum(),
            TWINARROW_TABLE => rows.into_table()?.datum(),
            other => Err(Error::Invalid(format!("{other} is not a form of argument"))),
        }
    }
}
