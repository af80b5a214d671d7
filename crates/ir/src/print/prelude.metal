#include <metal_stdlib>
using namespace metal;

// Safe math alone still lets a multiplication fuse with an addition.
#pragma METAL fp contract(off)

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef float f32;

// Metal's own may fail spuriously.
template <typename Pointer> static u32 compare_exchange(Pointer place, u32 expected, u32 desired) {
  u32 seen = expected;
  while (!atomic_compare_exchange_weak_explicit(place, &seen, desired, memory_order_relaxed, memory_order_relaxed) &&
         seen == expected) {}
  return seen;
}

