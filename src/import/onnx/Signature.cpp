#include "import/onnx/Signature.h"

#include "import/onnx/Folder.h"
#include "io/TensorProto.h"
#include "ir/Size.h"

#include <llvm/ADT/STLExtras.h>

#include <set>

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

/// Exporters often give one name to dimensions that differ, so a name may gather several extents.
using ExtentsByName = std::map<Name, std::set<int64_t>>;

Error gatherExtents(const DeclaredValue &input, const Extents &given, ExtentsByName &extents) {
  if (!input.shape)
    return Error::success();
  auto mismatch = [&] {
    return badInput("--shape gives input '{}' the shape {}, but the model declares {}", input.name,
                    formatExtents(given), describe(*input.shape));
  };
  if (given.size() != input.shape->size())
    return mismatch();
  for (auto [declared, extent] : llvm::zip(*input.shape, given)) {
    if (declared.extent.value_or(extent) != extent)
      return mismatch();
    if (!declared.extent && !declared.symbol.empty())
      extents[declared.symbol].insert(extent);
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

Expected<Shape> openShape(DeclaredValue input, size_t rank, std::vector<std::string> &symbolNames) {
  input.shape = Dimensions(rank);
  NamedDimensions none;
  return declaredShape(input, none, symbolNames);
}

/// Only the rank of a sequence's items or an optional's tensor is fixed, since there may be none.
Error addParts(const DeclaredValue &input, ElementType type, const Shape *given, Signature &signature) {
  if (!input.shape && !given && !input.isSequence)
    return badInput("the model declares no shape for input '{0}'; give one with --shape {0}=...", input.name);
  const size_t rank = input.shape ? input.shape->size() : given ? given->size() : 1;
  TENON_CHECK(withContext(tn::checkTractable(Shape(rank, 1)), fmt::format("input '{}'", input.name)));
  auto newSymbol = [&](std::string_view what) {
    signature.symbolNames.push_back(fmt::format("{}.{}", input.name, what));
    return Dim::symbol(std::ssize(signature.symbolNames) - 1);
  };
  if (input.isOptional)
    signature.inputs.push_back({input.name, ElementType::Bool, {}, "present"});
  if (input.isSequence) {
    signature.inputs.push_back(
        {input.name, ElementType::Int64, {newSymbol("count"), static_cast<int64_t>(rank)}, "shapes"});
    signature.inputs.push_back({input.name, type, {newSymbol("elements")}, "elements"});
  } else {
    signature.inputs.push_back(
        {input.name, type, TENON_TRY(openShape(input, rank, signature.symbolNames)), "tensor"});
  }
  return Error::success();
}

Error checkConstants(llvm::ArrayRef<DeclaredValue> inputs,
                     const std::map<std::string, ModelValue> &constants) {
  for (const auto &[name, value] : constants) {
    const auto *input = llvm::find_if(inputs, [&](const DeclaredValue &known) { return known.name == name; });
    if (input == inputs.end())
      return badInput("there is no input '{}' to make constant", name);
    const std::optional<ElementType> type = elementTypeFromNumber(input->elementType);
    if (!type || value.kind != valueKind(input->isOptional, input->isSequence) ||
        llvm::any_of(value.items, [&](const Tensor &item) { return item.type() != type; }))
      return badInput("input '{}' is declared with another type than {}", name, value.describe());
  }
  return Error::success();
}

} // namespace

Expected<Signature> resolveSignature(llvm::ArrayRef<DeclaredValue> inputs, const ImportOptions &options) {
  TENON_CHECK(checkConstants(inputs, options.constants));
  ExtentsByName extentsByName;
  std::map<const DeclaredValue *, Shape> fixed;
  for (const auto &[name, extents] : options.shapes) {
    const DeclaredValue *input = TENON_TRY(findInput(inputs, name));
    if (!fixed.emplace(input, toShape(extents)).second)
      return badInput("--shape is given twice for input '{}'", input->name);
    if (!options.onlyRanks && input->isTensor)
      TENON_CHECK(gatherExtents(*input, extents, extentsByName));
  }
  NamedDimensions named;
  for (const auto &[name, extents] : extentsByName)
    if (extents.size() == 1)
      named[name] = *extents.begin();

  Signature signature;
  for (const DeclaredValue &input : inputs) {
    if (options.constants.contains(std::string(input.name)))
      continue;
    if (!input.isTensor && !input.isSequence && !input.isOptional)
      return badInput("input '{}' is not a tensor, a sequence of tensors, or an optional of either",
                      input.name);
    Expected<ElementType> type = elementTypeFromOnnx(input.elementType);
    if (!type)
      return withContext(type.takeError(), fmt::format("input '{}'", input.name));
    if (!input.isTensor) {
      TENON_CHECK(addParts(input, *type, fixed.contains(&input) ? &fixed[&input] : nullptr, signature));
      continue;
    }
    Shape shape;
    if (!fixed.contains(&input))
      shape = TENON_TRY(declaredShape(input, named, signature.symbolNames));
    else if (options.onlyRanks)
      shape = TENON_TRY(openShape(input, fixed[&input].size(), signature.symbolNames));
    else
      shape = fixed[&input];
    signature.inputs.push_back({input.name, *type, shape});
  }
  return signature;
}

} // namespace tenon::onnx
