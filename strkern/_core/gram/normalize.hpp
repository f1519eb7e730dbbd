// Divides a row of raw values by the samples' norms.
#pragma once

#include "platform.hpp"

namespace strkern {

// Scaling rounds three times, and equal samples should give exactly 1.
STRKERN_INLINE double clipped(double value) {
  value = value > 1 - 1e-15 ? 1 : value;
  return value < -1 ? -1 : value;
}

template <class Result>
STRKERN_INLINE void normalize_loop(Result* out, const double* values, double scale, const double* others, int64_t n) {
  // The inverse norms are multiplied first, so that k(i, j) rounds as k(j, i) does, unless they are
  // so large that their product could overflow.
  const double early = scale > 1e100 ? scale : 1, late = scale > 1e100 ? 1 : scale;
  for (int64_t j = 0; j < n; ++j) out[j] = Result(clipped(values[j] * early * (late * others[j])));
}

template <class Result>
STRKERN_AVX2 void normalize_avx2(Result* out, const double* values, double scale, const double* others, int64_t n) {
  normalize_loop(out, values, scale, others, n);
}

// `scale` is the inverse norm of the row's sample, and `others` are those of the columns.
template <class Result>
inline void normalize_row(Result* out, const double* values, double scale, const double* others, int64_t n, bool avx2) {
  avx2 ? normalize_avx2(out, values, scale, others, n) : normalize_loop(out, values, scale, others, n);
}

}  // namespace strkern
