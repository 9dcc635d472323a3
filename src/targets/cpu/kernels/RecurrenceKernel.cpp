// A recurrent layer's whole loop. Phase 0 stores the initial states, and each later phase is one step.
//
// The hidden units come in groups, which the tasks share out. A group's gates are multiplied out, and go
// through the cell at once. Steps sweep the groups in alternate directions.
//
// With one sequence the time goes in reading the weights, so one read serves two steps. The groups behind
// the sweep already have their new state. So the weights from those groups multiply both states, and the
// sums for the new one are saved. The next step sweeps back, has those groups ahead of it, and starts from
// the saved sums. The terms are added in the same order however many were saved, so the result does not
// depend on how threads share the groups.

#include "targets/cpu/kernels/LayerKernels.h"

#include <cstring>

namespace tenon::cpu {
namespace {

/// A group's columns of one gate are two panels of two vectors.
constexpr int64_t panelVectors = 2, panelsPerGroup = 2, groupVectors = panelVectors * panelsPerGroup;
/// The sequences whose gates are held at once.
constexpr int64_t chunkTiles = 8;
/// With one sequence, a task's weights should fit a second-level cache. Threads do not pay for fewer than
/// `minSplitBytes`, and more than `maxParts` tasks would leave little to reuse.
constexpr int64_t partBytes = 512 << 10, minSplitBytes = 256 << 10, maxParts = 8;
constexpr int64_t wordsPerLine = 8;

/// Where the packed weights are, in floats. A block is one panel's weights from one group of the state. Each
/// of a group's two panels has the blocks from earlier groups, from later groups and from its own in three
/// areas, in the order in which a sweep with that area behind it reads them.
struct WeightLayout {
  int64_t hidden, gates, groups, panelWidth;

  int64_t groupWidth() const { return panelWidth * panelsPerGroup; }
  int64_t blockSize() const { return groupWidth() * panelWidth; }
  int64_t panelAreas() const { return groups * groups * gates * blockSize(); }
  int64_t triangle() const { return groups * (groups - 1) / 2 * gates * blockSize(); }

  /// The number of groups on one side, -1 or 1, of `group`.
  Int beside(const Int &group, const Int &side) const {
    return select(less(side, 0), group, Int(groups - 1) - group);
  }
  /// The blocks from that side, nearest first.
  Int sideBlocks(const Int &group, const Int &side, const Int &gate) const {
    const Int count = beside(group, side);
    return select(less(side, 0), 0, triangle()) +
           ((count * count - count) / 2 * gates + gate * count) * blockSize();
  }
  Int ownBlock(const Int &group, const Int &gate) const {
    return (group * gates + gate) * blockSize() + 2 * triangle();
  }
};

Packing packWeights(const WeightLayout &layout, bool transposed) {
  const int64_t floats = layout.panelAreas() * panelsPerGroup;
  auto write = [=](const Tensor &weights, OutputFile &file) {
    std::string packed(floats * sizeof(float), 0);
    const int64_t columns = layout.gates * layout.hidden, width = layout.groupWidth();
    for (int64_t column = 0; column < columns; ++column) {
      const int64_t gate = column / layout.hidden, unit = column % layout.hidden, group = unit / width;
      const int64_t inPanel =
          unit % width / layout.panelWidth * layout.panelAreas() + unit % layout.panelWidth;
      for (int64_t source = 0; source < layout.groups; ++source) {
        const Int block = source == group ? layout.ownBlock(group, gate)
                                          : layout.sideBlocks(group, source < group ? -1 : 1, gate) +
                                                (std::abs(source - group) - 1) * layout.blockSize();
        for (int64_t k = source * width; k < std::min((source + 1) * width, layout.hidden); ++k) {
          const int64_t from = transposed ? column * layout.hidden + k : k * columns + column;
          const int64_t to = inPanel + block.value() + k % width * layout.panelWidth;
          std::memcpy(&packed[to * sizeof(float)], weights.bytes() + from * sizeof(float), sizeof(float));
        }
      }
    }
    return file.write(packed);
  };
  return {floats * static_cast<int64_t>(sizeof(float)), write};
}

class RecurrenceKernel {
public:
  RecurrenceKernel(Kernel &kernel, transforms::Recurrence found)
      : kernel(kernel), code(kernel.code), elements(kernel), recurrence(std::move(found)),
        loop(recurrence.loop), hidden(recurrence.hidden), lanes(kernel.lanes(code.getF32Type())),
        width(groupVectors * lanes), tileRows(rowsBesideTwoVectors(code.machine().vectors)),
        layout{hidden, recurrence.gates, (hidden + width - 1) / width, panelVectors * lanes},
        batch(code.dim(recurrence.batch)),
        gates(kernel.scratch(code.getF32Type(), chunkTiles * tileRows * layout.gates * width)),
        savedSums(kernel.shared(code.getF32Type(), layout.groups * layout.gates * width)),
        savedBlocks(kernel.shared(code.getI64Type(), layout.groups * wordsPerLine)) {}

