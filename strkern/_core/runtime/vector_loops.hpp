// The two loops over dense vectors that linear models spend their time in.
#pragma once

#include "platform.hpp"

namespace strkern {

template <class Total, class Term>
STRKERN_INLINE void add_scaled_loop(Total* __restrict total, const Term* terms, Total factor, int64_t n) {
  for (int64_t i = 0; i < n; ++i) total[i] += factor * terms[i];
}

template <class Total, class Term>
STRKERN_AVX2 void add_scaled_avx2(Total* total, const Term* terms, Total factor, int64_t n) {
  add_scaled_loop(total, terms, factor, n);
}

// total += factor · terms
template <class Total, class Term>
inline void add_scaled(Total* total, const Term* terms, double factor, int64_t n, bool avx2) {
  if (n == 1) total[0] += Total(factor) * terms[0];
  else if (avx2 && n >= 8) add_scaled_avx2(total, terms, Total(factor), n);
  else add_scaled_loop(total, terms, Total(factor), n);
}

// Many partial sums, since the compiler may not reorder one.
STRKERN_INLINE float dot_loop(const float* a, const float* b, int64_t n) {
  float sums[32] = {}, total = 0;
  int64_t i = 0;
  for (; i + 32 <= n; i += 32)
    for (int k = 0; k < 32; ++k) sums[k] += a[i + k] * b[i + k];
  for (; i < n; ++i) total += a[i] * b[i];
  for (int k = 0; k < 8; ++k) total += (sums[k] + sums[k + 8]) + (sums[k + 16] + sums[k + 24]);
  return total;
}

STRKERN_AVX2 inline float dot_avx2(const float* a, const float* b, int64_t n) { return dot_loop(a, b, n); }

inline float dot_product(const float* a, const float* b, int64_t n, bool avx2) {
  return avx2 ? dot_avx2(a, b, n) : dot_loop(a, b, n);
}

}  // namespace strkern
