//! `twinarrow.Table`.

use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PySlice, PyString, PyTuple};
use twinarrow::{Aggregation, ConcatOptions, Decimals, Error, Options, TableJoin};

use crate::array::{Array, Rows, position, pylist};
use crate::convert::capsule::{self, Chunked};
use crate::convert::{self, names, to_values};
use crate::data_type::schema_dict;
use crate::device::Device;
use crate::error::{Result, released, unexpected};
use crate::expr::{Expr, or_column};
use crate::function::invoke;
use crate::lazy::{LazyFrame, choice};
use crate::options;
use crate::pickle::{self, Recipe};

/// Immutable named columns of one length on one device. Make one with `twinarrow.table`.
#[pyclass(frozen, module = "twinarrow")]
pub struct Table(pub twinarrow::Table);

/// A table of `data`: anything with the Arrow PyCapsule interface, a pandas frame, or a dict of columns.
///
/// With no `device`, data on a GPU stays there and host data goes to the current device. Memory that stays on its
/// device is shared, and must not change afterwards.
#[pyfunction]
#[pyo3(signature = (data, *, device=None))]
pub fn table(data: &Bound<'_, PyAny>, device: Option<Device>) -> Result<Table> {
    let found = convert::table(data)?;
    released(data.py(), || device.map_or_else(|| found.placed(), |device| found.to(device.or(found.device()))))
        .map(Table)
}

/// For a library that holds strings as views, and would make them on one thread.
#[pyfunction]
pub fn with_string_views(table: &Table) -> Result<Table> {
    Ok(Table(table.0.with_string_views()?))
}

/// The rows of each table in turn. `promote_options` says how their columns may differ: not at all ("none"), by being
/// absent or of the null type ("default"), or also by having types that can be cast to one ("permissive").
#[pyfunction]
#[pyo3(signature = (tables, *, promote_options="none"))]
pub fn concat_tables(tables: &Bound<'_, PyAny>, promote_options: &str) -> Result<Table> {
    let ways = [("none", None), ("default", Some(false)), ("permissive", Some(true))];
    let relaxed = choice("promote_options", promote_options, &ways)?;
    let found = tables.try_iter()?.map(|table| convert::table(&table?)).collect::<Result<Vec<_>>>()?;
    let stack = || match relaxed {
        None => twinarrow::Table::concat(&found),
        Some(relaxed) => {
            twinarrow::concat(found.iter().map(twinarrow::Table::lazy), ConcatOptions { diagonal: true, relaxed })
                .collect()
        }
    };
    released(tables.py(), stack).map(Table)
}

/// Left names, each with a right one. The right names are the same unless they are given.
fn name_pairs(left: &Bound<'_, PyAny>, right: Option<&Bound<'_, PyAny>>) -> Result<Vec<(String, String)>> {
    let (left, right) = (names(left)?, names(right.unwrap_or(left))?);
    if left.len() != right.len() {
        return Err(Error::Invalid(format!("there are {} left keys but {} right keys", left.len(), right.len())).into());
    }
    Ok(left.into_iter().zip(right).collect())
}

#[pymethods]
impl Table {
    /// Where its columns are.
    #[getter]
    fn device(&self) -> Device {
        self.0.device().into()
    }

    /// The number of rows.
    #[getter]
    fn num_rows(&self) -> usize {
        self.0.num_rows()
    }

    /// The number of columns.
    #[getter]
    fn num_columns(&self) -> usize {
        self.0.columns().len()
    }

