// Chooses the tiles of device/Attention.h, and writes the code through which it reaches its region.

#include "targets/cuda/code/Accessors.h"
#include "targets/cuda/kernels/LayerKernels.h"
#include "targets/cuda/kernels/Map.h"
#include "targets/cuda/kernels/PlanWriter.h"
#include "targets/cuda/kernels/Threads.h"
#include "targets/schedule/Sizing.h"
#include "transforms/Attention.h"
#include "transforms/NarrowOperands.h"

namespace tenon::cuda {
namespace {

constexpr int64_t floatBytes = sizeof(float);

using schedule::evenPiece;
using schedule::roundUp;

std::optional<transforms::Attention> attentionIn(tn::FusedOp op) {
  const auto softmaxes = op.getBody()->getOps<tn::SoftmaxOp>();
  return llvm::hasSingleElement(softmaxes) ? transforms::matchAttention(*softmaxes.begin()) : std::nullopt;
}

/// The 16-bit type that holds the queries, keys and values exactly, or else float32.
ElementType factorType(transforms::Attention attention) {
  const std::optional<ElementType> type = transforms::narrowTypeOf(attention.scores);
  const Value values = transforms::narrowSourceOf(attention.weighted.getRhs());
  return type && values && tn::elementTypeOf(values) == *type ? *type : ElementType::Float32;
}

/// The softmax's matrices are called heads here, whichever samples they belong to.
struct Sizes {
  explicit Sizes(transforms::Attention attention)
      : heads(product(llvm::ArrayRef<Dim>(tn::shapeOf(attention.softmax)).drop_back(2))),
        queries(tn::shapeOf(attention.softmax).end()[-2]), keys(tn::shapeOf(attention.scores).back()),
        keySize(tn::shapeOf(attention.scores.getLhs()).back().value()),
        valueSize(tn::shapeOf(attention.weighted).back().value()), type(factorType(attention)),
        usesTensorCores(type != ElementType::Float32), lanes(usesTensorCores ? 8 : 4),
        keyWidth(roundUp(keySize, 2 * lanes)), valueWidth(roundUp(valueSize, usesTensorCores ? 16 : 32)) {}

  Dim heads, queries, keys;
  int64_t keySize, valueSize;
  ElementType type;
  bool usesTensorCores;
  int64_t lanes;                ///< In 16 bytes.
  int64_t keyWidth, valueWidth; ///< The sizes, padded for the products.
};

/// The names are those of the templates.
struct Tiles {
  int64_t queries, keys, rows = 1, keyParts = 1;

  int64_t threads(const Sizes &sizes) const {
    return queries / rows * (sizes.usesTensorCores ? 2 : 8) * keyParts;
  }
  int64_t stages(const Sizes &sizes) const {
    return sizes.keys.isStatic() && sizes.keys.value() <= keys ? 1 : 2;
  }

  int64_t sharedBytes(const Sizes &sizes) const {
    const int64_t keyStride = sizes.keyWidth + sizes.lanes, valueStride = sizes.valueWidth + sizes.lanes;
    const int64_t elements = queries * keyStride + stages(sizes) * keys * (keyStride + valueStride);
    const int64_t weights = sizes.usesTensorCores ? 0 : queries * (keys + 8);
    return std::max(elements * (16 / sizes.lanes) + weights * floatBytes,
                    keyParts * queries * (sizes.valueWidth + 8) * floatBytes);
  }
};

/// Wide tiles have the most reuse. Narrow ones make more blocks, whose warps share out the keys.
Tiles tilesWith(const Sizes &sizes, bool areWide, int64_t mostKeys) {
  if (!sizes.usesTensorCores) {
    const int64_t rows = !areWide ? 1 : sizes.valueWidth <= 128 ? 4 : 2;
    return {evenPiece(sizes.queries, 16 * rows, 4 * rows), evenPiece(sizes.keys, mostKeys, 8), rows};
  }
  if (areWide)
    return {evenPiece(sizes.queries, 64, 16), evenPiece(sizes.keys, mostKeys, 16)};
  const int64_t parts = std::min<int64_t>(evenPiece(sizes.keys, mostKeys, 16) / 16, 4);
  return {16, evenPiece(sizes.keys, mostKeys, 16 * parts), 1, parts};
}

Tiles chooseTiles(const Sizes &sizes, const KernelOptions &options) {
  const bool areWide = typicalValue(sizes.queries) > 16 &&
                       typicalValue(sizes.heads * ceilDiv(sizes.queries, 64)) >= options.multiprocessors;
  int64_t mostKeys = (sizes.usesTensorCores ? 64 : 32) * (areWide ? 1 : 2);
  // The sums of a large head take half of the registers, and rows that are not whole vectors need more.
  if (sizes.valueWidth > 128)
    mostKeys /= sizes.keySize % sizes.lanes == 0 && sizes.valueSize % sizes.lanes == 0 ? 2 : 4;
  while (tilesWith(sizes, areWide, mostKeys).sharedBytes(sizes) > options.maxSharedBytes)
    mostKeys /= 2;
  return tilesWith(sizes, areWide, mostKeys);
}

class AttentionKernel {
public:
  explicit AttentionKernel(Kernel &kernel)
      : kernel(kernel), source(kernel.source), attention(*attentionIn(kernel.op)), sizes(attention),
        tiles(chooseTiles(sizes, kernel.options)) {}

