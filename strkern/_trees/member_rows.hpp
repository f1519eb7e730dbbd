// The loops of sweep.pyx that run over all of a group's members, at the widest vectors.
#pragma once

#include "platform.hpp"

namespace strkern {

// Sets the row to a value; or, given `terms`, adds those to it.
STRKERN_INLINE void update_loop(double* __restrict row, const double* terms, double value, int64_t n) {
  if (terms)
    for (int64_t i = 0; i < n; ++i) row[i] += terms[i];
  else
    for (int64_t i = 0; i < n; ++i) row[i] = value;
}

// A store that straddles two cache lines costs double, so the row is split at its first line.
STRKERN_INLINE void update_by_lines(double* row, const double* terms, double value, int64_t n) {
  const int64_t head = -reinterpret_cast<uintptr_t>(row) % LINE_BYTES / sizeof(double);
  update_loop(row, terms, value, head);
  update_loop(row + head, terms ? terms + head : nullptr, value, n - head);
}

STRKERN_AVX2 inline void update_avx2(double* row, const double* terms, double value, int64_t n) {
  update_by_lines(row, terms, value, n);
}

STRKERN_AVX512 inline void update_avx512(double* row, const double* terms, double value, int64_t n) {
  update_by_lines(row, terms, value, n);
}

inline void update_row(double* row, const double* terms, double value, int64_t n, int simd) {
  if (n < 32 || simd == PORTABLE) return update_loop(row, terms, value, n);
  simd == AVX512 ? update_avx512(row, terms, value, n) : update_avx2(row, terms, value, n);
}

}  // namespace strkern
