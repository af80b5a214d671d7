//! Queries as JSON. Users store this, so every later release must read every version that was ever written.
//!
//! `document` is the format. Nothing in it follows from the engine's own types, which `write` and `read` translate.

mod document;
mod expressions;
mod files;
mod ipc;
mod read;
pub(crate) mod types;
mod values;
mod write;

use twinarrow_device::{Error, Result};
use twinarrow_functions::{Function, Options};

pub use ipc::{from_ipc, to_ipc};
pub use types::parse_type;

use crate::{Expr, Query};
use document::Document;
use expressions::{ExpressionReader, ExpressionWriter};
use values::Tables;

/// The longest chain of operations, and of calls in an expression.
const MOST_DEPTH: usize = 10_000;

/// How to write a query.
#[derive(Default)]
pub struct Writing {
    /// Parts that are written as a name alone.
    pub inputs: Vec<(String, Query)>,
    /// Whether storage options and URLs that may be secret are written too.
    pub credentials: bool,
    /// Whether it is an error to leave out such an option, as it is where no reader could supply it.
    pub must_be_whole: bool,
}

/// What a written query may need.
#[derive(Default)]
pub struct Reading {
    /// What its names stand for.
    pub inputs: Vec<(String, Query)>,
    /// Added to the options of each URL. They are required, if only as an empty list, where some were left out.
    pub storage_options: Option<Vec<(String, String)>>,
}

impl Expr {
    /// A document whose last expression is this one.
    pub fn serialize(&self) -> Result<String> {
        let (mut writer, mut tables) = (ExpressionWriter::default(), Tables::default());
        writer.count(self)?;
        let last = writer.write(self, &mut tables)?;
        let expressions = writer.shared.into_iter().chain([last]).collect();
        Document { expressions, tables: tables.encoded()?, ..Document::default() }.to_text()
    }

    /// The inverse of [`serialize`](Self::serialize).
    pub fn deserialize(text: &str) -> Result<Self> {
        let document = Document::from_text(text)?;
        let tables = Tables::decode(&document.tables)?;
        let last = ExpressionReader::new(&document.expressions, &tables)?.into_last();
        last.filter(|_| document.steps.is_empty()).ok_or_else(|| invalid("it is not an expression"))
    }
}

/// A function's options from a JSON object, as a call in a plan has them.
pub fn parse_options(function: &Function, text: &str) -> Result<Options> {
    let malformed = |cause| Error::Invalid(format!("the options are not a JSON object: {cause}"));
    Tables::default().read_options(function, &serde_json::from_str(text).map_err(malformed)?)
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("the plan is not valid: {cause}"))
}

/// One more than the greatest of these depths.
fn deeper(depths: impl IntoIterator<Item = usize>) -> Result<usize> {
    let depth = depths.into_iter().max().unwrap_or(0) + 1;
    let too_deep = || Error::Invalid(format!("a serialised plan is at most {MOST_DEPTH} operations or calls deep"));
    (depth <= MOST_DEPTH).then_some(depth).ok_or_else(too_deep)
}

/// What a number in the document stands for.
fn numbered<'a, T>(earlier: &'a [T], number: usize, noun: &str) -> Result<&'a T> {
    earlier.get(number).ok_or_else(|| invalid(format!("{noun} {number} is not among the {} so far", earlier.len())))
}
