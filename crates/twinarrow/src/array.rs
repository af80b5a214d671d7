//! A column on a device.

use std::ops;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, FieldRef};
use twinarrow_column::{Chunk, Column, Storage};
use twinarrow_plan::placement;

use crate::{
    Argument, Decimals, Device, Error, Literal, Options, Result, Value, apply, call, call_with, cast_options, lookup,
};

/// An immutable column on some device. Cloning and slicing copy no data.
///
/// Operators on references are checked, so they give a [`Result`].
#[derive(Clone, Debug)]
pub struct Array(pub(crate) Column);

impl Array {
    /// `array` on the named device, or on the CPU with no copy.
    pub fn new(array: ArrayRef) -> Result<Self> {
        Self::on_host(array.data_type(), std::slice::from_ref(&array))?.placed()
    }

    /// The rows of `chunks`, on the CPU and with no copy.
    pub fn on_host(data_type: &DataType, chunks: &[ArrayRef]) -> Result<Self> {
        Column::from_arrow(data_type, chunks).map(Self)
    }

    /// The same rows as the extension type or ordered dictionary that `field` describes, if it describes one.
    pub fn described_by(self, field: &FieldRef) -> Self {
        let fits = field.data_type() == self.data_type();
        Self(self.0.with_label(fits.then_some(field)))
    }

    /// A field with no name for its type, with the metadata of an extension type.
    pub fn field(&self) -> Field {
        self.0.field("")
    }

    /// This array where work on it would run: on its GPU, or else on the named device.
    pub fn placed(&self) -> Result<Self> {
        self.to(placement::choose([self.device()])?)
    }

    /// This array on `device`. Nothing is copied if it is there already.
    pub fn to(&self, device: Device) -> Result<Self> {
        placement::settled(device, self.0.to(device)).map(Self)
    }

    /// Where its values are.
    pub fn device(&self) -> Device {
        self.0.device()
    }

    /// What its values mean.
    pub fn data_type(&self) -> &DataType {
        self.0.data_type()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The number of nulls. As in Arrow, those among a dictionary's values do not count.
    pub fn null_count(&self) -> Result<usize> {
        if let Some(known) = self.0.known_null_count() {
            return Ok(known);
        }
        let bits = |chunk: &Chunk| {
            let validity = chunk.validity.as_ref()?;
            Some(Chunk { offset: validity.offset, ..Chunk::new(chunk.len, validity.buffer.clone()) })
        };
        let valid = Self(Column::new(DataType::Boolean, Storage::Bits, self.0.chunks().iter().filter_map(bits), None));
        match call("sum", &[&valid])?.into_scalar()?.get()?.value() {
            Some(&Value::Integer(count)) => Ok(valid.len() - count as usize),
            _ => Ok(0),
        }
    }

    /// The value in a row.
    pub fn value(&self, row: usize) -> Result<Literal> {
        if row >= self.len() {
            return Err(Error::Index(format!("row {row} is out of bounds for length {}", self.len())));
        }
        Literal::from_column(&self.0.slice(row, 1))
    }

    /// Up to `len` rows from `offset`.
    pub fn slice(&self, offset: usize, len: usize) -> Self {
        Self(self.0.slice(offset, len))
    }

    /// The rows where `mask` is true.
    pub fn filter(&self, mask: impl Argument) -> Result<Self> {
        call("filter", &[self, &mask])?.into_array()
    }

    /// The rows at `indices`.
    pub fn take(&self, indices: impl Argument) -> Result<Self> {
        call("take", &[self, &indices])?.into_array()
    }

    /// The values as another type. A safe cast is an error where it would change a value.
    pub fn cast(&self, target: DataType, safe: bool) -> Result<Self> {
        call_with("cast", &[self], &cast_options(target, safe))?.into_array()
    }

    /// The rows as one host array. Several chunks are copied together.
    pub fn to_arrow(&self) -> Result<ArrayRef> {
        self.0.to_single_array()
    }

    /// The rows as host arrays, at least one. On the CPU nothing is copied.
    pub fn to_chunks(&self) -> Result<Vec<ArrayRef>> {
        self.0.to_arrow()
    }
}

impl From<Column> for Array {
    fn from(column: Column) -> Self {
        Self(column)
    }
}

impl From<Array> for Column {
    fn from(array: Array) -> Self {
        array.0
    }
}

macro_rules! operators {
    ($($operator:ident $(<$other_type:ident>)?::$method:ident($($other:ident)?) => $function:literal;)*) => {$(
        impl$(<$other_type: Argument>)? ops::$operator$(<$other_type>)? for &Array {
            type Output = Result<Array>;

            fn $method(self $(, $other: T)?) -> Result<Array> {
                let arguments = [self.datum()? $(, $other.operand()?)?];
                apply(lookup($function)?, &arguments, &Options::default(), Decimals::Capped)?.into_array()
            }
        }
    )*};
}

twinarrow_plan::for_each_operator!(operators);
