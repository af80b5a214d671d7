//! Takes nested outputs apart into flat ones, and puts the stored columns together again.

use std::vec;

use arrow_schema::DataType;
use twinarrow_column::{Bitmap, Chunk, Column, Storage, value_type};
use twinarrow_device::{Device, Result};
use twinarrow_ir::Type;

use super::items::ItemPass;
use crate::program::{Builder, Form, Lane, Vector};
use crate::selection::encode;

/// How to make one output from the flat columns of a pass.
pub(super) enum Assembly {
    /// It is the next column.
    Flat,
    /// It is an input, or the descendant of one that these child numbers lead to.
    Shared(usize, Vec<usize>),
    /// It has the values of such a descendant, and the next column is its validity.
    Masked(usize, Vec<usize>),
    /// It is a dictionary of this type, and these are its decoded values.
    Encoded(DataType, Box<Assembly>),
    /// The next column is its validity, if it is nullable.
    Nested { data_type: DataType, nullable: bool, inside: Inside },
}

pub(super) enum Inside {
    Fields(Vec<Assembly>),
    Items(Box<ItemPass>),
}

/// One run's columns.
pub(super) struct Parts<'a> {
    pub inputs: &'a [Column],
    pub flat: vec::IntoIter<Column>,
    pub len: usize,
    pub device: Device,
}

impl Parts<'_> {
    pub fn next(&mut self) -> Column {
        self.flat.next().expect("each flat output was stored")
    }

    fn descendant(&self, input: usize, path: &[usize]) -> &Column {
        path.iter().fold(&self.inputs[input], |column, &child| &column.children()[child])
    }
}

impl Assembly {
    /// Adds the `flat` outputs that `vector` needs.
    pub fn new(builder: &mut Builder, vector: Vector, flat: &mut Vec<Vector>) -> Self {
        // Callers count on a flat input that they store having one chunk.
        match builder.origin(&vector) {
            Some((input, path)) if !path.is_empty() => Self::Shared(input, path),
            _ if let Some((input, path)) = builder.origin_of_values(&vector).filter(|_| vector.valid != Lane::TRUE) => {
                flat.push(Vector::plain(DataType::Boolean, vector.valid, Lane::TRUE));
                Self::Masked(input, path)
            }
            _ => Self::stored(builder, vector, flat),
        }
    }

    fn field(builder: &mut Builder, vector: Vector, flat: &mut Vec<Vector>) -> Self {
        match builder.origin(&vector) {
            Some((input, path)) => Self::Shared(input, path),
            None => Self::stored(builder, vector, flat),
        }
    }

    fn stored(builder: &mut Builder, vector: Vector, flat: &mut Vec<Vector>) -> Self {
        if let Some(data_type) = value_type(&vector.data_type).filter(|_| !matches!(vector.form, Form::Code(..))) {
            let values = Self::stored(builder, Vector { data_type: data_type.clone(), ..vector }, flat);
            return Self::Encoded(vector.data_type, Box::new(values));
        }
        if !vector.form.is_nested() {
            flat.push(vector);
            return Self::Flat;
        }
        let nullable = vector.valid != Lane::TRUE;
        flat.extend(nullable.then(|| Vector::plain(DataType::Boolean, vector.valid, Lane::TRUE)));
        let inside = if let Form::Struct(_) = vector.form {
            let fields = builder.fields(vector.form).to_vec();
            Inside::Fields(fields.into_iter().map(|field| Self::field(builder, field, flat)).collect())
        } else {
            Inside::Items(Box::new(ItemPass::new(builder, &vector, flat)))
        };
        Self::Nested { data_type: vector.data_type, nullable, inside }
    }

    pub fn run(&self, parts: &mut Parts) -> Result<Column> {
        let (data_type, nullable, inside) = match self {
            Self::Flat => return Ok(parts.next()),
            Self::Encoded(data_type, values) => return encode(&values.run(parts)?, data_type),
            Self::Shared(input, path) => return Ok(parts.descendant(*input, path).clone()),
            Self::Masked(input, path) => {
                let validity = parts.next();
                return Ok(masked(parts.descendant(*input, path), &validity));
            }
            Self::Nested { data_type, nullable, inside } => (data_type, *nullable, inside),
        };
        let validity = nullable.then(|| Bitmap::from(parts.next().chunks()[0].values.clone()));
        let (storage, values, children) = match inside {
            Inside::Fields(fields) => {
                let fields = fields.iter().map(|field| field.run(parts)).collect::<Result<_>>()?;
                (Storage::Fields, parts.device.allocate(0)?, fields)
            }
            Inside::Items(pass) => {
                let (offsets, items) = pass.run(parts)?;
                match Storage::of(data_type)? {
                    strided @ Storage::Strided(_) => (strided, parts.device.allocate(0)?, vec![items]),
                    _ => (Storage::Lists(Type::I64), offsets, vec![items]),
                }
            }
        };
        Ok(Column::new(data_type.clone(), storage, [Chunk { validity, ..Chunk::new(parts.len, values) }], children))
    }
}

/// A flat column, with the bits of a stored boolean one as its validity.
fn masked(values: &Column, validity: &Column) -> Column {
    let (buffer, mut row) = (&validity.chunks()[0].values, 0);
    let chunks = values.chunks().iter().map(|chunk| {
        let validity = Some(Bitmap { buffer: buffer.clone(), offset: row, zeros: None });
        row += chunk.len;
        Chunk { validity, ..chunk.clone() }
    });
    Column::new(values.data_type().clone(), values.storage(), chunks, None)
}
