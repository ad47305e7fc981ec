#include <pybind11/eigen.h>

#include "bindings/bindings.hpp"
#include "core/linear/curve.hpp"
#include "core/linear/exact.hpp"
#include "core/linear/pool.hpp"
#include "core/processes/markov_chain.hpp"

namespace infocurves {
namespace {

GaussianPrior make_prior(Eigen::VectorXd mean, RowMatrix root) {
  require(root.rows() == mean.size() && (root.cols() == 1 || root.cols() == mean.size()),
          "the prior's root does not match its mean");
  return {std::move(mean), std::move(root)};
}

// Starting a thread would cost more than a small job does.
template <class Work>
void run_interruptibly(Index operations, const Work& work) {
  if (operations < 10'000'000) return work(StopToken{});
  run_tasks(1, 1, py::none(), [&](Index, const StopToken& stop) { work(stop); });
}

// Returns a new posterior, so that a failed or interrupted update leaves the old one as it was.
LinearPosterior updated(LinearPosterior posterior, const RowsView& x, const VectorView& y,
                        const VectorView& noise_std) {
  require(
      x.cols() == posterior.prior().dim() && y.size() == x.rows() && noise_std.size() == x.rows(),
      "the rows do not match the posterior");
  run_interruptibly(x.size() * x.cols(),
                    [&](const StopToken& stop) { posterior.update(x, y, noise_std, stop); });
  return posterior;
}

// Fills (rows, dim) by make(first row, count), a block at a time.
template <class Make>
RowMatrix by_blocks(Index rows, Index dim, const Make& make) {
  RowMatrix out(rows, dim);
  run_interruptibly(out.size() * dim, [&](const StopToken& stop) {
    for (Index first = 0; first < rows; first += kChunk) {
      stop.check();
      const Index count = std::min(kChunk, rows - first);
      out.middleRows(first, count) = make(first, count);
    }
  });
  return out;
}

RowMatrix spread(const LinearPosterior& posterior, const RowsView& x) {
  require(x.cols() == posterior.prior().dim(), "x does not match the posterior");
  return by_blocks(x.rows(), x.cols(), [&](Index first, Index count) {
    return posterior.spread(x.middleRows(first, count));
  });
}

RowMatrix draw(const LinearPosterior& posterior, Index draws, std::uint64_t key) {
  Stream stream(Key{key});
  return by_blocks(draws, posterior.prior().dim(),
                   [&](Index, Index count) { return posterior.sample(count, stream); });
}

py::tuple save(const LinearPosterior& posterior) {
  const auto& [factor, information, log_evidence] = posterior.state();
  return py::make_tuple(posterior.prior().mean, posterior.prior().root, factor, information,
                        log_evidence);
}

LinearPosterior restore(const py::tuple& saved) {
  GaussianPrior prior = make_prior(saved[0].cast<Eigen::VectorXd>(), saved[1].cast<RowMatrix>());
  auto factor = saved[2].cast<RowMatrix>();
  require(factor.rows() == prior.dim() && factor.cols() == prior.dim() + 1, "a damaged posterior");
  return {std::move(prior), {std::move(factor), saved[3].cast<double>(), saved[4].cast<double>()}};
}

Array<double> exact_errors(Index dim, double signal_to_noise, std::uint64_t key,
                           const Array<Index>& fits, Metric metric, int threads,
                           const py::object& progress) {
  const auto pairs = fits.unchecked<2>();
  Array<double> errors(pairs.shape(0));
  double* out = errors.mutable_data();
  run_tasks(pairs.shape(0), threads, progress, [&](Index fit, const StopToken&) {
    // One stream for every size of a trial makes the curve smooth.
    Stream stream(Key{key}.child(pairs(fit, 0)));
    out[fit] = draw_linear_bayes_error(dim, pairs(fit, 1), signal_to_noise, metric, stream);
  });
  return errors;
}

// Trial trials[i] is scored at samples[starts[i]] to samples[starts[i + 1] - 1].
Array<SplitError> curves(const LinearProcess& process, const std::optional<LinearBeliefs>& beliefs,
                         std::uint64_t key, const std::vector<Index>& trials,
                         const std::vector<Index>& starts, const Array<Index>& samples,
                         Metric metric, int threads, const py::object& progress) {
  require(starts.size() == trials.size() + 1 && starts.back() == samples.size(),
          "starts does not match the samples");
  Array<SplitError> errors(samples.size());
  SplitError* out = errors.mutable_data();
  const Index* sizes = samples.data();
  run_tasks(std::ssize(trials), threads, progress, [&](Index i, const StopToken& stop) {
    linear_curve(process, beliefs, Key{key}.child(trials[i]),
                 {sizes + starts[i], sizes + starts[i + 1]}, metric, out + starts[i], stop);
  });
  return errors;
}

std::unique_ptr<PoolOptimum> pool_optimum(const Process& process) {
  std::unique_ptr<PoolOptimum> optimum;
  if (const auto* pool = dynamic_cast<const TaskPoolProcess*>(&process)) {
    run_tasks(1, 1, py::none(), [&](Index, const StopToken& stop) {
      optimum = std::make_unique<PoolOptimum>(*pool, stop);
    });
  }
  return optimum;
}

// Of a task pool or a Markov chain, laid out as in `curves`.
Array<double> optimal_errors(const Process& process, std::uint64_t key,
                             const std::vector<Index>& trials, const std::vector<Index>& starts,
                             const Array<Index>& samples, Metric metric, int threads,
                             const py::object& progress) {
  require(starts.size() == trials.size() + 1 && starts.back() == samples.size(),
          "starts does not match the samples");
  Array<double> errors(samples.size());
  double* out = errors.mutable_data();
  const Index* sizes = samples.data();
  const auto pool = pool_optimum(process);
  run_tasks(std::ssize(trials), threads, progress, [&](Index i, const StopToken& stop) {
    const Key trial = Key{key}.child(trials[i]);
    const std::span own(sizes + starts[i], sizes + starts[i + 1]);
    if (pool) return pool->errors(trial, own, metric, out + starts[i], stop);
    dynamic_cast<const MarkovChainProcess&>(process).optimal_errors(trial, own, metric,
                                                                    out + starts[i], stop);
  });
  return errors;
}

// (trials, length), of a task pool or a linear process.
Array<double> prompt_errors(const IidProcess& process, std::uint64_t key, Index trials,
                            Index length, Metric metric, int threads, const py::object& progress) {
  Array<double> errors({trials, length});
  double* out = errors.mutable_data();
  const auto pool = pool_optimum(process);
  run_tasks(trials, threads, progress, [&](Index i, const StopToken& stop) {
    const std::span row(out + i * length, length);
    if (pool) return pool->prompt_errors(Key{key}.child(i), metric, row, stop);
    linear_prompt_errors(dynamic_cast<const LinearProcess&>(process), Key{key}.child(i), metric,
                         row, stop);
  });
  return errors;
}

}  // namespace

void bind_linear(py::module_& module) {
  using py::literals::operator""_a;
  PYBIND11_NUMPY_DTYPE(SplitError, bayes, excess);
  py::class_<GaussianPrior>(module, "GaussianPrior").def(py::init(&make_prior), "mean"_a, "root"_a);
  py::class_<LinearBeliefs>(module, "LinearBeliefs")
      .def(py::init<GaussianPrior, double, RowMatrix, Eigen::VectorXd>(), "prior"_a, "noise_std"_a,
           "noise_root"_a, "used"_a);
  py::class_<LinearPosterior>(module, "LinearPosterior")
      .def(py::init<GaussianPrior>(), "prior"_a)
      .def("updated", &updated, "x"_a, "y"_a, "noise_std"_a)
      .def("is_finite", &LinearPosterior::is_finite)
      .def("drowned_directions", &LinearPosterior::drowned_directions)
      .def("information", &LinearPosterior::information)
      .def("log_evidence", &LinearPosterior::log_evidence)
      .def("mean", &LinearPosterior::mean)
      .def("spread", &spread, "x"_a)
      .def("sample", &draw, "draws"_a, "key"_a)
      .def(py::pickle(&save, &restore));
  module.def("linear_bayes_errors", &exact_errors, "dim"_a, "signal_to_noise"_a, "key"_a, "fits"_a,
             "metric"_a, "threads"_a, "progress"_a);
  module.def("optimal_errors", &optimal_errors, "process"_a, "key"_a, "trials"_a, "starts"_a,
             "samples"_a, "metric"_a, "threads"_a, "progress"_a);
  module.def("prompt_errors", &prompt_errors, "process"_a, "key"_a, "trials"_a, "length"_a,
             "metric"_a, "threads"_a, "progress"_a);
  module.def("linear_curve_bytes", &linear_curve_bytes, "dim"_a);
  module.def("linear_curves", &curves, "process"_a, "beliefs"_a, "key"_a, "trials"_a, "starts"_a,
             "samples"_a, "metric"_a, "threads"_a, "progress"_a);
}

}  // namespace infocurves
