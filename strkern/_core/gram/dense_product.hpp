// The product of 4 rows and 16 columns over a run of features with one weight.
// Counts are 16-bit and sums 32-bit, which is exact and takes a quarter of the instructions of
// float64. Features lie in pairs, as the multiply-and-add instruction wants them.
#pragma once
#include <algorithm>
#include <cstring>

#include "platform.hpp"
#ifdef STRKERN_HAS_AVX2
#include <immintrin.h>
#endif

namespace strkern {

struct DenseTile {
  const int16_t* rows;     // [pair][4 rows][2]
  const int16_t* columns;  // [pair][16 columns][2]
  int64_t n_pairs;
  double weight;
  double* values;
  int64_t stride;
};

template <bool minimum>
inline void add_tile_portable(const DenseTile& tile) {
  for (int r = 0; r < 4; ++r) {
    int32_t sums[16] = {};
    for (int64_t pair = 0; pair < tile.n_pairs; ++pair) {
      const int16_t *row = tile.rows + 8 * pair + 2 * r, *columns = tile.columns + 32 * pair;
      for (int c = 0; c < 16; ++c)
        sums[c] += minimum ? std::min(row[0], columns[2 * c]) + std::min(row[1], columns[2 * c + 1])
                           : row[0] * columns[2 * c] + row[1] * columns[2 * c + 1];
    }
    for (int c = 0; c < 16; ++c) tile.values[r * tile.stride + c] += tile.weight * sums[c];
  }
}

#ifdef STRKERN_HAS_AVX2
template <bool minimum>
STRKERN_AVX2 STRKERN_INLINE __m256i add_pairs(__m256i sums, __m256i row, __m256i columns) {
  const __m256i terms = minimum
                            ? _mm256_madd_epi16(_mm256_min_epi16(row, columns), _mm256_set1_epi16(1))
                            : _mm256_madd_epi16(row, columns);
  // With the intrinsic, GCC copies each sum between two registers at every step.
  asm("vpaddd %1, %0, %0" : "+x"(sums) : "x"(terms));
  return sums;
}

STRKERN_AVX2 STRKERN_INLINE void add_weighted(double* values, __m256d weight, __m256i sums) {
  const __m256d low = _mm256_cvtepi32_pd(_mm256_castsi256_si128(sums));
  const __m256d high = _mm256_cvtepi32_pd(_mm256_extracti128_si256(sums, 1));
  _mm256_storeu_pd(values, _mm256_fmadd_pd(weight, low, _mm256_loadu_pd(values)));
  _mm256_storeu_pd(values + 4, _mm256_fmadd_pd(weight, high, _mm256_loadu_pd(values + 4)));
}

template <bool minimum>
STRKERN_AVX2 inline void add_tile_avx2(const DenseTile& tile) {
  __m256i left[4] = {}, right[4] = {};
  for (int64_t pair = 0; pair < tile.n_pairs; ++pair) {
    const auto* columns = reinterpret_cast<const __m256i*>(tile.columns + 32 * pair);
    prefetch(columns + 32);
    const __m256i first = _mm256_loadu_si256(columns), second = _mm256_loadu_si256(columns + 1);
#pragma GCC unroll 4
    for (int r = 0; r < 4; ++r) {
      int32_t both;
      std::memcpy(&both, tile.rows + 8 * pair + 2 * r, sizeof both);
      const __m256i row = _mm256_set1_epi32(both);
      left[r] = add_pairs<minimum>(left[r], row, first);
      right[r] = add_pairs<minimum>(right[r], row, second);
    }
  }
  const __m256d weight = _mm256_set1_pd(tile.weight);
#pragma GCC unroll 4
  for (int r = 0; r < 4; ++r) {
    add_weighted(tile.values + r * tile.stride, weight, left[r]);
    add_weighted(tile.values + r * tile.stride + 8, weight, right[r]);
  }
}

// Four pairs go side by side, since each multiply-and-add waits for the last on its register.
STRKERN_AVX512 inline void add_tile_avx512(const DenseTile& tile) {
  __m512i sums[4][4] = {};
  auto add_pair = [&](int64_t pair, __m512i* own) STRKERN_AVX512 STRKERN_LAMBDA {
    const __m512i columns = _mm512_loadu_si512(tile.columns + 32 * pair);
    prefetch(tile.columns + 32 * (pair + 16));
#pragma GCC unroll 4
    for (int r = 0; r < 4; ++r)
      asm("vpdpwssd %2%{1to16%}, %1, %0"
          : "+v"(own[r])
          : "v"(columns), "m"(*reinterpret_cast<const int16_t(*)[2]>(tile.rows + 8 * pair + 2 * r)));
  };
  int64_t pair = 0;
  for (; pair + 4 <= tile.n_pairs; pair += 4)
    add_pair(pair, sums[0]), add_pair(pair + 1, sums[1]), add_pair(pair + 2, sums[2]), add_pair(pair + 3, sums[3]);
  for (; pair < tile.n_pairs; ++pair) add_pair(pair, sums[0]);
  const __m512d weight = _mm512_set1_pd(tile.weight);
#pragma GCC unroll 4
  for (int r = 0; r < 4; ++r) {
    const __m512i total =
        _mm512_add_epi32(_mm512_add_epi32(sums[0][r], sums[1][r]), _mm512_add_epi32(sums[2][r], sums[3][r]));
    double* values = tile.values + r * tile.stride;
    const __m512d low = _mm512_cvtepi32_pd(_mm512_castsi512_si256(total));
    const __m512d high = _mm512_cvtepi32_pd(_mm512_extracti64x4_epi64(total, 1));
    _mm512_storeu_pd(values, _mm512_fmadd_pd(weight, low, _mm512_loadu_pd(values)));
    _mm512_storeu_pd(values + 8, _mm512_fmadd_pd(weight, high, _mm512_loadu_pd(values + 8)));
  }
}
#endif

inline void add_tile(const DenseTile& tile, bool minimum, int simd) {
#ifdef STRKERN_HAS_AVX2
  if (simd == AVX512 && !minimum && __builtin_cpu_supports("avx512vnni")) return add_tile_avx512(tile);
  if (simd != PORTABLE) return minimum ? add_tile_avx2<true>(tile) : add_tile_avx2<false>(tile);
#endif
  return minimum ? add_tile_portable<true>(tile) : add_tile_portable<false>(tile);
}

}  // namespace strkern