  void generate() {
    kernel.info.description = fmt::format("recurrence, groups of {}", width);
    kernel.pack(recurrence.matmul.getRhs(), packWeights(layout, recurrence.matmul.getTransposeRhs()));
    const Dim tasks = min(recurrence.batch * parts(), layout.groups);
    const auto [firstTask, endTask] = kernel.taskRange(tasks);
    const Int first = firstTask * layout.groups / code.dim(tasks),
              end = endTask * layout.groups / code.dim(tasks);
    const Int phase = kernel.phase(loop.tripCount() + 1);
    step = phase - 1;
    code.when(equal(phase, 0), [&] { code.loop(first, end, [&](const Int &each) { begin(each); }); });
    code.when(less(0, phase), [&] {
      const Bool forwards = equal(step % 2, 0);
      ahead = select(forwards, 1, -1);
      code.loop(0, end - first, [&](const Int &done) {
        group = select(forwards, first + done, end - 1 - done);
        advance(done);
      });
    });
  }

private:
  int64_t parts() const {
    const int64_t bytes = layout.gates * hidden * hidden * static_cast<int64_t>(sizeof(float));
    return bytes <= minSplitBytes ? 1 : std::clamp<int64_t>(bytes / partBytes, 2, maxParts);
  }

  Vec zeros() { return Vec::filled(code, code.getF32Type(), lanes, 0); }

  /// A stack's entry in the result. A carried value's initial value is its entry -1.
  Pointer entry(int64_t stack, const Int &index) {
    const int64_t initials = std::min<int64_t>(stack + 1, loop.getNumOperands());
    return kernel.result() + (code.dim(loop.tripCount()) * stack + initials + index) * batch * hidden;
  }

  /// Stores one row's part of each of `values`, for the current group, as entry `index` of its stack.
  void storeEntries(mlir::ValueRange values, const Int &index, const Int &row) {
    auto store = [&](int64_t count) {
      Position position({{row}, {group * width, 1}}, {count});
      for (int64_t stack = 0; stack < std::ssize(values); ++stack)
        code.store(entry(stack, index) + row * hidden + group * width, elements.at(values[stack], position),
                   {count});
    };
    const Bool isWhole =
        hidden % width == 0 || hidden < width ? Bool(hidden >= width) : less(group, hidden / width);
    code.when(isWhole, [&] { store(width); });
    code.when(!isWhole, [&] { store(hidden % width); });
  }

  void begin(const Int &number) {
    group = number;
    code.loop(0, batch, [&](const Int &row) { storeEntries(loop.getInitial(), -1, row); });
    code.storeScalar(savedBlocks + group * wordsPerLine, Int(0).emit(code));
    for (int64_t vector = 0; vector < layout.gates * groupVectors; ++vector)
      code.store(savedSums + group * (layout.gates * width) + vector * lanes, zeros(), {lanes});
  }

  /// One step of the current group. This call has already advanced the `done` groups behind it.
  void advance(const Int &done) {
    const int64_t chunkRows = chunkTiles * tileRows;
    code.loop(0, ceilDiv(batch, chunkRows), [&](const Int &chunk) {
      const Int firstRow = chunk * chunkRows, rows = min(batch - firstRow, chunkRows);
      code.when(equal(batch, 1), [&] { multiplyOneRow(done); });
      code.when(!equal(batch, 1), [&] {
        code.loop(0, layout.gates * panelsPerGroup,
                  [&](const Int &panel) { multiplyRows(panel, firstRow, rows); });
      });
      code.loop(0, rows,
                [&](const Int &row) { applyCell(firstRow + row, gates + row * (layout.gates * width)); });
    });
  }

  /// Rows of a state, and the vectors of one gate's weights that multiply them, as offsets into a block.
  struct Tile {
    llvm::SmallVector<Pointer> rows;
    Ints vectors;
    Int gate;
  };

  Values addBlock(const Tile &tile, const Int &source, const Int &block, const Values &sums) {
    OuterProducts products{.rowStep = 1, .vectorStep = layout.panelWidth};
    for (const Pointer &row : tile.rows)
      products.rows.push_back(row + source * width);
    for (const Int &vector : tile.vectors)
      products.vectors.push_back(kernel.buffer(recurrence.matmul.getRhs()) + block + vector);
    return products.addTo(code, sums, hidden % width == 0 ? width : min(Int(hidden) - source * width, width));
  }

