//! Runs a plan's stages in turn.

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use twinarrow_column::{Column, Table};
use twinarrow_device::{Device, Result};
use twinarrow_exec::Output;
use twinarrow_functions::{Datum, Kind, Options, Scalar, SortField, lookup};

use crate::pass::{Pass, Values};
use crate::stage::{Derived, Plan, Sink, Slice, Stage};
use crate::{Expr, Scan, SortKey, Source, placement};

impl Plan<'_> {
    /// The result, which is on `device` or the host. A GPU reports bad rows when the call [ends](placement::settled).
    pub fn run(&self, device: Device) -> Result<Table> {
        let first = &self.stages[0];
        let (mut table, done) = match self.source {
            Source::Table(table) => (table.clone(), 0),
            Source::Parquet(scan) if let Some(groups) = self.stream(scan, device)? => (groups, 1),
            Source::Parquet(scan) => {
                // A mistake in the query is better found before the files are read.
                self.schema()?;
                let rows = first.input_slice().map_or(usize::MAX, |slice| slice.offset.saturating_add(slice.len));
                (scan.read(&self.columns, rows)?, 0)
            }
        };
        let mut values = Values::default();
        for (stage, device) in self.placed(device).skip(done) {
            table = placement::run(device, |device| stage.run(&table, &mut values, device))?;
        }
        Ok(table)
    }

    /// The result's schema, found by running every stage on no rows.
    pub fn schema(&self) -> Result<SchemaRef> {
        let mut table = match self.source {
            Source::Table(table) => without_rows(&table.schema().project(&self.columns)?)?,
            Source::Parquet(scan) => scan.read(&self.columns, 0)?,
        };
        let mut values = Values::default();
        for stage in &self.stages {
            table = stage.run(&table, &mut values, Device::Cpu)?.slice(0, 0);
        }
        Ok(table.schema().clone())
    }

    /// The first stage's result, if it is an aggregate that can take each batch as it is decoded.
    fn stream(&self, scan: &Scan, device: Device) -> Result<Option<Table>> {
        let Stage { derived, filters, sink: Sink::Groups { keys, calls } } = &self.stages[0] else { return Ok(None) };
        if device != Device::Cpu || !derived.is_empty() || keys.len() + calls.len() == 0 {
            return Ok(None);
        }
        let (empty, values) = (without_rows(&scan.schema().project(&self.columns)?)?, Values::default());
        let (aggregate, inputs) = Pass::new(&empty, &values).aggregate(filters, keys, calls)?;
        let Some(stream) = scan.stream(&self.columns, &inputs.names)? else { return Ok(None) };
        groups(keys, calls, aggregate.run_stream(stream.shapes(), &stream)?).map(Some)
    }
}

impl Stage {
    fn run(&self, table: &Table, values: &mut Values, device: Device) -> Result<Table> {
        for derived in &self.derived {
            let value = self.derive(derived, table, values, device)?;
            values.insert(derived.id, value);
        }
        match &self.sink {
            Sink::Rows { outputs, .. } if let Some(Slice { offset, len }) = self.input_slice() => {
                self.rows(outputs, &[], None, Pass::new(&table.slice(offset, len), values), device)
            }
            Sink::Rows { outputs, order, slice } => self.rows(outputs, order, *slice, Pass::new(table, values), device),
            Sink::Groups { keys, calls } if keys.is_empty() && calls.is_empty() => groups(&[], &[], Vec::new()),
            Sink::Groups { keys, calls } => {
                let (aggregate, inputs) = Pass::new(table, values).aggregate(&self.filters, keys, calls)?;
                groups(keys, calls, aggregate.run(&inputs.columns, inputs.rows, device)?)
            }
        }
    }

    fn rows<'a>(
        &'a self,
        outputs: &'a [Expr],
        order: &'a [SortKey],
        slice: Option<Slice>,
        pass: Pass<'a>,
        device: Device,
    ) -> Result<Table> {
        let expressions: Vec<&Expr> = outputs.iter().chain(order.iter().map(|key| &key.by)).collect();
        let (mut columns, rows) = pass.select(&self.filters, &expressions, device)?;
        let keys = columns.split_off(outputs.len());
        let table = named(outputs.iter().map(|output| output.name().to_owned()), columns, rows)?;
        let Slice { offset, len } = slice.unwrap_or(Slice { offset: 0, len: rows });
        if order.is_empty() || outputs.is_empty() {
            return Ok(table.slice(offset, len));
        }
        let indices = sort_indices(order, keys, rows, device)?.slice(offset, len);
        match call("take", &[Datum::Table(table), Datum::Column(indices)], &Options::default(), device)? {
            Output::Table(sorted) => Ok(sorted),
            _ => unreachable!("taking from a table gives a table"),
        }
    }

    fn derive(&self, derived: &Derived, table: &Table, values: &Values, device: Device) -> Result<Datum> {
        let (function, options) = derived.call.function().expect("only calls are derived");
        let filters = &self.filters[..derived.filters];
        if function.kind() == Kind::Aggregate {
            let (aggregate, inputs) =
                Pass::new(table, values).aggregate(filters, &[], std::slice::from_ref(&derived.call))?;
            return Ok(Datum::Scalar(Scalar::from_column(&aggregate.run(&inputs.columns, inputs.rows, device)?[0])?));
        }
        // A pass for each argument, since their lengths may differ.
        let column = |argument| Ok(Pass::new(table, values).select(filters, &[argument], device)?.0.remove(0));
        let arguments = derived.call.arguments().iter().map(|argument| column(argument).map(Datum::Column));
        Ok(Datum::Column(into_column(call(function.name, &arguments.collect::<Result<Vec<_>>>()?, options, device)?)))
    }
}

fn sort_indices(order: &[SortKey], keys: Vec<Column>, rows: usize, device: Device) -> Result<Column> {
    let field = |(position, key): (usize, &SortKey)| SortField {
        name: position.to_string(),
        descending: key.descending,
        nulls_first: !key.nulls_last,
    };
    let fields: Vec<SortField> = order.iter().enumerate().map(field).collect();
    let keys = named(fields.iter().map(|field| field.name.clone()), keys, rows)?;
    call("sort_indices", &[Datum::Table(keys)], &Options::default().with("sort_keys", fields), device).map(into_column)
}

fn call(name: &str, arguments: &[Datum], options: &Options, device: Device) -> Result<Output> {
    twinarrow_exec::call(lookup(name)?, arguments, options, device)
}

fn into_column(output: Output) -> Column {
    match output {
        Output::Column(column) => column,
        _ => unreachable!("a function of whole columns gives a column"),
    }
}

fn groups(keys: &[Expr], calls: &[Expr], columns: Vec<Column>) -> Result<Table> {
    let rows = columns.first().map_or(1, Column::len);
    named(keys.iter().chain(calls).map(|expr| expr.name().to_owned()), columns, rows)
}

fn named(names: impl Iterator<Item = String>, columns: Vec<Column>, rows: usize) -> Result<Table> {
    let fields = names.zip(&columns).map(|(name, column)| column.field(name));
    Table::new(Arc::new(Schema::new(fields.collect::<Vec<_>>())), columns, rows)
}

fn without_rows(schema: &Schema) -> Result<Table> {
    let columns = schema.fields().iter().map(|field| Column::from_arrow(field.data_type(), &[]));
    Table::new(Arc::new(schema.clone()), columns.collect::<Result<_>>()?, 0)
}
