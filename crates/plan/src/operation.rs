//! Plans as users write them: a source, then operations.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use twinarrow_column::Table;
use twinarrow_device::Device;

use crate::{Expr, Scan};

/// Where a plan's rows come from.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum Source {
    Table(Table),
    Parquet(Arc<Scan>),
}

impl Source {
    /// The names and types of its columns.
    pub fn schema(&self) -> &SchemaRef {
        match self {
            Self::Table(table) => table.schema(),
            Self::Parquet(scan) => scan.schema(),
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Table(table) => table.rows(),
            Self::Parquet(scan) => scan.rows(),
        }
    }

    /// Where the rows are.
    pub fn device(&self) -> Device {
        match self {
            Self::Table(table) => table.device(),
            Self::Parquet(_) => Device::Cpu,
        }
    }
}

/// One step from a table to another. Each means what Polars' method of the same name does.
#[allow(missing_docs)]
pub enum Operation {
    Filter(Expr),
    Select(Vec<Expr>),
    WithColumns(Vec<Expr>),
    GroupBy { keys: Vec<Expr>, aggregates: Vec<Expr> },
    Sort(Vec<SortKey>),
    Slice { offset: usize, len: usize },
}

/// What to sort by. An expression alone sorts ascending with nulls first, as in Polars.
#[derive(Clone, Debug)]
pub struct SortKey {
    /// The values to compare.
    pub by: Expr,
    /// Whether the greatest comes first.
    pub descending: bool,
    /// Whether nulls come after the values, in either direction.
    pub nulls_last: bool,
}

impl From<Expr> for SortKey {
    fn from(by: Expr) -> Self {
        Self { by, descending: false, nulls_last: false }
    }
}
