//! Aggregates and window functions that need their rows at hand.
//!
//! Keys and arguments are stored first, which copies nothing where they are unfiltered inputs. The measures of all calls
//! still share one pass, which also finds the groups.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_functions::{Function, Kind, Options, lookup};
use twinarrow_kernels::groups::Groups;
use twinarrow_kernels::selection::take;

use super::{Aggregate, AggregateCall};
use crate::inputs::Inputs;
use crate::{Graph, NodeId, Select};

/// An aggregate whose keys and arguments are stored.
struct Stored {
    keys: Vec<Column>,
    calls: Vec<StoredCall>,
    rows: usize,
    device: Device,
}

struct StoredCall {
    function: &'static Function,
    arguments: Vec<Column>,
    options: Options,
}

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
        let Results { groups, calls, .. } = self.store(inputs, rows, device)?.results()?;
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
        let Results { keys, calls, .. } = self.store(inputs, rows, device)?.results()?;
        let device = if keys.is_empty() { Device::Cpu } else { device };
        Column::all_to(keys.iter().chain(&calls), device)
    }

    fn store(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Stored> {
        let mut graph = self.graph.clone();
        let mut outputs: Vec<NodeId> =
            self.keys.iter().chain(self.calls.iter().flat_map(|call| &call.arguments)).copied().collect();
        // Some column must say how many rows pass the filters.
        outputs.extend(outputs.is_empty().then(|| graph.literal(true)));
        outputs.sort_unstable();
        outputs.dedup();
        let select = Select { graph, filters: self.filters.clone(), outputs };
        let columns = select.run(inputs, rows, device)?;
        let stored = |nodes: &[NodeId]| -> Vec<Column> {
            nodes.iter().map(|id| columns[select.outputs.partition_point(|output| output < id)].clone()).collect()
        };
        let keys = stored(&self.keys);
        let call = |&AggregateCall { function, ref arguments, ref options }| {
            let arguments = stored(arguments);
            Ok(match function.as_count(&keys, &arguments, options)? {
                Some(column) => {
                    StoredCall { function: lookup("count")?, arguments: vec![column], options: Options::default() }
                }
                None => StoredCall { function, arguments, options: options.clone() },
            })
        };
        let calls = self.calls.iter().map(call).collect::<Result<_>>()?;
        Ok(Stored { keys, calls, rows: columns[0].len(), device })
    }

    /// The keys and the measures, followed by each group's first row if there are keys.
    fn run_with_first_rows(&self, inputs: &Inputs) -> Result<Vec<Column>> {
        let aggregation = self.prepared_with_first_rows(inputs)?;
        Ok(self.graph.labelled(&self.keys, &inputs.columns, aggregation.run(&inputs.columns, inputs.rows)?))
    }
}

impl Stored {
    fn results(self) -> Result<Results> {
        let (groups, mut keys) = self.first_pass()?;
        let mut measured = keys.split_off(self.keys.len()).into_iter();
        let result = |StoredCall { function, arguments, options }: &StoredCall| {
            let first_stage = match function.has_measures().then(|| measured.next()).flatten() {
                Some(result) if function.is_accumulated() => return Ok(result),
                Some(measures) => measures.to(self.device)?.children().to_vec(),
                None => Vec::new(),
            };
            function.run_grouped(arguments, options, &groups, &first_stage)
        };
        let calls = self.calls.iter().map(result).collect::<Result<_>>()?;
        Ok(Results { groups, keys, calls })
    }

    /// The groups, and their keys followed by a column for each call that has measures.
    fn first_pass(&self) -> Result<(Groups, Vec<Column>)> {
        let (mut graph, mut inputs) = (Graph::default(), Vec::<Column>::new());
        let mut node = |column: &Column| {
            let known = inputs.iter().position(|input| input.is_clone_of(column));
            inputs.extend(known.is_none().then(|| column.clone()));
            graph.input(known.unwrap_or(inputs.len() - 1))
        };
        let keys = self.keys.iter().map(&mut node).collect();
        let call = |&StoredCall { function, ref arguments, ref options }| AggregateCall {
            function,
            arguments: arguments.iter().map(&mut node).collect(),
            options: options.clone(),
        };
        let calls: Vec<_> = self.calls.iter().filter(|call| call.function.has_measures()).map(call).collect();
        if calls.is_empty() {
            let groups = Groups::by(&self.keys, self.rows, self.device)?;
            let keys = groups.first_rows().map_or(Ok(Vec::new()), |first_rows| take(&self.keys, first_rows))?;
            return Ok((groups, keys));
        }
        let pass = Aggregate { graph, filters: Vec::new(), keys, calls };
        let mut columns = pass.run_with_first_rows(&Inputs::new(&inputs, self.rows, self.device)?)?;
        let groups = match columns.pop_if(|_| !self.keys.is_empty()) {
            Some(first_rows) => Groups::starting_at(first_rows, self.keys.clone(), self.rows),
            None => Groups::whole(self.rows, self.device),
        };
        Ok((groups, columns))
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
