//! Rows on their way through a pipeline. Filters and values pile up, and run fused with whatever ends it.

use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_exec::{Aggregate, NodeId, Relation, Select};
use twinarrow_kernels::Partial;

use super::Rows;
use super::files::Files;
use crate::catalog::Catalog;
use crate::logical::{Definition, Id};
use crate::lower::Lowering;
use crate::{Expr, Slice};

pub(super) struct Flow {
    base: Base,
    pub pending: Pending,
    pub device: Device,
}

pub(super) enum Base {
    Stored(Rows),
    Files(Files),
    /// A join that has not run, and its columns.
    Joined(Box<Relation>, Vec<Id>),
}

#[derive(Clone, Default)]
pub(super) struct Pending {
    pub computed: Vec<Definition>,
    pub filters: Vec<Expr>,
}

impl Flow {
    pub fn new(base: Base, device: Device) -> Self {
        Self { base, pending: Pending::default(), device }
    }

    pub fn stored(rows: Rows, device: Device) -> Self {
        Self::new(Base::Stored(rows), device)
    }

    /// The number of rows that the next pass starts from, unless they are in files.
    pub fn base_len(&self) -> usize {
        match &self.base {
            Base::Stored(rows) => rows.len,
            Base::Joined(relation, _) => relation.rows(),
            Base::Files(_) => 0,
        }
    }

    /// Drops rows, after which only `kept` are read.
    pub fn filter(&mut self, predicates: &[Expr], kept: &[Id]) {
        match &mut self.base {
            Base::Files(files) if self.pending.computed.is_empty() => files.filter(predicates, kept),
            _ => self.pending.filters.extend_from_slice(predicates),
        }
    }

    /// Runs it for these columns, which come out on its device.
    pub fn store(self, ids: &[Id]) -> Result<Rows> {
        let Self { ref pending, device, .. } = self;
        let (columns, len) = match self.base {
            Base::Joined(..) => self.relation(ids)?.collect()?,
            Base::Stored(ref rows) => pending.select(rows, ids, device)?,
            Base::Files(ref files) => pending.select(&files.read(usize::MAX)?, ids, device)?,
        };
        Ok(Rows::new(ids.iter().copied(), columns, len))
    }

    /// These columns as the input of a join. Nothing runs.
    pub fn relation(self, ids: &[Id]) -> Result<Relation> {
        let Self { base, pending, device } = self;
        let (select, inputs) = pending.selection(base.inputs(), ids);
        let (columns, len) = match base {
            Base::Joined(relation, _) => return relation.select(&select),
            Base::Stored(rows) => rows.pick(&inputs)?,
            Base::Files(files) => files.read(usize::MAX)?.pick(&inputs)?,
        };
        Relation::new(&columns, len, device)?.select(&select)
    }

    /// Runs it for the keys and then the aggregates of each group.
    pub fn aggregate(self, keys: &[Definition], calls: &[Definition]) -> Result<Vec<Column>> {
        let Self { base, pending, device } = self;
        if let (Base::Files(files), Device::Cpu) = (&base, device)
            && let Some(result) = files.aggregate(&pending, keys, calls)?
        {
            return Ok(result);
        }
        let (aggregate, inputs) = pending.aggregation(base.inputs(), keys, calls);
        let (columns, len) = match base {
            Base::Joined(relation, _) => return relation.aggregate(&aggregate),
            Base::Stored(rows) => rows.pick(&inputs)?,
            Base::Files(files) => files.read(usize::MAX)?.pick(&inputs)?,
        };
        aggregate.run(&columns, len, device)
    }

    /// The exact totals of a [mergeable](is_mergeable) aggregate, for rows that are numbered from `first_row`.
    pub fn partial(self, first_row: u64, keys: &[Definition], calls: &[Definition]) -> Result<Partial> {
        let (aggregate, inputs) = self.pending.aggregation(self.base.inputs(), keys, calls);
        let (columns, len) = match self.base {
            Base::Joined(relation, _) => return relation.partial(&aggregate, first_row),
            Base::Stored(rows) => rows.pick(&inputs)?,
            Base::Files(files) => files.read(usize::MAX)?.pick(&inputs)?,
        };
        aggregate.partial(first_row, &columns, len, self.device)
    }

