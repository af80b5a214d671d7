//! Cuts a text into parts that hold whole records, as the parts are read.
//!
//! A part has the records that start in its share of the lines. Whether its first line is within quotes follows from
//! the end of the part before, which another thread has mostly just looked at, so the text is read once.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use twinarrow_device::Result;
use twinarrow_kernels::stress;

use super::Inference;
use super::source::{Parsed, Piece, Source};
use crate::storage::in_turn;

/// The unit of a sample, and the longest part.
const WINDOW_BYTES: usize = 1 << 20;
const SAMPLED_WINDOWS: usize = 8;
const SHORTEST_PART: usize = 128 << 10;
const FEWEST_PARTS: usize = 64;
/// A sample supposes that no quoted field runs for so long with no quote in it.
const LOOK_BACK_BYTES: usize = 64 << 10;

/// Whether some lines end within quotes, if they begin outside and if they begin within.
pub(super) type Crossing = [bool; 2];

/// The crossing of lines that have no quotes.
pub(super) const UNCHANGED: Crossing = [false, true];

/// The rules of a format in which a line end within quotes does not end a record.
pub(super) trait Quoting: Send + Sync {
    fn cross(&self, lines: &[u8]) -> Crossing;

    /// Where the first record starts in text that begins within quotes.
    fn first_record(&self, text: &[u8]) -> Option<usize>;
}

pub(super) struct Parts {
    pub source: Source,
    /// The length of a share.
    step: usize,
    /// A guess at the length of a line.
    pub line_bytes: usize,
    quoting: Option<Box<dyn Quoting>>,
    /// Each is locked while its share is first read.
    crossings: Vec<Mutex<Option<Crossing>>>,
}

impl Parts {
    /// `scanned_bytes` is the length of all the files. Without `quoting`, each line is a record.
    pub fn new(source: Source, scanned_bytes: u64, quoting: Option<Box<dyn Quoting>>) -> Result<Self> {
        let step = stress::size(
            (source.end.max(scanned_bytes as usize) / FEWEST_PARTS).clamp(SHORTEST_PART, WINDOW_BYTES),
            256,
        );
        let crossings = (0..(source.end - source.start).div_ceil(step)).map(|_| Mutex::default()).collect();
        Ok(Self { line_bytes: source.line_bytes()?, source, step, quoting, crossings })
    }

    pub fn count(&self) -> usize {
        self.crossings.len()
    }

    /// A guess at the number of records.
    pub fn rows(&self) -> usize {
        (self.source.end - self.source.start).div_ceil(self.line_bytes)
    }

    /// The memory that a part takes as text and as rows of `row_bytes`.
    pub fn part_bytes(&self, row_bytes: usize) -> usize {
        self.step.max(self.line_bytes) + self.step.div_ceil(self.line_bytes) * row_bytes
    }

    /// Lends the records of a part to a parser.
    pub fn parse<T>(&self, part: usize, parse: impl FnOnce(&str) -> Parsed<T>) -> Result<T> {
        let Some(quoting) = self.quoting.as_deref() else { return self.source.parse(&self.lines(part)?, parse) };
        let (crossing, lines) = self.crossing(quoting, part)?;
        let lines = lines.map_or_else(|| self.lines(part), Ok)?;
        self.source.parse(&self.records(quoting, lines, self.starts_quoted(quoting, part)?, crossing)?, parse)
    }

    fn lines(&self, part: usize) -> Result<Piece> {
        self.source.lines(self.share(part, self.step))
    }

    fn share(&self, number: usize, len: usize) -> Range<usize> {
        let start = self.source.start + number * len;
        start..self.source.end.min(start + len)
    }

    /// A part's crossing, and its lines if they had to be read for that.
    fn crossing(&self, quoting: &dyn Quoting, part: usize) -> Result<(Crossing, Option<Piece>)> {
        let mut known = self.crossings[part].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(crossing) = *known {
            return Ok((crossing, None));
        }
        let lines = self.lines(part)?;
        Ok((*known.insert(quoting.cross(lines.bytes())), Some(lines)))
    }

