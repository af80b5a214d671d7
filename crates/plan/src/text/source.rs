//! A text file as UTF-8, read in pieces of whole lines.

use std::fmt::Display;
use std::ops::Range;

use bytes::Bytes;
use encoding_rs::Encoding;
use memchr::{memchr_iter, memchr2, memrchr2};
use twinarrow_device::{Error, Result, watch};

use super::decoding::as_utf8;
use crate::storage::{Origin, Scratch};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// What is read past the end of a range, which mostly holds the end of its last record.
const SPARE_BYTES: usize = 4 << 10;
/// The first and last bytes of a file, which tell its layout.
const EDGE_BYTES: usize = 32 << 10;
/// Offsets within a piece have 32 bits.
const LONGEST_PIECE: usize = i32::MAX as usize;

/// What is wrong with some of the text that [`Source::parse`] lent. Its line is counted only if it is reported.
pub(super) struct Fault {
    address: usize,
    cause: String,
    /// Whether more text might mend it.
    pub is_at_end: bool,
}

impl Fault {
    #[cold]
    pub fn new(place: &str, cause: impl Display) -> Box<Self> {
        Box::new(Self { address: place.as_ptr().addr(), cause: cause.to_string(), is_at_end: false })
    }

    /// Does all of some work, and gives the fault that comes first in the text.
    pub fn first_of(outcomes: impl Iterator<Item = Parsed<()>>) -> Parsed<()> {
        outcomes.filter_map(Result::err).min_by_key(|fault| fault.address).map_or(Ok(()), Err)
    }
}

pub(super) type Parsed<T> = Result<T, Box<Fault>>;

/// A range of the text, and perhaps some bytes after it.
pub(super) struct Piece {
    start: usize,
    len: usize,
    held: Bytes,
}

impl Piece {
    pub fn bytes(&self) -> &[u8] {
        &self.held[..self.len]
    }

    pub fn end(&self) -> usize {
        self.start + self.len
    }

    pub fn skip(&mut self, len: usize) {
        (self.start, self.len, self.held) = (self.start + len, self.len - len, self.held.slice(len..));
    }
}

pub(super) struct Source {
    pub origin: Origin,
    encoding: &'static Encoding,
    /// Where the text of interest starts and ends.
    pub start: usize,
    pub end: usize,
}

impl Source {
    /// Lets `open` look at the start and the end of a file, which are fetched once if it is remote.
    pub fn open<T>(
        origin: &Origin,
        encoding: &str,
        scratch: &Scratch,
        open: impl FnOnce(Self) -> Result<T>,
    ) -> Result<T> {
        let edge = 2 * EDGE_BYTES as u64;
        let _edges = origin.read_ahead([0..edge, origin.len.saturating_sub(edge)..origin.len]);
        let (origin, encoding) = as_utf8(origin, encoding, scratch)?;
        let is_marked = *origin.read(0..origin.len.min(BYTE_ORDER_MARK.len() as u64))? == *BYTE_ORDER_MARK;
        open(Self {
            start: if is_marked { BYTE_ORDER_MARK.len() } else { 0 },
            end: origin.len as usize,
            origin,
            encoding,
        })
    }

    pub fn path(&self) -> impl Display {
        self.origin.name.display()
    }

    fn bytes(&self, range: Range<usize>) -> Result<Bytes> {
        self.origin.read(range.start as u64..range.end.min(self.end) as u64)
    }

    pub fn piece(&self, range: Range<usize>) -> Result<Piece> {
        Ok(Piece { start: range.start, len: range.len(), held: self.bytes(range.start..range.end + SPARE_BYTES)? })
    }

    /// The whole lines that start in a range.
    pub fn lines(&self, range: Range<usize>) -> Result<Piece> {
        if range.is_empty() {
            return Ok(Piece { start: range.start, len: 0, held: Bytes::new() });
        }
        let next_line = |bytes: &[u8]| memchr2(b'\n', b'\r', bytes).map(|found| after_line_end(bytes, found));
        // The byte before an offset tells whether a line starts there.
        let before = usize::from(range.start > self.start);
        let mut piece = self.piece(range.start - before..range.end - 1)?;
        match if before == 0 { Some(0) } else { next_line(&piece.held) } {
            Some(first) if first <= piece.len => {
                piece.skip(first);
                self.extend(&mut piece, next_line)?;
            }
            _ => piece.len = 0,
        }
        Ok(piece)
    }

