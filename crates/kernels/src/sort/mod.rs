//! Stable sorts.
//!
//! Row programs turn the key columns into as few [parts](parts::Part) as their ranges allow, the same way for every
//! device. Only the sort of those parts differs between the CPU and a GPU.

mod cpu;
mod gpu;
mod parts;

use parts::Part;
use twinarrow_device::{Buffer, Device, Result};

/// The stable permutation, as `u64`s, that sorts `len` `u64` keys below `2^bits`. It does not wait for the device.
pub fn sort_pairs(keys: Buffer, len: usize, bits: u32) -> Result<Buffer> {
    let device = keys.device();
    let parts = [Part::Word { words: keys, bits: bits.max(1) }];
    match device {
        Device::Cpu => cpu::sort(&parts, len),
        Device::Gpu(gpu) => gpu::sort_without_waiting(gpu, &parts, len),
    }
}
