// Adds up rows of weights, a few columns at a time, so that the totals stay in registers.
#pragma once

#include "platform.hpp"

namespace strkern {

struct ScaledRow {
  const float* weights;
  double factor;
};

template <int Width>
STRKERN_INLINE void add_columns(double* totals, const ScaledRow* rows, int64_t n_rows, int64_t first) {
  double sums[Width] = {};
  for (int64_t row = 0; row < n_rows; ++row) {
    const float* weights = rows[row].weights + first;
#pragma GCC unroll 4
    for (int k = 0; k < Width; ++k) sums[k] += rows[row].factor * weights[k];
  }
  for (int k = 0; k < Width; ++k) totals[first + k] += sums[k];
}

// The width is 1 or a multiple of 8.
STRKERN_INLINE void add_rows_loop(double* totals, const ScaledRow* rows, int64_t n_rows, int64_t width) {
  if (width == 1) return add_columns<1>(totals, rows, n_rows, 0);
  int64_t first = 0;
  for (; first + 32 <= width; first += 32) add_columns<32>(totals, rows, n_rows, first);
  for (; first + 16 <= width; first += 16) add_columns<16>(totals, rows, n_rows, first);
  if (first < width) add_columns<8>(totals, rows, n_rows, first);
}

STRKERN_AVX2 inline void add_rows_avx2(double* totals, const ScaledRow* rows, int64_t n_rows, int64_t width) {
  add_rows_loop(totals, rows, n_rows, width);
}

inline void add_rows(double* totals, const ScaledRow* rows, int64_t n_rows, int64_t width, bool avx2) {
  if (avx2) add_rows_avx2(totals, rows, n_rows, width);
  else add_rows_loop(totals, rows, n_rows, width);
}

}  // namespace strkern
