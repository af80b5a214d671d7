//! Values and options. Each is written in the plainest form that gives back the same bits, or else as a table.

use std::collections::BTreeMap;

use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_cast::base64::{BASE64_STANDARD, Engine};
use arrow_schema::DataType;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use twinarrow_column::{Column, Table};
use twinarrow_device::{Device, Error, Result};
use twinarrow_exec::Output;
use twinarrow_functions::{Datum, Function, OptionKind, OptionValue, Options, Scalar, SortField, Value, lookup};

use super::document::Json;
use super::types::{read_field, write_field, write_type};
use super::{from_ipc, invalid, numbered, to_ipc};
use crate::cast_options;

/// A longer value, or a longer list of them, is embedded as a table.
const MOST_BYTES: usize = 4 << 10;
const MOST_ITEMS: usize = 256;

/// A value that JSON has no form for. It has a type and a value, or else a table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Described {
    r#type: Option<String>,
    value: Option<Json>,
    table: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SortColumn {
    #[serde(default)]
    name: String,
    #[serde(default)]
    descending: bool,
    #[serde(default)]
    nulls_first: bool,
}

/// The embedded tables.
#[derive(Default)]
pub struct Tables(Vec<Table>);

/// Writing.
impl Tables {
    pub fn add(&mut self, table: Table) -> usize {
        self.0.push(table);
        self.0.len() - 1
    }

    pub fn encoded(&self) -> Result<Vec<String>> {
        self.0.iter().map(|table| Ok(BASE64_STANDARD.encode(to_ipc(table)?))).collect()
    }

    pub fn write_scalar(&mut self, scalar: &Scalar) -> Result<Json> {
        self.legible(scalar).map_or_else(|| self.embed(scalar.to_stored()?), Ok)
    }

    /// For where JSON's null means that there is no value.
    pub fn write_present(&mut self, scalar: &Scalar) -> Result<Json> {
        if *scalar.data_type() == DataType::Null { Ok(raw(json!({"type": "null"}))) } else { self.write_scalar(scalar) }
    }

    pub fn write_options(&mut self, options: &Options) -> Result<BTreeMap<String, Json>> {
        options.iter().map(|(name, value)| Ok((name.into(), self.write_option(value)?))).collect()
    }

    fn write_option(&mut self, value: &OptionValue) -> Result<Json> {
        Ok(match value {
            OptionValue::Unset => raw(json!(null)),
            OptionValue::Bool(flag) => raw(json!(flag)),
            OptionValue::Int(number) => raw(json!(number)),
            OptionValue::Text(text) => raw(json!(text)),
            OptionValue::Bytes(bytes) => raw(json!(bytes[..])),
            OptionValue::Type(data_type) => raw(write_type(data_type)?.into()),
            OptionValue::Field(field) => raw(write_field(field)?.into()),
            OptionValue::Scalar(scalar) => self.write_present(scalar)?,
            OptionValue::Array(values) => self.write_array(&values.0)?,
            OptionValue::List(items) => list(items.iter().map(|item| self.write_option(item)).collect::<Result<_>>()?),
            OptionValue::SortKeys(keys) => {
                let column = |SortField { name, descending, nulls_first }| SortColumn { name, descending, nulls_first };
                to_raw_value(&Vec::from_iter(keys.iter().cloned().map(column))).map_err(invalid)?
            }
        })
    }

    fn write_array(&mut self, array: &ArrayRef) -> Result<Json> {
        let item = |row| self.legible(&Scalar::from_arrow(&array.slice(row, 1)).ok()?);
        let items = (array.len() <= MOST_ITEMS).then(|| (0..array.len()).map(item).collect::<Option<_>>()).flatten();
        match items.map(list).filter(|items| self.read_array(items).is_ok_and(|read| *read == **array)) {
            Some(items) => Ok(items),
            None => self.embed(Column::from_arrow(array.data_type(), std::slice::from_ref(array))?),
        }
    }

