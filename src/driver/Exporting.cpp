#include "driver/Exporting.h"

#include "driver/Approximating.h"
#include "driver/Compilation.h"
#include "export/OnnxExport.h"
#include "transforms/Passes.h"

#include <mlir/Pass/PassManager.h>

namespace tenon {

Expected<Signature> exportModel(const std::string &model, CompileOptions options,
                                const std::string &outputPath) {
  TENON_CHECK(checkOptions(options));
  if (options.target != "cpu" && options.target != "reference")
    return badInput("--emit onnx writes the model as the CPU computes it; leave out --target {}",
                    options.target);
  if (options.precision == "bf16")
    return badInput("ONNX has no products of bfloat16 with float32 sums, so --emit onnx cannot write bf16");
  if (const auto asked = TENON_TRY(resolveApproximation(options))) {
    auto approximation = std::make_shared<Approximation>(*asked);
    approximation->pairsAroundEachNode = true;
    options.approximation = std::move(approximation);
  }
  const Graph graph = TENON_TRY(Graph::load(model, options));
  // Weights that came quantised are recognised once they are constants.
  mlir::PassManager passes(graph.module().getContext(), mlir::func::FuncOp::getOperationName());
  passes.addPass(transforms::createFoldConstants());
  if (mlir::failed(passes.run(graph.function())))
    return internalFault("{}: the constants could not be folded", model);
  TENON_CHECK(withContext(exportOnnx(graph.function(), outputPath), model));
  return graph.signature();
}

} // namespace tenon
