//! A few rows of a source, on the host. Which they are depends on its length alone, so not on a device or on chunks.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef, UInt64Array};
use arrow_buffer::BooleanBuffer;
use arrow_cast::cast;
use arrow_schema::DataType;
use foldhash::HashMap;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_exec::Select;
use twinarrow_functions::Options;
use twinarrow_kernels::{Projection, Source as Input, stress};

use crate::catalog::decoded;
use crate::logical::Id;
use crate::lower::Lowering;
use crate::scan::likely::{counts, fraction};
use crate::{Expr, Source};

/// Rows are taken two at a time, which costs no more and shows runs of equal values.
const PAIRS: usize = 512;

pub(super) struct Sample {
    /// Those that could be sampled.
    columns: HashMap<Id, Column>,
    len: usize,
    source_rows: usize,
    /// Whether its values are the source's own, and not made up from statistics.
    is_real: bool,
}

impl Sample {
    /// `columns` have their positions in the source.
    pub fn new(source: &Source, columns: &[(Id, usize)]) -> Result<Self> {
        let (rows, mut sampled) = (positions(source.rows()), Vec::new());
        let is_flat = |&&(_, at): &&(Id, usize)| !decoded(source.schema().field(at).data_type()).is_nested();
        let (len, columns) = (rows.len(), columns.iter().filter(is_flat));
        let column = |values: ArrayRef| Column::from_arrow(values.data_type(), std::slice::from_ref(&values));
        match source {
            Source::Table(table) => {
                let rows = column(Arc::new(UInt64Array::from(rows)))?.to(table.device())?;
                for &(id, position) in columns {
                    sampled.push((id, copied(&table.columns()[position], &rows)?));
                }
            }
            Source::Files(scan) => {
                for (id, values) in columns.filter_map(|&(id, at)| Some((id, scan.likely_values(at, &rows)?))) {
                    sampled.push((id, column(values)?));
                }
            }
        }
        let columns = sampled.into_iter().map(|(id, values)| Ok((id, values.to(Device::Cpu)?)));
        let is_real = matches!(source, Source::Table(_));
        Ok(Self { columns: columns.collect::<Result<_>>()?, len, source_rows: source.rows(), is_real })
    }

    /// The rows for which a predicate is true, if it has the columns.
    pub fn passing(&self, predicate: &Expr) -> Option<BooleanBuffer> {
        let verdicts = self.evaluate(&predicate.clone().fill_null(false))?;
        Some(verdicts.as_boolean_opt()?.values().clone())
    }

    /// About how many different values a column has in the source. Under skew it is fewer, as it is for a join's size.
    pub fn distinct(&self, column: &Expr) -> Option<f64> {
        let values = self.evaluate(column)?;
        let repeats = if self.is_real { self.repeats(column, &values)? } else { 1.0 };
        let span = counts(values.data_type()).then(|| span(&values)).flatten();
        Some((self.source_rows as f64 / repeats).min(span.unwrap_or(f64::MAX)).max(1.0))
    }

    /// How many rows of the source have the value that a row has.
    fn repeats(&self, column: &Expr, values: &ArrayRef) -> Option<f64> {
        let hashes = self.evaluate(&Expr::builtin("hash64", [column.clone()], Options::default()))?;
        let (hashes, nulls) = (hashes.as_primitive::<UInt64Type>().values(), values.logical_nulls());
        let is_valid = |row: &usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row));
        let firsts = Vec::from_iter((0..self.len / 2 * 2).step_by(2).filter(is_valid));
        let runs = firsts.iter().filter(|&&row| hashes[row] != hashes[row + 1]).count().max(1);
        let mut sorted = Vec::from_iter(firsts.iter().map(|&row| hashes[row]));
        sorted.sort_unstable();
        let pairs = |rows: &[u64]| rows.len() * rows.len().saturating_sub(1) / 2;
        let chance = sorted.chunk_by(u64::eq).map(pairs).sum::<usize>() as f64 / pairs(&sorted).max(1) as f64;
        Some((1.0 + chance * self.source_rows as f64).max(firsts.len() as f64 / runs as f64))
    }

    /// An error is left for the query to raise, if it meets one.
    fn evaluate(&self, value: &Expr) -> Option<ArrayRef> {
        let mut lowering = Lowering::default();
        let outputs = vec![lowering.value(value)];
        let inputs = lowering.inputs.iter().map(|id| self.columns.get(id).cloned()).collect::<Option<Vec<_>>>()?;
        let select = Select { graph: lowering.graph, filters: Vec::new(), outputs };
        select.run(&inputs, self.len, Device::Cpu).and_then(|columns| columns[0].to_single_array()).ok()
    }
}

/// All the rows of a short source, or else a pair from each of some equal stretches.
fn positions(rows: usize) -> Vec<u64> {
    let pairs = stress::size(PAIRS, 8);
    if rows <= 2 * pairs {
        return (0..rows as u64).collect();
    }
    let pair = |stretch: usize| {
        let first =
            (stretch * (rows / pairs)) as u64 + (fraction(stretch as u64, 0) * (rows / pairs - 1) as f64) as u64;
        [first, first + 1]
    };
    (0..pairs).flat_map(pair).collect()
}

/// The values in some rows, decoded, so that they bring no dictionary or heap of strings with them.
fn copied(column: &Column, rows: &Column) -> Result<Column> {
    let mut copies = Projection::apply(&(), &[rows.clone(), column.clone()], rows.len(), |(), builder| {
        let row = builder.moved(Input::Input(0), None).form.lanes()[0];
        let values = builder.moved(Input::Input(1), Some(row));
        vec![builder.decode(values)]
    })?;
    Ok(copies.remove(0))
}

/// How many whole numbers lie from the least value to the greatest.
fn span(values: &ArrayRef) -> Option<f64> {
    let values = cast(values, &DataType::Int64).ok()?;
    let values = || values.as_primitive::<Int64Type>().iter().flatten();
    Some(values().max()?.abs_diff(values().min()?) as f64 + 1.0)
}
