//! Scans, sinks and `twinarrow.Batches`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use arrow_schema::SchemaRef;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use twinarrow::{Error, Hive, IpcCodec, Location, ParquetCodec};
use twinarrow_interchange::{Chunked, flattened};

use crate::convert::{self, capsule, one_or_many};
use crate::data_type::schema_dict;
use crate::error::{Result, guarded, released, unexpected};
use crate::lazy::{LazyFrame, choice};
use crate::table::Table;

/// The rows of Parquet files: a path or a URL, a folder, a glob, or a list of these. Only the footers are read here.
#[pyfunction]
#[pyo3(signature = (source, *, hive_partitioning=false, storage_options=None))]
pub fn scan_parquet(
    source: &Bound<'_, PyAny>,
    hive_partitioning: bool,
    storage_options: Option<&Bound<'_, PyAny>>,
) -> Result<LazyFrame> {
    let paths = locations(source, storage_options)?;
    released(source.py(), || twinarrow::scan_parquet_with(paths, hive(hive_partitioning))).map(LazyFrame)
}

/// The rows of files in Arrow's IPC file or stream format: a path or a URL, a folder, a glob, or a list of these.
#[pyfunction]
#[pyo3(signature = (source, *, hive_partitioning=false, storage_options=None))]
pub fn scan_ipc(
    source: &Bound<'_, PyAny>,
    hive_partitioning: bool,
    storage_options: Option<&Bound<'_, PyAny>>,
) -> Result<LazyFrame> {
    let paths = locations(source, storage_options)?;
    released(source.py(), || twinarrow::scan_ipc(paths, hive(hive_partitioning))).map(LazyFrame)
}

/// The rows of anything that has `__arrow_c_stream__`. The first query to run reads them, and a second is an error.
#[pyfunction]
pub fn scan_arrow(source: &Bound<'_, PyAny>) -> Result<LazyFrame> {
    let stream = convert::record_stream(source)?;
    guarded(|| twinarrow::scan_arrow(stream)).map(LazyFrame)
}

pub fn path(object: &Bound<'_, PyAny>) -> Result<PathBuf> {
    object.extract().map_err(|_| unexpected(object, "a path"))
}

/// A path or a URL, with the options of its store.
pub fn location(object: &Bound<'_, PyAny>, storage_options: Option<&Bound<'_, PyAny>>) -> Result<Location> {
    let options = storage_options.map(store_options).transpose()?;
    Ok(Location::from(path(object)?).with_options(options.unwrap_or_default()))
}

/// No error shows the value of one.
pub fn store_options(given: &Bound<'_, PyAny>) -> Result<Vec<(String, String)>> {
    let option = |(key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let key: String = key.extract().map_err(|_| unexpected(&key, "a string as a key of storage_options"))?;
        let flag = || value.extract::<bool>().map(|flag| flag.to_string());
        let text =
            value.extract().or_else(|_| flag()).or_else(|_| value.extract::<u64>().map(|number| number.to_string()));
        let text: String = text.map_err(|_| unexpected(&value, &format!("a string for '{key}' in storage_options")))?;
        Ok((key, text))
    };
    let options = given.cast::<PyDict>().map_err(|_| unexpected(given, "a dict for storage_options"))?;
    options.iter().filter(|(_, value)| !value.is_none()).map(option).collect()
}

/// One or several.
pub fn locations(source: &Bound<'_, PyAny>, storage_options: Option<&Bound<'_, PyAny>>) -> Result<Vec<Location>> {
    one_or_many(source)?.iter().map(|one| location(one, storage_options)).collect()
}

fn hive(is_on: bool) -> Hive {
    if is_on { Hive::Always } else { Hive::Never }
}

pub fn parquet_codec(name: &str) -> PyResult<ParquetCodec> {
    use ParquetCodec::*;
    let codecs = [
        ("uncompressed", Uncompressed),
        ("snappy", Snappy),
        ("lz4", Lz4),
        ("zstd", Zstd),
        ("gzip", Gzip),
        ("brotli", Brotli),
    ];
    choice("compression", name, &codecs)
}

pub fn ipc_codec(name: &str) -> PyResult<IpcCodec> {
    choice(
        "compression",
        name,
        &[("uncompressed", IpcCodec::Uncompressed), ("lz4", IpcCodec::Lz4), ("zstd", IpcCodec::Zstd)],
    )
}

/// A number of rows that the parameter `name` was given.
pub fn positive(name: &str, rows: Option<i64>) -> Result<Option<NonZeroUsize>> {
    let checked = |rows| usize::try_from(rows).ok().and_then(NonZeroUsize::new);
    Ok(rows
        .map(|rows| checked(rows).ok_or_else(|| PyValueError::new_err(format!("{name} must be positive"))))
        .transpose()?)
}

/// An iterator over the tables of a result, which is also an Arrow stream of the rows that are left.
#[pyclass(frozen, module = "twinarrow")]
pub struct Batches {
    tables: Arc<Mutex<twinarrow::Batches>>,
    schema: SchemaRef,
}

impl From<twinarrow::Batches> for Batches {
    fn from(tables: twinarrow::Batches) -> Self {
        Self { schema: tables.schema().clone(), tables: Arc::new(tables.into()) }
    }
}

fn next(tables: &Mutex<twinarrow::Batches>) -> twinarrow::Result<Option<twinarrow::Table>> {
    tables.lock().map_err(|_| Error::Invalid("an earlier batch failed".into()))?.next().transpose()
}

#[pymethods]
impl Batches {
    /// A dict of the column types.
    #[getter]
    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        schema_dict(py, &self.schema)
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> Result<Option<Table>> {
        Ok(released(py, || next(&self.tables))?.map(Table))
    }

    #[pyo3(signature = (requested_schema=None))]
    #[expect(unused_variables, reason = "a producer may ignore the request")]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyCapsule>> {
        let tables = self.tables.clone();
        let tables = std::iter::from_fn(move || next(&tables).transpose());
        let chunks = flattened(tables, |table| Ok(Chunked::of_table(&table)?.chunks));
        capsule::export_lazily(py, capsule::as_struct(&self.schema).into(), chunks)
    }
}
