//! Checks the offsets, views, codes, tags and text of host arrays, on all threads. Any bits make valid numbers.
//!
//! arrow-rs' own checks take one thread, read all that a slice was cut from, and look under nulls.

use std::ops::Range;

use arrow_array::{ArrowPrimitiveType, OffsetSizeTrait, downcast_integer};
use arrow_buffer::ArrowNativeType;
use arrow_data::{ArrayData, ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::{DataType, UnionMode};
use twinarrow::Result;
use twinarrow_device::simd::vectorised;
use twinarrow_kernels::{is_ascii, workers};

use crate::check::malformed;

/// One or more rows of an array.
#[derive(Clone)]
struct Piece<'a> {
    data: &'a ArrayData,
    rows: Range<usize>,
}

type Checked = std::result::Result<(), String>;

/// Refuses the chunks of one column if any is malformed.
pub(crate) fn check(chunks: &[ArrayData], data_type: &DataType) -> Result<()> {
    let pieces = chunks.iter().filter(|data| !data.is_empty()).map(|data| Piece { data, rows: 0..data.len() });
    tree(&Vec::from_iter(pieces)).map_err(|fault| malformed(data_type, fault))
}

/// Parents come first, since they say which rows of their children are used.
fn tree(pieces: &[Piece]) -> Checked {
    let Some(first) = pieces.first() else { return Ok(()) };
    if let Some(Piece { data, rows }) = pieces.iter().find(|piece| piece.rows.end > piece.data.len()) {
        return Err(format!("it needs {} rows of a child that has {}", rows.end, data.len()));
    }
    pieces.iter().try_for_each(null_count)?;
    if let Some(rule) = rule_of(first.data.data_type()) {
        match pieces.iter().map(|piece| piece.rows.len()).sum::<usize>() <= workers::morsel_len() {
            true => pieces.iter().try_for_each(rule)?,
            false => {
                let morsels = Vec::from_iter(pieces.iter().flat_map(Piece::morsels));
                workers::map(&morsels, rule).into_iter().collect::<Checked>()?;
            }
        }
    }
    (0..first.data.child_data().len()).try_for_each(|index| {
        let children = pieces.iter().map(|piece| piece.child(index));
        let mut children = Vec::from_iter(children.filter(|child| !child.rows.is_empty()));
        // Chunks often share a dictionary.
        children.dedup_by(|later, earlier| later.rows == earlier.rows && later.data.ptr_eq(earlier.data));
        tree(&children)
    })
}

fn rule_of(data_type: &DataType) -> Option<fn(&Piece) -> Checked> {
    use DataType as D;
    macro_rules! codes_of {
        ($integer:ty) => {
            codes::<<$integer as ArrowPrimitiveType>::Native>
        };
    }
    Some(match data_type {
        D::Utf8 => text::<i32>,
        D::LargeUtf8 => text::<i64>,
        D::Binary => |piece| offsets::<i32>(piece, piece.data.buffers()[1].len()).map(drop),
        D::LargeBinary => |piece| offsets::<i64>(piece, piece.data.buffers()[1].len()).map(drop),
        D::List(_) | D::Map(..) => |piece| offsets::<i32>(piece, piece.data.child_data()[0].len()).map(drop),
        D::LargeList(_) => |piece| offsets::<i64>(piece, piece.data.child_data()[0].len()).map(drop),
        D::ListView(_) => spans::<i32>,
        D::LargeListView(_) => spans::<i64>,
        D::Utf8View => views::<true>,
        D::BinaryView => views::<false>,
        D::Dictionary(integer, _) => downcast_integer! { integer.as_ref() => (codes_of), _ => return None },
        D::Union(..) => members,
        D::RunEndEncoded(..) => run_ends,
        _ => return None,
    })
}

impl<'a> Piece<'a> {
    fn morsels(&self) -> impl Iterator<Item = Self> + use<'a> {
        let (data, Range { start, end }) = (self.data, self.rows.clone());
        // Any piece of these stands for all the runs.
        let len = if matches!(data.data_type(), DataType::RunEndEncoded(..)) { end } else { workers::morsel_len() };
        (start..end).step_by(len).map(move |start| Self { data, rows: start..end.min(start + len) })
    }

    fn child(&self, index: usize) -> Self {
        let Range { start, end } = self.rows;
        let strided = |stride: usize| (self.data.offset() + start) * stride..(self.data.offset() + end) * stride;
        let data = &self.data.child_data()[index];
        let rows = match self.data.data_type() {
            DataType::Struct(_) | DataType::Union(_, UnionMode::Sparse) => strided(1),
            DataType::FixedSizeList(_, size) => strided(*size as usize),
            DataType::List(_) | DataType::Map(..) => self.spanned::<i32>(),
            DataType::LargeList(_) => self.spanned::<i64>(),
            _ => 0..data.len(),
        };
        Self { data, rows }
    }

    fn spanned<O: OffsetSizeTrait>(&self) -> Range<usize> {
        let offsets = self.data.buffer::<O>(0);
        offsets[self.rows.start].as_usize()..offsets[self.rows.end].as_usize()
    }

    fn values<T: ArrowNativeType>(&self, buffer: usize) -> &'a [T] {
        &self.data.buffer(buffer)[self.rows.clone()]
    }

    /// Refuses the first row that is neither sound nor null.
    #[inline]
    fn each_row<T>(&self, values: impl IntoIterator<Item = T>, is_sound: impl Fn(T) -> bool, fault: &str) -> Checked {
        let mut rows = self.rows.clone().zip(values);
        let unsound = rows.find_map(|(row, value)| (!is_sound(value) && self.data.is_valid(row)).then_some(row));
        unsound.map_or(Ok(()), |row| Err(format!("row {row} {fault}")))
    }
}

