// Counts pairs of windows by their distance, for a column in each bit of a vector. See windows.pyx.
#pragma once
#include <algorithm>

#include "platform.hpp"

namespace strkern {

constexpr int DISTANCE_BITS = 5, MAX_DISTANCES = 8, COUNT_BITS = 48, CHUNK = 64;
// Chunks that lay exactly 4 kB apart would compete for one set of the cache.
constexpr int FOUND_STRIDE = CHUNK + 3;

struct Diagonals {
  const uint64_t* differs;  // [symbol][position]: the columns that have another symbol there
  const uint64_t* whole;    // [position]: the columns whose window that ends there has no gap
  const int32_t* x;         // where each of its symbols starts in `differs`
  const uint8_t* x_whole;
  int64_t x_length, z_length, window, n_distances;
  uint64_t* found;   // scratch: [distance][FOUND_STRIDE]
  uint64_t* counts;  // [distance][COUNT_BITS], from the lowest bit
  int64_t n_count_bits;  // that can be reached
};

#ifdef __GNUC__
typedef uint64_t Bits128 __attribute__((vector_size(16), may_alias));
typedef uint64_t Bits256 __attribute__((vector_size(32), may_alias));
typedef uint64_t Bits512 __attribute__((vector_size(64), may_alias));
#else
using Bits128 = uint64_t;
#endif

// Adds a and b to a bit of the counts, and sets `carry`, which may be one of them.
template <class Bits>
STRKERN_INLINE void add_two(Bits& count, const Bits& a, const Bits& b, Bits& carry) {
  const Bits one = count ^ a, both = count & a;
  count = one ^ b;
  carry = both | (one & b);
}

// Adds n vectors to three bits of the counts, and leaves the n / 8 carries in their place.
template <class Bits>
STRKERN_INLINE void add_eights(Bits* counts, Bits* vectors, int n) {
  Bits ones = counts[0], twos = counts[1], fours = counts[2];
  for (int i = 0; i < n; i += 8) {
    Bits carries[4];
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) add_two(ones, vectors[i + 2 * k], vectors[i + 2 * k + 1], carries[k]);
    add_two(twos, carries[0], carries[1], carries[0]);
    add_two(twos, carries[2], carries[3], carries[1]);
    add_two(fours, carries[0], carries[1], vectors[i / 8]);
  }
  counts[0] = ones;
  counts[1] = twos;
  counts[2] = fours;
}

template <class Bits>
STRKERN_INLINE void add_chunk(Bits* counts, Bits* vectors, int n_count_bits) {
  add_eights(counts, vectors, CHUNK);
  add_eights(counts + 3, vectors, CHUNK / 8);
  Bits carry = vectors[0];
  for (int bit = 6; bit < n_count_bits; ++bit) {
    const Bits next = counts[bit] & carry;
    counts[bit] ^= carry;
    carry = next;
  }
}

// Adds one where a difference enters the window, and takes one off where one leaves it.
template <class Bits>
STRKERN_INLINE void slide_bits(Bits* distance, const Bits& entering, const Bits& leaving) {
  Bits change = entering ^ leaving;
#pragma GCC unroll 8
  for (int bit = 0; bit < DISTANCE_BITS; ++bit) {
    const Bits next = change & (distance[bit] ^ leaving);
    distance[bit] ^= change;
    change = next;
  }
}

// Counts the pairs on the diagonals j - i from `first` to `stop`. The job is a copy, so that no
// store of bits can change it.
template <class Bits>
STRKERN_INLINE void diagonals_loop(const Diagonals job, int64_t first, int64_t stop) {
  const Bits* differs = reinterpret_cast<const Bits*>(job.differs);
  const Bits* whole = reinterpret_cast<const Bits*>(job.whole);
  Bits* found = reinterpret_cast<Bits*>(job.found);
  Bits* counts = reinterpret_cast<Bits*>(job.counts);
  int n_found = 0;
  for (int64_t offset = first; offset < stop; ++offset) {
    const int64_t start = std::max<int64_t>(0, -offset), end = std::min(job.x_length, job.z_length - offset);
    Bits distance[DISTANCE_BITS] = {}, leaving = {};
    for (int64_t i = start; i < start + job.window - 1; ++i)
      slide_bits(distance, differs[job.x[i] + i + offset], leaving);
    for (int64_t i = start + job.window - 1; i < end; ++i) {
      slide_bits(distance, differs[job.x[i] + i + offset], leaving);
      leaving = differs[job.x[i + 1 - job.window] + i + 1 - job.window + offset];
      if (!job.x_whole[i]) continue;
      const Bits near = whole[i + offset] & ~(distance[3] | distance[4]);
#pragma GCC unroll 8
      for (int d = 0; d < MAX_DISTANCES; ++d) {
        if (d == job.n_distances) break;
        const Bits high = near & (d & 4 ? distance[2] : ~distance[2]);
        found[d * FOUND_STRIDE + n_found] = high & (d & 2 ? distance[1] : ~distance[1]) & (d & 1 ? distance[0] : ~distance[0]);
      }
      if (++n_found < CHUNK) continue;
      for (int d = 0; d < job.n_distances; ++d) add_chunk(counts + d * COUNT_BITS, found + d * FOUND_STRIDE, job.n_count_bits);
      n_found = 0;
    }
  }
  for (int d = 0; d < job.n_distances; ++d) {
    for (int rest = n_found; rest < CHUNK; ++rest) found[d * FOUND_STRIDE + rest] = Bits{};
    add_chunk(counts + d * COUNT_BITS, found + d * FOUND_STRIDE, job.n_count_bits);
  }
}

#ifdef STRKERN_HAS_AVX2
STRKERN_AVX2 inline void diagonals_avx2(const Diagonals& job, int64_t first, int64_t stop) {
  diagonals_loop<Bits256>(job, first, stop);
}

STRKERN_AVX512 inline void diagonals_avx512(const Diagonals& job, int64_t first, int64_t stop) {
  diagonals_loop<Bits512>(job, first, stop);
}
#endif

inline int bit_lanes(int simd) { return simd ? 128 << simd : 8 * sizeof(Bits128); }

inline void count_diagonals(const Diagonals& job, int64_t first, int64_t stop, int simd) {
#ifdef STRKERN_HAS_AVX2
  if (simd == AVX512) return diagonals_avx512(job, first, stop);
  if (simd == AVX2) return diagonals_avx2(job, first, stop);
#endif
  diagonals_loop<Bits128>(job, first, stop);
}

}  // namespace strkern
