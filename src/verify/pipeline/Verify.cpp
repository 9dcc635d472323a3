#include "verify/pipeline/Verify.h"

#include "driver/GivenShape.h"
#include "driver/Offloading.h"
#include "import/source/Source.h"
#include "verify/native/NativeVerification.h"
#include "verify/nvdla/NvdlaVerification.h"
#include "verify/plugin/PluginVerification.h"

namespace tenon {

Expected<Diagnosis> verify(const Verification &verification) {
  if (isForPlugin(verification))
    return verifyOnPlugin(verification);
  return isForNvdla(verification) ? verifyOnNvdla(verification) : verifyNatively(verification);
}

void makeSuiteCase(Verification &verification) {
  if (!isOffloading(verification.options))
    return;
  verification.expectsOffload = verification.options.target == "nvdla";
  // Verifying will say what is wrong with a model that cannot be read.
  if (const auto facts = llvm::expectedToOptional(source::readFacts(verification.source)))
    for (auto [input, value] : llvm::zip(facts->inputs, verification.inputs))
      if (const std::optional<Extents> shape = shapeGivenBy(value, input))
        verification.options.shapes[input.name].assign(shape->begin(), shape->end());
}

} // namespace tenon
