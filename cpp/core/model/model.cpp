#include "core/model/model.hpp"

#include "base/unsupported.hpp"
#include "core/model/chain.hpp"

namespace infocurves {
namespace {

[[noreturn]] void refuse() {
  throw Unsupported("sampler=\"curvature\"", "a model that offers no mass");
}

}  // namespace

std::unique_ptr<CurvatureMass> Model::mass() const { refuse(); }
Outline Model::outline() const { refuse(); }

std::unique_ptr<Chain> Model::own_chain(Key /*key*/, const StopToken& /*stop*/) { return nullptr; }

}  // namespace infocurves
