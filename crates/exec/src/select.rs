//! Filters rows and computes columns, in one pass.
#![allow(unused)]

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};

use crate::{Graph, NodeId};

/// `outputs` for the rows that pass every filter.
#[derive(Clone, Debug, Default, Hash)]
pub struct Select {
    /// The expressions.
    pub graph: Graph,
    /// Booleans, applied in turn: a later one cannot fail on a row that an earlier one drops. A null drops its row.
    pub filters: Vec<NodeId>,
    /// The columns to return.
    pub outputs: Vec<NodeId>,
}

impl Select {
    /// The types of the outputs over inputs of these types.
    pub fn data_types(&self, inputs: &[DataType]) -> Result<Vec<DataType>> {
        todo!()
    }

    /// The outputs over inputs of `rows` rows.
    pub fn run(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Vec<Column>> {
        todo!()
    }
}
