// Adds rows of 8-bit weights in 16 bits, which is exact for up to 256 rows.
#pragma once

#include "platform.hpp"

namespace strkern {

// Both arrays have room for `n` rounded up to 16. What lands beyond `n` means nothing.
STRKERN_INLINE void add_bytes(int16_t* __restrict totals, const int8_t* __restrict row, int64_t n) {
  for (int64_t start = 0; start < n; start += 16) {
#pragma GCC unroll 1  // unrolled, the block is no longer seen as one vector
    for (int k = 0; k < 16; ++k) totals[start + k] += row[start + k];
  }
}

}  // namespace strkern
