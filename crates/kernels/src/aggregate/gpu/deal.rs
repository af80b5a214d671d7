//! Deals the rows of each tile into partitions of their keys, so that a group of threads can take one partition at a
//! time. Its keys then fit in shared memory.

use twinarrow_device::{Buffer, Launch, Result, Typed};
use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{SUBGROUP, Target, V, repeat, repeat_while};

use super::add::Adder;
use super::device_table::{Table, TableArguments, TracedTable};
use super::local_table::LocalTable;
use super::passes::RESIDENT_THREADS;
use super::record::SharedRecords;
use super::table::{RUN_BITS, home, key_halves};
use super::{Run, Spec};
use crate::aggregate::bit_fields::BitFields;
use crate::aggregate::plan::{ROW, Reduction};
use crate::gpu::{Row, Rows, TracedInputs};
use crate::stress;

/// Each partition has a thread to count it.
const MOST_PARTITION_BITS: u32 = 8;
/// A row's place in its tile, and the start and length of a partition there, each fit in this many bits.
const PLACE_BITS: u32 = 14;

/// How rows lie once they are dealt: tile by tile, and in a tile word by word.
#[derive(Hash)]
pub struct Deck {
    fields: BitFields,
    threads: u32,
    unroll: u32,
}

/// How one run shares out its rows.
#[derive(Clone, Copy)]
pub struct Hands {
    partition_bits: u32,
    /// The rows to deal at once.
    rows: u64,
}

impl Hands {
    /// None if a partition's groups would not fit `cells` shared records, or have too few rows to repay dealing.
    pub fn new(groups: f64, rows: u64, cells: u32) -> Option<Self> {
        let tables = groups / f64::from(cells);
        let pays = tables * 2.0 <= f64::from(1 << MOST_PARTITION_BITS) && groups * 8.0 <= rows as f64;
        pays.then(|| Self {
            partition_bits: ((tables * 3.0).log2().ceil() as u32).clamp(4, MOST_PARTITION_BITS),
            // Each deal ends by visiting every group. The rows that wait are in proportion to those too.
            rows: ((groups * 64.0) as u64).max(stress::size(16 << 20, 2 << 10) as u64),
        })
    }
}

impl Deck {
    /// None if a tile does not fit in shared memory.
    pub fn new(reduction: &Reduction, unroll: u32, target: Target) -> Option<Self> {
        let keys = reduction.key_words.iter().map(|word| (word.lane, word.bits));
        let lanes = [(ROW, PLACE_BITS)].into_iter().chain(keys).chain(reduction.value_lanes().map(|lane| (lane, 64)));
        let fields = BitFields::new(lanes, 32);
        let threads = target.group_threads;
        let fitting = (target.shared_bytes - (8 << MOST_PARTITION_BITS) - 512) / (4 * fields.words as u32 * threads);
        Some(Self { fields, threads, unroll: unroll.min(1 << fitting.checked_ilog2()?) })
    }

    fn tile(&self) -> u32 {
        self.threads * self.unroll
    }

    /// Where a word of a tile's first row is.
    fn word(&self, rows: Global<u32>, tile: Val<u64>, word: usize) -> Global<u32> {
        rows.skip((tile * self.fields.words as u64 + word as u64) * u64::from(self.tile()))
    }

    fn pack(&self, row: &Row) -> Vec<Val<u32>> {
        let mut words = vec![V::lit(0); self.fields.words];
        for field in &self.fields.fields {
            let value = if field.lane == ROW { row.number % u64::from(self.tile()) } else { row.word(field.lane) };
            words[field.word] = words[field.word] | ((value >> field.from).cast::<u32>() << field.shift);
        }
        words
    }

