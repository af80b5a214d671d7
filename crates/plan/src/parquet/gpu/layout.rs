//! Gives each page its steps, and the memory that they write.

use parquet::basic::Encoding;
use twinarrow_column::Storage;
use twinarrow_device::{Buffer, Device, Gpu, Result};

use super::chunk::Chunk;
use super::header::{Kind, Page};
use super::staging::Staged;
use super::table::{Field, Flag, Heap, Record, Step, Table, place};
use crate::parquet::form::Form;

/// Kernels write this many bytes at once.
const ALIGNMENT: usize = 16;

/// A decoded column. Booleans and validity take a byte for each row, so that pages need not share one.
pub(super) struct Output {
    pub storage: Storage,
    pub rows: usize,
    pub values: Buffer,
    pub validity: Option<Buffer>,
}

impl Output {
    pub fn new<'a>(gpu: &'static Gpu, mut chunks: impl Iterator<Item = &'a Chunk<'a>> + Clone) -> Result<Self> {
        let (rows, device) = (chunks.clone().map(|chunk| chunk.rows).sum(), Device::Gpu(gpu));
        let validity = chunks.clone().any(Chunk::may_have_nulls).then(|| device.allocate(rows)).transpose()?;
        let first = chunks.next().expect("there is a row group");
        Ok(Self { storage: first.storage, rows, values: device.allocate(rows * width(first))?, validity })
    }
}

fn width(chunk: &Chunk) -> usize {
    chunk.storage.width().unwrap_or(1)
}

/// The room that a page takes once it is decompressed.
fn decompressed_bytes(page: &Page) -> usize {
    page.codec.map_or(0, |_| page.len.next_multiple_of(ALIGNMENT))
}

/// The room for a decoded dictionary, or for the lengths of strings.
fn scratch_bytes(chunk: &Chunk, page: &Page) -> usize {
    let each = match (&page.kind, page.encoding) {
        (Kind::Dictionary, _) => width(chunk),
        (_, Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY) => 8,
        _ => 0,
    };
    (page.count * each).next_multiple_of(ALIGNMENT)
}

/// Whether the pages have the rows that the footer lists, and ask for no more memory than it does.
fn agree(chunk: &Chunk, pages: &[Page]) -> bool {
    let is_dictionary = |page: &&Page| matches!(page.kind, Kind::Dictionary);
    pages.iter().filter(|page| !is_dictionary(page)).map(|page| page.count).sum::<usize>() == chunk.rows
        && pages.iter().map(|page| page.len).sum::<usize>() <= chunk.page_bytes()
        && pages.iter().filter(is_dictionary).all(|page| page.count <= page.len)
        && !pages.iter().skip(1).any(|page| is_dictionary(&page))
}

/// `None` if a page is not one that the kernels know.
pub(super) fn table(gpu: &'static Gpu, chunks: &[Chunk], staged: Staged, outputs: &[Output]) -> Result<Option<Table>> {
    let (device, of_chunks) = (Device::Gpu(gpu), || chunks.iter().zip(&staged.pages));
    if !of_chunks().all(|(chunk, pages)| agree(chunk, pages)) {
        return Ok(None);
    }
    let pages = || of_chunks().flat_map(|(chunk, pages)| pages.iter().map(move |page| (chunk, page)));
    let decompressed = device.allocate(pages().map(|(_, page)| decompressed_bytes(page)).sum())?;
    let scratch = device.allocate(pages().map(|(chunk, page)| scratch_bytes(chunk, page)).sum())?;
    let mut cursor = Cursor { decompressed: 0, scratch: scratch.address(), rows: vec![0; outputs.len()] };
    let mut records = Vec::with_capacity(staged.pages.iter().map(Vec::len).sum());
    for ((chunk, pages), (column, output)) in of_chunks().zip(outputs.iter().enumerate().cycle()) {
        let first = records.len();
        for page in pages {
            let dictionary = records.get(first).filter(|_| matches!(pages[0].kind, Kind::Dictionary));
            let Some(record) = cursor.record(chunk, page, dictionary, column, output) else { return Ok(None) };
            records.push(record);
        }
    }
    let heaps = [staged.stored, staged.decompressed, decompressed, device.allocate(0)?];
    if heaps.iter().any(|heap| u32::try_from(heap.len()).is_err()) {
        return Ok(None);
    }
    let written = outputs.iter().flat_map(|output| output.validity.iter().chain([&output.values]));
    Table::new(gpu, records, heaps, written.cloned().chain([scratch]).collect(), outputs.len()).map(Some)
}

