//! Splits CSV text into records and fields.

use std::borrow::Cow;

use memchr::{memchr_iter, memchr2, memrchr2};

use crate::text::source::{Crossing, Fault, Parsed, after_line_end};

const BLOCK: usize = 64;

/// The characters that give a file its structure. The separator and the quote are ASCII.
#[derive(Clone)]
pub(super) struct Dialect {
    pub separator: u8,
    pub quote: Option<u8>,
    pub comment_prefix: Option<String>,
}

impl Dialect {
    #[inline]
    fn is_comment(&self, line: &[u8]) -> bool {
        self.comment_prefix.as_ref().is_some_and(|prefix| line.starts_with(prefix.as_bytes()))
    }

    /// Follows the quotes of whole lines as [`Records`] does, without splitting them.
    pub fn cross(&self, quote: u8, lines: &[u8]) -> Crossing {
        let mut first_record = None;
        let from_within = self.walk(quote, lines, true, |unquoted, start| {
            first_record = memchr2(b'\n', b'\r', unquoted).map(|found| start + after_line_end(unquoted, found));
            first_record.is_none()
        });
        let ends_quoted = |lines, is_quoted| self.walk(quote, lines, is_quoted, |_, _| true);
        let Some(first) = first_record else {
            return Crossing { first_record, ends_quoted: [ends_quoted(lines, false), from_within] };
        };
        // The two readings mostly agree from here on, so one walk serves both.
        let (head, tail) = lines.split_at(first);
        let from_within = ends_quoted(tail, false);
        let from_outside = if ends_quoted(head, false) { ends_quoted(tail, true) } else { from_within };
        Crossing { first_record, ends_quoted: [from_outside, from_within] }
    }

    /// Whether `lines` end within quotes. `visit` gets each stretch outside quotes and its offset, until it says to stop.
    fn walk(&self, quote: u8, lines: &[u8], mut is_quoted: bool, mut visit: impl FnMut(&[u8], usize) -> bool) -> bool {
        let mut start = 0;
        for found in memchr_iter(quote, lines) {
            if is_quoted {
                (is_quoted, start) = (false, found + 1);
            } else if self.opens(&lines[start..found], start == 0) {
                if !visit(&lines[start..found], start) {
                    return false;
                }
                is_quoted = true;
            }
        }
        if !is_quoted {
            visit(&lines[start..], start);
        }
        is_quoted
    }

    /// Whether a quote opens a field, or reopens it as the second of a pair, after this stretch outside quotes.
    #[inline]
    fn opens(&self, unquoted: &[u8], starts_line: bool) -> bool {
        let last = unquoted.iter().rfind(|&&byte| byte != b' ' || byte == self.separator);
        let is_in_comment = || {
            let line = memrchr2(b'\n', b'\r', unquoted).map(|end| end + 1).or(starts_line.then_some(0));
            line.is_some_and(|line| self.is_comment(&unquoted[line..]))
        };
        last.is_none_or(|&last| [self.separator, b'\n', b'\r'].contains(&last))
            && !(self.comment_prefix.is_some() && is_in_comment())
    }
}

/// A field, without its outer quotes.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub text: &'a str,
    pub is_quoted: bool,
    /// The quote, if the text has it in pairs.
    doubled: Option<u8>,
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn bare(text: &'a str) -> Self {
        Self { text, is_quoted: false, doubled: None }
    }

    #[inline]
    pub fn value(self) -> Cow<'a, str> {
        match self.doubled.map(char::from) {
            None => self.text.into(),
            Some(quote) => self.text.replace(&format!("{quote}{quote}"), &quote.to_string()).into(),
        }
    }

    #[inline]
    pub fn trimmed(self) -> &'a str {
        self.text.trim_ascii()
    }

    #[inline]
    pub fn is_blank(self) -> bool {
        !self.is_quoted && self.trimmed().is_empty()
    }
}

