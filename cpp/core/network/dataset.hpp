// Samples in the kernels' layout, packed once for any number of models and threads.
#pragma once

#include <numeric>

#include "base/random.hpp"
#include "base/stop_token.hpp"
#include "core/network/batches.hpp"

namespace infocurves {

// The rows are shuffled in one fixed way, so that any stretch of them is a fair sample.
class Dataset {
 public:
  // With a width past 1, each y is a law over so many classes.
  Dataset(Rows rows, const StopToken& stop, Index width = 1)
      : count_(rows.count),
        dim_(rows.dim),
        width_(width),
        x_(panel_floats(count_, dim_)),
        y_(panel_count(count_) * kPanel * width) {
    Stream stream(Key{0});
    const std::vector<Index> order = random_order(count_, stream);
    std::vector<float> panel(kPanel * dim_);
    for (Index first = 0; first < count_; first += kPanel) {
      stop.check();
      const Index present = std::min(kPanel, count_ - first);
      for (Index i = 0; i < present; ++i) {
        std::copy_n(rows.x + order[first + i] * dim_, dim_, &panel[i * dim_]);
        for (Index k = 0; k < width; ++k)
          y_[first * width + k * kPanel + i] = rows.y[order[first + i] * width + k];
      }
      kernels().pack(panel.data(), present, dim_, &x_[first * (dim_ + 1)]);
    }
  }

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index dim() const { return dim_; }
  [[nodiscard]] std::span<const float> y() const { return std::span(y_).first(count_); }

  // `first` is a multiple of kPanel. It ends early where the data do.
  [[nodiscard]] Batch batch(Index first, Index samples) const {
    samples = std::min(samples, count_ - first);
    return {&x_[first * (dim_ + 1)], &y_[first * width_], panel_count(samples), samples,
            width_ > 1};
  }

 private:
  Index count_;
  Index dim_;
  Index width_;
  AlignedVector<float> x_;
  AlignedVector<float> y_;
};

}  // namespace infocurves
