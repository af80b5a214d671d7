//! Decides how each column of some CSV files is read.

use arrow_schema::DataType;
use twinarrow_device::{Error, Result};

use super::column::{CsvColumn, NullWords};
use super::options::USUAL_NULLS;
use super::tiles::Tile;
use super::{CsvFile, CsvOptions, NullValues};
use crate::text::evidence::Evidence;
use crate::text::source::{Fault, Parsed, excerpt};
use crate::text::values::{Reading, is_text};
use crate::text::{Inference, check_names, declared, of_each};

/// The columns of the files, with types that hold the values of them all.
pub(super) fn columns(files: &[CsvFile], options: &CsvOptions) -> Result<Vec<CsvColumn>> {
    let names = files[0].layout.names.clone();
    check_names("schema_overrides", options.schema_overrides.iter().map(|(name, _)| name), &names)?;
    if let NullValues::ByColumn(words) = &options.null_values {
        check_names("null_values", words.iter().map(|(name, _)| name), &names)?;
    }
    if let Some(other) = files.iter().find(|file| file.layout.names != names) {
        let (found, path, first) = (&other.layout.names, other.parts.source.path(), files[0].parts.source.path());
        return Err(Error::Invalid(format!("the columns differ: {path} has {found:?}, but {first} has {names:?}")));
    }
    let given = |(place, name): (usize, &String)| {
        let in_schema = options.schema.as_ref().map(|schema| &schema[place].1);
        declared(&options.schema_overrides, name)
            .or(in_schema)
            .or(options.inference.is_none().then_some(&DataType::Utf8))
    };
    let given: Vec<Option<&DataType>> = names.iter().enumerate().map(given).collect();
    let study =
        Study { files, options, null_words: names.iter().map(|name| null_words(options, name, true)).collect() };

    // A declared number is studied too, for its decimal mark.
    let lacks_mark = |data_type: &DataType| options.decimal_comma.is_none() && data_type.is_numeric();
    let inference = options.inference.unwrap_or_default();
    let mut evidence = vec![Evidence::NONE; names.len()];
    study.gather(inference, |place, _| given[place].is_none_or(lacks_mark), &mut evidence)?;
    if inference == Inference::Sample && files.iter().any(|file| file.parts.exceeds_sample()) {
        study.gather(
            Inference::All,
            |place, found| given[place].is_none() && found == Evidence::NONE,
            &mut evidence,
        )?;
    }
    let decimal_comma = options.decimal_comma.map_or_else(|| study.decimal_comma(&evidence), Ok)?;

    let column = |place: usize| {
        let (name, is_inferred) = (names[place].clone(), given[place].is_none());
        let inferred = || evidence[place].data_type(decimal_comma, options.try_parse_dates);
        let data_type = given[place].cloned().unwrap_or_else(inferred);
        let may_have_text = evidence[place] != Evidence::NONE || matches!(inference, Inference::Rows(_));
        CsvColumn {
            null_words: null_words(options, &name, is_inferred || !is_text(&data_type)),
            doubts_nulls: may_have_text && options.null_values.given(&name).is_none(),
            reading: Reading { name, data_type, is_inferred, decimal_comma },
        }
    };
    (0..names.len()).map(column).map(|column| column.reading.check().map(|()| column)).collect()
}

fn null_words(options: &CsvOptions, column: &str, takes_usual: bool) -> NullWords {
    let usual = || USUAL_NULLS.iter().filter(|_| takes_usual).map(|&word| word.to_owned()).collect();
    NullWords::new(options.null_values.given(column).unwrap_or_else(usual))
}

struct Study<'a> {
    files: &'a [CsvFile],
    options: &'a CsvOptions,
    null_words: Vec<NullWords>,
}

