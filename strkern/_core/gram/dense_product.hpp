// The product of 4 rows and 32 columns over a run of features with one weight.
// Counts and sums are small integers, which is exact and takes a fraction of the instructions of
// float64. A 32-bit word holds the counts of two features, or of four that fit in bytes, as the
// multiply-and-add instructions want them.
#pragma once
#include <algorithm>
#include <cstring>
#include <type_traits>

#include "platform.hpp"
#ifdef STRKERN_HAS_AVX2
#include <immintrin.h>
#endif

namespace strkern {

struct DenseTile {
  const int32_t* rows;     // [word][4 rows]
  const int32_t* columns;  // [word][32 columns]
  int64_t n_words;
  bool in_bytes;  // then the sum over each half of the words must fit 16 bits
  double weight;
  double* values;
  int64_t stride;
};

// Each place in a word has its own narrow sum, and the row's word is repeated to fill 128 bits. That
// leaves an inner loop of one vector's width, which GCC vectorises unless it has unrolled it first.
template <class Count, bool minimum>
inline void add_half_portable(const DenseTile& tile, int first) {
  using Sum = std::conditional_t<sizeof(Count) == 1, int16_t, int32_t>;
  constexpr int PER_WORD = 4 / sizeof(Count), SIZE = 16 * PER_WORD;
  for (int r = 0; r < 4; ++r) {
    Sum sums[SIZE] = {};
    for (int64_t word = 0; word < tile.n_words; ++word) {
      const int32_t counts = tile.rows[4 * word + r], repeated[4] = {counts, counts, counts, counts};
      Count row[4 * PER_WORD], columns[SIZE];
      std::memcpy(row, repeated, sizeof row);
      std::memcpy(columns, tile.columns + 32 * word + first, sizeof columns);
      for (int start = 0; start < SIZE; start += 4 * PER_WORD)
#ifdef __GNUC__
#pragma GCC unroll 1
#endif
        for (int k = 0; k < 4 * PER_WORD; ++k)
          sums[start + k] += minimum ? std::min(row[k], columns[start + k]) : row[k] * columns[start + k];
    }
    for (int c = 0; c < 16; ++c) {
      int32_t total = 0;
      for (int k = 0; k < PER_WORD; ++k) total += sums[PER_WORD * c + k];
      tile.values[r * tile.stride + first + c] += tile.weight * total;
    }
  }
}

#ifdef STRKERN_HAS_AVX2
// With intrinsics for the additions, GCC copies each sum between two registers at every step.
template <class Count>
STRKERN_AVX2 STRKERN_INLINE void accumulate(__m256i& sums, __m256i terms) {
  if (sizeof(Count) == 1) asm("vpaddw %1, %0, %0" : "+x"(sums) : "x"(terms));
  else asm("vpaddd %1, %0, %0" : "+x"(sums) : "x"(terms));
}

template <class Count, bool minimum>
STRKERN_AVX2 STRKERN_INLINE __m256i word_terms(__m256i row, __m256i columns) {
  if (sizeof(Count) == 1)
    return minimum ? _mm256_maddubs_epi16(_mm256_min_epu8(row, columns), _mm256_set1_epi8(1))
                   : _mm256_maddubs_epi16(row, columns);
  return minimum ? _mm256_madd_epi16(_mm256_min_epi16(row, columns), _mm256_set1_epi16(1))
                 : _mm256_madd_epi16(row, columns);
}

template <class Count>
STRKERN_AVX2 STRKERN_INLINE void add_weighted(double* values, double weight, __m256i sums) {
  if (sizeof(Count) == 1) sums = _mm256_madd_epi16(sums, _mm256_set1_epi16(1));
  const __m256d low = _mm256_cvtepi32_pd(_mm256_castsi256_si128(sums));
  const __m256d high = _mm256_cvtepi32_pd(_mm256_extracti128_si256(sums, 1));
  _mm256_storeu_pd(values, _mm256_loadu_pd(values) + weight * low);
  _mm256_storeu_pd(values + 4, _mm256_loadu_pd(values + 4) + weight * high);
}

// Two rows at a time, whose sums fill half the registers.
template <class Count, bool minimum>
STRKERN_AVX2 inline void add_tile_avx2(const DenseTile& tile) {
  for (int r = 0; r < 4; r += 2) {
    __m256i upper[4] = {}, lower[4] = {};
    for (int64_t word = 0; word < tile.n_words; ++word) {
      const auto* columns = reinterpret_cast<const __m256i*>(tile.columns + 32 * word);
      prefetch(columns + 64);
      prefetch(columns + 66);
      const __m256i first = _mm256_set1_epi32(tile.rows[4 * word + r]);
      const __m256i second = _mm256_set1_epi32(tile.rows[4 * word + r + 1]);
#pragma GCC unroll 4
      for (int part = 0; part < 4; ++part) {
        const __m256i eight = _mm256_loadu_si256(columns + part);
        accumulate<Count>(upper[part], word_terms<Count, minimum>(first, eight));
        accumulate<Count>(lower[part], word_terms<Count, minimum>(second, eight));
      }
    }
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) {
      add_weighted<Count>(tile.values + r * tile.stride + 8 * part, tile.weight, upper[part]);
      add_weighted<Count>(tile.values + (r + 1) * tile.stride + 8 * part, tile.weight, lower[part]);
    }
  }
}

