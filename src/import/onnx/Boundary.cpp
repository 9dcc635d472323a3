#include "import/onnx/Boundary.h"

#include "ir/Model.h"
#include "ir/Size.h"

namespace tenon::onnx {
namespace {

constexpr llvm::StringLiteral partAttribute = "tn.part";

mlir::DictionaryAttr label(mlir::MLIRContext *context, Name name, Name part) {
  mlir::NamedAttrList attributes;
  attributes.set(tn::nameAttribute, mlir::StringAttr::get(context, name));
  if (!part.empty())
    attributes.set(partAttribute, mlir::StringAttr::get(context, part));
  return attributes.getDictionary(context);
}

Error checkDeclaredType(const DeclaredValue &declared, const Operand &output) {
  if (declared.elementType == 0)
    return Error::success();
  const std::optional<ElementType> type = elementTypeFromNumber(declared.elementType);
  if (type == output.type() && declared.isSequence == output.sequence.has_value() &&
      (declared.isOptional || !output.present))
    return Error::success();
  return badInput("output '{}' is declared as {}{}{}, but the graph gives {}", declared.name,
                  declared.isOptional ? "optional " : "", declared.isSequence ? "sequence of " : "",
                  type ? nameOf(*type) : "an unsupported type", output.describe());
}

/// The value has been checked against the declaration.
Expected<Operand> constantOperand(Emitter &emit, const DeclaredValue &declared, const ModelValue &value) {
  const auto type = static_cast<ElementType>(declared.elementType);
  std::vector<Value> items;
  items.reserve(value.items.size());
  for (const Tensor &item : value.items)
    items.push_back(TENON_TRY(emit.constant(item)));
  Operand operand;
  if (declared.isOptional)
    operand.present = emit.scalar(ElementType::Bool, value.present ? 1 : 0);
  if (declared.isSequence)
    operand.sequence = Sequence{type, items};
  else if (value.present)
    operand.tensor = items.front();
  else
    operand.tensor =
        TENON_TRY(emit.constant(Tensor(type, Extents(declared.shape ? declared.shape->size() : 1, 0))));
  return operand;
}

} // namespace

Expected<mlir::func::FuncOp> declareFunction(tn::Builder &builder, const Signature &signature) {
  llvm::SmallVector<mlir::Type> types;
  llvm::SmallVector<mlir::DictionaryAttr> labels;
  for (const Signature::Input &input : signature.inputs) {
    const std::string context = fmt::format("input '{}'", input.name);
    TENON_CHECK(withContext(tn::checkTractable(input.shape), context));
    auto type = llvm::expectedToOptional(
        tn::checkedTensorType(input.shape, tn::toMlir(builder.getContext(), input.type)));
    if (!type)
      return badInput("{}: the shape {} is negative or too large", context,
                      formatShape(input.shape, signature.symbolNames));
    TENON_CHECK(withContext(tn::checkTensorSize(*type), context));
    types.push_back(*type);
    labels.push_back(label(builder.getContext(), input.name, input.part));
  }
  auto function = mlir::func::FuncOp::create(builder, tn::mainName, builder.getFunctionType(types, {}));
  function.setAllArgAttrs(labels);
  if (!signature.symbolNames.empty())
    function->setAttr(tn::symbolsAttribute,
                      builder.getStrArrayAttr(llvm::to_vector_of<llvm::StringRef>(signature.symbolNames)));
  return function;
}

Expected<Operands> inputOperands(Emitter &emit, mlir::func::FuncOp function, const Graph &graph,
                                 const ImportOptions &options) {
  Operands operands;
  llvm::ArrayRef<mlir::BlockArgument> arguments = function.getArguments();
  for (const DeclaredValue &input : graph.inputs) {
    Operand &operand = operands.emplace_back();
    if (const auto given = options.constants.find(std::string(input.name));
        given != options.constants.end()) {
      operand = TENON_TRY(constantOperand(emit, input, given->second));
      continue;
    }
    if (input.isOptional)
      operand.present = arguments.consume_front();
    if (!input.isSequence) {
      operand.tensor = arguments.consume_front();
      continue;
    }
    const Value shapes = arguments.consume_front(), elements = arguments.consume_front();
    operand.sequence = Sequence{
        tn::elementTypeOf(elements), {}, shapes, elements, CommonExtents(tn::shapeOf(shapes)[1].value())};
  }
  return operands;
}

Error returnOutputs(Emitter &emit, mlir::func::FuncOp function, const Graph &graph, Operands outputs) {
  Emitter::Values results;
  llvm::SmallVector<mlir::DictionaryAttr> labels;
  for (auto [declared, output] : llvm::zip(graph.outputs, outputs)) {
    TENON_CHECK(checkDeclaredType(declared, output));
    auto add = [&](Value value, Name part) {
      results.push_back(value);
      labels.push_back(label(function.getContext(), declared.name, part));
    };
    if (declared.isOptional && !output.present)
      output.present = emit.scalar(ElementType::Bool, 1);
    if (output.present)
      add(output.present, "present");
    if (!output.sequence) {
      add(output.tensor, output.present ? "tensor" : "");
      continue;
    }
    const Sequence packed = TENON_TRY(pack(emit, *output.sequence));
    add(packed.shapes, "shapes");
    add(packed.elements, "elements");
  }
  auto builder = mlir::OpBuilder::atBlockEnd(&function.front());
  auto terminator = mlir::func::ReturnOp::create(builder, function.getLoc(), results);
  function.setFunctionType(
      builder.getFunctionType(function.getArgumentTypes(), terminator.getOperandTypes()));
  function.setAllResultAttrs(labels);
  return Error::success();
}

} // namespace tenon::onnx
