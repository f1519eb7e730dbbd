// Subsequences of up to five symbols, from only the cells where two symbols match.
//
// A common subsequence from cell (a, b) to cell (i, j) is worth λ^-(a+b) · λ^(i+j). So a match
// needs only plain sums of the first factor over the matches above and to the left, and one vector
// holds those for one to four symbols. The rows go in blocks. One scan of the columns gives each
// cell its sum over the rows above the block. Each earlier row of the block then adds the running
// sum of its own matches, as far as the last one to the left of the cell.
#pragma once
#include <algorithm>
#include <numeric>
#include <vector>

#include "subsequence_rows.hpp"

namespace strkern {

struct MatchTables {
  std::vector<double> powers, inverses;  // λ^position times a constant, and 1 over that
  int shortest, longest;

#ifndef STRKERN_HAS_AVX2  // `choose_engine` takes it only with AVX2
  void load(const double*, int64_t, int64_t) {}
  void compare(const int32_t*, int32_t, double*) {}
#else
  // `z` is as in SubsequenceRows. A group is the cells of one symbol, by column and then position.
  void load(const double* z, int64_t length, int64_t n_symbols) {
    for (int32_t symbol : symbols) group_of[symbol] = -1;
    group_of.resize(n_symbols, -1);
    symbols.clear();
    starts.assign(2, 0);
    for (int64_t cell = 0; cell < COLUMNS * length; ++cell) {
      if (z[cell] < 0) continue;
      int32_t& group = group_of[int32_t(z[cell])];
      if (group < 0) {
        group = symbols.size();
        symbols.push_back(z[cell]);
        starts.push_back(0);
      }
      ++starts[group + 2];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    // Padding goes to one more place, whose sums stay zero.
    n_places = starts.back() + 1;
    places.assign(COLUMNS * length, n_places - 1);
    factors.resize(n_places);
    counts.assign(symbols.size(), Cell{});
    for (int column = 0; column < COLUMNS; ++column)
      for (int64_t cell = column; cell < COLUMNS * length && z[cell] >= 0; cell += COLUMNS) {
        const int32_t group = group_of[int32_t(z[cell])];
        counts[group].sums[column] += 1;
        places[cell] = starts[group + 1]++;
        factors[places[cell]].inverse = inverses[cell / COLUMNS];
      }
    ranks.resize(symbols.size() * n_places);
    for (size_t group = 0; group < symbols.size(); ++group) rank(group);
    cells.resize((3 + BLOCK) * n_places);
  }

  // Sets each column's total of λ^(i-a + j-b).
  STRKERN_AVX2 void compare(const int32_t* x, int32_t n, double* totals) {
    Cell *above = cells.data(), *endings = above + n_places, *before = endings + n_places;
    std::fill_n(above, 3 * n_places, Cell{});
    FourLanes n_matches = {}, by_length[COLUMNS] = {};
    for (int32_t first = 0; first < n; first += BLOCK) {
      Row block[BLOCK];
      int size = 0;
      for (int32_t i = first; i < std::min(first + BLOCK, n); ++i)
        if (const int32_t group = group_of[x[i]]; group >= 0) {
          block[size++] = {i, group};
          n_matches += counts[group].sums;
        }
      if (size && first) scan(above, before);
      if (size) add_rows<0>(block, size);
    }
    for (size_t cell = 0; cell < places.size(); cell += COLUMNS)
      for (int column = 0; column < COLUMNS; ++column)
        by_length[column] += powers[cell / COLUMNS] * endings[places[cell + column]].sums;
    for (int column = 0; column < COLUMNS; ++column) {
      totals[column] = 0;
      for (int length = shortest; length <= longest; ++length)
        totals[column] += length == 1 ? n_matches[column] : by_length[column][length - 2];
    }
  }

 private:
  static constexpr int COLUMNS = 4, BLOCK = 8;
  struct alignas(32) Cell { FourLanes sums; };
  struct Row { int32_t position, group; };
  struct Factors { double inverse, continues; };  // 0 for a group's first cell in a column, else 1

  // Gives each place the rank, from 1, of the group's last cell to its left, as an offset in doubles.
  void rank(int32_t group) {
    const uint32_t start = starts[group], size = starts[group + 1] - start;
    uint16_t *row = &ranks[group * n_places], last[COLUMNS] = {};
    for (size_t cell = 0; cell < places.size(); cell += COLUMNS)
      for (int column = 0; column < COLUMNS; ++column) {
        const uint32_t place = places[cell + column];
        row[place] = last[column];
        last[column] = place - start < size ? 4 * (place - start + 1) : last[column];
      }
    for (uint32_t place = start; place < start + size; ++place) factors[place].continues = row[place] > 0;
  }

  STRKERN_AVX2 STRKERN_INLINE void scan(const Cell* above, Cell* before) {
    FourLanes left[COLUMNS] = {};
    for (const int32_t *place = places.data(), *end = place + places.size(); place < end; place += COLUMNS)
#pragma GCC unroll 4
      for (int column = 0; column < COLUMNS; ++column) {
        const int32_t k = place[column];
        before[k].sums = left[column];
        left[column] += above[k].sums;
      }
  }

  // Takes the block's rows from R on, each compiled for its number of earlier rows.
  template <int R>
  STRKERN_AVX2 STRKERN_INLINE void add_rows(const Row* block, int size) {
    Cell *above = cells.data(), *endings = above + n_places, *before = endings + n_places, *running[R + 1];
    const uint16_t* ranks_in[R + 1];
    for (int r = 0; r <= R; ++r) {
      running[r] = before + (r + 1) * n_places;
      ranks_in[r] = &ranks[block[r].group * n_places];
    }
    const Factors* of_place = factors.data();
    const double power = powers[block[R].position];
    const __m256d inverse = _mm256_set1_pd(inverses[block[R].position]);
    const int64_t start = starts[block[R].group], stop = starts[block[R].group + 1];
    FourLanes sum = running[R][0].sums = FourLanes{};
    for (int64_t k = start; k < stop; ++k) {
      FourLanes sums = before[k].sums;
#pragma GCC unroll 8
      for (int r = 0; r < R; ++r) sums += _mm256_load_pd(reinterpret_cast<double*>(running[r]) + ranks_in[r][k]);
      endings[k].sums += power * sums;
      // Each subsequence grows by this match, and one of a single symbol starts here.
      const FourLanes longer = _mm256_blend_pd(_mm256_permute4x64_pd(sums, 0x90), inverse * of_place[k].inverse, 1);
      above[k].sums += longer;
      if (R + 1 < BLOCK) running[R][k - start + 1].sums = sum = of_place[k].continues * sum + longer;
    }
    if constexpr (R + 1 < BLOCK)
      if (R + 1 < size) add_rows<R + 1>(block, size);
  }

  int64_t n_places = 0;
  std::vector<int32_t> symbols, group_of, starts, places;
  std::vector<uint16_t> ranks;  // [group][place]
  std::vector<Factors> factors;
  std::vector<Cell> counts;  // [group][column]
  std::vector<Cell> cells;   // by place, `above`, `endings` and `before`; then each row's running sums
#endif
};

}  // namespace strkern
