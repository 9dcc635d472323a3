#include "export/GraphWriter.h"

#include "ir/Constants.h"
#include "ir/SourceNode.h"
#include "ir/Types.h"

#include <llvm/ADT/StringSet.h>

namespace tenon::exporting {
namespace {

/// ONNX's layers take bfloat16 only from a later opset, which fewer runtimes read.
int64_t opsetFor(mlir::func::FuncOp function) {
  auto readsBFloat16 = [](mlir::Operation &op) {
    return llvm::any_of(op.getOperands(), [](mlir::Value operand) {
      return tn::elementTypeOf(operand) == ElementType::BFloat16;
    });
  };
  return llvm::any_of(function.front(), readsBFloat16) ? 22 : 19;
}

std::string unusedName(llvm::StringMap<int64_t> &used, const std::string &wanted) {
  std::string name = wanted;
  while (!used.try_emplace(name).second)
    name = fmt::format("{}_{}", wanted, ++used[wanted]);
  return name;
}

} // namespace

GraphWriter::GraphWriter(mlir::func::FuncOp function) : function(function) {
  for (const mlir::BlockArgument input : function.getArguments()) {
    names[input] = unusedName(tensorNames, tn::inputName(function, input.getArgNumber()));
    graph.inputs.push_back(declare(names[input], input));
  }
  for (const auto [number, value] : llvm::enumerate(function.front().getTerminator()->getOperands())) {
    graph.outputs.push_back(declare(tn::outputName(function, number), value));
    tensorNames.try_emplace(graph.outputs.back().name);
  }
}

draft::Declaration GraphWriter::declare(std::string name, mlir::Value value) const {
  const std::vector<std::string> symbols = tn::symbolNames(function);
  std::vector<draft::Extent> shape;
  for (const Dim &dim : tn::shapeOf(value))
    if (dim.isStatic())
      shape.emplace_back(dim.value());
    else
      shape.emplace_back(dim.asSymbol() ? dim.str(symbols) : "");
  return {std::move(name), tn::elementTypeOf(value), std::move(shape)};
}

void GraphWriter::begin(mlir::Operation *op) {
  const auto named = op->getLoc()->findInstanceOf<mlir::NameLoc>();
  const tn::SourceNode source = named ? tn::SourceNode::at(named) : tn::SourceNode();
  label = source.label.empty() ? op->getName().stripDialect().str() : source.label.str();
  tensor = source.tensor.empty() ? label : source.tensor.str();
}

std::string GraphWriter::node(std::string type, std::vector<std::string> inputs, Attributes attributes,
                              int results) {
  std::vector<std::string> outputs(results);
  for (std::string &output : outputs)
    output = unusedName(tensorNames, tensor + "/" + type);
  graph.nodes.push_back({std::move(type), std::move(inputs), outputs, std::move(attributes), label});
  return outputs.back();
}

std::string GraphWriter::constant(const Tensor &value) {
  return graph.initializers.emplace(unusedName(tensorNames, tensor + "/constant"), value).first->first;
}

std::string GraphWriter::nameOf(mlir::Value value) {
  if (!names.contains(value))
    if (const std::optional<Tensor> elements = tn::constantValue(value))
      names[value] = constant(*elements);
  return names.lookup(value);
}

std::string GraphWriter::symbol(int64_t number) {
  for (const mlir::Value input : function.getArguments())
    for (const auto [axis, dim] : llvm::enumerate(tn::shapeOf(input)))
      if (const auto start = static_cast<int64_t>(axis); dim.asSymbol() == number)
        return node("Shape", {nameOf(input)}, {{"start", start}, {"end", start + 1}});
  // Any other symbol is set by an operation that has been refused.
  return {};
}

std::string GraphWriter::applied(Dim::Operator op, const std::string &a, const std::string &b) {
  using enum Dim::Operator;
  // Div rounds towards zero, and Mod has the divisor's sign.
  if (op == FloorDivide)
    return node("Div", {node("Sub", {a, node("Mod", {a, b})}), b});
  return node(op == Add ? "Add" : op == Multiply ? "Mul" : op == Min ? "Min" : "Max", {a, b});
}

std::string GraphWriter::computed(const Dim &dim) {
  std::vector<std::string> stack;
  for (const Dim::Step &step : dim.postfix())
    if (step.kind == Dim::Step::Kind::Constant) {
      stack.push_back(vector(Dim(step.value)));
    } else if (step.kind == Dim::Step::Kind::Symbol) {
      stack.push_back(symbol(step.value));
    } else {
      stack.end()[-2] = applied(step.op, stack.end()[-2], stack.back());
      stack.pop_back();
    }
  return stack.back();
}

std::string GraphWriter::vector(llvm::ArrayRef<Dim> dims) {
  if (const auto values = staticExtents(dims))
    return constant(Tensor::fromIntegers(ElementType::Int64, {std::ssize(dims)}, *values));
  std::vector<std::string> parts;
  for (const Dim &dim : dims)
    parts.push_back(computed(dim));
  return node("Concat", std::move(parts), {{"axis", int64_t{0}}});
}

void GraphWriter::nameOutputs() {
  llvm::StringSet<> given;
  for (const draft::Declaration &input : graph.inputs)
    given.insert(input.name);
  for (const auto [output, value] : llvm::zip(graph.outputs, function.front().getTerminator()->getOperands()))
    if (given.insert(output.name).second)
      graph.nodes.push_back({"Identity", {nameOf(value)}, {output.name}, {}, output.name});
}

void GraphWriter::prune() {
  llvm::StringSet<> needed;
  for (const draft::Declaration &output : graph.outputs)
    needed.insert(output.name);
  std::vector<draft::Node> kept;
  for (draft::Node &candidate : llvm::reverse(graph.nodes))
    if (needed.contains(candidate.outputs.back())) {
      needed.insert_range(candidate.inputs);
      kept.push_back(std::move(candidate));
    }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
  std::erase_if(graph.initializers, [&](const auto &entry) { return !needed.contains(entry.first); });
}

draft::Model GraphWriter::finish() && {
  nameOutputs();
  prune();
  // The source's names go to the nodes that do its work.
  for (draft::Node &each : graph.nodes)
    each.name =
        unusedName(nodeNames, each.type.ends_with("Linear") ? each.name + "/" + each.type : each.name);
  return {{{"", opsetFor(function)}}, std::move(graph)};
}

} // namespace tenon::exporting