    /// The same flow from stored rows, so that it can run several times. `live` are the columns that it must keep.
    pub fn repeatable(self, live: &[Id]) -> Result<(Rows, Pending)> {
        match self.base {
            Base::Stored(rows) => Ok((rows, self.pending)),
            Base::Files(files) => Ok((files.read(usize::MAX)?, self.pending)),
            Base::Joined(..) => Ok((self.store(live)?, Pending::default())),
        }
    }

    /// With no filter in the way, the other rows are neither read nor computed.
    pub fn slice(self, slice: Slice, live: &[Id], catalog: &Catalog) -> Result<Self> {
        let device = self.device;
        let (rows, pending) = match self.base {
            _ if !self.pending.filters.is_empty() => (self.store(live)?, Pending::default()),
            Base::Files(ref files) if !files.can_fail(catalog) => (files.read(slice.reach())?, self.pending),
            _ => self.repeatable(live)?,
        };
        let (offset, len) = slice.within(rows.len);
        Ok(pending.over(rows.slice(offset, len), device))
    }
}

/// Whether an aggregate's result can be made from those of batches.
pub(super) fn is_mergeable(keys: &[Definition], calls: &[Definition]) -> bool {
    Pending::default().aggregation(Vec::new(), keys, calls).0.is_mergeable()
}

impl Base {
    /// The inputs that a graph over it must start with. Stored columns can be picked in any order.
    fn inputs(&self) -> Vec<Id> {
        match self {
            Self::Stored(_) | Self::Files(_) => Vec::new(),
            Self::Joined(_, ids) => ids.clone(),
        }
    }
}

impl Pending {
    pub fn computing(id: Id, value: Expr) -> Self {
        Self { computed: vec![(id, value)], filters: Vec::new() }
    }

    pub fn over(self, rows: Rows, device: Device) -> Flow {
        Flow { base: Base::Stored(rows), pending: self, device }
    }

    /// A graph that has its values, and its filters in that graph.
    pub fn lowering(&self, inputs: Vec<Id>) -> (Lowering<'_>, Vec<NodeId>) {
        let mut lowering = Lowering::over(&inputs);
        self.computed.iter().for_each(|definition| lowering.define(definition));
        let filters = lowering.values(&self.filters);
        (lowering, filters)
    }

    /// The operator that gives these keys and aggregates, and its inputs.
    pub fn aggregation(&self, inputs: Vec<Id>, keys: &[Definition], calls: &[Definition]) -> (Aggregate, Vec<Id>) {
        let (mut lowering, filters) = self.lowering(inputs);
        let aggregate = lowering.aggregate(filters, keys.iter().map(|key| &key.1), calls.iter().map(|call| &call.1));
        (aggregate, lowering.inputs)
    }

    /// The operator that gives these columns, and its inputs.
    fn selection(&self, inputs: Vec<Id>, ids: &[Id]) -> (Select, Vec<Id>) {
        let (mut lowering, filters) = self.lowering(inputs);
        let outputs = ids.iter().map(|&id| lowering.column(id)).collect();
        (Select { graph: lowering.graph, filters, outputs }, lowering.inputs)
    }

    pub fn select(&self, rows: &Rows, ids: &[Id], device: Device) -> Result<(Vec<Column>, usize)> {
        if self.filters.is_empty() && ids.iter().all(|id| rows.columns.contains_key(id)) {
            let (columns, len) = rows.pick(ids)?;
            return Ok((Column::all_to(&columns, device)?, len));
        }
        let (mut select, inputs) = self.selection(Vec::new(), ids);
        if ids.is_empty() {
            // Some output must say how many rows passed.
            select.outputs.extend(select.filters.last());
        }
        let (inputs, len) = rows.pick(&inputs)?;
        let mut columns = select.run(&inputs, len, device)?;
        let len = columns[0].len();
        columns.truncate(ids.len());
        Ok((columns, len))
    }
}
