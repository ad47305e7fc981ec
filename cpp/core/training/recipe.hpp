// How a student is trained, as one value. Its defaults are the paper's protocol.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "kernels/table.hpp"

namespace infocurves {

// What becomes of the first rate: cuts on plateaus, half a cosine over all epochs, or nothing.
enum class RateShape : std::uint8_t { kPlateau, kCosine, kConstant };

struct Recipe {
  // One step, of Adam or of SGD.
  struct Update {
    Index batch_size = 64;
    double weight_decay = 0;  // decoupled
    bool shuffle = false;
    std::optional<double> momentum{};  // makes it SGD
  } update;

  struct Schedule {
    double learning_rate = 0;  // 0 asks for the range test
    bool short_range_test = false;
    RateShape shape = RateShape::kPlateau;
  } schedule;

  struct Stopping {
    Index patience = 24;  // 0 runs every epoch
    Index max_epochs = 1500;
    double validation_fraction = 0.2;
    bool quick = false;  // ends each fit, and the search, sooner

    // That last share of the data, and one more point. With 0, the training loss decides.
    [[nodiscard]] Index validation_count(Index samples) const {
      constexpr double kRoundedUp = 1 + 1e-15;  // 0.29 * 100 is under 29
      if (validation_fraction == 0) return 0;
      return std::min(samples - 1,
                      static_cast<Index>(validation_fraction * kRoundedUp * samples) + 1);
    }
  } stopping;

  // The networks that are trained. The best width is kept, and the ensemble's others take it.
  struct Members {
    Index least_width = 0;  // equal to most_width for a fixed width
    Index most_width = 0;
    Index hidden_layers = 1;
    Activation activation = Activation::kRelu;
    Index classes = 0;  // 0 for regression
    Index ensemble = 1;
  } members;

  // The fields that are not at their defaults. A trainer must know each of them.
  [[nodiscard]] std::vector<std::string_view> changed_fields() const;
};

}  // namespace infocurves
