//! Rows at the edges of a table that may not be data: units below the header, and totals or notes at the end.

use twinarrow_device::Result;

use super::layout::{Layout, Row, STUDIED_ROWS, rows};
use super::options::CsvOptions;
use crate::text::declared;
use crate::text::evidence::Evidence;
use crate::text::source::{Parsed, Source, split_line};

/// What spreadsheets call a row of totals.
const TOTALS: [&str; 18] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "total général",
    "total general",
    "total geral",
    "totale",
    "totaal",
    "summa",
    "итого",
    "合计",
    "总计",
    "合計",
    "합계",
];
/// Notes may follow the totals.
const LAST_LINES: usize = 3;

/// Refuses a first row that has no numbers of its own, and has words above the numbers of an inferred column.
pub(super) fn check_units(data: &[Row], names: &[String], options: &CsvOptions) -> Parsed<()> {
    let is_inferred = options.schema.is_none() && options.inference.is_some();
    let [first, below @ ..] = data else { return Ok(()) };
    let is_unit = |(column, name): (usize, &String)| {
        let word = first.value(column);
        first.evidence(column) == Evidence::TEXT
            && !word.trim_start_matches(['+', '-']).starts_with(|first: char| first.is_ascii_digit())
            && declared(&options.schema_overrides, name).is_none()
            && !options.null_values.given(name).is_some_and(|nulls| nulls.iter().any(|null| null == word))
            && Row::evidence_of_all(below, column).is_numeric()
            && below.iter().filter(|row| row.evidence(column) != Evidence::NONE).count() > 1
    };
    let may_be_units = is_inferred && (0..names.len()).all(|column| !first.evidence(column).is_data());
    match names.iter().enumerate().find(|&column| may_be_units && is_unit(column)) {
        Some((_, name)) => Err(first.fault(&format!(
            "has no numbers, but column '{name}' has only numbers below it; pass skip_rows_after_header=1 if it gives \
             units, skip_lines if it is the header, or the column's type in schema_overrides if it is data"
        ))),
        None => Ok(()),
    }
}

/// Refuses a table that seems to end in totals or in a note.
pub(super) fn check_footer(source: &Source, layout: &Layout) -> Result<()> {
    let (start, dialect) = (source.last_lines(LAST_LINES)?, &layout.dialect);
    let (tail, width) = (source.piece(start..source.end)?, layout.names.len());
    // The lines may be the end of a quoted field, so each is taken alone, and the scan reports any fault.
    let Ok(mut text) = std::str::from_utf8(tail.bytes()) else { return Ok(()) };
    let mut lines = Vec::new();
    while !text.is_empty() {
        let line;
        (line, text) = split_line(text);
        lines.extend((!line.trim_ascii().is_empty()).then(|| rows(line, dialect, 0).0.pop()));
    }
    for (after, row) in lines.iter().rev().enumerate().filter_map(|(after, row)| Some((after, row.as_ref()?))) {
        let has_gaps = after == 0 && (0..width).any(|column| row.value(column).is_empty());
        if row.cells.len() < width || total_label(row).is_none() && !has_gaps {
            continue;
        }
        let (head, end) =
            (source.head(STUDIED_ROWS)?, start + (row.from.as_ptr().addr() - tail.bytes().as_ptr().addr()));
        let is_footer = source.parse(&head, |text| {
            let (above, is_whole) = (&text[..text.len().min(end - source.start)], text.len() >= end - source.start);
            let (above, _) = rows(above, dialect, 0);
            Ok(is_footer(row, &above, is_whole && above.len() < STUDIED_ROWS))
        })?;
        if is_footer {
            let advice = format!("pass skip_footer={} to drop it, or skip_footer=0 if it is data", after + 1);
            return Err(source.blame(&tail, *row.fault(&format!("looks like totals or a note; {advice}"))));
        }
    }
    Ok(())
}

/// The column of a row's first value, if that says "total" and a number follows.
fn total_label(row: &Row) -> Option<usize> {
    let mut filled = (0..row.cells.len()).filter(|&column| !row.value(column).is_empty());
    let first = filled.next()?;
    let is_label = TOTALS.contains(&&*row.value(first).trim_end_matches([':', ' ']).to_lowercase());
    (is_label && filled.any(|column| row.value(column).contains(|digit: char| digit.is_ascii_digit()))).then_some(first)
}

/// `is_whole` if the rows `above` are all that come before it.
fn is_footer(row: &Row, above: &[Row], is_whole: bool) -> bool {
    if above.len() < 2 {
        return false;
    }
    if let Some(label) = total_label(row) {
        // In a table of statistics, "Total" is a category like the others.
        return above.iter().all(|other| other.value(label) != row.value(label));
    }
    let columns = || 0..row.cells.len();
    let is_gap = |column| row.value(column).is_empty() && above.iter().all(|other| !other.value(column).is_empty());
    let has_label = row.evidence(0) == Evidence::TEXT && Row::evidence_of_all(above, 0).is_data();
    let number = |row: &Row, column| row.value(column).replace(',', ".").parse::<f64>().ok();
    let is_sum = |(column, total): (usize, f64)| {
        let terms = Vec::from_iter(above.iter().filter_map(|other| number(other, column)).filter(|&term| term != 0.0));
        terms.len() > 2 && (terms.iter().sum::<f64>() - total).abs() <= 1e-9 * total.abs()
    };
    let mut totals = columns().filter_map(|column| Some((column, number(row, column)?))).peekable();
    columns().any(is_gap) && (has_label || is_whole && totals.peek().is_some() && totals.all(is_sum))
}
