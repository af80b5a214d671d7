//! Finds a file's separator, its header and its first row of data, from its first lines.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use twinarrow_device::Result;

use super::margins::check_units;
use super::options::{CsvOptions, USUAL_NULLS, mark};
use super::records::{Cell, Dialect, Records};
use crate::text::evidence::Evidence;
use crate::text::source::{Fault, Parsed, Source, excerpt, split_line};

const SEPARATORS: [u8; 4] = *b",;\t|";
pub(super) const STUDIED_ROWS: usize = 200;

pub(super) struct Layout {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// The most fields that a row may have. Those past the named ones must be empty.
    pub widest: usize,
    /// Whether a space follows each separator of the header, so that padding is not part of a value.
    pub is_padded: bool,
    /// The offset of the data in the source.
    pub start: usize,
}

/// A record that is not blank.
pub(super) struct Row<'a> {
    pub cells: Vec<Cell<'a>>,
    /// The text from its start.
    pub from: &'a str,
    /// The text after its end.
    rest: &'a str,
}

impl Row<'_> {
    /// Its number of fields, but for empty ones at the end.
    fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trimmed().is_empty()).map_or(0, |last| last + 1)
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trimmed().is_empty()).count()
    }

    pub fn value(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell.trimmed())
    }

    pub fn evidence(&self, column: usize) -> Evidence {
        let value = self.value(column);
        if value.is_empty() || USUAL_NULLS.contains(&value) { Evidence::NONE } else { Evidence::of(value) }
    }

    pub fn evidence_of_all(rows: &[Row], column: usize) -> Evidence {
        rows.iter().fold(Evidence::NONE, |all, row| all | row.evidence(column))
    }

    /// Its forms in the columns in which the rows below have numbers, dates or booleans alone.
    fn above_data(&self, below: &[Row]) -> Evidence {
        let has_data = |&column: &usize| Self::evidence_of_all(below, column).is_data();
        (0..self.cells.len()).filter(has_data).fold(Evidence::NONE, |all, column| all | self.evidence(column))
    }

    pub fn fault(&self, cause: &str) -> Box<Fault> {
        Fault::new(self.from, format!("{} {cause}", excerpt(split_line(self.from).0)))
    }
}

impl Layout {
    pub fn find(source: &Source, options: &CsvOptions) -> Result<Self> {
        let quote = options.quote_char.map(|quote| mark("quote_char", quote, None)).transpose()?;
        let separator = options.separator.map(|given| mark("separator", given, options.quote_char)).transpose()?;
        let comment_prefix = options.comment_prefix.clone().filter(|prefix| !prefix.is_empty());
        let dialect = Dialect { separator: b',', quote, comment_prefix };
        let skipped = [options.skip_lines.unwrap_or(0), options.skip_rows.unwrap_or(0), options.skip_rows_after_header];
        let mut lines = skipped.into_iter().fold(STUDIED_ROWS, usize::saturating_add);
        loop {
            let head = source.head(lines)?;
            let is_whole = head.end() == source.end;
            let found = source.parse(&head, |text| {
                let (text, dialect) = find_dialect(text, separator, dialect.clone(), options)?;
                Self::within(text, head.end(), is_whole, &dialect, options)
            })?;
            match found {
                Some(layout) => return Ok(layout),
                None => lines = lines.saturating_mul(8),
            }
        }
    }

