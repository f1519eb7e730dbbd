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
  void* starts;     // [level][lane]
  void* total;      // [lane]
  void* carried;    // scratch: [level][lane]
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
// Each kind takes as many rows in one pass as its registers hold.
struct Portable { using Number = TwoLanes; using Symbol = TwoLanes; static constexpr int ROWS = 2; };
struct Unbounded { using Number = Wide; using Symbol = double; static constexpr int ROWS = 1; };

// Takes `Rows` symbols of x along z. With `Levels` fixed, a cell's levels stay in registers; zero
// takes any number of them.
template <class Kind, int Levels, int Rows, bool smoothed>
STRKERN_INLINE void subsequence_pass(const SubsequenceRows& job, const int32_t* x) {
  using Number = typename Kind::Number;
  using Symbol = typename Kind::Symbol;
  const int64_t n_tables = (Levels ? Levels : job.n_levels) - 1, length = job.length;
  const Number zero = Symbol{}, decay = Symbol{} + job.decay;
  const Number* starts = static_cast<const Number*>(job.starts);
  const Symbol* z = reinterpret_cast<const Symbol*>(job.z);
  Number* above = static_cast<Number*>(job.above);
  Number few_before[Rows * Levels + 1], few_above[Levels + 1], totals[Rows];
  Number* before = Levels ? few_before : static_cast<Number*>(job.carried);
  Symbol symbols[Rows];
#pragma GCC unroll 32
  for (int64_t i = 0; i < Rows * n_tables; ++i) before[i] = zero;
#pragma GCC unroll 4
  for (int r = 0; r < Rows; ++r) {
    symbols[r] = Symbol{} + double(x[r]);
    totals[r] = zero;
  }
  for (int64_t j = 0; j < length; ++j, above += n_tables) {
    const Symbol here = z[j];
    Number* column = Levels ? few_above : above;
#pragma GCC unroll 8
    for (int64_t l = 0; l < Levels - 1; ++l) column[l] = above[l];
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) {
      const auto match = here == symbols[r];
      Number* left = before + r * n_tables;
      // From the top level down, each reads the one below before that moves on.
#pragma GCC unroll 8
      for (int64_t l = n_tables; l >= 0; --l) {
        Number ending = l == 0 ? starts[0] : left[l - 1] + starts[l];
        if constexpr (smoothed) ending = ending * here;
        else ending = match ? ending : zero;
        if (l == n_tables) {
          totals[r] = totals[r] + ending;
          continue;
        }
        left[l] = decay * left[l] + column[l];
        column[l] = decay * column[l] + ending;
      }
    }
#pragma GCC unroll 8
    for (int64_t l = 0; l < Levels - 1; ++l) above[l] = column[l];
  }
  Number& total = *static_cast<Number*>(job.total);
#pragma GCC unroll 4
  for (int r = 0; r < Rows; ++r) total = total + totals[r];
}

template <class Kind, int Levels, bool smoothed>
STRKERN_INLINE void subsequence_loop(const SubsequenceRows& job) {
  constexpr int ROWS = Levels && !smoothed ? Kind::ROWS : 1;
  int64_t i = 0;
  for (; i + ROWS <= job.n_rows; i += ROWS) subsequence_pass<Kind, Levels, ROWS, smoothed>(job, job.x + i);
  for (; ROWS > 1 && i < job.n_rows; ++i) subsequence_pass<Kind, Levels, 1, smoothed>(job, job.x + i);
}

template <class Kind, int Levels = 6>
STRKERN_INLINE void subsequence_levels(const SubsequenceRows& row) {
  if constexpr (Levels > 0)
    if (row.n_levels != Levels) return subsequence_levels<Kind, Levels - 1>(row);
  row.smoothed ? subsequence_loop<Kind, Levels, true>(row) : subsequence_loop<Kind, Levels, false>(row);
}

#ifdef STRKERN_HAS_AVX2
struct Avx2 { using Number = FourLanes; using Symbol = FourLanes; static constexpr int ROWS = 2; };
struct Avx512 { using Number = EightLanes; using Symbol = EightLanes; static constexpr int ROWS = 4; };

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
