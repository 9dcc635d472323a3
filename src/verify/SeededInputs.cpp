#include "verify/SeededInputs.h"

#include <llvm/ADT/STLExtras.h>

#include <random>

namespace tenon {
namespace {

constexpr int64_t defaultExtent = 64;

const std::vector<int64_t> *givenShape(const Signature &signature, const ValueInfo &input,
                                       const CompileOptions &options) {
  auto found = options.shapes.find(input.name);
  if (found == options.shapes.end() && signature.inputs.size() == 1)
    found = options.shapes.find("");
  return found == options.shapes.end() ? nullptr : &found->second;
}

Extents chooseSymbols(const Signature &signature, const CompileOptions &options) {
  Extents symbols(signature.symbolNames.size(), defaultExtent);
  for (const ValueInfo &input : signature.inputs)
    if (const auto symbol = input.shape.empty() ? std::nullopt : input.shape.front().asSymbol())
      symbols[*symbol] = 1;
  for (const ValueInfo &input : signature.inputs)
    if (const std::vector<int64_t> *given = givenShape(signature, input, options))
      for (auto [dim, extent] : llvm::zip(input.shape, *given))
        if (const std::optional<int64_t> symbol = dim.asSymbol())
          symbols[*symbol] = extent;
  return symbols;
}

} // namespace

Tensor seededTensor(ElementType type, llvm::ArrayRef<int64_t> shape, uint64_t seed) {
  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937_64 engine(seed);
  Tensor tensor(type, shape);
  const uint64_t integerMask = byteSizeOf(type) == 1 && type != ElementType::Bool ? 0xff : 1;
  for (int64_t index = 0, size = tensor.size(); index < size; ++index)
    if (isFloat(type))
      tensor.setDouble(index, static_cast<double>(engine() >> 11) * 0x1p-52 - 1);
    else
      tensor.setInteger(index, static_cast<int64_t>((engine() >> 32) & integerMask));
  return tensor;
}

Expected<std::vector<Tensor>> seededInputs(const Signature &signature, const CompileOptions &options,
                                           uint64_t seed) {
  for (const auto &[name, shape] : options.shapes)
    if (llvm::none_of(signature.inputs, [&](const ValueInfo &input) {
          return givenShape(signature, input, options) == &shape;
        }))
      return name.empty()
                 ? badInput("the model has {} inputs, so --shape needs NAME=", signature.inputs.size())
                 : badInput("--shape names '{}', which is not an input of the model", name);
  const Extents symbols = chooseSymbols(signature, options);
  std::mt19937_64 seeds(seed);
  std::vector<Tensor> inputs;
  for (const ValueInfo &input : signature.inputs) {
    Extents shape;
    if (const std::vector<int64_t> *given = givenShape(signature, input, options))
      shape.assign(given->begin(), given->end());
    else
      for (const Dim &dim : input.shape)
        shape.push_back(dim.evaluate(symbols));
    if (!checkedByteSize(input.type, shape))
      return badInput("input '{}' cannot have the shape {}", input.name, formatExtents(shape));
    inputs.push_back(seededTensor(input.type, shape, seeds()));
  }
  return inputs;
}

} // namespace tenon
