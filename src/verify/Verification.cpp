#include "verify/Verification.h"

#include "driver/Executable.h"
#include "driver/GivenShape.h"
#include "driver/Graph.h"
#include "verify/Judge.h"
#include "verify/OnnxRuntimeOracle.h"

namespace tenon {
namespace {

Expected<std::vector<ModelValue>> interpret(const Verification &verification, llvm::ArrayRef<Tensor> inputs) {
  CompileOptions options{.target = "reference"};
  if (!isMlirPath(verification.source)) {
    const onnx::ModelFacts facts = TENON_TRY(onnx::readFacts(verification.source));
    for (auto [input, value] : llvm::zip(facts.inputs, verification.inputs))
      if (const std::optional<Extents> shape = shapeGivenBy(value, input))
        options.shapes[input.name].assign(shape->begin(), shape->end());
  }
  const std::unique_ptr<Executable> reference = TENON_TRY(prepare(verification.source, options, 1));
  Expected<std::vector<Tensor>> parts = reference->run(inputs);
  if (!parts)
    return withContext(parts.takeError(), verification.source);
  return putTogether(portsOf(reference->signature().outputs), *parts);
}

} // namespace

Expected<Diagnosis> verify(const Verification &verification) {
  const std::string &path = verification.artefact.empty() ? verification.source : verification.artefact;
  const auto executable = TENON_TRY(prepare(path, verification.options, verification.threads));
  const Signature signature = executable->signature();
  const std::vector<Port> ports = portsOf(signature.outputs);
  const std::vector<Tensor> inputs = TENON_TRY(takeApart(portsOf(signature.inputs), verification.inputs));
  Expected<std::vector<Tensor>> parts = executable->run(inputs);
  if (!parts)
    return withContext(parts.takeError(), path);
  std::vector<ModelValue> expected = verification.expected;
  if (verification.judge == Verification::Judge::Reference)
    expected = TENON_TRY(interpret(verification, inputs));
  else if (verification.judge == Verification::Judge::OnnxRuntime)
    expected = TENON_TRY(runInOnnxRuntime(verification.source, signature, verification.inputs));
  const PairedOutputs pairs = TENON_TRY(pairOutputs(ports, TENON_TRY(putTogether(ports, *parts)), expected));
  std::vector<compare::TensorView> got, wanted;
  std::vector<compare::Tolerance> limits;
  for (auto [actual, right] : llvm::zip(pairs.actual, pairs.expected)) {
    got.push_back(viewOf(actual));
    wanted.push_back(viewOf(right));
    compare::Tolerance &limit = limits.emplace_back(compare::Tolerance::endToEnd(wanted.back().type));
    const auto &[absolute, relative] = verification.limits;
    if (absolute || relative)
      limit = {absolute.value_or(limit.absolute), relative.value_or(limit.relative),
               absolute ? 0 : limit.ofLargest};
  }
  const compare::SetComparison verdict = compare::compareAll(got, wanted, limits);
  return Diagnosis{verdict.passed, verdict.reason, pairs.names, verdict.results};
}

} // namespace tenon
