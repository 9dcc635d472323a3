// ONNX models, and the tn dialect as text.

#include "driver/Graph.h"
#include "fuzz/formats/Models.h"
#include "import/onnx/Importer.h"
#include "import/onnx/Model.h"

#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/Verifier.h>

namespace tenon::parsers {
namespace {

/// Making a context costs more than importing a small model, but it never frees a type or an attribute.
mlir::MLIRContext &recentContext() {
  constexpr int usesOfEach = 200;
  static std::unique_ptr<mlir::MLIRContext> context;
  static int64_t uses = 0;
  if (uses++ % usesOfEach == 0)
    context = std::make_unique<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED);
  return *context;
}

std::string modelFile(std::string_view bytes) {
  static const std::string externalData = scratchFile("weights.bin", std::string(64, 1));
  return scratchFile("model.onnx", bytes);
}

Error readText(std::string_view text) {
  const Graph graph = TENON_TRY(Graph::parse(text, "model.mlir"));
  const Signature signature = graph.signature();
  for (const ValueInfo &output : signature.outputs)
    touch(formatBoundaryShape(output.shape, signature.symbolNames));
  return Error::success();
}

Payloads textSeeds(Seeds seeds) {
  constexpr size_t longest = 6000;
  Payloads texts;
  for (const std::string &model : onnxSeeds(seeds)) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    llvm::cantFail(Graph::importSource(modelFile(model), {})).module().print(stream);
    if (text.size() <= longest)
      texts.push_back(std::move(text));
  }
  return texts;
}

} // namespace

Error importOnnx(std::string_view bytes) {
  const std::string path = modelFile(bytes);
  const onnx::Model model = TENON_TRY(onnx::readModel(path));
  // The size makes the choices that are not in the file.
  if (bytes.size() % 8 == 0)
    TENON_CHECK(onnx::factsOf(model, path).takeError());
  mlir::MLIRContext &context = recentContext();
  const auto module =
      TENON_TRY(onnx::importModel(context, model, path, {.keepLayers = bytes.size() % 4 == 1}));

  std::string problem;
  const mlir::ScopedDiagnosticHandler handler(&context,
                                              [&](mlir::Diagnostic &found) { problem += found.str(); });
  if (mlir::failed(mlir::verify(*module)))
    return internalFault("the importer made IR that is not valid: {}", problem);
  return Error::success();
}

Formats onnxFormats() { return {{"model.onnx", importOnnx, onnxSeeds, mutateModelProto}}; }

Formats mlirFormats() { return {{"model.mlir", readText, textSeeds, mutateText}}; }

} // namespace tenon::parsers