  /// Adds the terms from the groups on one side, but the `first` nearest, up to the `end`th or the last.
  Values addSide(const Tile &tile, const Int &side, const Int &first, const std::optional<Int> &end,
                 const Values &sums) {
    if (layout.groups == 1)
      return sums;
    const Int blocks = layout.sideBlocks(group, side, tile.gate);
    return code.loop(
        first, end.value_or(layout.beside(group, side)), sums, [&](const Int &index, const Values &carried) {
          return addBlock(tile, group + side * (index + 1), blocks + index * layout.blockSize(), carried);
        });
  }

  void multiplyOneRow(const Int &done) {
    const Int saved = code.integer(code.loadScalar(savedBlocks + group * wordsPerLine));
    code.storeScalar(savedBlocks + group * wordsPerLine, done.emit(code));
    code.loop(0, layout.gates, [&](const Int &gate) {
      const Pointer kept = savedSums + (group * layout.gates + gate) * width;
      Tile last{{entry(recurrence.state, step - 1)}, {}, gate};
      Values sums;
      for (int64_t vector = 0; vector < groupVectors; ++vector) {
        last.vectors.push_back(vector / panelVectors * layout.panelAreas() + vector % panelVectors * lanes);
        sums.push_back(code.load(kept + vector * lanes, {lanes}));
      }
      Tile both = last;
      both.rows.push_back(entry(recurrence.state, step));

      sums = addSide(last, ahead, saved, std::nullopt, sums);
      sums = addBlock(last, group, layout.ownBlock(group, gate), sums);
      sums.append(groupVectors, zeros());
      sums = addSide(both, ahead * -1, 0, done, sums);
      for (int64_t vector = groupVectors; vector-- > 0;)
        code.store(kept + vector * lanes, sums.pop_back_val(), {lanes});
      sums = addSide(last, ahead * -1, done, std::nullopt, sums);
      for (int64_t vector = 0; vector < groupVectors; ++vector)
        code.store(gates + gate * width + vector * lanes, sums[vector], {lanes});
    });
  }

  void multiplyRows(const Int &panel, const Int &firstRow, const Int &rows) {
    auto multiplyTile = [&](const Int &first, int64_t height) {
      const Int area = (panel % panelsPerGroup) * layout.panelAreas();
      Tile tile{{}, {area, area + lanes}, panel / panelsPerGroup};
      for (int64_t row = 0; row < height; ++row)
        tile.rows.push_back(entry(recurrence.state, step - 1) + (firstRow + first + row) * hidden);
      Values sums =
          addBlock(tile, group, layout.ownBlock(group, tile.gate), Values(height * panelVectors, zeros()));
      sums = code.loop(0, 2, sums, [&](const Int &side, const Values &carried) {
        return addSide(tile, side * 2 - 1, 0, std::nullopt, carried);
      });
      for (int64_t index = 0; index < std::ssize(sums); ++index)
        code.store(gates + (first + index / panelVectors) * (layout.gates * width) +
                       panel * layout.panelWidth + index % panelVectors * lanes,
                   sums[index], {lanes});
    };
    code.loop(0, rows / tileRows, [&](const Int &tile) { multiplyTile(tile * tileRows, tileRows); });
    const Int rest = rows % tileRows;
    if (rest.isStatic() && !rest.is(0))
      return multiplyTile(rows - rest, rest.value());
    // A number of rows that is not known yet is covered by the powers of two in it.
    for (int64_t height = 1; height < tileRows; height *= 2)
      code.when(equal(rest / height % 2, 1), [&] { multiplyTile(rows - rest % (2 * height), height); });
  }

  void applyCell(const Int &row, const Pointer &ownGates) {
    elements.provide(recurrence.matmul, [&](const Coordinates &at, const Lanes &active) {
      return Vec(code, code.load(ownGates + at[1].start / hidden * width, active));
    });
    elements.provide(loop.getBody()->getArgument(0), [&](const Coordinates &, const Lanes &active) {
      return Vec(code, step.emit(code, active.count));
    });
    for (int64_t state = 0; state < loop.getNumOperands(); ++state)
      elements.provide(loop.carried()[state], [this, state](const Coordinates &at, const Lanes &active) {
        return elements.load(entry(state, step - 1), loop.carried()[state], at, active);
      });
    storeEntries(loop.stacked(), step, row);
  }

  Kernel &kernel;
  Code &code;
  Elements elements;
  transforms::Recurrence recurrence;
  tn::LoopOp loop;
  int64_t hidden, lanes, width, tileRows;
  WeightLayout layout;
  Int batch;
  /// For each group, `savedSums` holds the next step's terms from its `savedBlocks` nearest groups.
  Pointer gates, savedSums, savedBlocks;
  /// The current step, the direction of its sweep, and the current group.
  Int step, ahead, group;
};

} // namespace

void generateRecurrence(Kernel &kernel, const transforms::Recurrence &recurrence) {
  RecurrenceKernel(kernel, recurrence).generate();
}

} // namespace tenon::cpu
