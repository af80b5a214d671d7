//! What a GPU can do, as data. Kernels ask about these and never name a back end.

/// Threads in a subgroup. Kernels write bitmaps one ballot a word, so a device with another width is refused.
pub const SUBGROUP: u32 = 32;

/// The capabilities of a GPU. No target is assumed to have forward progress between groups, or ordered atomics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// Has `f64` arithmetic. Without it, tracing substitutes integer code.
    pub doubles: bool,
    /// Keeps `f32` subnormals. Without it, tracing adds a slow path for them.
    pub subnormals: bool,
    /// Has 64-bit atomics.
    pub wide_atomics: bool,
    /// Shared memory that one group may declare.
    pub shared_bytes: u32,
    /// The largest group that any kernel can be launched with.
    pub group_threads: u32,
}

impl Target {
    /// Metal's limits, the strictest of any back end.
    pub const PORTABLE: Self =
        Self { doubles: false, subnormals: false, wide_atomics: false, shared_bytes: 32 << 10, group_threads: 256 };
}
