//! One IPC file. A part is a run of record batches.

use std::collections::HashMap;
use std::hint::black_box;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_schema::{ArrowError, Field, SchemaRef};
use twinarrow_device::Result;
use twinarrow_kernels::stress;

use super::body::{Excerpt, record_batch};
use super::messages::{self, Message, invalid, parsed};
use crate::scan::{Decoded, Format, Request, open_each};
use crate::storage::{Origin, guarded};
use crate::{Hive, Location, Scan};

/// Short batches are gathered into parts of about this many rows.
const PART_ROWS: usize = 64 * 1024;

/// A compressed buffer that claims more may be damaged.
const LARGE_BYTES: i64 = 1 << 28;

impl Scan {
    /// IPC files or streams, of which only headers and dictionaries are read here. Each source is a file, a folder or
    /// a glob.
    pub fn ipc(sources: impl IntoIterator<Item: Into<Location>>, hive: Hive) -> Result<Self> {
        Self::open(sources, hive, |origins, _| open_each(origins, IpcFile::open))
    }
}

struct IpcFile {
    origin: Origin,
    schema: SchemaRef,
    batches: Vec<Batch>,
    /// The batches of each part, and their rows.
    parts: Vec<(Range<usize>, usize)>,
}

struct Batch {
    message: Message,
    rows: usize,
    /// Those in force. A stream can replace them between batches.
    dictionaries: Arc<HashMap<i64, ArrayRef>>,
}

impl IpcFile {
    fn open(origin: &Origin) -> Result<Self> {
        let (schema, messages) = messages::index(origin)?;
        let mut file = Self { origin: origin.clone(), schema: schema.into(), batches: Vec::new(), parts: Vec::new() };
        let mut dictionaries = Arc::default();
        for message in messages {
            let header = parsed(origin, || message.header())?;
            if let Some(dictionary) = header.header_as_dictionary_batch() {
                let body = Buffer::from(&origin.read(message.body.clone())?[..]);
                parsed(origin, || {
                    dictionary.data().map_or(Ok(()), |layout| check_lengths(layout, &body, |_| true))?;
                    read_dictionary(
                        &body,
                        dictionary,
                        &file.schema,
                        Arc::make_mut(&mut dictionaries),
                        &header.version(),
                    )
                })?;
                continue;
            }
            let rows = parsed(origin, || usize::try_from(record_batch(&header)?.length()).map_err(invalid))?;
            let number = file.batches.len();
            match file.parts.last_mut() {
                Some((batches, len)) if *len < stress::size(PART_ROWS, 200) => {
                    (batches.end, *len) = (number + 1, len.saturating_add(rows))
                }
                _ => file.parts.push((number..number + 1, rows)),
            }
            file.batches.push(Batch { message, rows, dictionaries: dictionaries.clone() });
        }
        Ok(file)
    }

    fn decode(&self, batch: &Batch, excerpt: &Excerpt, columns: &[usize]) -> Result<RecordBatch> {
        let body = excerpt.read(&self.origin)?;
        self.origin.attempt(|| {
            let header = excerpt.message.header()?;
            let (layout, schema) = (record_batch(&header)?, self.schema.clone());
            check_lengths(layout, &body, |buffer| excerpt.has(buffer))?;
            read_record_batch(&body, layout, schema, &batch.dictionaries, Some(columns), &header.version())
        })
    }
}

impl Format for IpcFile {
    fn fields(&self) -> Vec<Field> {
        self.schema.fields().iter().map(|field| Field::clone(field)).collect()
    }

    fn rows(&self) -> usize {
        self.parts.iter().map(|(_, rows)| *rows).fold(0, usize::saturating_add)
    }

    fn knows_rows(&self) -> bool {
        true
    }

    fn parts(&self) -> Result<Vec<Option<usize>>> {
        Ok(self.parts.iter().map(|(_, rows)| Some(*rows)).collect())
    }

    fn read(self: Arc<Self>, part: usize, request: &Request) -> Result<Decoded> {
        let (batches, columns) = (self.parts[part].0.clone(), request.columns.clone());
        let excerpt = |batch: &Batch| Excerpt::new(&batch.message, &self.schema, &columns);
        let excerpts: Vec<_> = self.origin.attempt(|| self.batches[batches.clone()].iter().map(excerpt).collect())?;
        let fetches = self.origin.read_ahead(excerpts.iter().flat_map(Excerpt::ranges));
        Ok(Box::new(batches.zip(excerpts).map(move |(batch, excerpt)| {
            let _held = &fetches;
            self.decode(&self.batches[batch], &excerpt, &columns)
        })))
    }

    fn value_bytes(&self, column: usize) -> usize {
        let of_batch = |batch: &Batch| {
            let excerpt = guarded(|| Excerpt::new(&batch.message, &self.schema, &[column])).ok()?;
            excerpt.len.checked_div(batch.rows)
        };
        self.batches.iter().find_map(of_batch).unwrap_or(0)
    }

    fn part_bytes(&self, _: &[usize], row_bytes: usize) -> usize {
        self.batches.iter().map(|batch| batch.rows).max().unwrap_or(0).saturating_mul(row_bytes)
    }
}

/// arrow-rs allocates whatever length a compressed buffer claims, and a failure to allocate ends the process.
fn check_lengths(
    layout: arrow_ipc::RecordBatch,
    body: &[u8],
    is_read: impl Fn(usize) -> bool,
) -> Result<(), ArrowError> {
    let buffers = layout.compression().and(layout.buffers()).into_iter().flatten().enumerate();
    for (_, buffer) in buffers.filter(|&(place, buffer)| buffer.length() > 0 && is_read(place)) {
        let prefix = body.get(buffer.offset() as usize..).and_then(<[u8]>::first_chunk);
        let claimed = prefix.map_or(0, |prefix| i64::from_le_bytes(*prefix));
        // Memory that is never used could be optimised away, and its failure with it.
        if claimed > LARGE_BYTES && black_box(&mut Vec::<u8>::new()).try_reserve_exact(claimed as usize).is_err() {
            return Err(invalid(format!("a buffer claims to hold {claimed} bytes, which do not fit in memory")));
        }
    }
    Ok(())
}
