//! Runs the grouping kernel until its assumptions hold.
//!
//! Nothing is known of the data beforehand. The first pass assumes few groups, short strings and ordinary floats. If it
//! is wrong it says how, and the next has a larger table, longer keys or wider windows.
//! A pass that fills its table or overflows shared memory stops early.

use twinarrow_column::Column;
use twinarrow_device::{Error, Result, Typed};
use twinarrow_ir::gpu::{Global, Val};
use twinarrow_ir::{SUBGROUP, Target};

use super::census::{Census, take_census};
use super::deal::{Deck, Hands};
use super::device_table::{CROWDED, FULL, GROUPS, LONG, MISSES, STOPPED, TableArguments};
use super::grouped::group;
use super::{Run, Spec, table};
use crate::aggregate::Totals;
use crate::aggregate::accumulator::Accumulator;
use crate::aggregate::layout::{Layout, Window, hull};
use crate::aggregate::plan::Reduction;
use crate::sort::sort_pairs;
use crate::stress;

/// Slots to try in device memory before calling the table full, unless it proves to be nearly empty.
const PROBES: u32 = 96;
/// Half of what a multiprocessor holds: each thread needs the registers, and each group merges its table once.
pub const RESIDENT_THREADS: u32 = 1024;
const CACHED_SLOTS: f64 = (1 << 20) as f64;
const FIRST_TABLE_BYTES: u64 = 12 << 20;
const MOST_BITS: u32 = 31;
/// Words in the least that a GPU reads from its memory.
const SECTOR: u32 = 8;

/// The slots in use, the status of the pass that listed them, and a spare record that stays empty.
pub type List<'a> = (Typed<'a, u32>, Typed<'a, u32>, u32);
pub type TracedList = (Global<u32>, Global<u32>, Val<u32>);

/// The slot of a group. It is the spare past the last group, or if the pass was cut short or found more than `len`.
pub fn listed((slots, status, spare): TracedList, group: Val<u64>, len: Val<u64>) -> Val<u32> {
    let groups = status.load(GROUPS as u64).cast::<u64>();
    (status.load(STOPPED as u64).eq(0) & groups.le(len) & group.lt(groups)).choose(|| slots.load(group), || spare)
}

pub(super) fn reduce(run: &Run, finish: &dyn Fn(Totals) -> Result<Vec<Column>>) -> Result<Vec<Column>> {
    let Run { reduction, gpu, .. } = *run;
    let mut windows: Vec<Window> = reduction.accumulators.iter().map(usual_window).collect();
    let roomy = (run.rows * 2).next_power_of_two().ilog2().clamp(7, MOST_BITS);
    let (mut bits, mut probes, mut census) = (first_bits(run, &windows).min(roomy), PROBES, None);
    // Up to this many groups are finished before their number is known, which hides a wait and three launches.
    let guessed = stress::size(2048, 8).min(run.rows as usize);
    // Bad rows are reported ahead of bad results, and strings need a wait of their own.
    let mut guessing = !run.inputs.has_checks() && reduction.key_texts.is_empty() && reduction.bests().next().is_none();
    let mut shortened = reduction.without_tails();
    loop {
        let reduction = shortened.as_ref().unwrap_or(reduction);
        let mut layout = Layout::new(&reduction.accumulators, &windows, run.room, &table::extras(reduction));
        if census.is_some() {
            layout.words = layout.words.next_power_of_two().min(layout.words.next_multiple_of(SECTOR));
        }
        let records = run.device().allocate_zeroed(layout.words as usize * 4 * ((1 << bits) + 1))?;
        let slots = run.device().allocate(4 << bits)?;
        let status = run.device().allocate_zeroed((MISSES + 2 * windows.len()) * 4)?;

        let table = (records.typed::<u32>(), (bits, probes), slots.typed::<u32>(), status.typed::<u32>());
        fill(run, reduction, &layout, census.as_ref(), table)?;

        let columns = |groups: usize| {
            let list = (slots.typed(), status.typed(), 1 << bits);
            let (entries, first_rows) = run.entries(&layout, &records, Some(list), groups)?;
            let order = Some(sort_pairs(first_rows, groups, u64::BITS - run.rows.leading_zeros())?);
            finish(Totals { layout: layout.clone(), records: records.clone(), groups, entries: Some(entries), order })
        };
        let guess = std::mem::take(&mut guessing).then(|| columns(guessed)).transpose()?;
        let outcome = gpu.download(&status)?.wait()?;
        let outcome: &[u32] = outcome.host().typed_data();
        let (missed, groups) = (widen(&mut windows, &outcome[MISSES..]), outcome[GROUPS] as usize);
        if outcome[STOPPED] == 0 && !missed {
            run.inputs.defer_checks(gpu)?;
            return match guess {
                Some(guess) if groups <= guessed => Ok(guess.iter().map(|column| column.slice(0, groups)).collect()),
                _ => columns(groups),
            };
        }
        if outcome[LONG] != 0 {
            shortened = None;
        } else if outcome[FULL] != 0 && groups < 1 << (bits - 1) && probes == PROBES {
            probes = u32::MAX;
        } else if outcome[FULL] | outcome[CROWDED] != 0 && census.is_none() {
            let likely = census.insert(take_census(run, reduction)?).groups;
            // A sparse table is searched sooner, which matters until it outgrows the cache.
            let slots = (likely * 1.6).max(f64::min(likely * 4.0, CACHED_SLOTS));
            bits = (slots.log2().ceil() as u32).min(roomy);
        } else if outcome[FULL] != 0 && bits < MOST_BITS {
            bits += 1;
        } else if outcome[FULL] != 0 {
            return Err(Error::NotImplemented("a GPU holds at most 1.6 billion groups".into()));
        }
    }
}

