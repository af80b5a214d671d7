//! Types as text: a name where one says everything, and otherwise an empty table of the type.

use std::sync::Arc;

use arrow_cast::base64::{BASE64_STANDARD, Engine};
use arrow_schema::{DataType as D, Field, FieldRef, Schema, TimeUnit};
use twinarrow_column::{Column, Table};
use twinarrow_device::{Error, Result};
use twinarrow_functions::TypeName;

use super::{from_ipc, to_ipc};

const IPC: &str = "ipc:";

pub fn write_type(data_type: &D) -> Result<String> {
    match TypeName(data_type).to_string() {
        name if parse_type(&name).as_ref() == Some(data_type) => Ok(name),
        _ => write_field(&Field::new("", data_type.clone(), true).into()),
    }
}

pub fn write_field(field: &FieldRef) -> Result<String> {
    let empty = Table::new(Schema::new([field.clone()]).into(), vec![Column::from_arrow(field.data_type(), &[])?], 0)?;
    Ok(IPC.to_owned() + &BASE64_STANDARD.encode(to_ipc(&empty)?))
}

pub fn read_field(text: &str) -> Result<FieldRef> {
    let field = match text.strip_prefix(IPC).map(|encoded| BASE64_STANDARD.decode(encoded)) {
        Some(Ok(bytes)) => from_ipc(&bytes)?.schema().fields().first().cloned(),
        _ => parse_type(text).map(|data_type| Field::new("", data_type, true).into()),
    };
    field.ok_or_else(|| Error::Invalid(format!("'{text:.50}' is not a type")))
}

/// For serde: a list of columns' names and types, which may be optional.
pub mod columns {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    use super::{D, Result, read_field, write_type};

    type Columns = Vec<(String, D)>;

    pub fn serialize<S: Serializer>(columns: &(impl Clone + Into<Option<Columns>>), to: S) -> Result<S::Ok, S::Error> {
        let written = |columns: Columns| columns.into_iter().map(|(name, own)| Ok((name, write_type(&own)?))).collect();
        let written: Result<Option<Vec<_>>> = columns.clone().into().map(written).transpose();
        written.map_err(ser::Error::custom)?.serialize(to)
    }

    pub fn deserialize<'de, F: Deserializer<'de>>(from: F) -> Result<Columns, F::Error> {
        optional(from).map(Option::unwrap_or_default)
    }

    pub fn optional<'de, F: Deserializer<'de>>(from: F) -> Result<Option<Columns>, F::Error> {
        let column = |(name, text): (String, String)| Ok((name, read_field(&text)?.data_type().clone()));
        let columns =
            Option::<Vec<_>>::deserialize(from)?.map(|all| all.into_iter().map(column).collect::<Result<_>>());
        columns.transpose().map_err(de::Error::custom)
    }
}

/// The inverse of [`TypeName`], with the usual synonyms.
pub fn parse_type(name: &str) -> Option<D> {
    // This bounds the recursion.
    let name = Some(name).filter(|name| name.len() <= 1024)?;
    let within = |open: &str, close: char| name.strip_prefix(open)?.strip_suffix(close);
    let decimals = [D::Decimal32, D::Decimal64, D::Decimal128, D::Decimal256];
    for (bits, decimal) in [32, 64, 128, 256].into_iter().zip(decimals) {
        if let Some((digits, scale)) = within(&format!("decimal{bits}("), ')').and_then(|inner| inner.split_once(',')) {
            return Some(decimal(digits.trim().parse().ok()?, scale.trim().parse().ok()?));
        }
    }
    if let Some((unit, zone)) = within("timestamp[", ']').and_then(|inner| inner.split_once(", tz=")) {
        let D::Timestamp(unit, _) = parse_type(&format!("timestamp[{unit}]"))? else { return None };
        return Some(D::Timestamp(unit, Some(Arc::from(zone))));
    }
    if let Some((values, codes)) = within("dictionary<values=", '>').and_then(|inner| inner.split_once(", indices=")) {
        let codes = parse_type(codes).filter(D::is_dictionary_key_type)?;
        return Some(D::Dictionary(codes.into(), parse_type(values)?.into()));
    }
    let name = name.to_lowercase();
    let name = match name.as_str() {
        "boolean" => "bool",
        "int" => "int64",
        "float16" | "halffloat" => return Some(D::Float16),
        "float32" => "float",
        "float64" => "double",
        "str" | "utf8" => "string",
        "large_utf8" => "large_string",
        "bytes" => "binary",
        "date" | "date32" => "date32[day]",
        "date64" => "date64[ms]",
        other => other,
    };
    let [s, ms, us, ns] = [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond];
    let integers = [D::Int8, D::Int16, D::Int32, D::Int64, D::UInt8, D::UInt16, D::UInt32, D::UInt64];
    let bytes = [D::Utf8, D::LargeUtf8, D::Utf8View, D::Binary, D::LargeBinary, D::BinaryView];
    let clock = [D::Date32, D::Date64, D::Time32(s), D::Time32(ms), D::Time64(us), D::Time64(ns)];
    let timed = [s, ms, us, ns].into_iter().flat_map(|unit| [D::Timestamp(unit, None), D::Duration(unit)]);
    let mut known = [D::Null, D::Boolean, D::Float32, D::Float64]
        .into_iter()
        .chain(integers)
        .chain(bytes)
        .chain(clock)
        .chain(timed);
    known.find(|data_type| TypeName(data_type).to_string() == name)
}
