//! A column's worth of lanes: values, validity and type.

use arrow_schema::DataType;
use smallvec::smallvec;

use super::{Builder, Lane, Lanes, Nested, Source};

/// The lanes that hold a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// A boolean, a number, or a decimal128 of at most 18 digits as an `i64`. A float16 is its bits as a `u16`, a
    /// decimal32 an `i32` and a decimal64 an `i64`. A day-time interval has its days in the low half of an `i64`.
    Plain(Lane),
    /// A decimal as the lanes of a [`Wide`](twinarrow_ir::Wide). A month-day-nano interval has
    /// `months | days << 32` in the first and nanoseconds in the second.
    Wide([Lane; 2]),
    /// A decimal256 as `u64`s, least significant first.
    Quad([Lane; 4]),
    /// A string as the lanes of a [`Text`](twinarrow_ir::Text). It is readable in every row, null or not.
    Text([Lane; 2]),
    /// A string view that is only being moved, and the column whose heap it points into.
    View([Lane; 2], Source),
    /// A dictionary code that is only being moved, and the column whose dictionary it indexes.
    Code(Lane, Source),
    /// A [struct](Builder::structure), or a union as a struct of its tags and members.
    Struct(Nested),
    /// A [list](Builder::list) of any kind, or a map, and its length as a `u64`.
    List(Lane, Nested),
}

impl Form {
    /// Whether it has more inside than its [`lanes`](Self::lanes).
    pub fn is_nested(self) -> bool {
        matches!(self, Self::Struct(_) | Self::List(..))
    }

    /// Its lanes, in the order that a row function takes them. A list has its length, and a struct has none.
    pub fn lanes(self) -> Lanes {
        match self {
            Self::Plain(lane) | Self::Code(lane, _) | Self::List(lane, _) => smallvec![lane],
            Self::Struct(_) => Lanes::new(),
            Self::Wide(lanes) | Self::Text(lanes) | Self::View(lanes, _) => lanes[..].into(),
            Self::Quad(lanes) => lanes.into(),
        }
    }

    /// The same form with each lane replaced. It must not be nested: see [`Builder::select_form`].
    pub fn map(self, mut replace: impl FnMut(Lane) -> Lane) -> Self {
        match self {
            Self::Plain(lane) => Self::Plain(replace(lane)),
            Self::Wide(lanes) => Self::Wide(lanes.map(replace)),
            Self::Quad(lanes) => Self::Quad(lanes.map(replace)),
            Self::Text(lanes) => Self::Text(lanes.map(replace)),
            Self::View(lanes, source) => Self::View(lanes.map(replace), source),
            Self::Code(lane, source) => Self::Code(replace(lane), source),
            Self::Struct(_) | Self::List(..) => unreachable!("only a builder can see inside {self:?}"),
        }
    }
}

/// A typed, nullable value for each row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Vector {
    /// What the values mean.
    pub data_type: DataType,
    /// The values, which are junk in null rows.
    pub form: Form,
    /// The rows that are not null.
    pub valid: Lane,
}

impl Vector {
    /// A vector of one lane.
    pub fn plain(data_type: DataType, lane: Lane, valid: Lane) -> Self {
        Self { data_type, form: Form::Plain(lane), valid }
    }
}

impl Builder {
    /// A narrow decimal in the layout that Arrow prescribes, so that exporting it copies nothing. Others are as given.
    pub fn arrow_layout(&mut self, vector: Vector) -> Vector {
        match (&vector.data_type, vector.form) {
            (DataType::Decimal128(..), Form::Plain(lane)) => Vector { form: Form::Wide(self.to_wide(lane)), ..vector },
            _ => vector,
        }
    }
}
