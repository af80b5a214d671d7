//! CSV files, as people and spreadsheets save them.

mod column;
mod infer;
mod layout;
mod margins;
mod options;
mod quotes;
mod records;
mod tiles;
mod write;

use std::sync::Arc;

use arrow_schema::Field;
use memchr::memchr_iter;
use twinarrow_device::Result;

use column::CsvColumn;
use layout::Layout;
pub use options::{CsvOptions, NullValues};
use quotes::Quotes;
pub use write::{CsvSinkOptions, QuoteStyle};

use super::decoded;
use super::parts::Parts;
use super::source::{Fault, Parsed, Source};
use super::values::Values;
use crate::Location;
use crate::scan::{Decoded, Format, Hive, Request, Scan, open_each};

impl Scan {
    /// CSV files with the same columns. Each source is a file, a folder or a glob.
    pub fn csv(sources: impl IntoIterator<Item: Into<Location>>, options: &CsvOptions) -> Result<Self> {
        Self::open(sources, Hive::Never, |origins, scratch| {
            let bytes = origins.iter().map(|origin| origin.len).sum();
            let open = |source| CsvFile::open(source, bytes, options);
            let mut files = open_each(origins, |origin| Source::open(origin, &options.encoding, scratch, open))?;
            let columns: Arc<[CsvColumn]> = infer::columns(&files, options)?.into();
            files.iter_mut().for_each(|file| file.columns = columns.clone());
            Ok(files)
        })
    }
}

struct CsvFile {
    parts: Parts,
    layout: Layout,
    columns: Arc<[CsvColumn]>,
    skip_blank_rows: Option<bool>,
    truncate_ragged_lines: bool,
}

impl CsvFile {
    fn open(mut source: Source, scanned_bytes: u64, options: &CsvOptions) -> Result<Self> {
        source.end = options.skip_footer.map_or(Ok(source.end), |lines| source.last_lines(lines))?;
        let layout = Layout::find(&source, options)?;
        source.start = layout.start;
        if options.skip_footer.is_none() && options.schema.is_none() {
            margins::check_footer(&source, &layout)?;
        }
        let quoting =
            layout.dialect.quote.map(|quote| Box::new(Quotes { dialect: layout.dialect.clone(), quote }) as _);
        let &CsvOptions { skip_blank_rows, truncate_ragged_lines, .. } = options;
        let parts = Parts::new(source, scanned_bytes, quoting)?;
        Ok(Self { parts, layout, columns: Arc::default(), skip_blank_rows, truncate_ragged_lines })
    }
}

impl Format for CsvFile {
    fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(CsvColumn::field).collect()
    }

    fn rows(&self) -> usize {
        self.parts.rows()
    }

    fn parts(&self) -> Result<Vec<Option<usize>>> {
        Ok(vec![None; self.parts.count()])
    }

    fn read(self: Arc<Self>, part: usize, request: &Request) -> Result<Decoded> {
        let (arrays, rows) = self.parts.parse(part, |text| {
            let lines = memchr_iter(b'\n', text.as_bytes()).count().min(text.len() / self.columns.len()) + 1;
            let start = |&place: &usize| (place, Values::new(&self.columns[place].reading, lines));
            let mut wanted: Vec<_> = request.columns.iter().map(start).collect();
            let rows = self.for_each_tile(text, usize::MAX, &mut |tile| {
                let is_padded = self.layout.is_padded;
                Fault::first_of(
                    wanted.iter_mut().map(|(at, values)| self.columns[*at].push_all(values, tile, *at, is_padded)),
                )
            })?;
            Ok((wanted.into_iter().map(|(_, values)| values.finish()).collect::<Parsed<_>>()?, rows))
        })?;
        Ok(decoded(arrays, rows))
    }

    fn value_bytes(&self, _: usize) -> usize {
        self.parts.line_bytes / self.columns.len()
    }

    fn part_bytes(&self, _: &[usize], row_bytes: usize) -> usize {
        self.parts.part_bytes(row_bytes)
    }
}
