// Scores of one window of x with every window of 64 columns, and their tally. See windows.pyx.
// A Cell is a byte where symbols and scores fit one, and 32 bits otherwise.
#pragma once
#include <algorithm>

#include "platform.hpp"

namespace strkern {

constexpr int WINDOW_LANES = 64;

template <class Cell>
struct WindowRow {
  const Cell* z;      // [position][lane], readable from -window on
  const Cell* whole;  // all ones where the window that ends here has no gap; null if none has
  const Cell* above;  // the last row's scores, readable from -1 on
  Cell* row;
  Cell* scores;       // `row`, with zero for windows that are not whole
  int64_t length, window;
  int64_t step;  // the cells from one position to the next: the lanes, or 1 if one column fills them
  const double* position_weights;  // of the window that ends at each cell, or null if all are 1
  double position_weight;          // of x's window
  Cell entering, leaving;
  const double* weights;  // by score
  int64_t lowest;         // the first score that has a weight; at least 1
  double* totals;         // by lane; null if x's window is not whole
};

// Σ max(score - floor, 0) for each lane, modulo the cell's range.
template <class Cell>
STRKERN_INLINE void sum_excess(const Cell* scores, int64_t length, Cell floor, Cell* excess) {
  Cell sums[WINDOW_LANES] = {};
#pragma GCC unroll 4
  for (const Cell* cells = scores; cells < scores + length * WINDOW_LANES; cells += WINDOW_LANES)
#pragma GCC unroll 1  // unrolled, the lanes are no longer seen as one vector
    for (int lane = 0; lane < WINDOW_LANES; ++lane) sums[lane] += std::max(cells[lane], floor);
  for (int lane = 0; lane < WINDOW_LANES; ++lane) excess[lane] = sums[lane] - Cell(floor * length);
}

// Few scores have a weight, so each is counted in a pass of its own. The count is the second
// difference of the excess, which takes fewer instructions than a comparison does.
template <class Cell>
STRKERN_INLINE void tally(const WindowRow<Cell>& job, int64_t first, Cell top) {
  const Cell* scores = job.scores;
  if (job.position_weights) {
    for (int64_t start = first * WINDOW_LANES; top >= job.lowest && start < job.length * WINDOW_LANES;
         start += WINDOW_LANES) {
      Cell best = 0;
#pragma GCC unroll 1
      for (int lane = 0; lane < WINDOW_LANES; ++lane) best = std::max(best, scores[start + lane]);
      for (int lane = 0; best >= job.lowest && lane < WINDOW_LANES; ++lane)
        job.totals[lane] +=
            job.position_weight * job.position_weights[start + lane] * job.weights[scores[start + lane]];
    }
    return;
  }
  if (top - job.lowest > 24) {
    for (int64_t cell = first * WINDOW_LANES; cell < job.length * WINDOW_LANES; ++cell)
      job.totals[cell % WINDOW_LANES] += job.weights[scores[cell]];
    return;
  }
  for (int64_t start = first; start < job.length; start += 255) {
    Cell excess[WINDOW_LANES], last_excess[WINDOW_LANES] = {}, n_higher[WINDOW_LANES] = {};
    for (int64_t level = top; level >= job.lowest; --level) {
      sum_excess(scores + start * WINDOW_LANES, std::min<int64_t>(job.length - start, 255), Cell(level - 1), excess);
      const double weight = job.weights[level];
      double* __restrict totals = job.totals;
      for (int lane = 0; lane < WINDOW_LANES; ++lane) {
        const Cell n_this_high = excess[lane] - last_excess[lane];
        totals[lane] += weight * Cell(n_this_high - n_higher[lane]);
        last_excess[lane] = excess[lane], n_higher[lane] = n_this_high;
      }
    }
  }
}

template <class Cell, bool all_whole>
STRKERN_INLINE Cell slide(const Cell* __restrict z, const Cell* __restrict z_before,
                          const Cell* __restrict whole, const Cell* __restrict diagonal,
                          Cell* __restrict row, Cell* __restrict scores, int64_t n_cells,
                          Cell entering, Cell leaving) {
  Cell top = 0;
  for (int64_t cell = 0; cell < n_cells; ++cell) {
    const Cell score = diagonal[cell] + (z[cell] == entering) - (z_before[cell] == leaving);
    const Cell counted = all_whole ? score : Cell(score & whole[cell]);
    row[cell] = score;
    if (!all_whole) scores[cell] = counted;
    top = std::max(top, counted);
  }
  return top;
}

template <class Cell>
STRKERN_INLINE void hamming_loop(const WindowRow<Cell>& job) {
  const Cell *before = job.z - job.window * job.step, *diagonal = job.above - job.step;
  const int64_t n_cells = job.length * WINDOW_LANES;
  const Cell top =
      job.whole ? slide<Cell, false>(job.z, before, job.whole, diagonal, job.row, job.scores, n_cells, job.entering, job.leaving)
                : slide<Cell, true>(job.z, before, nullptr, diagonal, job.row, nullptr, n_cells, job.entering, job.leaving);
  if (job.totals) tally(job, (job.window - 1) * job.step / WINDOW_LANES, top);
}

// The score is the length of the common run that ends at each position, up to `window`.
// `above` holds x, a symbol a position.
template <class Cell>
STRKERN_INLINE void aligned_loop(const WindowRow<Cell>& job) {
  Cell runs[WINDOW_LANES] = {}, tops[WINDOW_LANES] = {};
  const Cell longest = Cell(job.window);
  const Cell* __restrict z = job.z;
  Cell* __restrict scores = job.scores;
  for (int64_t j = 0, length = job.length; j < length; ++j, z += WINDOW_LANES, scores += WINDOW_LANES) {
    const Cell symbol = job.above[j];
#pragma GCC unroll 1
    for (int lane = 0; lane < WINDOW_LANES; ++lane) {
      const Cell longer = std::min(Cell(runs[lane] + 1), longest);
      scores[lane] = runs[lane] = z[lane] == symbol ? longer : Cell(0);
      tops[lane] = std::max(tops[lane], runs[lane]);
    }
  }
  tally(job, 0, *std::max_element(tops, tops + WINDOW_LANES));
}

template <class Cell>
STRKERN_AVX2 void window_row_avx2(const WindowRow<Cell>& job, bool aligned) {
  aligned ? aligned_loop(job) : hamming_loop(job);
}

template <class Cell>
STRKERN_AVX512 void window_row_avx512(const WindowRow<Cell>& job, bool aligned) {
  aligned ? aligned_loop(job) : hamming_loop(job);
}

template <class Cell>
void window_row(const WindowRow<Cell>& job, bool aligned, int simd) {
  if (simd == AVX512) return window_row_avx512(job, aligned);
  if (simd == AVX2) return window_row_avx2(job, aligned);
  aligned ? aligned_loop(job) : hamming_loop(job);
}

}  // namespace strkern
