#include "import/onnx/Signature.h"

#include "io/TensorProto.h"

#include <llvm/ADT/STLExtras.h>

namespace tenon::onnx {
namespace {

using Dimensions = std::vector<DeclaredValue::Dimension>;
using NamedDimensions = std::map<Name, Dim>;

std::string describe(const Dimensions &dimensions) {
  std::vector<std::string> parts;
  for (const auto &[extent, symbol] : dimensions)
    parts.push_back(extent ? std::to_string(*extent) : std::string(symbol.empty() ? "?" : symbol));
  return parts.empty() ? "scalar" : fmt::format("{}", fmt::join(parts, "x"));
}

Expected<const DeclaredValue *> findInput(llvm::ArrayRef<DeclaredValue> inputs, const std::string &name) {
  std::vector<std::string> names;
  for (const DeclaredValue &input : inputs) {
    if (input.name == name || (name.empty() && inputs.size() == 1))
      return &input;
    names.push_back(fmt::format("'{}'", input.name));
  }
  if (inputs.empty())
    return badInput("--shape was given, but the model has no inputs");
  if (name.empty())
    return badInput("--shape needs NAME=, as the model has the inputs {}", fmt::join(names, ", "));
  return badInput("--shape names '{}', but the model's inputs are {}", name, fmt::join(names, ", "));
}

Error fixDimensions(const DeclaredValue &input, const Extents &given, NamedDimensions &named) {
  if (!input.shape)
    return Error::success();
  auto mismatch = [&](std::string_view detail = "") {
    return badInput("--shape gives input '{}' the shape {}, but the model declares {}{}", input.name,
                    formatExtents(given), describe(*input.shape), detail);
  };
  if (given.size() != input.shape->size())
    return mismatch();
  for (auto [declared, extent] : llvm::zip(*input.shape, given)) {
    if (declared.extent.value_or(extent) != extent)
      return mismatch();
    if (declared.extent || declared.symbol.empty())
      continue;
    if (const Dim &fixed = named.try_emplace(declared.symbol, extent).first->second; fixed != extent)
      return mismatch(fmt::format(", and {} is already {}", declared.symbol, fixed.value()));
  }
  return Error::success();
}

Expected<Shape> declaredShape(const DeclaredValue &input, NamedDimensions &named,
                              std::vector<std::string> &symbolNames) {
  if (!input.shape)
    return badInput("the model declares no shape for input '{0}'; give one with --shape {0}=...", input.name);
  auto newSymbol = [&](std::string name) {
    symbolNames.push_back(std::move(name));
    return Dim::symbol(std::ssize(symbolNames) - 1);
  };
  Shape shape;
  for (const auto &[extent, symbol] : *input.shape) {
    if (extent)
      shape.emplace_back(*extent);
    else if (symbol.empty())
      shape.push_back(newSymbol(fmt::format("{}.{}", input.name, shape.size())));
    else
      shape.push_back(named.contains(symbol) ? named[symbol]
                                             : named[symbol] = newSymbol(std::string(symbol)));
  }
  return shape;
}

} // namespace

Expected<Signature> resolveSignature(llvm::ArrayRef<DeclaredValue> inputs,
                                     const std::map<std::string, Extents> &shapes) {
  NamedDimensions named;
  std::map<const DeclaredValue *, Shape> fixed;
  for (const auto &[name, extents] : shapes) {
    const DeclaredValue *input = TENON_TRY(findInput(inputs, name));
    if (!fixed.emplace(input, toShape(extents)).second)
      return badInput("--shape is given twice for input '{}'", input->name);
    TENON_CHECK(fixDimensions(*input, extents, named));
  }
  Signature signature;
  for (const DeclaredValue &input : inputs) {
    if (!input.isTensor)
      return badInput("input '{}' is not a tensor, and only tensors are supported", input.name);
    Expected<ElementType> type = elementTypeFromOnnx(input.elementType);
    if (!type)
      return withContext(type.takeError(), fmt::format("input '{}'", input.name));
    const Shape shape = fixed.contains(&input)
                            ? fixed[&input]
                            : TENON_TRY(declaredShape(input, named, signature.symbolNames));
    signature.inputs.push_back({input.name, *type, shape});
  }
  return signature;
}

} // namespace tenon::onnx
