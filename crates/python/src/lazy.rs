//! `twinarrow.LazyFrame`.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use twinarrow::SortKey;

use crate::convert::{self, one_or_many};
use crate::data_type::schema_dict;
use crate::error::{Result, guarded, released, unexpected};
use crate::expr::{conjunction, many, or_column};
use crate::function::wrap;
use crate::table::Table;

/// A query that has not run. It can be extended and collected any number of times.
#[pyclass(frozen, module = "twinarrow")]
pub struct LazyFrame(pub twinarrow::LazyFrame);

/// The rows of Parquet files: a path, a folder, a glob, or a list of these. Only the footers are read here.
#[pyfunction]
pub fn scan_parquet(source: &Bound<'_, PyAny>) -> Result<LazyFrame> {
    let path = |path: &Bound<'_, PyAny>| path.extract().map_err(|_| unexpected(path, "a path"));
    let paths: Vec<PathBuf> = one_or_many(source)?.iter().map(path).collect::<Result<_>>()?;
    released(source.py(), || twinarrow::scan_parquet(paths)).map(LazyFrame)
}

/// One expression over the rows where `where` is true, in one fused pass: a scalar for an aggregate, else an array.
#[pyfunction]
#[pyo3(signature = (data, expression, *, r#where=None))]
pub fn query<'py>(
    data: &Bound<'py, PyAny>,
    expression: &Bound<'py, PyAny>,
    r#where: Option<&Bound<'py, PyAny>>,
) -> Result<Bound<'py, PyAny>> {
    let mut frame = match data.cast::<LazyFrame>() {
        Ok(frame) => frame.get().0.clone(),
        Err(_) => convert::table(data)?.lazy(),
    };
    if let Some(predicate) = r#where {
        frame = frame.filter(or_column(predicate)?);
    }
    let expression = or_column(expression)?;
    wrap(data.py(), released(data.py(), || frame.query(expression))?)
}

#[pymethods]
impl LazyFrame {
    /// The rows for which every predicate is true, and each keyword's column equals its value.
    #[pyo3(signature = (*predicates, **constraints))]
    fn filter(&self, predicates: &Bound<'_, PyTuple>, constraints: Option<&Bound<'_, PyDict>>) -> Result<Self> {
        Ok(Self(self.0.clone().filter(conjunction(predicates, constraints)?)))
    }

    /// These columns alone. If all are aggregates or literals, there is one row.
    #[pyo3(signature = (*exprs, **named_exprs))]
    fn select(&self, exprs: &Bound<'_, PyTuple>, named_exprs: Option<&Bound<'_, PyDict>>) -> Result<Self> {
        Ok(Self(self.0.clone().select(many(exprs, named_exprs)?)))
    }

    /// Adds these columns, or replaces those of the same names. All are computed from the columns as they were.
    #[pyo3(signature = (*exprs, **named_exprs))]
    fn with_columns(&self, exprs: &Bound<'_, PyTuple>, named_exprs: Option<&Bound<'_, PyDict>>) -> Result<Self> {
        Ok(Self(self.0.clone().with_columns(many(exprs, named_exprs)?)))
    }

    /// Groups rows whose keys are equal. Groups come in order of first appearance, whatever `maintain_order` is.
    #[pyo3(signature = (*by, maintain_order=true, **named_by))]
    #[expect(unused_variables, reason = "the order is always kept")]
    fn group_by(
        &self,
        by: &Bound<'_, PyTuple>,
        maintain_order: bool,
        named_by: Option<&Bound<'_, PyDict>>,
    ) -> Result<LazyGroupBy> {
        Ok(LazyGroupBy(self.0.clone().group_by(many(by, named_by)?)))
    }

    /// The rows in order. `descending` and `nulls_last` are one flag, or one for each key. Ties keep their order.
    #[pyo3(signature = (*by, descending=None, nulls_last=None, maintain_order=true))]
    #[expect(unused_variables, reason = "the order is always kept")]
    fn sort(
        &self,
        by: &Bound<'_, PyTuple>,
        descending: Option<&Bound<'_, PyAny>>,
        nulls_last: Option<&Bound<'_, PyAny>>,
        maintain_order: bool,
    ) -> Result<Self> {
        let keys = many(by, None)?;
        let flags =
            flags("descending", descending, keys.len())?.into_iter().zip(flags("nulls_last", nulls_last, keys.len())?);
        let key = |(by, (descending, nulls_last))| SortKey { by, descending, nulls_last };
        Ok(Self(self.0.clone().sort(keys.into_iter().zip(flags).map(key))))
    }

    /// Up to `length` rows from `offset`.
    #[pyo3(signature = (offset, length=None))]
    fn slice(&self, offset: usize, length: Option<usize>) -> Self {
        Self(self.0.clone().slice(offset, length.unwrap_or(usize::MAX)))
    }

    /// Up to the first `n` rows.
    #[pyo3(signature = (n=5))]
    fn limit(&self, n: usize) -> Self {
        Self(self.0.clone().limit(n))
    }

    /// The same as `limit`.
    #[pyo3(signature = (n=5))]
    fn head(&self, n: usize) -> Self {
        self.limit(n)
    }

    /// Runs it. The result is on its source's GPU, or else on the current device.
    fn collect(&self, py: Python<'_>) -> Result<Table> {
        released(py, || self.0.collect()).map(Table)
    }

    /// A dict of the result's column types. No data is read.
    fn collect_schema<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyDict>> {
        Ok(schema_dict(py, &*guarded(|| self.0.collect_schema())?)?)
    }

    /// The columns that it reads, and its fused pipelines with their devices. No data is read.
    fn explain(&self) -> Result<String> {
        guarded(|| self.0.explain())
    }

    fn __repr__(&self) -> String {
        let plan = guarded(|| self.0.explain()).unwrap_or_else(|failure| PyErr::from(failure).to_string());
        format!("<twinarrow.LazyFrame>\n{plan}")
    }
}

fn flags(name: &str, given: Option<&Bound<'_, PyAny>>, keys: usize) -> PyResult<Vec<bool>> {
    let given = given.map(one_or_many).transpose()?.unwrap_or_default();
    let flags = given.iter().map(|flag| flag.extract()).collect::<PyResult<Vec<bool>>>()?;
    match flags[..] {
        [] | [_] => Ok(vec![flags == [true]; keys]),
        _ if flags.len() == keys => Ok(flags),
        _ => Err(PyValueError::new_err(format!("{name} has {} flags, but there are {keys} sort keys", flags.len()))),
    }
}

/// A frame and the keys to group it by.
#[pyclass(frozen, module = "twinarrow")]
pub struct LazyGroupBy(twinarrow::LazyGroupBy);

#[pymethods]
impl LazyGroupBy {
    /// A row for each group: its keys, then these expressions over aggregates.
    #[pyo3(signature = (*aggs, **named_aggs))]
    fn agg(&self, aggs: &Bound<'_, PyTuple>, named_aggs: Option<&Bound<'_, PyDict>>) -> Result<LazyFrame> {
        Ok(LazyFrame(self.0.clone().agg(many(aggs, named_aggs)?)))
    }

    /// The number of rows in each group.
    #[pyo3(signature = (name="len"))]
    fn len(&self, name: &str) -> LazyFrame {
        LazyFrame(self.0.clone().agg([twinarrow::len().alias(name)]))
    }
}
