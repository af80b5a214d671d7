//! The encoding of levels, dictionary indices and booleans: runs of one value, and runs of packed values.
//!
//! Every thread of a group reads every header, so they share a run's values with no barrier.

use twinarrow_ir::gpu::{self, Val, Variable};
use twinarrow_ir::{Text, Trace, V, repeat_while};

use super::varint;
use crate::parquet::gpu::table::Page;

#[derive(Clone, Copy)]
pub struct Run {
    pub len: Val<u32>,
    pub is_packed: Val<bool>,
    first: Val<u32>,
    bytes: Text<Trace>,
    bits: Val<u32>,
}

impl Run {
    pub fn value(self, index: Val<u32>) -> Val<u32> {
        let bit = index.cast::<u64>() * self.is_packed.select(self.bits, 0).cast::<u64>();
        // A value that is repeated has whole bytes to itself.
        let mask = self.is_packed.select((V::lit(1u64) << self.bits) - 1, u64::MAX);
        ((self.bytes.word(bit / 8) >> (bit.cast::<u32>() % 8)) & mask).cast()
    }

    /// Shares its values among the group, with the place of each among those of all the runs.
    pub fn for_each(self, mut visit: impl FnMut(Val<u32>, Val<u32>)) {
        gpu::for_each_in_group(self.len, |index| visit(self.first + index, self.value(index)));
    }
}

/// Visits the runs that hold the first `count` values of so many `bits`.
pub fn for_each_run(page: Page, bytes: Text<Trace>, bits: Val<u32>, count: Val<u32>, mut visit: impl FnMut(Run)) {
    let (at, done, wide_bits) = (Variable::<u64>::new(0), Variable::<u32>::new(0), bits.cast::<u64>());
    repeat_while(
        || done.get().lt(count),
        || {
            let header = varint(bytes, &at);
            let (is_packed, units) = ((header & 1).eq(1), header >> 1);
            let len = is_packed.select(units * 8, units).min((count - done.get()).cast::<u64>());
            let end = at.get() + (is_packed.select(len, 1) * wide_bits + 7) / 8;
            (len.eq(0) | units.ge(1 << 28) | bits.gt(32) | end.gt(bytes.len())).branch(
                || {
                    page.fail();
                    done.set(count);
                },
                || {
                    visit(Run {
                        len: len.cast(),
                        is_packed,
                        first: done.get(),
                        bytes: bytes.slice(at.get(), end),
                        bits,
                    });
                    done.set(done.get() + len.cast::<u32>());
                    at.set(end);
                },
            );
        },
    );
}
