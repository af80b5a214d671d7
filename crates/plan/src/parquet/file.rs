//! One Parquet file: its footer, and the batches of a row group.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Fields, Schema};
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::basic::Type as Physical;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::ChunkReader;
use twinarrow_column::NARROW_DIGITS;
use twinarrow_device::{Error, Result};

/// A file whose footer has been read.
pub(super) struct ParquetFile {
    pub path: PathBuf,
    footer: ArrowReaderMetadata,
    /// The length and time of writing that the footer belongs to.
    version: (u64, Option<SystemTime>),
}

/// A file, and the layouts in which to decode its columns.
pub(super) struct Decoder<'a> {
    file: &'a ParquetFile,
    footer: ArrowReaderMetadata,
}

impl ParquetFile {
    pub fn open(path: PathBuf) -> Result<Self> {
        let (handle, version) = open(&path)?;
        match guarded(|| ArrowReaderMetadata::load(&handle, ArrowReaderOptions::new())) {
            Ok(footer) => Ok(Self { path, footer, version }),
            Err(cause) => Err(Error::Invalid(format!("{} is not a whole Parquet file: {cause}", path.display()))),
        }
    }

    pub fn row_groups(&self) -> &[RowGroupMetaData] {
        self.footer.metadata().row_groups()
    }

    /// The columns as a table has them: decimals are `Decimal128`, and only what may hold a null is nullable.
    pub fn fields(&self) -> Vec<Field> {
        let meant = |(column, field): (usize, &Arc<Field>)| {
            let data_type = match *field.data_type() {
                DataType::Decimal32(digits, scale) | DataType::Decimal64(digits, scale) => {
                    DataType::Decimal128(digits, scale)
                }
                ref other => other.clone(),
            };
            Field::clone(field)
                .with_data_type(data_type)
                .with_nullable(field.is_nullable() && !self.has_no_nulls(column))
        };
        self.footer.schema().fields().iter().enumerate().map(meant).collect()
    }

    fn has_no_nulls(&self, column: usize) -> bool {
        let nulls = |group: &RowGroupMetaData, leaf| group.column(leaf).statistics()?.null_count_opt();
        self.footer.schema().field(column).data_type() != &DataType::Null
            && self.leaf(column).is_some_and(|leaf| self.row_groups().iter().all(|group| nulls(group, leaf) == Some(0)))
    }

    /// The first Parquet column of an Arrow column. They are numbered apart once a column is nested.
    fn leaf(&self, column: usize) -> Option<usize> {
        let schema = self.footer.parquet_schema();
        (column..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == column)
    }

    /// Whether a column is a decimal that this file can give in 64 bits.
    pub fn is_narrow(&self, column: usize) -> bool {
        let stored = self.leaf(column).map(|leaf| self.footer.parquet_schema().column(leaf));
        stored.is_some_and(|stored| {
            stored.type_precision() <= NARROW_DIGITS.into()
                && stored.physical_type() != Physical::BYTE_ARRAY
                && stored.type_length() <= 8
        })
    }

    /// A decoder that gives each of `columns` the type at the same place in `layouts`.
    pub fn decoder(&self, columns: &[usize], layouts: &[DataType]) -> Result<Decoder<'_>> {
        let mut fields = self.footer.schema().fields().to_vec();
        for (&column, layout) in columns.iter().zip(layouts) {
            fields[column] = Arc::new(Field::clone(&fields[column]).with_data_type(layout.clone()));
        }
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(Fields::from(fields))));
        let footer = self.attempt(|| ArrowReaderMetadata::try_new(self.footer.metadata().clone(), options))?;
        Ok(Decoder { file: self, footer })
    }

    fn attempt<T, E: Display>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T> {
        guarded(read).map_err(|cause| self.error(cause))
    }

    pub fn error(&self, cause: String) -> Error {
        Error::Io { path: self.path.clone(), source: io::Error::new(io::ErrorKind::InvalidData, cause) }
    }
}

impl Decoder<'_> {
    /// Gives `visit` a row group's batches in order. `columns` ascend.
    pub fn for_each_batch(
        &self,
        row_group: usize,
        columns: &[usize],
        batch_rows: usize,
        mut visit: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let file = self.file;
        let (handle, version) = open(&file.path)?;
        if version != file.version {
            return Err(file.error("the file has changed since it was scanned".into()));
        }
        let mut remaining = file.row_groups()[row_group].num_rows() as usize;
        if let Some(mut reader) = file.attempt(|| self.reader(&handle, row_group, columns, batch_rows))? {
            while let Some(batch) = file.attempt(|| reader.next().transpose())? {
                remaining = remaining.wrapping_sub(batch.num_rows());
                visit(batch)?;
            }
        }
        match remaining {
            0 => Ok(()),
            _ => Err(file.error(format!("row group {row_group} does not have the rows that the footer lists"))),
        }
    }

    /// Fetches each column chunk in one read, where reading page by page would take several system calls a page.
    fn reader(
        &self,
        handle: &File,
        row_group: usize,
        columns: &[usize],
        batch_rows: usize,
    ) -> Result<Option<ParquetRecordBatchReader>, ParquetError> {
        let mut decoder = ParquetPushDecoderBuilder::new_with_metadata(self.footer.clone())
            .with_projection(ProjectionMask::roots(self.footer.parquet_schema(), columns.iter().copied()))
            .with_row_groups(vec![row_group])
            .with_batch_size(batch_rows)
            .build()?;
        loop {
            match decoder.try_next_reader()? {
                DecodeResult::Data(reader) => return Ok(Some(reader)),
                DecodeResult::Finished => return Ok(None),
                DecodeResult::NeedsData(ranges) => {
                    for range in ranges {
                        if range.end > self.file.version.0 {
                            return Err(ParquetError::EOF("a column lies past the end of the file".into()));
                        }
                        let bytes = handle.get_bytes(range.start, (range.end - range.start) as usize)?;
                        decoder.push_range(range, bytes)?;
                    }
                }
            }
        }
    }
}

fn open(path: &Path) -> Result<(File, (u64, Option<SystemTime>))> {
    let opened = File::open(path).and_then(|handle| Ok((handle.metadata()?, handle)));
    let (metadata, handle) = opened.map_err(|source| Error::Io { path: path.to_owned(), source })?;
    Ok((handle, (metadata.len(), metadata.modified().ok())))
}

/// The reader panics on some kinds of damage, which are the file's fault like any other.
fn guarded<T, E: Display>(read: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(read)).map_err(|_| "the data is damaged".to_owned())?;
    outcome.map_err(|error| error.to_string())
}
