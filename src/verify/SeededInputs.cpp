#include "verify/SeededInputs.h"

#include "artefact/Ports.h"

#include <llvm/ADT/STLExtras.h>

#include <random>

namespace tenon {
namespace {

constexpr int64_t defaultExtent = 64, sequenceLength = 3;

const std::vector<int64_t> *givenShape(llvm::ArrayRef<Port> ports, const Port &input,
                                       const CompileOptions &options) {
  auto found = options.shapes.find(input.name);
  if (found == options.shapes.end() && ports.size() == 1)
    found = options.shapes.find("");
  return found == options.shapes.end() ? nullptr : &found->second;
}

Extents chooseSymbols(size_t count, llvm::ArrayRef<Port> ports, const CompileOptions &options) {
  Extents symbols(count, defaultExtent);
  for (const Port &input : ports)
    if (const auto symbol =
            isSequence(input.kind) || input.shape.empty() ? std::nullopt : input.shape.front().asSymbol())
      symbols[*symbol] = 1;
  for (const Port &input : ports)
    if (const std::vector<int64_t> *given = givenShape(ports, input, options))
      for (auto [dim, extent] : llvm::zip(input.shape, *given))
        if (const std::optional<int64_t> symbol = dim.asSymbol(); symbol && !isSequence(input.kind))
          symbols[*symbol] = extent;
  return symbols;
}

Tensor seededIndices(ElementType type, llvm::ArrayRef<int64_t> shape, uint64_t seed, uint64_t entries) {
  std::mt19937_64 engine(seed);
  Tensor tensor(type, shape);
  for (int64_t index = 0, size = tensor.size(); index < size; ++index)
    tensor.setInteger(index, static_cast<int64_t>((engine() >> 33) % entries));
  return tensor;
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

Expected<std::vector<ModelValue>> seededInputs(const Signature &signature, const CompileOptions &options,
                                               uint64_t seed, llvm::ArrayRef<int64_t> tableSizes) {
  const std::vector<Port> ports = portsOf(signature.inputs);
  for (const auto &[name, shape] : options.shapes)
    if (llvm::none_of(ports, [&](const Port &input) { return givenShape(ports, input, options) == &shape; }))
      return name.empty() ? badInput("the model has {} inputs, so --shape needs NAME=", ports.size())
                          : badInput("--shape names '{}', which is not an input of the model", name);
  const Extents symbols = chooseSymbols(signature.symbolNames.size(), ports, options);
  std::mt19937_64 seeds(seed);
  std::vector<ModelValue> inputs;
  for (const Port &input : ports) {
    Extents shape;
    if (const std::vector<int64_t> *given = givenShape(ports, input, options))
      shape.assign(given->begin(), given->end());
    else
      for (const Dim &dim : input.shape)
        shape.push_back(!isSequence(input.kind) ? dim.evaluate(symbols) : shape.empty() ? 1 : defaultExtent);
    if (!checkedByteSize(input.type, shape))
      return badInput("input '{}' cannot have the shape {}", input.name, formatExtents(shape));
    inputs.push_back({input.kind});
    const int64_t entries = input.last() < tableSizes.size() ? tableSizes[input.last()] : 0;
    for (int64_t item = 0; item < (isSequence(input.kind) ? sequenceLength : 1); ++item)
      inputs.back().items.push_back(entries > 2 ? seededIndices(input.type, shape, seeds(), entries)
                                                : seededTensor(input.type, shape, seeds()));
  }
  return inputs;
}

} // namespace tenon