/// A cursor over whole records. It finds the marks (separators, quotes and line ends) of a block at a time.
pub(super) struct Records<'a> {
    text: &'a str,
    dialect: &'a Dialect,
    /// Where the next record starts.
    position: usize,
    /// The start of the block, and a bit for each of its marks that is still to come.
    block: usize,
    marks: u64,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, dialect: &'a Dialect) -> Self {
        Self { text, dialect, position: 0, block: 0, marks: marks(text.as_bytes(), dialect) }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    pub fn skip(&mut self, mut records: usize) -> Parsed<()> {
        let mut cells = Vec::new();
        while records > 0 && self.next(&mut cells)? {
            records -= 1;
        }
        Ok(())
    }

    /// Puts the next record in `cells`, if there is one. An empty line has one cell.
    #[inline]
    pub fn next(&mut self, cells: &mut Vec<Cell<'a>>) -> Parsed<bool> {
        let bytes = self.text.as_bytes();
        cells.clear();
        while self.dialect.is_comment(&bytes[self.position..]) {
            let mut end = self.next_mark();
            while !matches!(bytes.get(end), None | Some(b'\n' | b'\r')) {
                end = self.next_mark();
            }
            self.end_line(end);
        }
        if self.position == bytes.len() {
            return Ok(false);
        }
        let (separator, mut start) = (self.dialect.separator, self.position);
        loop {
            let mut end = self.next_mark();
            // SAFETY: `start` follows a mark and `end` is the next or the text's end. Marks are ASCII.
            let mut cell = Cell::bare(unsafe { self.text.get_unchecked(start..end) });
            if bytes.get(end) != Some(&separator) && self.is_quote(end) {
                (cell, end) = self.with_quotes(start, end)?;
            }
            cells.push(cell);
            if bytes.get(end) != Some(&separator) {
                self.end_line(end);
                return Ok(true);
            }
            start = end + 1;
        }
    }

    /// The field from `start` whose first quote is at `first`, and the mark that ends it.
    #[inline]
    fn with_quotes(&mut self, start: usize, first: usize) -> Parsed<(Cell<'a>, usize)> {
        let is_padding = |text: &[u8]| text.iter().all(|&byte| byte == b' ');
        let (text, mut end) = (self.text, self.next_mark());
        if !is_padding(&text.as_bytes()[start..first]) {
            // Within a bare field, as in 5" disk, a quote is a character like any other.
            while self.is_quote(end) {
                end = self.next_mark();
            }
            return Ok((Cell::bare(&text[start..end]), end));
        }
        let fault = |cause| {
            let advice = "double each quote within a quoted field, or pass quote_char=None if quotes are plain text";
            Fault::new(&text[first..], format!("{cause}; {advice}"))
        };
        let mut doubled = None;
        loop {
            while !self.is_quote(end) {
                if end == text.len() {
                    let mut unclosed = fault("a quote is never closed");
                    unclosed.is_at_end = true;
                    return Err(unclosed);
                }
                end = self.next_mark();
            }
            let closing = end;
            end = self.next_mark();
            if end == closing + 1 && self.is_quote(end) {
                (doubled, end) = (self.dialect.quote, self.next_mark());
            } else if self.is_quote(end) || !is_padding(&text.as_bytes()[closing + 1..end]) {
                return Err(fault("a quoted field has text after its closing quote"));
            } else {
                return Ok((Cell { text: &text[first + 1..closing], is_quoted: true, doubled }, end));
            }
        }
    }

    #[inline]
    fn is_quote(&self, mark: usize) -> bool {
        self.text.as_bytes().get(mark).is_some_and(|&byte| Some(byte) == self.dialect.quote)
    }

    #[inline]
    fn end_line(&mut self, mark: usize) {
        self.position = self.text.len().min(after_line_end(self.text.as_bytes(), mark));
        if self.position == mark + 2 {
            self.next_mark();
        }
    }

    /// The offset of the next mark, or the text's length.
    #[inline]
    fn next_mark(&mut self) -> usize {
        while self.marks == 0 {
            if self.block + BLOCK >= self.text.len() {
                return self.text.len();
            }
            self.block += BLOCK;
            self.marks = marks(&self.text.as_bytes()[self.block..], self.dialect);
        }
        let mark = self.block + self.marks.trailing_zeros() as usize;
        self.marks &= self.marks - 1;
        mark
    }
}

/// A bit for each mark in the first block of `bytes`.
#[inline(never)]
fn marks(bytes: &[u8], dialect: &Dialect) -> u64 {
    let (separator, quote) = (dialect.separator, dialect.quote.unwrap_or(dialect.separator));
    let is_mark = |byte: u8| (byte == separator) | (byte == quote) | (byte == b'\n') | (byte == b'\r');
    let Some(block) = bytes.first_chunk::<BLOCK>() else {
        return bytes.iter().rfold(0, |marks, &byte| marks << 1 | u64::from(is_mark(byte)));
    };
    // The comparisons vectorise, and a product gathers the low bits of eight bytes into its top byte.
    let flags: [u8; BLOCK] = std::array::from_fn(|place| u8::from(is_mark(block[place])));
    let gather = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |marks, flags| marks << 8 | gather(flags))
}
