#include "core/linear/pool.hpp"

#include "core/linear/points.hpp"
#include "core/scoring/scorer.hpp"

namespace infocurves {
namespace {

constexpr Index kTestPoints = 4 * kChunk;
constexpr double kNegligibleLogWeight = -40;

}  // namespace

// Predictions are in units of the noise.
class PoolOptimum::Belief {
 public:
  explicit Belief(const PoolOptimum& optimum)
      : pool_(optimum.pool_),
        noise_std_(optimum.process_.likelihood().noise_std),
        fits_(Eigen::ArrayXd::Zero(pool_.rows())) {}

  [[nodiscard]] Eigen::ArrayXd predictions(const Eigen::Ref<const Eigen::RowVectorXd>& x) const {
    return pool_.lazyProduct(x.transpose()) / noise_std_;
  }
  void update(const Eigen::ArrayXd& predictions, double y) {
    fits_ -= (predictions - y / noise_std_).square() / 2;
  }

  [[nodiscard]] Eigen::ArrayXd log_weights() const {
    const Eigen::ArrayXd below = fits_ - fits_.maxCoeff();
    return below - std::log(below.exp().sum());
  }
  [[nodiscard]] Eigen::VectorXd weights() const {
    // Eigen's exp stops short of 0.
    return log_weights().unaryExpr([](double value) { return std::exp(value); });
  }

  [[nodiscard]] double information() const {
    return std::max(0.0, std::log(pool_.rows()) + weights().dot(log_weights().matrix()));
  }

  [[nodiscard]] double expected_plugin() const {
    const Eigen::VectorXd chances = weights();
    const Eigen::RowVectorXd mean = chances.transpose().lazyProduct(pool_);
    return point_error(chances.dot((pool_.rowwise() - mean).rowwise().squaredNorm()), noise_std_);
  }

  // The likeliest row plays the truth at every point, beside one other that is drawn by weight.
  [[nodiscard]] double expected_final(const RowMatrix& x, Stream& stream,
                                      const StopToken& stop) const {
    const Eigen::ArrayXd all = log_weights();
    std::vector<Index> kept(1);
    all.maxCoeff(kept.data());
    for (Index row = 0; row < all.size(); ++row) {
      if (row != kept[0] && all[row] > kNegligibleLogWeight) kept.push_back(row);
    }
    if (kept.size() == 1) return 0;
    const RowMatrix rows = pool_(kept, Eigen::all) / noise_std_;
    const Eigen::ArrayXd logs = all(kept);
    const double others = logs.tail(logs.size() - 1).exp().sum();
    double total = 0;
    for (Index point = 0; point < x.rows(); ++point) {
      stop.check();
      const Eigen::ArrayXd means = rows.lazyProduct(x.row(point).transpose());
      Index other = 1;
      double left = others * stream.uniform();
      while (other + 1 < logs.size() && (left -= std::exp(logs[other])) > 0) ++other;
      const double normal = stream.normal();
      total += (1 - others) * mixture_divergence(means[0], normal, means, logs) +
               others * mixture_divergence(means[other], normal, means, logs);
    }
    return total / static_cast<double>(x.rows());
  }

 private:
  const RowMatrix& pool_;
  double noise_std_;
  Eigen::ArrayXd fits_;  // log-likelihoods
};

Eigen::VectorXd PoolOptimum::posterior(Rows data, const StopToken& stop) const {
  Belief belief(*this);
  for (Index row = 0; row < data.count; ++row) {
    stop.check();
    const Eigen::Map<const Eigen::RowVectorXf> x(data.x + row * data.dim, data.dim);
    belief.update(belief.predictions(x.cast<double>()), data.y[row]);
  }
  return belief.weights();
}

void PoolOptimum::errors(Key trial, std::span<const Index> samples, Metric metric, double* out,
                         const StopToken& stop) const {
  Points test(metric == Metric::kFinal ? kTestPoints : 0, process_.dim());
  Sampler test_sampler(process_, trial, process_.teacher_parameters(trial), Purpose::kTestInputs);
  test.draw(test_sampler, 0, stop);
  Belief belief(*this);
  SampleStream data(process_, trial);
  for (const Index size : samples) {
    while (data.seen() < size) {
      const auto [x, y, mean] = data.next(stop);
      belief.update(belief.predictions(x), y);
    }
    Stream stream(trial.child(Purpose::kAnnealing));
    *out++ = metric == Metric::kAverage  ? belief.information() / static_cast<double>(size)
             : metric == Metric::kPlugin ? belief.expected_plugin()
                                         : belief.expected_final(test.x, stream, stop);
  }
}

void PoolOptimum::prompt_errors(Key trial, Metric metric, std::span<double> out,
                                const StopToken& stop) const {
  Belief belief(*this);
  SampleStream data(process_, trial);
  Stream stream(trial.child(Purpose::kAnnealing));
  for (double& error : out) {
    const auto [x, y, mean] = data.next(stop);
    const Eigen::ArrayXd means = belief.predictions(x);
    const double truth = mean / process_.likelihood().noise_std;
    error = metric == Metric::kPlugin
                ? point_error(std::pow(belief.weights().dot(means.matrix()) - truth, 2), 1)
                : mixture_divergence(truth, stream.normal(), means, belief.log_weights());
    belief.update(means, y);
  }
}

}  // namespace infocurves
