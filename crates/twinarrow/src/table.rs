//! Named columns on a device.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use twinarrow_column::Column;
use twinarrow_functions::sort_column;
use twinarrow_kernels::{selection, sort};
use twinarrow_plan::{placement, sort_table};

use crate::sorting::Sorting;
use crate::{Argument, Array, Device, Error, Explode, Keep, Options, Result, SortField, call, call_with, col};

/// Immutable named columns of one length on one device. Cloning and slicing copy no data.
#[derive(Clone, Debug)]
pub struct Table(pub(crate) twinarrow_column::Table);

impl Table {
    /// `batch` on the named device, or on the CPU with no copy.
    pub fn new(batch: RecordBatch) -> Result<Self> {
        Self::on_host(batch.schema(), &[batch])?.placed()
    }

    /// The rows of `batches`, on the CPU and with no copy.
    pub fn on_host(schema: SchemaRef, batches: &[RecordBatch]) -> Result<Self> {
        if let Some(batch) = batches.iter().find(|batch| batch.num_columns() != schema.fields().len()) {
            let (found, wanted) = (batch.num_columns(), schema.fields().len());
            return Err(Error::Invalid(format!("a batch has {found} columns but the schema has {wanted}")));
        }
        let column = |(position, field): (usize, &Arc<Field>)| {
            let chunks: Vec<ArrayRef> = batches.iter().map(|batch| batch.column(position).clone()).collect();
            Column::from_arrow(field.data_type(), &chunks)
        };
        let columns = schema.fields().iter().enumerate().map(column).collect::<Result<_>>()?;
        twinarrow_column::Table::new(schema, columns, batches.iter().map(RecordBatch::num_rows).sum()).map(Self)
    }

    /// A table of arrays. If any is on a GPU, the others are copied there.
    pub fn from_arrays<N: Into<String>>(named: impl IntoIterator<Item = (N, Array)>) -> Result<Self> {
        let named: Vec<(N, Array)> = named.into_iter().collect();
        let gpu = named.iter().map(|(_, array)| array.device()).find(|device| *device != Device::Cpu);
        let moved = named.into_iter().map(|(name, array)| Ok((name, array.to(gpu.unwrap_or(Device::Cpu))?.0)));
        twinarrow_column::Table::from_columns(moved.collect::<Result<Vec<_>>>()?).map(Self)
    }

    /// The rows of each table in turn. They must have the same names and types. On the CPU nothing is copied.
    pub fn concat(tables: &[Self]) -> Result<Self> {
        let device = placement::choose(tables.iter().map(Self::device))?;
        let tables = tables.iter().map(|table| table.0.to(device)).collect::<Result<Vec<_>>>()?;
        placement::settled(device, selection::concat_tables(&tables, device).map_err(as_invalid)).map(Self)
    }

    /// This table where work on it would run: on its GPU, or else on the named device.
    pub fn placed(&self) -> Result<Self> {
        self.to(placement::choose([self.device()])?)
    }

    /// This table on `device`. Nothing is copied if it is there already.
    pub fn to(&self, device: Device) -> Result<Self> {
        placement::settled(device, self.0.to(device)).map(Self)
    }

    /// Where its columns are.
    pub fn device(&self) -> Device {
        self.0.device()
    }

    /// The columns' names and types.
    pub fn schema(&self) -> &SchemaRef {
        self.0.schema()
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.0.rows()
    }

