// A hash table from pairs of integers to integers, with open addressing.
// Folding `intern` over a sequence numbers sequences exactly: equal ids mean equal sequences.
#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

#include "huge_pages.hpp"

namespace strkern {

class PairTable {
 public:
  static constexpr int32_t MISSING = -1;

  PairTable() { reset(0); }
  int32_t size() const { return used; }

  // Forgets everything, in time proportional to the number of keys expected next.
  void reset(int64_t expected) {
    for (shift = 60; (int64_t(1) << (64 - shift)) < 2 * expected;) --shift;
    slots.assign(size_t(1) << (64 - shift), Slot{0, 0, MISSING});
    used = 0;
  }

  int32_t get(int32_t a, int32_t b) const { return slots[find(a, b)].value; }

  // Where a search for the pair starts, for a caller to prefetch.
  const void* home(int32_t a, int32_t b) const { return &slots[first_slot(a, b)]; }

  void set(int32_t a, int32_t b, int32_t value) {
    Slot& slot = slots[find(a, b)];
    used += slot.value == MISSING;
    slot = {a, b, value};
    if (2 * size_t(used) > slots.size()) grow();
  }

  // The pair's number: 0, 1, 2, ... in order of first sight.
  int32_t intern(int32_t a, int32_t b) {
    Slot& slot = slots[find(a, b)];
    if (slot.value != MISSING) return slot.value;
    slot = {a, b, used++};
    if (2 * size_t(used) > slots.size()) grow();
    return used - 1;
  }

  // Writes each interned pair at twice its number.
  void list_pairs(int32_t* pairs) const {
    for (const Slot& slot : slots)
      if (slot.value != MISSING) pairs[2 * size_t(slot.value)] = slot.a, pairs[2 * size_t(slot.value) + 1] = slot.b;
  }

 private:
  struct Slot { int32_t a, b, value; };
  std::vector<Slot, HugePages<Slot>> slots;
  int shift;
  int32_t used;

  size_t first_slot(int32_t a, int32_t b) const {
    return (uint32_t(a) * 0x9E3779B97F4A7C15u + uint32_t(b) * 0xC2B2AE3D27D4EB4Fu) >> shift;
  }

  size_t find(int32_t a, int32_t b) const {
    size_t i = first_slot(a, b);
    while (slots[i].value != MISSING && (slots[i].a != a || slots[i].b != b))
      i = (i + 1) & (slots.size() - 1);
    return i;
  }

  void grow() {
    std::vector<Slot, HugePages<Slot>> old(2 * slots.size(), Slot{0, 0, MISSING});
    old.swap(slots);
    --shift;
    for (const Slot& slot : old)
      if (slot.value != MISSING) slots[find(slot.a, slot.b)] = slot;
  }
};

}  // namespace strkern
