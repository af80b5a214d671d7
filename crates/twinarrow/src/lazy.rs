//! Queries that are fused before they run.

use std::path::Path;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use twinarrow_plan::{Operation, Plan, Scan, Source, placement};

use crate::{Array, Device, Expr, Output, Result, Scalar, SortKey, Table};

/// A query that has not run. It can be extended and run any number of times.
#[derive(Clone)]
pub struct LazyFrame {
    source: Source,
    operations: Vec<Arc<Operation>>,
}

/// A frame and the keys to group it by.
#[derive(Clone)]
pub struct LazyGroupBy {
    frame: LazyFrame,
    keys: Vec<Expr>,
}

/// The rows of Parquet files. Each source is a file, a folder or a glob. Only the footers are read here.
pub fn scan_parquet(sources: impl IntoIterator<Item: AsRef<Path>>) -> Result<LazyFrame> {
    Ok(LazyFrame { source: Source::Parquet(Arc::new(Scan::open(sources)?)), operations: Vec::new() })
}

impl Table {
    /// A query over its rows.
    pub fn lazy(&self) -> LazyFrame {
        LazyFrame { source: Source::Table(self.0.clone()), operations: Vec::new() }
    }
}

impl LazyFrame {
    /// The rows for which `predicate` is true.
    pub fn filter(self, predicate: Expr) -> Self {
        self.then(Operation::Filter(predicate))
    }

    /// These columns alone. If all are aggregates or literals, there is one row.
    pub fn select(self, columns: impl IntoIterator<Item = Expr>) -> Self {
        self.then(Operation::Select(columns.into_iter().collect()))
    }

    /// Adds these columns, or replaces those of the same names. All are computed from the columns as they were.
    pub fn with_columns(self, columns: impl IntoIterator<Item = Expr>) -> Self {
        self.then(Operation::WithColumns(columns.into_iter().collect()))
    }

    /// Groups rows whose keys are equal.
    pub fn group_by(self, keys: impl IntoIterator<Item = Expr>) -> LazyGroupBy {
        LazyGroupBy { frame: self, keys: keys.into_iter().collect() }
    }

    /// The rows in order. Ties keep the order that they had.
    pub fn sort(self, keys: impl IntoIterator<Item: Into<SortKey>>) -> Self {
        self.then(Operation::Sort(keys.into_iter().map(Into::into).collect()))
    }

    /// Up to `len` rows from `offset`.
    pub fn slice(self, offset: usize, len: usize) -> Self {
        self.then(Operation::Slice { offset, len })
    }

    /// Up to the first `len` rows.
    pub fn limit(self, len: usize) -> Self {
        self.slice(0, len)
    }

    /// The device that it would run on now.
    pub fn device(&self) -> Result<Device> {
        placement::choose([self.source.device()])
    }

    /// Runs it. The result is on its [device](Self::device).
    pub fn collect(&self) -> Result<Table> {
        let (plan, device) = (self.plan()?, self.device()?);
        placement::settled(device, plan.run(device).and_then(|table| table.to(device))).map(Table)
    }

    /// Runs it for the value of one expression: a scalar for an aggregate, and otherwise an array.
    pub fn query(self, expr: Expr) -> Result<Output> {
        let is_scalar = expr.is_scalar();
        let frame = self.select([expr]);
        if !is_scalar {
            return Ok(Output::Array(Array(frame.collect()?.0.columns()[0].clone())));
        }
        let device = frame.device()?;
        let row = placement::settled(device, frame.plan()?.run(device))?;
        Ok(Output::Scalar(Scalar(row.columns().to_vec().into())))
    }

    /// The names and types of its result. No data is read.
    pub fn collect_schema(&self) -> Result<SchemaRef> {
        self.plan()?.schema()
    }

    /// The columns that it reads, and its fused pipelines with their devices. No data is read.
    pub fn explain(&self) -> Result<String> {
        self.plan()?.explain(self.device()?)
    }

    fn plan(&self) -> Result<Plan<'_>> {
        Plan::new(&self.source, self.operations.iter().map(Arc::as_ref))
    }

    fn then(mut self, operation: Operation) -> Self {
        self.operations.push(Arc::new(operation));
        self
    }
}

impl LazyGroupBy {
    /// A row for each group, in order of first appearance: its keys, then these expressions over aggregates.
    pub fn agg(self, aggregates: impl IntoIterator<Item = Expr>) -> LazyFrame {
        self.frame.then(Operation::GroupBy { keys: self.keys, aggregates: aggregates.into_iter().collect() })
    }
}
