//! What each operator does to a flow.

use arrow_schema::DataType;
use twinarrow_column::{Column, Table};
use twinarrow_device::{Device, Result};
use twinarrow_exec::{JoinKind, Relation};
use twinarrow_ir::Type;
use twinarrow_kernels::groups::distinct_rows;
use twinarrow_kernels::{Builder, Lane, Memo, Projection, Vector, selection, sort};

use super::files::Files;
use super::flow::{Base, Flow, Pending};
use super::{Rows, Run, calls};
use crate::logical::{AsofJoin, Id, Join, Op, Ordering};
use crate::lower::Lowering;
use crate::pipeline::Step;
use crate::{Explode, Source};

impl Run<'_> {
    /// `live` are the columns of `flow` that this step or a later one reads.
    pub(super) fn step(&self, step: &Step, mut flow: Flow, live: &[Id]) -> Result<Flow> {
        let (device, kept) = (flow.device, &step.kept[..]);
        let side = || &self.results[step.sides[0]];
        let rows = match &step.op {
            Op::Scan { source: Source::Files(scan), columns, skipping } => match Files::new(scan, columns, skipping) {
                files if self.is_dry => files.read(0)?,
                files => return Ok(Flow::new(Base::Files(files), device)),
            },
            Op::Scan { source: Source::Table(table), columns, .. } => self.scan(table, columns)?,
            Op::Shared { columns, .. } => Rows {
                columns: columns.iter().map(|&(id, original)| (id, side()[original].clone())).collect(),
                len: side().len,
            },
            Op::Concat(columns) => self.concat(columns, &step.sides, device)?,
            Op::Filter(predicates) => {
                flow.filter(predicates, kept);
                return Ok(flow);
            }
            Op::Compute(values) => {
                flow.pending.computed.extend_from_slice(values);
                return Ok(flow);
            }
            Op::Broadcast(aggregates) => {
                let (rows, mut pending) = flow.repeatable(live)?;
                pending.computed.extend(calls::broadcast(&rows, &pending, aggregates, device)?);
                return Ok(pending.over(rows, device));
            }
            Op::Join(options) => return join(flow, live, side(), options),
            Op::JoinAsof(options) => return join_asof(flow, live, side(), options),
            Op::Slice(slice) => return flow.slice(*slice, live, self.catalog),
            Op::Aggregate { keys, calls } if keys.is_empty() && calls.is_empty() => Rows::new([], [], 1),
            Op::Aggregate { keys, calls } => {
                let columns = flow.aggregate(keys, calls)?;
                let len = columns[0].len();
                // Aggregates with no keys arrive on the host, and stay there.
                let device = if keys.is_empty() { Device::Cpu } else { device };
                return Ok(Flow::stored(Rows::new(step.op.defined(), columns, len), device));
            }
            Op::Window(definitions) => {
                let mut rows = flow.store(live)?;
                let columns = calls::window(&rows, &Pending::default(), definitions, device)?;
                rows.columns.extend(step.op.defined().into_iter().zip(columns));
                rows
            }
            Op::RowIndex(id) => {
                let mut rows = flow.store(live)?;
                rows.columns.insert(*id, row_numbers(rows.len, device)?);
                rows
            }
            Op::Reshape { calls, outputs } => calls::reshape(flow.store(live)?, calls, outputs, device)?,
            Op::Sort { keys, limit } => sorted(&flow.store(live)?, keys, *limit, kept, device)?,
            Op::Unique { keys, keep } => {
                let rows = flow.store(live)?;
                rows.take(kept, &distinct_rows(&rows.pick(keys)?.0, rows.len, *keep, device)?)?
            }
            Op::Explode { columns, options } => explode(&flow.store(live)?, columns, *options, kept)?,
        };
        Ok(Flow::stored(rows, device))
    }

    fn scan(&self, table: &Table, columns: &[(Id, usize)]) -> Result<Rows> {
        let column = |&(id, position): &(Id, usize)| match &table.columns()[position] {
            column if self.is_dry => Ok((id, Column::from_arrow(column.data_type(), &[])?.with_label(column.label()))),
            column => Ok((id, column.clone())),
        };
        Ok(Rows {
            columns: columns.iter().map(column).collect::<Result<_>>()?,
            len: if self.is_dry { 0 } else { table.rows() },
        })
    }

    fn concat(&self, columns: &[(Id, Vec<Id>)], sides: &[usize], device: Device) -> Result<Rows> {
        let sides = || sides.iter().map(|&side| &self.results[side]);
        let column = |(id, parts): &(Id, Vec<Id>)| {
            let parts = sides().zip(parts).map(|(side, &part)| side[part].to(device)).collect::<Result<Vec<_>>>()?;
            Ok((*id, selection::concat(&parts, device)?))
        };
        Ok(Rows {
            columns: columns.iter().map(column).collect::<Result<_>>()?,
            len: sides().map(|side| side.len).sum(),
        })
    }
}

