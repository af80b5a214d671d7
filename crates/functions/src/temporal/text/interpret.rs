//! Matches text against any [`Pattern`], a step at a time, from a table.

use twinarrow_device::Result;
use twinarrow_ir::{Machine, Slice, Text, V, Var, repeat, repeat_while};
use twinarrow_kernels::{Builder, Lane, row};

use super::pattern::{Names, Pattern, Step};
use super::{MERIDIEMS, MONTHS, WEEKDAYS};
use crate::temporal::transitions::{word, words};

const BYTE: u32 = 0;
const NAME: u32 = 1;
const EPOCH: u32 = 2;
const UNKNOWN: u32 = 3;
/// This operation and those after it first skip white space.
const NUMBER: u32 = 4;
const SPACE: u32 = 5;
const OFFSET: u32 = 6;
const WORD: u32 = 7;

/// The table starts with two words for each name: its first three letters, and the rest.
const FIRST_STEP: u64 = 2 * (MONTHS.len() + WEEKDAYS.len() + MERIDIEMS.len()) as u64;

/// `if`, with its arm inlined. One arm left as a call would keep every variable of a row in memory.
macro_rules! when {
    ($condition:expr, $arm:expr) => {
        $condition.then(
            #[inline(always)]
            || $arm,
        )
    };
}

/// What the steps have read.
pub(super) struct Matched {
    /// The [bytes of the fields](super::pattern::Field::bytes).
    pub words: [Lane; 2],
    /// The offset or the time since the epoch, in seconds.
    pub seconds: Lane,
    pub failed: Lane,
}

/// Matches the rows that are `wanted`. The others have zeros, and do not fail.
pub(super) fn matched(builder: &mut Builder, pattern: &Pattern, text: [Lane; 2], wanted: Lane) -> Result<Matched> {
    let names = MONTHS.iter().chain(&WEEKDAYS).chain(&MERIDIEMS).flat_map(|name| {
        let name = name.to_lowercase();
        let (short, rest) = name.as_bytes().split_at(name.len().min(3));
        [word(short), word(rest)]
    });
    let table = builder.table(words(names.chain(pattern.0.iter().map(encode)))?);
    let arguments = [&text[..], &builder.slice(table), &[wanted]].concat();
    let [civil, others, seconds, failed] = builder.apply(row!(interpret), &arguments);
    Ok(Matched { words: [civil, others], seconds, failed })
}

/// A byte each for the operation, the first bit of its field, its operand and its least value, and then its greatest.
fn encode(step: &Step) -> u64 {
    let (operation, field, operand, least, greatest) = match *step {
        Step::Byte(byte) => (BYTE, 0, byte, 0, 0),
        Step::Space(_) => (SPACE, 0, 0, 0, 0),
        Step::Number(field, least, greatest) => (NUMBER, field.bytes().start, greatest.ilog10() as u8, least, greatest),
        Step::Name(field, Names::Months) => (NAME, field.bytes().start, 0, 1, 12),
        Step::Name(field, Names::Weekdays) => (NAME, field.bytes().start, MONTHS.len() as u8, 0, 6),
        Step::Name(field, Names::Meridiems) => (NAME, field.bytes().start, (MONTHS.len() + WEEKDAYS.len()) as u8, 0, 1),
        Step::Offset => (OFFSET, 0, 0, 0, 0),
        Step::Word => (WORD, 0, 0, 0, 0),
        Step::SecondsSinceEpoch => (EPOCH, 0, 0, 0, 0),
        Step::Unknown => (UNKNOWN, 0, 0, 0, 0),
    };
    word(&[operation as u8, 8 * field, operand, least as u8]) | u64::from(greatest) << 32
}

/// A text, and how much of it has been read. Zeros follow its end, and a match that reads them fails at last.
struct Cursor<M: Machine> {
    text: Text<M>,
    at: Var<M, u64>,
    failed: Var<M, bool>,
}

#[inline(always)]
fn is_space<M: Machine>(byte: V<M, u32>) -> V<M, bool> {
    byte.eq(u32::from(b' ')) | (byte - u32::from(b'\t')).lt(5)
}

/// Ones in the bytes of a word that come before its padding, and how many those are.
#[inline(always)]
fn extent<M: Machine>(word: V<M, u64>) -> (V<M, u64>, V<M, u64>) {
    let len = (V::lit(71) - word.leading_zeros()) >> 3;
    ((V::lit(1) << (len * 8)) - 1, len.cast())
}

impl<M: Machine> Cursor<M> {
    #[inline(always)]
    fn peek(&self) -> V<M, u32> {
        self.text.byte(self.at.get()).cast()
    }

    #[inline(always)]
    fn digit(&self) -> V<M, u32> {
        self.peek() - u32::from(b'0')
    }

    #[inline(always)]
    fn advance(&self) {
        self.at.set(self.at.get() + 1);
    }

    #[inline(always)]
    fn require(&self, condition: V<M, bool>) {
        self.failed.set(self.failed.get() | !condition);
    }

    /// Reads `byte` if it is next.
    #[inline(always)]
    fn accept(&self, byte: u8) -> V<M, bool> {
        let found = self.peek().eq(u32::from(byte));
        found.then(|| self.advance());
        found
    }

    #[inline(always)]
    fn skip_while(&self, test: impl Fn(V<M, u32>) -> V<M, bool>) {
        repeat_while(|| test(self.peek()), || self.advance());
    }

