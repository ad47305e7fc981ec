#include "core/inference/student.hpp"

namespace infocurves {
namespace {

// The 0 or 1 for each row that makes |residual + the rows with a 1| small. Coordinate descent
// finds it first between 0 and 1, where there are no local minima.
Eigen::VectorXd choose_rows(const RowMatrix& rows, Eigen::RowVectorXd& residual) {
  constexpr int kRelaxedSweeps = 60;
  constexpr int kWholeSweeps = 4;
  const Eigen::VectorXd squares = rows.rowwise().squaredNorm().array() + 1e-300;
  Eigen::VectorXd chosen = Eigen::VectorXd::Zero(rows.rows());
  for (int sweep = 0; sweep < kRelaxedSweeps + kWholeSweeps; ++sweep) {
    for (Index row = 0; row < rows.rows(); ++row) {
      double best = std::clamp(chosen[row] - residual.dot(rows.row(row)) / squares[row], 0.0, 1.0);
      if (sweep >= kRelaxedSweeps) best = std::round(sweep == kRelaxedSweeps ? chosen[row] : best);
      residual += (best - chosen[row]) * rows.row(row);
      chosen[row] = best;
    }
  }
  return chosen;
}

}  // namespace

ShortcutStudent::ShortcutStudent(const IidProcess& teacher, Index units)
    : IidProcess({teacher.dim(), units + 2, 1}, teacher.description()),
      units_(units),
      inputs_(teacher.latent_blocks().front().inputs),
      row_scale_(1 / std::sqrt(inputs_)),
      head_scale_(1 / std::sqrt(units)) {}

std::vector<LatentBlock> ShortcutStudent::latent_blocks() const {
  return {{0, units_ + 1, inputs_, inputs_, row_scale_},
          {(units_ + 1) * inputs_, 1, units_, units_, head_scale_}};
}

void ShortcutStudent::to_parameters(const double* latent, double* parameters) const {
  for (Index unit = 0; unit < units_ + 2; ++unit, parameters += dim() + 1) {
    const double* row = latent + std::min(unit, units_) * inputs_;
    const double scale = unit > units_ ? -row_scale_ : row_scale_;
    parameters[dim()] = 0;
    for (Index k = 0; k < inputs_; ++k) parameters[k] = scale * row[k];
  }
  for (Index unit = 0; unit < units_; ++unit)
    *parameters++ = head_scale_ * latent[(units_ + 1) * inputs_ + unit];
  std::ranges::copy(std::array{shortcut_scale_, -shortcut_scale_, 0.0}, parameters);
}

void ShortcutStudent::pull_back(const double* /*latent*/, const double* /*parameters*/,
                                const double* by_parameter, double* by_latent) const {
  for (Index unit = 0; unit <= units_; ++unit, by_parameter += dim() + 1, by_latent += inputs_) {
    for (Index k = 0; k < inputs_; ++k) by_latent[k] = row_scale_ * by_parameter[k];
  }
  for (Index k = 0; k < inputs_; ++k) by_latent[k - inputs_] -= row_scale_ * by_parameter[k];
  for (Index unit = 0; unit < units_; ++unit)
    by_latent[unit] = head_scale_ * by_parameter[dim() + 1 + unit];
}

void ShortcutStudent::shrink_shortcut(Latent& latent) {
  constexpr double kLeastScale = 1e-12;
  Eigen::Map<RowMatrix> rows(latent.data(), units_ + 1, inputs_);
  const Eigen::Map<const Eigen::VectorXd> head(&latent[rows.size()], units_);
  // a ReLU(w.x) = a ReLU(-w.x) + a w.x
  Eigen::RowVectorXd shortcut = shortcut_scale_ * rows.row(units_);
  Eigen::RowVectorXd shorter = shortcut;
  const Eigen::VectorXd turned =
      choose_rows((head_scale_ * head).asDiagonal() * rows.topRows(units_), shorter);
  if (shorter.squaredNorm() < shortcut.squaredNorm()) {
    rows.topRows(units_).array().colwise() *= 1 - 2 * turned.array();
    shortcut = shorter;
  }
  shortcut_scale_ = std::max(kLeastScale, std::sqrt(0.5 * shortcut.squaredNorm() / inputs_));
  rows.row(units_) = shortcut / shortcut_scale_;
}

}  // namespace infocurves
