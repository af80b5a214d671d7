//! Exact partial aggregates in a fixed schema, so that they can travel between machines.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, UInt64Array};
use arrow_cast::cast;
use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_exec::{Aggregate, AggregateCall};
use twinarrow_kernels::{Partial, Role};
use twinarrow_plan::placement;

use crate::{Array, Device, Error, Function, Options, Result, Table};

/// A packed state is a series of entries: the code of a role, and then a little-endian `i64`. Most zeros are left out.
const ENTRY_BYTES: usize = 9;
/// The roles that are no word of a sum, by code. The words' codes follow.
const NAMED_ROLES: [Role; 5] = [Role::Count, Role::Rows, Role::Deciding, Role::Special(0), Role::Special(1)];

/// An aggregation in two stages, whose result has the bits of one pass however the rows are divided.
///
/// Rows have the keys, and then an argument for each call. Totals have the keys, and then a state for each call: the
/// value for `min` and `max`, and otherwise binary that only this release can read.
pub struct Totals(Aggregate);

impl Totals {
    /// The calls may be `count`, `sum`, `mean`, `min`, `max`, `variance`, `stddev`, `any` and `all`.
    pub fn new(keys: usize, calls: impl IntoIterator<Item = (&'static Function, Options)>) -> Result<Self> {
        let mut aggregate = Aggregate::default();
        aggregate.keys = (0..keys).map(|key| aggregate.graph.input(key)).collect();
        for (position, (function, options)) in (keys..).zip(calls) {
            let needs_counts = is_extreme(function) && options.iter().next().is_some();
            if !function.is_accumulated() || !function.fields.is_empty() || needs_counts {
                return Err(Error::NotImplemented(format!("this call of '{}' has no totals", function.name)));
            }
            let arguments = vec![aggregate.graph.input(position)];
            aggregate.calls.push(AggregateCall { function, arguments, options });
        }
        Ok(Self(aggregate))
    }

    /// The type of a call's state.
    pub fn state_type(function: &Function, argument: &DataType) -> DataType {
        if is_extreme(function) { argument.clone() } else { DataType::Binary }
    }

    /// The totals of some rows, on the host.
    pub fn of(&self, rows: &Table) -> Result<Table> {
        self.check_width(rows)?;
        let device = placement::choose([rows.device()])?;
        let partial = self.0.partial(0, rows.0.columns(), rows.num_rows(), device);
        let partial = placement::settled(device, partial.and_then(|partial| partial.to(Device::Cpu)))?;
        let states = (0..self.0.calls.len()).map(|call| pack(&states_of(&partial, call), partial.len()));
        numbered(partial.keys().iter().cloned().map(Ok).chain(states).collect::<Result<_>>()?)
    }

    /// The keys and the results, from totals that are stacked in any order. The rows had these types of `arguments`.
    pub fn finish(&self, totals: &Table, arguments: &[DataType]) -> Result<Table> {
        self.check_width(totals)?;
        let (keys, states) = totals.0.columns().split_at(self.0.keys.len());
        let types = keys.iter().map(Column::data_type).chain(arguments);
        let no_rows = types.map(|data_type| Column::from_arrow(data_type, &[])).collect::<Result<Vec<_>>>()?;
        let blank = self.0.partial(0, &no_rows, 0, Device::Cpu)?;
        let (mut columns, mut roles) = (keys.to_vec(), Vec::new());
        for (call, state) in states.iter().enumerate() {
            for (role, column) in unpack(state, &states_of(&blank, call))? {
                roles.push((call, role));
                columns.push(column);
            }
        }
        if !keys.is_empty() {
            columns.push(column(Arc::new(UInt64Array::from_iter_values(0..totals.num_rows() as u64)))?);
        }
        let device = placement::choose([totals.device()])?;
        numbered(placement::settled(device, Partial::finish(vec![blank.with_states(columns, roles)], device))?.0)
    }

    fn check_width(&self, table: &Table) -> Result<()> {
        let (found, wanted) = (table.columns().len(), self.0.keys.len() + self.0.calls.len());
        match found == wanted {
            true => Ok(()),
            false => Err(Error::Invalid(format!("the keys and calls take {wanted} columns, and not {found}"))),
        }
    }
}

type States<'a> = BTreeMap<Role, &'a Column>;

fn is_extreme(function: &Function) -> bool {
    matches!(function.name, "min" | "max")
}

fn states_of(partial: &Partial, call: usize) -> States<'_> {
    let all = partial.roles().iter().zip(&partial.columns()[partial.keys().len()..]);
    all.filter(|((own, _), _)| *own == call).map(|(&(_, role), state)| (role, state)).collect()
}