    fn unpack(&self, inputs: &TracedInputs, words: &[Val<u32>], first_row: Val<u64>, live: Val<bool>) -> Row {
        let pieces = self.fields.fields.chunk_by(|a, b| a.lane.id == b.lane.id);
        let mut lanes = pieces.map(|pieces| {
            let value = pieces.iter().fold(V::lit(0), |value, piece| {
                let bits = (words[piece.word] >> piece.shift) & (u32::MAX >> (32 - piece.bits));
                value | (bits.cast::<u64>() << piece.from)
            });
            (pieces[0].lane, value)
        });
        let (_, place) = lanes.next().expect("the place comes first");
        inputs.row_of(first_row + place, live, lanes)
    }

    /// Adds all the rows to the table.
    pub(super) fn play(&self, run: &Run, spec: Spec, hands: Hands, table: TableArguments) -> Result<()> {
        let (tile, device) = (u64::from(self.tile()), run.device());
        let all = run.rows.div_ceil(tile);
        let at_once = all.div_ceil(run.rows.div_ceil(hands.rows).max(1)).max(1);
        let rows = device.allocate((at_once * tile) as usize * self.fields.words * 4)?;
        let spans = device.allocate((at_once as usize * 4) << hands.partition_bits)?;
        let resident = run.gpu.processors() * (RESIDENT_THREADS / self.threads).max(1);
        for first in (0..all).step_by(at_once as usize) {
            let (tiles, sizes) = (at_once.min(all - first), device.allocate_zeroed(4 << hands.partition_bits)?);
            let dealt: [Typed<u32>; 3] = [&rows, &spans, &sizes].map(Buffer::typed);
            let dealt = ((dealt[0], dealt[1], dealt[2]), (first, tiles), hands.partition_bits);
            let launch = Launch::per_group("deal", self.threads, tiles.min(2 * u64::from(resident)));
            run.gpu.launch(launch, &(spec.reduction, self), (&run.inputs, dealt, table.1.0), deal)?;
            let launch = Launch::per_group("group_dealt", self.threads, resident.into());
            run.gpu.launch(launch, &(spec, self), (&run.inputs, dealt, table), group_dealt)?;
        }
        Ok(())
    }
}

/// The rows, the span of each partition in each tile and each partition's size; the first tile and the number of
/// them; and the bits of the number of partitions.
type Dealt = ((Global<u32>, Global<u32>, Global<u32>), (Val<u64>, Val<u64>), Val<u32>);

fn deal(&(reduction, deck): &(&Reduction, &Deck), (inputs, dealt, table_bits): (TracedInputs, Dealt, Val<u32>)) {
    let ((rows, spans, sizes), (first, tiles), bits) = dealt;
    let [counts, starts] = [(); 2].map(|()| Shared::<u32>::new(1 << MOST_PARTITION_BITS));
    let staged: Vec<_> = (0..deck.fields.words).map(|_| Shared::<u32>::new(deck.tile())).collect();
    let (own, size) = (gpu::thread(), Variable::<u32>::new(0));
    let is_counter = own.lt(V::lit(1) << bits);
    is_counter.then(|| counts.at(own).store(0));
    gpu::barrier();
    gpu::for_each_group(tiles, |tile| {
        let lanes = reduction.word_lanes().chain(reduction.value_lanes());
        let values = inputs.evaluate(&Rows::of_tile(first + tile, inputs.rows, deck.unroll), lanes);
        let rank = |row: &Row| {
            let partition = (home(&key_halves(reduction, row), table_bits) >> RUN_BITS) & ((V::lit(1) << bits) - 1);
            (partition, row.live.choose(|| counts.at(partition).atomic_add(1), || V::lit(0)))
        };
        let ranks: Vec<_> = values.iter().map(rank).collect();
        gpu::barrier();
        let count = is_counter.choose(|| counts.at(own).atomic_load(), || V::lit(0));
        let (start, total) = gpu::group_prefix_sum(count);
        is_counter.then(|| {
            counts.at(own).store(0);
            starts.at(own).store(start);
            spans.store(own.cast::<u64>() * tiles + tile, (start << PLACE_BITS) | count);
            size.set(size.get() + count);
        });
        gpu::barrier();
        for (row, (partition, rank)) in values.iter().zip(ranks) {
            row.live.then(|| {
                let place = starts.at(partition).load() + rank;
                staged.iter().zip(deck.pack(row)).for_each(|(staged, word)| staged.at(place).store(word));
            });
        }
        gpu::barrier();
        gpu::for_each_in_group(total, |place| {
            for (word, staged) in staged.iter().enumerate() {
                deck.word(rows, tile, word).store(place.cast::<u64>(), staged.at(place).load());
            }
        });
    });
    is_counter.then(|| {
        sizes.at(own.cast::<u64>()).atomic_add(size.get());
    });
}

