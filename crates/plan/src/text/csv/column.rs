//! Reads one column of a tile. A loop for each type takes the plain values, and leaves the others to the full rules.

use arrow_schema::Field;

use super::records::Cell;
use super::tiles::{Span, Tile};
use crate::text::numeral::Numeral;
use crate::text::source::{Fault, Parsed, excerpt};
use crate::text::values::{Builder, Reading, Values, is_text};

#[derive(Clone)]
pub(super) struct CsvColumn {
    pub reading: Reading,
    pub null_words: NullWords,
    /// Whether a null word could as well be a value, as `NA` is among the codes of countries.
    pub doubts_nulls: bool,
}

#[derive(Clone)]
pub(super) struct NullWords {
    words: Vec<String>,
    /// A bit for each of their lengths and first bytes, which rules out most values at once.
    lengths: u64,
    firsts: u64,
}

impl NullWords {
    pub fn new(words: Vec<String>) -> Self {
        let lengths = words.iter().fold(0, |lengths, word| lengths | 1 << (word.len() % 64));
        let firsts =
            words.iter().filter_map(|word| word.bytes().next()).fold(0, |firsts, first| firsts | 1 << (first % 64));
        Self { words, lengths, firsts }
    }

    /// Whether the first `len` bytes of some text are empty, or may be one of the words.
    #[inline(always)]
    pub fn may_start(&self, text: &str, len: usize) -> bool {
        len == 0 || self.lengths >> (len % 64) & self.firsts >> (text.as_bytes()[0] % 64) & 1 != 0
    }

    #[inline]
    pub fn contain(&self, value: &str) -> bool {
        self.may_start(value, value.len()) && self.words.iter().any(|word| word == value)
    }

    /// A field that is a plain number, with or without quotes.
    #[inline(always)]
    pub fn numeral<'a>(&self, tile: Tile<'a, '_>, span: Span) -> Option<Numeral<'a>> {
        let read = |span: Span| {
            Numeral::new(tile.from(span).as_bytes(), span.len())
                .filter(|_| !self.may_start(tile.from(span), span.len()))
        };
        read(if tile.is_quoted(span) { tile.inner(span) } else { span })
    }
}

impl CsvColumn {
    pub fn field(&self) -> Field {
        Field::new(&self.reading.name, self.reading.data_type.clone(), true)
    }

    pub fn push_all<'a>(
        &self,
        values: &mut Values<'a>,
        tile: Tile<'a, '_>,
        place: usize,
        is_padded: bool,
    ) -> Parsed<()> {
        let (mut spans, is_text) = (tile.column(place), is_text(&self.reading.data_type));
        while let Some(odd) = self.push_plain(&mut values.builder, tile, &mut spans, is_padded) {
            match is_text {
                true => self.push_text(values, tile.cell(odd), is_padded)?,
                false => self.push_parsed(values, tile.cell(odd))?,
            }
        }
        Ok(())
    }

    /// Adds fields up to the first that is not plain, which it returns.
    #[inline(always)]
    fn push_plain<'a>(
        &self,
        builder: &mut Builder<'a>,
        tile: Tile<'a, '_>,
        spans: &mut impl Iterator<Item = Span>,
        is_padded: bool,
    ) -> Option<Span> {
        let Self { reading, null_words, .. } = self;
        let mark = if reading.decimal_comma { b',' } else { b'.' };
        match builder {
            Builder::Integer(numbers) => {
                until_none(spans, |span| null_words.numeral(tile, span)?.integer().map(|number| numbers.push(number)))
            }
            Builder::Float(numbers) => {
                until_none(spans, |span| null_words.numeral(tile, span)?.float(mark).map(|number| numbers.push(number)))
            }
            Builder::Text(strings) if !is_padded => until_none(spans, |span| {
                let (text, len) = (tile.from(span), span.len());
                match tile.quote {
                    Some(quote) if tile.is_quoted(span) => strings.push_undoubled(&text[1..], len - 2, quote),
                    _ if null_words.may_start(text, len) && (len == 0 || null_words.contain(&text[..len])) => {
                        return None;
                    }
                    _ => strings.push_start(text, len),
                }
                Some(())
            }),
            Builder::Cast(strings, places) if !reading.decimal_comma => until_none(spans, |span| {
                let (text, len) = (tile.from(span), span.len());
                let is_trimmed = || text.as_bytes()[0] > b' ' && text.as_bytes()[len - 1] > b' ';
                (!null_words.may_start(text, len) && !tile.is_quoted(span) && is_trimmed()).then(|| {
                    strings.push_start(text, len);
                    places.push(&text[..len]);
                })
            }),
            _ => spans.next(),
        }
    }

    fn push_text<'a>(&self, values: &mut Values<'a>, cell: Cell<'a>, is_padded: bool) -> Parsed<()> {
        let text = if is_padded { cell.trimmed() } else { cell.text };
        if cell.quote.is_some() {
            values.push(&cell.value(), cell.text);
        } else if text.is_empty() {
            values.push_null();
        } else if !self.null_words.contain(text) {
            values.push(text, text);
        } else if self.doubts_nulls {
            let (word, name) = (excerpt(text), &self.reading.name);
            let advice = format!("pass null_values={word} if it is missing, or null_values=[] if it is text");
            return Err(Fault::new(text, format!("{word} in column '{name}' may be a missing value; {advice}")));
        } else {
            values.push_null();
        }
        Ok(())
    }

    #[inline]
    fn push_parsed<'a>(&self, values: &mut Values<'a>, cell: Cell<'a>) -> Parsed<()> {
        let text = cell.trimmed();
        if text.is_empty() || self.null_words.contain(text) {
            values.push_null();
            return Ok(());
        }
        values.push(text, text).ok_or_else(|| self.reading.misfit(text))
    }
}

/// The first span that `take` does not.
#[inline(always)]
fn until_none(spans: &mut impl Iterator<Item = Span>, mut take: impl FnMut(Span) -> Option<()>) -> Option<Span> {
    loop {
        let span = spans.next()?;
        if take(span).is_none() {
            return Some(span);
        }
    }
}
