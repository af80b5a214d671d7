//! One column of one row group, of a type that a GPU can decode.

use std::ops::Range;

use arrow_schema::DataType;
use parquet::basic::{Compression, Type as Physical};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescriptor;
use twinarrow_column::Storage;

use super::table::Step;
use crate::parquet::read::ParquetFile;
use crate::storage::Origin;

pub(crate) struct Chunk<'a> {
    pub(super) origin: &'a Origin,
    pub(super) metadata: &'a ColumnChunkMetaData,
    /// Where it lies in the file.
    pub(super) range: Range<u64>,
    pub(super) rows: usize,
    pub(super) form: Form,
    /// What it is decoded to. Strings become views.
    pub(super) storage: Storage,
}

/// How a plain value is stored. Numbers are cut, or extended by their sign, to the width that is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Bit,
    LittleEndian(usize),
    BigEndian(usize),
    Bytes { is_text: bool },
}

impl Form {
    fn of(column: &ColumnDescriptor, layout: &DataType) -> Option<Self> {
        use DataType as D;
        let is_decimal = matches!(layout, D::Decimal64(..) | D::Decimal128(..));
        Some(match (column.physical_type(), layout, column.type_length()) {
            (Physical::BOOLEAN, D::Boolean, _) => Self::Bit,
            (Physical::INT32, D::Int8 | D::Int16 | D::Int32 | D::UInt8 | D::UInt16 | D::UInt32, _)
            | (Physical::INT32, D::Date32 | D::Time32(_) | D::Decimal64(..) | D::Decimal128(..), _)
            | (Physical::FLOAT, D::Float32, _) => Self::LittleEndian(4),
            (Physical::INT64, D::Int64 | D::UInt64 | D::Decimal64(..) | D::Decimal128(..), _)
            | (Physical::INT64, D::Date64 | D::Time64(_) | D::Timestamp(..) | D::Duration(_), _)
            | (Physical::DOUBLE, D::Float64, _) => Self::LittleEndian(8),
            (Physical::FIXED_LEN_BYTE_ARRAY, D::Float16, 2) => Self::LittleEndian(2),
            (Physical::FIXED_LEN_BYTE_ARRAY, _, len @ 1..=16) if is_decimal => Self::BigEndian(len as usize),
            (Physical::BYTE_ARRAY, D::Binary | D::LargeBinary | D::BinaryView, _) => Self::Bytes { is_text: false },
            (Physical::BYTE_ARRAY, _, _) if layout.is_string() => Self::Bytes { is_text: true },
            _ => return None,
        })
    }

    /// The bytes in a number, or else zero.
    pub fn width(self) -> usize {
        if let Self::LittleEndian(width) | Self::BigEndian(width) = self { width } else { 0 }
    }
}

impl ParquetFile {
    pub fn chunk_for_gpu(&self, row_group: usize, column: usize, layout: &DataType) -> Option<Chunk<'_>> {
        let metadata = self.row_groups().get(row_group)?.columns().get(self.leaf(column)?)?;
        let form = Form::of(metadata.column_descr(), layout)?;
        let start = u64::try_from(metadata.dictionary_page_offset().unwrap_or(metadata.data_page_offset())).ok()?;
        let range = start..start + u64::try_from(metadata.compressed_size()).ok()?;
        let storage = if let Form::Bytes { .. } = form { Storage::Views } else { Storage::of(layout).ok()? };
        Some(Chunk { origin: &self.origin, metadata, range, rows: self.rows_in(row_group), form, storage })
    }
}

impl Chunk<'_> {
    pub fn stored_bytes(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }

    /// Those of its pages once they are decompressed, as the footer has it.
    pub fn page_bytes(&self) -> usize {
        (self.metadata.uncompressed_size().max(0) as usize).max(self.stored_bytes())
    }

    /// Whether a GPU lacks its codec.
    pub fn is_decompressed_on_host(&self) -> bool {
        self.metadata.compression() != Compression::UNCOMPRESSED && self.codec().is_none()
    }

    pub(super) fn codec(&self) -> Option<Step> {
        match self.metadata.compression() {
            Compression::SNAPPY => Some(Step::Snappy),
            Compression::LZ4_RAW => Some(Step::Lz4),
            _ => None,
        }
    }

    pub(super) fn has_levels(&self) -> bool {
        self.metadata.column_descr().max_def_level() > 0
    }

    pub(super) fn may_have_nulls(&self) -> bool {
        self.has_levels() && self.metadata.statistics().and_then(|statistics| statistics.null_count_opt()) != Some(0)
    }
}
