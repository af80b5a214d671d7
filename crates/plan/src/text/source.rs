//! A text file as UTF-8, cut into parts that hold whole records.

use std::fmt::Display;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use memchr::{memchr2, memchr2_iter};
use rayon::prelude::*;
use twinarrow_device::{Error, Result};
use twinarrow_kernels::stress;

use super::Inference;
use crate::scan::{Origin, in_order};

/// The unit of inference. The size of a part divides it, so that the types do not depend on that size.
const WINDOW_BYTES: usize = 1 << 20;
const SAMPLED_WINDOWS: usize = 8;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

fn part_bytes() -> usize {
    stress::size(WINDOW_BYTES, 256)
}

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
}

pub(super) type Parsed<T> = Result<T, Box<Fault>>;

/// What some whole lines do to a reader that may meet them within a quoted field.
pub(super) struct Crossing {
    /// Where the first record starts, if they begin within quotes.
    pub first_record: Option<usize>,
    /// Whether they end within quotes, if they begin outside and if they begin within.
    pub ends_quoted: [bool; 2],
}

type Cross<'a> = dyn Fn(&[u8]) -> Crossing + Sync + 'a;

pub(super) struct Source {
    origin: Origin,
    /// The whole text, if the file has another encoding.
    transcoded: Option<String>,
    /// Where the text starts, after any byte-order mark.
    pub start: usize,
    pub end: usize,
    /// The first record boundary from each multiple of the size of a part, and then the end.
    cuts: Vec<usize>,
}

