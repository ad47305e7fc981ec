#include "core/processes/network/dense_mass.hpp"

#include <Eigen/Cholesky>

#include "base/flush_subnormals.hpp"
#include "core/processes/network/kronecker_mass.hpp"

namespace infocurves {
namespace {

constexpr Index kMostLatents = 640;
constexpr Index kPointsEach = 4;
constexpr double kDamping = 1e-4;  // of the mean curvature

class DenseMass final : public CurvatureMass {
 public:
  explicit DenseMass(const NetworkModel& model)
      : model_(model),
        slopes_(model, {}, std::max<Index>(512, kPointsEach * model.continuous_count())),
        count_(model.continuous_count()),
        moment_(count_, count_) {}

  void observe(const Latent& latent) override {
    const FlushSubnormals flush;
    slopes_.observe(latent);
    const FloatMatrix rows = slopes_.jacobian();
    FloatMatrix sums(count_, count_);
    sums.set_transposed_product(rows, rows);
    for (Index i = 0; i < count_; ++i) {
      for (Index j = 0; j < count_; ++j) moment_(j, i) = 1.0 * sums[i][j] / rows.rows();
    }
  }

  bool refresh(double beta, double prior_precision) override {
    precision_ = beta * model_.precision();
    Eigen::MatrixXd mass = precision_ * moment_;
    // A direction that is flat here soon meets a kink or a bend, or the rounding of the moment.
    const double typical = mass.diagonal().mean();
    mass.diagonal().array() += prior_precision + std::sqrt(typical) + kDamping * typical;
    root_.compute(mass);
    return root_.info() == Eigen::Success && std::isfinite(typical);
  }

  double largest_curvature(Stream& stream) override {
    constexpr int kPowerRounds = 6;
    Eigen::VectorXd direction(count_);
    for (double& value : direction) value = stream.uniform() - 0.5;
    for (int round = 0; round < kPowerRounds; ++round) {
      direction.normalize();
      colour({direction.data(), direction.data() + count_});
      direction = (precision_ * moment_.lazyProduct(direction)).eval();
      whiten({direction.data(), direction.data() + count_});
    }
    return direction.norm();
  }

  [[nodiscard]] double cost() const override {
    return slopes_.cost() + count_ * (1500 + count_ * (20 + 0.1 * count_));
  }

  void whiten(std::span<double> gradient) override {
    root_.matrixL().solveInPlace(Eigen::Map<Eigen::VectorXd>(gradient.data(), count_));
  }
  void colour(std::span<double> speed) override {
    root_.matrixU().solveInPlace(Eigen::Map<Eigen::VectorXd>(speed.data(), count_));
  }

 private:
  const NetworkModel& model_;
  KroneckerMass slopes_;
  Index count_;
  double precision_ = 0;
  Eigen::MatrixXd moment_;
  Eigen::LLT<Eigen::MatrixXd> root_;
};

}  // namespace

std::unique_ptr<CurvatureMass> dense_mass(const NetworkModel& model) {
  const bool is_small = model.continuous_count() <= kMostLatents && model.shape().back() == 1;
  return is_small ? std::make_unique<DenseMass>(model) : nullptr;
}

}  // namespace infocurves
