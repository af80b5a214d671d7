//! A group's record in shared or device memory, changed only by relaxed atomics.

use twinarrow_ir::gpu::{self, Cell, Global, Shared, Val, Variable};
use twinarrow_ir::{Operand, Trace, V, repeat_while};

use crate::aggregate::layout::{Field, Layout};

/// Records in shared memory, stored word by word so that neighbours fall in different banks.
#[derive(Clone, Copy)]
pub struct SharedRecords {
    words: Shared<u32>,
    doubles: Option<Shared<u64>>,
    double_words: u32,
    len: u32,
    pub cells: u32,
}

impl SharedRecords {
    pub fn new(layout: &Layout, cells: u32) -> Self {
        let Layout { double_words, words, .. } = *layout;
        let doubles = (double_words > 0).then(|| Shared::new(double_words / 2 * cells));
        let len = (words - double_words).max(1) * cells;
        Self { words: Shared::new(len), doubles, double_words, len, cells }
    }

    /// Zeroes all records, and waits for the group.
    pub fn clear(self) {
        gpu::for_each_in_group(self.len, |index| self.words.at(index).store(0));
        if let Some(doubles) = self.doubles {
            gpu::for_each_in_group(self.double_words / 2 * self.cells, |index| doubles.at(index).store(0));
        }
        gpu::barrier();
    }

    /// The record in `slot`. Its sums have `2^replica_bits` copies, of which this takes `replica`, so that lanes with one
    /// key do not queue.
    pub fn record(self, slot: Val<u32>, replica_bits: Val<u32>, replica: Val<u32>) -> Record {
        let copy = (slot << replica_bits) + replica;
        Record::Shared { records: self, slot, copy }
    }

    fn word(self, at: Val<u32>, cell: Val<u32>) -> Cell<u32> {
        self.words.at((at - self.double_words) * self.cells + cell)
    }
}

#[derive(Clone, Copy)]
pub enum Record {
    Shared { records: SharedRecords, slot: Val<u32>, copy: Val<u32> },
    Global(Global<u32>),
}

impl Record {
    pub fn global(records: Global<u32>, layout: &Layout, index: Val<u32>) -> Self {
        Self::Global(records.skip(index.cast::<u64>() * u64::from(layout.words)))
    }

    /// A word that has no copies.
    pub fn word(self, at: u32) -> Cell<u32> {
        match self {
            Self::Shared { records, slot, .. } => records.word(V::lit(at), slot),
            Self::Global(words) => words.at(u64::from(at)),
        }
    }

    /// A word of a sum.
    pub fn limb(self, at: Val<u32>) -> Cell<u32> {
        match self {
            Self::Shared { records, copy, .. } => records.word(at, copy),
            Self::Global(words) => words.at(at.cast::<u64>()),
        }
    }

    /// A field that is one number.
    pub fn cell(self, field: Field) -> Number {
        match self {
            _ if field.len == 1 => Number::Single(self.word(field.at)),
            Self::Shared { records, slot, .. } => Number::Double(
                records.doubles.expect("the layout has a double").at(slot + field.at / 2 * records.cells),
            ),
            Self::Global(words) => Number::Double(words.cast().at(u64::from(field.at / 2))),
        }
    }

    /// Adds a number to a sum, starting at `limb`. Each digit is worth 2^32 times the one before, and has any sign.
    pub fn add(self, field: Field, limb: impl Operand<Trace, u32>, digits: &[Val<i64>]) {
        // A small negative number is one digit, and others that cancel against its carry.
        self.add_digits(field, limb.value(), digits, |digit| digit.ne(0));
    }

    /// [`add`](Self::add) for digits that are seldom zero. In shared memory, testing them costs more than adding them.
    pub fn add_dense(self, field: Field, limb: impl Operand<Trace, u32>, digits: &[Val<i64>]) {
        match self {
            Self::Shared { .. } => self.add_digits(field, limb.value(), digits, |_| V::lit(true)),
            Self::Global(_) => self.add(field, limb, digits),
        }
    }

    fn add_digits(self, field: Field, limb: Val<u32>, digits: &[Val<i64>], worth_adding: fn(Val<u32>) -> Val<bool>) {
        let add_digit = |at, digit: Val<i64>| {
            let low = digit.cast::<u32>();
            let old = worth_adding(low).choose(|| self.limb(at).atomic_add(low), || V::lit(0));
            ((old ^ (1 << 31)).cast::<i64>() + digit) >> 32
        };
        let first = limb + field.at;
        let carry =
            (0..).zip(digits).fold(V::lit(0), |carry, (step, &digit): (u32, _)| add_digit(first + step, digit + carry));
        carry.cast::<i32>().ne(0).then(|| {
            let (at, carry) = (Variable::new(first + digits.len() as u32), Variable::new(carry));
            repeat_while(
                || carry.get().ne(0) & at.get().lt(field.end()),
                || {
                    carry.set(add_digit(at.get(), carry.get()));
                    at.set(at.get() + 1);
                },
            );
        });
    }
}

/// A maximum or a row number, in one word or two.
#[derive(Clone, Copy)]
pub enum Number {
    Single(Cell<u32>),
    Double(Cell<u64>),
}

impl Number {
    pub fn load(self) -> Val<u64> {
        match self {
            Self::Single(cell) => cell.atomic_load().cast(),
            Self::Double(cell) => cell.atomic_load(),
        }
    }

    /// Whether it is at least `value`, which it could hold.
    pub fn reaches(self, value: Val<u64>) -> Val<bool> {
        match self {
            Self::Single(cell) => cell.atomic_load().ge(value.cast::<u32>()),
            Self::Double(cell) => cell.atomic_load().ge(value),
        }
    }

    /// Raises it to at least `value`, and calls `was_zero` in the one thread that found it so.
    pub fn raise_to(self, value: Val<u64>, was_zero: impl FnOnce()) {
        (!self.reaches(value)).then(|| self.fetch_max(value).eq(0).then(was_zero));
    }

    pub fn fetch_max(self, value: Val<u64>) -> Val<u64> {
        match self {
            Self::Single(cell) => cell.atomic_max(value.cast::<u32>()).cast(),
            Self::Double(cell) => cell.atomic_max(value),
        }
    }

    pub fn compare_exchange(self, expected: Val<u64>, new: Val<u64>) -> Val<u64> {
        match self {
            Self::Single(cell) => cell.compare_exchange(expected.cast::<u32>(), new.cast::<u32>()).cast(),
            Self::Double(cell) => cell.compare_exchange(expected, new),
        }
    }

    /// Sets it to `value` unless something else has, and returns what it then holds. Zero means unset.
    pub fn settle(self, value: Val<u64>) -> Val<u64> {
        let seen = self.load();
        seen.ne(0).choose(
            || seen,
            || {
                let seen = self.compare_exchange(V::lit(0), value);
                seen.eq(0).select(value, seen)
            },
        )
    }
}
