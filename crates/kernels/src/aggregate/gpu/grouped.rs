//! Aggregates by keys. Each group of threads fills a table in shared memory, and what does not fit there goes
//! straight to the table in device memory.

use twinarrow_ir::V;
use twinarrow_ir::gpu::{self, Variable};

use super::Spec;
use super::add::Adder;
use super::device_table::{CROWDED, Table, TracedTable};
use super::local_table::LocalTable;
use crate::gpu::{Row, Rows, TracedInputs};
use crate::stress;

/// Tiles from one look at the status to the next. Every subgroup reads that one word.
const POLL: u32 = 8;

pub fn group(&spec: &Spec, (inputs, table): (TracedInputs, TracedTable)) {
    let adder = Adder::of_table(spec, &inputs, table);
    let table = Table::new(&adder, table);
    let local = (spec.cells > 0).then(|| LocalTable::sized_by_sample(&table));
    let (tiles, strays) = (Variable::<u32>::new(0), Variable::<u32>::new(0));
    Rows::for_each(inputs.rows, spec.unroll, |rows| {
        (!table.is_given_up()).then(|| {
            let values = inputs.evaluate(&rows, spec.reduction.word_lanes().chain(spec.reduction.value_lanes()));
            table.note_long_strings(&values);
            let live = |(row, step): (&Row, u32)| row.live.select(1 << 31 >> step, 0);
            let all = || values.iter().zip(0..).map(live).fold(V::lit(0), |all, bit| all | bit);
            let left = local.map_or_else(all, |local| local.add_rows(&adder, &values));
            tiles.set(tiles.get() + 1);
            (tiles.get() % POLL).eq(2).then(|| table.poll());
            gpu::any(left.ne(0)).then(|| {
                if spec.is_crowded || local.is_none() {
                    return table.add_rows(&values, left);
                }
                // Stragglers are for when at most an eighth of the rows are.
                strays.set(strays.get() + gpu::subgroup_reduce(left.count_ones(), |a, b| a + b));
                let allowed = tiles.get() * (4 * spec.unroll) + stress::size(128, 0) as u32;
                strays.get().gt(allowed).branch(|| table.give_up(CROWDED), || table.add_stragglers(&rows, left));
            });
        });
    });
    local.into_iter().for_each(|local| local.merge_into(&table));
}
