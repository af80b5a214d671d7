//! Folders named `key=value` as columns.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray, UInt32Array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field};
use arrow_select::take::take;
use twinarrow_device::{Error, Result};

use super::{Decoded, Format, Lifetime, Request, Zones, unnamed_batch};
use crate::parquet::gpu::Chunk;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Whether the folders named `key=value` in the files' paths become columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Hive {
    #[default]
    Never,
    Always,
}

/// A file, and after its own columns some that have one value each.
struct Partitioned {
    file: Arc<dyn Format>,
    width: usize,
    /// Arrays of one row.
    keys: Vec<(String, ArrayRef)>,
}

/// The files with a column for each key that they do not hold themselves.
pub(super) fn partitioned(files: Vec<Arc<dyn Format>>, paths: &[PathBuf]) -> Result<Vec<Arc<dyn Format>>> {
    let pairs = Vec::from_iter(paths.iter().map(|path| pairs(path)));
    let keys = |file: usize| Vec::from_iter(pairs[file].iter().map(|(key, _)| key.as_str()));
    if let Some(other) = (1..paths.len()).find(|&file| keys(file) != keys(0)) {
        let [found, first] = [other, 0].map(|file| format!("({}) in {}", keys(file).join(", "), paths[file].display()));
        return Err(Error::Invalid(format!("the partition keys differ: they are {found}, but {first}")));
    }
    let (own, keys) = (files[0].fields(), keys(0));
    let added = keys.iter().enumerate().filter(|(_, key)| own.iter().all(|field| field.name() != *key));
    let columns = Vec::from_iter(added.map(|(place, key)| {
        (*key, typed(pairs.iter().map(|pairs| Some(pairs[place].1.as_str()).filter(|&value| value != NULL)).collect()))
    }));
    let wrap = |(place, file): (usize, Arc<dyn Format>)| {
        let keys = columns.iter().map(|(key, values)| (key.to_string(), values.slice(place, 1))).collect();
        Arc::new(Partitioned { width: file.fields().len(), file, keys }) as _
    };
    Ok(files.into_iter().enumerate().map(wrap).collect())
}

fn pairs(path: &Path) -> Vec<(String, String)> {
    let pair = |folder: &std::ffi::OsStr| {
        let (key, value) = folder.to_str()?.split_once('=').filter(|(key, _)| !key.is_empty())?;
        Some((unescaped(key), unescaped(value)))
    };
    path.parent().into_iter().flatten().filter_map(pair).collect()
}

/// Text that is not UTF-8 once it is decoded was not escaped.
fn unescaped(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8().map_or_else(|_| text.into(), Into::into)
}

/// The values as integers, dates or booleans if all of them are, and otherwise as they are.
fn typed(values: StringArray) -> ArrayRef {
    let has_form = |data_type: &DataType, value: &str| match data_type {
        DataType::Int64 => value.parse::<i64>().is_ok(),
        DataType::Date32 => matches!(value.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _]),
        _ => value == "true" || value == "false",
    };
    let exactly = CastOptions { safe: false, ..CastOptions::default() };
    [DataType::Int64, DataType::Date32, DataType::Boolean]
        .iter()
        .filter(|to| values.null_count() < values.len() && values.iter().flatten().all(|value| has_form(to, value)))
        .find_map(|to| cast_with_options(&values, to, &exactly).ok())
        .unwrap_or_else(|| Arc::new(values.clone()))
}

fn repeated(value: &ArrayRef, times: usize) -> Result<ArrayRef> {
    Ok(take(value, &UInt32Array::from_value(0, times), None)?)
}

impl Format for Partitioned {
    fn fields(&self) -> Vec<Field> {
        let field = |(key, value): &(String, ArrayRef)| Field::new(key, value.data_type().clone(), value.is_null(0));
        self.file.fields().into_iter().chain(self.keys.iter().map(field)).collect()
    }

    fn rows(&self) -> usize {
        self.file.rows()
    }

    fn knows_rows(&self) -> bool {
        self.file.knows_rows()
    }

    fn parts(&self) -> Result<Vec<Option<usize>>> {
        self.file.parts()
    }

    fn read(self: Arc<Self>, part: usize, request: &Request) -> Result<Decoded> {
        let mut own = request.clone();
        let keys = own.columns.split_off(own.columns.partition_point(|&column| column < self.width));
        own.layouts.truncate(own.columns.len());
        Ok(Box::new(self.file.clone().read(part, &own)?.map(move |batch| {
            let (_, mut columns, rows) = batch?.into_parts();
            for key in &keys {
                columns.push(repeated(&self.keys[key - self.width].1, rows)?);
            }
            unnamed_batch(columns, rows)
        })))
    }

    fn chunk(&self, part: usize, column: usize, layout: &DataType) -> Option<Chunk<'_>> {
        (column < self.width).then(|| self.file.chunk(part, column, layout))?
    }

    fn layout(&self, column: usize, lifetime: Lifetime) -> Option<DataType> {
        (column < self.width).then(|| self.file.layout(column, lifetime))?
    }

    fn value_bytes(&self, column: usize) -> usize {
        if column < self.width { self.file.value_bytes(column) } else { 0 }
    }

    fn part_bytes(&self, columns: &[usize], row_bytes: usize) -> usize {
        self.file.part_bytes(&columns[..columns.partition_point(|&column| column < self.width)], row_bytes)
    }

    fn selects_rows(&self) -> bool {
        self.file.selects_rows()
    }

    fn has_statistics(&self, column: usize) -> bool {
        column >= self.width || self.file.has_statistics(column)
    }

    fn statistics(&self, column: usize) -> Option<Zones> {
        let Some(key) = column.checked_sub(self.width) else { return self.file.statistics(column) };
        let (value, parts) = (&self.keys[key].1, self.parts().ok()?);
        let values = repeated(value, parts.len()).ok()?;
        let nulls = if value.is_null(0) { parts } else { vec![Some(0); parts.len()] };
        Some(Zones { low: values.clone(), high: values, nulls })
    }

    fn page_statistics(&self, part: usize, column: usize) -> Option<(Zones, Vec<usize>)> {
        (column < self.width).then(|| self.file.page_statistics(part, column))?
    }
}