    fn legible(&self, scalar: &Scalar) -> Option<Json> {
        let plain = match scalar.value() {
            None => json!(null),
            Some(&Value::Boolean(flag)) => flag.into(),
            Some(&Value::Integer(number)) => serde_json::Number::from_i128(number).into(),
            Some(&Value::Float64(number)) => number.into(),
            Some(&Value::Float32(number)) => number.into(),
            Some(Value::Bytes(bytes)) if bytes.len() <= MOST_BYTES => str::from_utf8(bytes).ok()?.into(),
            Some(_) => return None,
        };
        let if_exact = |form| Some(raw(form)).filter(|json| self.read_scalar(json).is_ok_and(|read| read == *scalar));
        let typed = |value| if_exact(json!({"type": write_type(scalar.data_type()).ok()?, "value": value}));
        let as_text = || match cast(scalar, DataType::Utf8).ok()?.value()? {
            Value::Bytes(text) => typed(json!(str::from_utf8(text).ok()?)),
            _ => None,
        };
        let is_number = scalar.data_type().is_integer() || scalar.data_type().is_floating();
        (if_exact(plain.clone()).or_else(|| is_number.then(|| typed(plain.clone()))?))
            .or_else(as_text)
            .or_else(|| typed(plain))
    }

    fn embed(&mut self, column: Column) -> Result<Json> {
        Ok(raw(json!({"table": self.add(Table::from_columns([("", column)])?)})))
    }
}

/// Reading.
impl Tables {
    pub fn decode(encoded: &[String]) -> Result<Self> {
        let table = |text| from_ipc(&BASE64_STANDARD.decode(text).map_err(|_| invalid("a table is not in base64"))?);
        encoded.iter().map(table).collect::<Result<_>>().map(Self)
    }

    pub fn get(&self, number: usize) -> Result<Table> {
        numbered(&self.0, number, "table").cloned()
    }

    pub fn read_scalar(&self, json: &RawValue) -> Result<Scalar> {
        if !json.get().starts_with('{') {
            return plain_scalar(json);
        }
        match parse(json)? {
            Described { r#type: Some(name), value, table: None } => {
                let data_type = read_field(&name)?.data_type().clone();
                twinarrow_column::Storage::of(&data_type)?;
                let Some(value) = value else { return Ok(Scalar::null(data_type)) };
                // By way of a double, digits would be lost.
                let is_digits = data_type.is_numeric() && !value.get().starts_with('"');
                let given = if is_digits { value.get().into() } else { plain_scalar(&value)? };
                cast(&given, data_type).map_err(|cause| invalid(format!("{:.50} is no {name}: {cause}", value.get())))
            }
            described => Scalar::from_column(&self.column(described)?),
        }
    }

    pub fn read_options(&self, function: &Function, options: &BTreeMap<String, Json>) -> Result<Options> {
        let (fields, function) = (function.options.map_or(&[][..], |class| class.fields), function.name);
        options.iter().try_fold(Options::default(), |options, (name, json)| {
            let unknown = || Error::Type(format!("Function '{function}' has no option '{name}'"));
            let field = fields.iter().find(|field| field.name == name).ok_or_else(unknown)?;
            let in_context = |error| Error::Invalid(format!("option '{name}' of '{function}': {error}"));
            Ok(match json.get() {
                "null" => options,
                _ => options.with(field.name, self.read_option(field.kind, json).map_err(in_context)?),
            })
        })
    }

