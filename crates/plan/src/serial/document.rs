//! The format. A name here may never change, and a new field must have a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use twinarrow_device::{Error, Result};

use super::invalid;
use crate::{CsvOptions, Direction, JoinKind, Keep, NdjsonOptions, RowOrder};

const VERSION: u64 = 1;
/// For everything but the embedded tables.
const MOST_BYTES: usize = 8 << 20;

/// JSON whose meaning depends on where it is. A number keeps all its digits.
pub type Json = Box<RawValue>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Document {
    #[serde(rename = "version")]
    pub _version: u64,
    pub optimise: Option<bool>,
    /// Those that are shared or deep. Each may refer to those before it.
    pub expressions: Vec<Expression>,
    /// Other chains that `steps` reads. Each may read those before it.
    pub frames: Vec<Vec<Step>>,
    pub steps: Vec<Step>,
    /// Arrow IPC streams in base64.
    pub tables: Vec<String>,
}

/// A chain starts with one of the sources, which come first here, and goes on with the others.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    Input(String),
    Table(usize),
    Frame(usize),
    Concat {
        frames: Vec<usize>,
        #[serde(default)]
        diagonal: bool,
        #[serde(default)]
        relaxed: bool,
    },
    ScanParquet(Files<Partitioning>),
    ScanIpc(Files<Partitioning>),
    ScanCsv(Box<Files<CsvOptions>>),
    ScanNdjson(Box<Files<NdjsonOptions>>),

    Filter(Expression),
    Select(Vec<Expression>),
    WithColumns(Vec<Expression>),
    Drop {
        names: Vec<String>,
        #[serde(default = "yes")]
        strict: bool,
    },
    Rename {
        names: Vec<(String, String)>,
        #[serde(default = "yes")]
        strict: bool,
    },
    DropNulls {
        subset: Option<Vec<Expression>>,
    },
    WithRowIndex {
        name: String,
        #[serde(default)]
        offset: i64,
    },
    GroupBy {
        keys: Vec<Expression>,
        aggregates: Vec<Expression>,
    },
    Sort(Vec<SortKey>),
    Slice {
        #[serde(default)]
        offset: usize,
        #[serde(default)]
        from_end: bool,
        length: Option<usize>,
    },
    Unique {
        subset: Option<Vec<Expression>>,
        #[serde(with = "KeepName")]
        keep: Keep,
    },
    Explode {
        names: Vec<String>,
        #[serde(default)]
        empty_as_null: bool,
        #[serde(default = "yes")]
        keep_nulls: bool,
    },
    Join(Box<Join>),
    JoinAsof(Box<Asof>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Files<Options: Default> {
    pub sources: Vec<Source>,
    #[serde(default)]
    pub options: Options,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub path: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub storage_options: BTreeMap<String, String>,
    /// The names of the options that were left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Partitioning {
    pub hive_partitioning: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Join {
    pub right: usize,
    #[serde(with = "JoinKindName")]
    pub how: JoinKind,
    pub on: Vec<(Expression, Expression)>,
    pub predicate: Option<Expression>,
    #[serde(default = "usual_suffix")]
    pub suffix: String,
    #[serde(default)]
    pub nulls_equal: bool,
    pub coalesce: Option<bool>,
    #[serde(default = "any_order", with = "RowOrderName")]
    pub order: RowOrder,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asof {
    pub right: usize,
    pub on: (Expression, Expression),
    #[serde(default)]
    pub by: Vec<(Expression, Expression)>,
    #[serde(with = "DirectionName")]
    pub strategy: Direction,
    pub tolerance: Option<Json>,
    #[serde(default = "yes")]
    pub allow_exact_matches: bool,
    #[serde(default)]
    pub nulls_equal: bool,
    #[serde(default = "usual_suffix")]
    pub suffix: String,
    #[serde(default = "yes")]
    pub coalesce: bool,
}

/// It has one of its first five fields. The next three belong to a call.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expression {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub col: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "even_null")]
    pub lit: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "even_null")]
    pub typed: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none", rename = "ref")]
    pub shared: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<Box<str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<Self>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub over: Option<Box<Over>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<Box<str>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Over {
    pub keys: Vec<Expression>,
    pub order_by: Vec<SortKey>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SortKey {
    pub by: Expression,
    #[serde(default)]
    pub descending: bool,
    #[serde(default)]
    pub nulls_last: bool,
}

macro_rules! names {
    ($($name:ident for $remote:literal: $($variant:ident)*;)*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(remote = $remote, rename_all = "snake_case")]
        enum $name {
            $($variant,)*
        }
    )*};
}

names! {
    KeepName for "Keep": First Last None;
    JoinKindName for "JoinKind": Inner Left Right Full Semi Anti;
    RowOrderName for "RowOrder": Any Left Right;
    DirectionName for "Direction": Backward Forward Nearest;
}

fn yes() -> bool {
    true
}

fn usual_suffix() -> String {
    "_right".into()
}

fn any_order() -> RowOrder {
    RowOrder::Any
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

impl Document {
    pub fn from_text(text: &str) -> Result<Self> {
        /// What is checked before anything is built. The other fields may be those of a later version.
        #[derive(Deserialize)]
        #[serde(expecting = "an object with a version")]
        struct Outline<'a> {
            version: u64,
            #[serde(borrow)]
            tables: Option<&'a RawValue>,
        }

        let Outline { version, tables } = serde_json::from_str(text).map_err(invalid)?;
        if version != VERSION {
            let cause =
                format!("the plan has version {version}, and this release of twinarrow reads version {VERSION}");
            return Err(Error::NotImplemented(cause));
        }
        check_size(text.len() - tables.map_or(0, |tables| tables.get().len()))?;
        serde_json::from_str(text).map_err(invalid)
    }

    /// Each item of a list has a line.
    pub fn to_text(&self) -> Result<String> {
        fn list<T: Serialize>(text: &mut String, name: &str, items: &[T]) -> Result<()> {
            let lines = items.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>().map_err(invalid)?;
            if !lines.is_empty() {
                text.extend([",\n  \"", name, "\": [\n    ", &lines.join(",\n    "), "\n  ]"]);
            }
            Ok(())
        }

        let mut text = format!("{{\n  \"version\": {VERSION}");
        text.extend(self.optimise.map(|optimise| format!(",\n  \"optimise\": {optimise}")));
        list(&mut text, "expressions", &self.expressions)?;
        list(&mut text, "frames", &self.frames)?;
        list(&mut text, "steps", &self.steps)?;
        check_size(text.len() + ",\n  \"tables\": \n}\n".len())?;
        list(&mut text, "tables", &self.tables)?;
        Ok(text + "\n}\n")
    }
}

fn check_size(bytes: usize) -> Result<()> {
    let cause = || format!("a serialised plan has at most {MOST_BYTES} bytes beside its tables, and this has {bytes}");
    (bytes <= MOST_BYTES).then_some(()).ok_or_else(|| Error::Invalid(cause()))
}
