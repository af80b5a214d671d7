//! Takes JSON apart a level at a time. Values stay as they are written, so no digit is lost before a type is chosen.

use std::borrow::Cow;
use std::fmt;

use serde_core::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::text::source::{Fault, Parsed, excerpt, split_line};

/// Visits up to `limit` lines that are not blank, and counts them.
pub(super) fn for_each_line<'a>(
    mut text: &'a str,
    limit: usize,
    mut visit: impl FnMut(&'a str) -> Parsed<()>,
) -> Parsed<usize> {
    let mut rows = 0;
    while rows < limit && !text.is_empty() {
        let (line, rest) = split_line(text);
        // Files that were joined end to end may each have brought a byte-order mark.
        let line = line.trim_start_matches('\u{feff}').trim_ascii();
        if line.starts_with('{') {
            visit(line)?;
            rows += 1;
        } else if !line.is_empty() {
            return Err(Fault::new(line, format!("each line must be one JSON object, but this is {}", excerpt(line))));
        }
        text = rest;
    }
    Ok(rows)
}

/// Visits the key and the value of each member of an object.
pub(super) fn for_each_member<'a>(object: &'a str, visit: impl FnMut(&str, &'a str) -> Parsed<()>) -> Parsed<()> {
    let (mut parser, mut fault) = (serde_json::Deserializer::from_str(object), None);
    let outcome = parser.deserialize_map(Members { visit, fault: &mut fault }).and_then(|()| parser.end());
    outcome.map_err(|error| fault.unwrap_or_else(|| malformed(object, &error)))
}

pub(super) fn items(array: &str) -> Parsed<impl Iterator<Item = &str>> {
    let items: Vec<&RawValue> = serde_json::from_str(array).map_err(|error| malformed(array, &error))?;
    Ok(items.into_iter().map(RawValue::get))
}

/// The text of a string, or any other value as it is written.
#[inline]
pub(super) fn unquoted(value: &str) -> Parsed<Cow<'_, str>> {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        None => Ok(value.into()),
        Some(text) if !text.bytes().fold(false, |escapes, byte| escapes | (byte == b'\\')) => Ok(text.into()),
        Some(_) => serde_json::from_str(value).map(Cow::Owned).map_err(|error| malformed(value, &error)),
    }
}

fn malformed(json: &str, error: &serde_json::Error) -> Box<Fault> {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let near = excerpt(&json[json.floor_char_boundary(error.column().saturating_sub(30))..]);
    Fault::new(json, format!("each line must be one JSON object, but this is not valid JSON: {cause}, in {near}"))
}

struct Members<'f, F> {
    visit: F,
    /// Where the visitor's error is left, as serde's own errors are only text.
    fault: &'f mut Option<Box<Fault>>,
}

impl<'a, F: FnMut(&str, &'a str) -> Parsed<()>> Visitor<'a> for Members<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((key, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            if let Err(fault) = unquoted(key.get()).and_then(|key| (self.visit)(&key, value.get())) {
                *self.fault = Some(fault);
                return Err(A::Error::custom("the visitor stopped"));
            }
        }
        Ok(())
    }
}

/// The names of an object's fields, in order.
#[derive(Default)]
pub(super) struct Names(pub indexmap::IndexSet<String, foldhash::fast::RandomState>);

impl Names {
    /// Objects mostly have their fields in one order, so the `expected` place is tried first.
    #[inline]
    pub fn find(&self, name: &str, expected: usize) -> Option<usize> {
        if self.0.get_index(expected).is_some_and(|known| known == name) {
            Some(expected)
        } else {
            self.0.get_index_of(name)
        }
    }
}
