// Everything that depends on the compiler or the processor: OpenMP, bit tricks, SIMD dispatch.
#pragma once
#include <chrono>
#include <cstdint>
#include <thread>
#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef _MSC_VER
#include <intrin.h>
#endif

// A vector loop is written once and compiled for each width; the caller picks one at run time.
#if defined(__GNUC__) && defined(__x86_64__)
#include <immintrin.h>
#define STRKERN_HAS_AVX2 1
#define STRKERN_AVX2 __attribute__((target("avx2,fma")))
#define STRKERN_AVX512 __attribute__((target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")))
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

#ifdef _OPENMP
constexpr bool has_openmp = true;
inline int openmp_threads() { return omp_get_max_threads(); }
inline void run_team(int size, void (*work)(void*, int), void* context) {
#pragma omp parallel num_threads(size)
  work(context, omp_get_thread_num());
}
#else
constexpr bool has_openmp = false;
inline int openmp_threads() { return 1; }
inline void run_team(int, void (*work)(void*, int), void* context) { work(context, 0); }
#endif

enum Simd { PORTABLE, AVX2, AVX512 };

inline int widest_simd() {
#ifdef STRKERN_HAS_AVX2
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))) return PORTABLE;
  const bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  return has_avx512 ? AVX512 : AVX2;
#else
  return PORTABLE;
#endif
}

inline double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}
inline void nap() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

#ifdef _MSC_VER
inline int leading_zeros(uint64_t x) { unsigned long i; _BitScanReverse64(&i, x); return 63 - i; }
inline int trailing_zeros(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return i; }
inline void prefetch(const void*) {}
#else
inline int leading_zeros(uint64_t x) { return __builtin_clzll(x); }
inline int trailing_zeros(uint64_t x) { return __builtin_ctzll(x); }
inline void prefetch(const void* address) { __builtin_prefetch(address); }
#endif

}  // namespace strkern
