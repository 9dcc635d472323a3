#include "verify/localise/ChangedBuffer.h"

#include "ir/Constants.h"
#include "ir/Dataflow.h"
#include "ir/Types.h"
#include "verify/Judge.h"
#include "verify/localise/Elements.h"

namespace tenon::localise {
namespace {

/// The loop or branch that copies `value` into place, if one does.
mlir::Operation *copierOf(mlir::Value value) {
  value = tn::beforeReshapes(value);
  mlir::Operation *owner =
      value.getDefiningOp() ? value.getDefiningOp() : value.getParentBlock()->getParentOp();
  return mlir::isa<tn::IfOp, tn::LoopOp>(owner) ? owner : nullptr;
}

} // namespace

bool overlaps(const Event &event, const void *memory, size_t bytes) {
  const auto start = reinterpret_cast<uintptr_t>(memory);
  return event.address < start + bytes && start < event.address + event.bytes;
}

void addNodes(std::vector<std::string> &nodes, llvm::ArrayRef<std::string> more) {
  for (const std::string &node : more)
    if (!llvm::is_contained(nodes, node))
      nodes.push_back(node);
}

Cause explainChange(const ChangedBuffer &buffer, const History &history) {
  const auto &[value, right, memory, role, writer] = buffer;
  const Tensor found = Tensor::borrow(right.type(), right.shape(), memory, nullptr);
  Cause cause{Cause::Part::Planner, Cause::Kind::Fault, "arena"};
  cause.tensor = fmt::format("{}, {}", role, right.describe());
  cause.comparison = compare::compare(viewOf(found), viewOf(right), compare::Tolerance::exact());
  cause.explanation = tn::isConstant(value) ? "The buffer does not hold the model's weights."
                                            : "The buffer does not hold what was put in it.";
  if (writer) {
    const int64_t step = history.events[*writer].step;
    cause.explanation = fmt::format("The buffer no longer holds what step {} wrote.", step);
    addNodes(cause.nodes, history.steps[step].nodes);
  }
  mlir::Operation *copier = copierOf(value);
  if (copier) {
    cause.name = "control flow";
    cause.explanation += fmt::format(" It is copied there for {}.", tn::describeSource(copier));
    addNodes(cause.nodes, tn::sourceNodes(copier->getLoc()));
  }
  const auto later = history.events.drop_front(writer ? *writer + 1 : 0);
  const auto culprit = std::find_if(later.rbegin(), later.rend(), [&](const Event &event) {
    return overlaps(event, memory, right.byteSize());
  });
  const bool knowsAddresses = !copier && history.showsAddresses;
  if (culprit != later.rend() && knowsAddresses) {
    cause.explanation += fmt::format(" The result of step {} shares its memory.", culprit->step);
    addNodes(cause.nodes, history.steps[culprit->step].nodes);
  } else if (knowsAddresses && !tn::isConstant(value)) {
    cause.explanation += " No step's result shares its memory, so something wrote outside its own buffer.";
  }
  cause.explanation += " " + locateWrongElements(found, right, compare::Tolerance::exact());
  return cause;
}

} // namespace tenon::localise
