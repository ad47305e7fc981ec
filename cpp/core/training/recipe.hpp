// How a student is trained, as one value. Its defaults are the paper's protocol.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/table.hpp"

namespace infocurves {

struct Recipe {
  // One step of Adam.
  struct Update {
    Index batch_size = 64;
  } update;

  // Where the rate starts. Plateaus cut it.
  struct Schedule {
    double learning_rate = 0;  // 0 asks for the range test
    bool short_range_test = false;
  } schedule;

  struct Stopping {
    Index patience = 24;  // 0 runs every epoch
    Index max_epochs = 1500;
  } stopping;

  // The networks that are trained. The best width is kept.
  struct Members {
    Index least_width = 0;  // equal to most_width for a fixed width
    Index most_width = 0;
    Index hidden_layers = 1;
    Activation activation = Activation::kRelu;
    Index classes = 0;  // 0 for regression
  } members;

  // The fields that are not at their defaults. A trainer must know each of them.
  [[nodiscard]] std::vector<std::string_view> changed_fields() const;
};

}  // namespace infocurves
