// Writes small ONNX models, imports them and runs them in the interpreter.
#pragma once

#include "support/Tensor.h"

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <variant>
#include <vector>

namespace tenon::onnx {

using Ints = std::vector<int64_t>;
using Names = std::vector<std::string>;
using Attributes = std::vector<std::pair<std::string, std::variant<int64_t, float, std::string, Ints>>>;
using Shapes = std::map<std::string, Extents>;

struct Imported {
  std::string error;
  std::string ir;
  std::vector<Tensor> outputs;

  /// An output's type and elements, as in "float32[2]: 1 2", or else the error.
  std::string output(size_t index = 0) const;
};

/// Imports a file named model.onnx, verifies the IR, and runs it if there are inputs.
Imported importBytes(const std::string &bytes, const std::vector<Tensor> &inputs = {},
                     const Shapes &shapes = {});

/// Its first output is named "y".
class TestModel {
public:
  explicit TestModel(int64_t opset = 17) : opset(opset) { output("y"); }

  /// A dimension is a number, a name, or empty.
  TestModel &input(const std::string &name, const Names &shape, ElementType type = ElementType::Float32);
  TestModel &output(const std::string &name);
  TestModel &constant(const std::string &name, const Tensor &value);
  TestModel &list(const std::string &name, const Ints &values);
  TestModel &node(const std::string &type, const Names &inputs, const Names &outputs,
                  const Attributes &attributes = {});

  std::string bytes() const;
  Imported import(const Shapes &shapes = {}) const { return importBytes(bytes(), {}, shapes); }
  Imported run(const std::vector<Tensor> &inputs) const { return importBytes(bytes(), inputs); }

private:
  int64_t opset;
  std::string graph;
};

/// Floats 1, 2, 3 and so on.
Tensor counting(llvm::ArrayRef<int64_t> shape);

inline Tensor floats(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<double> values) {
  return Tensor::fromDoubles(ElementType::Float32, shape, values);
}

} // namespace tenon::onnx
