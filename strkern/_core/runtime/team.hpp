// A team of threads, from OpenMP where the compiler has it, and the clock that its leader polls by.
#pragma once
#include <chrono>
#include <exception>
#include <thread>
#include <vector>
#ifdef _OPENMP
#include <omp.h>
#endif

namespace strkern {

#ifdef _OPENMP
constexpr bool has_openmp = true;
inline int openmp_threads() { return omp_get_max_threads(); }
inline void run_team(int size, void (*work)(void*, int), void* context) {
#pragma omp parallel num_threads(size)
  work(context, omp_get_thread_num());
}
#else
constexpr bool has_openmp = false;
inline int openmp_threads() { return 0; }

// Joins on any way out: at its exit, Python ends a daemon thread by unwinding its stack.
struct Followers {
  std::vector<std::thread> threads;
  ~Followers() {
    for (std::thread& thread : threads) thread.join();
  }
};

// No thread outlives the call, so none is idle between calls or missing after a fork.
inline void run_team(int size, void (*work)(void*, int), void* context) {
  Followers followers;
  try {
    for (int thread = 1; thread < size; thread++) {
      followers.threads.emplace_back(work, context, thread);
    }
  } catch (const std::exception&) {
    // The system has no more threads to give. Those that started take all the items.
  }
  work(context, 0);
}
#endif

inline double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}
inline void nap() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

}  // namespace strkern
