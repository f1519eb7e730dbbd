// Adds up rows of weights, a few columns at a time, so that the totals stay in registers.
#pragma once

#include "platform.hpp"

namespace strkern {

// Rows of int16 if they are narrow, and else of float. The width is a multiple of 8.
struct DenseRows {
  void* weights;
  int64_t width;
  bool is_narrow;
};

// So many rows of int16 have a sum that fits in an int32.
constexpr int64_t MAX_ROWS = 1 << 16;

// Weights are whole numbers, so rows that have no factors can be added as integers.
template <int Width, class Sum, bool HasFactors, class Weight>
STRKERN_INLINE void add_columns(double* totals, const Weight* weights, int64_t width, const int32_t* rows,
                                const double* factors, int64_t n_rows) {
  for (int64_t start = 0; start < n_rows; start += MAX_ROWS) {
    const int64_t stop = n_rows < start + MAX_ROWS ? n_rows : start + MAX_ROWS;
    Sum sums[Width] = {};
    for (int64_t i = start; i < stop; ++i) {
      const Weight* row = weights + rows[i] * width;
      prefetch(row + Width);  // for the next columns
      const Sum factor = HasFactors ? factors[i] : 1;
#pragma GCC unroll 4
      for (int k = 0; k < Width; ++k) sums[k] += factor * row[k];
    }
    for (int k = 0; k < Width; ++k) totals[k] += sums[k];
  }
}

template <class Sum, bool HasFactors, class Weight>
STRKERN_INLINE void add_all_columns(double* totals, const Weight* weights, int64_t width, const int32_t* rows,
                                    const double* factors, int64_t n_rows) {
  int64_t k = 0;
  for (; k + 32 <= width; k += 32) add_columns<32, Sum, HasFactors>(totals + k, weights + k, width, rows, factors, n_rows);
  for (; k + 16 <= width; k += 16) add_columns<16, Sum, HasFactors>(totals + k, weights + k, width, rows, factors, n_rows);
  if (k < width) add_columns<8, Sum, HasFactors>(totals + k, weights + k, width, rows, factors, n_rows);
}

STRKERN_INLINE void add_rows_loop(double* totals, DenseRows dense, const int32_t* rows, const double* factors, int64_t n_rows) {
  const auto narrow = static_cast<const int16_t*>(dense.weights);
  const auto wide = static_cast<const float*>(dense.weights);
  if (dense.is_narrow && factors) add_all_columns<double, true>(totals, narrow, dense.width, rows, factors, n_rows);
  else if (dense.is_narrow) add_all_columns<int32_t, false>(totals, narrow, dense.width, rows, factors, n_rows);
  else if (factors) add_all_columns<double, true>(totals, wide, dense.width, rows, factors, n_rows);
  else add_all_columns<double, false>(totals, wide, dense.width, rows, factors, n_rows);
}

STRKERN_AVX2 inline void add_rows_avx2(double* totals, DenseRows dense, const int32_t* rows, const double* factors, int64_t n_rows) {
  add_rows_loop(totals, dense, rows, factors, n_rows);
}

STRKERN_AVX512 inline void add_rows_avx512(double* totals, DenseRows dense, const int32_t* rows, const double* factors, int64_t n_rows) {
  add_rows_loop(totals, dense, rows, factors, n_rows);
}

inline void add_rows(double* totals, DenseRows dense, const int32_t* rows, const double* factors, int64_t n_rows, int simd) {
  if (simd == AVX512) add_rows_avx512(totals, dense, rows, factors, n_rows);
  else if (simd == AVX2) add_rows_avx2(totals, dense, rows, factors, n_rows);
  else add_rows_loop(totals, dense, rows, factors, n_rows);
}

}  // namespace strkern
