#include "verify/localise/Trace.h"

#include "driver/Graph.h"
#include "ir/Types.h"
#include "reference/Interpreter.h"
#include "reference/Operations.h"
#include "verify/Judge.h"
#include "verify/localise/Bounds.h"
#include "verify/localise/Elements.h"
#include "verify/localise/Forms.h"
#include "verify/localise/ValueGraph.h"

#include <set>

namespace tenon::localise {
namespace {

using Tensors = std::vector<Tensor>;

/// Later turns of a loop are judged only by what comes of them.
constexpr size_t mostTensors = 64;

std::vector<uintptr_t> keyOf(mlir::Operation *op, llvm::ArrayRef<Tensor> operands,
                             llvm::ArrayRef<int64_t> symbols) {
  std::vector<uintptr_t> key(symbols.begin(), symbols.end());
  for (const void *handle :
       {static_cast<const void *>(op->getName().getAsOpaquePointer()),
        op->getAttrDictionary().getAsOpaquePointer(), op->getResult(0).getType().getAsOpaquePointer()})
    key.push_back(reinterpret_cast<uintptr_t>(handle));
  for (const Tensor &operand : operands) {
    key.push_back(reinterpret_cast<uintptr_t>(operand.bytes()));
    llvm::append_range(key, operand.shape());
  }
  return key;
}

/// Whether a few quantised values have gone to the next step, and no others differ.
bool differsByFewSteps(const Tensor &tensor, const compare::Comparison &comparison) {
  constexpr int64_t elementsForEach = 100;
  return !isFloat(tensor.type()) && tensor.type() != ElementType::Bool && comparison.maxAbsoluteError <= 1 &&
         comparison.mismatches <= 1 + comparison.compared / elementsForEach;
}

bool isIn(const llvm::StringSet<> &nodes, const TracedValue &value) {
  return llvm::any_of(value.nodes, [&](const std::string &node) { return nodes.contains(node); });
}

double badnessOf(const compare::Comparison &comparison) {
  return std::min(comparison.rmsRelativeError, 1e9) + (comparison.passed ? 0 : 1e9);
}

class Follower : public reference::Evaluator {
public:
  Follower(mlir::func::FuncOp function, const Trace &earlier, std::optional<ElementType> rounding)
      : function(function), earlier(earlier), rounding(rounding), graph(function, result.trace) {
    tainted.resize(values().size());
    result.found.resize(earlier.values.size());
    for (auto [number, value] : llvm::enumerate(earlier.values))
      for (const std::string &node : value.nodes)
        earlierByNode[node].push_back(number);
  }

  Followed run(llvm::ArrayRef<Tensor> inputs) {
    Expected<Tensors> outputs = reference::run(function, inputs, *this);
    if (outputs)
      judgeOutputs(std::move(*outputs));
    else
      result.failure = takeFailure(outputs.takeError());
    for (const Difference &difference : result.differences)
      result.found[difference.earlier] = false;
    return std::move(result);
  }

  Expected<Tensors> evaluate(mlir::Operation *op, llvm::ArrayRef<Tensor> operands,
                             llvm::ArrayRef<int64_t> symbols) override {
    if (auto fused = mlir::dyn_cast<tn::FusedOp>(op))
      return reference::runBlock(*fused.getBody(), operands, symbols, *this);
    if (op->getNumResults() != 1)
      return reference::evaluate(op, operands, symbols);
    const size_t number = graph.numbers.lookup(op->getResult(0));
    result.lastNodes = values()[number].nodes;
    for (auto [operand, tensor] : llvm::zip(op->getOperands(), operands))
      latest[originOf(operand)] = tensor;
    std::vector<uintptr_t> key = keyOf(op, operands, symbols);
    Tensor tensor;
    if (const auto same = earlier.computed.find(key); same != earlier.computed.end()) {
      tensor = same->second.result;
      accept(number, same->second.value);
    } else {
      tensor =
          match(op->getResult(0), TENON_TRY(reference::evaluate(op, operands, symbols)).front(), symbols);
    }
    if (record(number, tensor))
      result.trace.computed.try_emplace(std::move(key), Trace::Computed{operands.vec(), tensor, number});
    return Tensors{tensor};
  }

  void leaveControl(mlir::Operation *op, Tensors &results) override {
    for (auto [value, tensor] : llvm::zip(op->getResults(), results)) {
      tensor = match(value, tensor, {});
      record(graph.numbers.lookup(value), tensor);
    }
  }

private:
  std::vector<TracedValue> &values() { return result.trace.values; }

