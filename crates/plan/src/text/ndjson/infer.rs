//! What JSON values show of their type.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields};

use super::syntax::{Names, for_each_item, for_each_member};
use crate::text::evidence::Evidence;
use crate::text::source::{Fault, Parsed};

const DEEPEST: usize = 32;
const MOST_FIELDS: usize = 10_000;

/// All that was seen at one place in the objects.
#[derive(Default)]
pub(super) struct Shape {
    scalars: Evidence,
    items: Option<Box<Shape>>,
    object: Option<Object>,
}

#[derive(Default)]
pub(super) struct Object {
    /// In order of first appearance.
    names: Names,
    fields: Vec<Shape>,
}

impl Object {
    /// Takes in an object at some depth. The values of the fields that `is_declared` are not looked into.
    pub fn add(&mut self, object: &str, depth: usize, is_declared: &dyn Fn(&str) -> bool) -> Parsed<()> {
        let mut expected = 0;
        for_each_member(object, |name, value| {
            let place = self.place(name, expected);
            expected = place + 1;
            if place >= MOST_FIELDS {
                return Err(beyond_limits(value, &format!("the objects have over {MOST_FIELDS} fields")));
            }
            if is_declared(name) { Ok(()) } else { self.fields[place].add(value, depth + 1) }
        })
    }

    fn place(&mut self, name: &str, expected: usize) -> usize {
        self.names.find(name, expected).unwrap_or_else(|| {
            self.fields.push(Shape::default());
            self.names.0.insert_full(name.to_owned()).0
        })
    }

    pub fn merge(&mut self, other: Self) {
        for (expected, (name, shape)) in other.names.0.iter().zip(other.fields).enumerate() {
            let place = self.place(name, expected);
            self.fields[place].merge(shape);
        }
    }

    pub fn fields(&self) -> Fields {
        self.names.0.iter().zip(&self.fields).map(|(name, shape)| Field::new(name, shape.data_type(), true)).collect()
    }
}

impl Shape {
    fn add(&mut self, value: &str, depth: usize) -> Parsed<()> {
        match value.as_bytes()[0] {
            b'[' | b'{' if depth > DEEPEST => {
                return Err(beyond_limits(value, &format!("the values are nested over {DEEPEST} deep")));
            }
            b'[' => {
                let shape = self.items.get_or_insert_default();
                for_each_item(value, |item| shape.add(item, depth + 1))?;
            }
            b'{' => self.object.get_or_insert_default().add(value, depth, &|_| false)?,
            b'"' => self.scalars |= Evidence::TEXT,
            b'n' => {}
            _ => self.scalars |= Evidence::of(value),
        }
        Ok(())
    }

    fn merge(&mut self, other: Self) {
        self.scalars |= other.scalars;
        if let Some(items) = other.items {
            self.items.get_or_insert_default().merge(*items);
        }
        if let Some(object) = other.object {
            self.object.get_or_insert_default().merge(object);
        }
    }

    /// Values of mixed kinds are kept as text.
    fn data_type(&self) -> DataType {
        match (self.scalars, &self.items, &self.object) {
            (Evidence::NONE, None, None) => DataType::Null,
            (Evidence::NONE, Some(items), None) => {
                DataType::List(Arc::new(Field::new_list_field(items.data_type(), true)))
            }
            (Evidence::NONE, None, Some(object)) => DataType::Struct(object.fields()),
            (scalars, None, None) => scalars.data_type(false, false),
            _ => DataType::Utf8,
        }
    }
}

fn beyond_limits(place: &str, cause: &str) -> Box<Fault> {
    Fault::new(place, format!("{cause}; pass schema, or read the column as a string with schema_overrides"))
}

/// Whether some part of a type had no value to show it.
pub(super) fn is_undecided(data_type: &DataType) -> bool {
    match data_type {
        DataType::List(item) => is_undecided(item.data_type()),
        DataType::Struct(fields) => fields.is_empty() || fields.iter().any(|field| is_undecided(field.data_type())),
        other => other.is_null(),
    }
}
