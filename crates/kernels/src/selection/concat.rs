//! Puts columns end to end.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::{Chunk, Column, Storage, Table};
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::Type;

use super::rechunk::join_chunks;
use super::{encode, take};
use crate::Projection;
use crate::program::{Form, Source, Vector};
use crate::project::unsigned;

/// Columns of one type as one column on `device`. There must be at least one.
///
/// The CPU copies only codes of different dictionaries, list views, and pieces whose layouts differ.
pub fn concat(pieces: &[Column], device: Device) -> Result<Column> {
    let Some(first) = pieces.first() else { return Err(Error::Invalid("there are no columns to concatenate".into())) };
    if let Some(other) = pieces.iter().find(|piece| piece.data_type() != first.data_type()) {
        let (expected, found) = (first.data_type(), other.data_type());
        return Err(Error::Type(format!("cannot concatenate columns of types {expected} and {found}")));
    }
    // Chunks are joined for free on their way to a GPU.
    let place = if pieces.iter().all(|piece| piece.device() == Device::Cpu) { Device::Cpu } else { device };
    let pieces = pieces.iter().map(|piece| piece.to(place)).collect::<Result<Vec<_>>>()?;
    append(&pieces)?.with_label(first.label()).to(device)
}

/// Tables with the same names and types as one table on `device`. There must be at least one.
pub fn concat_tables(tables: &[Table], device: Device) -> Result<Table> {
    let Some(first) = tables.first() else { return Err(Error::Invalid("there are no tables to concatenate".into())) };
    let names = |table: &Table| table.schema().fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>();
    if let Some(other) = tables.iter().find(|table| names(table) != names(first)) {
        let [expected, found] = [first, other].map(|table| names(table).join(", "));
        return Err(Error::Invalid(format!("cannot concatenate tables with columns ({expected}) and ({found})")));
    }
    let (mut schema, mut fields, mut columns) = ((**first.schema()).clone(), Vec::new(), Vec::new());
    for (position, field) in schema.fields.iter().enumerate() {
        let nullable = tables.iter().any(|table| table.schema().field(position).is_nullable());
        fields.push((**field).clone().with_nullable(nullable));
        columns
            .push(concat(&tables.iter().map(|table| table.columns()[position].clone()).collect::<Vec<_>>(), device)?);
    }
    schema.fields = fields.into();
    Table::new(schema.into(), columns, tables.iter().map(Table::rows).sum())
}

/// The pieces have one type and one device.
pub(super) fn append(pieces: &[Column]) -> Result<Column> {
    let filled: Vec<Column> = pieces.iter().filter(|piece| !piece.is_empty()).cloned().collect();
    if filled.len() <= 1 {
        return Ok(filled.first().unwrap_or(&pieces[0]).clone());
    }
    let mut pieces = in_one_layout(filled)?;
    let (data_type, storage, device) = (pieces[0].data_type().clone(), pieces[0].storage(), pieces[0].device());
    let dictionary = pieces[0].dictionary().is_some().then(|| share_dictionary(&mut pieces)).transpose()?;
    if device != Device::Cpu && dictionary.is_none() {
        return join_chunks(&pieces);
    }
    let (mut chunks, mut earlier_items) = (Vec::new(), 0);
    for piece in &pieces {
        let shifted = |chunk: &Chunk| Chunk { first_item: chunk.first_item + earlier_items, ..chunk.clone() };
        chunks.extend(piece.chunks().iter().map(shifted));
        earlier_items += if storage.is_list() { piece.children()[0].len() } else { 0 };
    }
    let children = dictionary.map_or_else(|| appended_children(&pieces), |dictionary| Ok(vec![dictionary]))?;
    let column = Column::new(data_type, storage, chunks, children);
    if device == Device::Cpu { Ok(column) } else { join_chunks(&[column]) }
}

pub(super) fn appended_children(pieces: &[Column]) -> Result<Vec<Column>> {
    let child = |index: usize| append(&pieces.iter().map(|piece| piece.children()[index].clone()).collect::<Vec<_>>());
    (0..pieces[0].children().len()).map(child).collect()
}

/// Rewrites the pieces, if they need it, in the layout that holds any values of their type.
fn in_one_layout(pieces: Vec<Column>) -> Result<Vec<Column>> {
    let first = pieces[0].storage();
    let can_join = first != Storage::Spans && (first != Storage::Views || pieces[0].device() == Device::Cpu);
    if can_join && pieces.iter().all(|piece| piece.storage() == first) {
        return Ok(pieces);
    }
    pieces.into_iter().map(widest).collect()
}

/// A column in the layout that holds any values of its type. Views are copied out of the buffers that they point into.
pub fn widest(piece: Column) -> Result<Column> {
    if matches!(piece.storage(), Storage::Wide | Storage::Offsets(Type::I64) | Storage::Lists(Type::I64)) {
        return Ok(piece);
    }
    let stored = Projection::apply(&(), from_ref(&piece), piece.len(), |(), builder| {
        let stored = builder.moved(Source::Input(0), None);
        vec![match builder.decode(stored) {
            text @ Vector { form: Form::Text(_), .. } => Vector { data_type: DataType::LargeBinary, ..text },
            other => builder.arrow_layout(other),
        }]
    })?;
    Ok(stored[0].with_type(piece.data_type().clone()))
}

/// Gives the pieces codes of one dictionary, and returns it.
fn share_dictionary(pieces: &mut [Column]) -> Result<Column> {
    let (data_type, first) = (pieces[0].data_type().clone(), pieces[0].children()[0].clone());
    if pieces.iter().all(|piece| piece.children()[0].is_clone_of(&first)) {
        return Ok(first);
    }
    let values = appended_children(pieces)?.remove(0);
    let (codes, dictionary) = if let DataType::RunEndEncoded(..) = data_type {
        let codes =
            Projection::apply(&(), from_ref(&values), values.len(), |(), builder| vec![unsigned(builder.row())])?;
        (codes[0].clone(), values)
    } else {
        let encoded = encode(&values, &data_type)?;
        (encoded.codes(), encoded.children()[0].clone())
    };
    let mut start = 0;
    for piece in pieces {
        let own = codes.slice(start, piece.children()[0].len());
        start += own.len();
        let recoded = take(&[own], &piece.codes())?.remove(0);
        *piece = Column::new(data_type.clone(), piece.storage(), recoded.chunks().to_vec(), [dictionary.clone()]);
    }
    Ok(dictionary)
}
