// A team of OpenMP threads, and the clock that its leader polls by.
#pragma once
#include <chrono>
#include <thread>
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
inline int openmp_threads() { return 1; }
inline void run_team(int, void (*work)(void*, int), void* context) { work(context, 0); }
#endif

inline double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}
inline void nap() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

}  // namespace strkern