    /// Goes back until it no longer matters what came before, and notes the answer for the parts that follow.
    fn starts_quoted(&self, quoting: &dyn Quoting, part: usize) -> Result<bool> {
        let (mut first, mut since) = (part, UNCHANGED);
        while first > 0 && since[0] != since[1] {
            first -= 1;
            since = self.crossing(quoting, first)?.0.map(|is_quoted| since[usize::from(is_quoted)]);
        }
        if let Some(before) = part.checked_sub(1) {
            *self.crossings[before].lock().unwrap_or_else(PoisonError::into_inner) = Some([since[0]; 2]);
        }
        Ok(since[0])
    }

    /// The records that start in some lines.
    fn records(
        &self,
        quoting: &dyn Quoting,
        mut lines: Piece,
        starts_quoted: bool,
        crossing: Crossing,
    ) -> Result<Piece> {
        if starts_quoted {
            lines.skip(quoting.first_record(lines.bytes()).unwrap_or(lines.bytes().len()));
        }
        if crossing[usize::from(starts_quoted)] && !lines.bytes().is_empty() {
            self.source.extend(&mut lines, |rest| quoting.first_record(rest))?;
        }
        Ok(lines)
    }

    /// Whether a sample leaves some of the text out.
    pub fn exceeds_sample(&self) -> bool {
        self.source.end - self.source.start > SAMPLED_WINDOWS * WINDOW_BYTES
    }

    /// What `study` finds in each of the pieces that are inferred from, in order. It is given a limit to the rows, and
    /// counts those that it saw.
    pub fn study<T: Send>(
        &self,
        inference: Inference,
        study: impl Fn(&str, usize) -> Parsed<(T, usize)> + Sync,
    ) -> Result<Vec<T>> {
        let (whole, is_remote) = (|text: &str| Ok(study(text, usize::MAX)?.0), self.source.origin.is_remote());
        match inference {
            Inference::Rows(mut wanted) => {
                let mut findings = Vec::new();
                while wanted > 0 && findings.len() < self.count() {
                    let (found, rows) = self.parse(findings.len(), |text| study(text, wanted))?;
                    findings.push(found);
                    wanted -= rows;
                }
                Ok(findings)
            }
            Inference::Sample if self.exceeds_sample() => {
                let last = (self.source.end - self.source.start - 1) / WINDOW_BYTES;
                let window = |place: usize| self.share(place * last / (SAMPLED_WINDOWS - 1), WINDOW_BYTES);
                in_turn(SAMPLED_WINDOWS, is_remote, |place| self.parse_window(window(place), whole))
            }
            _ => in_turn(self.count(), is_remote, |part| self.parse(part, whole)),
        }
    }

    /// Parses the records that start in a range. All that comes before is read only if they seem to have a fault.
    fn parse_window<T>(&self, window: Range<usize>, parse: impl Fn(&str) -> Parsed<T>) -> Result<T> {
        let Self { source, step, .. } = self;
        let Some(quoting) = self.quoting.as_deref() else { return source.parse(&source.lines(window)?, parse) };
        let records = |from: usize, starts_quoted: bool| {
            let starts_quoted = quoting.cross(source.lines(from..window.start)?.bytes())[usize::from(starts_quoted)];
            let lines = source.lines(window.clone())?;
            let crossing = quoting.cross(lines.bytes());
            self.records(quoting, lines, starts_quoted, crossing)
        };
        let supposed = records(window.start.saturating_sub(LOOK_BACK_BYTES).max(source.start), false)?;
        if let Some(found) = simdutf8::basic::from_utf8(supposed.bytes()).ok().and_then(|text| parse(text).ok()) {
            return Ok(found);
        }
        let part = (window.start - source.start) / step;
        source.parse(&records(self.share(part, *step).start, self.starts_quoted(quoting, part)?)?, parse)
    }
}
