//! What the functions of lists, structs and maps share.

pub(crate) mod cast;
pub(crate) mod hash;

use arrow_schema::{DataType, FieldRef};
use twinarrow_ir::{Machine, Text, V, Var, repeat, repeat_while};
use twinarrow_kernels::{Builder, Lane, Vector, row};

use crate::Operand;
use crate::call::{plain, result};

/// The item of any kind of list but a map.
pub(crate) fn item_field(data_type: &DataType) -> Option<&FieldRef> {
    use DataType as D;
    match data_type {
        D::List(item) | D::LargeList(item) | D::ListView(item) | D::LargeListView(item) => Some(item),
        D::FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}

/// The type of an undecoded argument, which for a dictionary's scalar is the dictionary's.
pub(crate) fn stored_type(operand: &Operand) -> &DataType {
    match operand {
        Operand::Rows(vector) => &vector.data_type,
        Operand::Literal(scalar) | Operand::Weak(scalar) => scalar.stored_type(),
    }
}

/// An undecoded argument as other functions get it.
pub(crate) fn decoded(builder: &mut Builder, operand: &Operand) -> Operand {
    match operand {
        Operand::Rows(vector) => Operand::Rows(builder.decode(vector.clone())),
        literal => literal.clone(),
    }
}

/// A list whose items are being looked at.
pub(crate) struct Opened {
    /// Zero where the list is null.
    pub len: Lane,
    pub position: Lane,
    /// As it is stored.
    pub item: Vector,
}

impl Opened {
    pub fn new(builder: &mut Builder, list: &Vector) -> Self {
        let position = builder.position();
        Self {
            len: builder.or_zero(list.valid, list.form.lanes()[0]),
            position,
            item: builder.item(list.form, position),
        }
    }

    /// Large lists, none of them null, with `item` in place of each item.
    pub fn with(&self, builder: &mut Builder, item: Vector) -> Vector {
        let data_type = DataType::new_large_list(item.data_type.clone(), true);
        result(data_type, builder.list(self.len, self.position, item))
    }

    /// Lists of 1 for the items where `condition` holds, and 0 for the others.
    pub fn marked(&self, builder: &mut Builder, condition: Lane) -> Vector {
        let one = builder.constant(1u8);
        let mark = builder.or_zero(condition, one);
        self.with(builder, plain(DataType::UInt8, mark))
    }
}

/// Which items of each row are [marked](Opened::marked). Finding them takes a pass of its own.
#[derive(Clone, Copy)]
pub(crate) struct Marks([Lane; 2]);

impl Marks {
    pub fn new(builder: &mut Builder, marked: Vector) -> Self {
        Self(builder.gather_items(marked))
    }

    /// How many there are, and whether there are any.
    pub fn count(self, builder: &mut Builder) -> [Lane; 2] {
        builder.apply(row!(count_marks), &self.0)
    }

    /// The position of the one that has `earlier` before it.
    pub fn position(self, builder: &mut Builder, earlier: Lane) -> Lane {
        builder.map(row!(find_mark), &[self.0[0], self.0[1], earlier])
    }
}

#[inline(always)]
fn count_marks<M: Machine>(marks: Text<M>) -> (V<M, u64>, V<M, bool>) {
    let count = Var::<M, u64>::new(0);
    repeat(0, marks.len(), 8, |at| count.set(count.get() + marks.word(at).count_ones().cast::<u64>()));
    (count.get(), count.get().ne(0))
}

#[inline(always)]
fn find_mark<M: Machine>(marks: Text<M>, earlier: V<M, u64>) -> V<M, u64> {
    let (at, left) = (Var::<M, u64>::new(0), Var::new(earlier));
    let in_word = || marks.word(at.get()).count_ones().cast::<u64>();
    repeat_while(
        || at.get().lt(marks.len()) & in_word().le(left.get()),
        || {
            left.set(left.get() - in_word());
            at.set(at.get() + 8);
        },
    );
    // The product's bytes are running counts. Those that are at most `left` come before the mark.
    const ONES: u64 = 0x0101_0101_0101_0101;
    let passed = (((left.get() & 7) * ONES) | (ONES << 7)) - marks.word(at.get()) * ONES;
    at.get() + (passed & (ONES << 7)).count_ones().cast::<u64>()
}
