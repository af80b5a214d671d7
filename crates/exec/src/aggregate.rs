//! Filters, groups and reduces rows, in one pass.

mod batches;
mod coded;
mod staged;

use std::sync::Arc;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_functions::{Function, Options, Rules};
use twinarrow_kernels::{Aggregation, Builder, Key, Lane, Measure, Memo, Pending, Shape, Stream};

use crate::inputs::Inputs;
use crate::lower::Lowering;
use crate::{Graph, NodeId};

/// The fields of the struct that holds a call's measures, where they are only its first stage.
static UNNAMED: [&str; 8] = [""; 8];

/// An aggregate function of expressions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AggregateCall {
    /// The function.
    pub function: &'static Function,
    /// What it reduces.
    pub arguments: Vec<NodeId>,
    /// Its options.
    pub options: Options,
}

/// The keys and then the aggregates of each group, in order of first appearance. With no keys there is one row.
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

/// Where an aggregation's rows come from.
#[derive(Clone, Copy)]
enum Feed {
    /// Columns that outlive the pass, so that keys can be returned as they are stored.
    Columns(Device),
    Stream,
}

impl Aggregate {
    /// Whether all its calls share one pass that keeps no rows, as [`run_stream`](Self::run_stream) and
    /// [`partial`](Self::partial) need. If not, all the rows of a group are needed at once.
    pub fn is_mergeable(&self) -> bool {
        self.calls.iter().all(|call| call.function.is_accumulated())
    }

    /// The types of the result over inputs of these types.
    pub fn data_types(&self, inputs: &[DataType]) -> Result<Vec<DataType>> {
        if !self.is_mergeable() {
            return staged::types_of(inputs, |inputs| self.run(inputs, 0, Device::Cpu));
        }
        Ok(self.prepare(Lowering::over_types(&self.graph, inputs)?, Feed::Columns(Device::Cpu))?.data_types())
    }

    /// The result over inputs of `rows` rows. With no keys it may be on the host.
    pub fn run(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Vec<Column>> {
        match self.keys.iter().any(|&key| self.coded_input(key, inputs).is_some()) {
            true => self.run_by_codes(inputs, rows, device),
            false => self.run_by_values(inputs, rows, device),
        }
    }

    fn run_by_values(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Vec<Column>> {
        if !self.is_mergeable() {
            return self.run_in_stages(inputs, rows, device);
        }
        let all = Inputs::of(&self.graph, inputs, rows, device)?;
        let aggregation = self.prepared(&all)?;
        // A failed check names its row among all of them.
        if aggregation.has_list_keys()
            && !aggregation.has_checks()
            && let Some(columns) = self.run_in_batches(&all.columns[..inputs.len()], rows, device)?
        {
            return Ok(columns);
        }
        Ok(self.graph.labelled(&self.keys, &all.columns, aggregation.run(&all.columns, rows)?))
    }

    /// [`run`](Self::run) without waiting for the device.
    pub fn start(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Answer> {
        if !self.is_mergeable() {
            return self.run(inputs, rows, device).map(Answer::from);
        }
        let inputs = Inputs::of(&self.graph, inputs, rows, device)?;
        Answer::start(&self.prepared(&inputs)?, &inputs)
    }

    /// The result over a stream of host columns with these shapes. A dictionary key comes out decoded.
    /// There is none, and nothing is read, if a key holds lists.
    pub fn run_stream(&self, shapes: &[Shape], stream: &dyn Stream) -> Result<Option<Vec<Column>>> {
        let lowering = Lowering::new(&self.graph, Builder::new(shapes.iter().cloned()), Rules::Expression);
        let aggregation = self.prepare(lowering, Feed::Stream)?;
        (!aggregation.has_list_keys()).then(|| aggregation.run_stream(stream)).transpose()
    }

    fn prepared(&self, inputs: &Inputs) -> Result<Arc<Aggregation>> {
        static PREPARED: Memo<Aggregation> = Memo::new();
        PREPARED.get(&(self, inputs), || self.prepare_for(inputs))
    }

    /// The same, with each group's first row as one more result if there are keys.
    fn prepared_with_first_rows(&self, inputs: &Inputs) -> Result<Arc<Aggregation>> {
        static PREPARED: Memo<Aggregation> = Memo::new();
        if self.keys.is_empty() {
            return self.prepared(inputs);
        }
        PREPARED.get(&(self, inputs), || {
            let lowering = Lowering::new(&self.graph, inputs.shapes().builder(), Rules::Expression);
            let feed = Feed::Columns(inputs.device);
            self.prepare_with(lowering, feed, |builder| Some(Measure::row(builder, false, Lane::TRUE)))
        })
    }

    pub(crate) fn prepare_for(&self, inputs: &Inputs) -> Result<Aggregation> {
        let lowering = Lowering::new(&self.graph, inputs.shapes().builder(), Rules::Expression);
        self.prepare(lowering, Feed::Columns(inputs.device))
    }

    fn prepare(&self, lowering: Lowering, feed: Feed) -> Result<Aggregation> {
        self.prepare_with(lowering, feed, |_| None)
    }

    /// The result of `extra`, if any, follows those of the calls.
    fn prepare_with(
        &self,
        mut lowering: Lowering,
        feed: Feed,
        extra: fn(&mut Builder) -> Option<Measure>,
    ) -> Result<Aggregation> {
        lowering.filter(&self.filters)?;
        lowering.compute(self.keys.iter().chain(self.calls.iter().flat_map(|call| &call.arguments)).copied())?;
        let key = |&id| {
            let decoded = lowering.decoded(id)?;
            let is_stored = matches!(feed, Feed::Columns(_)) && self.graph[id].is_stored();
            let moved = if is_stored { lowering.output(id)? } else { decoded.clone() };
            Ok(Key { decoded, moved })
        };
        let keys = self.keys.iter().map(key).collect::<Result<_>>()?;
        let (mut measures, mut structs) = (Vec::new(), Vec::new());
        for AggregateCall { function, arguments, options } in &self.calls {
            let arguments = lowering.operands(arguments);
            let own = function.measure(&mut lowering.scope, &arguments, options)?;
            structs.push(if function.is_accumulated() { function.fields } else { &UNNAMED[..own.len()] });
            measures.extend(own);
        }
        measures.extend(extra(&mut lowering.scope.builder));
        let device = if let Feed::Columns(device) = feed { device } else { Device::Cpu };
        Ok(Aggregation::new(lowering.scope.builder, keys, measures, device)?.with_structs(structs))
    }
}

/// Columns that a device may still be computing.
#[derive(Clone)]
pub struct Answer(State);

#[derive(Clone)]
enum State {
    Ready(Vec<Column>),
    Started(Arc<Aggregation>, Pending),
}

impl Answer {
    pub(crate) fn start(aggregation: &Arc<Aggregation>, inputs: &Inputs) -> Result<Self> {
        Ok(Self(State::Started(aggregation.clone(), aggregation.start(&inputs.columns, inputs.rows)?)))
    }

    /// The columns' types, without waiting.
    pub fn data_types(&self) -> Vec<DataType> {
        match &self.0 {
            State::Ready(columns) => columns.iter().map(|column| column.data_type().clone()).collect(),
            State::Started(aggregation, _) => aggregation.data_types(),
        }
    }

    /// Waits for the columns.
    pub fn get(&self) -> Result<&[Column]> {
        match &self.0 {
            State::Ready(columns) => Ok(columns),
            State::Started(_, pending) => pending.get(),
        }
    }
}

impl From<Vec<Column>> for Answer {
    fn from(columns: Vec<Column>) -> Self {
        Self(State::Ready(columns))
    }
}