  bool record(size_t number, const Tensor &tensor) {
    if (values()[number].tensors.size() == mostTensors)
      return false;
    values()[number].tensors.push_back(tensor);
    return true;
  }

  void accept(size_t number, size_t earlierNumber) {
    result.found[earlierNumber] = true;
    tainted[number] = false;
  }

  struct Candidate {
    size_t number;
    /// The earlier tensor, and the graph's in its layout.
    Tensor right, given;
    compare::Comparison comparison;
  };

  std::vector<Candidate> candidatesFor(const TracedValue &value, const Tensor &tensor) const {
    std::set<size_t> related;
    for (const std::string &node : value.nodes)
      if (const auto found = earlierByNode.find(node); found != earlierByNode.end())
        related.insert(found->second.begin(), found->second.end());
    std::vector<Candidate> candidates;
    const size_t turn = value.tensors.size();
    for (const size_t number : related)
      if (const Tensors &tensors = earlier.values[number].tensors; turn < tensors.size()) {
        const Tensor right = rounding ? inTypeOf(tensor, tensors[turn]) : tensors[turn];
        if (const std::optional<Tensor> given = inLayoutOf(right, tensor))
          candidates.push_back({number, right, *given});
      }
    return candidates;
  }

  InnerRounding movedRounding() const {
    if (!rounding)
      return InnerRounding::None;
    return rounding == ElementType::Float16 ? InnerRounding::Float16 : InnerRounding::BFloat16;
  }

  /// Allows for a rounding that only one of the two forms has.
  Bounded withMovedRounding(const Bounded &range) const {
    return rounding ? loosened(range, errorOfRounding(*rounding)) : range;
  }

  /// A value beyond this may still be rounding, if its own arithmetic says so.
  compare::Tolerance limitOf(const TracedValue &value, ElementType type) const {
    if (isIn(graph.inBFloat16, value))
      return limitFor(type, {}, InnerRounding::BFloat16);
    if (rounding && isFloat(type))
      return limitFor(type, {}, movedRounding());
    // Any other pass keeps each rounding to 16 bits, so the limit for a whole model of such floats is too
    // wide.
    const bool keepsRoundings =
        isFloat(type) && byteSizeOf(type) == 2 && !earlier.isForeign && !isIn(graph.withRegions, value);
    return limitFor(keepsRoundings ? ElementType::Float32 : type, {});
  }

  /// The tensor to go on with.
  Tensor match(mlir::Value value, const Tensor &tensor, llvm::ArrayRef<int64_t> symbols) {
    const size_t number = graph.numbers.lookup(value);
    const TracedValue &traced = values()[number];
    const bool inheritsFault =
        llvm::any_of(traced.operands, [&](size_t operand) { return tainted[operand]; });
    tainted[number] = inheritsFault;
    std::vector<Candidate> candidates = candidatesFor(traced, tensor);
    std::optional<Tensor> same;
    for (const Candidate &candidate : candidates)
      if (areIdentical(candidate.given, candidate.right)) {
        accept(number, candidate.number);
        same = tensor.rank() == candidate.right.rank() ? candidate.right : tensor;
      }
    if (same)
      return *same;
    // Inside a node, the values of two forms need not correspond. But a loop has no bound, so where roundings
    // have moved, those of its own node that may feed it are put right if they can be.
    const bool mayFeedLoop = rounding && !traced.leavesNodes && isIn(graph.withRegions, traced);
    std::erase_if(candidates, [&](const Candidate &other) {
      return !mayFeedLoop && !earlier.values[other.number].leavesNodes;
    });
    if (!(traced.leavesNodes || mayFeedLoop) || candidates.empty())
      return tensor;
    const compare::Tolerance limit = limitOf(traced, tensor.type());
    for (Candidate &candidate : candidates)
      candidate.comparison = compare::compare(viewOf(candidate.given), viewOf(candidate.right), limit);
    const Candidate best =
        std::ranges::min(candidates, {}, [](const Candidate &other) { return badnessOf(other.comparison); });
    Tensor right = tensor.rank() == best.right.rank()
                       ? best.right
                       : reference::toBlocked(best.right, tensor.shape().back());
    Difference difference{best.number, traced.nodes, best.right.describe(), best.comparison};
    // A fault can be small beside the largest element, so what follows one is never put right.
    if (!inheritsFault && (best.comparison.passed || isRounding(value, right, best.comparison, symbols))) {
      accept(number, best.number);
      if (!result.drift || badnessOf(result.drift->comparison) < badnessOf(best.comparison))
        result.drift = difference;
      return right;
    }
    if (!best.comparison.passed && !mayFeedLoop && !earlier.values[best.number].hidesNodes) {
      tainted[number] = true;
      difference.where = locateWrongElements(best.given, best.right, limit);
      result.differences.push_back(std::move(difference));
    }
    return tensor;
  }

