//! What a footer means, where arrow-rs would read it otherwise.

use std::convert::Infallible;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::page_index::offset_index::PageLocation;
use twinarrow_column::{child_fields, map_child_fields};

pub(super) fn interpreted(footer: ParquetMetaData) -> Result<ArrowReaderMetadata> {
    let read = ArrowReaderMetadata::try_new(with_chunks_located(footer)?.into(), ArrowReaderOptions::new())?;
    let has_zones = read.schema().flattened_fields().iter().any(|field| zone(field).is_some());
    let Some(written) = has_zones.then(|| arrow_schema(read.metadata())).flatten() else { return Ok(read) };
    let fields = read.schema().fields().iter().zip(written.fields()).map(|(read, written)| in_zone(read, written));
    let schema = Schema::new_with_metadata(Vec::from_iter(fields), read.schema().metadata().clone());
    if schema == **read.schema() {
        return Ok(read);
    }
    ArrowReaderMetadata::try_new(read.metadata().clone(), ArrowReaderOptions::new().with_schema(schema.into()))
}

/// The types that the writer had, if it kept them.
pub(super) fn arrow_schema(footer: &ParquetMetaData) -> Option<Schema> {
    let pair = footer.file_metadata().key_value_metadata()?.iter().find(|pair| pair.key == ARROW_SCHEMA_META_KEY)?;
    arrow_ipc::convert::try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(pair.value.as_ref()?).ok()?).ok()
}

/// Where the pages of a column lie, if the footer came with its index.
pub(super) fn page_locations(footer: &ParquetMetaData, row_group: usize, leaf: usize) -> Option<&[PageLocation]> {
    Some(footer.offset_index()?.get(row_group)?.get(leaf)?.page_locations())
}

fn with_chunks_located(footer: ParquetMetaData) -> Result<ParquetMetaData> {
    let mut footer = footer.into_builder();
    let mut groups = footer.take_row_groups();
    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        if let Some(path) = chunk.file_path().filter(|path| !path.is_empty()) {
            return Err(ParquetError::General(format!(
                "it only describes {path} and the like, which are to be scanned"
            )));
        }
        // Some writers say 0 where there is no dictionary, or where it is the first of the data pages.
        if chunk.dictionary_page_offset() == Some(0) {
            *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
        }
    }
    Ok(footer.set_row_groups(groups).build())
}

fn zone(field: &Field) -> Option<&Arc<str>> {
    if let DataType::Timestamp(_, zone) = field.data_type() { zone.as_ref() } else { None }
}

/// arrow-rs forgets the zone of a timestamp that was stored in another unit, as seconds always are.
fn in_zone(read: &FieldRef, written: &FieldRef) -> FieldRef {
    let mut inner = child_fields(written.data_type()).into_iter();
    let Ok(data_type) = match (read.data_type(), zone(written)) {
        (DataType::Timestamp(unit, Some(_)), Some(zone)) => Ok(DataType::Timestamp(*unit, Some(zone.clone()))),
        (other, _) => map_child_fields(other, |child| {
            Ok::<_, Infallible>(inner.next().map_or_else(|| child.clone(), |written| in_zone(child, written)))
        }),
    };
    Field::clone(read).with_data_type(data_type).into()
}
