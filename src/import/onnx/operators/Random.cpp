// Random numbers and dropout.
//
// Nothing keeps state. Each number is a hash of its index, the node's seed or else its name, and the run's
// number, so every run differs, a fresh context repeats, and threads do not matter.
#include "import/onnx/operators/Layers.h"

#include "io/TensorProto.h"

#include <llvm/Support/xxhash.h>

#include <bit>
#include <numbers>

namespace tenon::onnx {
namespace {

using enum tn::BinaryKind;
using enum tn::UnaryKind;

Result bitPattern(Emitter &emit, uint64_t bits) {
  return emit.constant(Tensor::fromIntegers(ElementType::UInt64, {}, {static_cast<int64_t>(bits)}));
}

/// Number `counter` of the SplitMix64 sequence that starts from `key`.
Result splitMix(Emitter &emit, const Term &key, const Term &counter) {
  auto fold = [&](const Term &bits, double count) {
    return emit.binary(Xor, bits, emit.binary(Shr, bits, count));
  };
  const Term steps = emit.add(emit.cast(counter, ElementType::UInt64), 1.0);
  Term bits = emit.add(key, emit.mul(steps, bitPattern(emit, 0x9e3779b97f4a7c15)));
  bits = emit.mul(fold(bits, 30), bitPattern(emit, 0xbf58476d1ce4e5b9));
  bits = emit.mul(fold(bits, 27), bitPattern(emit, 0x94d049bb133111eb));
  return fold(bits, 31);
}

Result runKey(Emitter &emit, std::optional<uint64_t> seed) {
  const Value run = TENON_TRY(emit.make<tn::RunNumberOp>());
  const uint64_t ofName = llvm::xxh3_64bits(tn::describeSource(run.getDefiningOp()));
  return splitMix(emit, bitPattern(emit, seed.value_or(ofName)), run);
}

/// The seed is a float in every operator but Dropout.
Result nodeKey(Emitter &emit, Node &node) {
  return runKey(emit, node.has("seed") ? std::optional(std::bit_cast<uint64_t>(node.real("seed", 0)))
                                       : std::nullopt);
}

/// Numbers in [0, 1), as float64 for that type and as float32 for any other.
Result uniformNumbers(Emitter &emit, const Term &key, llvm::ArrayRef<Dim> shape, ElementType type) {
  const bool isDouble = type == ElementType::Float64;
  const int digits = isDouble ? 53 : 24;
  const Term bits = splitMix(emit, key, emit.iota({product(shape)}, 0));
  // Few processors convert unsigned vectors to floats.
  const Term whole =
      emit.cast(emit.binary(Shr, bits, 64.0 - digits), isDouble ? ElementType::Int64 : ElementType::Int32);
  return emit.reshape(
      emit.mul(emit.cast(whole, isDouble ? type : ElementType::Float32), std::ldexp(1, -digits)), shape);
}

Expected<ElementType> resultType(Node &node, ElementType fallback) {
  return elementTypeFromOnnx(node.integer("dtype", static_cast<int64_t>(fallback)));
}

Result uniform(Emitter &emit, Node &node, llvm::ArrayRef<Dim> shape, ElementType type) {
  const double low = node.real("low", 0), high = node.real("high", 1);
  return emit.add(emit.mul(uniformNumbers(emit, nodeKey(emit, node), shape, type), high - low), low);
}

/// By the Box-Muller transform.
Result normal(Emitter &emit, Node &node, llvm::ArrayRef<Dim> shape, ElementType type) {
  const Term key = nodeKey(emit, node);
  auto draw = [&](int64_t stream) {
    return uniformNumbers(emit, splitMix(emit, key, emit.scalarOf(stream)), shape, type);
  };
  const Term radius = emit.unary(Sqrt, emit.mul(emit.unary(Log, emit.sub(1.0, draw(0))), -2.0));
  const Term standard = emit.mul(radius, emit.unary(Cos, emit.mul(draw(1), 2 * std::numbers::pi)));
  return emit.add(emit.mul(standard, node.real("scale", 1)), node.real("mean", 0));
}

using Distribution = Result (*)(Emitter &, Node &, llvm::ArrayRef<Dim>, ElementType);

Result sample(Emitter &emit, Node &node, Distribution distribution, llvm::ArrayRef<Dim> shape,
              ElementType fallback) {
  const ElementType type = TENON_TRY(resultType(node, fallback));
  if (!isFloat(type))
    return badInput("dtype must be a float type, not {}", nameOf(type));
  return emit.cast(distribution(emit, node, shape, type), type);
}

template <Distribution Draw>
Result withGivenShape(Emitter &emit, Node &node) {
  TENON_CHECK(node.require("shape"));
  const Extents shape = node.integers("shape");
  if (!checkedByteSize(ElementType::UInt64, shape))
    return badInput("the shape {} is negative or too large", formatExtents(shape));
  return sample(emit, node, Draw, toShape(shape), ElementType::Float32);
}

template <Distribution Draw>
Result likeInput(Emitter &emit, Node &node) {
  return sample(emit, node, Draw, shapeOf(node.input(0)), elementTypeOf(node.input(0)));
}

Result bernoulli(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  const ElementType type = TENON_TRY(resultType(node, elementTypeOf(node.input(0))));
  const Value chance = TENON_TRY(emit.widen(node.input(0)));
  const Term draws = uniformNumbers(emit, nodeKey(emit, node), shapeOf(chance), elementTypeOf(chance));
  return emit.cast(emit.less(draws, chance), type);
}

/// Each sample is the number of classes whose cumulative probability a uniform number reaches.
Result multinomial(Emitter &emit, Node &node) {
  const Value logits = node.input(0);
  TENON_CHECK(checkFloat(logits));
  TENON_CHECK(checkRankIs(logits, 2, "the input"));
  const ElementType type = TENON_TRY(resultType(node, ElementType::Int32));
  if (type != ElementType::Int32 && type != ElementType::Int64)
    return badInput("dtype must be int32 or int64, not {}", nameOf(type));
  const int64_t samples = node.integer("sample_size", 1);
  if (samples < 0 || samples > INT32_MAX)
    return badInput("sample_size is {}, but must be at least 0 and below 2^31", samples);
  const Dim batch = shapeOf(logits)[0], classes = shapeOf(logits)[1];
  TENON_CHECK(emit.requireAtLeast(classes, 1, "there must be a class to choose"));

  constexpr int64_t classAxis = 2;
  const Value rows = TENON_TRY(emit.reshape(emit.cast(logits, ElementType::Float64), {batch, 1, classes}));
  const Value chances = TENON_TRY(emit.make<tn::SoftmaxOp>(rows, classAxis, /*log=*/false));
  const Value cumulative = TENON_TRY(emit.make<tn::CumulateOp>(tn::ReduceKind::Sum, chances, classAxis));
  // Rounding may leave the total short of 1.
  const Term draws =
      emit.mul(uniformNumbers(emit, nodeKey(emit, node), {batch, samples, 1}, ElementType::Float64),
               emit.slice(cumulative, classAxis, classes - 1, 1));
  const Term reached = emit.cast(emit.compare(tn::CompareKind::Le, cumulative, draws), type);
  return emit.reshape(emit.reduce(tn::ReduceKind::Sum, reached, {classAxis}), {batch, samples});
}

/// Before opset 10 the mask has the input's type.
Result keepAll(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  TENON_CHECK(setOutputAs(emit, node, 1, emit.broadcast(emit.scalar(ElementType::Bool, 1), shapeOf(x)),
                          node.opset() < 10 ? elementTypeOf(x) : ElementType::Bool));
  return x;
}

Result inferenceDropout(Emitter &emit, Node &node) {
  node.ignore("ratio");
  return keepAll(emit, node);
}

Result dropout(Emitter &emit, Node &node) {
  const Value givenRatio = node.input(1), training = node.input(2);
  const auto seed = node.has("seed") ? std::optional<uint64_t>(node.integer("seed", 0)) : std::nullopt;
  if (!training || tn::scalarValue(training) == 0.0)
    return keepAll(emit, node);
  TENON_CHECK(checkFloat(node.input(0)));
  const Value x = TENON_TRY(emit.widen(node.input(0)));
  const ElementType type = elementTypeOf(x);
  const Term asked = givenRatio ? emit.cast(emit.reshape(givenRatio, {}), type) : emit.scalar(type, 0.5);
  const Term ratio = emit.select(emit.reshape(training, {}), asked, 0.0);
  TENON_CHECK(
      emit.requireAll(emit.binary(And, emit.compare(tn::CompareKind::Ge, ratio, 0.0), emit.less(ratio, 1.0)),
                      "the ratio must be at least 0 and below 1"));
  const Term draws = uniformNumbers(emit, runKey(emit, seed), shapeOf(x), type);
  const Term kept = emit.compare(tn::CompareKind::Ge, draws, ratio);
  TENON_CHECK(setOutputAs(emit, node, 1, kept, ElementType::Bool));
  return emit.cast(emit.select(kept, emit.div(x, emit.sub(1.0, ratio)), 0.0), elementTypeOf(node.input(0)));
}

} // namespace

Converters randomConverters() {
  return {
      {"Bernoulli", 15, 1, bernoulli},
      {"Dropout", 7, 1, inferenceDropout},
      {"Dropout", 12, 1, dropout},
      {"Multinomial", 7, 1, multinomial},
      {"RandomNormal", 1, 0, withGivenShape<normal>},
      {"RandomNormalLike", 1, 1, likeInput<normal>},
      {"RandomUniform", 1, 0, withGivenShape<uniform>},
      {"RandomUniformLike", 1, 1, likeInput<uniform>},
  };
}

} // namespace tenon::onnx
