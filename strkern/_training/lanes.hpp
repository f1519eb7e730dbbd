// A sample's features against a table of [feature][w, then W][lane], one output to a lane.
// With eight lanes a feature is one cache line and one vector.
#pragma once

#include "platform.hpp"

namespace strkern {

enum LaneStep { LANE_DOT, LANE_ADD, LANE_SQUARES };

// `lanes` gets Σ value · w, or Σ value² · W; or it is the step, which adds step · value · W to w.
template <int Width, LaneStep step, class Row>
STRKERN_INLINE void lane_loop(const Row row, float* table, float* lanes) {
  float sums[4][Width] = {}, steps[Width];
  for (int k = 0; step == LANE_ADD && k < Width; ++k) steps[k] = lanes[k];
  auto cell_at = [&](int64_t entry) STRKERN_LAMBDA { return table + 2 * Width * int64_t(row.features[entry]); };
  auto visit = [&](int64_t entry, float value, float* sum) STRKERN_LAMBDA {
    // A step follows the dot product of the same row, which has brought in its cells.
    if (step != LANE_ADD && entry + 32 < row.size) prefetch(cell_at(entry + 32));
    float* cell = cell_at(entry);
#pragma GCC unroll 1  // unrolled, the lanes are no longer seen as one vector
    for (int k = 0; k < Width; ++k) {
      if (step == LANE_DOT) sum[k] += value * cell[k];
      if (step == LANE_SQUARES) sum[k] += value * value * cell[Width + k];
      if (step == LANE_ADD) cell[k] += value * steps[k] * cell[Width + k];
    }
  };
  int64_t entry = 0;
  for (; entry + 2 <= row.n_values; entry += 2) {
    visit(entry, float(row.values[entry]), sums[0]);
    visit(entry + 1, float(row.values[entry + 1]), sums[1]);
  }
  if (entry < row.n_values) visit(entry, float(row.values[entry]), sums[2]), ++entry;
  for (; entry + 4 <= row.size; entry += 4) {
    visit(entry, 1, sums[0]), visit(entry + 1, 1, sums[1]);
    visit(entry + 2, 1, sums[2]), visit(entry + 3, 1, sums[3]);
  }
  for (; entry < row.size; ++entry) visit(entry, 1, sums[3]);
  if (step != LANE_ADD)
    for (int k = 0; k < Width; ++k) lanes[k] = (sums[0][k] + sums[1][k]) + (sums[2][k] + sums[3][k]);
}

template <int Width, class Row>
STRKERN_INLINE void lane_steps(const Row& row, float* table, LaneStep step, float* lanes) {
  if (step == LANE_DOT) lane_loop<Width, LANE_DOT>(row, table, lanes);
  else if (step == LANE_ADD) lane_loop<Width, LANE_ADD>(row, table, lanes);
  else lane_loop<Width, LANE_SQUARES>(row, table, lanes);
}

template <class Row>
STRKERN_AVX2 void lane_steps_avx2(const Row& row, float* table, LaneStep step, float* lanes) {
  lane_steps<8>(row, table, step, lanes);
}

template <class Row>
inline void over_lanes(const Row& row, float* table, LaneStep step, float* lanes, int width, bool avx2) {
  if (width == 1) lane_steps<1>(row, table, step, lanes);
  else if (avx2) lane_steps_avx2(row, table, step, lanes);
  else lane_steps<8>(row, table, step, lanes);
}

}  // namespace strkern
