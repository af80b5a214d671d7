//! Writes CSV that reads back to the same values.

use std::io::{self, Write};
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, LargeStringArray, RecordBatch};
use arrow_buffer::NullBuffer;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Field, Schema};
use twinarrow_device::{Error, Result};
use twinarrow_functions::TypeName;
use twinarrow_kernels::stress;

use super::options::{USUAL_NULLS, mark};
use crate::sink::{self, Appender, Encoder};
use crate::storage::Draft;
use crate::text::values::{engine_cast, is_text};
use crate::{Batches, Location};

/// How to write a CSV file.
#[derive(Clone, Debug)]
pub struct CsvSinkOptions {
    /// Whether to start with a byte-order mark, by which spreadsheets know UTF-8.
    pub include_bom: bool,
    /// Whether the first row names the columns.
    pub include_header: bool,
    /// The character between fields.
    pub separator: char,
    /// A line feed, a carriage return, or both.
    pub line_terminator: String,
    /// The character around a quoted field.
    pub quote_char: char,
    /// Whether the decimal mark is a comma.
    pub decimal_comma: bool,
    /// What stands for a null. It is never quoted.
    pub null_value: String,
    /// Which values are quoted.
    pub quote_style: QuoteStyle,
}

impl Default for CsvSinkOptions {
    fn default() -> Self {
        Self {
            include_bom: false,
            include_header: true,
            separator: ',',
            line_terminator: "\n".into(),
            quote_char: '"',
            decimal_comma: false,
            null_value: String::new(),
            quote_style: QuoteStyle::Necessary,
        }
    }
}

/// Which values of a CSV file are quoted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuoteStyle {
    /// Those that would otherwise be misread.
    Necessary,
    /// Those, and all that are not numbers.
    NonNumeric,
    /// All of them.
    Always,
}

#[derive(Clone, Copy)]
enum Codec {
    Uncompressed,
    Gzip,
    Zstd,
}

impl Codec {
    fn named_by(path: &Path) -> Self {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "gz" => Self::Gzip,
            Some(extension) if extension == "zst" => Self::Zstd,
            _ => Self::Uncompressed,
        }
    }

    /// Both formats read a series of streams as one, so each piece is compressed alone.
    fn compress(self, text: Vec<u8>) -> io::Result<Vec<u8>> {
        match self {
            Self::Uncompressed => Ok(text),
            Self::Gzip => {
                let mut stream = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                stream.write_all(&text).and_then(|()| stream.finish())
            }
            Self::Zstd => zstd::bulk::compress(&text, zstd::DEFAULT_COMPRESSION_LEVEL),
        }
    }
}

impl Batches {
    /// Writes a CSV file, which takes the place of any other at `target` only once it is whole. A name that ends
    /// in `.gz` or `.zst` has it compressed.
    pub fn write_csv(self, target: &Location, options: &CsvSinkOptions) -> Result<()> {
        let style = Style::new(options)?;
        sink::write(target, self, |schema, mut draft| {
            let written_as = schema.fields().iter().map(|field| written_as(field, field.data_type()));
            let written_as = written_as.collect::<Result<_>>()?;
            let codec = Codec::named_by(&draft.name);
            let header = codec.compress(style.header(schema));
            header.and_then(|header| draft.write_all(&header)).map_err(draft.blame())?;
            Ok((CsvEncoder { style, written_as, codec }, draft))
        })
    }
}

/// The type that a column is cast to before it is printed.
fn written_as(field: &Field, data_type: &DataType) -> Result<DataType> {
    use DataType as D;
    Ok(match data_type {
        D::Dictionary(_, values) => written_as(field, values)?,
        D::RunEndEncoded(_, values) => written_as(field, values.data_type())?,
        D::Timestamp(unit, Some(_)) => D::Timestamp(*unit, Some("+00:00".into())),
        D::Date32 | D::Date64 => D::LargeUtf8,
        D::Duration(_) => D::Int64,
        D::UInt64 => D::UInt64,
        integer if integer.is_integer() => D::Int64,
        text if is_text(text) => D::LargeUtf8,
        other if other.is_nested() || matches!(other, D::Interval(_)) => {
            let (name, data_type) = (field.name(), TypeName(field.data_type()));
            return Err(Error::NotImplemented(format!("column '{name}': CSV cannot hold {data_type}")));
        }
        other => other.clone(),
    })
}