/// The first table is as large as costs next to nothing to clear, so that a selective filter or sorted keys, which
/// leave each group of threads few keys, seldom need another.
fn first_bits(run: &Run, windows: &[Window]) -> u32 {
    let layout = Layout::new(&run.reduction.accumulators, windows, run.room, &table::extras(run.reduction));
    let slots = (run.rows / 64).min(FIRST_TABLE_BYTES / u64::from(4 * layout.words));
    slots.max(1 << 12).ilog2().min(stress::size(MOST_BITS as usize, 7) as u32)
}

/// Launches the kernels that add all the rows to the table.
fn fill(
    run: &Run,
    reduction: &Reduction,
    layout: &Layout,
    census: Option<&Census>,
    table: TableArguments,
) -> Result<()> {
    let (target, is_large) = (run.gpu.target(), run.rows >= many_rows());
    // More would mostly be cleared and merged for nothing.
    let cells = shared_cells(layout, target).min(stress::size(if is_large { 8192 } else { 2048 }, 32) as u32);
    let unroll = if census.is_some() { run.unroll.min(4) } else { run.unroll };
    // Scattered short keys wait on memory whatever is done.
    let claims_together = reduction.key_words.len() > 1 || census.is_some_and(|census| census.is_clustered);
    let spec = Spec { reduction, layout, unroll, cells, is_crowded: false, claims_together };
    if let Some(&Census { groups, is_clustered: false }) = census.filter(|_| is_large)
        && let Some(hands) = Hands::new(groups, run.rows, cells)
        && let Some(deck) = Deck::new(reduction, run.unroll, target)
    {
        return deck.play(run, spec, hands, table);
    }
    let spec = Spec { is_crowded: census.is_some(), ..spec };
    run.gpu.launch(run.persistent("group", RESIDENT_THREADS, unroll), &spec, (&run.inputs, table), group)
}

/// From this many rows, the passes cost more than launching them.
pub fn many_rows() -> u64 {
    stress::size(4 << 20, 0) as u64
}

/// Holds magnitudes from about 2e-19 to 7e19.
fn usual_window(accumulator: &Accumulator) -> Window {
    match accumulator {
        Accumulator::FloatSum { squared: false, .. } => 30..34,
        Accumulator::FloatSum { squared: true, .. } => 60..70,
        _ => Window::default(),
    }
}

/// Makes the windows hold what missed them, and says whether anything did.
fn widen(windows: &mut [Window], misses: &[u32]) -> bool {
    // Steps of a few limbs keep down the number of kernels to compile.
    const STEP: u32 = 4;
    let mut any = false;
    for (window, &[end, complement]) in windows.iter_mut().zip(misses.as_chunks().0).filter(|(_, miss)| miss[0] != 0) {
        *window = hull(window, &(!complement / STEP * STEP..end.next_multiple_of(STEP)));
        any = true;
    }
    any
}

fn shared_cells(layout: &Layout, target: Target) -> u32 {
    let fitting = (target.shared_bytes - 512) / (4 * layout.words);
    if fitting < SUBGROUP { 0 } else { 1 << fitting.ilog2() }
}
