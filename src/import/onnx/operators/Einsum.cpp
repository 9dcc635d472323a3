// Einstein summation, as one batched matrix product for each operand after the first.
#include "import/onnx/Converter.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon::onnx {
namespace {

/// A letter, or a negative number for an axis that an ellipsis stands for: -1 is its last one.
using Label = int64_t;
using Labels = llvm::SmallVector<Label, 6>;
using LabelExtents = std::map<Label, Dim>;

struct Operand {
  Value value;
  Labels labels;

  bool has(Label label) const { return llvm::is_contained(labels, label); }
  int64_t axisOf(Label label) const { return llvm::find(labels, label) - labels.begin(); }
};

/// The labels of one term, whose ellipsis, if it has one, stands for `hidden` axes.
Expected<Labels> parseTerm(llvm::StringRef term, int64_t hidden) {
  const auto [before, after] = term.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) || !llvm::all_of(after, llvm::isAlpha))
    return badInput("the term '{}' may hold only letters and one ellipsis", term.str());
  Labels labels(before.begin(), before.end());
  if (term.contains("..."))
    labels.append(axisRange(-hidden, 0));
  labels.append(after.begin(), after.end());
  return labels;
}

Expected<std::vector<Operand>> labelOperands(llvm::StringRef terms, llvm::ArrayRef<Value> inputs) {
  llvm::SmallVector<llvm::StringRef> parts;
  terms.split(parts, ',');
  if (parts.size() != inputs.size())
    return badInput("the equation has {} terms for {} inputs", parts.size(), inputs.size());
  std::vector<Operand> operands;
  for (size_t index = 0; index < parts.size(); ++index) {
    const int64_t rank = rankOf(inputs[index]);
    const Labels labels =
        TENON_TRY(parseTerm(parts[index], rank - llvm::count_if(parts[index], llvm::isAlpha)));
    if (std::ssize(labels) != rank)
      return badInput("the term '{}' does not suit {}", parts[index].str(), tn::describe(inputs[index]));
    operands.push_back({inputs[index], labels});
  }
  return operands;
}

/// Without an arrow: the ellipsis, and then the letters that appear once, in order.
Expected<Labels> outputLabels(llvm::StringRef equation, llvm::ArrayRef<Operand> operands) {
  std::map<Label, int64_t> uses;
  for (const Operand &operand : operands)
    for (Label label : operand.labels)
      ++uses[label];
  Labels labels;
  if (!equation.contains("->")) {
    for (auto [label, count] : uses)
      if (label < 0 || count == 1)
        labels.push_back(label);
    return labels;
  }
  labels = TENON_TRY(parseTerm(equation.split("->").second, uses.empty() ? 0 : -uses.begin()->first));
  for (Label label : labels)
    if (!uses.contains(label) || llvm::count(labels, label) > 1)
      return badInput("the output's letter '{}' must appear in an input, and only once in the output",
                      static_cast<char>(label));
  return labels;
}

Labels filtered(const Labels &labels, llvm::function_ref<bool(Label)> keep) {
  return llvm::to_vector<6>(llvm::make_filter_range(labels, keep));
}

Labels joined(Labels first, const Labels &second, const Labels &third = {}) {
  first.append(second);
  first.append(third);
  return first;
}

Shape extentsOf(const Labels &labels, const LabelExtents &extents) {
  Shape shape;
  for (Label label : labels)
    shape.push_back(extents.at(label));
  return shape;
}

/// Keeps the entries at which two axes have the same index, as a last axis.
Expected<Operand> takeDiagonal(Emitter &emit, const Operand &operand, int64_t first, int64_t second) {
  const Shape shape = shapeOf(operand.value);
  const Dim &extent = shape[first];
  TENON_CHECK(emit.requireEqual(extent, shape[second], "axes with one letter must have one extent"));
  Extents order = filtered(axisRange(0, std::ssize(shape)),
                           [&](int64_t axis) { return axis != first && axis != second; });
  Shape flat;
  Labels labels;
  for (int64_t axis : order) {
    flat.push_back(shape[axis]);
    labels.push_back(operand.labels[axis]);
  }
  order.append({first, second});
  flat.push_back(extent * extent);
  labels.push_back(operand.labels[first]);
  const Term offsets = emit.mul(emit.iota({extent}, 0), emit.scalarOf(extent + 1));
  const Value diagonal = TENON_TRY(
      emit.gather(emit.reshape(emit.transpose(operand.value, order), flat), offsets, std::ssize(flat) - 1));
  return Operand{diagonal, labels};
}

Expected<Operand> withoutRepeats(Emitter &emit, const Operand &operand) {
  for (int64_t axis = 0; axis < std::ssize(operand.labels); ++axis)
    if (const int64_t first = operand.axisOf(operand.labels[axis]); first != axis) {
      const Operand diagonal = TENON_TRY(takeDiagonal(emit, operand, first, axis));
      return withoutRepeats(emit, diagonal);
    }
  return operand;
}

