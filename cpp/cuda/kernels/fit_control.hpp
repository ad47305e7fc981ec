// The course of one fit, as a state machine that a launch can leave and the next can take up. Every
// decision is made by the rules that the CPU trainer uses.
#pragma once

#include <algorithm>
#include <cstdint>
#include <new>

#include "core/training/range_test.hpp"
#include "core/training/rules.hpp"
#include "cuda/kernels/block.hpp"

namespace infocurves::cuda {

enum class Action : std::uint8_t { kRestart, kTrain, kValidate, kKeep, kStop };

// What the block does next. kRestart takes the kept parameters and clears Adam's moments.
struct Order {
  Action action = Action::kRestart;
  int samples = 0;
  Index first = 0;
  float step = 0;
  float epsilon = 0;
};

class FitControl {
 public:
  // The whole protocol, in batches of at most `capacity` for validation.
  FitControl(const Recipe& recipe, Index samples, Index capacity)
      : phase_(recipe.schedule.learning_rate == 0 ? Phase::kRangeTest : Phase::kEpochs),
        schedule_(recipe.schedule.short_range_test ? kShortRange : kPaperRange),
        rules_(recipe.schedule.learning_rate, recipe.schedule.shape, recipe.stopping),
        training_(samples - recipe.stopping.validation_count(samples)),
        samples_(samples),
        batch_size_(recipe.update.batch_size),
        capacity_(capacity) {}

  // Plain Adam steps at one rate, cycling over all the data.
  FitControl(Index samples, Index batch_size, double rate, Index steps)
      : phase_(Phase::kPlainSteps),
        rules_(rate, RateShape::kConstant, {0, 0}),
        training_(samples),
        samples_(samples),
        batch_size_(batch_size),
        steps_left_(steps) {}

  [[nodiscard]] INFOCURVES_HOST_DEVICE const Order& order() const { return order_; }
  [[nodiscard]] Index queries() const { return queries_; }
  [[nodiscard]] double best_loss() const { return rules_.best_loss(); }

  // Takes the sum of squared errors of the order's batch, if it had one. `test` is room for one.
  INFOCURVES_HOST_DEVICE void advance(double squared_error, RangeTest* test) {
    const Index next = order_.first + order_.samples;
    queries_ += order_.samples;
    switch (order_.action) {
      case Action::kRestart:
        clock_ = {};
        if (phase_ == Phase::kRangeTest) new (test) RangeTest(schedule_);
        return train(0, test);
      case Action::kTrain:
        return after_training(squared_error / order_.samples, next, test);
      case Action::kValidate:
        validation_sum_ += squared_error;
        if (next < samples_) return validate(next);
        if (rules_.record(validation_sum_ / static_cast<double>(samples_ - training_))) {
          order_ = {Action::kKeep};
          return;
        }
        [[fallthrough]];
      default:
        if (!rules_.done()) return train(0, test);
        order_ = {Action::kStop};
    }
  }

 private:
  enum class Phase : std::uint8_t { kRangeTest, kEpochs, kPlainSteps };

  INFOCURVES_HOST_DEVICE void after_training(double loss, Index next, RangeTest* test) {
    if (phase_ == Phase::kRangeTest) {
      test->record(loss);
      if (test->done()) {
        rules_.set_rate(test->suggestion());
        phase_ = Phase::kEpochs;
        order_ = {Action::kRestart};
        return;
      }
    } else if (phase_ == Phase::kEpochs && next == training_) {
      validation_sum_ = 0;
      return validate(next);
    } else if (phase_ == Phase::kPlainSteps && --steps_left_ <= 0) {
      order_ = {Action::kKeep};
      return;
    }
    train(next == training_ ? 0 : next, test);
  }

  INFOCURVES_HOST_DEVICE void train(Index first, const RangeTest* test) {
    const UpdateStep adam =
        clock_.tick(phase_ == Phase::kRangeTest ? test->rate() : rules_.rate(), nullptr, nullptr);
    order_ = {Action::kTrain, static_cast<int>(std::min(batch_size_, training_ - first)), first,
              adam.step, adam.epsilon};
  }

  INFOCURVES_HOST_DEVICE void validate(Index first) {
    order_ = {Action::kValidate, static_cast<int>(std::min(capacity_, samples_ - first)), first};
  }

  Order order_;
  Phase phase_;
  RangeSchedule schedule_{};
  AdamClock clock_;
  EpochRules rules_;
  Index training_;
  Index samples_;
  Index batch_size_;
  Index capacity_ = 0;
  Index steps_left_ = 0;
  Index queries_ = 0;
  double validation_sum_ = 0;
};

}  // namespace infocurves::cuda
