#include "driver/InnerRounding.h"

#include "driver/Graph.h"
#include "ir/Types.h"

#include <llvm/ADT/StringSwitch.h>

namespace tenon {
namespace {

using enum InnerRounding;

constexpr std::array names{"none", "float32", "float16", "bfloat16", "quantised", "requantised"};

class Finder {
public:
  Finder(mlir::func::FuncOp function, InnerRounding ofProducts) : ofProducts(ofProducts) {
    for (const mlir::Value input : function.getArguments())
      coarsest[input] = None;
    function.walk([&](tn::UnaryOp op) {
      if (op.getKind() == tn::UnaryKind::Round)
        roundingNodes.insert(op.getLoc());
    });
    for (mlir::Operation &op : function.front())
      visit(&op);
  }

  InnerRounding at(mlir::Value value) const { return coarsest.lookup(value); }

private:
  /// An operation with regions counts as a whole. What follows from constants alone rounds the same way
  /// in every run, and has no entry.
  void visit(mlir::Operation *op) {
    bool varies = op->getNumRegions() != 0;
    InnerRounding rounding = None;
    op->walk([&](mlir::Operation *part) {
      rounding = std::max(rounding, ownRounding(part));
      for (const mlir::Value operand : part->getOperands()) {
        varies |= coarsest.contains(operand);
        rounding = std::max(rounding, at(operand));
      }
    });
    if (varies)
      for (const mlir::Value result : op->getResults())
        coarsest[result] = rounding;
  }

  InnerRounding ownRounding(mlir::Operation *op) const {
    if (op->getNumResults() != 1 || op->getNumOperands() == 0 || op->getNumRegions() != 0 ||
        op->hasTrait<tn::Movement>() || mlir::isa<tn::SelectOp, tn::BitcastOp>(op))
      return None;
    const ElementType type = tn::elementTypeOf(op->getResult(0));
    if (!isFloat(type)) {
      if (!mlir::isa<tn::CastOp>(op) || !roundingNodes.contains(op->getLoc()) || bitWidthOf(type) > 16)
        return None;
      return bitWidthOf(type) == 16 ? Float16 : Quantised;
    }
    if (byteSizeOf(type) == 1)
      return Quantised;
    if (byteSizeOf(type) == 2)
      return type == ElementType::Float16 ? Float16 : BFloat16;
    if (type == ElementType::Float64)
      return None;
    if (op->hasAttr("bf16"))
      return BFloat16;
    return mlir::isa<tn::ConvOp, tn::MatMulOp>(op) ? ofProducts : Float32;
  }

  InnerRounding ofProducts;
  llvm::DenseSet<mlir::Location> roundingNodes;
  llvm::DenseMap<mlir::Value, InnerRounding> coarsest;
};

} // namespace

const char *nameOf(InnerRounding rounding) { return names[static_cast<size_t>(rounding)]; }

InnerRounding innerRoundingNamed(std::string_view name) {
  const auto *found = llvm::find(names, name);
  return found == names.end() ? None : static_cast<InnerRounding>(found - names.begin());
}

std::vector<InnerRounding> innerRoundings(const Graph &graph, std::string_view precision) {
  const Finder finder(graph.function(), llvm::StringSwitch<InnerRounding>(precision)
                                            .Case("bf16", BFloat16)
                                            .Case("fp16", Float16)
                                            .Case("int8", Quantised)
                                            .Default(Float32));
  std::vector<InnerRounding> roundings;
  for (const mlir::Value output : graph.function().front().getTerminator()->getOperands())
    roundings.push_back(finder.at(output));
  return roundings;
}

} // namespace tenon
