//! How a group's keys are put together again from the lanes that it keeps.

use arrow_schema::DataType;

use super::Key;
use super::keys::{Leaf, own_text};
use super::list_keys::holds_list;
use super::plan::ROW;
use crate::program::{Builder, Form, Lane, Vector};

/// Where a lane of a key is found.
#[derive(Clone, Copy)]
pub struct Kept {
    /// A key word or, if that has lost some of its bits, the lane itself at the group's first row.
    pub pick: Lane,
    pub shift: u32,
}

/// A key as it is returned.
pub struct Shown {
    pub data_type: DataType,
    /// Absent if it has no nulls.
    pub valid: Option<Kept>,
    pub inside: Inside,
}

pub enum Inside {
    /// One for each lane of the form.
    Lanes(Form, Vec<Kept>),
    Fields(Vec<Shown>),
    /// It holds a list, which no lanes can keep, and is fetched afterwards by the number of this row.
    FirstRow,
}

impl Shown {
    /// `leaves` are those that were packed for this key, and for the keys after it.
    pub fn new(builder: &mut Builder, key: Key, leaves: &mut impl Iterator<Item = Leaf>) -> Self {
        let leaf = leaves.next().expect("each key and field has a leaf");
        let itself = |pick| Kept { pick, shift: 0 };
        if let Form::Code(code, _) = key.moved.form {
            // Several codes may stand for one value.
            let Vector { data_type, form, valid } = key.moved;
            let valid = (valid != Lane::TRUE).then(|| itself(valid));
            leaves.take(leaf.descendants).for_each(drop);
            return Self { data_type, valid, inside: Inside::Lanes(form, vec![itself(code)]) };
        }
        let Vector { data_type, form, .. } = key.decoded;
        if holds_list(&data_type) {
            leaves.take(leaf.descendants).for_each(drop);
            return Self { data_type, valid: None, inside: Inside::FirstRow };
        }
        let inside = match form {
            Form::Struct(_) => {
                let fields = builder.fields(form).to_vec();
                let field = |field: Vector| {
                    let decoded = Vector { data_type: field.data_type.clone(), ..builder.decode(field) };
                    Self::new(builder, Key { moved: decoded.clone(), decoded }, leaves)
                };
                Inside::Fields(fields.into_iter().map(field).collect())
            }
            Form::Text(text) => Inside::Lanes(form, own_text(builder, text, leaf.present).map(itself).into()),
            _ if leaf.is_float => Inside::Lanes(form, form.lanes().into_iter().map(itself).collect()),
            _ => Inside::Lanes(form, leaf.lanes),
        };
        Self { data_type, valid: leaf.valid, inside }
    }

    /// The lanes that it needs.
    pub fn picks(&self) -> Vec<Lane> {
        let inner = match &self.inside {
            Inside::Lanes(_, kept) => kept.iter().map(|kept| kept.pick).collect(),
            Inside::Fields(fields) => fields.iter().flat_map(Self::picks).collect(),
            Inside::FirstRow => vec![ROW],
        };
        inner.into_iter().chain(self.valid.map(|kept| kept.pick)).collect()
    }
}