  void generate() {
    kernel.info.description =
        fmt::format("attention in {}, {} queries by {} keys{}", nameOf(sizes.type), tiles.queries, tiles.keys,
                    tiles.keyParts == 1 ? "" : fmt::format(" in {} parts", tiles.keyParts));
    const char *unit = sizes.usesTensorCores ? "Mma" : "Fma";
    kernel.include(fmt::format("Attention{}.h", unit));
    PlanWriter::write(source, [&](PlanWriter &plan) { writePlan(plan); });
    const Dim blocksPerHead = ceilDiv(sizes.queries, tiles.queries);
    // Left alone, nvcc takes so many registers for a small head that only two blocks fit.
    const bool isSmall = sizes.usesTensorCores && sizes.keySize % sizes.lanes == 0 &&
                         sizes.valueSize % sizes.lanes == 0 && sizes.keyWidth + sizes.valueWidth <= 128 &&
                         kernel.hasNarrowIndices();
    const KernelLaunch launch{.grid = {sizes.heads * blocksPerHead, 1, 1},
                              .threads = tiles.threads(sizes),
                              .sharedBytes = tiles.sharedBytes(sizes),
                              .minBlocks = isSmall ? 3 : 1};
    kernel.launch(launch, [&] {
      const Coordinates at =
          unflatten(kernel.declare("block", "blockIndexX()", launch.grid[0]), {sizes.heads, blocksPerHead});
      source.line("attention::attend<Plan, attention::{}Warp>(args, {}, {});", unit, at[0].str(),
                  (at[1] * tiles.queries).str());
    });
  }

private:
  void writePlan(PlanWriter &plan) {
    source.line("using Element = {};", typeName(sizes.type));
    plan.integers({{"keySize", sizes.keySize},
                   {"valueSize", sizes.valueSize},
                   {"keyWidth", sizes.keyWidth},
                   {"valueWidth", sizes.valueWidth},
                   {"queries", tiles.queries},
                   {"keys", tiles.keys},
                   {"rows", tiles.rows},
                   {"keyParts", tiles.keyParts},
                   {"stages", tiles.stages(sizes)},
                   {"threads", tiles.threads(sizes)}});
    plan.flags({{"hasWholeQueryTiles", divides(tiles.queries, sizes.queries)},
                {"hasWholeKeyTiles", divides(tiles.keys, sizes.keys)},
                {"zeroesNans", attention.zeroesNans}});
    plan.sizes({{"queryCount", sizes.queries}, {"keyCount", sizes.keys}});
    writeOperand(plan, "Queries", attention.scores.getLhs(), byQuery(attention.scores, sizes.keySize));
    writeOperand(plan, "Keys", attention.scores.getRhs(), byKey(attention.scores, sizes.keySize));
    writeOperand(plan, "Values", attention.weighted.getRhs(), byKey(attention.weighted, sizes.valueSize));
    source.block("struct Scores", [&] { writeScores(plan); }, ";");
    emitEpilogue(kernel, "Output", attention.weighted, ElementType::Float32,
                 byQuery(attention.weighted, sizes.valueSize));
  }

  /// A matrix of a product may hold several heads, one below the other.
  Coordinates placeIn(tn::MatMulOp matmul, const Index &head, const Index &query, const Index &column) const {
    const Shape shape = tn::shapeOf(matmul);
    const Dim headsPerMatrix = floorDiv(shape.end()[-2], sizes.queries);
    Coordinates at = unflatten(head / headsPerMatrix, llvm::ArrayRef(shape).drop_back(2));
    at.append({head % headsPerMatrix * sizes.queries + query, column});
    return at;
  }

