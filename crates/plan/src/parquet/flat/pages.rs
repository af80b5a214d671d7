//! The decompressed pages of a flat column.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::column::page::{Page as Stored, PageReader};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::runs::Runs;
use super::snappy;
use crate::parquet::footer::page_locations;
use crate::parquet::pages::Pages;

pub(super) struct PageSource {
    reader: SerializedPageReader<Pages>,
    /// If so, the reader takes the pages to be uncompressed.
    is_snappy: bool,
    has_levels: bool,
    is_boolean: bool,
}

pub(super) enum Page {
    Dictionary { count: usize, plain: Bytes },
    Data(DataPage),
}

/// What is left of a page.
pub(super) struct DataPage {
    pub rows: usize,
    /// A one for each row that has a value, unless all must.
    levels: Option<Runs>,
    /// How many rows have none, if the header says.
    nulls: Option<usize>,
    pub values: Values,
}

pub(super) enum Values {
    Plain(Bytes),
    Codes(Runs),
}

impl DataPage {
    pub const EMPTY: Self = Self { rows: 0, levels: None, nulls: None, values: Values::Plain(Bytes::new()) };

    /// Takes the levels of some rows, as [`Runs::ones`] does, and counts their values.
    pub fn count_values(&mut self, rows: usize, each: impl FnMut(u64, usize)) -> Option<usize> {
        let count = self.levels.as_mut().map_or(Some(rows), |levels| levels.ones(rows, each))?;
        if let Some(nulls) = &mut self.nulls {
            *nulls = nulls.checked_sub(rows - count).filter(|&left| left <= self.rows - rows)?;
        }
        Some(count)
    }
}

impl PageSource {
    pub fn new(footer: &ParquetMetaData, row_group: usize, leaf: usize, pages: &Pages) -> Option<Self> {
        let group = footer.row_group(row_group);
        let mut chunk = group.column(leaf).clone();
        let (is_snappy, has_levels) =
            (chunk.compression() == Compression::SNAPPY, chunk.column_descr().max_def_level() > 0);
        if is_snappy {
            chunk = chunk.into_builder().set_compression(Compression::UNCOMPRESSED).build().ok()?;
        }
        let (locations, rows) = (page_locations(footer, row_group, leaf).map(Vec::from), group.num_rows() as usize);
        let reader = SerializedPageReader::new(Arc::new(pages.clone()), &chunk, rows, locations).ok()?;
        Some(Self { reader, is_snappy, has_levels, is_boolean: chunk.column_type() == Physical::BOOLEAN })
    }

    /// Passes over the next pages for as long as they have at most `rows` in all, and counts those.
    pub fn skip(&mut self, rows: usize) -> Option<usize> {
        let mut skipped = 0;
        while skipped < rows
            && let page = self.reader.peek_next_page().ok()??
            && let Some(len) = page.num_rows.or(page.num_levels).filter(|&len| len <= rows - skipped)
        {
            self.reader.skip_next_page().ok()?;
            skipped += len;
        }
        Some(skipped)
    }

    pub fn is_finished(&mut self) -> bool {
        matches!(self.reader.peek_next_page(), Ok(None))
    }

    pub fn next(&mut self) -> Option<Page> {
        let page = self.reader.get_next_page().ok()??;
        let (rows, encoding) = (page.num_values() as usize, page.encoding());
        let nulls = if let Stored::DataPageV2 { num_nulls, .. } = page { Some(num_nulls as usize) } else { None };
        let (levels, mut body) = match page {
            Stored::DictionaryPage { buf, encoding: Encoding::PLAIN | Encoding::PLAIN_DICTIONARY, .. } => {
                return Some(Page::Dictionary { count: rows, plain: self.decompressed(buf)? });
            }
            Stored::DataPage { buf, .. } if !self.has_levels => (Bytes::new(), self.decompressed(buf)?),
            Stored::DataPage { buf, def_level_encoding: Encoding::RLE, .. } => {
                let mut body = self.decompressed(buf)?;
                (counted(&mut body)?, body)
            }
            Stored::DataPageV2 {
                mut buf, num_rows, rep_levels_byte_len, def_levels_byte_len, is_compressed, ..
            } if num_rows as usize == rows => {
                split(&mut buf, rep_levels_byte_len as usize)?;
                let levels = split(&mut buf, def_levels_byte_len as usize)?;
                (levels, if is_compressed { self.decompressed(buf)? } else { buf })
            }
            _ => return None,
        };
        let values = match encoding {
            Encoding::PLAIN if self.is_boolean => Values::Codes(Runs::of_bits(body)),
            Encoding::RLE if self.is_boolean => Values::Codes(Runs::new(counted(&mut body)?, 1)?),
            Encoding::PLAIN => Values::Plain(body),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = split(&mut body, 1).map_or(0, |width| width[0]);
                Values::Codes(Runs::new(body, width)?)
            }
            _ => return None,
        };
        Some(Page::Data(DataPage { rows, levels: Runs::new(levels, 1).filter(|_| self.has_levels), nulls, values }))
    }

    fn decompressed(&self, stored: Bytes) -> Option<Bytes> {
        if self.is_snappy && !stored.is_empty() { snappy::decompress(&stored).map(Bytes::from) } else { Some(stored) }
    }
}

fn split(bytes: &mut Bytes, len: usize) -> Option<Bytes> {
    (len <= bytes.len()).then(|| bytes.split_to(len))
}

/// Takes bytes that follow their number.
fn counted(bytes: &mut Bytes) -> Option<Bytes> {
    let len = u32::from_le_bytes(*split(bytes, 4)?.first_chunk()?);
    split(bytes, len as usize)
}
