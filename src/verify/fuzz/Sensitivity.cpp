#include "verify/fuzz/Sensitivity.h"

#include "compare/Tolerance.h"
#include "verify/Judge.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <cstring>

namespace tenon::fuzz {
namespace {

constexpr double largestModerate = 1e4;
constexpr double roundingsPerOperator = 6;
/// Of the end-to-end limit.
constexpr double allowedShare = 0.5;
/// 16-bit results are computed in float32, so two implementations seldom round them apart.
constexpr double narrowFlipChance = 1.0 / 32;

constexpr auto exactOperators = std::to_array<std::string_view>(
    {"Abs",          "BitCast",      "Cast",      "CastLike", "Clip",    "Concat",
     "Constant",     "DepthToSpace", "Expand",    "Flatten",  "Gather",  "GatherElements",
     "GatherND",     "Identity",     "Max",       "MaxPool",  "Min",     "Neg",
     "Pad",          "ReduceMax",    "ReduceMin", "Relu",     "Reshape", "Slice",
     "SpaceToDepth", "Split",        "Squeeze",   "Tile",     "TopK",    "Transpose",
     "Trilu",        "Unsqueeze",    "Where"});

double rootMeanSquare(const Tensor &tensor) {
  double squares = 0;
  const int64_t size = tensor.size();
  for (int64_t index = 0; index < size; ++index)
    squares += std::pow(tensor.getDouble(index), 2);
  return std::sqrt(squares / static_cast<double>(size));
}

} // namespace

bool rounds(std::string_view operatorType, const Tensor &result) {
  if (!isFloat(result.type()) || isStorageOnly(result.type()) ||
      llvm::is_contained(exactOperators, operatorType))
    return false;
  for (int64_t index = 0; index < result.size(); ++index)
    if (result.getDouble(index) != std::floor(result.getDouble(index)))
      return true;
  return false;
}

Twins shaken(const Twins &twins, Random &random) {
  const ElementType type = twins[0].type();
  const bool narrow = byteSizeOf(type) == 2;
  const double roundoff = compare::formatOf(viewOf(twins[0]).type).unitRoundoff;
  // The error of a sum follows its terms, which are about as large as a typical result.
  const double typical = narrow ? 0 : rootMeanSquare(twins[0]) / 2;
  Twins moved{Tensor(type, twins[0].shape()), Tensor(type, twins[0].shape())};
  const int64_t size = twins[0].size();
  for (int64_t index = 0; index < size; ++index) {
    const double up = twins[0].getDouble(index), down = twins[1].getDouble(index);
    const double roundings = narrow ? (random.chance(narrowFlipChance) ? 1.5 : 0) : roundingsPerOperator;
    const double sign = random.flag() ? 1 : -1;
    const double step = up == 0 ? 0 : sign * roundings * roundoff * (std::abs(up) + typical);
    moved[0].setDouble(index, up + step);
    moved[1].setDouble(index, down - step);
  }
  return moved;
}

bool isClose(const Tensor &twin, const Tensor &value) {
  if (twin.shape() != value.shape())
    return false;
  if (!isFloat(value.type()) || isStorageOnly(value.type()))
    return value.size() == 0 || std::memcmp(twin.bytes(), value.bytes(), value.byteSize()) == 0;
  const compare::Tolerance limit = compare::Tolerance::endToEnd(viewOf(value).type);
  double largest = 0, worst = 0, squares = 0, squaredErrors = 0;
  const int64_t size = value.size();
  for (int64_t index = 0; index < size; ++index) {
    const double element = value.getDouble(index), error = std::abs(twin.getDouble(index) - element);
    largest = std::max(largest, std::abs(element));
    worst = std::max(worst, error);
    squares += element * element;
    squaredErrors += error * error;
  }
  return worst <= allowedShare * limit.ofLargest * largest &&
         std::sqrt(squaredErrors) <= allowedShare * limit.rmsRelative * std::sqrt(squares);
}

bool isModerate(const Tensor &value) {
  const int64_t size = isFloat(value.type()) ? value.size() : 0;
  for (int64_t index = 0; index < size; ++index)
    if (!(std::abs(value.getDouble(index)) <= largestModerate))
      return false;
  return true;
}

} // namespace tenon::fuzz
