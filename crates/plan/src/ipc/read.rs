//! One IPC file. A part is a run of record batches.

use std::collections::HashMap;
use std::fs::File;
use std::hint::black_box;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, make_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_schema::{ArrowError, Field, SchemaRef};
use memmap2::Mmap;
use rayon::prelude::*;
use twinarrow_device::{Error, Result};
use twinarrow_kernels::stress;

use super::messages::{self, Message, invalid};
use crate::scan::{Decoded, Format, Origin, Request, guarded, in_order, unnamed_batch};
use crate::{Hive, Scan};

/// Short batches are gathered into parts of about this many rows.
const PART_ROWS: usize = 64 * 1024;

/// A compressed buffer that claims more may be damaged.
const LARGE_BYTES: i64 = 1 << 28;

impl Scan {
    /// IPC files or streams, of which only headers and dictionaries are read here. Each source is a file, a folder or
    /// a glob.
    pub fn ipc(sources: impl IntoIterator<Item: AsRef<Path>>, hive: Hive) -> Result<Self> {
        Self::open(sources, hive, |paths| in_order(paths.into_par_iter().map(IpcFile::open)))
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
    /// Those in force. A stream can replace them between batches.
    dictionaries: Arc<HashMap<i64, ArrayRef>>,
}

impl IpcFile {
    fn open(path: PathBuf) -> Result<Self> {
        let (origin, handle) = Origin::open(path)?;
        guarded(|| Self::index(origin.clone(), &mapped(&handle)?)).map_err(|cause| {
            Error::Invalid(format!("{} is not a whole Arrow IPC file: {cause}", origin.path.display()))
        })
    }

    fn index(origin: Origin, bytes: &[u8]) -> Result<Self, ArrowError> {
        let (schema, messages) = messages::index(bytes)?;
        let mut file = Self { origin, schema: schema.into(), batches: Vec::new(), parts: Vec::new() };
        let mut dictionaries = Arc::default();
        for message in messages {
            let header = message.header(bytes)?;
            if let Some(dictionary) = header.header_as_dictionary_batch() {
                let body = Buffer::from(&bytes[message.body]);
                dictionary.data().map_or(Ok(()), |layout| check_lengths(layout, &body))?;
                read_dictionary(&body, dictionary, &file.schema, Arc::make_mut(&mut dictionaries), &header.version())?;
                continue;
            }
            let rows = usize::try_from(record_batch(&header)?.length()).map_err(invalid)?;
            let number = file.batches.len();
            match file.parts.last_mut() {
                Some((batches, len)) if *len < stress::size(PART_ROWS, 200) => {
                    (batches.end, *len) = (number + 1, *len + rows)
                }
                _ => file.parts.push((number..number + 1, rows)),
            }
            file.batches.push(Batch { message, dictionaries: dictionaries.clone() });
        }
        Ok(file)
    }

    /// Only the pages of the chosen columns are touched.
    fn decode(&self, bytes: &Buffer, batch: usize, columns: &[usize]) -> Result<(Vec<ArrayRef>, usize), ArrowError> {
        let Batch { message, dictionaries } = &self.batches[batch];
        let (header, body) = (message.header(bytes)?, bytes.slice_with_length(message.body.start, message.body.len()));
        let (layout, schema) = (record_batch(&header)?, self.schema.clone());
        check_lengths(layout, &body)?;
        let batch = read_record_batch(&body, layout, schema, dictionaries, Some(columns), &header.version())?;
        let owned = batch.columns().par_iter().map(|column| make_array(copied_out(column.to_data(), bytes)));
        Ok((owned.collect(), batch.num_rows()))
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
        let handle = self.origin.reopen()?;
        let (bytes, columns) = (self.origin.attempt(|| mapped(&handle))?, request.columns.clone());
        Ok(Box::new(self.parts[part].0.clone().map(move |batch| -> Result<RecordBatch> {
            // The caller may have paused for any time since the last batch.
            self.origin.reopen()?;
            let (columns, rows) = self.origin.attempt(|| self.decode(&bytes, batch, &columns))?;
            unnamed_batch(columns, rows)
        })))
    }
}

fn record_batch<'a>(header: &arrow_ipc::Message<'a>) -> Result<arrow_ipc::RecordBatch<'a>, ArrowError> {
    header.header_as_record_batch().ok_or_else(|| invalid("a message is neither a dictionary nor a record batch"))
}

/// arrow-rs allocates whatever length a compressed buffer claims, and a failure to allocate ends the process.
fn check_lengths(layout: arrow_ipc::RecordBatch, body: &[u8]) -> Result<(), ArrowError> {
    for buffer in layout.compression().and(layout.buffers()).into_iter().flatten().filter(|buffer| buffer.length() > 0)
    {
        let prefix = body.get(buffer.offset() as usize..).and_then(<[u8]>::first_chunk);
        let claimed = prefix.map_or(0, |prefix| i64::from_le_bytes(*prefix));
        // Memory that is never used could be optimised away, and its failure with it.
        if claimed > LARGE_BYTES && black_box(&mut Vec::<u8>::new()).try_reserve_exact(claimed as usize).is_err() {
            return Err(invalid(format!("a buffer claims to hold {claimed} bytes, which do not fit in memory")));
        }
    }
    Ok(())
}

fn mapped(handle: &File) -> Result<Buffer, ArrowError> {
    // SAFETY: the file must not be written while a batch is decoded. Nothing that is returned points into the map.
    let map = unsafe { Mmap::map(handle) }?;
    // SAFETY: the map owns these bytes, and the buffer owns the map.
    Ok(unsafe { Buffer::from_custom_allocation(NonNull::from(&map[..]).cast(), map.len(), Arc::new(map)) })
}

/// The same array with a copy of each buffer that lies in `map`, so that a table outlives changes to its file.
fn copied_out(data: ArrayData, map: &Buffer) -> ArrayData {
    let owned = |buffer: &Buffer| match buffer.data_ptr() == map.data_ptr() {
        true => Buffer::from(buffer.as_slice()),
        false => buffer.clone(),
    };
    let nulls = data
        .nulls()
        .map(|nulls| NullBuffer::new(BooleanBuffer::new(owned(nulls.buffer()), nulls.offset(), nulls.len())));
    let buffers = data.buffers().iter().map(owned).collect();
    let children = data.child_data().iter().map(|child| copied_out(child.clone(), map)).collect();
    // SAFETY: the bytes are those of a valid array, and a new buffer is aligned for every type.
    unsafe { data.into_builder().nulls(nulls).buffers(buffers).child_data(children).build_unchecked() }
}
