#include "core/model/model.hpp"

#include "base/lockstep.hpp"
#include "base/unsupported.hpp"
#include "core/model/chain.hpp"

namespace infocurves {
namespace {

[[noreturn]] void refuse() {
  throw Unsupported("sampler=\"curvature\"", "a model that offers no mass");
}

}  // namespace

void Model::run_chains(Index count, const std::function<void(Index)>& chain) const {
  if (shares_calls()) return lockstep::run(count, chain);
  for (Index index = 0; index < count; ++index) chain(index);
}

std::unique_ptr<CurvatureMass> Model::mass() const { refuse(); }
Outline Model::outline() const { refuse(); }

std::unique_ptr<Chain> Model::own_chain(Key /*key*/, const StopToken& /*stop*/) { return nullptr; }

}  // namespace infocurves