    /// `None` if more than `text`, which ends at the offset `end`, is needed to tell.
    fn within(text: &str, end: usize, is_whole: bool, dialect: &Dialect, options: &CsvOptions) -> Parsed<Option<Self>> {
        let (rows, fault) = rows(text, dialect, options.skip_rows.unwrap_or(0));
        if !is_whole && rows.len() < 2 && fault.as_ref().is_none_or(|fault| fault.is_at_end) {
            return Ok(None);
        }
        let may_have_title = options.skip_lines.or(options.skip_rows).is_none() && options.has_header != Some(false);
        let rows = if may_have_title { &rows[title_rows(&rows)?..] } else { &rows[..] };
        let has_header = options.has_header != Some(false);
        // With no header, the data starts at once, even if its first rows are nulls.
        let mut records = Records::new(text, dialect);
        let skipped = records.skip(options.skip_rows.unwrap_or(0));
        let Some((first, below)) = rows.split_first() else {
            let empty = || Fault::new(text, "there is no header and no data; pass schema to read this as no rows");
            let names = match (fault, &options.schema) {
                (None, Some(schema)) => schema.iter().map(|(name, _)| name.clone()).collect(),
                (fault, _) => return Err(fault.unwrap_or_else(empty)),
            };
            let start = if has_header { end } else { end - records.rest().len() };
            return Ok(Some(Self { dialect: dialect.clone(), names, widest: 0, is_padded: false, start }));
        };
        if first.cells.iter().any(|cell| cell.text.contains('\0')) {
            return Err(Fault::new(
                first.from,
                "the text has zero bytes; pass its encoding, such as encoding='utf-16'",
            ));
        }
        let has_data = || (0..first.cells.len()).any(|column| first.evidence(column).is_data());
        if options.has_header.is_none() && has_data() && first.above_data(below).is_data() {
            return Err(first
                .fault("looks like data; pass has_header=False if it is, or has_header=True if it names the columns"));
        }
        let header = if has_header { &first.cells[..] } else { &[] };
        let width = match (&options.schema, has_header) {
            (Some(schema), _) if (first.reach()..=first.cells.len()).contains(&schema.len()) => schema.len(),
            (Some(schema), _) => {
                return Err(first.fault(&format!("does not have the schema's {} fields", schema.len())));
            }
            // A column with no name and no values is only a separator at the end of each line.
            (None, true) => rows.iter().map(Row::reach).max().unwrap_or(0).clamp(1, header.len()),
            (None, false) => first.cells.len(),
        };
        if has_header {
            records = Records::new(first.rest, dialect);
        }
        if let Err(fault) = skipped.and_then(|()| records.skip(options.skip_rows_after_header)) {
            return if is_whole || !fault.is_at_end { Err(fault) } else { Ok(None) };
        }
        if !is_whole && records.rest().is_empty() {
            return Ok(None);
        }
        let names = names(header, width, options).map_err(|cause| first.fault(&cause))?;
        if has_header && options.skip_rows_after_header == 0 {
            check_units(below, &names, options)?;
        }
        let is_spaced = |cell: &Cell| cell.quote.is_none() && cell.text.starts_with(' ');
        Ok(Some(Self {
            dialect: dialect.clone(),
            names,
            widest: first.cells.len().max(commonest(below.iter().map(|row| row.cells.len())).0),
            is_padded: width > 1 && has_header && header[1..width].iter().all(is_spaced),
            start: end - records.rest().len(),
        }))
    }
}

/// The text after the skipped lines and any `sep=` line, and its dialect.
fn find_dialect<'a>(
    text: &'a str,
    separator: Option<u8>,
    dialect: Dialect,
    options: &CsvOptions,
) -> Parsed<(&'a str, Dialect)> {
    let (first_line, rest) = split_line(text);
    let stated = match first_line.trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', stated] if Some(*stated) != dialect.quote => Some(*stated),
        _ => None,
    };
    let mut text = if stated.is_some() && options.skip_lines.unwrap_or(0) == 0 { rest } else { text };
    for _ in 0..options.skip_lines.unwrap_or(0).min(text.len()) {
        text = split_line(text).1;
    }
    let with = |separator| Dialect { separator, ..dialect.clone() };
    if let Some(separator) = separator.or(stated) {
        return Ok((text, with(separator)));
    }
    // The separator is the one that gives the most rows one number of fields.
    let agreement = |separator| {
        let dialect = with(separator);
        let (rows, _) = rows(text, &dialect, options.skip_rows.unwrap_or(0));
        let (fields, agreeing) = commonest(rows.iter().map(|row| row.cells.len()));
        let splits_first = rows.first().is_some_and(|row| row.cells.len() > 1);
        (if fields > 1 { agreeing } else { 0 }, splits_first)
    };
    let candidates = SEPARATORS.into_iter().filter(|&separator| Some(separator) != dialect.quote);
    let occurs = |separator| memchr::memchr(separator, text.as_bytes()).is_some();
    let rank = |separator| (if occurs(separator) { agreement(separator) } else { (0, false) }, separator);
    let mut ranking: Vec<_> = candidates.map(rank).collect();
    ranking.sort_by_key(|&(agreement, _)| Reverse(agreement));
    let ((most, best), (next_most, second)) = (ranking[0], ranking[1]);
    if most.0 > 0 && most.0 == next_most.0 {
        let (best, second) = (char::from(best), char::from(second));
        return Err(Fault::new(text, format!("the separator could be {best:?} or {second:?}; pass separator")));
    }
    Ok((text, with(best)))
}

