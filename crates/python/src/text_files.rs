//! Scans of CSV and NDJSON.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use twinarrow::{CsvOptions, Inference, NdjsonOptions, NullValues, QuoteStyle};

use crate::convert::{capsule, one_or_many};
use crate::data_type::DataType;
use crate::error::{Failure, Result, released, unexpected};
use crate::files::locations;
use crate::lazy::{LazyFrame, choice};

/// The rows of CSV files: a path or a URL, a folder, a glob, or a list of these.
///
/// An argument left as `None` is worked out from the file. Where the file is ambiguous, the error names the argument.
#[pyfunction]
#[pyo3(signature = (
    source, *, has_header=None, separator=None, comment_prefix=None, quote_char=Some('"'), skip_rows=None,
    skip_lines=None, skip_rows_after_header=0, skip_footer=None, skip_blank_rows=None, schema=None,
    schema_overrides=None, new_columns=None, null_values=None, infer_schema=true,
    infer_schema_length=Length(Inference::Sample), try_parse_dates=false, decimal_comma=None,
    truncate_ragged_lines=false, encoding="utf8", n_rows=None, row_index_name=None, row_index_offset=0, storage_options=None,
))]
#[expect(clippy::too_many_arguments, reason = "they are Polars' keywords")]
pub fn scan_csv(
    source: &Bound<'_, PyAny>,
    has_header: Option<bool>,
    separator: Option<char>,
    comment_prefix: Option<String>,
    quote_char: Option<char>,
    skip_rows: Option<usize>,
    skip_lines: Option<usize>,
    skip_rows_after_header: usize,
    skip_footer: Option<usize>,
    skip_blank_rows: Option<bool>,
    schema: Option<&Bound<'_, PyAny>>,
    schema_overrides: Option<&Bound<'_, PyAny>>,
    new_columns: Option<Vec<String>>,
    null_values: Option<&Bound<'_, PyAny>>,
    infer_schema: bool,
    infer_schema_length: Length,
    try_parse_dates: bool,
    decimal_comma: Option<bool>,
    truncate_ragged_lines: bool,
    encoding: &str,
    n_rows: Option<usize>,
    row_index_name: Option<&str>,
    row_index_offset: i64,
    storage_options: Option<&Bound<'_, PyAny>>,
) -> Result<LazyFrame> {
    let options = CsvOptions {
        has_header,
        separator,
        comment_prefix,
        quote_char,
        skip_lines,
        skip_rows,
        skip_rows_after_header,
        skip_footer,
        skip_blank_rows,
        schema: schema.map(types).transpose()?,
        schema_overrides: schema_overrides.map(types).transpose()?.unwrap_or_default(),
        new_columns: new_columns.unwrap_or_default(),
        null_values: null_values.map_or(Ok(NullValues::Usual), null_words)?,
        inference: Some(infer_schema_length.0).filter(|&length| infer_schema && length != Inference::Rows(0)),
        try_parse_dates,
        decimal_comma,
        truncate_ragged_lines,
        encoding: encoding.into(),
    };
    let paths = locations(source, storage_options)?;
    let frame = released(source.py(), || twinarrow::scan_csv(paths, &options))?;
    Ok(limited_and_indexed(frame, n_rows, row_index_name, row_index_offset))
}

/// The rows of files with a JSON object on each line: a path or a URL, a folder, a glob, or a list of these.
#[pyfunction]
#[pyo3(signature = (
    source, *, schema=None, schema_overrides=None, infer_schema_length=Length(Inference::Sample), encoding="utf8",
    n_rows=None, row_index_name=None, row_index_offset=0, storage_options=None,
))]
#[expect(clippy::too_many_arguments, reason = "they are Polars' keywords")]
pub fn scan_ndjson(
    source: &Bound<'_, PyAny>,
    schema: Option<&Bound<'_, PyAny>>,
    schema_overrides: Option<&Bound<'_, PyAny>>,
    infer_schema_length: Length,
    encoding: &str,
    n_rows: Option<usize>,
    row_index_name: Option<&str>,
    row_index_offset: i64,
    storage_options: Option<&Bound<'_, PyAny>>,
) -> Result<LazyFrame> {
    let options = NdjsonOptions {
        schema: schema.map(types).transpose()?,
        schema_overrides: schema_overrides.map(types).transpose()?.unwrap_or_default(),
        inference: infer_schema_length.0,
        encoding: encoding.into(),
    };
    let paths = locations(source, storage_options)?;
    let frame = released(source.py(), || twinarrow::scan_ndjson(paths, &options))?;
    Ok(limited_and_indexed(frame, n_rows, row_index_name, row_index_offset))
}

pub fn quote_style(name: &str) -> PyResult<QuoteStyle> {
    let styles =
        [("necessary", QuoteStyle::Necessary), ("non_numeric", QuoteStyle::NonNumeric), ("always", QuoteStyle::Always)];
    choice("quote_style", name, &styles)
}

/// `infer_schema_length`: a number of rows, `None` for all of them, or `"sample"`.
pub struct Length(Inference);

impl FromPyObject<'_, '_> for Length {
    type Error = Failure;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> Result<Self> {
        match object.extract::<Option<usize>>() {
            Ok(rows) => Ok(Self(rows.map_or(Inference::All, Inference::Rows))),
            Err(_) if object.eq("sample")? => Ok(Self(Inference::Sample)),
            Err(_) => {
                Err(PyValueError::new_err("infer_schema_length must be a number of rows, None or 'sample'").into())
            }
        }
    }
}

fn limited_and_indexed(
    mut frame: twinarrow::LazyFrame,
    rows: Option<usize>,
    index: Option<&str>,
    first: i64,
) -> LazyFrame {
    if let Some(rows) = rows {
        frame = frame.limit(rows);
    }
    LazyFrame(match index {
        Some(name) => frame.with_row_index(name, first),
        None => frame,
    })
}

/// An Arrow schema of any library, or a dict from names to types.
fn types(object: &Bound<'_, PyAny>) -> Result<Vec<(String, arrow_schema::DataType)>> {
    if let Some(arrow_schema::DataType::Struct(fields)) =
        capsule::import_field(object)?.as_ref().map(|all| all.data_type())
    {
        return Ok(fields.iter().map(|field| (field.name().clone(), field.data_type().clone())).collect());
    }
    let dict = object.cast::<PyDict>().map_err(|_| unexpected(object, "a schema, or a dict from names to types"))?;
    dict.iter().map(|(name, data_type)| Ok((name.extract()?, data_type.extract::<DataType>()?.0))).collect()
}

fn null_words(object: &Bound<'_, PyAny>) -> Result<NullValues> {
    let word =
        |word: &Bound<'_, PyAny>| word.extract::<String>().map_err(|_| unexpected(word, "a string in null_values"));
    Ok(match object.cast::<PyDict>() {
        Ok(dict) => NullValues::ByColumn(
            dict.iter().map(|(name, null)| Ok((word(&name)?, word(&null)?))).collect::<Result<_>>()?,
        ),
        Err(_) => NullValues::All(one_or_many(object)?.iter().map(word).collect::<Result<_>>()?),
    })
}