    fn read_option(&self, kind: OptionKind, json: &RawValue) -> Result<OptionValue> {
        let (is_list, is_text) = (json.get().starts_with('['), json.get().starts_with('"'));
        Ok(match kind {
            OptionKind::Bool => parse::<bool>(json)?.into(),
            OptionKind::IntOrText if is_text => parse::<String>(json)?.into(),
            OptionKind::Int | OptionKind::IntOrText => parse::<i64>(json)?.into(),
            OptionKind::Bytes if is_list => parse::<Vec<u8>>(json)?[..].into(),
            OptionKind::Text | OptionKind::Bytes | OptionKind::Choice(_) => parse::<String>(json)?.into(),
            OptionKind::Scalar => self.read_scalar(json)?.into(),
            OptionKind::Array => self.read_array(json)?.into(),
            OptionKind::Metadata => self.read_option(OptionKind::List(&OptionKind::Text), json)?,
            OptionKind::List(&item) => {
                let items = if is_list { parse::<Vec<Json>>(json)? } else { vec![json.to_owned()] };
                items.iter().map(|json| self.read_option(item, json)).collect::<Result<Vec<_>>>()?.into()
            }
            OptionKind::Type => match read_field(&parse::<String>(json)?)? {
                field if field.metadata().is_empty() && !Column::is_label(&field) => field.data_type().clone().into(),
                field => OptionValue::Field(field),
            },
            OptionKind::SortKeys => {
                let field = |SortColumn { name, descending, nulls_first }| SortField { name, descending, nulls_first };
                Vec::from_iter(parse::<Vec<_>>(json)?.into_iter().map(field)).into()
            }
        })
    }

    fn read_array(&self, json: &RawValue) -> Result<ArrayRef> {
        if json.get().starts_with('{') {
            return self.column(parse(json)?)?.to_single_array();
        }
        let items = parse::<Vec<Json>>(json)?.iter().map(|item| self.read_scalar(item)).collect::<Result<Vec<_>>>()?;
        let is_typed = |item: &&Scalar| *item.data_type() != DataType::Null;
        let data_type = items.iter().find(is_typed).map_or(&DataType::Null, Scalar::data_type);
        let row = |item| if is_typed(&item) { item.to_arrow() } else { Ok(new_null_array(data_type, 1)) };
        Column::from_arrow(data_type, &items.iter().map(row).collect::<Result<Vec<_>>>()?)?.to_single_array()
    }

    fn column(&self, described: Described) -> Result<Column> {
        let Described { r#type: None, value: None, table: Some(number) } = described else {
            return Err(invalid("a value that is an object has a type and a value, or else a table"));
        };
        match self.get(number)?.columns() {
            [only] => Ok(only.clone()),
            _ => Err(invalid(format!("table {number} stands for values, so it must have one column"))),
        }
    }
}

fn plain_scalar(json: &RawValue) -> Result<Scalar> {
    let text = json.get();
    let too_large = |_| invalid(format!("{text:.50} has over 64 bits, so it needs a decimal type"));
    Ok(match text.as_bytes()[0] {
        b'n' => Scalar::null(DataType::Null),
        b't' | b'f' => parse::<bool>(json)?.into(),
        b'"' | b'[' | b'{' => parse::<String>(json)?.as_str().into(),
        // serde_json's own parser can be one place out.
        _ if text.contains(['.', 'e', 'E']) => text.parse::<f64>().map_err(invalid)?.into(),
        _ => text
            .parse::<i64>()
            .map(Scalar::from)
            .or_else(|_| text.parse::<u64>().map(Scalar::from))
            .map_err(too_large)?,
    })
}

/// It is an error if that would change the value.
fn cast(scalar: &Scalar, target: DataType) -> Result<Scalar> {
    let arguments = [Datum::Column(scalar.to_column()?)];
    match twinarrow_exec::call(lookup("cast")?, &arguments, &cast_options(target, true), Device::Cpu)? {
        Output::Column(row) => Scalar::from_column(&row),
        _ => unreachable!("the cast of a column is a column"),
    }
}

fn parse<T: DeserializeOwned>(json: &RawValue) -> Result<T> {
    serde_json::from_str(json.get()).map_err(|cause| Error::Invalid(format!("{cause} of {:.50}", json.get())))
}

fn raw(value: serde_json::Value) -> Json {
    to_raw_value(&value).expect("a JSON value can be written")
}

fn list(items: Vec<Json>) -> Json {
    to_raw_value(&items).expect("a list of JSON values can be written")
}
