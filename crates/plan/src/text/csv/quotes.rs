//! Follows the quotes of CSV text as [`Records`](super::records::Records) does, without splitting it.

use memchr::{memchr_iter, memchr2, memrchr, memrchr2};

use super::records::Dialect;
use crate::text::parts::{Crossing, Quoting, UNCHANGED};
use crate::text::source::after_line_end;

/// How far before the last quote a crossing is first looked for.
const LAST_BYTES: usize = 256;

pub(super) struct Quotes {
    pub dialect: Dialect,
    pub quote: u8,
}

impl Quoting for Quotes {
    /// A quote opens only at the start of a field, so both readings mostly agree after one, whatever came before it.
    fn cross(&self, lines: &[u8]) -> Crossing {
        let Some(last) = memrchr(self.quote, lines) else { return UNCHANGED };
        let from = |start: usize| UNCHANGED.map(|is_quoted| self.walk(&lines[start..=last], is_quoted, |_, _| true));
        match from(memrchr2(b'\n', b'\r', &lines[..last.saturating_sub(LAST_BYTES)]).map_or(0, |end| end + 1)) {
            [outside, within] if outside == within => [outside; 2],
            _ => from(0),
        }
    }

    fn first_record(&self, text: &[u8]) -> Option<usize> {
        let mut first = None;
        self.walk(text, true, |unquoted, start| {
            first = memchr2(b'\n', b'\r', unquoted).map(|found| start + after_line_end(unquoted, found));
            first.is_none()
        });
        first
    }
}

impl Quotes {
    /// Whether `lines` end within quotes. `visit` gets each stretch outside quotes and its offset, until it says to stop.
    fn walk(&self, lines: &[u8], mut is_quoted: bool, mut visit: impl FnMut(&[u8], usize) -> bool) -> bool {
        let mut start = 0;
        for found in memchr_iter(self.quote, lines) {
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
        let Dialect { separator, comment_prefix, .. } = &self.dialect;
        let last = unquoted.iter().rfind(|&byte| *byte != b' ' || byte == separator);
        let is_in_comment = || {
            let line = memrchr2(b'\n', b'\r', unquoted).map(|end| end + 1).or(starts_line.then_some(0));
            line.is_some_and(|line| self.dialect.is_comment(&unquoted[line..]))
        };
        last.is_none_or(|last| [*separator, b'\n', b'\r'].contains(last))
            && !(comment_prefix.is_some() && is_in_comment())
    }
}