/// The two inputs of a join, whose columns are numbered together.
struct Sides {
    left: Relation,
    right: Relation,
    ids: Vec<Id>,
    left_width: usize,
}

impl Sides {
    fn new(flow: Flow, live: &[Id], right: &Rows) -> Result<Self> {
        let (right_ids, device) = (right.ids(), flow.device);
        let right = Relation::new(&right.pick(&right_ids)?.0, right.len, device)?;
        Ok(Self { left: flow.relation(live)?, right, ids: [live, &right_ids].concat(), left_width: live.len() })
    }

    /// The positions of the columns of each pair, each in its own side.
    fn positions(&self, pairs: &[(Id, Id)]) -> (Vec<usize>, Vec<usize>) {
        let position = |id| self.ids.iter().position(|known| *known == id).expect("a key is kept");
        pairs.iter().map(|&(left, right)| (position(left), position(right) - self.left_width)).unzip()
    }
}

fn join(flow: Flow, live: &[Id], right: &Rows, join: &Join) -> Result<Flow> {
    let (device, sides) = (flow.device, Sides::new(flow, live, right)?);
    let (left_keys, right_keys) = sides.positions(&join.keys);
    let predicate = join.predicates.iter().cloned().reduce(|all, one| all & one).map(|predicate| {
        let mut lowering = Lowering::over(&sides.ids);
        let node = lowering.value(&predicate);
        (lowering.graph, node)
    });
    let operator =
        twinarrow_exec::Join { kind: join.kind, left_keys, right_keys, nulls_match: join.nulls_equal, predicate };
    let ids = if matches!(join.kind, JoinKind::Semi | JoinKind::Anti) { live.to_vec() } else { sides.ids };
    Ok(Flow::new(Base::Joined(Box::new(sides.left.join(sides.right, &operator)?), ids), device))
}

fn join_asof(flow: Flow, live: &[Id], right: &Rows, join: &AsofJoin) -> Result<Flow> {
    let (device, sides) = (flow.device, Sides::new(flow, live, right)?);
    let ((left_on, right_on), (left_by, right_by)) = (sides.positions(&[join.on]), sides.positions(&join.by));
    let AsofJoin { direction, tolerance, allows_equal, nulls_equal: nulls_match, .. } = *join;
    let (left_on, right_on) = (left_on[0], right_on[0]);
    let operator = twinarrow_exec::AsofJoin {
        left_on,
        right_on,
        left_by,
        right_by,
        direction,
        tolerance,
        allows_equal,
        nulls_match,
    };
    Ok(Flow::new(Base::Joined(Box::new(sides.left.join_asof(sides.right, &operator)?), sides.ids), device))
}

fn sorted(rows: &Rows, order: &[Ordering], limit: Option<usize>, kept: &[Id], device: Device) -> Result<Rows> {
    let keys: Vec<_> =
        order.iter().map(|key| calls::sort_key(rows[key.column].clone(), key.descending, key.nulls_last)).collect();
    match (order, limit.filter(|&limit| limit < rows.len)) {
        _ if kept.is_empty() => Ok(rows.slice(0, limit.unwrap_or(rows.len))),
        (_, Some(limit)) => rows.take(kept, &sort::top_k(&keys, limit, device)?),
        ([only], None) if kept == [only.column] => {
            Ok(Rows::new([only.column], [sort::sort_values(&keys[0], device)?], rows.len))
        }
        (_, None) => rows.take(kept, &sort::sort_indices(&keys, device)?),
    }
}

fn explode(rows: &Rows, columns: &[(Id, Id)], options: Explode, kept: &[Id]) -> Result<Rows> {
    let repeated = kept.iter().filter(|id| rows.columns.contains_key(id)).map(|&id| (id, id));
    let (ids, inputs): (Vec<Id>, Vec<Id>) = columns.iter().copied().chain(repeated).unzip();
    let table =
        Table::from_columns(inputs.iter().enumerate().map(|(position, &id)| (position.to_string(), rows[id].clone())))?;
    let exploded = selection::explode(&table, &Vec::from_iter(0..columns.len()), options)?;
    Ok(Rows::new(ids, exploded.columns().iter().cloned(), exploded.rows()))
}

fn row_numbers(len: usize, device: Device) -> Result<Column> {
    static PREPARED: Memo<Projection> = Memo::new();
    let projection = PREPARED.get(&(), || {
        let mut builder = Builder::new([]);
        let numbers = Vector::plain(DataType::Int64, builder.row().reinterpret(Type::I64), Lane::TRUE);
        Ok(Projection::new(builder, vec![numbers]))
    })?;
    Ok(projection.run(&[], len, device)?.remove(0))
}
