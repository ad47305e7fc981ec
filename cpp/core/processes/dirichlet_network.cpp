#include "core/processes/dirichlet_network.hpp"

#include <limits>
#include <numbers>

#include "core/processes/network/model.hpp"
#include "core/processes/network/sticks.hpp"
#include "core/processes/sphere.hpp"

namespace infocurves {
namespace {

double uniform_of(double normal) { return std::erf(std::abs(normal) / std::numbers::sqrt2); }

// The others have about e^-5 of a row's weight.
Index learner_width(double concentration) { return static_cast<Index>(5 * concentration) + 4; }

}  // namespace

DirichletNetworkProcess::DirichletNetworkProcess(const LayerSizes& sizes, double noise_std,
                                                 double concentration, double gain)
    : NetworkProcess(normal_inputs(sizes.at(0)), sizes,
                     relu_regression("dirichlet-network", noise_std)),
      concentration_(concentration),
      gain_(gain),
      total_(std::sqrt(concentration)),
      shape_(concentration / static_cast<double>(width())),
      gamma_(shape_ + 1) {}

Index DirichletNetworkProcess::first_latent(Index block) const {
  Index count = 0;
  for (Index before = 0; before < block; ++before)
    count += units(before) * dim() + 2 * width() * rows(before);
  return count;
}

template <class RowOfA, class RowOfB>
void DirichletNetworkProcess::for_each_row(const RowOfA& row_of_a, const RowOfB& row_of_b) const {
  Index from = 0;
  Index to = 0;
  for (Index block = 0; block < blocks(); ++block) {
    for (Index unit = 0; unit < units(block); ++unit, from += dim(), to += dim() + 1)
      row_of_a(from, to, gain(block));
    for (Index row = 0; row < rows(block); ++row, from += 2 * width(), to += units(block) + 1)
      row_of_b(from, to + first_unit(block, row));
  }
}

std::vector<LatentBlock> DirichletNetworkProcess::latent_blocks() const {
  std::vector<LatentBlock> layers(2 * blocks());
  for (Index block = 0; block < blocks(); ++block) {
    layers[2 * block] = {first_latent(block), units(block), dim(), dim(),
                         gain(block) / std::sqrt(dim())};
  }
  return layers;
}

std::vector<double> DirichletNetworkProcess::gains() const {
  std::vector<double> layers;
  for (Index block = 0; block < blocks(); ++block) layers.insert(layers.end(), {gain(block), 1});
  return layers;
}

std::vector<Exchangeable> DirichletNetworkProcess::symmetries() const {
  const auto append = [](std::vector<Index>& to, Index first, Index count, Index stride = 1) {
    for (Index k = 0; k < count; ++k) to.push_back(first + k * stride);
  };
  std::vector<Exchangeable> groups;
  for (Index block = 0; block < blocks(); ++block) {
    const bool is_shared = units(block) == width();
    for (Index row = 0; row < (is_shared ? 1 : rows(block)); ++row) {
      Exchangeable& inner = groups.emplace_back();
      for (Index k = 0; k < width(); ++k) {
        std::vector<Index>& own = inner.units.emplace_back();
        append(own, latents_of_a(block, first_unit(block, row) + k), dim());
        for (Index reader = row; reader < (is_shared ? rows(block) : row + 1); ++reader)
          append(own, latents_of_b(block, reader) + 2 * k, 2);
      }
    }
    if (block + 1 == blocks()) break;
    Exchangeable& outer = groups.emplace_back();
    for (Index row = 0; row < rows(block); ++row) {
      std::vector<Index>& own = outer.units.emplace_back();
      append(own, latents_of_b(block, row), 2 * width());
      append(own, latents_of_a(block + 1, 0) + row, units(block + 1), dim());
      if (!is_shared) append(own, latents_of_a(block, first_unit(block, row)), width() * dim());
    }
  }
  return groups;
}

bool DirichletNetworkProcess::is_normal(Index latent) const {
  Index block = 0;
  while (latent >= first_latent(block + 1)) ++block;
  const Index entry = latent - latents_of_b(block, 0);
  return entry < 0 || entry % 2 == 1;
}

LayerSizes DirichletNetworkProcess::learner_sizes() const {
  const Index kept = learner_width(concentration_);
  return saves(kept) ? narrowed_sizes(kept) : sizes();
}

std::shared_ptr<NetworkProcess> DirichletNetworkProcess::learner_prior() const {
  constexpr Index kSpareUnits = 8;
  if (blocks() == 1) return nullptr;  // a Gaussian student with a shortcut does better
  LayerSizes own = learner_sizes();
  const bool is_shared = own[1] == own[own.size() - 2];
  for (Index block = 0; is_shared && block < blocks(); ++block) own[2 * block + 1] += kSpareUnits;
  return std::make_shared<DirichletNetworkProcess>(own, likelihood().noise_std, concentration_,
                                                   gain_);
}

void DirichletNetworkProcess::draw_latent(Stream& stream, std::span<double> latent) const {
  for_each_row(
      [&](Index from, Index, double) {
        for (double& value : latent.subspan(from, dim())) value = stream.normal();
      },
      [&](Index from, Index) {
        for (Index i = from; i < from + 2 * width(); i += 2) {
          latent[i] = stream.gamma_root(gamma_);
          latent[i + 1] = stream.normal();
        }
      });
}

double DirichletNetworkProcess::log_prior_ratio(const double* latent, double* gradient) const {
  double total = 0;
  for_each_row([](Index, Index, double) {},
               [&](Index from, Index) {
                 for (Index i = from; i < from + 2 * width(); i += 2) {
                   total += gamma_.allows(latent[i]) ? gamma_.log_ratio(latent[i])
                                                     : -std::numeric_limits<double>::infinity();
                   gradient[i] += gamma_.log_ratio_slope(latent[i]);
                 }
               });
  return total;
}

void DirichletNetworkProcess::to_parameters(const double* latent, double* parameters) const {
  std::fill_n(parameters, parameter_count(), 0.0);
  for_each_row([&](Index from, Index to,
                   double gain) { to_sphere(latent + from, dim(), parameters + to, gain); },
               [&](Index from, Index to) { signed_weights(latent + from, parameters + to); });
}

void DirichletNetworkProcess::pull_back(const double* latent, const double* parameters,
                                        const double* by_parameter, double* by_latent) const {
  for_each_row(
      [&](Index from, Index to, double gain) {
        pull_back_from_sphere(latent + from, dim(), by_parameter + to, by_latent + from, gain);
      },
      [&](Index from, Index to) {
        pull_back_weights(latent + from, parameters + to, by_parameter + to, by_latent + from);
      });
}

void DirichletNetworkProcess::signed_weights(const double* latent, double* row) const {
  Eigen::Map<Eigen::ArrayXd> weights(row, width());
  for (Index i = 0; i < width(); ++i) weights[i] = std::log(uniform_of(latent[2 * i + 1])) / shape_;
  const double largest = weights.maxCoeff();
  for (Index i = 0; i < width(); ++i) {
    weights[i] = gamma_.value(latent[2 * i]) * std::exp(weights[i] - largest);
  }
  weights *= total_ / weights.sum();
  for (Index i = 0; i < width(); ++i) weights[i] = std::copysign(weights[i], latent[2 * i + 1]);
}

void DirichletNetworkProcess::pull_back_weights(const double* latent, const double* row,
                                                const double* by_weight, double* by_latent) const {
  double by_scale = 0;
  for (Index i = 0; i < width(); ++i) by_scale += by_weight[i] * row[i] / total_;
  for (Index i = 0; i < width(); ++i) {
    const double by_log = by_weight[i] * row[i] - by_scale * std::abs(row[i]);
    const double normal = latent[2 * i + 1];
    const double slope =
        std::numbers::sqrt2 * std::numbers::inv_sqrtpi * std::exp(-normal * normal / 2);
    by_latent[2 * i] = by_log * gamma_.log_value_slope(latent[2 * i]);
    by_latent[2 * i + 1] = by_log * std::copysign(slope, normal) / (shape_ * uniform_of(normal));
  }
}

// Below this concentration, fewer weights than are kept might be above 0 in float64.
bool DirichletNetworkProcess::saves(Index kept) const {
  return concentration_ >= 0.5 && 2 * kept * rows(0) <= width();
}

// Each stick leaves M / (M + 2) of a row's mean square. What is left acts as unexplained noise.
Index DirichletNetworkProcess::kept(Index samples, Metric metric) const {
  const double moments = concentration_ * (1 + shape_) / (concentration_ + 1);
  const double signal = moments / 2 * std::pow(gain_ * gain_ * moments / 4, blocks() - 1);
  const double nats = output_precision(likelihood(), samples) * signal * blocks() / 2;
  // A walk's moves are tested against the whole network, and would fail at a nat.
  const double allowed = metric == Metric::kAverage ? 8 : 0.3;
  const double sticks = std::log(std::max(nats / allowed, 20.0)) / std::log1p(2 / concentration_);
  const auto count = static_cast<Index>(std::ceil(sticks));
  return saves(count) ? count : 0;
}

bool DirichletNetworkProcess::needs_curvature(Index samples, Metric metric) const {
  // A reduction costs the lower end a few nats, which a teacher that can be annealed whole saves.
  constexpr Index kMostAnnealed = 400;
  return (kept(samples, metric) > 0 && latent_count() > kMostAnnealed) ||
         NetworkProcess::needs_curvature(samples, metric);
}

LayerSizes DirichletNetworkProcess::narrowed_sizes(Index kept) const {
  LayerSizes narrow = sizes();
  for (Index block = 0; block < blocks(); ++block) narrow[2 * block + 1] = kept * rows(block);
  return narrow;
}

Latent DirichletNetworkProcess::nearest(const DirichletNetworkProcess& narrow,
                                        const Latent& latent) const {
  Latent result(narrow.latent_count());
  std::vector<double> weights(width());
  std::vector<Index> order(width());
  for (Index block = 0; block < blocks(); ++block) {
    for (Index row = 0; row < rows(block); ++row) {
      const double* from = &latent[latents_of_b(block, row)];
      double* to = &result[narrow.latents_of_b(block, row)];
      signed_weights(from, weights.data());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, std::greater{},
                               [&](Index i) { return std::abs(weights[i]); });
      for (Index k = 0; k < narrow.width(); ++k) {
        std::copy_n(&latent[latents_of_a(block, order[k])], dim(),
                    &result[narrow.latents_of_a(block, narrow.first_unit(block, row) + k)]);
        const double normal = from[2 * order[k] + 1];
        const double log_uniform = std::log(uniform_of(normal)) * narrow.shape_ / shape_;
        to[2 * k] = from[2 * order[k]];
        to[2 * k + 1] = std::copysign(normal_of_tail(-std::expm1(log_uniform)), normal);
      }
    }
  }
  return result;
}