/// Where the next page writes.
struct Cursor {
    decompressed: usize,
    scratch: u64,
    /// For each column.
    rows: Vec<usize>,
}

impl Cursor {
    fn record(
        &mut self,
        chunk: &Chunk,
        page: &Page,
        dictionary: Option<&Record>,
        column: usize,
        output: &Output,
    ) -> Option<Record> {
        let (mut record, count) = (Record::default(), page.count as u64);
        let heap = if chunk.is_decompressed_on_host() { Heap::DecompressedOnHost } else { Heap::Stored };
        (record[Field::Bytes], record[Field::Len]) = (place(heap, page.body.start), page.len as u64);
        if let Some(codec) = page.codec {
            record.add(codec);
            (record[Field::Compressed], record[Field::CompressedLen]) = (record[Field::Bytes], page.body.len() as u64);
            record[Field::Bytes] = place(Heap::Decompressed, self.decompressed);
        }
        (record[Field::Rows], record[Field::Count], record[Field::Column]) = (count, count, column as u64);
        (record[Field::Width], record[Field::StoredWidth]) = (width(chunk) as u64, chunk.form.width() as u64);
        (record[Field::Values], record[Field::Lengths]) = (self.scratch, self.scratch);
        self.decompressed += decompressed_bytes(page);
        self.scratch += scratch_bytes(chunk, page) as u64;
        match page.kind {
            Kind::Dictionary => {
                let is_plain = matches!(page.encoding, Encoding::PLAIN | Encoding::PLAIN_DICTIONARY);
                return decoding(record, chunk.form, is_plain.then_some(Encoding::PLAIN)?, None);
            }
            Kind::Version1 { has_runs_of_levels } => (has_runs_of_levels || !chunk.has_levels()).then_some(())?,
            Kind::Version2 { ref levels, nulls } => {
                record.mark(Flag::LevelsApart, true);
                (record[Field::Levels], record[Field::LevelsLen]) = (place(heap, levels.start), levels.len() as u64);
                record[Field::Count] = count.checked_sub(nulls as u64).filter(|_| chunk.has_levels() || nulls == 0)?;
            }
        }
        let row = self.rows[column];
        self.rows[column] += page.count;
        record[Field::Values] = output.values.address() + (row * width(chunk)) as u64;
        if chunk.has_levels() {
            record.add(Step::Levels);
        }
        if let Some(validity) = &output.validity {
            record[Field::Validity] = validity.address() + row as u64;
            record.add(Step::Nulls);
        }
        decoding(record, chunk.form, page.encoding, dictionary)
    }
}

/// Adds the steps that decode a page's values.
fn decoding(mut record: Record, form: Form, encoding: Encoding, dictionary: Option<&Record>) -> Option<Record> {
    use {Encoding as E, Form as F};
    let steps: &[Step] = match (encoding, form) {
        (E::PLAIN_DICTIONARY | E::RLE_DICTIONARY, _) => {
            let dictionary = dictionary?;
            (record[Field::Dictionary], record[Field::Entries]) = (dictionary[Field::Values], dictionary[Field::Count]);
            &[Step::Dictionary]
        }
        (E::PLAIN, F::Bytes { .. }) => &[Step::PlainStrings, Step::Views],
        (E::PLAIN, _) | (E::BYTE_STREAM_SPLIT, F::LittleEndian(_) | F::BigEndian(_)) => &[Step::Plain],
        (E::RLE, F::Bit) => &[Step::Booleans],
        (E::DELTA_BINARY_PACKED, F::LittleEndian(4 | 8)) => &[Step::Delta],
        (E::DELTA_LENGTH_BYTE_ARRAY, F::Bytes { .. }) => &[Step::DeltaStrings, Step::Views],
        (E::DELTA_BYTE_ARRAY, F::Bytes { .. }) => &[Step::DeltaStrings, Step::Prefixes, Step::Views],
        (E::DELTA_BYTE_ARRAY, F::BigEndian(_) | F::LittleEndian(2)) => {
            &[Step::DeltaStrings, Step::Prefixes, Step::Plain]
        }
        _ => return None,
    };
    steps.iter().for_each(|&step| record.add(step));
    record.mark(Flag::BigEndian, matches!(form, F::BigEndian(_)));
    record.mark(Flag::Split, encoding == E::BYTE_STREAM_SPLIT);
    record.mark(Flag::Text, form == F::Bytes { is_text: true });
    Some(record)
}
