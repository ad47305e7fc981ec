// Keyed random streams. A result depends on its key alone: never on threads, on the order of work,
// or on the standard library's distributions.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace infocurves {

// The numbers are part of every seeded result. Add new ones at the end.
enum class Purpose : std::uint8_t {
  kTeacher = 0,
  kInputs = 1,
  kNoise = 2,
  kTestInputs = 3,
  kAnnealing = 4,
};

struct Key {
  std::uint64_t bits;

  [[nodiscard]] constexpr Key child(std::uint64_t index) const {
    return {mix(bits ^ mix(index + 0x9E3779B97F4A7C15))};
  }
  [[nodiscard]] constexpr Key child(Purpose purpose) const {
    return child(~static_cast<std::uint64_t>(purpose));
  }

 private:
  // The SplitMix64 finaliser, a bijection.
  static constexpr std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
  }
};

// Marsaglia and Tsang's Gamma(shape >= 1): a smooth function of a nearly standard normal "root".
class GammaTransform {
 public:
  explicit GammaTransform(double shape) : d_(shape - 1.0 / 3), c_(1 / std::sqrt(9 * d_)) {}

  [[nodiscard]] bool allows(double root) const { return c_ * root > -1; }
  [[nodiscard]] double value(double root) const {
    const double base = 1 + c_ * root;
    return d_ * base * base * base;
  }
  // The log of the root's density over the standard normal's, up to a constant. At most 0.
  [[nodiscard]] double log_ratio(double root) const {
    const double t = c_ * root;
    // Its terms up to t^3 cancel, which for a huge shape would leave only rounding error.
    if (std::abs(t) < 1e-3) return 3 * d_ * t * t * t * t * (-0.25 + t * (0.2 - t / 6));
    return 3 * d_ * (std::log1p(t) - t * (1 - t * (0.5 - t / 3)));
  }
  [[nodiscard]] double log_ratio_slope(double root) const {
    const double t = c_ * root;
    return -3 * d_ * c_ * t * t * t / (1 + t);
  }
  [[nodiscard]] double log_value_slope(double root) const { return 3 * c_ / (1 + c_ * root); }

 private:
  double d_;
  double c_;
};

// Sequential double-precision variates, on xoshiro256++ (Blackman and Vigna).
class Stream {
 public:
  explicit Stream(Key key)
      : state_{key.child(0).bits, key.child(1).bits, key.child(2).bits, key.child(3).bits} {}

  std::uint64_t bits() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = std::rotl(a + d, 23) + a;
    const std::uint64_t shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  // Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

  // Marsaglia's polar method.
  double normal() {
    if (has_spare_) {
      has_spare_ = false;
      return spare_;
    }
    while (true) {
      const double u = 2 * uniform() - 1;
      const double v = 2 * uniform() - 1;
      const double square = u * u + v * v;
      if (square >= 1) continue;
      const double scale = std::sqrt(-2 * std::log(square) / square);
      spare_ = v * scale;
      has_spare_ = true;
      return u * scale;
    }
  }

  // A root whose image under `gamma` is exactly gamma distributed.
  double gamma_root(const GammaTransform& gamma) {
    while (true) {
      const double root = normal();
      if (!gamma.allows(root)) continue;
      const double u = uniform();
      const double square = root * root;
      if (u < 1 - 0.0331 * square * square || std::log(u) < gamma.log_ratio(root)) return root;
    }
  }

 private:
  std::array<std::uint64_t, 4> state_;
  double spare_ = 0;
  bool has_spare_ = false;
};

// std::shuffle differs between standard libraries.
inline std::vector<std::ptrdiff_t> random_order(std::ptrdiff_t count, Stream& stream) {
  std::vector<std::ptrdiff_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::ptrdiff_t left = count; left > 1; --left)
    std::swap(order[left - 1], order[stream.bits() % left]);
  return order;
}

}  // namespace infocurves
