// One row of the table of longest common suffixes, and the sum of its clipped lengths.
#pragma once
#include <algorithm>

#include "platform.hpp"

namespace strkern {

struct SuffixRow {
  const int32_t *z, *above;
  int32_t* row;
  int64_t length;
  int32_t symbol, too_short, longest;
};

STRKERN_INLINE int64_t extend_suffixes_loop(const SuffixRow& job) {
  const int32_t *__restrict z = job.z, *__restrict above = job.above;
  int32_t* __restrict row = job.row;
  const int32_t symbol = job.symbol, too_short = job.too_short, longest = job.longest;
  // Narrow sums vectorise better, so they are widened only when they could overflow.
  const int64_t block = std::max<int64_t>(1, INT32_MAX / longest);
  int64_t total = 0;
  for (int64_t start = 0; start < job.length; start += block) {
    int32_t sum = 0;
    for (int64_t j = start, stop = std::min(job.length, start + block); j < stop; ++j) {
      const int32_t run = std::min(above[j] + 1, longest) & -int32_t(z[j] == symbol);
      row[j + 1] = run;
      sum += std::max(run - too_short, 0);
    }
    total += sum;
  }
  return total;
}

STRKERN_AVX2 inline int64_t extend_suffixes_avx2(const SuffixRow& job) {
  return extend_suffixes_loop(job);
}

inline int64_t extend_suffixes(const SuffixRow& job, bool avx2) {
  return avx2 ? extend_suffixes_avx2(job) : extend_suffixes_loop(job);
}

}  // namespace strkern