/// A count is of a whole array, so that of a child is believed where only a part of it is used.
fn null_count(Piece { data, rows }: &Piece) -> Checked {
    let Some(nulls) = data.nulls().filter(|_| rows.len() == data.len()) else { return Ok(()) };
    let (stated, found) = (nulls.null_count(), nulls.len() - nulls.inner().count_set_bits());
    if stated == found { Ok(()) } else { Err(format!("its null count is {stated}, but it has {found} nulls")) }
}

/// The rows' offsets, if they ascend within `0..=limit`.
fn offsets<'a, O: OffsetSizeTrait>(piece: &Piece<'a>, limit: usize) -> std::result::Result<&'a [O], String> {
    let offsets = &piece.data.buffer::<O>(0)[piece.rows.start..=piece.rows.end];
    let ascend = vectorised(
        #[inline(always)]
        || offsets.iter().zip(&offsets[1..]).fold(true, |all, (start, end)| all & (start <= end)),
    );
    let is_within = |offset: O| offset.to_usize().is_some_and(|offset| offset <= limit);
    match ascend && is_within(offsets[0]) && is_within(offsets[piece.rows.len()]) {
        true => Ok(offsets),
        false => Err(format!("its offsets do not ascend within 0 to {limit}")),
    }
}

fn text<O: OffsetSizeTrait>(piece: &Piece) -> Checked {
    let heap = &piece.data.buffers()[1];
    let offsets = offsets::<O>(piece, heap.len())?;
    let (first, last) = (offsets[0], offsets[piece.rows.len()]);
    let between = |start: O, end: O| &heap[start.as_usize()..end.as_usize()];
    let is_cut_well = |all: &str| offsets.iter().all(|&offset| all.is_char_boundary((offset - first).as_usize()));
    if is_ascii(between(first, last)) || simdutf8::basic::from_utf8(between(first, last)).is_ok_and(is_cut_well) {
        return Ok(());
    }
    piece.each_row(offsets.windows(2), |row| is_text(between(row[0], row[1])), "is not UTF-8")
}

#[inline]
fn is_text(bytes: &[u8]) -> bool {
    bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok()
}

fn views<const IS_TEXT: bool>(piece: &Piece) -> Checked {
    const HIGH_BITS: u128 = u128::from_ne_bytes([0x80; 16]);
    let heaps = &piece.data.buffers()[1..];
    let is_sound = |&view: &u128| {
        let (ByteView { length, prefix, buffer_index, offset }, inline) = (ByteView::from(view), view >> 32);
        if length <= MAX_INLINE_VIEW_LEN {
            let is_padded = inline >> (8 * length) == 0;
            return is_padded && (!IS_TEXT || inline & HIGH_BITS == 0 || is_text(&inline.to_le_bytes()));
        }
        let span = offset as usize..offset as usize + length as usize;
        let bytes = heaps.get(buffer_index as usize).and_then(|heap| heap.get(span));
        bytes.is_some_and(|bytes| bytes.starts_with(&prefix.to_le_bytes()) && (!IS_TEXT || is_text(bytes)))
    };
    let fault = if IS_TEXT { "has a malformed view, or is not UTF-8" } else { "has a malformed view" };
    piece.each_row(piece.values::<u128>(0), is_sound, fault)
}

fn spans<O: OffsetSizeTrait>(piece: &Piece) -> Checked {
    let (spans, items) = (piece.values::<O>(0).iter().zip(piece.values::<O>(1)), piece.data.child_data()[0].len());
    let is_sound = |(start, len): (&O, &O)| start.as_usize().saturating_add(len.as_usize()) <= items;
    piece.each_row(spans, is_sound, "reaches past its items")
}

fn codes<Code: ArrowNativeType>(piece: &Piece) -> Checked {
    let (codes, count) = (piece.values::<Code>(0), piece.data.child_data()[0].len());
    let is_sound = |code: &Code| code.as_usize() < count;
    let all_are = vectorised(
        #[inline(always)]
        || codes.iter().fold(true, |all, code| all & is_sound(code)),
    );
    if all_are { Ok(()) } else { piece.each_row(codes, is_sound, "has a code that is not in its dictionary") }
}

fn members(piece: &Piece) -> Checked {
    let DataType::Union(members, mode) = piece.data.data_type() else { unreachable!("its rule was chosen by type") };
    let mut lens = [None; 256];
    members
        .iter()
        .zip(piece.data.child_data())
        .for_each(|((tag, _), child)| lens[tag as u8 as usize] = Some(child.len()));
    let lens = piece.values::<u8>(0).iter().map(|&tag| lens[usize::from(tag)]);
    let fault = "is not in a member of its union";
    match mode {
        UnionMode::Sparse => piece.each_row(lens, |len| len.is_some(), fault),
        UnionMode::Dense => {
            piece.each_row(lens.zip(piece.values::<i32>(1)), |(len, at)| Some(at.as_usize()) < len, fault)
        }
    }
}

fn run_ends(piece: &Piece) -> Checked {
    match piece.data.child_data() {
        [ends, values] if ends.len() <= values.len() => piece.data.validate_values().map_err(|fault| fault.to_string()),
        _ => Err("it has more runs than values".into()),
    }
}
