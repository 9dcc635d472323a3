#include "verify/nvdla/StoredTensors.h"

#include "ir/Types.h"
#include "reference/Numbers.h"

#include <nlohmann/json.hpp>

namespace tenon::nvdla_check {
namespace {

using Json = nlohmann::ordered_json;

constexpr double largestHalf = 65504;

/// A tensor in the device's memory.
struct Place {
  mlir::Value value;
  int64_t task = -1, operation = -1, memory = 0, offset = 0;
  /// N, C, H, W; and the bytes between items, surfaces and lines.
  std::vector<int64_t> shape, strides;
  double scale = 1;
  /// Positive for an image, whose channels are all in one pixel.
  int64_t pixelBytes = -1;
};

Error damaged() { return badInput("the record of where the loadable keeps its tensors is damaged"); }

int64_t numberIn(const Json &entry, const char *key) {
  return entry.contains(key) && entry[key].is_number_unsigned() ? entry[key].get<int64_t>() : -1;
}

std::vector<int64_t> numbersIn(const Json &entry, const char *key) {
  std::vector<int64_t> numbers;
  if (entry.contains(key))
    for (const Json &number : entry[key])
      if (number.is_number_unsigned() && number.get<uint64_t>() <= INT32_MAX)
        numbers.push_back(number.get<int64_t>());
  return numbers;
}

Expected<std::vector<Place>> readPlaces(const Json &record, mlir::func::FuncOp function) {
  if (!record.contains("stored"))
    return damaged();
  const auto operations = llvm::to_vector(llvm::make_pointer_range(function.front()));
  std::vector<Place> places;
  for (const Json &entry : record["stored"]) {
    Place place{nullptr,
                numberIn(entry, "task"),
                numberIn(entry, "operation"),
                numberIn(entry, "memory"),
                numberIn(entry, "offset"),
                numbersIn(entry, "shape"),
                numbersIn(entry, "strides")};
    if (const int64_t argument = numberIn(entry, "argument");
        argument >= 0 && argument < function.getNumArguments())
      place.value = function.getArgument(argument);
    else if (const int64_t position = numberIn(entry, "position");
             position >= 0 && position < std::ssize(operations) && operations[position]->getNumResults() == 1)
      place.value = operations[position]->getResult(0);
    if (!place.value || place.shape.size() != 4 || place.strides.size() != 3 || place.memory < 0 ||
        place.offset < 0 || product(toShape(place.shape)) != product(tn::shapeOf(place.value)) ||
        !entry.contains("scale") || !entry["scale"].is_number())
      return damaged();
    place.scale = entry["scale"].get<double>();
    place.pixelBytes = numberIn(entry, "pixel_bytes");
    if (isFloat(tn::elementTypeOf(place.value)))
      places.push_back(std::move(place));
  }
  return places;
}

class Copier {
public:
  Copier(SimulatedLoadable &loadable, bool isInt8) : loadable(loadable), isInt8(isInt8) {}

  void copy(const Place &place, const std::string &engines) {
    const ElementType type = isInt8 ? ElementType::Int8 : ElementType::Float16;
    const std::span<const uint8_t> bytes = loadable.device().memory(place.memory);
    const int64_t width = byteSizeOf(type);
    const int64_t atom =
        place.pixelBytes >= width ? place.pixelBytes : loadable.program().configuration().atomBytes;
    const int64_t lanes = atom / width;
    const Tensor memory = Tensor::borrow(type, {std::ssize(bytes) / width}, bytes.data(), nullptr);
    std::vector<double> values;
    for (int64_t item = 0; item < place.shape[0]; ++item)
      for (int64_t channel = 0; channel < place.shape[1]; ++channel)
        for (int64_t row = 0; row < place.shape[2]; ++row) {
          const int64_t start = place.offset + item * place.strides[0] + channel / lanes * place.strides[1] +
                                row * place.strides[2] + channel % lanes * width;
          if (start + (place.shape[3] - 1) * atom + width > std::ssize(bytes))
            return;
          for (int64_t column = 0; column < place.shape[3]; ++column)
            values.push_back(memory.getDouble((start + column * atom) / width) * place.scale);
        }
    const Tensor tensor =
        Tensor::fromDoubles(tn::elementTypeOf(place.value), *staticExtents(tn::shapeOf(place.value)), values);
    run.values[place.value] = {tensor, place.scale, isInt8, engines};
    ++copied;
  }

  StoredRun run;
  size_t copied = 0;

private:
  SimulatedLoadable &loadable;
  bool isInt8;
};

} // namespace

Tensor Stored::clipped(const Tensor &exact) const {
  std::vector<double> values = reference::loadAll<double>(exact);
  for (double &x : values)
    if (isInt8 || std::isfinite(x))
      x = isInt8 ? std::clamp(x, INT8_MIN * step, INT8_MAX * step) : std::clamp(x, -largestHalf, largestHalf);
  return Tensor::fromDoubles(exact.type(), exact.shape(), values);
}

Tensor Stored::rounded(const Tensor &exact) const {
  std::vector<double> values = reference::loadAll<double>(clipped(exact));
  if (!isInt8)
    values = reference::loadAll<double>(Tensor::fromDoubles(ElementType::Float16, exact.shape(), values));
  else
    for (double &x : values)
      x = std::nearbyint(x / step) * step;
  return Tensor::fromDoubles(exact.type(), exact.shape(), values);
}

Expected<StoredRun> runAndCopy(const nvdla::Program &program, mlir::func::FuncOp function, const Json &record,
                               bool isInt8, llvm::ArrayRef<Tensor> inputs, int threads) {
  const std::vector<Place> places = TENON_TRY(readPlaces(record, function));
  const auto loadable = TENON_TRY(SimulatedLoadable::create(program, threads));
  Copier copier(*loadable, isInt8);
  TENON_CHECK(loadable->setInputs(inputs));
  for (const Place &place : places)
    if (place.operation < 0)
      copier.copy(place, "");
  copier.run.outputs =
      TENON_TRY(loadable->run(inputs, [&](const nvdla::Layer &layer, const nvdla::LayerResult &) {
        for (const Place &place : places)
          if (place.task == static_cast<int64_t>(layer.task) &&
              llvm::is_contained(layer.operations, static_cast<size_t>(place.operation)))
            copier.copy(place, layer.engines);
      }));
  if (copier.copied != places.size())
    return damaged();
  return std::move(copier.run);
}

} // namespace tenon::nvdla_check
