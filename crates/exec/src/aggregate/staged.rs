//! Aggregates and window functions that need their rows at hand.
//!
//! Keys and arguments are stored first, which copies nothing where they are unfiltered inputs. The measures of all calls
//! still share one pass, which also finds the groups.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_functions::{Kind, Rules};
use twinarrow_kernels::groups::Groups;
use twinarrow_kernels::{Aggregation, Lane, Measure, Memo};

use super::{Aggregate, AggregateCall, Feed};
use crate::inputs::Inputs;
use crate::lower::Lowering;
use crate::{Graph, NodeId, Select};

/// An aggregate's results.
struct Results {
    groups: Groups,
    /// A row for each group.
    keys: Vec<Column>,
    /// A row for each group, or for a window function one for each row.
    calls: Vec<Column>,
}

impl Aggregate {
    /// Each call's value for each row that passes the filters, in the rows' own order. Calls may be window functions.
    pub fn over(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Vec<Column>> {
        let Results { groups, calls, .. } = self.results(inputs, rows, device)?;
        let by_row = |(call, column): (&AggregateCall, Column)| match call.function.kind() {
            Kind::Window => Ok(column),
            _ => groups.spread(&column),
        };
        self.calls.iter().zip(calls).map(by_row).collect()
    }

    /// The types of [`over`](Self::over) for inputs of these types.
    pub fn over_types(&self, inputs: &[DataType]) -> Result<Vec<DataType>> {
        types_of(inputs, |inputs| self.over(inputs, 0, Device::Cpu))
    }

    pub(super) fn run_in_stages(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Vec<Column>> {
        let Results { keys, calls, .. } = self.results(inputs, rows, device)?;
        let device = if keys.is_empty() { Device::Cpu } else { device };
        keys.iter().chain(&calls).map(|column| column.to(device)).collect()
    }

    fn results(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Results> {
        let mut outputs: Vec<NodeId> = Vec::new();
        let mut position = |id: &NodeId| {
            outputs.iter().position(|known| known == id).unwrap_or_else(|| {
                outputs.push(*id);
                outputs.len() - 1
            })
        };
        let keys: Vec<usize> = self.keys.iter().map(&mut position).collect();
        let arguments: Vec<Vec<usize>> =
            self.calls.iter().map(|call| call.arguments.iter().map(&mut position).collect()).collect();
        let mut graph = self.graph.clone();
        // Some column must say how many rows pass the filters.
        outputs.extend(outputs.is_empty().then(|| graph.literal(true)));
        let stored = Select { graph, filters: self.filters.clone(), outputs }.run(inputs, rows, device)?;
        let stored = Inputs::new(&stored, stored[0].len(), device)?;
        let pick = |positions: &[usize]| positions.iter().map(|&at| stored.columns[at].clone()).collect::<Vec<_>>();

        let mut accumulated = self.accumulated(&keys, &arguments).run_with_first_rows(&stored)?;
        let groups = match accumulated.pop_if(|_| !keys.is_empty()) {
            Some(first_rows) => Groups::starting_at(first_rows, pick(&keys), stored.rows),
            None => Groups::whole(stored.rows, device),
        };
        let mut measured = accumulated.split_off(keys.len()).into_iter();
        let result = |(call, arguments): (&AggregateCall, &Vec<usize>)| {
            let first_stage = match call.function.has_measures().then(|| measured.next()).flatten() {
                Some(result) if call.function.is_accumulated() => return Ok(result),
                Some(measures) => measures.to(device)?.children().to_vec(),
                None => Vec::new(),
            };
            call.function.run_grouped(&pick(arguments), &call.options, &groups, &first_stage)
        };
        let calls = self.calls.iter().zip(&arguments).map(result).collect::<Result<_>>()?;
        Ok(Results { groups, keys: accumulated, calls })
    }

    /// The calls that have measures, over inputs at these positions.
    fn accumulated(&self, keys: &[usize], arguments: &[Vec<usize>]) -> Self {
        let mut graph = Graph::default();
        let mut nodes = |positions: &[usize]| positions.iter().map(|&position| graph.input(position)).collect();
        let keys = nodes(keys);
        let calls = self.calls.iter().zip(arguments).filter(|(call, _)| call.function.has_measures());
        let calls = calls.map(|(call, arguments)| AggregateCall { arguments: nodes(arguments), ..call.clone() });
        let calls = calls.collect();
        Self { graph, filters: Vec::new(), keys, calls }
    }

    /// The keys and the measures, followed by each group's first row if there are keys.
    fn run_with_first_rows(&self, inputs: &Inputs) -> Result<Vec<Column>> {
        static PREPARED: Memo<Aggregation> = Memo::new();
        if self.keys.is_empty() {
            let measure = || self.prepared(inputs)?.run(&inputs.columns, inputs.rows);
            return if self.calls.is_empty() { Ok(Vec::new()) } else { measure() };
        }
        let aggregation = PREPARED.get(&(self, inputs), || {
            let lowering = Lowering::new(&self.graph, inputs.shapes().builder(), Rules::Expression);
            let feed = Feed::Columns(inputs.device);
            self.prepare_with(lowering, feed, |builder| Some(Measure::row(builder, false, Lane::TRUE)))
        })?;
        Ok(self.graph.labelled(&self.keys, &inputs.columns, aggregation.run(&inputs.columns, inputs.rows)?))
    }
}

/// The types of what `run` makes of empty columns.
pub(super) fn types_of(
    inputs: &[DataType],
    run: impl FnOnce(&[Column]) -> Result<Vec<Column>>,
) -> Result<Vec<DataType>> {
    let inputs = inputs.iter().map(|data_type| Column::from_arrow(data_type, &[])).collect::<Result<Vec<_>>>()?;
    Ok(run(&inputs)?.iter().map(|column| column.data_type().clone()).collect())
}
