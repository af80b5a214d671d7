//! Sorts a dictionary of strings once, so that its rows sort as small integers.

use arrow_schema::DataType;
use twinarrow_column::{Chunk, Column, Storage};
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::{Type, V};

use super::keys::Keys;
use super::parts::{Part, tie};
use super::{SortKey, cpu};

/// Ranking is done on the host, so it pays only if each value is used about this often.
const ROWS_PER_VALUE: usize = 64;

/// A column that sorts as `column` does, with ranks in place of the strings of a small dictionary.
pub fn with_ranks(column: &Column) -> Result<Column> {
    let is_worth_ranking = |values: &&Column| {
        matches!(values.storage(), Storage::Offsets(_) | Storage::Views) && values.len() < column.len() / ROWS_PER_VALUE
    };
    let (DataType::Dictionary(codes, _), Some(values)) =
        (column.data_type(), column.dictionary().filter(is_worth_ranking))
    else {
        return Ok(column.clone());
    };
    let data_type = DataType::Dictionary(codes.clone(), Box::new(DataType::UInt64));
    let ranks = dense_ranks(&values.to(Device::Cpu)?)?.to(column.device())?;
    Ok(Column::new(data_type, column.storage(), column.chunks().to_vec(), Some(ranks)))
}

/// Equal values, which a dictionary may hold, get one rank, and nulls stay null.
fn dense_ranks(values: &Column) -> Result<Column> {
    let parts = Keys::new(&[SortKey::ascending(values.clone())], Device::Cpu)?.parts()?;
    let readers: Vec<_> = parts.iter().map(Part::on_host).collect();
    let mut ranks = vec![0u64; values.len()];
    for pair in cpu::sort(&parts, values.len())?.host().typed_data::<u64>().windows(2) {
        let differ = !tie(&readers, V(pair[0]), V(pair[1])).get();
        ranks[pair[1] as usize] = ranks[pair[0] as usize] + u64::from(differ);
    }
    let (ranks, mut end) = (Buffer::from(arrow_buffer::Buffer::from_vec(ranks)), 0);
    let chunks = values.chunks().iter().map(|chunk| {
        end += chunk.len;
        Chunk { offset: end - chunk.len, validity: chunk.validity.clone(), ..Chunk::new(chunk.len, ranks.clone()) }
    });
    Ok(Column::new(DataType::UInt64, Storage::Fixed(Type::U64), chunks, None))
}
