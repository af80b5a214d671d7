//! Queries that are optimised and fused before they run.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use twinarrow_plan::{Batches, Operation, Plan, Query, Scan, Slice, Source, placement};

use crate::{
    Array, AsofOptions, ConcatOptions, Device, Explode, Expr, JoinKind, JoinOptions, Keep, Output, Profile, Result,
    Scalar, SortKey, Table,
};

/// A query that has not run. It can be extended and run any number of times.
///
/// Cloning shares it, and a frame that a query reads twice is computed once.
#[derive(Clone)]
pub struct LazyFrame {
    pub(crate) query: Query,
    pub(crate) is_optimised: bool,
}

/// A frame and the keys to group it by.
#[derive(Clone)]
pub struct LazyGroupBy {
    frame: LazyFrame,
    keys: Vec<Expr>,
}

/// The rows of each frame in turn.
pub fn concat(frames: impl IntoIterator<Item = LazyFrame>, options: ConcatOptions) -> LazyFrame {
    LazyFrame::new(Operation::Concat(options), frames)
}

impl Table {
    /// A query over its rows.
    pub fn lazy(&self) -> LazyFrame {
        LazyFrame::new(Operation::Scan(Source::Table(self.0.clone())), [])
    }
}

/// Building.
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

    /// The other columns. If `strict`, an unknown name is an error.
    pub fn drop(self, names: impl IntoIterator<Item: Into<String>>, strict: bool) -> Self {
        self.then(Operation::Drop { names: strings(names), strict })
    }

    /// Gives columns new names, all at once. If `strict`, an unknown name is an error.
    pub fn rename<N: Into<String>>(self, names: impl IntoIterator<Item = (N, N)>, strict: bool) -> Self {
        self.then(Operation::Rename {
            names: names.into_iter().map(|(old, new)| (old.into(), new.into())).collect(),
            strict,
        })
    }

    /// The rows with no null in `subset`, or else in any column.
    pub fn drop_nulls(self, subset: Option<Vec<Expr>>) -> Self {
        self.then(Operation::DropNulls { subset })
    }

    /// Adds a first column that counts the rows from `offset`.
    pub fn with_row_index(self, name: impl Into<String>, offset: i64) -> Self {
        self.then(Operation::WithRowIndex { name: name.into(), offset })
    }

    /// Groups rows whose keys are equal.
    pub fn group_by(self, keys: impl IntoIterator<Item = Expr>) -> LazyGroupBy {
        LazyGroupBy { frame: self, keys: keys.into_iter().collect() }
    }

    /// The rows in order, with NaN above every number. Ties keep the order that they had.
    pub fn sort(self, keys: impl IntoIterator<Item: Into<SortKey>>) -> Self {
        self.then(Operation::Sort(keys.into_iter().map(Into::into).collect()))
    }

    /// The `k` rows with the greatest keys, in order. Nulls come last, and of rows that tie, the first.
    pub fn top_k(self, k: usize, by: impl IntoIterator<Item = Expr>) -> Self {
        self.sort(by.into_iter().map(|by| SortKey { by, descending: true, nulls_last: true })).limit(k)
    }

    /// Up to `len` rows from `offset`.
    pub fn slice(self, offset: usize, len: usize) -> Self {
        self.then(Operation::Slice(Slice { offset, from_end: false, len }))
    }

    /// Up to `len` rows from `offset` rows before the end.
    pub fn slice_from_end(self, offset: usize, len: usize) -> Self {
        self.then(Operation::Slice(Slice { offset, from_end: true, len }))
    }

    /// Up to the first `len` rows.
    pub fn limit(self, len: usize) -> Self {
        self.slice(0, len)
    }

    /// Up to the last `len` rows.
    pub fn tail(self, len: usize) -> Self {
        self.slice_from_end(len, len)
    }

    /// Drops the repeats among rows that are equal in `subset`, or else in every column. The rest keep their order.
    pub fn unique(self, subset: Option<Vec<Expr>>, keep: Keep) -> Self {
        self.then(Operation::Unique { subset, keep })
    }

    /// A row for each item of these list columns, whose lengths must agree.
    pub fn explode(self, names: impl IntoIterator<Item: Into<String>>, options: Explode) -> Self {
        self.then(Operation::Explode { names: strings(names), options })
    }

    /// The pairs of rows that match, with this frame's columns first.
    pub fn join(self, right: Self, options: JoinOptions) -> Self {
        Self::new(Operation::Join(Box::new(options)), [self, right])
    }

    /// The pairs of rows for which `predicate` is true. A right column whose name is taken ends in `_right`.
    pub fn join_where(self, right: Self, predicate: Expr) -> Self {
        self.join(right, JoinOptions { predicate: Some(predicate), ..JoinOptions::new(JoinKind::Inner, []) })
    }

    /// Each row, with the nearest row of `right` or with nulls.
    pub fn join_asof(self, right: Self, options: AsofOptions) -> Self {
        Self::new(Operation::JoinAsof(Box::new(options)), [self, right])
    }

    /// Turns the optimiser on or off, for this frame and those made from it. Only the order of a join's rows can differ.
    pub fn optimised(self, is_optimised: bool) -> Self {
        Self { is_optimised, ..self }
    }

    pub(crate) fn scanning(scan: Scan) -> Self {
        Self::new(Operation::Scan(Source::Files(Arc::new(scan))), [])
    }

    fn new(operation: Operation, inputs: impl IntoIterator<Item = Self>) -> Self {
        let mut is_optimised = true;
        let inputs =
            inputs.into_iter().inspect(|input| is_optimised &= input.is_optimised).map(|input| input.query).collect();
        Self { query: Query::new(operation, inputs), is_optimised }
    }

    fn then(self, operation: Operation) -> Self {
        Self::new(operation, [self])
    }
}

/// Running.
impl LazyFrame {
    /// The device that it would run on now.
    pub fn device(&self) -> Result<Device> {
        placement::choose([self.query.device()])
    }

    /// Runs it. The result is on its [device](Self::device), unless it is too large for that or the memory limit.
    pub fn collect(&self) -> Result<Table> {
        self.result_of(&self.plan()?)
    }

    /// Runs it, and tells what each step did. Each waits for its device, so the whole can be a little slower.
    pub fn profile(&self) -> Result<(Table, Profile)> {
        let plan = self.plan()?;
        plan.profile(|| self.result_of(&plan))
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
        Plan::new(&self.query, false)?.schema()
    }

    /// The columns that it reads, and its fused pipelines with their devices. No more than a sample is read.
    pub fn explain(&self) -> Result<String> {
        self.plan()?.explain(self.device()?)
    }

    pub(crate) fn batches(&self) -> Result<Batches> {
        self.plan()?.batches(self.device()?)
    }

    fn result_of(&self, plan: &Plan) -> Result<Table> {
        let device = self.device()?;
        placement::settled(device, plan.collect(device)).map(Table)
    }

    fn plan(&self) -> Result<Plan> {
        Plan::new(&self.query, self.is_optimised)
    }
}

impl LazyGroupBy {
    /// A row for each group, in order of first appearance: its keys, then these expressions over aggregates.
    pub fn agg(self, aggregates: impl IntoIterator<Item = Expr>) -> LazyFrame {
        self.frame.then(Operation::GroupBy { keys: self.keys, aggregates: aggregates.into_iter().collect() })
    }
}

fn strings(names: impl IntoIterator<Item: Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}
