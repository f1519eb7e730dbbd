// The product of 4 rows and 16 columns over a run of features with one weight.
// Counts and sums are small integers, which is exact and takes a fraction of the instructions of
// float64. A 32-bit word holds the counts of two features, or of four that fit in bytes, as the
// multiply-and-add instructions want them.
#pragma once
#include <algorithm>
#include <cstring>

#include "platform.hpp"
#ifdef STRKERN_HAS_AVX2
#include <immintrin.h>
#endif

namespace strkern {

struct DenseTile {
  const int32_t* rows;     // [word][4 rows]
  const int32_t* columns;  // [word][16 columns]
  int64_t n_words;
  bool in_bytes;  // then each half of a word is summed in 16 bits
  double weight;
  double* values;
  int64_t stride;
};

template <class Count, bool minimum>
inline void add_tile_portable(const DenseTile& tile) {
  constexpr int PER_WORD = 4 / sizeof(Count);
  for (int r = 0; r < 4; ++r) {
    int32_t sums[16] = {};
    for (int64_t word = 0; word < tile.n_words; ++word) {
      Count row[PER_WORD], columns[16][PER_WORD];
      std::memcpy(row, tile.rows + 4 * word + r, sizeof row);
      std::memcpy(columns, tile.columns + 16 * word, sizeof columns);
      for (int c = 0; c < 16; ++c)
        for (int k = 0; k < PER_WORD; ++k)
          sums[c] += minimum ? std::min(row[k], columns[c][k]) : row[k] * columns[c][k];
    }
    for (int c = 0; c < 16; ++c) tile.values[r * tile.stride + c] += tile.weight * sums[c];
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

template <class Count, bool minimum>
STRKERN_AVX2 inline void add_tile_avx2(const DenseTile& tile) {
  __m256i left[4] = {}, right[4] = {};
  for (int64_t word = 0; word < tile.n_words; ++word) {
    const auto* columns = reinterpret_cast<const __m256i*>(tile.columns + 16 * word);
    prefetch(columns + 32);
    const __m256i first = _mm256_loadu_si256(columns), second = _mm256_loadu_si256(columns + 1);
#pragma GCC unroll 4
    for (int r = 0; r < 4; ++r) {
      const __m256i row = _mm256_set1_epi32(tile.rows[4 * word + r]);
      accumulate<Count>(left[r], word_terms<Count, minimum>(row, first));
      accumulate<Count>(right[r], word_terms<Count, minimum>(row, second));
    }
  }
#pragma GCC unroll 4
  for (int r = 0; r < 4; ++r) {
    add_weighted<Count>(tile.values + r * tile.stride, tile.weight, left[r]);
    add_weighted<Count>(tile.values + r * tile.stride + 8, tile.weight, right[r]);
  }
}

template <class Count>
STRKERN_AVX512 inline void add_tile_avx512(const DenseTile& tile) {
  __m512i sums[4] = {};
#pragma GCC unroll 2
  for (int64_t word = 0; word < tile.n_words; ++word) {
    const __m512i columns = _mm512_loadu_si512(tile.columns + 16 * word);
    prefetch(tile.columns + 16 * (word + 16));
#pragma GCC unroll 4
    for (int r = 0; r < 4; ++r) {
      const __m512i row = _mm512_set1_epi32(tile.rows[4 * word + r]);
      if (sizeof(Count) == 1) asm("vpaddw %1, %0, %0" : "+v"(sums[r]) : "v"(_mm512_maddubs_epi16(row, columns)));
      else asm("vpaddd %1, %0, %0" : "+v"(sums[r]) : "v"(_mm512_madd_epi16(row, columns)));
    }
  }
#pragma GCC unroll 4
  for (int r = 0; r < 4; ++r) {
    if (sizeof(Count) == 1) sums[r] = _mm512_madd_epi16(sums[r], _mm512_set1_epi16(1));
    double* values = tile.values + r * tile.stride;
    const __m512d low = _mm512_maskz_cvtepi32_pd(0xff, _mm512_extracti32x8_epi32(sums[r], 0));
    const __m512d high = _mm512_maskz_cvtepi32_pd(0xff, _mm512_extracti32x8_epi32(sums[r], 1));
    _mm512_storeu_pd(values, _mm512_loadu_pd(values) + tile.weight * low);
    _mm512_storeu_pd(values + 8, _mm512_loadu_pd(values + 8) + tile.weight * high);
  }
}
#endif

template <class Count>
inline void add_tile_of(const DenseTile& tile, bool minimum, int simd) {
#ifdef STRKERN_HAS_AVX2
  if (simd == AVX512 && !minimum) return add_tile_avx512<Count>(tile);
  if (simd != PORTABLE) return minimum ? add_tile_avx2<Count, true>(tile) : add_tile_avx2<Count, false>(tile);
#endif
  minimum ? add_tile_portable<Count, true>(tile) : add_tile_portable<Count, false>(tile);
}

inline void add_tile(const DenseTile& tile, bool minimum, int simd) {
  tile.in_bytes ? add_tile_of<uint8_t>(tile, minimum, simd) : add_tile_of<int16_t>(tile, minimum, simd);
}

}  // namespace strkern
