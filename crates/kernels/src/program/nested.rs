//! Structs and lists in a program.
//!
//! A struct is a vector for each field. A list is a length, and its item as a function of a *position*: a lane that
//! no step defines. Taking one item puts a real lane in its place, and a projection that stores the list runs the
//! item's steps in a second pass, over the items. So slicing, casting or choosing between lists copies nothing.

use foldhash::HashMap;
use twinarrow_ir::Type;

use super::{Builder, Form, Instruction, Lane, Lanes, Vector};

/// Names a struct's fields or a list's items, which their [`Builder`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Nested(usize);

/// The inside of a list.
#[derive(Clone, PartialEq)]
pub(crate) struct Items {
    pub position: Lane,
    pub item: Vector,
    /// Whether the item is straight from a function of [`Pieces`](super::Pieces).
    pub are_pieces: bool,
}

/// The insides of a program's structs and lists.
#[derive(Clone, Default)]
pub(super) struct Insides {
    fields: Vec<Vec<Vector>>,
    items: Vec<Items>,
}

/// Lanes, by id, and what takes their place.
pub(crate) type Replacements = HashMap<u32, Lane>;

impl Builder {
    /// The struct of these fields, which have the types that the struct's own type states.
    ///
    /// ```
    /// use arrow_schema::{DataType, Field};
    /// use twinarrow_kernels::{Builder, Lane, Vector};
    ///
    /// let mut builder = Builder::new([]);
    /// let lanes = [builder.constant(2024i64), builder.constant(2i64)];
    /// let form = builder.structure(lanes.map(|lane| Vector::plain(DataType::Int64, lane, Lane::TRUE)));
    /// let fields = ["year", "month"].map(|name| Field::new(name, DataType::Int64, true));
    /// let date = Vector { data_type: DataType::Struct(fields.into_iter().collect()), form, valid: Lane::TRUE };
    /// ```
    pub fn structure(&mut self, fields: impl IntoIterator<Item = Vector>) -> Form {
        self.insides.fields.push(fields.into_iter().collect());
        Form::Struct(Nested(self.insides.fields.len() - 1))
    }

    /// A struct's fields, which are junk where the struct is null. They are not [decoded](Self::decode).
    pub fn fields(&self, form: Form) -> &[Vector] {
        let Form::Struct(Nested(index)) = form else { panic!("{form:?} is no struct") };
        &self.insides.fields[index]
    }

    /// A `u64` that stands for the place of an item in a [`list`](Self::list). Nothing else may depend on it.
    pub fn position(&mut self) -> Lane {
        self.fresh(Type::U64)
    }

    /// Lists of `len` items, a `u64`. The item must be total, since it is also computed at positions past the end.
    ///
    /// ```
    /// use arrow_schema::DataType;
    /// use twinarrow_kernels::{Builder, Lane, Vector};
    ///
    /// let mut builder = Builder::new([]);
    /// let (len, position) = (builder.row(), builder.position());
    /// let form = builder.list(len, position, Vector::plain(DataType::UInt64, position, Lane::TRUE));
    /// // [], [0], [0, 1], ...
    /// let ranges = Vector { data_type: DataType::new_list(DataType::UInt64, true), form, valid: Lane::TRUE };
    /// ```
    pub fn list(&mut self, len: Lane, position: Lane, item: Vector) -> Form {
        self.list_of(len, Items { position, item, are_pieces: false })
    }

    pub(super) fn list_of(&mut self, len: Lane, items: Items) -> Form {
        assert_eq!(len.element, Type::U64, "a length is a u64");
        self.insides.items.push(items);
        Form::List(len, Nested(self.insides.items.len() - 1))
    }

    pub(crate) fn items(&self, form: Form) -> &Items {
        let Form::List(_, Nested(index)) = form else { panic!("{form:?} is no list") };
        &self.insides.items[index]
    }