/// A partition is cut into pieces by its size, about one for each group of threads. A piece takes every so many tiles.
fn group_dealt(&(spec, deck): &(Spec, &Deck), (inputs, dealt, table): (TracedInputs, Dealt, TracedTable)) {
    let ((rows, spans, sizes), (first, tiles), bits) = dealt;
    let adder = Adder::of_table(spec, &inputs, table);
    let table = Table::new(&adder, table);
    let records = SharedRecords::new(spec.layout, spec.cells);
    let size = gpu::thread().lt(V::lit(1) << bits).choose(|| sizes.load(gpu::thread().cast::<u64>()), || V::lit(0));
    let share = size.cast::<u64>() * gpu::groups().cast::<u64>() / gpu::group_prefix_sum(size).1.max(1).cast::<u64>();
    let share = share.cast::<u32>().max(size.min(1));
    let (earlier, pieces) = gpu::group_prefix_sum(share);
    let current = Shared::<u32>::new(3);
    gpu::for_each_group(pieces.cast(), |piece| {
        gpu::barrier();
        let turn = piece.cast::<u32>() - earlier;
        turn.lt(share)
            .then(|| (0u32..).zip([gpu::thread(), turn, share]).for_each(|(at, of)| current.at(at).store(of)));
        records.clear();
        let [partition, turn, share] = [0u32, 1, 2].map(|at| current.at(at).load().cast::<u64>());
        let local = LocalTable::new(&spec, records, V::lit(spec.cells.ilog2()));
        table.poll();
        let (unroll, subgroups) = (u64::from(spec.unroll), u64::from(gpu::threads() / SUBGROUP));
        let own = (turn * subgroups + gpu::subgroup().cast::<u64>()) * unroll;
        repeat(own, tiles, share * subgroups * unroll, |tile| {
            let span = |tile: Val<u64>| tile.lt(tiles).choose(|| spans.load(partition * tiles + tile), || V::lit(0));
            let spans: Vec<_> = (0..unroll).map(|step| span(tile + step)).collect();
            let len = |span: Val<u32>| span & ((1 << PLACE_BITS) - 1);
            let (longest, done) = (spans.iter().fold(V::lit(0), |most, &span| len(span).max(most)), Variable::new(0));
            let add_some = || {
                let at = done.get() + gpu::lane();
                let row = |(step, &span): (u64, &Val<u32>)| {
                    let (live, place) = (at.lt(len(span)), ((span >> PLACE_BITS) + at).cast::<u64>());
                    let word = |word| live.choose(|| deck.word(rows, tile + step, word).load(place), || V::lit(0));
                    let words: Vec<_> = (0..deck.fields.words).map(word).collect();
                    deck.unpack(&inputs, &words, (first + tile + step) * u64::from(deck.tile()), live)
                };
                let values: Vec<Row> = (0..).zip(&spans).map(row).collect();
                table.note_long_strings(&values);
                let left = local.add_rows(&adder, &values);
                gpu::any(left.ne(0)).then(|| table.add_rows(&values, left));
                done.set(done.get() + SUBGROUP);
            };
            repeat_while(|| done.get().lt(longest) & !table.is_given_up(), add_some);
        });
        local.merge_into(&table);
    });
}