    /// A digit, and up to `more` others while they could stay within `greatest`.
    #[inline(always)]
    fn number(&self, more: V<M, u32>, greatest: V<M, u32>) -> V<M, u32> {
        let (value, last) = (Var::<M, u32>::new(self.digit()), self.at.get() + more.cast::<u64>());
        self.require(value.get().lt(10));
        self.advance();
        repeat_while(
            || self.at.get().le(last) & (value.get() * 10).le(greatest) & self.digit().lt(10),
            || {
                value.set(value.get() * 10 + self.digit());
                self.advance();
            },
        );
        value.get()
    }

    /// The next bytes, with letters in lower case.
    #[inline(always)]
    fn letters(&self) -> V<M, u64> {
        self.text.word(self.at.get()) | 0x2020_2020_2020_2020
    }

    /// Reads the lower-case `letters` if they are next, in any case.
    #[inline(always)]
    fn accept_letters(&self, letters: V<M, u64>) {
        let (mask, len) = extent(letters);
        self.at.set(self.at.get() + (self.letters() & mask).eq(letters).select(len, 0));
    }

    /// The place of the next name among `count`, or `count` if it is none of them.
    #[inline(always)]
    fn name(&self, names: Slice<M, u64>, count: V<M, u32>) -> V<M, u32> {
        // No branch depends on which name it is, since that cannot be predicted.
        let (short, len) = extent(names.get(0));
        let (letters, place) = (self.letters() & short, Var::<M, u32>::new(count));
        repeat(0, count, 1, |index| {
            place.set(names.get(index.cast::<u64>() * 2).eq(letters).select(index, place.get()));
        });
        self.at.set(self.at.get() + len);
        self.accept_letters(names.get(place.get().min(count - 1).cast::<u64>() * 2 + 1));
        place.get()
    }

    #[inline(always)]
    fn two_digits(&self) -> V<M, u32> {
        let start = self.at.get();
        let value = self.number(V::lit(1), V::lit(99));
        self.require(self.at.get().eq(start + 2));
        value
    }

    /// `Z`, or a sign and hours with or without minutes, in seconds.
    #[inline(always)]
    fn offset(&self) -> V<M, i64> {
        let seconds = Var::<M, i64>::new(0);
        when!(!self.accept(b'Z'), {
            let negative = self.peek().eq(u32::from(b'-'));
            self.require(negative | self.peek().eq(u32::from(b'+')));
            self.advance();
            let (hours, minutes) = (self.two_digits(), Var::<M, u32>::new(0));
            when!(self.accept(b':') | self.digit().lt(10), minutes.set(self.two_digits()));
            self.require(minutes.get().lt(60));
            let magnitude = ((hours * 60 + minutes.get()) * 60).cast::<i64>();
            seconds.set(negative.select(-magnitude, magnitude));
        });
        seconds.get()
    }

    #[inline(always)]
    fn long_number(&self) -> V<M, i64> {
        let value = Var::<M, i64>::new(0);
        self.require(self.digit().lt(10));
        repeat_while(
            || self.digit().lt(10),
            || {
                let next = value.get() * 10 + self.digit().cast::<i64>();
                self.require(value.get().le(i64::MAX / 10) & next.ge(0));
                value.set(next);
                self.advance();
            },
        );
        value.get()
    }
}

/// The fields of [`Matched`].
#[inline(always)]
#[allow(clippy::type_complexity)]
fn interpret<M: Machine>(
    text: Text<M>,
    table: Slice<M, u64>,
    wanted: V<M, bool>,
) -> (V<M, u64>, V<M, u64>, V<M, i64>, V<M, bool>) {
    let cursor = Cursor { text, at: Var::new(0), failed: Var::new(false) };
    let (civil, others, seconds) = (Var::<M, u64>::new(0), Var::<M, u64>::new(0), Var::<M, i64>::new(0));
    let is_absolute = Var::<M, bool>::new(false);
    repeat(
        FIRST_STEP,
        wanted.select(table.len(), 0),
        1,
        #[inline(always)]
        |index| {
            let step = table.get(index);
            let byte = |place: u32| (step >> (8 * place)).cast::<u32>() & 0xff;
            let (operation, shift, operand, least) = (byte(0), byte(1), byte(2), byte(3));
            let greatest = (step >> 32).cast::<u32>();
            let value = Var::<M, u32>::new(0);
            when!(operation.eq(BYTE), {
                cursor.require(cursor.peek().eq(operand));
                cursor.advance();
            });
            when!(operation.ge(NUMBER), cursor.skip_while(is_space));
            when!(operation.eq(NUMBER), value.set(cursor.number(operand, greatest)));
            when!(operation.eq(NAME), {
                value.set(cursor.name(table.skip(operand.cast::<u64>() * 2), greatest - least + 1) + least);
            });
            when!(greatest.ne(0), {
                let value = value.get();
                cursor.require(value.ge(least) & value.le(greatest));
                let value = greatest.eq(9999).select((value / 100) | ((value % 100) << 8), value);
                civil.set(civil.get() | shift.lt(64).select(value.cast::<u64>() << shift, 0));
                others.set(others.get() | (shift - 64).lt(64).select(value.cast::<u64>() << shift, 0));
            });
            when!(operation.eq(OFFSET), seconds.set(is_absolute.get().select(seconds.get(), cursor.offset())));
            when!(operation.eq(WORD), cursor.skip_while(|byte| !is_space(byte) & byte.ne(0)));
            when!(operation.eq(EPOCH), {
                seconds.set(cursor.long_number());
                is_absolute.set(true);
            });
            cursor.require(operation.ne(UNKNOWN));
        },
    );
    (civil.get(), others.get(), seconds.get(), wanted & (cursor.failed.get() | cursor.at.get().ne(text.len())))
}
