// Attention without a matrix of scores in memory.
//
// A task takes some queries of one head, and goes through the keys a block at a time. Each lane holds one
// query, so the softmax needs no work across lanes, and keys and values are used in the layout they come in.
// Each query keeps its greatest score so far, and the sums of its weights and weighted values relative to
// that score. A block with a greater score scales the sums down.

#include "targets/cpu/code/Interleave.h"
#include "targets/cpu/code/Math.h"
#include "targets/cpu/kernels/LayerKernels.h"
#include "targets/schedule/Sizing.h"

namespace tenon::cpu {
namespace {

/// A task's queries share each copy of a block of keys and values.
constexpr int64_t maxQueries = 128;
/// Smaller tasks are worth their extra copies if there would be fewer than this.
constexpr int64_t enoughTasks = 8;
constexpr int64_t maxKeys = 144;
/// A panel of queries is this many vectors.
constexpr int64_t panelVectors = 2;
/// The exponentials that are in progress at once.
constexpr int64_t chains = 4;

using schedule::evenPiece;
using schedule::roundUp;

class AttentionKernel {
public:
  AttentionKernel(Kernel &kernel, transforms::Attention found)
      : kernel(kernel), code(kernel.code), elements(kernel), attention(std::move(found)),
        shape(tn::shapeOf(attention.softmax)), queryCount(shape.end()[-2]),
        keyCount(tn::shapeOf(attention.scores).back()), heads(product(llvm::ArrayRef(shape).drop_back(2))),
        lanes(kernel.lanes(code.getF32Type())), tileRows(rowsBesideTwoVectors(code.machine().vectors)),
        keySize(tn::shapeOf(attention.scores.getLhs()).back().value()),
        valueSize(tn::shapeOf(attention.weighted).back().value()), keyStride(roundUp(keySize, lanes)),
        valueStride(roundUp(valueSize, lanes)), keysPerBlock(evenPiece(keyCount, maxKeys, tileRows)) {
    const Dim tasks = heads * ceilDiv(queryCount, maxQueries);
    const bool areFew = tasks.isStatic() && tasks.value() < enoughTasks;
    queriesPerTask = evenPiece(queryCount, areFew ? maxQueries / 2 : maxQueries, panelVectors * lanes);
    auto floats = [&](int64_t count) { return kernel.scratch(code.getF32Type(), count); };
    staging = floats(lanes * std::max(keyStride, valueStride));
    queries = floats(queriesPerTask * keyStride);
    keys = floats(keysPerBlock * keyStride);
    values = floats(keysPerBlock * valueStride);
    scores = floats((keysPerBlock * panelVectors + chains) * lanes);
    peaks = floats(queriesPerTask);
    totals = floats(queriesPerTask);
    sums = floats(queriesPerTask * valueStride);
  }

  void generate() {
    kernel.info.description = fmt::format("attention, {} queries by {} keys", queriesPerTask, keysPerBlock);
    kernel.forEachTask({heads, ceilDiv(queryCount, queriesPerTask)}, [&](const Ints &task) {
      head = task[0];
      firstQuery = task[1] * queriesPerTask;
      ownQueries = min(code.dim(queryCount) - firstQuery, queriesPerTask);
      code.loop(0, ceilDiv(ownQueries, lanes), [&](const Int &vector) { begin(vector); });
      code.loop(0, ceilDiv(code.dim(keyCount), keysPerBlock), [&](const Int &block) { addBlock(block); });
      code.loop(0, ceilDiv(ownQueries, lanes), [&](const Int &vector) { finish(vector); });
    });
  }

private:
  /// Some vectors of the task's queries.
  struct Panel {
    Int firstVector;
    int64_t vectors;
    Lanes ofLast;
  };

  Vec filled(double number) { return Vec::filled(code, code.getF32Type(), lanes, number); }
  Vec load(const Pointer &from) { return {code, code.load(from, {lanes})}; }

  /// The coordinates in a product of one of the task's queries.
  Coordinates rowIn(tn::MatMulOp matmul, const Int &query) {
    const Shape own = tn::shapeOf(matmul);
    const Int headsPerMatrix = code.dim(floorDiv(own.end()[-2], queryCount));
    Coordinates at(own.size());
    setFlatIndex(at, code.dims(own), 0, own.size() - 2, {head / headsPerMatrix}, false);
    at.end()[-2] = {(head % headsPerMatrix) * code.dim(queryCount) + firstQuery + query};
    return at;
  }

  /// Rows of a matrix of `source`, from the one at `first` on, or its columns if `transposed`.
  struct Rows {
    Value source;
    Coordinates first;
    bool transposed;
    int64_t size;
  };

