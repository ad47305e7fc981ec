// The parts of inference, laid open for tests and benchmarks.
#include "bindings/bindings.hpp"
#include "core/inference/curvature.hpp"
#include "core/inference/curved_chains.hpp"
#include "core/inference/gibbs.hpp"

namespace infocurves {
namespace {

// A trial's model laid open, so that tests can check it against its definition.
class Probe {
 public:
  Probe(const Process& process, std::uint64_t key, Index trial, Index samples)
      : problem_(process.problem(Key{key}.child(trial), samples, StopToken{})) {}

  [[nodiscard]] Array<double> truth() const { return to_array(problem_.truth); }

  [[nodiscard]] Array<double> draw_prior(std::uint64_t key) const {
    Stream stream(Key{key});
    return to_array(problem_.model->draw_prior(stream));
  }

  py::tuple log_likelihood(const Latent& latent) {
    std::vector<double> gradient = gradient_for(latent);
    const double value = problem_.model->log_likelihood(latent, gradient.data(), StopToken{});
    return py::make_tuple(value, to_array(gradient));
  }

  py::tuple log_prior_ratio(const Latent& latent) {
    std::vector<double> gradient = gradient_for(latent);
    const double value = problem_.model->log_prior_ratio(latent, gradient.data());
    return py::make_tuple(value, to_array(gradient));
  }

  Array<double> predict(const Latent& latent) {
    require_size(latent);
    return to_array(problem_.predict(latent, StopToken{}));
  }

 private:
  void require_size(const Latent& latent) const {
    require(latent.size() == problem_.truth.size(), "the latent has the wrong length");
  }
  [[nodiscard]] std::vector<double> gradient_for(const Latent& latent) const {
    require_size(latent);
    return std::vector<double>(problem_.model->continuous_count());
  }

  Problem problem_;
};

// Deliberately not invariant, for the tests to catch: its mass depends on what it moves.
class BrokenChain final : public Chain {
 public:
  BrokenChain(NetworkModel& model, Key key, const StopToken& stop)
      : Chain(model, key, stop), mass_(model) {}

 private:
  Diagnostics main_move(const Stage& stage) override {
    mass_.observe(state_.latent);
    mass_.refresh(stage.beta, 1);
    return mover_.hamiltonian(state_, mass_, {stage.beta}, stage.trajectory);
  }

  CurvatureMass mass_;
};

std::unique_ptr<Chain> make_chain(const std::string& kind, NetworkModel& model, Key key,
                                  const StopToken& stop) {
  if (kind == "plain") return std::make_unique<Chain>(model, key, stop);
  if (kind == "broken") return std::make_unique<BrokenChain>(model, key, stop);
  if (kind == "blurred") return blurred_chain(model, key, stop);
  require(model.process().sizes().size() == 3, "the network is not shallow");
  return shallow_chain(model, key, stop);
}

// A trial's teacher, and where a chain from it is after so many rounds.
py::tuple walk(const IidProcess& process, std::uint64_t key, Index trial, Index samples,
               const std::string& kind, double beta, double step, Index leapfrogs, Index rounds) {
  const StopToken stop;
  const Key teacher = Key{key}.child(trial);
  const Key moves = teacher.child(Purpose::kAnnealing);
  const OwnedRows data = process.draw_rows(teacher, samples, stop);
  if (kind == "gibbs") {
    const auto after = [&](Index count) {
      return gibbs_walk(dynamic_cast<const LinearProcess&>(process), data.rows(),
                        process.teacher_latent(teacher), beta, count, moves);
    };
    const State start = after(0);
    const State end = after(rounds);
    return py::make_tuple(to_array(start.latent), to_array(end.latent),
                          end.log_likelihood - start.log_likelihood);
  }
  NetworkModel model(process, std::make_shared<Dataset>(data.rows(), stop));
  const std::unique_ptr<Chain> chain = make_chain(kind, model, moves, stop);
  std::vector<double> root(model.continuous_count());
  for (Index i = 0; i < std::ssize(root); ++i) root[i] = 1 / (1.0 + i % 3);
  chain->start(process.teacher_latent(teacher));
  const State start = chain->state();
  for (Index round = 0; round < rounds; ++round) chain->round({beta, {step, leapfrogs}, root});
  return py::make_tuple(to_array(start.latent), to_array(chain->state().latent),
                        chain->state().log_likelihood - start.log_likelihood);
}

}  // namespace

void bind_probes(py::module_& module) {
  using py::literals::operator""_a;
  module.def("walk", &walk, "process"_a, "key"_a, "trial"_a, "samples"_a, "kind"_a, "beta"_a,
             "step"_a, "leapfrogs"_a, "rounds"_a);
  py::class_<Probe>(module, "Probe")
      .def(py::init<const Process&, std::uint64_t, Index, Index>(), "process"_a, "key"_a, "trial"_a,
           "samples"_a, py::keep_alive<1, 2>())
      .def("truth", &Probe::truth)
      .def("draw_prior", &Probe::draw_prior, "key"_a)
      .def("log_likelihood", &Probe::log_likelihood, "latent"_a)
      .def("log_prior_ratio", &Probe::log_prior_ratio, "latent"_a)
      .def("predict", &Probe::predict, "latent"_a);
}

}  // namespace infocurves
