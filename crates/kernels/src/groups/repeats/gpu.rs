//! A hash table of row numbers. Where two rows with one key meet, the later is marked and the earlier stays.

use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Val, Variable};
use twinarrow_ir::{V, repeat_while};

use crate::aggregate::keys::hash_factor;
use crate::gpu::Rows;
use crate::groups::words::hash;

/// The bitmap of repeats among fewer than `u32::MAX` rows.
pub(super) fn mark(gpu: &'static Gpu, words: &[Buffer], rows: usize) -> Result<Buffer> {
    let (device, size) = (Device::Gpu(gpu), rows + rows / 2 + 1);
    let (slots, bitmap) = (device.allocate_zeroed(4 * size)?, device.allocate_zeroed(rows.div_ceil(64) * 8)?);
    let words: Vec<_> = words.iter().map(Buffer::typed::<u64>).collect();
    gpu.launch(
        Launch::per_thread("mark_repeats", rows as u64),
        &hash_factor(),
        ((words, rows as u64), (slots.typed::<u32>(), size as u64), bitmap.typed::<u32>()),
        |&factor, ((words, rows), (slots, size), bitmap)| {
            let table = Table { words, rows, slots, size, bitmap, factor };
            Rows::for_each(rows, 1, |Rows { first: row, present, .. }| {
                let repeats = gpu::ballot(present[0].choose(|| table.insert(row), || V::lit(false)));
                (gpu::lane().eq(0) & repeats.ne(0)).then(|| table.mark(row, repeats));
            });
        },
    )?;
    Ok(bitmap)
}

/// A slot has how far from the end a row is, so that the earliest is the greatest. Above that are bits of its hash,
/// which spare most reads of other keys.
struct Table {
    words: Vec<Global<u64>>,
    rows: Val<u64>,
    slots: Global<u32>,
    size: Val<u64>,
    bitmap: Global<u32>,
    factor: u64,
}

impl Table {
    /// Sets bits in the word that holds `row`.
    fn mark(&self, row: Val<u64>, bits: Val<u32>) {
        self.bitmap.at(row >> 5).atomic_or(bits);
    }

    /// Says whether an earlier row with this one's key is there already, and marks any later one that it replaces.
    fn insert(&self, row: Val<u64>) -> Val<bool> {
        let key: Vec<Val<u64>> = self.words.iter().map(|words| words.load(row)).collect();
        let (hash, row_mask) =
            (hash(key.clone(), self.factor), Val::lit(u32::MAX) >> self.rows.cast::<u32>().leading_zeros());
        let own = (hash.cast::<u32>() & !row_mask) | (self.rows - row).cast::<u32>();
        let row_of = |entry: Val<u32>| self.rows - (entry & row_mask).cast::<u64>();
        let (slot, entry) = (Variable::new(hash.mul_high(self.size)), Variable::<u32>::new(0));
        let has_other_key = || {
            let cell = self.slots.at(slot.get());
            entry.set(cell.atomic_load());
            entry.get().eq(0).then(|| entry.set(cell.compare_exchange(0, own)));
            let differs = || {
                let pairs = self.words.iter().zip(&key);
                pairs.fold(V::lit(false), |any, (words, &word)| any | words.load(row_of(entry.get())).ne(word))
            };
            let is_taken = entry.get().ne(0);
            (is_taken & ((entry.get() ^ own) & !row_mask).eq(0)).choose(differs, || is_taken)
        };
        repeat_while(has_other_key, || slot.set((slot.get() + 1).eq(self.size).select(0, slot.get() + 1)));
        (entry.get().ne(0) & entry.get().lt(own)).then(|| {
            entry.set(self.slots.at(slot.get()).atomic_max(own));
            let later = row_of(entry.get());
            entry.get().lt(own).then(|| self.mark(later, Val::lit(1) << (later.cast::<u32>() & 31)));
        });
        entry.get().gt(own)
    }
}
