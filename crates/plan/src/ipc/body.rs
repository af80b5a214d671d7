//! Reads the buffers of some columns of a record batch, as a body that holds nothing else.

use std::ops::Range;

use arrow_buffer::{Buffer, MutableBuffer};
use arrow_data::layout;
use arrow_ipc::MetadataVersion;
use arrow_schema::{ArrowError, DataType, FieldRef, Schema};
use rayon::prelude::*;
use twinarrow_device::Result;

use super::messages::{Message, invalid};
use crate::scan::in_order;
use crate::storage::{Origin, coalesced};

const ALIGNMENT: u64 = 64;
/// What one thread reads at a time.
const PIECE_BYTES: usize = 4 << 20;

/// A message that has been cut down to some columns.
pub(super) struct Excerpt {
    /// Its header gives the buffers' places in the shorter body.
    pub message: Message,
    /// Ranges of the file, and where each starts in that body.
    runs: Vec<(Range<u64>, usize)>,
    pub len: usize,
    /// The numbers of the buffers that are in it, ascending.
    buffers: Vec<usize>,
}

impl Excerpt {
    pub fn new(message: &Message, schema: &Schema, columns: &[usize]) -> Result<Self, ArrowError> {
        let (header, body) = (message.header()?, &message.body);
        let batch = record_batch(&header)?;
        let buffers = batch.buffers().ok_or_else(|| invalid("a record batch has no buffers"))?;
        let (mut variadic, mut wanted, mut next) = (batch.variadicBufferCounts().into_iter().flatten(), Vec::new(), 0);
        for (column, field) in schema.fields().iter().enumerate() {
            let own = next..buffers.len().min(next + count_buffers(field.data_type(), header.version(), &mut variadic));
            next = own.end;
            for place in own.filter(|_| columns.binary_search(&column).is_ok()) {
                let start = body.start.saturating_add(buffers.get(place).offset() as u64);
                wanted.push((place, start..start.saturating_add(buffers.get(place).length() as u64)));
            }
        }
        if wanted.iter().any(|(_, range)| range.end > body.end) {
            return Err(invalid("a buffer lies outside its record batch"));
        }
        let (mut runs, mut len) = (Vec::new(), 0u64);
        for run in coalesced(wanted.iter().map(|(_, range)| range.clone()).collect(), ALIGNMENT, u64::MAX) {
            let start = len.next_multiple_of(ALIGNMENT) + (run.start - body.start) % ALIGNMENT;
            len = start + (run.end - run.start);
            runs.push((run, start as usize));
        }
        // The buffers are listed as an array of offsets and lengths, so the offsets can be changed where they lie.
        let (mut moved, list) =
            (message.header.clone(), buffers.bytes().as_ptr().addr() - message.header.as_ptr().addr());
        for (place, range) in &wanted {
            let run = runs.get(runs.partition_point(|(run, _)| run.end <= range.start)).filter(|_| !range.is_empty());
            let offset = run.map_or(0, |(run, start)| *start as u64 + (range.start - run.start));
            moved[list + place * size_of::<arrow_ipc::Buffer>()..][..8].copy_from_slice(&offset.to_le_bytes());
        }
        let buffers = wanted.into_iter().map(|(place, _)| place).collect();
        Ok(Self { message: Message { header: moved, body: body.clone() }, runs, len: len as usize, buffers })
    }

    pub fn has(&self, buffer: usize) -> bool {
        self.buffers.binary_search(&buffer).is_ok()
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.runs.iter().map(|(run, _)| run.clone())
    }

    pub fn read(&self, origin: &Origin) -> Result<Buffer> {
        let mut body = MutableBuffer::from_len_zeroed(self.len);
        let (mut rest, mut pieces) = (body.as_slice_mut(), Vec::new());
        for (run, start) in self.runs.iter().rev() {
            let own;
            (rest, own) = rest.split_at_mut(*start);
            let own = own[..(run.end - run.start) as usize].chunks_mut(PIECE_BYTES);
            pieces.extend(run.clone().step_by(PIECE_BYTES).zip(own));
        }
        let fill = |(start, piece)| origin.fill(start, piece);
        match origin.is_remote() || self.len <= PIECE_BYTES {
            true => pieces.into_iter().try_for_each(fill)?,
            false => drop(in_order(pieces.into_par_iter().map(fill))?),
        }
        Ok(body.into())
    }
}

/// How many buffers a column has. Each array of views takes its number of data buffers from `variadic`.
fn count_buffers(data_type: &DataType, version: MetadataVersion, variadic: &mut impl Iterator<Item = i64>) -> usize {
    use DataType as D;
    let layout = layout(data_type);
    let has_validity =
        layout.can_contain_null_mask || matches!(data_type, D::Union(..)) && version < MetadataVersion::V5;
    let data = if layout.variadic { variadic.next().unwrap_or(0) as u32 as usize } else { 0 };
    let mut of_child = |child: &FieldRef| count_buffers(child.data_type(), version, variadic);
    let children: usize = match data_type {
        D::List(item) | D::LargeList(item) | D::ListView(item) | D::LargeListView(item) => of_child(item),
        D::FixedSizeList(item, _) | D::Map(item, _) => of_child(item),
        D::Struct(fields) => fields.iter().map(of_child).sum(),
        D::Union(members, _) => members.iter().map(|(_, member)| member).map(of_child).sum(),
        D::RunEndEncoded(ends, values) => [ends, values].into_iter().map(of_child).sum(),
        _ => 0,
    };
    usize::from(has_validity) + layout.buffers.len() + data + children
}

pub(super) fn record_batch<'a>(header: &arrow_ipc::Message<'a>) -> Result<arrow_ipc::RecordBatch<'a>, ArrowError> {
    header.header_as_record_batch().ok_or_else(|| invalid("a message is neither a dictionary nor a record batch"))
}
