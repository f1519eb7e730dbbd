// One position of a table over all windows: to the sum over its symbols and their differences from
// the first, and back. See table.pyx.
#pragma once

#include "platform.hpp"

namespace strkern {

// The cells are [group][symbol][stride]. `Size` is the alphabet's, or zero for any.
template <int Size, int Stride, bool inverse>
STRKERN_INLINE void transform_position(double* cells, int64_t n_cells, int64_t any_stride, int64_t any_size) {
  const int64_t size = Size ? Size : any_size, stride = Stride ? Stride : any_stride;
  const double share = 1.0 / size;
  for (double* group = cells; group < cells + n_cells; group += size * stride) {
#pragma GCC ivdep
    for (int64_t i = 0; i < stride; ++i) {
      double first = group[i], others = 0;
      for (int64_t s = 1; s < size; ++s) others += group[s * stride + i];
      if (inverse) first = (first - others) * share;
      group[i] = inverse ? first : first + others;
      for (int64_t s = 1; s < size; ++s) group[s * stride + i] += inverse ? first : -first;
    }
  }
}

template <bool inverse>
STRKERN_INLINE void transform_positions(double* cells, int64_t n_cells, int64_t stride, int64_t size) {
  for (; stride < n_cells; stride *= size) {
    if (size != 4) transform_position<0, 0, inverse>(cells, n_cells, stride, size);
    else if (stride == 1) transform_position<4, 1, inverse>(cells, n_cells, stride, size);
    else if (stride == 4) transform_position<4, 4, inverse>(cells, n_cells, stride, size);
    else transform_position<4, 0, inverse>(cells, n_cells, stride, size);
  }
}

STRKERN_AVX2 inline void transform_avx2(double* cells, int64_t n_cells, int64_t stride, int64_t size, bool inverse) {
  inverse ? transform_positions<true>(cells, n_cells, stride, size)
          : transform_positions<false>(cells, n_cells, stride, size);
}

// Every position whose stride is at least `stride`.
inline void transform(double* cells, int64_t n_cells, int64_t stride, int64_t size, bool inverse, bool avx2) {
  if (avx2) return transform_avx2(cells, n_cells, stride, size, inverse);
  inverse ? transform_positions<true>(cells, n_cells, stride, size)
          : transform_positions<false>(cells, n_cells, stride, size);
}

}  // namespace strkern
