//! Parquet files as one table, of which only the wanted columns are read.

mod file;
mod paths;
mod stream;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use rayon::prelude::*;
use twinarrow_column::{Column, Storage, Table};
use twinarrow_device::{Error, Result};
use twinarrow_functions::TypeName;

use file::{Decoder, ParquetFile};

/// Rows in a chunk of a whole column. Few enough that 32-bit offsets hold strings of 16 KiB each.
const CHUNK_ROWS: usize = 128 * 1024;

/// Files of one schema, whose footers have been read.
pub struct Scan {
    files: Vec<ParquetFile>,
    schema: SchemaRef,
    row_groups: Vec<RowGroup>,
}

struct RowGroup {
    file: usize,
    /// Its place in the file.
    index: usize,
    /// Its first row's place in the scan.
    start: usize,
    rows: usize,
}

/// Some columns of a scan, ready to decode.
struct Reader<'a> {
    schema: SchemaRef,
    /// The type that each column is decoded as.
    layouts: Vec<DataType>,
    /// One for each file.
    decoders: Vec<Decoder<'a>>,
}

impl Scan {
    /// Each source is a file, a folder or a glob.
    pub fn open(sources: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self> {
        let paths = sources.into_iter().map(|source| paths::expand(source.as_ref())).collect::<Result<Vec<_>>>()?;
        let files = in_order(paths.concat().into_par_iter().map(ParquetFile::open))?;
        let schema = Arc::new(common_schema(&files)?);
        let (mut row_groups, mut start) = (Vec::new(), 0usize);
        for (position, file) in files.iter().enumerate() {
            for (index, group) in file.row_groups().iter().enumerate().filter(|(_, group)| group.num_rows() > 0) {
                let rows = group.num_rows() as usize;
                row_groups.push(RowGroup { file: position, index, start, rows });
                start = start.saturating_add(rows);
            }
        }
        Ok(Self { files, schema, row_groups })
    }

    /// A field is nullable unless the footers prove that it has no nulls.
    pub(crate) fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub(crate) fn rows(&self) -> usize {
        self.row_groups.last().map_or(0, |group| group.start + group.rows)
    }

    /// The first `rows` rows of `columns`, which ascend.
    pub(crate) fn read(&self, columns: &[usize], rows: usize) -> Result<Table> {
        let groups = &self.row_groups[..self.row_groups.partition_point(|group| group.start < rows)];
        let reader = self.reader(columns, DataType::clone)?;
        // A task for each column of each row group keeps the threads busy even on a file of one row group.
        let read_column = |(column, field): (&usize, &Arc<Field>)| {
            let chunks = in_order(groups.par_iter().with_max_len(1).map(|group| reader.chunks(group, *column)))?;
            Column::from_arrow(field.data_type(), &chunks.concat())
        };
        let columns = in_order(columns.par_iter().zip(&reader.schema.fields()[..]).map(read_column))?;
        let read = groups.last().map_or(0, |group| group.start + group.rows);
        Ok(Table::new(reader.schema.clone(), columns, read)?.slice(0, rows))
    }

    fn reader(&self, columns: &[usize], layout: fn(&DataType) -> DataType) -> Result<Reader<'_>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let layout = |(&column, field): (&usize, &Arc<Field>)| match *field.data_type() {
            DataType::Decimal128(digits, scale) if self.files.iter().all(|file| file.is_narrow(column)) => {
                Ok(DataType::Decimal64(digits, scale))
            }
            ref other => match Storage::of(other) {
                Ok(_) => Ok(layout(other)),
                Err(error) => Err(Error::NotImplemented(format!("column '{}' of {self}: {error}", field.name()))),
            },
        };
        let layouts = columns.iter().zip(schema.fields()).map(layout).collect::<Result<Vec<_>>>()?;
        let decoders = in_order(self.files.par_iter().map(|file| file.decoder(columns, &layouts)))?;
        Ok(Reader { schema, layouts, decoders })
    }
}

impl Reader<'_> {
    fn chunks(&self, group: &RowGroup, column: usize) -> Result<Vec<ArrayRef>> {
        let mut chunks = Vec::new();
        self.decoders[group.file].for_each_batch(group.index, &[column], CHUNK_ROWS, |batch| {
            chunks.push(batch.column(0).clone());
            Ok(())
        })?;
        Ok(chunks)
    }
}

impl fmt::Display for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.files.len() - 1 {
            0 => write!(f, "{}", self.files[0].path.display()),
            more => write!(f, "{} and {more} more", self.files[0].path.display()),
        }
    }
}

/// Collects in parallel. The error is that of the first item to have one, whichever thread was quicker.
fn in_order<T: Send>(results: impl IndexedParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Views point into the decoded pages, so no string is copied.
fn as_views(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        other => other.clone(),
    }
}

/// The first file's schema. The others may differ from it only in nullability and in how strings are laid out.
fn common_schema(files: &[ParquetFile]) -> Result<Schema> {
    let [first, others @ ..] = files else { return Err(Error::Invalid("there are no files to scan".into())) };
    let mut fields = first.fields();
    for file in others {
        let found = file.fields();
        let meaning = |field: Option<&Field>| field.map(|field| (field.name().clone(), as_views(field.data_type())));
        let differs = |&column: &usize| meaning(found.get(column)) != meaning(fields.get(column));
        if let Some(column) = (0..found.len().max(fields.len())).find(differs) {
            let describe = |fields: &[Field]| match fields.get(column) {
                Some(field) => format!("'{}' of type {}", field.name(), TypeName(field.data_type())),
                None => "missing".to_owned(),
            };
            return Err(Error::Invalid(format!(
                "the schemas differ: column {column} is {} in {}, but {} in {}",
                describe(&found),
                file.path.display(),
                describe(&fields),
                first.path.display()
            )));
        }
        for (field, other) in fields.iter_mut().zip(found) {
            field.set_nullable(field.is_nullable() || other.is_nullable());
        }
    }
    Ok(Schema::new(fields))
}