  Rows blockOf(tn::MatMulOp matmul) {
    Coordinates at = rowIn(matmul, 0);
    at.end()[-2] = {firstKey};
    const bool areKeys = matmul == attention.scores;
    return {matmul.getRhs(), at, matmul.getTransposeRhs() != areKeys, areKeys ? keySize : valueSize};
  }

  /// One vector of a row. Lanes past its end are zero.
  Vec partOf(const Rows &rows, const Int &row, int64_t start) {
    Coordinates at = rows.first;
    at.end()[-2] = at.end()[-2] + row;
    at.back() = {start, 1};
    if (rows.transposed)
      std::swap(at.end()[-2], at.back());
    const Vec part = elements.at(rows.source, at, code.partialLanes(rows.size - start, lanes));
    return part.lanes() == lanes
               ? part
               : select(less(code.laneNumbers(lanes), part.lanes()), part.slice(0, lanes), filled(0));
  }

  void copyRows(const Rows &rows, const Int &count, const Pointer &to) {
    code.loop(0, count, [&](const Int &row) {
      for (int64_t start = 0; start < rows.size; start += lanes)
        code.store(to + row * roundUp(rows.size, lanes) + start, partOf(rows, row, start), {lanes});
    });
  }

  void clear(const Pointer &start, const Int &floats) {
    code.loop(0, floats / lanes,
              [&](const Int &index) { code.store(start + index * lanes, filled(0), {lanes}); });
  }

  Int queriesIn(const Int &vector) { return min(ownQueries - vector * lanes, lanes); }
  /// These two hold a vector for each element of a head.
  Pointer queriesOf(const Int &vector) { return queries + vector * (keyStride * lanes); }
  Pointer sumsOf(const Int &vector) { return sums + vector * (valueStride * lanes); }

  void begin(const Int &vector) {
    const Int count = queriesIn(vector);
    copyRows({attention.scores.getLhs(), rowIn(attention.scores, vector * lanes), false, keySize}, count,
             staging);
    clear(staging + count * keyStride, (Int(lanes) - count) * keyStride);
    code.loop(0, keyStride / lanes, [&](const Int &part) {
      transposeSquare(code, lanes, staging + part * lanes, keyStride,
                      queriesOf(vector) + part * (lanes * lanes), lanes);
    });
    code.store(peaks + vector * lanes, filled(-HUGE_VAL), {lanes});
    code.store(totals + vector * lanes, filled(0), {lanes});
    clear(sumsOf(vector), valueStride * lanes);
  }

  void addBlock(const Int &block) {
    firstKey = block * keysPerBlock;
    ownKeys = min(code.dim(keyCount) - firstKey, keysPerBlock);
    const Bool isAlone = equal(code.dim(queryCount), 1);
    code.when(isAlone, [&] { addBlockToOneQuery(); });
    code.when(!isAlone, [&] { addBlockToPanels(); });
  }

  /// One query, as in decoding, would fill one lane. So its products have the lanes along the head instead,
  /// and read the keys and values in place. The query is still in `staging`.
  void addBlockToOneQuery() {
    const Panel panel{0, 1, {lanes, less(code.laneNumbers(lanes), 1)}};
    const Rows keyRows = blockOf(attention.scores), valueRows = blockOf(attention.weighted);
    code.loop(0, ownKeys, [&](const Int &key) {
      Vec sum = filled(0);
      for (int64_t start = 0; start < keySize; start += lanes)
        sum = multiplyAdd(partOf(keyRows, key, start), load(staging + start), sum);
      while (sum.lanes() > 1)
        sum = sum.slice(0, sum.lanes() / 2) + sum.slice(sum.lanes() / 2, sum.lanes() / 2);
      code.store(scoreAt(panel, key, 0), Vec::repeated(code, sum.lane(0), lanes), {lanes});
    });
    const Vec decay =
        Vec::repeated(code, Vec(code, exponentiate(panel, adjustScores(panel))[0]).lane(0), lanes);
    const Values added =
        code.loop(0, ownKeys, Values(valueStride / lanes, filled(0)), [&](const Int &key, Values parts) {
          const Vec weight(code, code.load(scoreAt(panel, key, 0), {lanes}, 0));
          for (int64_t part = 0; part < std::ssize(parts); ++part)
            parts[part] = multiplyAdd(weight, partOf(valueRows, key, part * lanes), weight.with(parts[part]));
          return parts;
        });
    for (int64_t part = 0; part < std::ssize(added); ++part) {
      const Pointer place = sums + part * (lanes * lanes);
      const Vec earlier(code, code.load(place, {lanes}, lanes));
      code.store(place, multiplyAdd(earlier, decay, decay.with(added[part])), {lanes}, lanes);
    }
  }