impl Study<'_> {
    #[inline]
    fn form(&self, place: usize, value: &str) -> Evidence {
        if self.null_words[place].are_null(value, value.len()) { Evidence::NONE } else { Evidence::of(value) }
    }

    /// Adds to the evidence of the columns that `is_wanted`.
    fn gather(
        &self,
        inference: Inference,
        is_wanted: impl Fn(usize, Evidence) -> bool,
        evidence: &mut [Evidence],
    ) -> Result<()> {
        let wanted: Vec<usize> = (0..evidence.len()).filter(|&place| is_wanted(place, evidence[place])).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let study = |file: &CsvFile| {
            file.parts.study(inference, |text, limit| {
                let mut found = vec![Evidence::NONE; wanted.len()];
                let rows = file.for_each_tile(text, limit, &mut |tile| {
                    found.iter_mut().zip(&wanted).try_for_each(|(found, &place)| self.add(found, tile, place))
                })?;
                Ok((found, rows))
            })
        };
        for found in of_each(self.files, |file| &file.parts, study)? {
            wanted.iter().zip(found).for_each(|(&place, found)| evidence[place] |= found);
        }
        Ok(())
    }

    /// Adds the forms in a column of a tile.
    fn add(&self, found: &mut Evidence, tile: Tile, place: usize) -> Parsed<()> {
        let (names, parses_dates) = (&self.files[0].layout.names, self.options.try_parse_dates);
        let (mut all, has_odd_nulls) = (*found, self.null_words[place].has_digits);
        if all.is_settled(parses_dates) {
            return Ok(());
        }
        for (row, span) in tile.column(place).enumerate() {
            if let Some(numeral) = tile.numeral(span)
                && let Some(form) = Evidence::of_numeral(numeral)
                && !has_odd_nulls
            {
                all |= form;
                continue;
            }
            let form = self.form(place, tile.cell(span).trimmed());
            if form == Evidence::TEXT && all.is_data() && tile.row(row).map(|cell| cell.trimmed()).eq(names) {
                let advice = "scan the files that were joined as a list, or pass infer_schema=False to read it as data";
                return Err(Fault::new(tile.from(span), format!("the header is repeated; {advice}")));
            }
            all |= form;
            if all.is_settled(parses_dates) {
                break;
            }
        }
        *found = all;
        Ok(())
    }

    /// Whether the columns of numbers have a decimal comma. It is an error if they do not tell.
    fn decimal_comma(&self, evidence: &[Evidence]) -> Result<bool> {
        let numbers = || evidence.iter().enumerate().filter(|(_, found)| found.is_numeric());
        let all = numbers().fold(Evidence::NONE, |all, (_, &found)| all | found);
        let (points, commas) = (Evidence::marked(false), Evidence::marked(true));
        let separates = |separator| self.files.iter().any(|file| file.layout.dialect.separator == separator);
        let (doubt, doubtful) = match (all.has(points), all.has(commas)) {
            (true, true) => ("has a comma, but other numbers have a point", commas),
            (false, true) if all.has(Evidence::COMMA) && !separates(b',') => return Ok(true),
            (false, true) => ("may or may not have a decimal comma", commas),
            // Semicolons come from the places where a point is put between thousands.
            (true, false) if !all.has(Evidence::POINT) && separates(b';') => {
                ("may have a point between thousands", points)
            }
            (_, false) => return Ok(false),
        };
        let (place, _) = numbers().find(|(_, found)| found.has(doubtful)).expect("the evidence is of some column");
        let advice = "pass decimal_comma=True or decimal_comma=False, and a column with the other mark is read as text";
        for file in self.files {
            let report = |value: &str| {
                let name = &file.layout.names[place];
                match self.form(place, value).has(doubtful) {
                    true => Err(Fault::new(value, format!("{} in column '{name}' {doubt}; {advice}", excerpt(value)))),
                    false => Ok(()),
                }
            };
            let inference = self.options.inference.unwrap_or_default();
            let search = |tile: Tile| tile.column(place).try_for_each(|span| report(tile.cell(span).trimmed()));
            file.parts.study(inference, |text, limit| Ok(((), file.for_each_tile(text, limit, &mut &search)?)))?;
        }
        Err(Error::Invalid(format!("a number {doubt}; {advice}")))
    }
}
