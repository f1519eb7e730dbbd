// Numbers n-grams, each spelled as its prefix's number and one more symbol, in order of first sight.
// Most prefixes have one continuation. That is kept beside the prefix, and only the others are
// hashed, so the trie is half the size of a hash table, and what was seen together lies together.
#pragma once
#include <vector>

#include "pair_table.hpp"

namespace strkern {

class Trie {
 public:
  static constexpr int32_t MISSING = PairTable::MISSING;
  struct Child { int32_t symbol, number; };

  Trie() { reset(0); }
  int32_t size() const { return int32_t(children.size()) - 1; }

  // Forgets everything. The numbers start at `start`; a smaller prefix belongs to another trie.
  void reset(int32_t start) {
    first = start;
    children.assign(1, {MISSING, MISSING});
    others.reset(others.size());
  }

  // The first continuation of one of its own prefixes. Any other prefix has none.
  const Child* child_of(int32_t prefix) const {
    const uint32_t index = uint32_t(prefix - first);
    return &children[index < uint32_t(size()) ? index + 1 : 0];
  }

  const void* home_of_other(int32_t prefix, int32_t symbol) const { return others.home(prefix, symbol); }
  int32_t get_other(int32_t prefix, int32_t symbol) const { return others.get(prefix, symbol); }

  int32_t intern(int32_t prefix, int32_t symbol) {
    const int32_t next = first + size();
    Child* child = prefix < first ? nullptr : &children[prefix - first + 1];
    if (child && child->symbol == symbol) return child->number;
    if (child && child->number == MISSING) *child = {symbol, next};
    else if (const int32_t number = others.get(prefix, symbol); number != MISSING) return number;
    else others.set(prefix, symbol, next);
    children.push_back({MISSING, MISSING});
    return next;
  }

  // Writes each n-gram's prefix and symbol at twice its number, for a trie that starts at 0.
  void list_spellings(int32_t* pairs) const {
    others.list_pairs(pairs);
    for (int32_t prefix = 0; prefix < size(); ++prefix)
      if (const Child child = children[prefix + 1]; child.number != MISSING)
        pairs[2 * size_t(child.number)] = prefix, pairs[2 * size_t(child.number) + 1] = child.symbol;
  }

 private:
  int32_t first;
  std::vector<Child, HugePages<Child>> children;  // after one that is always missing
  PairTable others;
};

}  // namespace strkern