    /// The numbers of rows and columns.
    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.num_rows(), self.num_columns())
    }

    /// The columns' names, in order.
    #[getter]
    fn column_names(&self) -> Vec<&String> {
        self.0.schema().fields().iter().map(|field| field.name()).collect()
    }

    /// The columns, in order.
    #[getter]
    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, Array>>> {
        self.0.columns().map(|column| Array::wrap(py, column)).collect()
    }

    /// A dict of each column's type. `pyarrow.schema(table)` gives pyarrow's form.
    #[getter]
    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        schema_dict(py, self.0.schema())
    }

    /// The column with this name or position.
    fn column<'py>(&self, key: &Bound<'py, PyAny>) -> Result<Bound<'py, Array>> {
        let column = match key.cast::<PyString>() {
            Ok(name) => self.0.column(name.to_str()?)?,
            Err(_) => {
                let index = key.extract().map_err(|_| unexpected(key, "a column's name or position"))?;
                self.0.columns().nth(position(index, self.num_columns())?).expect("the position is in bounds")
            }
        };
        Ok(Array::wrap(key.py(), column)?)
    }

    /// The columns with these names, in this order.
    fn select(&self, columns: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self(self.0.select(names(columns)?)?))
    }

    /// This table on `device`. Nothing is copied if it is there already.
    fn to(&self, py: Python<'_>, device: Device) -> Result<Self> {
        released(py, || self.0.to(device.or(self.0.device()))).map(Self)
    }

    /// Up to `length` rows from `offset`. Nothing is copied.
    #[pyo3(signature = (offset=0, length=None))]
    fn slice(&self, offset: usize, length: Option<usize>) -> Self {
        Self(self.0.slice(offset, length.unwrap_or(usize::MAX)))
    }

    /// The rows where `mask`, a boolean array or an expression, is true.
    #[pyo3(signature = (mask, null_selection_behavior="drop"))]
    fn filter<'py>(
        slf: Bound<'py, Self>,
        mask: Bound<'py, PyAny>,
        null_selection_behavior: &str,
    ) -> Result<Bound<'py, PyAny>> {
        let (py, mut mask) = (slf.py(), mask);
        if let Ok(predicate) = mask.cast::<Expr>() {
            let (frame, predicate) = (slf.get().0.lazy(), predicate.get().0.clone());
            mask = crate::function::wrap(py, released(py, || frame.query(predicate))?)?;
        }
        let options = Options::default().with("null_selection_behavior", null_selection_behavior.to_owned());
        invoke(py, twinarrow::lookup("filter")?, &[slf.into_any(), mask], options, Decimals::Refused)
    }

    /// The rows in order of a column, or of a list of `(name, order)`. Ties keep the order that they had.
    #[pyo3(signature = (sorting, *, null_placement="at_end"))]
    fn sort_by(&self, sorting: &Bound<'_, PyAny>, null_placement: &str) -> Result<Self> {
        let keys = options::sort_keys(sorting, options::is_at_start(null_placement)?)?;
        released(sorting.py(), || self.0.sort_by(keys)).map(Self)
    }

    /// Groups rows by one column or several. Groups come in order of first appearance, whatever `use_threads` is.
    #[pyo3(signature = (keys, use_threads=true))]
    #[expect(unused_variables, reason = "pyarrow's callers turn threads off to get this order")]
    fn group_by(&self, keys: &Bound<'_, PyAny>, use_threads: bool) -> Result<GroupBy> {
        Ok(GroupBy(self.0.group_by(names(keys)?)))
    }

    /// The pairs of rows whose keys are equal, as `pyarrow.Table.join` gives them. `filter_expression` is twinarrow's.
    #[pyo3(signature = (
        right_table, keys, right_keys=None, join_type="left outer", left_suffix=None, right_suffix=None,
        coalesce_keys=true, use_threads=true, filter_expression=None,
    ))]
    #[expect(clippy::too_many_arguments, unused_variables, reason = "they are pyarrow's keywords")]
    fn join(
        &self,
        right_table: &Bound<'_, PyAny>,
        keys: &Bound<'_, PyAny>,
        right_keys: Option<&Bound<'_, PyAny>>,
        join_type: &str,
        left_suffix: Option<String>,
        right_suffix: Option<String>,
        coalesce_keys: bool,
        use_threads: bool,
        filter_expression: Option<&Bound<'_, PyAny>>,
    ) -> Result<Self> {
        let options = TableJoin {
            join_type: join_type.parse()?,
            keys: name_pairs(keys, right_keys)?,
            suffixes: (left_suffix.unwrap_or_default(), right_suffix.unwrap_or_default()),
            coalesce_keys,
            filter: filter_expression.map(or_column).transpose()?,
        };
        let right = convert::table(right_table)?;
        released(keys.py(), || self.0.join(&right, &options)).map(Self)
    }

    /// Each row, with the nearest right row that has its `by` values: up to a positive `tolerance` ahead, or else behind.
    #[pyo3(signature = (right_table, on, by, tolerance, right_on=None, right_by=None))]
    fn join_asof(
        &self,
        right_table: &Bound<'_, PyAny>,
        on: String,
        by: &Bound<'_, PyAny>,
        tolerance: i64,
        right_on: Option<String>,
        right_by: Option<&Bound<'_, PyAny>>,
    ) -> Result<Self> {
        let (right, by, on) =
            (convert::table(right_table)?, name_pairs(by, right_by)?, (on.clone(), right_on.unwrap_or(on)));
        released(right_table.py(), || self.0.join_asof(&right, &on, &by, tolerance)).map(Self)
    }

    /// Drops the repeats among rows that are equal in `subset`, or else in every column. The rest keep their order.
    #[pyo3(signature = (subset=None, *, keep="first"))]
    fn unique(&self, py: Python<'_>, subset: Option<&Bound<'_, PyAny>>, keep: &str) -> Result<Self> {
        self.lazy().unique(subset, keep, true)?.collect(py, true)
    }

    /// A row for each item of these list columns, whose lengths must agree.
    #[pyo3(signature = (*columns, empty_as_null=false, keep_nulls=true))]
    fn explode(&self, columns: &Bound<'_, PyTuple>, empty_as_null: bool, keep_nulls: bool) -> Result<Self> {
        self.lazy().explode(columns, empty_as_null, keep_nulls)?.collect(columns.py(), true)
    }

    /// A query over its rows.
    fn lazy(&self) -> LazyFrame {
        LazyFrame(self.0.lazy())
    }

    /// A dict of each column's values as a list.
    fn to_pydict<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyDict>> {
        let dict = PyDict::new(py);
        for (name, column) in self.column_names().into_iter().zip(self.0.columns()) {
            dict.set_item(name, pylist(py, &column)?)?;
        }
        Ok(dict)
    }

    /// A list of each row as a dict.
    fn to_pylist<'py>(&self, py: Python<'py>) -> Result<Vec<Bound<'py, PyAny>>> {
        let mut rows = Vec::with_capacity(self.num_rows());
        for chunk in released(py, || Chunked::of_table(&self.0))?.chunks {
            rows.extend(to_values::list(py, &chunk)?);
        }
        Ok(rows)
    }

    /// A pandas frame of its rows.
    fn to_pandas(slf: Bound<'_, Self>) -> PyResult<Bound<'_, PyAny>> {
        slf.py().import("twinarrow._pandas")?.call_method1("to_frame", (slf,))
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyCapsule>> {
        capsule::export_field(py, &capsule::as_struct(self.0.schema()))
    }

    #[pyo3(signature = (requested_schema=None))]
    #[expect(unused_variables, reason = "the interface lets a producer keep its own types")]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyCapsule>> {
        capsule::export_stream(py, released(py, || Chunked::of_table(&self.0))?)
    }

    #[pyo3(signature = (requested_schema=None, **keywords))]
    #[expect(unused_variables, reason = "the interface lets a producer keep its own types")]
    fn __arrow_c_device_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> Result<capsule::Pair<'py>> {
        capsule::export_device_array(py, twinarrow_interchange::Rows::Table(self.0.clone()), keywords)
    }

    #[pyo3(signature = (requested_schema=None, **keywords))]
    #[expect(unused_variables, reason = "the interface lets a producer keep its own types")]
    fn __arrow_c_device_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> Result<Bound<'py, PyCapsule>> {
        capsule::export_device_stream(py, twinarrow_interchange::Rows::Table(self.0.clone()), keywords)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Recipe<'py>> {
        pickle::table(py, "table", &self.0)
    }

    fn __copy__(slf: Bound<'_, Self>) -> Bound<'_, Self> {
        slf
    }

    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        let Ok(slice) = key.cast::<PySlice>() else { return Ok(self.column(key)?.into_any()) };
        let rows = match Rows::new(slice, self.0.num_rows())? {
            Rows::Range { offset, len } => self.0.slice(offset, len),
            Rows::Indices(indices) => released(key.py(), || self.0.take(indices))?,
        };
        Ok(Bound::new(key.py(), Self(rows))?.into_any())
    }

    fn __repr__<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        slf.py().import("twinarrow._display")?.call_method1("table_text", (slf,))
    }

    fn _repr_html_<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        slf.py().import("twinarrow._display")?.call_method1("table_html", (slf,))
    }
}

/// A table and the columns to group it by.
#[pyclass(frozen, module = "twinarrow")]
pub struct GroupBy(twinarrow::GroupBy);

#[pymethods]
impl GroupBy {
    /// A row for each group: its keys, then a column for each `(column, function)` or `(column, function, options)`.
    fn aggregate(&self, py: Python<'_>, aggregations: Vec<Bound<'_, PyAny>>) -> Result<Table> {
        let aggregations = aggregations.iter().map(aggregation).collect::<Result<Vec<_>>>()?;
        released(py, || self.0.aggregate(aggregations)).map(Table)
    }
}

fn aggregation(written: &Bound<'_, PyAny>) -> Result<Aggregation> {
    let parts = convert::one_or_many(written)?;
    let ([columns, function] | [columns, function, _]) = &parts[..] else {
        return Err(unexpected(written, "(column, function) or (column, function, options)"));
    };
    let name: &str = function.extract()?;
    let function = Aggregation::lookup(name)?;
    let keywords = PyDict::new(written.py());
    keywords.set_item("options", parts.get(2))?;
    Ok(Aggregation {
        columns: names(columns)?,
        function: function.name.into(),
        options: options::bind(function, &[], &keywords)?,
    })
}