  /// For a product's left factor or its result.
  Access byQuery(tn::MatMulOp matmul, int64_t size) const {
    return {{sizes.heads, sizes.queries, size}, sizes.lanes, [this, matmul](const Coordinates &at) {
              return placeIn(matmul, at[0], at[1], at[2]);
            }};
  }

  /// For its right factor.
  Access byKey(tn::MatMulOp matmul, int64_t size) {
    const bool isTransposed = matmul.getTransposeRhs() != (matmul == attention.scores);
    return {{sizes.heads, sizes.keys, size}, sizes.lanes, [=, this](const Coordinates &at) {
              Coordinates own = placeIn(matmul, at[0], 0, isTransposed ? at[1] : at[2]);
              own.end()[-2] = isTransposed ? at[2] : at[1];
              return own;
            }};
  }

  /// The argument and the offset in it, if a vector of the operand is stored there just as it is needed.
  std::optional<std::pair<Value, Index>> storedVector(Value operand, const Access &access) const {
    const Dim &size = access.extents[2];
    if (!divides(sizes.lanes, size))
      return std::nullopt;
    const Index vector = Index::variable("(column / lanes)", floorDiv(size, sizes.lanes));
    const auto place = storedPlace(operand, access.place({Index::variable("head", sizes.heads),
                                                          Index::variable("row", access.extents[1]),
                                                          vector * sizes.lanes + Index::lane(sizes.lanes)}));
    if (!place || tn::elementTypeOf(place->argument) != sizes.type || place->offset.lanes() == 1)
      return std::nullopt;
    const std::optional<Index> start = place->offset.consecutiveStart();
    if (!start || !start->isMultipleOf(sizes.lanes))
      return std::nullopt;
    return std::pair(place->argument, *start);
  }

  void writeOperand(PlanWriter &plan, const std::string &name, Value operand, const Access &access) {
    const auto stored = storedVector(operand, access);
    if (!stored)
      emitLoader(kernel, name + "Loader", operand, sizes.type, access);
    auto fetch = [&] {
      source.line("constexpr int lanes = {};", sizes.lanes);
      if (stored)
        source.line("copyAsync<lanes>(to, 0, {}, {}, exists);", kernel.buffer(stored->first),
                    stored->second.str());
      else
        source.line(
            "to.storePack(0, exists ? {}Loader::load(args, head, row, column) : Pack<Element, lanes>{{}});",
            name);
    };
    auto members = [&] {
      plan.flags({{"isInPlace", stored.has_value()}});
      plan.function("void", "fetch", "Int head, Int row, int column, const Shared<Element> &to, bool exists",
                    fetch);
    };
    source.block("struct " + name, members, ";");
  }

  void writeScores(PlanWriter &plan) {
    const int64_t lanes = lanesDividing(sizes.keys, sizes.usesTensorCores ? 2 : 1);
    plan.integers({{"lanes", lanes}});
    auto adjust = [&] {
      Elements elements(kernel);
      elements.provide(attention.scores, [&](const Coordinates &) {
        return Vec{lanes == 1 ? "products[0]" : "products", ElementType::Float32, lanes};
      });
      const Shape shape = tn::shapeOf(attention.softmax);
      Coordinates at = unflatten(Index::variable("head", sizes.heads), llvm::ArrayRef(shape).drop_back(2));
      const Index run = Index::variable("Int(Natural(key) / lanes)", floorDiv(sizes.keys, lanes));
      at.append({Index::variable("query", sizes.queries), run * lanes + Index::lane(lanes)});
      source.line("return {};", elements.packed(elements.at(attention.softmax.getInput(), at), lanes));
    };
    plan.function("Pack<float, lanes>", "adjust",
                  "Int head, Int query, Int key, const Pack<float, lanes> &products", adjust);
  }

  Kernel &kernel;
  Source &source;
  transforms::Attention attention;
  Sizes sizes;
  Tiles tiles;
};

} // namespace

bool suitsAttention(Kernel &kernel) {
  std::optional<transforms::Attention> attention = attentionIn(kernel.op);
  return attention && !whyNotMap(kernel.op) && hasEpilogue(kernel, attention->weighted);
}

void generateAttention(Kernel &kernel) { AttentionKernel(kernel).generate(); }

} // namespace tenon::cuda