  void addBlockToPanels() {
    copyRows(blockOf(attention.scores), ownKeys, keys);
    clear(keys + ownKeys * keyStride, (ceilDiv(ownKeys, tileRows) * tileRows - ownKeys) * keyStride);
    copyRows(blockOf(attention.weighted), ownKeys, values);
    const int64_t width = panelVectors * lanes;
    const Int panels = ownQueries / width, rest = ownQueries % width;
    code.loop(0, panels, [&](const Int &panel) { addPanel({panel * panelVectors, panelVectors, {lanes}}); });
    // Only a head's last task has a rest.
    const Int lastRest = code.dim(queryCount) % width;
    for (const int64_t vectors : {int64_t{1}, panelVectors})
      code.when(equal(ceilDiv(lastRest, lanes), vectors), [&] {
        code.when(less(0, rest), [&] {
          addPanel({panels * panelVectors,
                    vectors,
                    {lanes, less(code.laneNumbers(lanes), rest - (vectors - 1) * lanes)}});
        });
      });
  }

  Pointer scoreAt(const Panel &panel, const Int &key, int64_t vector) {
    return scores + (key * panel.vectors + vector) * lanes;
  }

  void addPanel(const Panel &panel) {
    code.loop(0, ceilDiv(ownKeys, tileRows), [&](const Int &tile) { multiplyKeys(panel, tile * tileRows); });
    const Values decays = exponentiate(panel, adjustScores(panel));
    // The tiles differ by at most one row, so that none is too short to keep the multipliers busy.
    const int64_t tiles = (valueSize + tileRows - 1) / tileRows;
    const int64_t height = valueSize / tiles, taller = valueSize % tiles;
    code.loop(0, taller, [&](const Int &tile) { addValues(panel, decays, tile * (height + 1), height + 1); });
    code.loop(taller, tiles,
              [&](const Int &tile) { addValues(panel, decays, tile * height + taller, height); });
  }

  void multiplyKeys(const Panel &panel, const Int &first) {
    OuterProducts tile{.rowStep = 1, .vectorStep = lanes};
    for (int64_t row = 0; row < tileRows; ++row)
      tile.rows.push_back(keys + (first + row) * keyStride);
    for (int64_t vector = 0; vector < panel.vectors; ++vector)
      tile.vectors.push_back(queriesOf(panel.firstVector + vector));
    const Values products = tile.addTo(code, Values(tileRows * panel.vectors, filled(0)), keySize);
    for (int64_t index = 0; index < std::ssize(products); ++index)
      code.store(scoreAt(panel, first, index), products[index], {lanes});
  }

  /// Applies the operations before the softmax, and gives the greatest scores so far.
  Values adjustScores(const Panel &panel) {
    Values before;
    for (int64_t vector = 0; vector < panel.vectors; ++vector)
      before.push_back(load(peaks + (panel.firstVector + vector) * lanes));
    Coordinates at(shape.size());
    setFlatIndex(at, code.dims(shape), 0, shape.size() - 2, {head}, false);
    return code.loop(0, ownKeys, before, [&](const Int &key, Values greatest) {
      for (int64_t vector = 0; vector < panel.vectors; ++vector) {
        const Pointer place = scoreAt(panel, key, vector);
        elements.provide(attention.scores, [&](const Coordinates &, const Lanes &) { return load(place); });
        at.end()[-2] = {firstQuery + (panel.firstVector + vector) * lanes, 1};
        at.back() = {firstKey + key};
        const Vec score = elements.at(attention.softmax.getInput(), at,
                                      vector == panel.vectors - 1 ? panel.ofLast : Lanes{lanes});
        code.store(place, score, {lanes});
        // A NaN is passed over here, but reaches the total.
        const Vec peak = score.with(greatest[vector]);
        greatest[vector] = select(score > peak, score, peak);
      }
      return greatest;
    });
  }

