// total += factor · terms, over the outputs of a model.
#pragma once

#include "platform.hpp"

namespace strkern {

STRKERN_INLINE void add_scaled_loop(double* __restrict total, const float* terms, double factor, int64_t n) {
  for (int64_t i = 0; i < n; ++i) total[i] += factor * terms[i];
}

STRKERN_AVX2 inline void add_scaled_avx2(double* total, const float* terms, double factor, int64_t n) {
  add_scaled_loop(total, terms, factor, n);
}

inline void add_scaled(double* total, const float* terms, double factor, int64_t n, bool avx2) {
  avx2 && n >= 8 ? add_scaled_avx2(total, terms, factor, n) : add_scaled_loop(total, terms, factor, n);
}

}  // namespace strkern
