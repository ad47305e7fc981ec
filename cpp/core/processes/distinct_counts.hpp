// The number of distinct categories among Dirichlet-multinomial draws. It is a Markov chain: with k
// seen in i draws, the next draw is new with probability K (1 - k/N) / (K + i).
#pragma once

#include <cstdint>
#include <span>

#include "base/random.hpp"
#include "base/stop_token.hpp"

namespace infocurves {

struct Urn {
  std::int64_t draws;    // n
  double concentration;  // K
  double categories;     // N, which may be infinite
};

// One exact draw of the count, in constant memory and about (count + log n) steps.
std::int64_t draw_distinct_count(const Urn& urn, Stream& stream, const StopToken& stop);

// pmf: (min(n, N) + 1), zero on entry. Probabilities below 1e-290 are left at zero.
void distinct_count_pmf(const Urn& urn, std::span<double> pmf, const StopToken& stop);

}  // namespace infocurves
