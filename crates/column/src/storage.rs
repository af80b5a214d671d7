//! How a column's values lie in memory, apart from what they mean.

use arrow_schema::{DataType, IntervalUnit};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Type, V, Wide};

/// The most digits that a decimal in 64 bits can have.
pub const NARROW_DIGITS: u8 = 18;

/// A physical layout. A type may have several: a decimal of few digits can be narrow, and a string can have
/// either offsets or views. Export restores the layout that Arrow prescribes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// A bit a row.
    Bits,
    /// A number a row. A dictionary column stores its codes this way.
    Fixed(Type),
    /// Two words a row.
    Wide,
    /// Four words a row.
    Quad,
    /// This many bytes a row.
    Bytes(u32),
    /// `I32` or `I64` offsets into one buffer of bytes.
    Offsets(Type),
    /// Arrow's 16-byte string views.
    Views,
}

impl Storage {
    /// The layout that Arrow prescribes for a type.
    pub fn of(data_type: &DataType) -> Result<Self> {
        use DataType as D;
        Ok(match data_type {
            D::Null | D::Boolean => Self::Bits,
            D::Int8 => Self::Fixed(Type::I8),
            D::Int16 => Self::Fixed(Type::I16),
            D::Int32 | D::Date32 | D::Time32(_) => Self::Fixed(Type::I32),
            D::Int64 | D::Date64 | D::Time64(_) | D::Timestamp(..) | D::Duration(_) => Self::Fixed(Type::I64),
            D::UInt8 => Self::Fixed(Type::U8),
            D::UInt16 | D::Float16 => Self::Fixed(Type::U16),
            D::UInt32 => Self::Fixed(Type::U32),
            D::UInt64 => Self::Fixed(Type::U64),
            D::Float32 => Self::Fixed(Type::F32),
            D::Float64 => Self::Fixed(Type::F64),
            D::Decimal32(..) | D::Interval(IntervalUnit::YearMonth) => Self::Fixed(Type::I32),
            D::Decimal64(..) | D::Interval(IntervalUnit::DayTime) => Self::Fixed(Type::I64),
            D::Decimal128(..) | D::Interval(IntervalUnit::MonthDayNano) => Self::Wide,
            D::Decimal256(..) => Self::Quad,
            D::FixedSizeBinary(width @ 0..) => Self::Bytes(*width as u32),
            D::Utf8 | D::Binary => Self::Offsets(Type::I32),
            D::LargeUtf8 | D::LargeBinary => Self::Offsets(Type::I64),
            D::Utf8View | D::BinaryView => Self::Views,
            D::Dictionary(codes, values) if !matches!(**values, D::Dictionary(..)) => {
                Self::of(values)?;
                Self::of(codes)?
            }
            other => return Err(Error::NotImplemented(format!("columns of type {other} are not supported"))),
        })
    }

    /// Bytes a row in the values buffer, or `None` for bits.
    pub fn width(self) -> Option<usize> {
        match self {
            Self::Bits => None,
            Self::Fixed(element) | Self::Offsets(element) => Some(element.bytes()),
            Self::Wide | Self::Views => Some(16),
            Self::Quad => Some(32),
            Self::Bytes(width) => Some(width as usize),
        }
    }
}

/// A string view as two words: length and prefix, then the rest of a short string or the place of a long one.
#[derive(Clone, Copy)]
pub struct ViewWords<M: Machine>(pub Wide<M>);

impl<M: Machine> ViewWords<M> {
    /// The string's length.
    #[inline(always)]
    pub fn len(self) -> V<M, u64> {
        self.0.low & 0xffff_ffff
    }

    /// Whether the view holds the whole string, from its fifth byte on.
    #[inline(always)]
    pub fn is_inline(self) -> V<M, bool> {
        self.len().le(12)
    }

    /// The buffer that holds a long string, and the offset in it.
    #[inline(always)]
    pub fn place(self) -> (V<M, u64>, V<M, u64>) {
        (self.0.high & 0xffff_ffff, self.0.high >> 32)
    }

    /// The same view once `earlier` buffers are listed before its own.
    #[inline(always)]
    pub fn after(self, earlier: V<M, u64>) -> Wide<M> {
        Wide { low: self.0.low, high: self.0.high + self.is_inline().select(0, earlier) }
    }
}
