// A float64 with an exponent of its own, for values beyond 1e±308: mantissa · 2^(256 · steps).
// The coarse steps keep the usual operation to one comparison and one multiplication or addition.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>

namespace strkern {

struct Wide {
  static constexpr double STEP = 0x1p256;
  double mantissa;  // zero, or in [1 / STEP, STEP] by absolute value
  int64_t steps;

  Wide() = default;
  Wide(double value, int64_t initial_steps = 0) : mantissa(value), steps(initial_steps) {
    while (std::fabs(mantissa) > STEP && std::isfinite(mantissa)) mantissa /= STEP, ++steps;
    while (std::fabs(mantissa) < 1 / STEP && mantissa != 0) mantissa *= STEP, --steps;
  }

  Wide operator*(Wide other) const { return {mantissa * other.mantissa, steps + other.steps}; }

  Wide operator+(Wide other) const {
    if (steps == other.steps) return {mantissa + other.mantissa, steps};
    if (mantissa == 0) return other;
    if (other.mantissa == 0) return *this;
    const int64_t top = std::max(steps, other.steps);
    return {in_steps(top) + other.in_steps(top), top};
  }

  double in_steps(int64_t unit) const {
    return std::ldexp(mantissa, 256 * int(std::clamp<int64_t>(steps - unit, -8, 8)));
  }

  double narrow() const { return in_steps(0); }
  double log() const { return std::log(mantissa) + steps * std::log(STEP); }

  Wide inverse_root() const {
    if (mantissa <= 0) return 0.0;
    const int64_t odd = steps & 1;
    return {1 / std::sqrt(odd ? mantissa * STEP : mantissa), -(steps - odd) / 2};
  }
};

}  // namespace strkern
