// Copies columns of a matrix's lower triangle to rows of its upper triangle.
// An ordinary store first fetches its cache line, and here each is in another row, where the
// processor does not look ahead. So whole lines are written with stores that bypass the cache.
#pragma once
#include <algorithm>

#include "platform.hpp"
#ifdef STRKERN_HAS_AVX2
#include <emmintrin.h>
#endif

namespace strkern {

constexpr int64_t MIRROR_STEP = 16;  // values: a whole number of lines, in either precision

#ifdef STRKERN_HAS_AVX2
inline void write_lines(double* row, const double* column, int64_t stride) {
  for (int j = 0; j < MIRROR_STEP; j += 2)
    _mm_stream_pd(row + j, _mm_setr_pd(column[j * stride], column[(j + 1) * stride]));
}

inline void write_lines(float* row, const float* column, int64_t stride) {
  for (int j = 0; j < MIRROR_STEP; j += 4) {
    const float* four = column + j * stride;
    _mm_stream_ps(row + j, _mm_setr_ps(four[0], four[stride], four[2 * stride], four[3 * stride]));
  }
}

// Other threads are only sure to see such stores after a fence.
inline void finish_lines() { _mm_sfence(); }
#else
template <class Value>
inline void write_lines(Value* row, const Value* column, int64_t stride) {
  for (int j = 0; j < MIRROR_STEP; ++j) row[j] = column[j * stride];
}

inline void finish_lines() {}
#endif

// Fills the rows [first, last) to the right of the diagonal, from the column `since` on.
template <class Value>
void mirror_rows(Value* values, int64_t size, int64_t stride, int64_t first, int64_t last, int64_t since) {
  for (int64_t step = std::max(first, since) / MIRROR_STEP; step <= size / MIRROR_STEP + 1; ++step) {
    for (int64_t i = first; i < last; ++i) {
      Value* row = values + i * stride;
      // Each row's steps are moved back to the starts of its own lines.
      const int64_t shift = reinterpret_cast<uintptr_t>(row) % LINE_BYTES / sizeof(Value);
      const int64_t start = std::max({step * MIRROR_STEP - shift, i + 1, since});
      const int64_t stop = std::min((step + 1) * MIRROR_STEP - shift, size);
      if (stop - start == MIRROR_STEP) write_lines(row + start, values + start * stride + i, stride);
      else for (int64_t j = start; j < stop; ++j) row[j] = values[j * stride + i];
    }
  }
  finish_lines();
}

}  // namespace strkern
