//! Queries and tables in forms that can be stored, and that every later release reads.

use crate::{LazyFrame, Query, Reading, Result, Table, Writing};

impl LazyFrame {
    /// The query as JSON, with its tables embedded and with no credentials.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use twinarrow::{Array, LazyFrame, Table, col};
    /// let x = Array::new(Arc::new(arrow_array::Int64Array::from(vec![1, 2, 3])))?;
    /// let plan = Table::from_arrays([("x", x)])?.lazy().filter(col("x").gt(1)).serialize()?;
    /// assert_eq!(LazyFrame::deserialize(&plan)?.collect()?.num_rows(), 2);
    /// # Ok::<(), twinarrow::Error>(())
    /// ```
    pub fn serialize(&self) -> Result<String> {
        self.serialize_with(&Writing::default())
    }

    /// [`serialize`](Self::serialize) with named inputs, or with credentials.
    pub fn serialize_with(&self, writing: &Writing) -> Result<String> {
        self.query.serialize(self.is_optimised, writing)
    }

    /// The query that [`serialize`](Self::serialize) wrote. The files that it scans are opened here.
    pub fn deserialize(plan: &str) -> Result<Self> {
        Self::deserialize_with(plan, &Reading::default())
    }

    /// [`deserialize`](Self::deserialize) with named inputs, or with storage options.
    pub fn deserialize_with(plan: &str, reading: &Reading) -> Result<Self> {
        Query::deserialize(plan, reading).map(|(query, is_optimised)| Self { query, is_optimised })
    }

    /// The tables that it scans, each once.
    pub fn tables(&self) -> Result<Vec<Table>> {
        Ok(self.query.tables()?.into_iter().map(Table).collect())
    }
}

impl From<LazyFrame> for Query {
    fn from(frame: LazyFrame) -> Self {
        frame.query
    }
}

impl From<Query> for LazyFrame {
    fn from(query: Query) -> Self {
        Self { query, is_optimised: true }
    }
}

impl Table {
    /// Its rows as an Arrow IPC stream, uncompressed.
    pub fn to_ipc(&self) -> Result<Vec<u8>> {
        twinarrow_plan::to_ipc(&self.0)
    }

    /// The inverse of [`to_ipc`](Self::to_ipc), on the CPU. Every value is validated.
    pub fn from_ipc(bytes: &[u8]) -> Result<Self> {
        twinarrow_plan::from_ipc(bytes).map(Self)
    }
}