/// The first rows after `skipped` records, and the fault that ended them early.
pub(super) fn rows<'a>(text: &'a str, dialect: &'a Dialect, skipped: usize) -> (Vec<Row<'a>>, Option<Box<Fault>>) {
    let (mut records, mut rows, mut cells) = (Records::new(text, dialect), Vec::new(), Vec::new());
    let mut gather = || {
        records.skip(skipped)?;
        let mut from = records.rest();
        while rows.len() < STUDIED_ROWS && records.next(&mut cells)? {
            if !cells.iter().all(|cell| cell.is_blank()) {
                rows.push(Row { cells: cells.clone(), from, rest: records.rest() });
            }
            from = records.rest();
        }
        Ok(())
    };
    let fault = gather().err();
    (rows, fault)
}

/// The number of rows above the header. They are skipped only if they are short, and the row below them is plainly a
/// header, with names above numbers.
fn title_rows(rows: &[Row]) -> Parsed<usize> {
    let (reach, _) = commonest(rows.iter().map(Row::reach));
    let is_short = |row: &&Row| row.reach() < reach && 2 * row.filled() <= reach;
    let short = rows.iter().take_while(is_short).count();
    match rows[short..].split_first() {
        _ if short == 0 => Ok(0),
        Some((header, below)) if header.above_data(below) == Evidence::TEXT => Ok(short),
        _ => Err(rows[0].fault(
            "has fewer names than the rows below have fields; pass skip_lines with the number of lines above the \
             header, which may be 0, or pass the file's separator",
        )),
    }
}

/// The commonest number, or the greatest of those that tie, and how often it occurs.
fn commonest(numbers: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = HashMap::<usize, usize>::default();
    numbers.for_each(|number| *counts.entry(number).or_default() += 1);
    counts.into_iter().max_by_key(|&(number, count)| (count, number)).unwrap_or_default()
}

/// Distinct names for `width` columns.
fn names(header: &[Cell], width: usize, options: &CsvOptions) -> Result<Vec<String>, String> {
    let written = |column: usize| match header.get(column).filter(|cell| !cell.trimmed().is_empty()) {
        Some(cell) if cell.quote.is_some() => cell.value().into_owned(),
        Some(cell) => cell.trimmed().to_owned(),
        None => format!("column_{}", column + 1),
    };
    let mut names: Vec<String> = (0..width).map(written).collect();
    if let Some(schema) = &options.schema {
        let is_moved = |&column: &usize| names[column] != schema[column].0 && names.contains(&schema[column].0);
        if let Some(column) = (0..width).find(is_moved) {
            let name = &schema[column].0;
            return Err(format!(
                "has '{name}' at another place than the schema; pass schema_overrides to match by name"
            ));
        }
        names = schema.iter().map(|(name, _)| name.clone()).collect();
    }
    let renamed = names.get_mut(..options.new_columns.len()).ok_or("has fewer fields than new_columns has names")?;
    renamed.clone_from_slice(&options.new_columns);
    let (mut taken, mut repeats) = (names.iter().cloned().collect::<HashSet<_>>(), HashMap::default());
    for name in &mut names {
        let Some(next) = repeats.get_mut(name) else {
            repeats.insert(name.clone(), 0usize..);
            continue;
        };
        let mut spares = next.map(|number| format!("{name}_duplicated_{number}"));
        *name = spares.find(|spare| taken.insert(spare.clone())).expect("the numbers do not run out");
    }
    Ok(names)
}
