//! The size of a launch.

/// A kernel's name, and how many threads to run it on.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// An identifier, for profilers and error messages.
    pub name: &'static str,
    /// Threads in a group: a multiple of the subgroup width.
    pub threads: u32,
    /// Groups wanted. A device may run fewer, so kernels loop with `for_each_group` or `for_each_thread`.
    pub groups: u64,
}

impl Launch {
    /// A thread for each of `count` items.
    pub fn per_thread(name: &'static str, count: u64) -> Self {
        const THREADS: u32 = 256;
        Self::per_group(name, THREADS, count.div_ceil(THREADS.into()))
    }

    /// `groups` groups of `threads`.
    pub fn per_group(name: &'static str, threads: u32, groups: u64) -> Self {
        Self { name, threads, groups }
    }
}
