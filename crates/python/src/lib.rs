//! The native module of the Python package. It converts arguments and results, and leaves the rest to the facade.

mod array;
mod convert;
mod data_type;
mod device;
mod error;
mod expr;
mod files;
mod function;
mod lazy;
mod operand;
mod options;
mod pickle;
mod process;
mod progress;
mod regex;
mod scalar;
mod table;
mod text_files;

use mimalloc::MiMalloc;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use twinarrow_device::usage::Metered;

#[global_allocator]
static ALLOCATOR: Metered<MiMalloc> = Metered(MiMalloc);

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        array::{Array, array, trusted_array},
        data_type::DataType,
        device::{Batch, Device, MemoryLimit, device, devices, fail_attempt, read_memory, selftest, synchronize},
        expr::{Expr, Then, When, col, len, lit, when},
        files::{Batches, scan_arrow, scan_ipc, scan_parquet},
        function::{Function, call_function, functions},
        lazy::{LazyFrame, LazyGroupBy, concat, query},
        operand::Operand,
        pickle::restore,
        process::warm_up,
        regex::respell_regex,
        scalar::Scalar,
        table::{GroupBy, Table, concat_tables, table, with_string_views},
        text_files::{scan_csv, scan_ndjson},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        twinarrow::set_warning_handler(crate::error::warn);
        crate::device::add_nvrtc_folders(module.py())?;
        crate::process::watch(module)?;
        crate::function::add_methods(module.py())
    }
}

/// A module that something else has imported. No object can be of its classes otherwise.
fn imported<'py>(py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    Ok(MODULES.import(py, "sys", "modules")?.get_item(name)?.filter(|module| !module.is_none()))
}