    /// The columns, in the schema's order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = Array> + use<'_> {
        self.0.columns().iter().cloned().map(Array)
    }

    /// The column with this name.
    pub fn column(&self, name: &str) -> Result<Array> {
        self.0.column(name).cloned().map(Array)
    }

    /// The columns with these names, in this order.
    pub fn select(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let positions = names.into_iter().map(|name| twinarrow_column::Table::position(self.schema(), name.as_ref()));
        let positions = positions.collect::<Result<Vec<_>>>()?;
        let columns = positions.iter().map(|&position| self.0.columns()[position].clone()).collect();
        twinarrow_column::Table::new(Arc::new(self.schema().project(&positions)?), columns, self.num_rows()).map(Self)
    }

    /// Up to `len` rows from `offset`.
    pub fn slice(&self, offset: usize, len: usize) -> Self {
        Self(self.0.slice(offset, len))
    }

    /// The rows where `mask` is true.
    pub fn filter(&self, mask: impl Argument) -> Result<Self> {
        call("filter", &[self, &mask])?.into_table()
    }

    /// The rows at `indices`.
    pub fn take(&self, indices: impl Argument) -> Result<Self> {
        call("take", &[self, &indices])?.into_table()
    }

    /// The rows in order. Ties keep the order that they had.
    pub fn sort_by(&self, keys: Vec<SortField>) -> Result<Self> {
        let columns = || {
            // The call that checks the keys.
            self.slice(0, 0).sort_at_once(&keys)?;
            keys.iter().map(|key| Ok(sort_key(key, sort_column(&self.0, &key.name)?))).collect()
        };
        let (device, sorting) = (placement::choose([self.device()])?, Sorting { table: self, keys: &keys });
        sort_table(&self.0, columns, device, || Ok(sorting.result_on(device)?.0)).map(Self)
    }

    pub(crate) fn sort_at_once(&self, keys: &[SortField]) -> Result<Self> {
        let table = self.placed()?;
        if let ([key], [column]) = (keys, table.0.columns())
            && key.name == *table.schema().field(0).name()
        {
            // The keys are all there is to move, so no row needs to be looked up.
            let key = sort_key(key, column.clone());
            let sorted = placement::run(table.device(), |device| sort::sort_values(&key, device)?.to(table.device()));
            let sorted = placement::settled(table.device(), sorted)?;
            return twinarrow_column::Table::new(table.schema().clone(), vec![sorted], table.num_rows()).map(Self);
        }
        table.take(
            call_with("sort_indices", &[&table], &Options::default().with("sort_keys", keys.to_vec()))?.into_array()?,
        )
    }

    /// Drops the repeats among rows that are equal in these columns, or else in all. The rest keep their order.
    pub fn unique(&self, subset: Option<&[&str]>, keep: Keep) -> Result<Self> {
        self.lazy().unique(subset.map(|names| names.iter().copied().map(col).collect()), keep).collect()
    }

    /// A row for each item of these list columns, whose lengths must agree.
    pub fn explode(&self, names: impl IntoIterator<Item: Into<String>>, options: Explode) -> Result<Self> {
        self.lazy().explode(names, options).collect()
    }

    /// The same table, whose columns of strings have the type `Utf8View`, less its metadata. Nothing is copied.
    pub fn with_string_views(&self) -> Result<Self> {
        let viewed = |(field, column): (&FieldRef, &Column)| {
            let column =
                if column.data_type().is_string() { column.with_type(DataType::Utf8View) } else { column.clone() };
            (field.name().clone(), column)
        };
        twinarrow_column::Table::from_columns(self.schema().fields().iter().zip(self.0.columns()).map(viewed)).map(Self)
    }

    /// The rows as host batches, cut wherever a column's chunk ends. On the CPU nothing is copied.
    pub fn to_batches(&self) -> Result<Vec<RecordBatch>> {
        twinarrow_plan::record_batches(&self.0)
    }

    /// The rows as one host batch. Several chunks are copied together.
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        let columns = self.columns().map(|column| column.to_arrow()).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.num_rows()));
        Ok(RecordBatch::try_new_with_options(self.schema().clone(), columns, &options)?)
    }

    /// A null index or mask can put nulls in a field that was declared to have none.
    pub(crate) fn admitting_nulls(table: twinarrow_column::Table) -> Result<Self> {
        let columns = || table.schema().fields().iter().zip(table.columns());
        if columns().all(|(field, column)| field.is_nullable() || !column.is_nullable()) {
            return Ok(Self(table));
        }
        let fields = columns()
            .map(|(field, column)| Field::clone(field).with_nullable(field.is_nullable() || column.is_nullable()));
        let schema = Schema::new_with_metadata(fields.collect::<Vec<_>>(), table.schema().metadata().clone());
        twinarrow_column::Table::new(Arc::new(schema), table.columns().to_vec(), table.rows()).map(Self)
    }
}

impl From<twinarrow_column::Table> for Table {
    fn from(table: twinarrow_column::Table) -> Self {
        Self(table)
    }
}

fn sort_key(&SortField { descending, nulls_first, .. }: &SortField, column: Column) -> sort::SortKey {
    sort::SortKey { descending, nulls_first, ..sort::SortKey::ascending(column) }
}

/// pyarrow has one class of error for tables that do not fit each other.
pub(crate) fn as_invalid(error: Error) -> Error {
    match error {
        Error::Key(cause) | Error::Type(cause) => Error::Invalid(cause),
        other => other,
    }
}
