//! Picks the widest vector instructions that the processor has.

/// Runs `work`, compiled once for each instruction set. Mark the closure `#[inline(always)]`.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512bw+avx512dq+avx512cd+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
))]
pub fn vectorised<R, F: FnOnce() -> R>(work: F) -> R {
    work()
}
