//! Sorts of stored rows, and columns of row numbers.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::Type;
use twinarrow_kernels::sort::{self, FloatOrder, SortKey};
use twinarrow_kernels::{Builder, Lane, Memo, Projection, Vector};

use super::Rows;
use super::flow::Pending;
use super::rows::field;
use super::rows::scratch::{PART, POSITION};
use crate::Expr;
use crate::logical::{Id, Ordering};

#[derive(Clone)]
pub(super) struct Order {
    pub keys: Vec<Ordering>,
    pub floats: FloatOrder,
}

impl Order {
    /// Polars' order, in which NaN is above every number.
    pub fn lazy(keys: &[Ordering]) -> Self {
        Self { keys: keys.to_vec(), floats: FloatOrder::NanGreatest }
    }

    /// The same, with ties in ascending order of one more column.
    pub fn then_by(&self, column: Id) -> Self {
        let last = Ordering { column, descending: false, nulls_last: true };
        Self { keys: self.keys.iter().cloned().chain([last]).collect(), floats: self.floats }
    }

    pub fn columns(&self) -> Vec<Id> {
        self.keys.iter().map(|key| key.column).collect()
    }

    pub fn indices(&self, rows: &Rows, device: Device) -> Result<Column> {
        sort::sort_indices(&self.keys_of(rows), device)
    }

    /// The columns `kept` of all the rows in order, or of the first `limit`.
    pub fn sorted(&self, rows: &Rows, limit: Option<usize>, kept: &[Id], device: Device) -> Result<Rows> {
        match (&self.keys[..], limit.filter(|&limit| limit < rows.len)) {
            _ if kept.is_empty() => Ok(rows.slice(0, limit.unwrap_or(rows.len))),
            (_, Some(limit)) => rows.take(kept, &sort::top_k(&self.keys_of(rows), limit, device)?),
            ([only], None) if kept == [only.column] => {
                Ok(Rows::new([only.column], [sort::sort_values(&self.keys_of(rows)[0], device)?], rows.len))
            }
            (_, None) => rows.take(kept, &self.indices(rows, device)?),
        }
    }

    fn keys_of(&self, rows: &Rows) -> Vec<SortKey> {
        let key = |&Ordering { column, descending, nulls_last }| SortKey {
            column: rows[column].clone(),
            descending,
            nulls_first: !nulls_last,
            floats: self.floats,
        };
        self.keys.iter().map(key).collect()
    }
}

/// As `int64`s.
pub(super) fn row_numbers(rows: Range<usize>, device: Device) -> Result<Column> {
    static PREPARED: Memo<Projection> = Memo::new();
    let projection = PREPARED.get(&(), || {
        let mut builder = Builder::new([]);
        let numbers = Vector::plain(DataType::Int64, builder.row().reinterpret(Type::I64), Lane::TRUE);
        Ok(Projection::new(builder, vec![numbers]))
    })?;
    let mut from_zero = projection.run(&[], rows.len(), device)?;
    if rows.start == 0 {
        return Ok(from_zero.remove(0));
    }
    let shifted = Pending::computing(POSITION, field(PART) + Expr::typed(rows.start as i64));
    Ok(shifted.select(&Rows::new([PART], from_zero, rows.len()), &[POSITION], device)?.0.remove(0))
}

/// The values of a column of row numbers.
pub(super) fn integers(column: &Column) -> Result<arrow_buffer::ScalarBuffer<u64>> {
    Ok(column.with_type(DataType::UInt64).to_single_array()?.as_primitive::<UInt64Type>().values().clone())
}

pub(super) fn column_of(values: impl Array + 'static) -> Result<Column> {
    Column::from_arrow(&values.data_type().clone(), &[Arc::new(values) as ArrayRef])
}