fn pack(states: &States, groups: usize) -> Result<Column> {
    if let Some(&extreme) = states.get(&Role::Extreme) {
        return Ok(extreme.clone());
    }
    let mut entries = Vec::new();
    for (&role, state) in states {
        // The top word of a sum is its room for carries, so it goes even if it is zero.
        let is_top =
            matches!(role, Role::Word { power, word } if !states.contains_key(&Role::Word { power, word: word + 1 }));
        let values = cast(&state.to_single_array()?, &DataType::Int64)?;
        entries.push((code(role), values.as_primitive::<Int64Type>().values().clone(), is_top));
    }
    let (mut packed, mut bytes) = (BinaryBuilder::new(), Vec::new());
    let mut chunks: Vec<ArrayRef> = Vec::new();
    for group in 0..groups {
        bytes.clear();
        for (code, values, _) in entries.iter().filter(|(_, values, is_top)| *is_top || values[group] != 0) {
            bytes.push(*code);
            bytes.extend(values[group].to_le_bytes());
        }
        if packed.values_slice().len() + bytes.len() > i32::MAX as usize {
            chunks.push(Arc::new(packed.finish()));
        }
        packed.append_value(&bytes);
    }
    chunks.push(Arc::new(packed.finish()));
    Column::from_arrow(&DataType::Binary, &chunks)
}

/// The states that `blank` has, and any more words that the sums need.
fn unpack(packed: &Column, blank: &States) -> Result<Vec<(Role, Column)>> {
    let (chunks, groups) = (packed.to_arrow()?, packed.len());
    if blank.contains_key(&Role::Extreme) {
        let rows = chunks.iter().flat_map(|chunk| (0..chunk.len()).map(|row| u64::from(chunk.is_valid(row))));
        let counts = column(Arc::new(UInt64Array::from_iter_values(Vec::from_iter(rows))))?;
        return Ok(vec![(Role::Count, counts), (Role::Extreme, packed.clone())]);
    }
    if *packed.data_type() != DataType::Binary {
        return Err(Error::Type(format!("a state is binary, and not {}", packed.data_type())));
    }
    let mut states = BTreeMap::from_iter(blank.keys().map(|&role| (role, vec![0; groups])));
    for (group, bytes) in chunks.iter().flat_map(|chunk| chunk.as_binary::<i32>()).enumerate() {
        for &[code, ref value @ ..] in bytes.unwrap_or_default().as_chunks::<ENTRY_BYTES>().0 {
            states.entry(role(code)).or_insert_with(|| vec![0; groups])[group] = i64::from_le_bytes(*value);
        }
    }
    let typed = |(role, values): (Role, Vec<i64>)| {
        let data_type = blank.get(&role).map_or(&DataType::Int64, |state| state.data_type());
        Ok((role, column(cast(&Int64Array::from(values), data_type)?)?))
    };
    states.into_iter().map(typed).collect()
}

fn code(role: Role) -> u8 {
    match role {
        Role::Word { power, word } => (NAMED_ROLES.len() as u32 + 2 * word + power - 1) as u8,
        _ => NAMED_ROLES.iter().position(|&named| named == role).expect("an extreme is not packed") as u8,
    }
}

fn role(code: u8) -> Role {
    match u32::from(code).checked_sub(NAMED_ROLES.len() as u32) {
        Some(place) => Role::Word { power: place % 2 + 1, word: place / 2 },
        None => NAMED_ROLES[usize::from(code)],
    }
}

fn column(array: ArrayRef) -> Result<Column> {
    Column::from_arrow(&array.data_type().clone(), &[array])
}

/// A table whose columns are named by position.
fn numbered(columns: Vec<Column>) -> Result<Table> {
    Table::from_arrays(columns.into_iter().enumerate().map(|(position, column)| (position.to_string(), Array(column))))
}