    /// Each list's item at `position`, which is junk past the end. It is not [decoded](Self::decode).
    pub fn item(&mut self, list: Form, position: Lane) -> Vector {
        let items = self.items(list).clone();
        self.substitute(&items.item, Replacements::from_iter([(items.position.id, position)]))
    }

    /// [`select`](Self::select) for two values of one type, nested or not.
    pub fn select_form(&mut self, condition: Lane, then: Form, otherwise: Form) -> Form {
        match (then, otherwise) {
            (Form::Struct(_), _) => {
                let pairs: Vec<_> = self.fields(then).iter().cloned().zip(self.fields(otherwise).to_vec()).collect();
                let fields: Vec<_> = pairs.into_iter().map(|(a, b)| self.select_vector(condition, a, b)).collect();
                self.structure(fields)
            }
            (Form::List(a, _), Form::List(b, _)) => {
                let (len, position) = (self.select(condition, a, b), self.position());
                let [a, b] = [then, otherwise].map(|list| self.item(list, position));
                let item = self.select_vector(condition, a, b);
                self.list(len, position, item)
            }
            _ => {
                let mut others = otherwise.lanes().into_iter();
                then.map(|lane| self.select(condition, lane, others.next().expect("one type has one form")))
            }
        }
    }

    /// [`select_form`](Self::select_form) for vectors as they are stored, with their validity.
    pub fn select_vector(&mut self, condition: Lane, then: Vector, otherwise: Vector) -> Vector {
        let data_type = then.data_type.clone();
        let [then, otherwise] = match (then.form, otherwise.form) {
            (Form::Code(_, a), Form::Code(_, b)) if a == b => [then, otherwise],
            _ => [then, otherwise].map(|arm| self.decode(arm)),
        };
        let form = self.select_form(condition, then.form, otherwise.form);
        Vector { data_type, form, valid: self.select(condition, then.valid, otherwise.valid) }
    }

    /// Every lane of a vector, at any depth.
    pub(crate) fn deep_lanes(&self, vector: &Vector) -> Lanes {
        let inner = match vector.form {
            Form::Struct(_) => self.fields(vector.form),
            Form::List(..) => std::slice::from_ref(&self.items(vector.form).item),
            _ => &[],
        };
        let own = vector.form.lanes().into_iter().chain([vector.valid]);
        own.chain(inner.iter().flat_map(|vector| self.deep_lanes(vector))).collect()
    }

    /// The same vector, computed from other lanes.
    pub(crate) fn substitute(&mut self, vector: &Vector, mut replacements: Replacements) -> Vector {
        for Instruction { step, results } in self.behind(self.deep_lanes(vector)) {
            let changed = step.with_operands(|lane| replaced(&replacements, lane));
            if changed != step {
                let types: Vec<Type> = results.iter().map(|lane| lane.element).collect();
                for (old, new) in results.iter().zip(self.push(changed, &types)) {
                    replacements.entry(old.id).or_insert(new);
                }
            }
        }
        self.with_lanes(vector, &replacements)
    }

    fn with_lanes(&mut self, vector: &Vector, replacements: &Replacements) -> Vector {
        let form = match vector.form {
            Form::Struct(_) => {
                let mut fields = self.fields(vector.form).to_vec();
                fields.iter_mut().for_each(|field| *field = self.with_lanes(field, replacements));
                self.structure(fields)
            }
            Form::List(len, _) => {
                let items = self.items(vector.form).clone();
                let item = self.with_lanes(&items.item, replacements);
                self.list_of(replaced(replacements, len), Items { item, ..items })
            }
            form => form.map(|lane| replaced(replacements, lane)),
        };
        Vector { data_type: vector.data_type.clone(), form, valid: replaced(replacements, vector.valid) }
    }
}

fn replaced(replacements: &Replacements, lane: Lane) -> Lane {
    replacements.get(&lane.id).map_or(lane, |new| new.reinterpret(lane.element))
}