struct Style<'a> {
    options: &'a CsvSinkOptions,
    separator: u8,
    quote: u8,
}

impl<'a> Style<'a> {
    fn new(options: &'a CsvSinkOptions) -> Result<Self> {
        let quote = mark("quote_char", options.quote_char, None)?;
        let style = Self { options, quote, separator: mark("separator", options.separator, Some(options.quote_char))? };
        if !["\n", "\r\n", "\r"].contains(&options.line_terminator.as_str()) {
            return Err(Error::Invalid(r"line_terminator must be '\n', '\r\n' or '\r'".into()));
        }
        if style.has_mark(options.null_value.as_bytes()) {
            return Err(Error::Invalid("null_value cannot hold the separator, a quote or a line end".into()));
        }
        Ok(style)
    }

    fn header(&self, schema: &Schema) -> Vec<u8> {
        let mut out = Vec::from(if self.options.include_bom { "\u{feff}" } else { "" });
        if self.options.include_header {
            for (place, field) in schema.fields().iter().enumerate() {
                out.extend((place > 0).then_some(self.separator));
                // Bare, these would put a reader in doubt about the separator.
                let misleads = field.name().contains([',', ';', '\t', '|', '=', '\u{feff}']);
                self.text(field.name(), misleads || self.options.quote_style != QuoteStyle::Necessary, &mut out);
            }
            out.extend(self.options.line_terminator.bytes());
        }
        out
    }

    #[inline]
    fn has_mark(&self, value: &[u8]) -> bool {
        let is_mark = |byte: u8| (byte == self.separator) | (byte == self.quote) | (byte == b'\n') | (byte == b'\r');
        value.iter().fold(false, |found, &byte| found | is_mark(byte))
    }

    #[inline]
    fn text(&self, value: &str, always_quotes: bool, out: &mut Vec<u8>) {
        let looks_null = value.is_empty() || value == self.options.null_value || USUAL_NULLS.contains(&value);
        if always_quotes || looks_null || value.trim_ascii().len() < value.len() || self.has_mark(value.as_bytes()) {
            self.quoted(value.as_bytes(), out);
        } else {
            out.extend_from_slice(value.as_bytes());
        }
    }

    fn quoted(&self, value: &[u8], out: &mut Vec<u8>) {
        out.push(self.quote);
        for stretch in value.split_inclusive(|&byte| byte == self.quote) {
            out.extend_from_slice(stretch);
            out.extend(stretch.last().filter(|&&last| last == self.quote));
        }
        out.push(self.quote);
    }
}

struct CsvEncoder<'a> {
    style: Style<'a>,
    written_as: Vec<DataType>,
    codec: Codec,
}

/// One column of a batch.
struct Printer<'a> {
    values: Printed<'a>,
    nulls: Option<NullBuffer>,
    always_quotes: bool,
    swaps_point: bool,
    /// Whether a value that is not text can have a separator or a quote in it.
    may_have_mark: bool,
}

