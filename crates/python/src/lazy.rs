//! `twinarrow.LazyFrame`.

mod arguments;

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use twinarrow::{
    AsofOptions, ConcatOptions, Direction, Explode, JoinOptions, Keep, ParquetOptions, Reading, RowOrder, SortKey,
    Writing,
};

use crate::convert;
use crate::data_type::schema_dict;
use crate::error::{Result, guarded, released};
use crate::expr::{conjunction, listed, many, or_column};
use crate::files::{self, Batches};
use crate::function::wrap;
use crate::pickle::{self, Recipe};
use crate::table::Table;
pub use arguments::choice;
use arguments::{Given, JOIN_KINDS, all_names, distance, flags, pairs};

/// A query that has not run. It can be extended and collected any number of times.
#[pyclass(frozen, module = "twinarrow")]
pub struct LazyFrame(pub twinarrow::LazyFrame);

/// One expression over the rows where `where` is true, in one fused pass: a scalar for an aggregate, else an array.
#[pyfunction]
#[pyo3(signature = (data, expression, *, r#where=None))]
pub fn query<'py>(
    data: &Bound<'py, PyAny>,
    expression: &Bound<'py, PyAny>,
    r#where: Option<&Bound<'py, PyAny>>,
) -> Result<Bound<'py, PyAny>> {
    let mut frame = frame(data)?;
    if let Some(predicate) = r#where {
        frame = frame.filter(or_column(predicate)?);
    }
    let expression = or_column(expression)?;
    wrap(data.py(), released(data.py(), || frame.query(expression))?)
}

/// The rows of each frame in turn: a lazy frame if the items are, and otherwise a table.
#[pyfunction]
#[pyo3(signature = (items, *, how="vertical"))]
pub fn concat<'py>(items: &Bound<'py, PyAny>, how: &str) -> Result<Bound<'py, PyAny>> {
    let ways = [
        ("vertical", (false, false)),
        ("vertical_relaxed", (false, true)),
        ("diagonal", (true, false)),
        ("diagonal_relaxed", (true, true)),
    ];
    let (py, (diagonal, relaxed)) = (items.py(), choice("how", how, &ways)?);
    let items = items.try_iter()?.collect::<PyResult<Vec<_>>>()?;
    let stacked =
        twinarrow::concat(items.iter().map(frame).collect::<Result<Vec<_>>>()?, ConcatOptions { diagonal, relaxed });
    Ok(match items.iter().any(|item| item.is_instance_of::<LazyFrame>()) {
        true => Bound::new(py, LazyFrame(stacked))?.into_any(),
        false => Bound::new(py, Table(released(py, || stacked.collect())?))?.into_any(),
    })
}

/// A lazy frame, or one over a table.
fn named(inputs: Option<&Bound<'_, PyDict>>) -> Result<Vec<(String, twinarrow::Query)>> {
    inputs.into_iter().flatten().map(|(name, data)| Ok((name.extract()?, frame(&data)?.into()))).collect()
}

