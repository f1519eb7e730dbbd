// An allocator for large tables that are read at random, whose time would go on the TLB's misses.
#pragma once

#include <cstddef>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace strkern {

template <class T>
struct HugePages {
  using value_type = T;
  static constexpr size_t PAGE = size_t(1) << 21;

  HugePages() = default;
  template <class Other> HugePages(const HugePages<Other>&) {}
  bool operator==(const HugePages&) const { return true; }
  bool operator!=(const HugePages&) const { return false; }

  T* allocate(size_t n) {
    if (n * sizeof(T) < PAGE) return static_cast<T*>(::operator new(n * sizeof(T)));
    void* memory = ::operator new(n * sizeof(T), std::align_val_t(PAGE));
#ifdef MADV_HUGEPAGE
    madvise(memory, n * sizeof(T), MADV_HUGEPAGE);
#endif
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, size_t n) {
    // Not `?:`, of whose two calls clang runs both.
    if (n * sizeof(T) < PAGE) {
      ::operator delete(memory);
    } else {
      ::operator delete(memory, std::align_val_t(PAGE));
    }
  }
};

}  // namespace strkern
