//! Lists as keys. Each part of the items, at any depth, becomes a string of words with one for each item. The lengths of
//! inner lists are such parts too, so two lists are equal exactly when all their strings are.

use arrow_schema::DataType;
use twinarrow_column::{Column, Storage, child_types};
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Text, Type, V};

use super::Key;
use super::keys::comparable;
use crate::program::{Builder, Form, Lane, Vector};
use crate::selection::take;
use crate::{Projection, row};

pub fn holds_list(data_type: &DataType) -> bool {
    Storage::of(data_type).is_ok_and(Storage::is_list) || child_types(data_type).iter().any(holds_list)
}

/// Where the lists of a key are found once the groups are known.
pub enum ListKey {
    Input(usize),
    Computed(Box<Projection>),
}

impl ListKey {
    pub fn new(builder: &Builder, key: &Key) -> Self {
        match key.input(&builder.without_effects()) {
            Some(input) if key.moved.data_type == key.decoded.data_type => Self::Input(input),
            _ => Self::Computed(Projection::new(builder.without_effects(), vec![key.decoded.clone()]).into()),
        }
    }

    /// The key at some of the `rows` rows.
    pub fn at(&self, first_rows: &Column, inputs: &[Column], rows: usize) -> Result<Column> {
        let lists = match self {
            Self::Input(input) => vec![inputs[*input].clone()],
            Self::Computed(projection) => projection.run(inputs, rows, first_rows.device())?,
        };
        Ok(take(&lists, first_rows)?.remove(0))
    }
}

/// The strings for decoded lists, which are empty unless `present`.
pub fn strings(builder: &mut Builder, lists: &Vector, present: Lane) -> Vec<[Lane; 2]> {
    let inner = parts(builder, lists, present).1;
    let string = |words: Vector| {
        let [address, count] = builder.gather_items(words);
        [address, builder.map(row!(bytes_in), &[count])]
    };
    inner.into_iter().map(string).collect()
}

/// A decoded value's own words, and lists of words for what lies within it.
fn parts(builder: &mut Builder, value: &Vector, within: Lane) -> (Vec<Lane>, Vec<Vector>) {
    let present = builder.and(value.valid, within);
    let (mut own, mut inner) = (vec![present], Vec::new());
    match value.form {
        Form::Struct(_) => {
            for field in builder.fields(value.form).to_vec() {
                let field = builder.decode(field);
                let (words, lists) = parts(builder, &field, present);
                own.extend(words);
                inner.extend(lists);
            }
        }
        Form::List(len, _) => {
            let (len, position) = (builder.or_zero(present, len), builder.position());
            let item = builder.item(value.form, position);
            let item = builder.decode(item);
            let (words, lists) = parts(builder, &item, Lane::TRUE);
            let items: Vec<_> = words.into_iter().map(|lane| as_word(builder, lane)).chain(lists).collect();
            own.push(len);
            inner.extend(items.into_iter().map(|item| list(builder, len, position, item)));
        }
        Form::Text([address, len]) => {
            let (len, position) = (builder.or_zero(present, len), builder.position());
            let (count, word) =
                (builder.map(row!(words_in), &[len]), builder.map(row!(word_at), &[address, len, position]));
            let word = as_word(builder, word);
            own.push(len);
            inner.push(list(builder, count, position, word));
        }
        _ => own.extend(comparable(builder, value, present)),
    }
    (own, inner)
}

fn as_word(builder: &mut Builder, lane: Lane) -> Vector {
    let word = builder.widen(if lane.element == Type::Bool { lane } else { lane.reinterpret(lane.element.unsigned()) });
    Vector::plain(DataType::UInt64, word, Lane::TRUE)
}

fn list(builder: &mut Builder, len: Lane, position: Lane, item: Vector) -> Vector {
    let data_type = DataType::new_large_list(item.data_type.clone(), true);
    Vector { data_type, form: builder.list(len, position, item), valid: Lane::TRUE }
}

#[inline(always)]
fn bytes_in<M: Machine>(words: V<M, u64>) -> V<M, u64> {
    words * 8
}

#[inline(always)]
fn words_in<M: Machine>(bytes: V<M, u64>) -> V<M, u64> {
    (bytes + 7) >> 3
}

#[inline(always)]
fn word_at<M: Machine>(text: Text<M>, position: V<M, u64>) -> V<M, u64> {
    text.word(position * 8)
}
