//! Values of a fixed width: plain, split into a stream for each byte, in runs, or looked up in a dictionary.

use twinarrow_ir::gpu::{self, Global, Val, Variable};
use twinarrow_ir::{Trace, V, Wide, repeat};

use super::runs::for_each_run;
use super::with_length;
use crate::parquet::gpu::table::{Field, Flag, Page};

/// Decoded values of 1, 2, 4, 8 or 16 bytes.
#[derive(Clone, Copy)]
pub struct Values {
    start: Global<u8>,
    width: Val<u32>,
}

impl Values {
    pub fn of(page: Page, address: Field) -> Self {
        Self { start: page.memory(address), width: page.get(Field::Width).cast() }
    }

    /// Visits the address of a value, with the arm for 8 or 16 bytes, or for 4, 2 or 1.
    fn by_width(self, index: Val<u32>, [words, four, two, one]: [&dyn Fn(Global<u8>); 4]) {
        let at = self.start.skip(index.cast::<u64>() * self.width.cast::<u64>());
        let narrow = || self.width.eq(2).branch(|| two(at), || one(at));
        self.width.ge(8).branch(|| words(at), || self.width.eq(4).branch(|| four(at), narrow));
    }

    pub fn load(self, index: Val<u32>) -> Wide<Trace> {
        let (low, high) = (Variable::<u64>::new(0), Variable::<u64>::new(0));
        let words = |at: Global<u8>| {
            low.set(at.cast::<u64>().load(0));
            self.width.eq(16).then(|| high.set(at.cast::<u64>().load(1)));
        };
        let four = |at: Global<u8>| low.set(at.cast::<u32>().load(0).cast::<u64>());
        let two = |at: Global<u8>| low.set(at.cast::<u16>().load(0).cast::<u64>());
        self.by_width(index, [&words, &four, &two, &|at| low.set(at.load(0).cast::<u64>())]);
        Wide { low: low.get(), high: high.get() }
    }

    pub fn store(self, index: Val<u32>, Wide { low, high }: Wide<Trace>) {
        let words = |at: Global<u8>| {
            at.cast::<u64>().store(0, low);
            self.width.eq(16).then(|| at.cast::<u64>().store(1, high));
        };
        let four = |at: Global<u8>| at.cast::<u32>().store(0, low.cast::<u32>());
        let two = |at: Global<u8>| at.cast::<u16>().store(0, low.cast::<u16>());
        self.by_width(index, [&words, &four, &two, &|at| at.store(0, low.cast::<u8>())]);
    }

    /// Stores the number that is in so many `bytes` at the top of a word, extended by its sign.
    pub fn store_top(self, index: Val<u32>, word: Val<u64>, bytes: Val<u32>) {
        let word = word.cast::<i64>();
        self.store(index, Wide { low: (word >> (-bytes * 8)).cast(), high: (word >> 63).cast() });
    }

    fn store_flag(self, index: Val<u32>, flag: Val<u32>) {
        self.start.store(index.cast::<u64>(), flag.cast::<u8>());
    }
}

pub fn plain(page: Page) {
    let (bytes, count, values) = (page.bytes(), page.get(Field::Count), Values::of(page, Field::Values));
    let (width, is_split, is_big) = (page.get(Field::StoredWidth), page.is(Flag::Split), page.is(Flag::BigEndian));
    let len = width.eq(0).select((count + 7) / 8, count * width);
    page.fail_if(len.gt(bytes.len()) | (is_split & len.ne(bytes.len())));
    let number = |index: Val<u32>| {
        let gathered = |first: Val<u64>| {
            let word = Variable::<u64>::new(0);
            repeat(0, width.min(8), 1, |byte| {
                let value = bytes.byte((first + byte) * count + index.cast::<u64>()).cast::<u64>();
                word.set(word.get() | (value << (byte.cast::<u32>() * 8)));
            });
            word.get()
        };
        let word = |first| is_split.choose(|| gathered(first), || bytes.word(index.cast::<u64>() * width + first));
        let (head, short_width) = (word(V::lit(0)), width.cast::<u32>());
        let top = is_big.choose(|| head.swap_bytes(), || head << (-short_width * 8));
        width.le(8).branch(
            || values.store_top(index, top, short_width),
            || {
                let high = (top.cast::<i64>() >> (-short_width * 8)).cast();
                values.store(index, Wide { low: word(width - 8).swap_bytes(), high });
            },
        );
    };
    let bit = |index: Val<u32>| (bytes.byte((index / 8).cast::<u64>()).cast::<u32>() >> (index % 8)) & 1;
    gpu::for_each_in_group(count.cast::<u32>(), |index| {
        width.eq(0).branch(|| values.store_flag(index, bit(index)), || number(index));
    });
}

pub fn booleans(page: Page) {
    let ((runs, end), values) = (with_length(page.bytes()), Values::of(page, Field::Values));
    page.fail_if(end.gt(page.bytes().len()));
    for_each_run(page, runs, V::lit(1), page.count(), |run| {
        run.for_each(|index, flag| {
            page.fail_if(flag.gt(1));
            values.store_flag(index, flag);
        });
    });
}

pub fn looked_up(page: Page) {
    let (bytes, entries) = (page.bytes(), page.get(Field::Entries).cast::<u32>());
    let (dictionary, values) = (Values::of(page, Field::Dictionary), Values::of(page, Field::Values));
    for_each_run(page, bytes.skip(1), bytes.byte(0).cast(), page.count(), |run| {
        run.for_each(|index, entry| {
            entry.lt(entries).branch(|| values.store(index, dictionary.load(entry)), || page.fail());
        });
    });
}
