//! CSV files, as people and spreadsheets save them.

mod infer;
mod layout;
mod options;
mod records;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::Field;
use memchr::memchr_iter;
use rayon::prelude::*;
use twinarrow_device::Result;

use layout::Layout;
pub use options::{CsvOptions, NullValues};
use records::{Cell, Records};
pub use write::{CsvSinkOptions, QuoteStyle};

use super::decoded;
use super::source::{Fault, Parsed, Source, excerpt};
use super::values::{Reading, Values, is_text};
use crate::scan::{Decoded, Format, Hive, Request, Scan, in_order};

impl Scan {
    /// CSV files with the same columns. Each source is a file, a folder or a glob.
    pub fn csv(sources: impl IntoIterator<Item: AsRef<Path>>, options: &CsvOptions) -> Result<Self> {
        Self::open(sources, Hive::Never, |paths: Vec<PathBuf>| {
            let mut files = in_order(paths.into_par_iter().map(|path| CsvFile::open(path, options)))?;
            infer::columns(&mut files, options)?;
            Ok(files)
        })
    }
}

struct CsvFile {
    source: Source,
    layout: Layout,
    columns: Vec<CsvColumn>,
    rows: usize,
    skip_blank_rows: Option<bool>,
    truncate_ragged_lines: bool,
}

struct CsvColumn {
    reading: Reading,
    null_words: NullWords,
    /// Whether a null word could as well be a value, as `NA` is among the codes of countries.
    doubts_nulls: bool,
}

/// Words, and a bit for each of their lengths, which rules out most values at once.
struct NullWords(Vec<String>, u64);

impl NullWords {
    fn new(words: Vec<String>) -> Self {
        let lengths = words.iter().fold(0, |lengths, word| lengths | 1 << (word.len() % 64));
        Self(words, lengths)
    }

    #[inline]
    fn contain(&self, value: &str) -> bool {
        let is_value = |word: &String| word.as_bytes().first() == value.as_bytes().first() && word == value;
        self.1 >> (value.len() % 64) & 1 != 0 && self.0.iter().any(is_value)
    }
}

impl CsvFile {
    fn open(path: PathBuf, options: &CsvOptions) -> Result<Self> {
        let mut source = Source::open(path, &options.encoding)?;
        let layout = Layout::find(&source, options)?;
        match layout.dialect.quote {
            Some(quote) => source.cut(layout.start, Some(&|lines| layout.dialect.cross(quote, lines)))?,
            None => source.cut(layout.start, None)?,
        }
        let &CsvOptions { skip_blank_rows, truncate_ragged_lines, .. } = options;
        Ok(Self {
            rows: source.guess_rows()?,
            source,
            layout,
            columns: Vec::new(),
            skip_blank_rows,
            truncate_ragged_lines,
        })
    }

    /// Visits up to `limit` rows, each with a cell for every column, and counts them.
    #[inline]
    fn for_each_row<'a>(
        &'a self,
        text: &'a str,
        limit: usize,
        mut visit: impl FnMut(&[Cell<'a>]) -> Parsed<()>,
    ) -> Parsed<usize> {
        let (mut records, mut cells, mut rows) = (Records::new(text, &self.layout.dialect), Vec::new(), 0);
        while rows < limit && records.next(&mut cells)? {
            let is_regular = cells.len() == self.layout.names.len() && !cells[0].is_blank();
            if is_regular || self.mend(&mut cells)? {
                visit(&cells)?;
                rows += 1;
            }
        }
        Ok(rows)
    }

    /// Gives a row a cell for each column, and tells whether to keep it.
    fn mend(&self, cells: &mut Vec<Cell>) -> Parsed<bool> {
        let (width, start) = (self.layout.names.len(), &cells[0].text[..0]);
        if cells.iter().all(|cell| cell.is_blank()) {
            // An empty line is how the null of a lone column is written.
            let skips = self.skip_blank_rows.or((cells.len() == 1).then_some(width > 1));
            let advice = "pass skip_blank_rows=True to drop such rows, or skip_blank_rows=False to read them as nulls";
            if skips.ok_or_else(|| Fault::new(start, format!("the row has only separators; {advice}")))? {
                return Ok(false);
            }
        } else if !self.truncate_ragged_lines {
            let has_room = (width..=self.layout.widest).contains(&cells.len());
            if !(has_room && cells[width..].iter().all(|cell| cell.trimmed().is_empty())) {
                let (fields, separator) = (cells.len(), char::from(self.layout.dialect.separator));
                let remedy = if fields < width { "read the missing ones as nulls" } else { "drop the extra ones" };
                let cause = format!("expected {width} fields separated by {separator:?}, but found {fields}");
                let advice = "or skip_lines or comment_prefix if some lines are not part of the table";
                return Err(Fault::new(
                    start,
                    format!("{cause}; pass truncate_ragged_lines=True to {remedy}, {advice}"),
                ));
            }
        }
        cells.resize(width, Cell::bare(start));
        Ok(true)
    }
}

impl CsvColumn {
    #[inline]
    fn push_text<'a>(&self, values: &mut Values<'a>, cell: Cell<'a>, is_padded: bool) -> Parsed<()> {
        let text = if is_padded { cell.trimmed() } else { cell.text };
        if cell.is_quoted {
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

    fn field(&self) -> Field {
        Field::new(&self.reading.name, self.reading.data_type.clone(), true)
    }
}

impl Format for CsvFile {
    fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(CsvColumn::field).collect()
    }

    fn rows(&self) -> usize {
        self.rows
    }

    fn parts(&self) -> Result<Vec<Option<usize>>> {
        Ok(vec![None; self.source.parts()])
    }

    fn read(self: Arc<Self>, part: usize, request: &Request) -> Result<Decoded> {
        let (arrays, rows) = self.source.parse(self.source.part(part), |text| {
            let lines = memchr_iter(b'\n', text.as_bytes()).count().min(text.len() / self.columns.len()) + 1;
            let start = |&place: &usize| {
                let column = &self.columns[place];
                (place, column, is_text(&column.reading.data_type), Values::new(&column.reading, lines))
            };
            let mut wanted: Vec<_> = request.columns.iter().map(start).collect();
            let rows = self.for_each_row(text, usize::MAX, |cells| {
                wanted.iter_mut().try_for_each(|(place, column, is_text, values)| match is_text {
                    true => column.push_text(values, cells[*place], self.layout.is_padded),
                    false => column.push_parsed(values, cells[*place]),
                })
            })?;
            Ok((wanted.into_iter().map(|(.., values)| values.finish()).collect::<Parsed<_>>()?, rows))
        })?;
        Ok(decoded(arrays, rows))
    }
}