fn frame(data: &Bound<'_, PyAny>) -> Result<twinarrow::LazyFrame> {
    data.cast::<LazyFrame>().map_or_else(|_| Ok(convert::table(data)?.lazy()), |frame| Ok(frame.get().0.clone()))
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

    /// The other columns. If `strict`, an unknown name is an error.
    #[pyo3(signature = (*columns, strict=true))]
    fn drop(&self, columns: &Bound<'_, PyTuple>, strict: bool) -> Result<Self> {
        Ok(Self(self.0.clone().drop(all_names(columns)?, strict)))
    }

    /// Gives columns new names, from a mapping or a function of the old ones. If `strict`, an unknown name is an error.
    #[pyo3(signature = (mapping, *, strict=true))]
    fn rename(&self, mapping: &Bound<'_, PyAny>, strict: bool) -> Result<Self> {
        let pairs: PyResult<Vec<(String, String)>> = if mapping.is_callable() {
            let schema = guarded(|| self.0.collect_schema())?;
            schema
                .fields()
                .iter()
                .map(|old| Ok((old.name().clone(), mapping.call1((old.name(),))?.extract()?)))
                .collect()
        } else {
            mapping.call_method0("items")?.try_iter()?.map(|pair| pair?.extract()).collect()
        };
        Ok(Self(self.0.clone().rename(pairs?, strict)))
    }

    /// The rows with no null in `subset`, or else in any column.
    #[pyo3(signature = (subset=None))]
    fn drop_nulls(&self, subset: Option<&Bound<'_, PyAny>>) -> Result<Self> {
        Ok(Self(self.0.clone().drop_nulls(subset.map(listed).transpose()?)))
    }

    /// Adds a first column that counts the rows from `offset`.
    #[pyo3(signature = (name="index", offset=0))]
    fn with_row_index(&self, name: &str, offset: i64) -> Self {
        Self(self.0.clone().with_row_index(name, offset))
    }

    /// Drops the repeats among rows that are equal in `subset`. The rest keep their order, whatever `maintain_order` is.
    #[pyo3(signature = (subset=None, *, keep="any", maintain_order=true))]
    #[expect(unused_variables, reason = "the order is always kept")]
    pub fn unique(&self, subset: Option<&Bound<'_, PyAny>>, keep: &str, maintain_order: bool) -> Result<Self> {
        let ways = [("any", Keep::First), ("first", Keep::First), ("last", Keep::Last), ("none", Keep::None)];
        Ok(Self(self.0.clone().unique(subset.map(listed).transpose()?, choice("keep", keep, &ways)?)))
    }

    /// A row for each item of these list columns, whose lengths must agree.
    #[pyo3(signature = (*columns, empty_as_null=false, keep_nulls=true))]
    pub fn explode(&self, columns: &Bound<'_, PyTuple>, empty_as_null: bool, keep_nulls: bool) -> Result<Self> {
        Ok(Self(self.0.clone().explode(all_names(columns)?, Explode { empty_as_null, keep_nulls })))
    }

    /// The pairs of rows whose keys are equal and that satisfy `predicate`, with this frame's columns first.
    #[pyo3(signature = (
        other, on=None, how="inner", *, left_on=None, right_on=None, suffix="_right", nulls_equal=false, coalesce=None,
        maintain_order=None, predicate=None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Polars' keywords")]
    fn join(
        &self,
        other: &Bound<'_, PyAny>,
        on: Given,
        how: &str,
        left_on: Given,
        right_on: Given,
        suffix: &str,
        nulls_equal: bool,
        coalesce: Option<bool>,
        maintain_order: Option<&str>,
        predicate: Given,
    ) -> Result<Self> {
        let on = pairs("on", on, ["left_on", "right_on"], [left_on, right_on])?;
        if on.is_empty() != (how == "cross") {
            return Err(PyValueError::new_err("a cross join takes no keys, and every other join needs some").into());
        }
        let orders = [
            ("none", RowOrder::Any),
            ("left", RowOrder::Left),
            ("left_right", RowOrder::Left),
            ("right", RowOrder::Right),
            ("right_left", RowOrder::Right),
        ];
        let order = choice("maintain_order", maintain_order.unwrap_or("none"), &orders)?;
        let (kind, predicate) = (choice("how", how, &JOIN_KINDS)?, predicate.map(or_column).transpose()?);
        let options = JoinOptions { kind, on, predicate, suffix: suffix.into(), nulls_equal, coalesce, order };
        Ok(Self(self.0.clone().join(frame(other)?, options)))
    }

    /// The pairs of rows for which every predicate is true. A right column whose name is taken ends in `suffix`.
    #[pyo3(signature = (other, *predicates, how="inner", suffix="_right"))]
    fn join_where(
        &self,
        other: &Bound<'_, PyAny>,
        predicates: &Bound<'_, PyTuple>,
        how: &str,
        suffix: &str,
    ) -> Result<Self> {
        let (plain, predicate) =
            (JoinOptions::new(choice("how", how, &JOIN_KINDS)?, []), Some(conjunction(predicates, None)?));
        Ok(Self(self.0.clone().join(frame(other)?, JoinOptions { predicate, suffix: suffix.into(), ..plain })))
    }

    /// Each row, with the nearest row of `other` that has its `by` values, or with nulls. Neither needs to be sorted.
    #[pyo3(signature = (
        other, *, left_on=None, right_on=None, on=None, by_left=None, by_right=None, by=None, strategy="backward",
        suffix="_right", tolerance=None, coalesce=true, allow_exact_matches=true, check_sortedness=true,
    ))]
    #[expect(clippy::too_many_arguments, unused_variables, reason = "they are Polars' keywords, and any order will do")]
    fn join_asof(
        &self,
        other: &Bound<'_, PyAny>,
        left_on: Given,
        right_on: Given,
        on: Given,
        by_left: Given,
        by_right: Given,
        by: Given,
        strategy: &str,
        suffix: &str,
        tolerance: Given,
        coalesce: bool,
        allow_exact_matches: bool,
        check_sortedness: bool,
    ) -> Result<Self> {
        let Ok([on]) = <[_; 1]>::try_from(pairs("on", on, ["left_on", "right_on"], [left_on, right_on])?) else {
            return Err(PyValueError::new_err("an as-of join needs exactly one key").into());
        };
        let directions =
            [("backward", Direction::Backward), ("forward", Direction::Forward), ("nearest", Direction::Nearest)];
        let options = AsofOptions {
            on,
            by: pairs("by", by, ["by_left", "by_right"], [by_left, by_right])?,
            direction: choice("strategy", strategy, &directions)?,
            tolerance: tolerance.map(distance).transpose()?,
            allow_exact_matches,
            nulls_equal: false,
            suffix: suffix.into(),
            coalesce,
        };
        Ok(Self(self.0.clone().join_asof(frame(other)?, options)))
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

    /// The `k` rows with the greatest keys, in order, and nulls last. `reverse` is one flag, or one for each key.
    #[pyo3(signature = (k, *, by, reverse=None))]
    fn top_k(&self, k: usize, by: &Bound<'_, PyAny>, reverse: Given) -> Result<Self> {
        self.extremes(k, by, reverse, true)
    }

    /// As `top_k`, for the least keys.
    #[pyo3(signature = (k, *, by, reverse=None))]
    fn bottom_k(&self, k: usize, by: &Bound<'_, PyAny>, reverse: Given) -> Result<Self> {
        self.extremes(k, by, reverse, false)
    }

    /// Up to `length` rows from `offset`, which counts from the end if it is negative.
    #[pyo3(signature = (offset, length=None))]
    fn slice(&self, offset: isize, length: Option<usize>) -> Self {
        let slice = if offset < 0 { twinarrow::LazyFrame::slice_from_end } else { twinarrow::LazyFrame::slice };
        Self(slice(self.0.clone(), offset.unsigned_abs(), length.unwrap_or(usize::MAX)))
    }

    /// Up to the last `n` rows.
    #[pyo3(signature = (n=5))]
    fn tail(&self, n: usize) -> Self {
        Self(self.0.clone().tail(n))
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
    #[pyo3(signature = (*, optimized=true))]
    pub fn collect(&self, py: Python<'_>, optimized: bool) -> Result<Table> {
        released(py, || self.0.clone().optimised(optimized).collect()).map(Table)
    }

    /// Runs it, for its result and a table of what each step did. A Chrome trace is written to the path `trace`.
    #[pyo3(signature = (*, trace=None, optimized=true))]
    fn profile(&self, py: Python<'_>, trace: Option<PathBuf>, optimized: bool) -> Result<(Table, Table)> {
        released(py, || {
            let (result, profile) = self.0.clone().optimised(optimized).profile()?;
            if let Some(path) = trace {
                std::fs::write(&path, profile.chrome_trace())
                    .map_err(|source| twinarrow::Error::Io { path, source })?;
            }
            Ok((Table(result), Table(twinarrow::Table::new(profile.to_record_batch()?)?)))
        })
    }

    /// Its rows as an iterator of tables. Filters, projections and the probes of joins run as they are taken.
    #[pyo3(signature = (*, chunk_size=None))]
    fn collect_batches(&self, chunk_size: Option<i64>) -> Result<Batches> {
        let rows = files::positive("chunk_size", chunk_size)?;
        guarded(|| self.0.collect_batches(rows)).map(Batches::from)
    }

    /// Runs it into a Parquet file. After an error, what was at `path` is still there.
    #[pyo3(signature = (
        path, *, compression="zstd", compression_level=None, statistics=true, row_group_size=None, storage_options=None,
    ))]
    fn sink_parquet(
        &self,
        path: &Bound<'_, PyAny>,
        compression: &str,
        compression_level: Option<u8>,
        statistics: bool,
        row_group_size: Option<i64>,
        storage_options: Given,
    ) -> Result<()> {
        let (target, compression) = (files::location(path, storage_options)?, files::parquet_codec(compression)?);
        let row_group_size =
            files::positive("row_group_size", row_group_size)?.unwrap_or(ParquetOptions::default().row_group_size);
        let options = ParquetOptions { compression, compression_level, statistics, row_group_size };
        released(path.py(), || self.0.sink_parquet(target, &options))
    }

    /// Runs it into a file in Arrow's IPC file format. After an error, what was at `path` is still there.
    #[pyo3(signature = (path, *, compression="uncompressed", storage_options=None))]
    fn sink_ipc(&self, path: &Bound<'_, PyAny>, compression: &str, storage_options: Given) -> Result<()> {
        let (target, codec) = (files::location(path, storage_options)?, files::ipc_codec(compression)?);
        released(path.py(), || self.0.sink_ipc(target, codec))
    }

    /// Runs it into a CSV file. After an error, what was at `path` is still there.
    #[pyo3(signature = (
        path, *, include_bom=false, include_header=true, separator=',', line_terminator="\n", quote_char='"',
        decimal_comma=false, null_value="", quote_style="necessary", storage_options=None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Polars' keywords")]
    fn sink_csv(
        &self,
        path: &Bound<'_, PyAny>,
        include_bom: bool,
        include_header: bool,
        separator: char,
        line_terminator: &str,
        quote_char: char,
        decimal_comma: bool,
        null_value: &str,
        quote_style: &str,
        storage_options: Given,
    ) -> Result<()> {
        let options = twinarrow::CsvSinkOptions {
            include_bom,
            include_header,
            separator,
            line_terminator: line_terminator.into(),
            quote_char,
            decimal_comma,
            null_value: null_value.into(),
            quote_style: crate::text_files::quote_style(quote_style)?,
        };
        let target = files::location(path, storage_options)?;
        released(path.py(), || self.0.sink_csv(target, &options))
    }

    /// A dict of the result's column types. No data is read.
    fn collect_schema<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyDict>> {
        Ok(schema_dict(py, &*guarded(|| self.0.collect_schema())?)?)
    }

    /// The columns that it reads, and its fused pipelines with their devices. No data is read.
    #[pyo3(signature = (*, optimized=true))]
    fn explain(&self, optimized: bool) -> Result<String> {
        guarded(|| self.0.clone().optimised(optimized).explain())
    }

    /// The query as JSON, with its tables embedded. Each table or frame in `inputs` is written as its name alone.
    ///
    /// Storage options that may be secret are left out, and such a URL is an error, unless `credentials` is true.
    #[pyo3(signature = (*, inputs=None, credentials=false))]
    fn serialize(&self, py: Python<'_>, inputs: Option<&Bound<'_, PyDict>>, credentials: bool) -> Result<String> {
        let writing = Writing { inputs: named(inputs)?, credentials, must_be_whole: false };
        released(py, || self.0.serialize_with(&writing))
    }

    /// The query that `serialize` wrote. `inputs` has data or a frame for each name in it. Its files are opened here.
    #[staticmethod]
    #[pyo3(signature = (plan, *, inputs=None, storage_options=None))]
    fn deserialize(
        py: Python<'_>,
        plan: &str,
        inputs: Option<&Bound<'_, PyDict>>,
        storage_options: Given,
    ) -> Result<Self> {
        let storage_options = storage_options.map(files::store_options).transpose()?;
        let reading = Reading { inputs: named(inputs)?, storage_options };
        released(py, || twinarrow::LazyFrame::deserialize_with(plan, &reading)).map(Self)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Recipe<'py>> {
        pickle::frame(py, &self.0)
    }

    fn __copy__(slf: Bound<'_, Self>) -> Bound<'_, Self> {
        slf
    }

    fn __deepcopy__<'py>(slf: Bound<'py, Self>, _memo: &Bound<'py, PyAny>) -> Bound<'py, Self> {
        slf
    }

    fn __repr__(&self) -> String {
        let plan = guarded(|| self.0.explain()).unwrap_or_else(|failure| PyErr::from(failure).to_string());
        format!("<twinarrow.LazyFrame>\n{plan}")
    }
}

impl LazyFrame {
    fn extremes(&self, k: usize, by: &Bound<'_, PyAny>, reverse: Given, greatest: bool) -> Result<Self> {
        let keys = listed(by)?;
        let key = |(reverse, by)| SortKey { by, descending: greatest != reverse, nulls_last: true };
        Ok(Self(self.0.clone().sort(flags("reverse", reverse, keys.len())?.into_iter().zip(keys).map(key)).limit(k)))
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