    /// Lengthens a piece by as much as `find` says of the text after it, or to the end.
    pub fn extend(&self, piece: &mut Piece, find: impl Fn(&[u8]) -> Option<usize>) -> Result<()> {
        loop {
            let (rest, end) = (&piece.held[piece.len..], piece.start + piece.held.len());
            // What is found at the very end may be half of a line end.
            if let Some(len) = find(rest).filter(|&len| len < rest.len()).or((end == self.end).then_some(rest.len())) {
                piece.len += len;
                return Ok(());
            }
            if piece.held.len() >= LONGEST_PIECE {
                return Err(self.too_long(piece));
            }
            watch::check();
            let more = (3 * rest.len() + SPARE_BYTES).min(LONGEST_PIECE - piece.held.len());
            piece.held = [&piece.held[..], &self.bytes(end..end + more)?].concat().into();
        }
    }

    /// Whole lines from the start: at least so many, if the text has them.
    pub fn head(&self, lines: usize) -> Result<Piece> {
        let mut length = EDGE_BYTES;
        loop {
            let head = self.lines(self.start..self.end.min(self.start + length))?;
            if head.end() == self.end || line_ends(head.bytes()) >= lines {
                return Ok(head);
            }
            length *= 4;
        }
    }

    /// Where the last so many lines that are not blank start.
    pub fn last_lines(&self, lines: usize) -> Result<usize> {
        let mut length = SPARE_BYTES;
        loop {
            let from = self.end.saturating_sub(length).max(self.start);
            let line_before = |end: usize, tail: &[u8]| Some(memrchr2(b'\n', b'\r', tail[..end].trim_ascii_end())? + 1);
            let tail = self.bytes(from..self.end)?;
            match (0..lines).try_fold(tail.len(), |end, _| line_before(end, &tail)) {
                Some(start) => return Ok(from + start),
                None if from == self.start => return Ok(from),
                None => length *= 4,
            }
        }
    }

    /// A guess from the first lines at the length of one.
    pub fn line_bytes(&self) -> Result<usize> {
        let head = self.bytes(self.start..self.start + EDGE_BYTES)?;
        Ok(head.len().div_ceil(line_ends(&head).max(1)).max(1))
    }

    /// Lends some whole lines to a parser, and names the file and line in its error.
    pub fn parse<T>(&self, piece: &Piece, parse: impl FnOnce(&str) -> Parsed<T>) -> Result<T> {
        if piece.len > LONGEST_PIECE {
            return Err(self.too_long(piece));
        }
        let text = simdutf8::compat::from_utf8(piece.bytes()).map_err(|error| {
            let advice = "pass the file's encoding, such as encoding='windows-1252' or encoding='utf-16'";
            let cause = format!("the text is not valid {}; {advice}", self.encoding.name());
            self.error(piece.start + error.valid_up_to(), cause)
        })?;
        parse(text).map_err(|fault| self.blame(piece, *fault))
    }

    /// The error for a fault in a piece.
    pub fn blame(&self, piece: &Piece, fault: Fault) -> Error {
        self.error(piece.start + (fault.address - piece.held.as_ptr().addr()), fault.cause)
    }

    fn too_long(&self, piece: &Piece) -> Error {
        self.error(piece.start, "a record from here on is longer than 2 GiB, or a quote is not closed")
    }

    #[cold]
    fn error(&self, offset: usize, cause: impl Display) -> Error {
        const STEP: usize = 4 << 20;
        let (mut line, mut follows_return) = (1, false);
        for from in (0..offset).step_by(STEP) {
            watch::check();
            let bytes = match self.bytes(from..offset.min(from + STEP)) {
                Ok(bytes) => bytes,
                Err(error) => return error,
            };
            line += line_ends(&bytes) - usize::from(follows_return && bytes.starts_with(b"\n"));
            follows_return = bytes.ends_with(b"\r");
        }
        Error::Invalid(format!("{}, line {line}: {cause}", self.path()))
    }
}

/// The offset past the line end at `found`, which is a line feed, a carriage return, or both.
#[inline(always)]
pub(super) fn after_line_end(bytes: &[u8], found: usize) -> usize {
    found + 1 + usize::from(bytes[found..].starts_with(b"\r\n"))
}

fn line_ends(bytes: &[u8]) -> usize {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|&found| after_line_end(bytes, found) == found + 1);
    memchr_iter(b'\n', bytes).count() + lone_returns.count()
}

/// The first line, and the text after its end.
pub(super) fn split_line(text: &str) -> (&str, &str) {
    match memchr2(b'\n', b'\r', text.as_bytes()) {
        Some(found) => (&text[..found], &text[after_line_end(text.as_bytes(), found)..]),
        None => text.split_at(text.len()),
    }
}

/// The start of a value, to show in an error.
pub(super) fn excerpt(value: &str) -> String {
    let shown: String = value.chars().take(60).collect();
    format!("'{}{}'", shown.replace('\n', "\\n"), if shown.len() < value.len() { "..." } else { "" })
}
