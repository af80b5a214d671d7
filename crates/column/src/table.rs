//! Named columns of one length on one device.

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use twinarrow_device::{Device, Error, Result};

use crate::Column;

/// Named columns of one length on one device. Cloning and slicing copy no data.
#[derive(Clone, Debug)]
pub struct Table {
    schema: SchemaRef,
    columns: Vec<Column>,
    rows: usize,
}

impl Table {
    /// A table of `rows` rows, which counts even where there are no columns.
    pub fn new(schema: SchemaRef, columns: Vec<Column>, rows: usize) -> Result<Self> {
        if schema.fields().len() != columns.len() {
            let (fields, columns) = (schema.fields().len(), columns.len());
            return Err(Error::Invalid(format!("the schema has {fields} fields but there are {columns} columns")));
        }
        for (field, column) in schema.fields().iter().zip(&columns) {
            let name = field.name();
            if column.len() != rows {
                let len = column.len();
                return Err(Error::Invalid(format!("column '{name}' has length {len} but the table has {rows} rows")));
            }
            if column.data_type() != field.data_type() {
                let (found, declared) = (column.data_type(), field.data_type());
                return Err(Error::Type(format!("column '{name}' has type {found} but its field has {declared}")));
            }
            if column.device() != columns[0].device() {
                let (here, there) = (column.device(), columns[0].device());
                return Err(Error::Invalid(format!("column '{name}' is on {here} but the table is on {there}")));
            }
        }
        let columns = columns.into_iter().zip(schema.fields()).map(|(column, field)| column.with_label(Some(field)));
        Ok(Self { columns: columns.collect(), schema, rows })
    }

    /// A table of nullable fields.
    pub fn from_columns<N: Into<String>>(named: impl IntoIterator<Item = (N, Column)>) -> Result<Self> {
        let field = |(name, column): (N, Column)| (column.field(name), column);
        let (fields, columns): (Vec<_>, Vec<_>) = named.into_iter().map(field).unzip();
        let rows = columns.first().map_or(0, Column::len);
        Self::new(Arc::new(Schema::new(fields)), columns, rows)
    }

    /// The columns' names and types.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The columns, in the schema's order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Where the columns are.
    pub fn device(&self) -> Device {
        self.columns.first().map_or(Device::Cpu, Column::device)
    }

    /// The column with this name.
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[Self::position(&self.schema, name)?])
    }

    /// The place in `schema` of the one field with this name.
    pub fn position(schema: &Schema, name: &str) -> Result<usize> {
        let names = || schema.fields().iter().map(|field| field.name().as_str());
        let mut matches = names().enumerate().filter(|(_, candidate)| *candidate == name);
        match (matches.next(), matches.next()) {
            (Some((position, _)), None) => Ok(position),
            (Some(_), Some(_)) => Err(Error::Key(format!("several columns are named '{name}'"))),
            (None, _) => {
                let known = names().collect::<Vec<_>>().join(", ");
                Err(Error::Key(format!("no column is named '{name}'; the columns are: {known}")))
            }
        }
    }

    /// Up to `len` rows from `offset`.
    pub fn slice(&self, offset: usize, len: usize) -> Self {
        let columns = self.columns.iter().map(|column| column.slice(offset, len)).collect();
        Self { schema: self.schema.clone(), columns, rows: self.rows.saturating_sub(offset).min(len) }
    }

    /// This table on `device`. Nothing is copied if it is there already.
    pub fn to(&self, device: Device) -> Result<Self> {
        let columns = Column::all_to(self.columns.iter(), device)?;
        Ok(Self { schema: self.schema.clone(), columns, rows: self.rows })
    }
}
