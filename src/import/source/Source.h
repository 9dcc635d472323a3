// An ONNX or a Keras model, for everything that reads a source model. A Keras model is seen as the ONNX graph
// that it translates to.
#pragma once

#include "import/onnx/Importer.h"
#include "support/Files.h"

namespace tenon::source {

enum class Format : std::uint8_t { Onnx, Keras };

Format formatOf(const std::string &path);

Expected<onnx::Model> readModel(const std::string &path);

/// For a Keras model the producer is the Keras that saved it, and the operators are its layers.
Expected<onnx::ModelFacts> readFacts(const std::string &path);

Expected<mlir::OwningOpRef<mlir::ModuleOp>> importModel(mlir::MLIRContext &context, const std::string &path,
                                                        const onnx::ImportOptions &options);

struct OnnxFile {
  std::string path;
  /// Holds the file, unless that is the source itself.
  std::unique_ptr<TemporaryFolder> folder;
};

/// For readers that need a file, such as ONNX Runtime.
Expected<OnnxFile> asOnnxFile(const std::string &path);

} // namespace tenon::source
