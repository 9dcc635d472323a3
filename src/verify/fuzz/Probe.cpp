#include "verify/fuzz/Probe.h"

#include "import/onnx/Importer.h"
#include "ir/Model.h"
#include "reference/Interpreter.h"

#include <llvm/Support/FileSystem.h>

namespace tenon::fuzz {

Probe::Probe(std::unique_ptr<TemporaryFolder> scratch, std::string keptFolder)
    : scratch(std::move(scratch)), keptFolder(std::move(keptFolder)),
      context(std::make_unique<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED)) {}
Probe::Probe(Probe &&other) noexcept = default;
Probe::~Probe() = default;

Expected<Probe> Probe::create(std::string keptFolder) {
  return Probe(TENON_TRY(TemporaryFolder::create()), std::move(keptFolder));
}

Expected<std::vector<Tensors>> Probe::run(const draft::Model &model, llvm::ArrayRef<Tensors> inputSets) {
  if (!keptFolder.empty())
    TENON_CHECK(draft::writeCase({model, asModelValues(inputSets.front())}, {}, keptFolder));
  const std::string path = scratch->pathOf("model.onnx");
  // Renaming over a file makes some file systems write the new one to disk at once.
  std::ignore = llvm::sys::fs::remove(path);
  TENON_CHECK(draft::writeModel(model, path));
  const auto module = TENON_TRY(onnx::importModel(*context, path, {}));
  const mlir::func::FuncOp function = tn::mainFunction(*module);
  std::vector<Tensors> results{TENON_TRY(reference::run(function, inputSets.front()))};
  for (const Tensors &inputs : inputSets.drop_front())
    results.push_back(llvm::expectedToOptional(reference::run(function, inputs)).value_or(Tensors()));
  return results;
}

std::vector<ModelValue> asModelValues(const Tensors &tensors) {
  std::vector<ModelValue> values;
  for (const Tensor &tensor : tensors)
    values.push_back({ValueKind::Tensor, {tensor}});
  return values;
}

} // namespace tenon::fuzz
