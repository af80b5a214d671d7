//! Nulls: which rows are, and then moving the other rows' values to their places.

use twinarrow_ir::gpu::{self, Val, Variable};
use twinarrow_ir::{Text, V, Wide, repeat};

use super::runs::for_each_run;
use super::values::Values;
use super::with_length;
use crate::parquet::gpu::table::{Field, Flag, Page, Step};

/// Writes each row's validity, counts the values, and leaves the page's bytes at the first of those.
pub fn read(page: Page) {
    let (bytes, rows, is_apart) = (page.bytes(), page.get(Field::Rows).cast::<u32>(), page.is(Flag::LevelsApart));
    let (apart, (within, end)) = (page.text(page.get(Field::Levels), page.get(Field::LevelsLen)), with_length(bytes));
    let [address, len] = [Text::address, Text::len].map(|part| is_apart.select(part(apart), part(within)));
    // SAFETY: it is one of two texts.
    let (levels, skipped) = (unsafe { Text::new(address, len) }, is_apart.select(0, end));
    let (validity, is_nullable) = (page.memory(Field::Validity), page.get(Field::Validity).ne(0));
    let own = Variable::<u32>::new(0);
    let add = |level: Val<u32>, times: Val<u32>| {
        page.fail_if(level.gt(1));
        own.set(own.get() + level * times);
    };
    for_each_run(page, levels, V::lit(1), rows, |run| {
        (is_nullable | run.is_packed).branch(
            || {
                run.for_each(|row, level| {
                    is_nullable.then(|| validity.store(row.cast::<u64>(), level.cast::<u8>()));
                    add(level, V::lit(1));
                });
            },
            || gpu::thread().eq(0).then(|| add(run.value(V::lit(0)), run.len)),
        );
    });
    let (_, count) = gpu::group_prefix_sum(own.get());
    page.fail_if(skipped.gt(bytes.len()) | (is_apart & count.ne(page.count())) | (!is_nullable & count.ne(rows)));
    (gpu::thread().eq(0) & count.ne(rows)).then(|| _ = page.nulls().atomic_add(rows - count));
    page.set(&[(Field::Count, count.cast()), (Field::Bytes, page.place(skipped)), (Field::Len, bytes.len() - skipped)]);
}

/// Values only move to later rows, so they are moved in place from the last. Nulls get zeros.
pub fn spread(page: Page) {
    let (values, validity) = (Values::of(page, Field::Values), page.memory(Field::Validity));
    let (rows, left) = (page.get(Field::Rows).cast::<u32>(), Variable::new(page.count()));
    // Another file may allow nulls in the column where this one does not.
    (!page.has(Step::Levels)).then(|| gpu::for_each_in_group(rows, |row| validity.store(row.cast::<u64>(), 1)));
    repeat(0, left.get().eq(rows).select(0, rows), gpu::threads(), |done| {
        let (row, is_row) = (rows - 1 - done - gpu::thread(), (done + gpu::thread()).lt(rows));
        let is_valid = is_row.choose(|| validity.load(row.cast::<u64>()).ne(0), || V::lit(false));
        let (later, count) = gpu::group_prefix_sum(is_valid.count::<u32>());
        let (low, high) = (Variable::<u64>::new(0), Variable::<u64>::new(0));
        is_valid.then(|| {
            let value = values.load(left.get() - 1 - later);
            low.set(value.low);
            high.set(value.high);
        });
        gpu::barrier();
        is_row.then(|| values.store(row, Wide { low: low.get(), high: high.get() }));
        left.set(left.get() - count);
    });
}
