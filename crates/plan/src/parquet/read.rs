//! One Parquet file, as its footer describes it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use arrow_schema::{DataType, Field};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type as Physical;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use rayon::prelude::*;
use twinarrow_column::NARROW_DIGITS;
use twinarrow_device::{Error, Result};

use super::row_group;
use crate::scan::{Decoded, Format, Lifetime, Origin, Request, Zones, guarded, in_order};
use crate::{Hive, Scan};

impl Scan {
    /// Parquet files, of which only the footers are read here. Each source is a file, a folder or a glob.
    pub fn parquet(sources: impl IntoIterator<Item: AsRef<Path>>, hive: Hive) -> Result<Self> {
        Self::open(sources, hive, |paths| in_order(paths.into_par_iter().map(ParquetFile::open)))
    }
}

pub(super) struct ParquetFile {
    pub origin: Origin,
    pub footer: ArrowReaderMetadata,
    /// The footer with its index of pages, which is read when a filter first needs it.
    pub indexed: OnceLock<Option<Arc<ParquetMetaData>>>,
}

impl ParquetFile {
    fn open(path: PathBuf) -> Result<Self> {
        let (origin, handle) = Origin::open(path)?;
        match guarded(|| ArrowReaderMetadata::load(&handle, ArrowReaderOptions::new())) {
            Ok(footer) => Ok(Self { origin, footer, indexed: OnceLock::new() }),
            Err(cause) => {
                Err(Error::Invalid(format!("{} is not a whole Parquet file: {cause}", origin.path.display())))
            }
        }
    }

    pub fn row_groups(&self) -> &[RowGroupMetaData] {
        self.footer.metadata().row_groups()
    }

    pub fn rows_in(&self, row_group: usize) -> usize {
        self.row_groups()[row_group].num_rows().max(0) as usize
    }

    /// A column's type as a table has it, where decimals are `Decimal128`.
    pub fn data_type(&self, column: usize) -> DataType {
        match *self.footer.schema().field(column).data_type() {
            DataType::Decimal32(digits, scale) | DataType::Decimal64(digits, scale) => {
                DataType::Decimal128(digits, scale)
            }
            ref other => other.clone(),
        }
    }

    /// The first Parquet column of an Arrow column. They are numbered apart once a column is nested.
    pub fn leaf(&self, column: usize) -> Option<usize> {
        let schema = self.footer.parquet_schema();
        (column..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == column)
    }

    fn has_no_nulls(&self, column: usize) -> bool {
        let nulls = |group: &RowGroupMetaData, leaf| group.column(leaf).statistics()?.null_count_opt();
        self.footer.schema().field(column).data_type() != &DataType::Null
            && self.leaf(column).is_some_and(|leaf| self.row_groups().iter().all(|group| nulls(group, leaf) == Some(0)))
    }

    /// Whether a decimal column can be given in 64 bits.
    fn is_narrow(&self, column: usize) -> bool {
        let stored = self.leaf(column).map(|leaf| self.footer.parquet_schema().column(leaf));
        stored.is_some_and(|stored| {
            stored.type_precision() <= NARROW_DIGITS.into()
                && stored.physical_type() != Physical::BYTE_ARRAY
                && stored.type_length() <= 8
        })
    }
}

impl Format for ParquetFile {
    fn fields(&self) -> Vec<Field> {
        let meant = |(column, field): (usize, &Arc<Field>)| {
            Field::clone(field)
                .with_data_type(self.data_type(column))
                .with_nullable(field.is_nullable() && !self.has_no_nulls(column))
        };
        self.footer.schema().fields().iter().enumerate().map(meant).collect()
    }

    fn rows(&self) -> usize {
        (0..self.row_groups().len()).map(|group| self.rows_in(group)).fold(0, usize::saturating_add)
    }

    fn knows_rows(&self) -> bool {
        true
    }

    fn parts(&self) -> Result<Vec<Option<usize>>> {
        Ok((0..self.row_groups().len()).map(|group| Some(self.rows_in(group))).collect())
    }

    fn read(self: Arc<Self>, part: usize, request: &Request) -> Result<Decoded> {
        Ok(Box::new(row_group::Decoder::new(self, part, request)?))
    }

    fn layout(&self, column: usize, lifetime: Lifetime) -> Option<DataType> {
        match self.data_type(column) {
            DataType::Decimal128(digits, scale) if self.is_narrow(column) => Some(DataType::Decimal64(digits, scale)),
            // Views point into the decoded pages, so no string is copied.
            text if text.is_string() && lifetime == Lifetime::Brief => Some(DataType::Utf8View),
            _ => None,
        }
    }

    fn selects_rows(&self) -> bool {
        true
    }

    fn has_statistics(&self, column: usize) -> bool {
        self.ordered_leaf(column).is_some()
    }

    fn statistics(&self, column: usize) -> Option<Zones> {
        self.of_row_groups(column)
    }

    fn page_statistics(&self, part: usize, column: usize) -> Option<(Zones, Vec<usize>)> {
        self.of_pages(part, column)
    }
}