impl Source {
    pub fn open(path: PathBuf, encoding: &str) -> Result<Self> {
        let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        let Some(encoding) = known(encoding).or_else(|| known(&encoding.replace('-', ""))) else {
            let examples = "'utf8', 'utf-16' or 'windows-1252'";
            return Err(Error::Invalid(format!("'{encoding}' is not an encoding; try one such as {examples}")));
        };
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Error::Invalid(format!("{}: only a regular file can be scanned", path.display())));
        }
        let (origin, _) = Origin::open(path)?;
        let mut source = Self { end: origin.len as usize, origin, transcoded: None, start: 0, cuts: Vec::new() };
        if encoding != UTF_8 {
            source.transcode(encoding)?;
        } else if source.bytes(0..source.end.min(BYTE_ORDER_MARK.len()))? == BYTE_ORDER_MARK {
            source.start = BYTE_ORDER_MARK.len();
        }
        Ok(source)
    }

    fn transcode(&mut self, encoding: &'static Encoding) -> Result<()> {
        let (bytes, mut decoder) = (self.bytes(0..self.end)?, encoding.new_decoder());
        let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.expect("the bytes fit in memory"));
        let (outcome, _) = decoder.decode_to_string_without_replacement(&bytes, &mut text, true);
        text.shrink_to_fit();
        (self.end, self.transcoded) = (text.len(), Some(text));
        match outcome {
            DecoderResult::InputEmpty => Ok(()),
            _ => Err(self.misencoded(self.end, encoding)),
        }
    }

    fn bytes(&self, range: Range<usize>) -> Result<Vec<u8>> {
        if let Some(text) = &self.transcoded {
            return Ok(text.as_bytes()[range].to_vec());
        }
        let (mut file, mut bytes) = (self.origin.reopen()?, Vec::with_capacity(range.len()));
        file.seek(SeekFrom::Start(range.start as u64))
            .and_then(|_| file.take(range.len() as u64).read_to_end(&mut bytes))
            .map_err(|source| Error::Io { path: self.origin.path.clone(), source })?;
        if bytes.len() < range.len() { Err(self.origin.error("the file has shrunk")) } else { Ok(bytes) }
    }

    /// The start of the first line from `offset` on, or the end.
    pub fn line_from(&self, offset: usize) -> Result<usize> {
        if offset <= self.start {
            return Ok(self.start);
        }
        let (mut from, mut length) = (offset - 1, 1024);
        while from < self.end {
            // One byte more shows whether a line feed follows a carriage return.
            let bytes = self.bytes(from..self.end.min(from + length + 1))?;
            if let Some(found) = memchr2(b'\n', b'\r', &bytes).filter(|&found| found < length) {
                return Ok(from + after_line_end(&bytes, found));
            }
            (from, length) = (from + length, WINDOW_BYTES.min(2 * length));
        }
        Ok(self.end)
    }

    /// Whole lines from the start: at least so many, if the text has them.
    pub fn head(&self, lines: usize) -> Result<Range<usize>> {
        let mut length = 32 << 10;
        loop {
            let head = self.start..self.line_from(self.start + length)?;
            if head.end == self.end || line_ends(&self.bytes(head.clone())?) >= lines {
                return Ok(head);
            }
            length *= 4;
        }
    }

    /// Cuts the text from `start` on into parts. Without `cross`, each line is a record.
    pub fn cut(&mut self, start: usize, cross: Option<&Cross>) -> Result<()> {
        self.start = start;
        let offsets = (start..self.end).into_par_iter().step_by(part_bytes());
        let mut cuts = in_order(offsets.map(|offset| self.line_from(offset)))?;
        cuts.push(self.end);
        if let Some(cross) = cross.filter(|_| cuts.len() > 2) {
            let crossings = in_order(cuts.par_windows(2).map(|ends| Ok(cross(&self.bytes(ends[0]..ends[1])?))))?;
            let mut is_quoted = false;
            for (cut, crossing) in cuts.iter_mut().zip(crossings) {
                if is_quoted {
                    *cut = crossing.first_record.map_or(self.end, |first| *cut + first);
                }
                is_quoted = crossing.ends_quoted[usize::from(is_quoted)];
            }
            // A part in which no record starts is empty.
            (1..cuts.len()).rev().for_each(|part| cuts[part - 1] = cuts[part - 1].min(cuts[part]));
        }
        self.cuts = cuts;
        Ok(())
    }

    pub fn path(&self) -> impl Display {
        self.origin.path.display()
    }

    pub fn parts(&self) -> usize {
        self.cuts.len() - 1
    }

    pub fn part(&self, part: usize) -> Range<usize> {
        self.cuts[part]..self.cuts[part + 1]
    }

    fn windows(&self) -> Vec<Range<usize>> {
        let step = WINDOW_BYTES / part_bytes();
        (0..self.parts()).step_by(step).map(|part| self.cuts[part]..self.cuts[self.parts().min(part + step)]).collect()
    }

    /// Whether a sample leaves some of the text out.
    pub fn exceeds_sample(&self) -> bool {
        self.end - self.start > SAMPLED_WINDOWS * WINDOW_BYTES
    }

    /// What `study` finds in each of the windows that are inferred from, in order. It is given a limit to the rows, and
    /// counts those that it saw.
    pub fn study<T: Send>(
        &self,
        inference: Inference,
        study: impl Fn(&str, usize) -> Parsed<(T, usize)> + Sync,
    ) -> Result<Vec<T>> {
        let mut windows = self.windows();
        if let Inference::Rows(mut wanted) = inference {
            let mut findings = Vec::new();
            for window in windows {
                let (found, rows) = self.parse(window, |text| study(text, wanted))?;
                findings.push(found);
                wanted -= rows;
                if wanted == 0 {
                    break;
                }
            }
            return Ok(findings);
        }
        if inference == Inference::Sample && self.exceeds_sample() {
            let spread = |place: usize| windows[place * (windows.len() - 1) / (SAMPLED_WINDOWS - 1)].clone();
            windows = (0..SAMPLED_WINDOWS).map(spread).collect();
        }
        in_order(windows.into_par_iter().map(|window| Ok(self.parse(window, |text| study(text, usize::MAX))?.0)))
    }

    /// A guess from the lengths of the first lines.
    pub fn guess_rows(&self) -> Result<usize> {
        let head = self.bytes(self.start..self.end.min(self.start + (32 << 10)))?;
        Ok((self.end - self.start) * line_ends(&head).max(1) / head.len().max(1))
    }

    /// Lends some whole lines to a parser, and names the file and line in its error.
    pub fn parse<T>(&self, range: Range<usize>, parse: impl FnOnce(&str) -> Parsed<T>) -> Result<T> {
        let start = range.start;
        if i32::try_from(range.len()).is_err() {
            return Err(self.error(start, "a record from here on is longer than 2 GiB, or a quote is not closed"));
        }
        let bytes = self.bytes(range)?;
        let text =
            simdutf8::compat::from_utf8(&bytes).map_err(|error| self.misencoded(start + error.valid_up_to(), UTF_8))?;
        parse(text).map_err(|fault| self.error(start + (fault.address - text.as_ptr().addr()), fault.cause))
    }

    fn misencoded(&self, offset: usize, encoding: &'static Encoding) -> Error {
        let advice = "pass the file's encoding, such as encoding='windows-1252' or encoding='utf-16'";
        self.error(offset, format!("the text is not valid {}; {advice}", encoding.name()))
    }

    #[cold]
    fn error(&self, offset: usize, cause: impl Display) -> Error {
        let (mut line, mut follows_return) = (1, false);
        for from in (0..offset).step_by(WINDOW_BYTES) {
            let bytes = match self.bytes(from..offset.min(from + WINDOW_BYTES)) {
                Ok(bytes) => bytes,
                Err(error) => return error,
            };
            line += line_ends(&bytes) - usize::from(follows_return && bytes.starts_with(b"\n"));
            follows_return = bytes.ends_with(b"\r");
        }
        Error::Invalid(format!("{}, line {line}: {cause}", self.origin.path.display()))
    }
}

/// The offset past the line end at `found`, which is a line feed, a carriage return, or both.
#[inline]
pub(super) fn after_line_end(bytes: &[u8], found: usize) -> usize {
    found + 1 + usize::from(bytes[found..].starts_with(b"\r\n"))
}

fn line_ends(bytes: &[u8]) -> usize {
    memchr2_iter(b'\n', b'\r', bytes).filter(|&found| after_line_end(bytes, found) == found + 1).count()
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
