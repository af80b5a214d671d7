typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define INLINE static __device__ __forceinline__

extern __shared__ __align__(16) u8 shared_block[];

// A plain cast would give a generic pointer, whose accesses are slower.
template <class T> INLINE T* global(u64 address) { return static_cast<T*>(__cvta_global_to_generic(address)); }
// Hides where an address came from. NVRTC 13.0 follows parameters to their uses, and on some kernels never finishes.
INLINE u64 parameter(u64 word) { asm("" : "+l"(word)); return word; }
template <class T> INLINE T atomic_load(T* place) { return *static_cast<volatile T*>(place); }

template <class To, class From> INLINE To as_type(From from) { To to; memcpy(&to, &from, sizeof to); return to; }
// Opaque, or logic on a sign bit could become a float instruction that flushes subnormals and changes NaNs.
template <class To> INLINE To as_type(f32 from) { u32 to; asm("mov.b32 %0, %1;" : "=r"(to) : "f"(from)); return to; }
template <class To> INLINE To as_type(f64 from) { u64 to; asm("mov.b64 %0, %1;" : "=l"(to) : "d"(from)); return to; }

// Keeps arithmetic in 32 bits: CUDA 13 assembles a 16-bit negation and its sign extension as if nothing wrapped.
INLINE u32 opaque(u32 from) { u32 to; asm("mov.b32 %0, %1;" : "=r"(to) : "r"(from)); return to; }

INLINE u32 clz(u32 a) { return __clz(a); }
INLINE u32 clz(u64 a) { return __clzll(a); }
INLINE u32 popcount(u32 a) { return __popc(a); }
INLINE u32 popcount(u64 a) { return __popcll(a); }
INLINE i32 mulhi(i32 a, i32 b) { return __mulhi(a, b); }
INLINE u32 mulhi(u32 a, u32 b) { return __umulhi(a, b); }
INLINE i64 mulhi(i64 a, i64 b) { return __mul64hi(a, b); }
INLINE u64 mulhi(u64 a, u64 b) { return __umul64hi(a, b); }

