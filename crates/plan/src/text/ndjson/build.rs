//! From JSON values to arrays of any depth.

use std::sync::Arc;

use arrow_array::{ArrayRef, LargeListArray, ListArray, StructArray};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{DataType, Fields};
use twinarrow_device::Result;

use super::syntax::{Names, for_each_item, for_each_member, unquoted};
use crate::text::INFER_FROM_ALL;
use crate::text::source::{Fault, Parsed, excerpt};
use crate::text::values::{Reading, Values};

/// How the values at one place in the objects are read.
pub(super) struct Reader {
    reading: Reading,
    /// A struct's fields, or a list's item.
    children: Vec<Reader>,
    names: Names,
}

impl Reader {
    fn new(name: String, data_type: &DataType, is_inferred: bool) -> Result<Self> {
        let reading = Reading { name, data_type: data_type.clone(), is_inferred, decimal_comma: false };
        let children = match data_type {
            DataType::Struct(fields) => return Self::of_objects(reading, fields, |_| is_inferred),
            DataType::List(item) | DataType::LargeList(item) => {
                vec![Self::new(format!("{}[]", reading.name), item.data_type(), is_inferred)?]
            }
            _ => reading.check().map(|()| Vec::new())?,
        };
        Ok(Self { reading, children, names: Names::default() })
    }

    /// The reader of whole lines has no name.
    pub fn of_objects(reading: Reading, fields: &Fields, is_inferred: impl Fn(&str) -> bool) -> Result<Self> {
        let parent = if reading.name.is_empty() { String::new() } else { format!("{}.", reading.name) };
        let children = fields
            .iter()
            .map(|field| Self::new(format!("{parent}{}", field.name()), field.data_type(), is_inferred(field.name())));
        let names = Names(fields.iter().map(|field| field.name().clone()).collect());
        Ok(Self { reading, children: children.collect::<Result<_>>()?, names })
    }
}

/// The fields of some objects.
pub(super) struct Objects<'a> {
    reader: &'a Reader,
    /// `None` for a field that is not wanted.
    fields: Vec<Option<Builder<'a>>>,
    /// How many values each field has.
    lengths: Vec<usize>,
    rows: usize,
}

impl<'a> Objects<'a> {
    pub fn new(reader: &'a Reader, rows: usize, is_wanted: impl Fn(usize) -> bool) -> Self {
        let builder = |(place, child)| is_wanted(place).then(|| Builder::new(child, rows));
        let fields: Vec<_> = reader.children.iter().enumerate().map(builder).collect();
        Self { reader, lengths: vec![0; fields.len()], fields, rows: 0 }
    }

    pub fn push(&mut self, object: &'a str) -> Parsed<()> {
        let mut expected = 0;
        for_each_member(object, |name, value| {
            let Some(place) = self.reader.names.find(name, expected) else {
                // A declared schema chooses among the fields, but an inferred one must not lose any.
                let late =
                    || format!("the field {} was not in the rows inferred from; {INFER_FROM_ALL}", excerpt(name));
                return if self.reader.reading.is_inferred { Err(Fault::new(value, late())) } else { Ok(()) };
            };
            expected = place + 1;
            let Some(builder) = &mut self.fields[place] else { return Ok(()) };
            if self.lengths[place] > self.rows {
                return Err(Fault::new(value, format!("an object has the field {} twice", excerpt(name))));
            }
            self.lengths[place] += 1;
            builder.push(value)
        })?;
        self.end_row();
        Ok(())
    }

    /// The fields that the row did not have are null.
    fn end_row(&mut self) {
        self.rows += 1;
        for (field, length) in self.fields.iter_mut().zip(&mut self.lengths).filter(|(_, length)| **length < self.rows)
        {
            field.iter_mut().for_each(Builder::push_null);
            *length = self.rows;
        }
    }

    pub fn finish(self) -> Parsed<Vec<ArrayRef>> {
        self.fields.into_iter().flatten().map(Builder::finish).collect()
    }
}

enum Builder<'a> {
    Scalars(Values<'a>),
    Lists { reading: &'a Reading, items: Box<Builder<'a>>, lengths: Vec<usize>, nulls: NullBufferBuilder },
    Structs(Objects<'a>, NullBufferBuilder),
}

impl<'a> Builder<'a> {
    fn new(reader: &'a Reader, rows: usize) -> Self {
        let (reading, nulls) = (&reader.reading, NullBufferBuilder::new(rows));
        match reading.data_type {
            DataType::Struct(_) => Self::Structs(Objects::new(reader, rows, |_| true), nulls),
            DataType::List(_) | DataType::LargeList(_) => {
                let items = Box::new(Self::new(&reader.children[0], rows));
                Self::Lists { reading, items, lengths: Vec::with_capacity(rows), nulls }
            }
            _ => Self::Scalars(Values::new(reading, rows)),
        }
    }

    fn push(&mut self, value: &'a str) -> Parsed<()> {
        match (&mut *self, value.as_bytes()[0]) {
            (_, b'n') => self.push_null(),
            (Self::Scalars(values), first) => {
                let reading = values.reading;
                let is_out_of_place = first == b'"' && reading.is_inferred && reading.data_type != DataType::Utf8;
                if is_out_of_place || values.push(&unquoted(value)?, value).is_none() {
                    return Err(reading.misfit(value));
                }
            }
            (Self::Lists { items: builder, lengths, nulls, .. }, b'[') => {
                let mut length = 0;
                for_each_item(value, |item| builder.push(item).map(|()| length += 1))?;
                lengths.push(length);
                nulls.append_non_null();
            }
            (Self::Structs(objects, nulls), b'{') => {
                objects.push(value)?;
                nulls.append_non_null();
            }
            (Self::Lists { reading, .. }, _) => return Err(reading.misfit(value)),
            (Self::Structs(objects, _), _) => return Err(objects.reader.reading.misfit(value)),
        }
        Ok(())
    }

    fn push_null(&mut self) {
        match self {
            Self::Scalars(values) => values.push_null(),
            Self::Lists { lengths, nulls, .. } => {
                lengths.push(0);
                nulls.append_null();
            }
            Self::Structs(objects, nulls) => {
                objects.end_row();
                nulls.append_null();
            }
        }
    }

    fn finish(self) -> Parsed<ArrayRef> {
        Ok(match self {
            Self::Scalars(values) => values.finish()?,
            Self::Lists { reading, items, lengths, mut nulls } => match (&reading.data_type, items.finish()?) {
                (DataType::List(item), items) => {
                    Arc::new(ListArray::new(item.clone(), OffsetBuffer::from_lengths(lengths), items, nulls.finish()))
                }
                (DataType::LargeList(item), items) => Arc::new(LargeListArray::new(
                    item.clone(),
                    OffsetBuffer::from_lengths(lengths),
                    items,
                    nulls.finish(),
                )),
                _ => unreachable!("the builder was chosen by the type"),
            },
            Self::Structs(objects, mut nulls) => {
                let (DataType::Struct(fields), rows) = (&objects.reader.reading.data_type, objects.rows) else {
                    unreachable!("the builder was chosen by the type")
                };
                let structs = StructArray::try_new_with_length(fields.clone(), objects.finish()?, nulls.finish(), rows);
                Arc::new(structs.expect("each field is nullable, and has a value for each row"))
            }
        })
    }
}
