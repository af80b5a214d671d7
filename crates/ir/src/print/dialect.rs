//! How CUDA and Metal spell what they spell differently.

use std::fmt::{Display, Write};

/// A GPU language. In each pattern, `$0`, `$1` and `$2` stand for its operands.
#[derive(Debug)]
pub struct Dialect {
    /// Names the scalar types, and supplies `as_type`, `clz`, `popcount` and `mulhi`.
    pub(super) prelude: &'static str,
    /// The value of the parameter that is stored at `$0`.
    pub(super) parameter: &'static str,
    /// Opens function `$0`, for groups of `$1`, with `parameters` and `shared` in scope.
    pub(super) opening: &'static str,
    /// What comes before a routine's type.
    pub(super) routine: &'static str,
    /// Declares `$1` as `$2` elements of type `$0`.
    pub(super) array: &'static str,
    pub(super) local_initializer: &'static str,
    /// Address `$1` in device memory, as a pointer to `$0`.
    pub(super) pointer: &'static str,
    pub(super) thread: &'static str,
    pub(super) group: &'static str,
    pub(super) groups: &'static str,
    pub(super) sqrt: &'static str,
    /// 32-bit arithmetic whose result is then cut to 16.
    pub(super) wrap_16: &'static str,
    /// A line that keeps the next loop from being unrolled, if the compiler is keen to.
    pub(super) keep_rolled: Option<&'static str>,
    pub(super) barrier: &'static str,
    pub(super) ballot: &'static str,
    pub(super) shuffle: &'static str,
    pub(super) atomic_type: &'static str,
    /// The address of shared element `$1`, as a pointer to the atomic type `$0`.
    pub(super) shared_atomic_pointer: &'static str,
    pub(super) atomic_load: &'static str,
    pub(super) atomic_add: &'static str,
    pub(super) atomic_or: &'static str,
    pub(super) atomic_max: &'static str,
    pub(super) compare_exchange: &'static str,
}

/// CUDA C++ that needs no header. Compile it with `--fmad=false`.
pub static CUDA: Dialect = Dialect {
    prelude: include_str!("prelude.cuh"),
    parameter: "parameter($0)",
    opening: "extern \"C\" __global__ void __launch_bounds__($1) $0(const Parameters parameters) {
  Shared* const shared = reinterpret_cast<Shared*>(shared_block);",
    routine: "static __device__ __noinline__",
    array: "$0 $1[$2]",
    local_initializer: "",
    pointer: "global<$0>($1)",
    thread: "threadIdx.x",
    group: "blockIdx.x",
    groups: "gridDim.x",
    sqrt: "sqrt($0)",
    wrap_16: "opaque($0)",
    keep_rolled: Some("#pragma unroll 1"),
    barrier: "__syncthreads();",
    ballot: "__ballot_sync(~0u, $0)",
    shuffle: "__shfl_sync(~0u, $0, $1)",
    atomic_type: "$0",
    shared_atomic_pointer: "&$1",
    atomic_load: "atomic_load($0)",
    atomic_add: "atomicAdd($0, $1)",
    atomic_or: "atomicOr($0, $1)",
    atomic_max: "atomicMax($0, $1)",
    compare_exchange: "atomicCAS($0, $1, $2)",
};

/// The Metal Shading Language, version 3.1. Compile it with fast math off.
pub static METAL: Dialect = Dialect {
    prelude: include_str!("prelude.metal"),
    parameter: "$0",
    opening: "kernel void $0(
    constant Parameters& parameters [[buffer(0)]],
    threadgroup Shared* shared [[threadgroup(0)]],
    uint thread_index [[thread_position_in_threadgroup]],
    uint group_index [[threadgroup_position_in_grid]],
    uint group_count [[threadgroups_per_grid]]) {",
    routine: "static",
    array: "array<$0, $2> $1",
    // Apple's compiler is reported to crash on a local array with none.
    local_initializer: " = {}",
    pointer: "reinterpret_cast<device $0*>($1)",
    thread: "thread_index",
    group: "group_index",
    groups: "group_count",
    sqrt: "precise::sqrt($0)",
    wrap_16: "$0",
    keep_rolled: None,
    barrier: "threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);",
    ballot: "u32(simd_vote::vote_t(simd_ballot($0)))",
    shuffle: "simd_shuffle($0, u16($1))",
    atomic_type: "atomic<$0>",
    shared_atomic_pointer: "reinterpret_cast<threadgroup $0*>(&$1)",
    atomic_load: "atomic_load_explicit($0, memory_order_relaxed)",
    atomic_add: "atomic_fetch_add_explicit($0, $1, memory_order_relaxed)",
    atomic_or: "atomic_fetch_or_explicit($0, $1, memory_order_relaxed)",
    atomic_max: "atomic_fetch_max_explicit($0, $1, memory_order_relaxed)",
    compare_exchange: "compare_exchange($0, $1, $2)",
};

/// `pattern` with its operands in place.
pub(super) fn fill(pattern: &str, operands: &[&dyn Display]) -> String {
    let mut pieces = pattern.split('$');
    let mut text = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let operand = operands[usize::from(piece.as_bytes()[0] - b'0')];
        write!(text, "{operand}{}", &piece[1..]).expect("writing to a string cannot fail");
    }
    text
}
