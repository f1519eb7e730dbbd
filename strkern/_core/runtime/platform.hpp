// What depends on the compiler or the processor: bit tricks and SIMD dispatch.
// Every module includes this, so it leaves out the headers that are slow to compile.
#pragma once
#include <cstdint>
#ifdef _MSC_VER
#include <intrin.h>
#endif

// A vector loop is written once and compiled for each width; the caller picks one at run time.
#if defined(__GNUC__) && defined(__x86_64__)
#define STRKERN_HAS_AVX2 1
#define STRKERN_AVX2 __attribute__((target("avx2,fma")))
#define STRKERN_AVX512 __attribute__((target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl")))
#else
#define STRKERN_AVX2
#define STRKERN_AVX512
#endif
#ifdef __GNUC__
#define STRKERN_INLINE inline __attribute__((always_inline))
#define STRKERN_LAMBDA __attribute__((always_inline))
#else
#define STRKERN_LAMBDA
#define STRKERN_INLINE inline
#endif

namespace strkern {

constexpr int64_t LINE_BYTES = 64;  // of the cache

enum Simd { PORTABLE, AVX2, AVX512 };

inline int widest_simd() {
#ifdef STRKERN_HAS_AVX2
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))) return PORTABLE;
  const bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512vl");
  return has_avx512 ? AVX512 : AVX2;
#else
  return PORTABLE;
#endif
}

#ifdef _MSC_VER
inline int leading_zeros(uint64_t x) { unsigned long i; _BitScanReverse64(&i, x); return 63 - i; }
inline int trailing_zeros(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return i; }
inline void prefetch(const void*) {}
#else
inline int leading_zeros(uint64_t x) { return __builtin_clzll(x); }
inline int trailing_zeros(uint64_t x) { return __builtin_ctzll(x); }
// Without the empty statement, GCC drops every call of a function that does nothing but prefetch.
inline void prefetch(const void* address) { __builtin_prefetch(address); asm volatile(""); }
#endif

}  // namespace strkern