  /// Whether the arithmetic of the value's own nodes can give `right`.
  bool isRounding(mlir::Value value, const Tensor &right, const compare::Comparison &comparison,
                  llvm::ArrayRef<int64_t> symbols) {
    if (graph.quantising.contains(value.getLoc()) && differsByFewSteps(right, comparison))
      return true;
    if (value.getDefiningOp()->getNumRegions() != 0)
      return false;
    llvm::DenseMap<mlir::Value, Bounded> known;
    const std::optional<Bounded> range = llvm::expectedToOptional(boundInNodes(value, symbols, known));
    // A range without ends would excuse anything, such as an overflow that the earlier form avoided.
    return range && !range->hasUnbounded() && liesWithin(right, *range);
  }

  Expected<Bounded> boundInNodes(mlir::Value value, llvm::ArrayRef<int64_t> symbols,
                                 llvm::DenseMap<mlir::Value, Bounded> &known) {
    if (known.contains(value))
      return known.lookup(value);
    std::vector<Bounded> operands;
    for (const mlir::Value operand : value.getDefiningOp()->getOperands()) {
      const mlir::Value origin = originOf(operand);
      mlir::Operation *producer = origin.getDefiningOp();
      const bool inside = producer && producer->getNumOperands() != 0 && producer->getNumRegions() == 0 &&
                          origin.getLoc() == value.getLoc();
      operands.push_back(inside ? TENON_TRY(boundInNodes(origin, symbols, known))
                                : withMovedRounding({latest.lookup(origin)}));
    }
    const Bounded range = withMovedRounding(TENON_TRY(bound(value.getDefiningOp(), operands, symbols)));
    return known[value] = range;
  }

  void judgeOutputs(Tensors outputs) {
    for (auto [index, right] : llvm::enumerate(earlier.outputs)) {
      if (index >= outputs.size())
        break;
      // Where nothing has been found to differ, what is left is rounding inside the last nodes.
      const InnerRounding inner = graph.inBFloat16.empty() ? movedRounding() : InnerRounding::BFloat16;
      const compare::Tolerance limit =
          limitFor(right.type(), {}, result.differences.empty() ? inner : InnerRounding::None);
      if (const auto comparison = compare::compare(viewOf(outputs[index]), viewOf(right), limit);
          !comparison.passed)
        result.wrongOutputs.push_back(
            {earlier.outputValues[index],
             {},
             fmt::format("output '{}', {}", tn::outputName(function, index), right.describe()),
             comparison,
             locateWrongElements(outputs[index], right, limit)});
    }
    result.trace.outputs = std::move(outputs);
  }

  mlir::func::FuncOp function;
  const Trace &earlier;
  std::optional<ElementType> rounding;
  llvm::StringMap<std::vector<size_t>> earlierByNode;
  llvm::DenseMap<mlir::Value, Tensor> latest;
  /// For each value, whether it differs or comes from one that does.
  std::vector<bool> tainted;
  Followed result;
  ValueGraph graph;
};

} // namespace

Followed follow(const Graph &graph, llvm::ArrayRef<Tensor> inputs, const Trace &earlier,
                std::optional<ElementType> rounding) {
  return Follower(graph.function(), earlier, rounding).run(inputs);
}

std::vector<size_t> lostBefore(const Trace &earlier, const Followed &followed,
                               llvm::ArrayRef<size_t> starts) {
  std::set<size_t> lost(starts.begin(), starts.end());
  std::vector<size_t> pending = starts.vec();
  while (!pending.empty()) {
    const size_t number = pending.back();
    pending.pop_back();
    for (const size_t operand : earlier.values[number].operands)
      if (!followed.found[operand] && lost.insert(operand).second)
        pending.push_back(operand);
  }
  return {lost.begin(), lost.end()};
}

} // namespace tenon::localise
