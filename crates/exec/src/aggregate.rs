//! Filters, groups and reduces rows, in one pass.
#![allow(unused)]

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_functions::{Function, Options};

use crate::{Graph, NodeId};

/// An aggregate function of expressions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AggregateCall {
    /// The function. It yields a column for each of its [`fields`](Function::fields), or one if it has none.
    pub function: &'static Function,
    /// What it reduces.
    pub arguments: Vec<NodeId>,
    /// Its options.
    pub options: Options,
}

/// The keys and then the aggregates of each group, in order of first appearance. With no keys there is one row.
///
/// `run_stream(&self, shapes: &[Shape], stream: &dyn Stream) -> Result<Vec<Column>>` follows the kernels' `Stream`.
#[derive(Clone, Debug, Default, Hash)]
pub struct Aggregate {
    /// The expressions.
    pub graph: Graph,
    /// As for a [`Select`](crate::Select).
    pub filters: Vec<NodeId>,
    /// What to group by.
    pub keys: Vec<NodeId>,
    /// What to compute for each group.
    pub calls: Vec<AggregateCall>,
}

impl Aggregate {
    /// The types of the result over inputs of these types.
    pub fn data_types(&self, inputs: &[DataType]) -> Result<Vec<DataType>> {
        todo!()
    }

    /// The result over inputs of `rows` rows. With no keys it may be on the host.
    pub fn run(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Vec<Column>> {
        todo!()
    }

    /// [`run`](Self::run) without waiting for the device.
    pub fn start(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Answer> {
        todo!()
    }
}

/// Columns that a device may still be computing.
#[derive(Clone)]
pub struct Answer(Vec<Column>);

impl Answer {
    /// The columns' types, without waiting.
    pub fn data_types(&self) -> Vec<DataType> {
        todo!()
    }

    /// Waits for the columns.
    pub fn get(&self) -> Result<&[Column]> {
        Ok(&self.0)
    }
}

impl From<Vec<Column>> for Answer {
    fn from(columns: Vec<Column>) -> Self {
        Self(columns)
    }
}