/// Gives each label one extent. An operand that would only be repeated along an axis loses that axis.
Expected<LabelExtents> unifyExtents(Emitter &emit, std::vector<Operand> &operands) {
  LabelExtents extents;
  for (const Operand &operand : operands)
    for (auto [label, extent] : llvm::zip(operand.labels, shapeOf(operand.value))) {
      Dim &common = extents.try_emplace(label, 1).first->second;
      common = TENON_TRY(emit.commonShape(common, extent)).front();
    }
  for (Operand &operand : operands) {
    const Shape shape = shapeOf(operand.value);
    Shape kept;
    Labels labels;
    for (auto [label, extent] : llvm::zip(operand.labels, shape))
      if (extent != 1 || extents.at(label) == 1) {
        kept.push_back(extent);
        labels.push_back(label);
      }
    const Value spread =
        TENON_TRY(emit.broadcast(emit.reshape(operand.value, kept), extentsOf(labels, extents)));
    operand = {spread, labels};
  }
  return extents;
}

/// Sums over the labels that are not in `order`, and puts the others in that order.
Result arrange(Emitter &emit, const Operand &operand, const Labels &order, llvm::ArrayRef<Dim> shape) {
  Extents summed, permutation;
  for (Label label : operand.labels)
    if (!llvm::is_contained(order, label))
      summed.push_back(operand.axisOf(label));
  for (Label label : order)
    permutation.push_back(operand.axisOf(label));
  const Term sum = emit.reduce(tn::ReduceKind::Sum, operand.value, summed);
  return emit.reshape(emit.transpose(sum, joined(permutation, summed)), shape);
}

/// The product of two operands, summed over every label that is not `needed`.
Expected<Operand> contract(Emitter &emit, const Operand &left, const Operand &right, const Labels &needed,
                           const LabelExtents &extents) {
  auto isNeeded = [&](Label label) { return llvm::is_contained(needed, label); };
  const Labels batch =
      filtered(left.labels, [&](Label label) { return right.has(label) && isNeeded(label); });
  const Labels inner =
      filtered(left.labels, [&](Label label) { return right.has(label) && !isNeeded(label); });
  const Labels rows =
      filtered(left.labels, [&](Label label) { return !right.has(label) && isNeeded(label); });
  const Labels columns =
      filtered(right.labels, [&](Label label) { return !left.has(label) && isNeeded(label); });
  auto asMatrices = [&](const Operand &operand, const Labels &first, const Labels &second) {
    return arrange(emit, operand, joined(batch, first, second),
                   {product(extentsOf(batch, extents)), product(extentsOf(first, extents)),
                    product(extentsOf(second, extents))});
  };
  const bool transposeRhs = !inner.empty() && right.labels.back() == inner.back();
  const Value lhs = TENON_TRY(asMatrices(left, rows, inner));
  const Value rhs =
      TENON_TRY(transposeRhs ? asMatrices(right, columns, inner) : asMatrices(right, inner, columns));
  const Labels labels = joined(batch, rows, columns);
  const Term matrices = inner.empty() ? emit.mul(lhs, rhs) : emit.make<tn::MatMulOp>(lhs, rhs, transposeRhs);
  const Value result = TENON_TRY(emit.reshape(matrices, extentsOf(labels, extents)));
  return Operand{result, labels};
}

Result einsum(Emitter &emit, Node &node) {
  TENON_CHECK(node.require("equation"));
  std::string equation(node.text("equation", ""));
  std::erase(equation, ' ');
  const std::vector<Value> inputs = TENON_TRY(node.allInputs());
  std::vector<Operand> operands =
      TENON_TRY(labelOperands(llvm::StringRef(equation).split("->").first, inputs));
  const Labels output = TENON_TRY(outputLabels(equation, operands));
  for (Operand &operand : operands) {
    operand.value = TENON_TRY(emit.widen(operand.value));
    operand = TENON_TRY(withoutRepeats(emit, operand));
  }
  const LabelExtents extents = TENON_TRY(unifyExtents(emit, operands));
  Operand total = operands.front();
  for (size_t next = 1; next < operands.size(); ++next) {
    Labels needed = output;
    for (const Operand &later : llvm::drop_begin(operands, next + 1))
      needed.append(later.labels);
    total = TENON_TRY(contract(emit, total, operands[next], needed, extents));
  }
  return emit.cast(arrange(emit, total, output, extentsOf(output, extents)), elementTypeOf(inputs.front()));
}

} // namespace

Converters einsumConverters() { return {{"Einsum", 12, 1, einsum}}; }

} // namespace tenon::onnx
