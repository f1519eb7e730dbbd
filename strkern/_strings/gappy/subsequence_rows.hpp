// Some rows of the subsequence tables, for all levels and lanes. See tables.pyx.
#pragma once
#include "platform.hpp"
#ifdef STRKERN_HAS_AVX2
#include <immintrin.h>
#endif
#include "wide.hpp"

namespace strkern {

struct SubsequenceRows {
  const double* z;  // [position][lane]: symbols, or if `smoothed` their similarity to x's symbol
  void* above;      // [position][level - 1][lane]
  void* totals;     // [level][lane]
  void* carried;    // scratch of the same size
  const int32_t* x;
  int64_t n_rows, length, n_levels;
  double decay;
  bool smoothed;
};

#ifdef __GNUC__
// Any double* may be read as these, so they are aligned like one.
typedef double TwoLanes __attribute__((vector_size(16), aligned(8), may_alias));
typedef double FourLanes __attribute__((vector_size(32), aligned(8), may_alias));
typedef double EightLanes __attribute__((vector_size(64), aligned(8), may_alias));
#else
using TwoLanes = double;
#endif
struct Portable { using Number = TwoLanes; using Symbol = TwoLanes; };
struct Unbounded { using Number = Wide; using Symbol = double; };

// With `Levels` fixed, a cell's levels stay in registers; zero takes any number of them.
template <class Kind, int Levels, bool smoothed>
STRKERN_INLINE void subsequence_loop(const SubsequenceRows& row) {
  using Number = typename Kind::Number;
  using Symbol = typename Kind::Symbol;
  const int64_t n_levels = Levels ? Levels : row.n_levels, length = row.length;
  const Number zero = Symbol{}, one = Symbol{} + 1.0, decay = Symbol{} + row.decay;
  const Symbol* z = reinterpret_cast<const Symbol*>(row.z);
  Number* all_totals = static_cast<Number*>(row.totals);
  Number few_before[Levels + 1], few_totals[Levels + 1];
  Number* before = Levels ? few_before : static_cast<Number*>(row.carried);
  Number* totals = Levels ? few_totals : all_totals;
#pragma GCC unroll 8
  for (int64_t l = 0; l < n_levels; ++l) totals[l] = all_totals[l];
  for (int64_t i = 0; i < row.n_rows; ++i) {
    const Symbol symbol = Symbol{} + double(row.x[i]);
    Number* above = static_cast<Number*>(row.above);
#pragma GCC unroll 8
    for (int64_t l = 0; l < n_levels; ++l) before[l] = zero;
#pragma GCC unroll 2
    for (int64_t j = 0; j < length; ++j, above += n_levels - 1) {
      const Symbol here = z[j];
      const auto match = here == symbol;
      // From the top level down, each reads the one below before that moves on.
#pragma GCC unroll 8
      for (int64_t l = n_levels - 1; l >= 0; --l) {
        Number ending = l ? before[l - 1] : one;
        if constexpr (smoothed) ending = ending * here;
        else ending = match ? ending : zero;
        totals[l] = totals[l] + ending;
        if (l + 1 == n_levels) continue;
        const Number old = above[l];
        before[l] = decay * before[l] + old;
        above[l] = decay * old + ending;
      }
    }
  }
#pragma GCC unroll 8
  for (int64_t l = 0; l < n_levels; ++l) all_totals[l] = totals[l];
}

template <class Kind, int Levels = 6>
STRKERN_INLINE void subsequence_levels(const SubsequenceRows& row) {
  if constexpr (Levels > 0)
    if (row.n_levels != Levels) return subsequence_levels<Kind, Levels - 1>(row);
  row.smoothed ? subsequence_loop<Kind, Levels, true>(row) : subsequence_loop<Kind, Levels, false>(row);
}

#ifdef STRKERN_HAS_AVX2
struct Avx2 { using Number = FourLanes; using Symbol = FourLanes; };
struct Avx512 { using Number = EightLanes; using Symbol = EightLanes; };

STRKERN_AVX2 inline void subsequence_rows_avx2(const SubsequenceRows& row) { subsequence_levels<Avx2>(row); }
STRKERN_AVX512 inline void subsequence_rows_avx512(const SubsequenceRows& row) { subsequence_levels<Avx512>(row); }
#endif

inline int subsequence_lanes(int simd) { return simd ? 2 << simd : sizeof(TwoLanes) / sizeof(double); }

inline void subsequence_rows(const SubsequenceRows& row, int simd) {
#ifdef STRKERN_HAS_AVX2
  if (simd != PORTABLE) {
    // Long gaps decay through the subnormal numbers, which some processors take 100 cycles over.
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON);
    simd == AVX512 ? subsequence_rows_avx512(row) : subsequence_rows_avx2(row);
    return _mm_setcsr(mode);
  }
#endif
  subsequence_levels<Portable>(row);
}

inline void wide_subsequence_rows(const SubsequenceRows& row) { subsequence_levels<Unbounded, 0>(row); }

}  // namespace strkern