// VNNI multiplies and adds in one instruction. Only the first processors with AVX-512 lack it.
template <class Count>
STRKERN_AVX512 STRKERN_INLINE void accumulate(__m512i& sums, __m512i row, __m512i columns) {
  if (sizeof(Count) == 1) asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(row), "v"(columns));
  else asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(row), "v"(columns));
}

STRKERN_AVX512 STRKERN_INLINE void add_weighted(double* values, double weight, __m512i sums) {
  const __m512d low = _mm512_maskz_cvtepi32_pd(0xff, _mm512_extracti32x8_epi32(sums, 0));
  const __m512d high = _mm512_maskz_cvtepi32_pd(0xff, _mm512_extracti32x8_epi32(sums, 1));
  _mm512_storeu_pd(values, _mm512_loadu_pd(values) + weight * low);
  _mm512_storeu_pd(values + 8, _mm512_loadu_pd(values + 8) + weight * high);
}

template <class Count>
STRKERN_AVX512 inline void add_tile_vnni(const DenseTile& tile) {
  __m512i left[4] = {}, right[4] = {};
  for (int64_t word = 0; word < tile.n_words; ++word) {
    const int32_t* columns = tile.columns + 32 * word;
    prefetch(columns + 32 * 16);
    prefetch(columns + 32 * 16 + 16);
    const __m512i low = _mm512_loadu_si512(columns), high = _mm512_loadu_si512(columns + 16);
#pragma GCC unroll 4
    for (int r = 0; r < 4; ++r) {
      const __m512i row = _mm512_set1_epi32(tile.rows[4 * word + r]);
      accumulate<Count>(left[r], row, low);
      accumulate<Count>(right[r], row, high);
    }
  }
#pragma GCC unroll 4
  for (int r = 0; r < 4; ++r) {
    add_weighted(tile.values + r * tile.stride, tile.weight, left[r]);
    add_weighted(tile.values + r * tile.stride + 16, tile.weight, right[r]);
  }
}
#endif

template <class Count, bool minimum>
inline void add_tile_of(const DenseTile& tile, int simd) {
#ifdef STRKERN_HAS_AVX2
  if (simd == AVX512 && !minimum && __builtin_cpu_supports("avx512vnni")) return add_tile_vnni<Count>(tile);
  if (simd != PORTABLE) return add_tile_avx2<Count, minimum>(tile);
#endif
  add_half_portable<Count, minimum>(tile, 0);
  add_half_portable<Count, minimum>(tile, 16);
}

inline void add_tile(const DenseTile& tile, bool minimum, int simd) {
  if (minimum && tile.in_bytes) add_tile_of<uint8_t, true>(tile, simd);
  else if (minimum) add_tile_of<int16_t, true>(tile, simd);
  else if (tile.in_bytes) add_tile_of<uint8_t, false>(tile, simd);
  else add_tile_of<int16_t, false>(tile, simd);
}

}  // namespace strkern
