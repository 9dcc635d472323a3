// A model in the tn dialect, read from any of the formats that Tenon imports.
#pragma once

#include "artefact/Signature.h"
#include "ir/Model.h"

#include <tenon/compiler.hpp>

namespace tenon {

namespace onnx {
struct ImportOptions;
}

class Graph {
public:
  /// Reads a `.mlir` file as tn, and any other as ONNX or Keras, and approximates it as the options say.
  /// For the NVDLA, a batch that is left open is 1.
  static Expected<Graph> load(const std::string &path, const CompileOptions &options);
  /// An ONNX or a Keras model, as it is.
  static Expected<Graph> importSource(const std::string &path, const onnx::ImportOptions &options);
  /// `name` stands for the text in messages.
  static Expected<Graph> parse(std::string_view text, const std::string &name);

  Graph(Graph &&) noexcept = default;
  Graph &operator=(Graph &&) = delete;

  const std::string &name() const { return source; }
  mlir::ModuleOp module() const { return *owned; }
  mlir::func::FuncOp function() const { return tn::mainFunction(*owned); }
  Signature signature() const;

  /// Rewrites the graph as the options say, the first time that they ask for an approximation. For NVDLA it
  /// only reads their table, since that target quantises for itself.
  Error approximate(const CompileOptions &options);
  /// Null if none was asked for.
  const std::shared_ptr<const Approximation> &approximation() const { return chosen; }

  /// An empty module in the same context, for a part of this graph.
  Graph emptySibling() const;

private:
  explicit Graph(std::string name);
  Graph(std::string name, std::shared_ptr<mlir::MLIRContext> context);
  static Expected<Graph> read(const std::string &path, const CompileOptions &options);
  Error checkForm() const;

  std::string source;
  std::shared_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<mlir::ModuleOp> owned;
  std::shared_ptr<const Approximation> chosen;
};

bool isMlirPath(std::string_view path);

} // namespace tenon
