#include "core/processes/network/model.hpp"

#include <array>

#include "base/flush_subnormals.hpp"
#include "core/processes/network/dense_mass.hpp"
#include "core/processes/network/kronecker_mass.hpp"
#include "core/processes/network/shallow_chain.hpp"
#include "core/processes/network/student.hpp"

namespace infocurves {
namespace {

// A gradient is a sum over slabs of samples, which depend on the sizes and not on the threads.
constexpr double kLeastSlabNanoseconds = 3e4;
constexpr Index kLeastSlabSamples = 4 * kChunk;
constexpr Index kMostSlabs = 32;

constexpr Damping kDeepDamping{.other_shared = 0.2, .other_own = 2};
constexpr Damping kLightDamping{.own = 0.005, .shared = 0.01, .other_shared = 0.2, .other_own = 2};

double sample_nanoseconds(const NetworkProcess& process) {
  return 1 + 0.05 * process.parameter_count();
}

}  // namespace

double output_precision(const Likelihood& likelihood, Index samples) {
  constexpr double kTypicalBitVariance = 0.2;
  if (likelihood.is_gaussian()) return samples * std::pow(likelihood.noise_std, -2);
  // A softmax's curvature varies too much for one number, so it is part of the outputs' slopes.
  return samples * (likelihood.kind == Likelihood::Kind::kBernoulli ? kTypicalBitVariance : 1);
}

NetworkModel::NetworkModel(const NetworkProcess& process, std::shared_ptr<const Dataset> data)
    : process_(process),
      data_(std::move(data)),
      end_(data_->count()),
      // One wide layer keeps its tables in cache with short batches.
      batch_(process.sizes()[1] > kPanel + kPanel / 2 && !is_deep() ? kChunk : 4 * kChunk),
      parameters_(process.parameter_count()),
      by_parameter_(parameters_.size()) {
  make_networks();
}

void NetworkModel::make_networks() {
  const Form form{relaxation_.reach > 0 ? Activation::kRounded : process_.activation(),
                  process_.likelihood().loss()};
  networks_.resize(team_ != nullptr ? team_->size() : 1);
  for (std::unique_ptr<Network>& network : networks_) {
    if (!network || network->view().activation != form.activation)
      network = std::make_unique<Network>(process_.sizes(), form, batch_);
    for (Index layer = 0; relaxation_.reach > 0 && layer < network->view().hidden_count; ++layer)
      network->set_rounding(layer, relaxation_.reach * typical_sums_[layer]);
  }
}

void NetworkModel::relax(Relaxation relaxation) {
  if (!is_deep()) return;
  if (process_.activation() != Activation::kRelu) relaxation.reach = 0;
  if (!process_.likelihood().is_gaussian()) relaxation.softening = 0;
  if (relaxation.reach > 0 && typical_sums_.empty()) typical_sums_ = typical_sums(process_, *data_);
  if (relaxation.reach > 0 && typical_sums_.front() == 0) relaxation.reach = 0;
  if (relaxation.softening > 0 && !stiff_) stiff_.emplace(*data_, batch_);
  relaxation_ = relaxation;
  make_networks();
}

void NetworkModel::soften(std::span<float> outputs) const {
  if (!stiff_) return;
  for (Index first = 0; first + batch_ <= std::ssize(outputs); first += batch_) {
    const auto [patterns, count, share] = stiff_->softening(first, relaxation_.softening);
    float* own = &outputs[first];
    for (const float* at = patterns; at != patterns + count * batch_; at += batch_) {
      const float along = share * std::inner_product(own, own + batch_, at, 0.F);
      for (Index i = 0; i < batch_; ++i) own[i] -= along * at[i];
    }
  }
}

std::unique_ptr<CurvatureMass> NetworkModel::mass() const {
  return std::make_unique<KroneckerMass>(*this, is_deep() ? kDeepDamping : Damping{});
}

std::unique_ptr<CurvatureMass> NetworkModel::learner_mass() const {
  // With this little noise, the directions that factors damp too much take most of the time.
  constexpr double kSharp = 1e7;
  const bool is_small = continuous_count() <= 640 && shape().back() == 1;
  if (precision() > kSharp && !is_linear() && is_small) return dense_mass(*this);
  return outline().is_very_deep() ? std::make_unique<KroneckerMass>(*this, kLightDamping) : mass();
}

double NetworkModel::loudness() const {
  if (process_.description().inputs != "table" || data_->count() == 0) return 1;
  const Batch first = data_->batch(0, 4 * kChunk);
  return std::max(1.0, mean_square(std::span(first.x, first.panels * (data_->dim() + 1) * kPanel)));
}

Outline NetworkModel::outline() const {
  const Index samples = data_->count();
  const double square = 1 + (process_.likelihood().is_gaussian() ? mean_square(data_->y()) : 0);
  const LayerSizes sizes = with_spare_units(process_);
  const Index weights = dense_count(sizes);
  return {
      .samples = samples,
      .precision = precision(),
      .output_square = square,
      .is_linear = is_linear(),
      .weights = weights,
      .units = sizes[1],
      .parts = samples / std::max(weights, (is_deep() ? 8 : 4) * kChunk),
      .depth = std::ssize(sizes) - 2,
      .strength = is_deep() ? precision() * std::pow(typical_sums(process_, *data_).back(), 2) : 0,
      .is_sparse = process_.latent_blocks().back().inputs == 0,
      .loudness = loudness()};
}

std::unique_ptr<Chain> NetworkModel::own_chain(Key key, const StopToken& stop) {
  return shallow_chain(*this, key, stop);
}

std::unique_ptr<Model> NetworkModel::student() const {
  return is_linear() ? nullptr : student_of(process_, data_);
}

double NetworkModel::part_cost(Index parts) const {
  return 100 + 10.0 * process_.latent_count() +
         panel_count(data_->count() / parts) * kPanel * sample_nanoseconds(process_);
}

void NetworkModel::share_with(Team& team) {
  team_ = &team;
  make_networks();
}

void NetworkModel::share_out(Index count, const Team::Job& job) const {
  if (team_ != nullptr) return team_->run(count, job);
  for (Index index = 0; index < count; ++index) job(index, 0);
}

void NetworkModel::use_part(Index part, Index parts) {
  const Index unit = is_deep() ? batch_ : kPanel;  // the stiff patterns are those of whole batches
  const Index units = ceil_div(data_->count(), unit);
  first_ = units * part / parts * unit;
  end_ = std::min(data_->count(), units * (part + 1) / parts * unit);
}

double NetworkModel::log_likelihood(const Latent& latent, double* gradient, const StopToken& stop) {
  const FlushSubnormals flush;  // a Dirichlet weight can be that small
  process_.to_parameters(latent.data(), parameters_.data());
  Network& first = *networks_.front();
  first.set_dense<double>(parameters_);

  const Likelihood& likelihood = process_.likelihood();
  const Index samples = end_ - first_;
  const double scale = (likelihood.is_gaussian() ? -0.5 / std::pow(likelihood.noise_std, 2) : -1) *
                       static_cast<double>(data_->count()) / static_cast<double>(samples);
  const auto affordable =
      static_cast<Index>(samples * sample_nanoseconds(process_) / kLeastSlabNanoseconds);
  const auto slabs = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(
      std::clamp<Index>(std::min(affordable, samples / kLeastSlabSamples), 1, kMostSlabs))));
  const Index batches = ceil_div(samples, batch_);
  if (std::ssize(slab_gradients_) < slabs) slab_gradients_.resize(slabs);
  std::array<double, kMostSlabs> losses{};

  const auto add_slab = [&](Index slab, int member) {
    const FlushSubnormals own_flush;
    NetworkView view = networks_[member]->view();
    view.parameters = first.parameters().data();
    AlignedVector<float>& sum = slab_gradients_[slab];
    sum.assign(first.parameters().size(), 0.F);
    double loss = 0;
    for (Index index = batches * slab / slabs; index < batches * (slab + 1) / slabs; ++index) {
      stop.check();
      const Index at = first_ + index * batch_;
      const Batch batch = data_->batch(at, std::min(batch_, end_ - at));
      if (relaxation_.softening > 0) view.softening = stiff_->softening(at, relaxation_.softening);
      loss += gradient == nullptr
                  ? kernels().loss(view, batch)
                  : kernels().add_gradient(view, batch, static_cast<float>(scale), sum.data());
    }
    losses[slab] = loss;
  };
  share_out(slabs, std::cref(add_slab));

  if (gradient != nullptr) {
    AlignedVector<float>& total = slab_gradients_.front();
    for (Index slab = 1; slab < slabs; ++slab) {
      std::ranges::transform(total, slab_gradients_[slab], total.begin(), std::plus{});
    }
    first.to_dense<double>(total, by_parameter_);
    process_.pull_back(latent.data(), parameters_.data(), by_parameter_.data(), gradient);
  }
  return scale * std::accumulate(losses.begin(), losses.begin() + slabs, 0.0);
}

}  // namespace infocurves
