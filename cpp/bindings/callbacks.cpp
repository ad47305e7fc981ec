// A process and its models, whose functions are Python's. Whoever uses them holds the GIL.
#include "bindings/bindings.hpp"
#include "core/processes/process.hpp"

namespace infocurves {
namespace {

// `count` is -1 for any.
std::vector<double> numbers(const py::handle& answer, Index count, const char* mismatch) {
  const auto values = answer.cast<Array<double>>();
  require(count < 0 || values.size() == count, mismatch);
  return {values.data(), values.data() + values.size()};
}

// Python's interfaces are the protocols in _core.pyi.
class CallbackModel final : public Model {
 public:
  explicit CallbackModel(const py::object& model)
      : model_(model),
        evaluate_(model.attr("evaluate")),
        count_(model.attr("latents").cast<Index>()),
        has_gradient_(model.attr("has_gradient").cast<bool>()) {}

  [[nodiscard]] Index continuous_count() const override { return count_; }
  [[nodiscard]] bool has_gradient() const override { return has_gradient_; }
  [[nodiscard]] double cost() const override { return model_.attr("cost").cast<double>(); }

  double log_likelihood(const Latent& latent, double* gradient,
                        const StopToken& /*stop*/) override {
    const py::tuple answer = evaluate_(to_array(latent), gradient != nullptr);
    if (gradient != nullptr && !answer[1].is_none())
      std::ranges::copy(numbers(answer[1], count_, "the gradient does not match the latents"),
                        gradient);
    return answer[0].cast<double>();
  }

  [[nodiscard]] std::unique_ptr<CurvatureMass> mass() const override {
    if (!offers_mass()) return Model::mass();
    return std::make_unique<DiagonalCurvature>([this](const Latent& latent) {
      return numbers(model_.attr("curvature")(to_array(latent)), count_,
                     "the curvature does not match the latents");
    });
  }
  [[nodiscard]] Outline outline() const override {
    if (!offers_mass()) return Model::outline();
    return {.samples = model_.attr("samples").cast<Index>(),
            .precision = model_.attr("precision").cast<double>(),
            .weights = count_};
  }

 private:
  [[nodiscard]] bool offers_mass() const { return py::hasattr(model_, "curvature"); }

  py::object model_;
  py::object evaluate_;
  Index count_;
  bool has_gradient_;
};

// Python keys its own streams, so a teacher's key is just its trial's number.
class CallbackProcess final : public Process {
 public:
  CallbackProcess(py::object problems, const Likelihood& likelihood)
      : Process({"custom", "custom", Activation::kNone, likelihood}),
        problems_(std::move(problems)) {}

  [[nodiscard]] Footprint footprint(double samples) const override {
    return problems_.attr("footprint")(samples).cast<Footprint>();
  }
  [[nodiscard]] Index parameter_count() const override {
    return problems_.attr("latents").cast<Index>();
  }
  [[nodiscard]] bool calls_back() const override { return true; }
  [[nodiscard]] TrialKeys keys(Key /*key*/, TrialSize fit) const override {
    return {Key{static_cast<std::uint64_t>(fit.trial)},
            Key{problems_.attr("chain_key")(fit.trial, fit.samples).cast<std::uint64_t>()}};
  }

  [[nodiscard]] Problem problem(Key trial, Index samples,
                                const StopToken& /*stop*/) const override {
    return problem_of(problems_.attr("problem")(trial.bits, samples));
  }

  [[nodiscard]] Noiseless noiseless(Key trial, Index samples,
                                    const StopToken& stop) const override {
    Problem problem = problem_of(problems_.attr("problem")(trial.bits, samples, true));
    std::vector<double> predictions = problem.predict(problem.truth, stop);
    return {std::move(problem), std::move(predictions)};
  }

  [[nodiscard]] ProblemSource given(GivenRows data, const StopToken& /*stop*/) const override {
    const auto rows = std::get<RowsOf<double>>(data);
    const py::object model = problems_.attr("given")(Array<double>({rows.count, rows.dim}, rows.x),
                                                     Array<double>(rows.count, rows.y));
    return [model] { return Problem{std::make_unique<CallbackModel>(model)}; };
  }

 private:
  [[nodiscard]] Problem problem_of(const py::tuple& parts) const {
    auto model = std::make_unique<CallbackModel>(parts[0]);
    Latent truth =
        numbers(parts[1], model->continuous_count(), "the truth does not match the latents");
    return {std::move(model), std::move(truth),
            [predict = py::object(parts[2])](const Latent& latent, const StopToken&) {
              return numbers(predict(to_array(latent)), -1, "");
            },
            likelihood()};
  }

  py::object problems_;
};

}  // namespace

void bind_callbacks(py::module_& module) {
  using py::literals::operator""_a;
  py::class_<CallbackProcess, Process>(module, "CallbackProcess")
      .def(py::init<py::object, const Likelihood&>(), "problems"_a, "likelihood"_a);
}

}  // namespace infocurves
