//! What a user can say of a CSV file.

use arrow_schema::DataType;
use serde::{Deserialize, Serialize};
use twinarrow_device::{Error, Result};

use crate::serial::types::columns;
use crate::text::Inference;

/// What stands for a missing value, unless the user says otherwise.
pub(super) const USUAL_NULLS: [&str; 7] = ["NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N"];

/// How to read CSV files. What is left as `None` is worked out from each file, and is an error if it is in doubt.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CsvOptions {
    /// Whether the first row names the columns.
    pub has_header: Option<bool>,
    /// The character between fields.
    pub separator: Option<char>,
    /// Lines that start with this are skipped.
    pub comment_prefix: Option<String>,
    /// The character around a field that may hold separators and line ends. With `None`, no field is quoted.
    pub quote_char: Option<char>,
    /// Lines to skip at the start, whatever quotes they have.
    pub skip_lines: Option<usize>,
    /// Records to skip after those, before the header.
    pub skip_rows: Option<usize>,
    /// Records to skip after the header.
    pub skip_rows_after_header: usize,
    /// Lines to skip at the end, not counting empty ones. With `None`, a last row that looks like totals is an error.
    pub skip_footer: Option<usize>,
    /// Whether a row with nothing in any field is dropped, or is a row of nulls.
    pub skip_blank_rows: Option<bool>,
    /// The name and type of every column, in the file's order.
    #[serde(serialize_with = "columns::serialize", deserialize_with = "columns::optional")]
    pub schema: Option<Vec<(String, DataType)>>,
    /// The types of some columns.
    #[serde(with = "columns")]
    pub schema_overrides: Vec<(String, DataType)>,
    /// Names for the first columns.
    pub new_columns: Vec<String>,
    /// What stands for a missing value, beside an empty field.
    pub null_values: NullValues,
    /// Where the types are inferred from. With `None`, columns are strings.
    pub inference: Option<Inference>,
    /// Whether ISO 8601 dates and timestamps are inferred.
    pub try_parse_dates: bool,
    /// Whether the decimal mark is a comma.
    pub decimal_comma: Option<bool>,
    /// Whether a row may have too many fields, which are dropped, or too few, which are null.
    pub truncate_ragged_lines: bool,
    /// A label of the WHATWG Encoding Standard.
    pub encoding: String,
}

impl Default for CsvOptions {
    fn default() -> Self {
        Self {
            has_header: None,
            separator: None,
            comment_prefix: None,
            quote_char: Some('"'),
            skip_lines: None,
            skip_rows: None,
            skip_rows_after_header: 0,
            skip_footer: None,
            skip_blank_rows: None,
            schema: None,
            schema_overrides: Vec::new(),
            new_columns: Vec::new(),
            null_values: NullValues::Usual,
            inference: Some(Inference::Sample),
            try_parse_dates: false,
            decimal_comma: None,
            truncate_ragged_lines: false,
            encoding: "utf8".into(),
        }
    }
}

/// The words that stand for a missing value in a CSV file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NullValues {
    /// `NA`, `NULL` and the like. Among inferred strings they are in doubt, and so an error.
    Usual,
    /// These, in every column.
    All(Vec<String>),
    /// A word for each named column. The others have the usual ones.
    ByColumn(Vec<(String, String)>),
}

impl NullValues {
    /// The words that the user gave for a column.
    pub(super) fn given(&self, column: &str) -> Option<Vec<String>> {
        match self {
            Self::Usual => None,
            Self::All(words) => Some(words.clone()),
            Self::ByColumn(words) => words.iter().find(|(name, _)| name == column).map(|(_, word)| vec![word.clone()]),
        }
    }
}

/// A separator or a quote as a byte. It must differ from the `other` of the two.
pub(super) fn mark(argument: &str, character: char, other: Option<char>) -> Result<u8> {
    if character.is_ascii() && !matches!(character, '\n' | '\r') && Some(character) != other {
        return Ok(character as u8);
    }
    let rule = "the separator and quote_char must be two ASCII characters, and neither a line end";
    Err(Error::Invalid(format!("{argument} cannot be {character:?}: {rule}")))
}
