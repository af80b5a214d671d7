//! How the plain values of a flat column are stored.

use arrow_schema::DataType;
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;

/// Numbers are cut, or extended by their sign, to the width that is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Bit,
    LittleEndian(usize),
    BigEndian(usize),
    Bytes { is_text: bool },
}

impl Form {
    /// `None` unless the values are already those of `layout`.
    pub fn of(column: &ColumnDescriptor, layout: &DataType) -> Option<Self> {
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