enum Printed<'a> {
    Text(&'a LargeStringArray),
    Integers(&'a Int64Array),
    Floats(&'a Float64Array),
    Other(ArrayFormatter<'a>),
}

impl<'a> Printer<'a> {
    fn new(array: &'a ArrayRef, style: &Style) -> Result<Self> {
        const STRICT: FormatOptions = FormatOptions::new().with_display_error(false);
        let values = match array.data_type() {
            DataType::LargeUtf8 => Printed::Text(array.as_string()),
            DataType::Int64 => Printed::Integers(array.as_primitive::<Int64Type>()),
            DataType::Float64 => Printed::Floats(array.as_primitive::<Float64Type>()),
            _ => Printed::Other(ArrayFormatter::try_new(array, &STRICT)?),
        };
        let (is_number, quote_style) = (array.data_type().is_numeric(), style.options.quote_style);
        let swaps_point = is_number && style.options.decimal_comma;
        let is_in_values = |mark: u8| mark.is_ascii_alphanumeric() || b"+-.:".contains(&mark);
        Ok(Self {
            values,
            nulls: array.logical_nulls(),
            always_quotes: quote_style == QuoteStyle::Always || (quote_style == QuoteStyle::NonNumeric && !is_number),
            swaps_point,
            may_have_mark: swaps_point || is_in_values(style.separator) || is_in_values(style.quote),
        })
    }

    #[inline]
    fn print(&self, row: usize, style: &Style, scratch: &mut String, out: &mut Vec<u8>) -> Result<()> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            out.extend_from_slice(style.options.null_value.as_bytes());
            return Ok(());
        }
        let start = out.len();
        match &self.values {
            Printed::Text(array) => {
                style.text(array.value(row), self.always_quotes, out);
                return Ok(());
            }
            Printed::Integers(array) => out.extend_from_slice(itoa::Buffer::new().format(array.value(row)).as_bytes()),
            Printed::Floats(array) => out.extend_from_slice(zmij::Buffer::new().format(array.value(row)).as_bytes()),
            Printed::Other(formatter) => {
                scratch.clear();
                formatter.value(row).write(scratch)?;
                out.extend_from_slice(scratch.as_bytes());
            }
        }
        if self.swaps_point {
            out[start..].iter_mut().filter(|byte| **byte == b'.').for_each(|point| *point = b',');
        }
        if self.always_quotes || (self.may_have_mark && style.has_mark(&out[start..])) {
            let value = out.split_off(start);
            style.quoted(&value, out);
        }
        Ok(())
    }
}

impl CsvEncoder<'_> {
    fn print(&self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        let cast = |((array, field), target): ((&ArrayRef, &std::sync::Arc<Field>), &DataType)| match array.data_type()
        {
            same if same == target => Ok(array.clone()),
            _ => engine_cast(array.clone(), target).map_err(|error| {
                Error::Invalid(format!("column '{}' cannot be written as text: {error}", field.name()))
            }),
        };
        let (style, fields) = (&self.style, batch.schema_ref().fields());
        let arrays = batch.columns().iter().zip(fields).zip(&self.written_as).map(cast).collect::<Result<Vec<_>>>()?;
        let printers = arrays.iter().map(|array| Printer::new(array, style)).collect::<Result<Vec<_>>>()?;
        // A row of nulls would look like a spreadsheet's blank row, but a number is as null with quotes as without.
        let quotable_null = fields.iter().position(|field| field.data_type().is_primitive());
        let mut scratch = String::new();
        for row in 0..batch.num_rows() {
            let start = out.len();
            for (place, printer) in printers.iter().enumerate() {
                if place > 0 {
                    out.push(style.separator);
                }
                printer.print(row, style, &mut scratch, out)?;
            }
            if let Some(place) = quotable_null.filter(|_| out.len() - start < printers.len()) {
                out.splice(start + place..start + place, [style.quote; 2]);
            }
            out.extend_from_slice(style.options.line_terminator.as_bytes());
        }
        Ok(())
    }
}

impl Encoder for CsvEncoder<'_> {
    type Piece = Vec<u8>;

    fn piece_rows(&self) -> usize {
        stress::size((256 << 10) / self.written_as.len().max(1), 7).max(1)
    }

    fn encode(&self, _number: usize, batches: &[RecordBatch]) -> Result<Vec<u8>> {
        let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
        let mut out = Vec::with_capacity(12 * rows * self.written_as.len());
        batches.iter().try_for_each(|batch| self.print(batch, &mut out))?;
        self.codec.compress(out).map_err(|cause| Error::OutOfMemory(cause.to_string()))
    }
}

impl Appender<Vec<u8>> for Draft {
    fn append(&mut self, piece: Vec<u8>) -> io::Result<()> {
        self.write_all(&piece)
    }

    fn finish(self) -> io::Result<Draft> {
        Ok(self)
    }
}