Problem DirichletNetworkProcess::stand_in(Key trial, std::shared_ptr<const Dataset> data) const {
  const Index count = kept(data->count(), Metric::kAverage);
  if (count == 0) return NetworkProcess::stand_in(trial, std::move(data));
  // With fewer units its prior would be a poor likeness, however weak the signal.
  const Index units = std::min(std::max(count, learner_width(concentration_)), width());
  const auto narrow = std::make_shared<DirichletNetworkProcess>(
      narrowed_sizes(units), likelihood().noise_std, concentration_, gain_);
  Problem result = narrow->bare_problem(trial);
  result.truth = nearest(*narrow, teacher_latent(trial));
  result.model = std::make_unique<OwningModel<DirichletNetworkProcess>>(narrow, std::move(data));
  return result;
}

std::optional<Reduction> DirichletNetworkProcess::reduced(Key trial, Index samples, Metric metric,
                                                          const StopToken& stop) const {
  const Index count = kept(samples, metric);
  if (count == 0) return std::nullopt;
  const auto data = std::make_shared<const Dataset>(draw_rows(trial, samples, stop).rows(), stop);
  Problem unhinted = NetworkProcess::stand_in(trial, data);
  const double log_likelihood = unhinted.model->log_likelihood(unhinted.truth, nullptr, stop);
  if (metric == Metric::kAverage) unhinted = stand_in(trial, data);  // a learner narrows its own
  auto [hinted, excess] = stick_problem(*this, trial, count, data);
  return Reduction{std::move(hinted), excess, std::move(unhinted), log_likelihood};
}

}  // namespace infocurves
