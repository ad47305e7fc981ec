// Views of the trials that Python asks for.
#pragma once

#include "bindings/bindings.hpp"
#include "core/processes/process.hpp"

namespace infocurves {

inline std::span<const TrialSize> fits_of(const Array<Index>& fits) {
  require(fits.ndim() == 2 && fits.shape(1) == 2, "fits must have (trial, samples) rows");
  return {reinterpret_cast<const TrialSize*>(fits.data()), static_cast<std::size_t>(fits.shape(0))};
}

inline TrialSizes sizes_of(const std::vector<Index>& trials, const std::vector<Index>& starts,
                           const Array<Index>& samples) {
  require(starts.size() == trials.size() + 1 && starts.front() == 0 &&
              starts.back() == samples.size() && std::ranges::is_sorted(starts),
          "starts does not match the samples");
  return {trials, starts, std::span(samples.data(), samples.size())};
}

}  // namespace infocurves