  /// Turns the scores into weights and totals them. Gives the factors by which earlier sums shrink.
  Values exponentiate(const Panel &panel, const Values &greatest) {
    llvm::SmallVector<Vec> bases;
    for (const Value each : greatest) {
      // While every key is masked, the weights are zero.
      const Vec peak(code, each);
      bases.push_back(select(peak.equals(-HUGE_VAL), filled(0), peak));
    }
    for (int64_t spare = 0; spare < chains - 1; ++spare)
      code.store(scoreAt(panel, ownKeys, spare), filled(-HUGE_VAL), {lanes});
    auto addRound = [&](const Int &round, Values total) {
      interleave(code, chains, [&](int64_t chain) {
        const Pointer place = scores + (round * chains + chain) * lanes;
        const Vec weight = math::boundedExp(load(place) - bases[chain % panel.vectors]);
        code.store(place, weight, {lanes});
        total[chain] = weight + weight.with(total[chain]);
      });
      return total;
    };
    Values added =
        code.loop(0, ceilDiv(ownKeys * panel.vectors, chains), Values(chains, filled(0)), addRound);
    for (int64_t chain = panel.vectors; chain < chains; ++chain)
      added[chain % panel.vectors] = Vec(code, added[chain]) + Vec(code, added[chain % panel.vectors]);
    Values decays;
    for (int64_t vector = 0; vector < panel.vectors; ++vector) {
      const Int offset = (panel.firstVector + vector) * lanes;
      const Vec decay = math::boundedExp(load(peaks + offset) - bases[vector]);
      code.store(peaks + offset, greatest[vector], {lanes});
      code.store(totals + offset, multiplyAdd(load(totals + offset), decay, decay.with(added[vector])),
                 {lanes});
      decays.push_back(decay);
    }
    return decays;
  }

  void addValues(const Panel &panel, const Values &decays, const Int &first, int64_t height) {
    OuterProducts tile{.rowStep = valueStride, .vectorStep = panel.vectors * lanes};
    for (int64_t row = 0; row < height; ++row)
      tile.rows.push_back(values + first + row);
    for (int64_t vector = 0; vector < panel.vectors; ++vector)
      tile.vectors.push_back(scoreAt(panel, 0, vector));
    const Values added = tile.addTo(code, Values(height * panel.vectors, filled(0)), ownKeys);
    for (int64_t index = 0; index < std::ssize(added); ++index) {
      const int64_t vector = index % panel.vectors;
      const Pointer place = sumsOf(panel.firstVector + vector) + (first + index / panel.vectors) * lanes;
      const Vec earlier = load(place);
      code.store(place, multiplyAdd(earlier, earlier.with(decays[vector]), earlier.with(added[index])),
                 {lanes});
    }
  }

  void finish(const Int &vector) {
    code.loop(0, valueStride / lanes, [&](const Int &part) {
      transposeSquare(code, lanes, sumsOf(vector) + part * (lanes * lanes), lanes, staging + part * lanes,
                      valueStride);
    });
    code.loop(0, queriesIn(vector), [&](const Int &row) {
      const Int query = vector * lanes + row;
      Coordinates at = rowIn(attention.weighted, query);
      code.loopInVectors(valueSize, lanes, {}, [&](const Int &start, const Lanes &active, const Values &) {
        const Vec total(code, code.load(totals + query, active, 0));
        const Vec mean =
            total.with(code.load(staging + row * valueStride + start, active)) * (total.like(1) / total);
        const Bool hasWeights = attention.zeroesNans ? total > 0 : less(0, code.dim(keyCount));
        at.back() = {start, 1};
        Position position(rearranged(kernel.root(), at, active), active);
        position.known[kernel.root()] = select(hasWeights, mean, mean.like(0));
        elements.storeResult(position);
        return Values();
      });
    });
  }

  /// Where an element of the second product is in `value`, after reshapes and transposes.
  Coordinates rearranged(Value value, const Coordinates &at, const Lanes &active) {
    if (value == attention.weighted)
      return at;
    const Value input = value.getDefiningOp()->getOperand(0);
    const Coordinates inner = rearranged(input, at, active);
    auto transpose = value.getDefiningOp<tn::TransposeOp>();
    if (!transpose)
      return elements.reshaped(inner, tn::shapeOf(input), tn::shapeOf(value), active);
    return llvm::map_to_vector<6>(transpose.getPermutation(), [&](int64_t axis) { return inner[axis]; });
  }

  Kernel &kernel;
  Code &code;
  Elements elements;
  transforms::Attention attention;
  /// The softmax's. Its matrices are called heads here, whichever samples they belong to.
  Shape shape;
  Dim queryCount, keyCount, heads;
  int64_t lanes, tileRows, keySize, valueSize, keyStride, valueStride, keysPerBlock, queriesPerTask;
  Pointer staging, queries, keys, values, scores, peaks, totals, sums;
  /// The current task and block.
  Int head, firstQuery, ownQueries, firstKey, ownKeys;
};

} // namespace

void generateAttention(Kernel &kernel, const transforms::Attention &attention) {
  AttentionKernel(kernel, attention).generate();
}

} // namespace tenon::cpu
