//! Reads a program's input columns.

use arrow_schema::DataType;
use twinarrow_column::{Column, NARROW_DIGITS, Storage};
use twinarrow_device::Error;
use twinarrow_ir::{Machine, Type, V, Wide};

use super::{Builder, Check, Form, Lane, Lanes, Part, Step, Vector};
use crate::row;

/// All that a program knows of an input. Its length, offset and chunks are left to run time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Shape {
    pub data_type: DataType,
    pub storage: Storage,
    /// Whether validity is read. A column that has none still fits a nullable shape.
    pub nullable: bool,
    pub dictionary: Option<Box<Shape>>,
}

impl From<&Column> for Shape {
    fn from(column: &Column) -> Self {
        Self {
            data_type: column.data_type().clone(),
            storage: column.storage(),
            nullable: column.is_nullable(),
            dictionary: column.dictionary().map(|values| Box::new(values.into())),
        }
    }
}

/// A column that a program reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// An input, by position.
    Input(usize),
    /// The dictionary of an input.
    Dictionary(usize),
    /// A constant from [`Builder::table`].
    Table(usize),
}

impl Builder {
    /// The shapes of the inputs.
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    fn shape(&self, source: Source) -> Shape {
        match source {
            Source::Input(index) => self.shapes[index].clone(),
            Source::Dictionary(index) => *self.shapes[index].dictionary.clone().expect("only dictionaries have codes"),
            Source::Table(index) => (&self.tables[index]).into(),
        }
    }

    /// The number of rows in a source, a `u64`.
    pub fn length(&mut self, source: Source) -> Lane {
        self.push(Step::Length(source), &[Type::U64])[0]
    }

    /// Where the values of a one-chunk source start, a `u64`.
    pub fn address(&mut self, source: Source) -> Lane {
        self.push(Step::Address(source), &[Type::U64])[0]
    }

    fn load(&mut self, source: Source, part: Part, index: Option<Lane>) -> Lanes {
        assert!(index.is_none_or(|index| index.element == Type::U64), "an index is a u64");
        let types: &[Type] = match part {
            Part::Validity | Part::Stored(Storage::Bits) => &[Type::Bool],
            Part::Stored(Storage::Fixed(element)) => &[element],
            Part::Stored(_) | Part::Half(_) | Part::Text(_) => &[Type::U64; 2],
        };
        self.push(Step::Load { source, part, index }, types)
    }

    fn load_pair(&mut self, source: Source, part: Part, index: Option<Lane>) -> [Lane; 2] {
        let lanes = self.load(source, part, index);
        [lanes[0], lanes[1]]
    }

    /// A source's values as they are stored, for an output that only moves them.
    ///
    /// With an `index`, each row reads the row that it names, and zeros past the end.
    pub fn moved(&mut self, source: Source, index: Option<Lane>) -> Vector {
        let Shape { data_type, storage, nullable, dictionary } = self.shape(source);
        let valid = if nullable { self.load(source, Part::Validity, index)[0] } else { Lane::TRUE };
        let stored = Part::Stored(storage);
        let form = match storage {
            Storage::Fixed(_) if dictionary.is_some() => Form::Code(self.load(source, stored, index)[0], source),
            Storage::Bits | Storage::Fixed(_) => Form::Plain(self.load(source, stored, index)[0]),
            Storage::Wide => Form::Wide(self.load_pair(source, stored, index)),
            Storage::Quad => {
                let [[a, b], [c, d]] = [0, 1].map(|half| self.load_pair(source, Part::Half(half), index));
                Form::Quad([a, b, c, d])
            }
            Storage::Offsets(_) | Storage::Bytes(_) => Form::Text(self.load_pair(source, Part::Text(storage), index)),
            Storage::Views => Form::View(self.load_pair(source, stored, index), source),
        };
        Vector { data_type, form, valid }
    }

    /// A source's values for computing on: [`Form::Plain`], [`Form::Wide`] or [`Form::Text`], decided by the type
    /// alone. A dictionary gives its values, with their type. `index` is as for [`moved`](Self::moved).
    pub fn decoded(&mut self, source: Source, index: Option<Lane>) -> Vector {
        let vector = self.moved(source, index);
        match (vector.form, source) {
            (Form::Code(code, _), Source::Input(input)) => {
                let code = self.widen(code).reinterpret(Type::U64);
                let values = self.decoded_where(Source::Dictionary(input), Some(code), vector.valid);
                Vector { valid: self.and(values.valid, vector.valid), ..values }
            }
            _ => self.decoded_where(source, index, Lane::TRUE),
        }
    }

    fn decoded_where(&mut self, source: Source, index: Option<Lane>, wanted: Lane) -> Vector {
        let vector = self.moved(source, index);
        let form = match (vector.form, &vector.data_type) {
            (Form::View(..), _) => {
                let [address, len] = self.load_pair(source, Part::Text(Storage::Views), index);
                // A null view may point anywhere.
                Form::Text([address, self.or_zero(vector.valid, len)])
            }
            (Form::Wide([low, high]), DataType::Decimal128(..=NARROW_DIGITS, _)) => {
                let lost = self.map(row!(exceeds_word), &[low, high]);
                let read = self.and(vector.valid, wanted);
                let lost = self.and(lost, read);
                self.check(lost, Check::new(Error::Invalid, format!("a {} has too many digits", vector.data_type)));
                Form::Plain(low.reinterpret(Type::I64))
            }
            (form, _) => form,
        };
        Vector { form, ..vector }
    }
}

#[inline(always)]
fn exceeds_word<M: Machine>(value: Wide<M>) -> V<M, bool> {
    !value.fits_i64()
}
