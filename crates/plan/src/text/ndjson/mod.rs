//! Files with a JSON object on each line.

mod build;
mod infer;
mod syntax;

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields};
use memchr::memchr_iter;
use serde::{Deserialize, Serialize};
use twinarrow_device::{Error, Result};

use build::{Objects, Reader};
use infer::{Object, is_undecided};
use syntax::for_each_line;

use super::parts::Parts;
use super::source::Source;
use super::values::Reading;
use super::{Inference, check_names, declared, decoded, of_each};
use crate::Location;
use crate::scan::{Decoded, Format, Hive, Request, Scan, open_each};
use crate::serial::types::columns;

/// How to read NDJSON files.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NdjsonOptions {
    /// The fields to read, and their types. Any others are left out.
    #[serde(serialize_with = "columns::serialize", deserialize_with = "columns::optional")]
    pub schema: Option<Vec<(String, DataType)>>,
    /// The types of some fields.
    #[serde(with = "columns")]
    pub schema_overrides: Vec<(String, DataType)>,
    /// Where the fields and their types are inferred from.
    pub inference: Inference,
    /// A label of the WHATWG Encoding Standard.
    pub encoding: String,
}

impl Default for NdjsonOptions {
    fn default() -> Self {
        Self { schema: None, schema_overrides: Vec::new(), inference: Inference::Sample, encoding: "utf8".into() }
    }
}

impl Scan {
    /// NDJSON files, with the fields of them all. Each source is a file, a folder or a glob.
    pub fn ndjson(sources: impl IntoIterator<Item: Into<Location>>, options: &NdjsonOptions) -> Result<Self> {
        Self::open(sources, Hive::Never, |origins, scratch| {
            let bytes = origins.iter().map(|origin| origin.len).sum();
            let open = |source| Parts::new(source, bytes, None);
            let sources = open_each(origins, |origin| Source::open(origin, &options.encoding, scratch, open))?;
            let fields = fields(&sources, options)?;
            let (data_type, is_inferred) = (DataType::Struct(fields.clone()), options.schema.is_none());
            let reading = Reading { name: String::new(), data_type, is_inferred, decimal_comma: false };
            let is_inferred = |name: &str| is_inferred && declared(&options.schema_overrides, name).is_none();
            let reader = Arc::new(Reader::of_objects(reading, &fields, is_inferred)?);
            let file = |parts| NdjsonFile { parts, fields: fields.clone(), reader: reader.clone() };
            Ok(sources.into_iter().map(file).collect())
        })
    }
}

fn fields(sources: &[Parts], options: &NdjsonOptions) -> Result<Fields> {
    let overrides = &options.schema_overrides;
    let overridden = |fields: &Fields| -> Fields {
        let data_type = |field: &Field| nullable(declared(overrides, field.name()).unwrap_or(field.data_type()));
        fields.iter().map(|field| Field::new(field.name(), data_type(field), true)).collect()
    };
    let infer = |inference| -> Result<Fields> {
        let study = |text: &str, limit| {
            let mut object = Object::default();
            let rows =
                for_each_line(text, limit, |line| object.add(line, 0, &|name| declared(overrides, name).is_some()))?;
            Ok((object, rows))
        };
        let mut all = Object::default();
        let found = of_each(sources, |parts| parts, |parts| parts.study(inference, study))?;
        found.into_iter().for_each(|object| all.merge(object));
        Ok(overridden(&all.fields()))
    };
    let mut fields = match &options.schema {
        Some(schema) => overridden(&schema.iter().map(|(name, known)| Field::new(name, known.clone(), true)).collect()),
        None => infer(options.inference)?,
    };
    let is_sampled = options.schema.is_none() && options.inference == Inference::Sample;
    let is_unseen = overrides.iter().any(|(name, _)| fields.find(name).is_none());
    if is_sampled
        && sources.iter().any(Parts::exceeds_sample)
        && (is_unseen || is_undecided(&DataType::Struct(fields.clone())))
    {
        fields = infer(Inference::All)?;
    }
    if fields.is_empty() {
        return Err(Error::Invalid(format!("{}: there are no fields to read; pass schema", sources[0].source.path())));
    }
    let names: Vec<String> = fields.iter().map(|field| field.name().clone()).collect();
    check_names("schema_overrides", overrides.iter().map(|(name, _)| name), &names)?;
    Ok(fields)
}

/// Any value may be null, at any depth.
fn nullable(data_type: &DataType) -> DataType {
    let relaxed = |field: &Arc<Field>| Arc::new(Field::new(field.name(), nullable(field.data_type()), true));
    match data_type {
        DataType::List(item) => DataType::List(relaxed(item)),
        DataType::LargeList(item) => DataType::LargeList(relaxed(item)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(relaxed).collect()),
        other => other.clone(),
    }
}

struct NdjsonFile {
    parts: Parts,
    fields: Fields,
    reader: Arc<Reader>,
}

impl Format for NdjsonFile {
    fn fields(&self) -> Vec<Field> {
        self.fields.iter().map(|field| Field::clone(field)).collect()
    }

    fn rows(&self) -> usize {
        self.parts.rows()
    }

    fn parts(&self) -> Result<Vec<Option<usize>>> {
        Ok(vec![None; self.parts.count()])
    }

    fn read(self: Arc<Self>, part: usize, request: &Request) -> Result<Decoded> {
        let (arrays, rows) = self.parts.parse(part, |text| {
            let lines = memchr_iter(b'\n', text.as_bytes()).count() + 1;
            let mut objects = Objects::new(&self.reader, lines, |place| request.columns.binary_search(&place).is_ok());
            let rows = for_each_line(text, usize::MAX, |line| objects.push(line))?;
            Ok((objects.finish()?, rows))
        })?;
        Ok(decoded(arrays, rows))
    }

    fn value_bytes(&self, _: usize) -> usize {
        self.parts.line_bytes / self.fields.len()
    }

    fn part_bytes(&self, _: &[usize], row_bytes: usize) -> usize {
        self.parts.part_bytes(row_bytes)
    }
}
