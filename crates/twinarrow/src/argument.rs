//! What a function can be called on.

use arrow_array::{ArrayRef, RecordBatch};

use crate::{Array, Datum, Literal, Result, Scalar, Table};

/// Resident data, arrow-rs data, or a Rust value.
pub trait Argument {
    /// Itself as the engine takes it. No data is copied.
    fn datum(&self) -> Result<Datum>;

    /// Itself beside an operator, where a Rust number takes the narrowest type that holds it.
    fn operand(&self) -> Result<Datum> {
        self.datum()
    }
}

impl<T: Argument + ?Sized> Argument for &T {
    fn datum(&self) -> Result<Datum> {
        T::datum(self)
    }

    fn operand(&self) -> Result<Datum> {
        T::operand(self)
    }
}

macro_rules! arguments {
    ($($argument:ty: |$this:ident| $datum:expr;)*) => {$(
        impl Argument for $argument {
            #[inline]
            fn datum(&self) -> Result<Datum> {
                let $this = self;
                Ok($datum)
            }
        }
    )*};
}

arguments! {
    Array: |array| Datum::Column(array.0.clone());
    Table: |table| Datum::Table(table.0.clone());
    Scalar: |scalar| Datum::Scalar(scalar.get()?);
    Literal: |literal| Datum::Scalar(literal.clone());
    ArrayRef: |array| Datum::Column(Array::on_host(array.data_type(), std::slice::from_ref(array))?.0);
    RecordBatch: |batch| Datum::Table(Table::on_host(batch.schema(), std::slice::from_ref(batch))?.0);
    str: |text| Datum::Scalar(text.into());
}

macro_rules! values {
    ($($value:ty),*) => {$(
        impl Argument for $value {
            fn datum(&self) -> Result<Datum> {
                Ok(Datum::Scalar((*self).into()))
            }

            fn operand(&self) -> Result<Datum> {
                Ok(Datum::Weak((*self).into()))
            }
        }
    )*};
}

values!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);
