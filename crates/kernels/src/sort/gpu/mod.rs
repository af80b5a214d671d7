//! Sorting on a GPU.
//!
//! Keys of one wide word take a [sample sort](sampled), and narrow ones a radix sort.
//!
//! The first 32 bits of a longer key usually tell nearly all rows apart. So a radix sort orders those, and one more kernel
//! ranks the short runs that tie. Only if a long run is left out of order are all the words sorted, with two more from
//! deep in the first long string. If even that leaves rows out of order, they are merged.

mod counting;
mod merge;
mod prefixes;
mod radix;
mod sampled;
mod ties;
mod words;

use radix::Slice;
pub use sampled::{Sorted, Wanted, Words};
use twinarrow_device::{Buffer, Gpu, Result};
use twinarrow_ir::Int;
pub use words::sort_words;

use super::parts::Part;

/// The row numbers in order, as `u64`s. There must be a part. It waits for the device at most twice.
pub fn sort(gpu: &'static Gpu, parts: &[Part], len: usize) -> Result<Buffer> {
    let slices = Slice::leading(parts);
    let is_settled_by_one = slices.len() == 1 && parts.len() == 1;
    if !is_settled_by_one && !slices.is_empty() && !counting::suits(parts, len) {
        let attempt = if is_narrow(len) { sort_by_first::<u32> } else { sort_by_first::<u64> };
        if let Some(rows) = attempt(gpu, slices[0], parts, len)? {
            return Ok(rows);
        }
    }
    let first_text = parts.iter().position(|part| matches!(part, Part::Text { .. }));
    let Some(at) = first_text.filter(|_| !counting::suits(parts, len)) else {
        return sort_without_waiting(gpu, parts, len);
    };
    let parts = [&parts[..at], &prefixes::deep_words(gpu, &parts[at], len)?, &parts[at..]].concat();
    let rows = sort_by_words(gpu, &parts, len)?;
    if ties::is_in_order(gpu, &parts, &rows, len)? { Ok(rows) } else { merge::sort(gpu, &parts, rows, len) }
}

/// [`sort`] by steps that do not depend on the keys' values. Unless the rows are few, all parts must be words.
pub fn sort_without_waiting(gpu: &'static Gpu, parts: &[Part], len: usize) -> Result<Buffer> {
    if counting::suits(parts, len) { counting::sort(gpu, parts, len) } else { sort_by_words(gpu, parts, len) }
}

/// Sorts by the words before any string, of which there must be one.
fn sort_by_words(gpu: &'static Gpu, parts: &[Part], len: usize) -> Result<Buffer> {
    let sort = if is_narrow(len) { radix::sort::<u32> } else { radix::sort::<u64> };
    Ok(sort(gpu, &Slice::leading(parts), len)?.expect("there is a word"))
}

/// Whether row numbers fit 32 bits, which saves a third of the traffic.
fn is_narrow(len: usize) -> bool {
    u32::try_from(len).is_ok()
}

fn sort_by_first<R: Int>(gpu: &'static Gpu, first: Slice, parts: &[Part], len: usize) -> Result<Option<Buffer>> {
    let (labels, rows) = radix::sort_with_keys::<R>(gpu, first, len)?;
    ties::settle::<R>(gpu, parts, &labels, &rows, len)
}

#[cfg(test)]
mod tests {
    use twinarrow_device::Device;

    use super::*;

    /// No test can afford the 2^32 rows that would choose them.
    #[test]
    fn wide_row_numbers_sort_as_narrow_ones_do() {
        let Ok(Device::Gpu(gpu)) = "metal-emulated".parse() else { panic!("the emulated device is always there") };
        let keys: Vec<u64> = (0..5000u64).map(|row| (row * 7919 % 613) << 30 | (row * 31 % 7)).collect();
        let mut expected: Vec<u64> = (0..5000).collect();
        expected.sort_by_key(|&row| keys[row as usize]);
        let parts = [Part::Word { words: gpu.upload(&[bytemuck::cast_slice(&keys)]).unwrap(), bits: 40 }];
        let slices = Slice::leading(&parts);
        for rows in [radix::sort::<u64>(gpu, &slices, 5000), sort_by_first::<u64>(gpu, slices[0], &parts, 5000)] {
            let rows = gpu.download(&rows.unwrap().unwrap()).unwrap().wait().unwrap();
            assert_eq!(rows.host().typed_data::<u64>(), expected);
        }
    }
}
