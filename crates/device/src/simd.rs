//! Picks the widest vector instructions that the processor has.

pub use twinarrow_ir::prefetch;

/// Runs `work`, compiled once for each instruction set. Mark the closure `#[inline(always)]`.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512bw+avx512dq+avx512cd+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
))]
pub fn vectorised<R, F: FnOnce() -> R>(work: F) -> R {
    work()
}

/// Fetches lines that a pass will soon read in order, into the cache that suits the processor.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), derive(Default))]
pub struct Prefetcher {
    /// AMD's cores, which alone have SSE4a, gain little unless the line comes all the way.
    #[cfg(target_arch = "x86_64")]
    to_first_level: bool,
}

#[cfg(target_arch = "x86_64")]
impl Default for Prefetcher {
    fn default() -> Self {
        Self { to_first_level: is_x86_feature_detected!("sse4a") }
    }
}

impl Prefetcher {
    /// The address need not be valid.
    #[inline(always)]
    pub fn fetch(self, address: usize) {
        #[cfg(target_arch = "x86_64")]
        if self.to_first_level {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: a prefetch never faults.
            return unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) };
        }
        prefetch(address as *const u8);
    }
}

/// Copies past the cache, which saves reading the target first. Call [`finish_streaming`] before sharing it.
///
/// `meanwhile` may be called once a line.
#[inline]
pub fn stream(source: &[u8], target: &mut [u8], mut meanwhile: impl FnMut()) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_stream_si128};
        let head = target.as_ptr().align_offset(64).min(target.len());
        let body = head..head + (target.len() - head) / 64 * 64;
        target[..head].copy_from_slice(&source[..head]);
        target[body.end..].copy_from_slice(&source[body.end..]);
        let (from, to) = (source.as_ptr(), target.as_mut_ptr());
        for line in body.step_by(64) {
            meanwhile();
            for at in [0, 16, 32, 48].map(|part| line + part) {
                // SAFETY: both slices hold these bytes, and the target's are aligned.
                unsafe { _mm_stream_si128(to.add(at).cast::<__m128i>(), _mm_loadu_si128(from.add(at).cast())) };
            }
        }
    }
    // Arm's cores notice a run of whole lines by themselves.
    #[cfg(not(target_arch = "x86_64"))]
    {
        meanwhile();
        target.copy_from_slice(source);
    }
}

/// Orders what this thread has [`stream`]ed before its later writes.
pub fn finish_streaming() {
    // SAFETY: every x86-64 processor has SSE.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
