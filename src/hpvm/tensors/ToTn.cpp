// Each call becomes what the ONNX importer makes of the same layer, so that the passes and the kernels are
// the same. In particular a product's result stays a matrix until a layer needs four axes.
#include "hpvm/tensors/Passes.h"
#include "hpvm/tensors/ShapeRules.h"
#include "ir/Builder.h"
#include "ir/Model.h"
#include "ir/SourceNode.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tenon::hpvm {

#define GEN_PASS_DEF_TOTN
#include <hpvm/tensors/Passes.h.inc>

namespace {

using mlir::Operation;
using mlir::Value;

/// As ONNX spells it.
llvm::StringRef operatorOf(Operation *op) {
  return llvm::TypeSwitch<Operation *, llvm::StringRef>(op)
      .Case<ConvolutionOp, GroupConvolutionOp>([](auto) { return "Conv"; })
      .Case([](MulOp) { return "MatMul"; })
      .Case([](AddOp) { return "Add"; })
      .Case([](BatchNormOp) { return "BatchNormalization"; })
      .Case<PoolMaxOp, PoolMinOp>([](auto) { return "MaxPool"; })
      .Case([](PoolMeanOp) { return "AveragePool"; })
      .Case([](ReluOp) { return "Relu"; })
      .Case([](TanhOp) { return "Tanh"; })
      .Case([](SigmoidOp) { return "Sigmoid"; })
      .Case([](SoftmaxOp) { return "Softmax"; })
      .Default(llvm::StringRef());
}

llvm::StringRef textOf(Operation *op, llvm::StringRef attribute) {
  auto text = op->getAttrOfType<mlir::StringAttr>(attribute);
  return text ? text.getValue() : op->getName().stripDialect();
}

class Converter {
public:
  Converter(const TensorGroup &group, mlir::ModuleOp module)
      : group(group), builder(mlir::UnknownLoc::get(module.getContext()), module.getContext()) {
    builder.setInsertionPointToEnd(module.getBody());
  }

  mlir::LogicalResult run(llvm::ArrayRef<KnownOperand> operands) {
    auto main = mlir::func::FuncOp::create(builder, tn::mainName, builder.getFunctionType({}, {}));
    builder.setInsertionPointToStart(main.addEntryBlock());
    for (const auto [operand, given] : llvm::zip_equal(group.operands, operands))
      known[operand.port] = {{given.shape, operand.name},
                             given.elements ? Value() : addInput(main, operand.name, given.shape),
                             given.elements};
    for (Operation *op : group.operations)
      if (mlir::failed(convert(op)))
        return mlir::failure();

    const auto results =
        llvm::map_to_vector(group.results, [&](Value result) { return known[result].value; });
    builder.setLoc(main.getLoc());
    mlir::func::ReturnOp::create(builder, results);
    main.setType(builder.getFunctionType(main.getArgumentTypes(), mlir::ValueRange(results).getTypes()));
    for (size_t index = 0; index < results.size(); ++index)
      main.setResultAttr(index, tn::nameAttribute,
                         builder.getStringAttr(index == 0 ? "output" : fmt::format("output{}", index + 1)));
    return mlir::success();
  }

private:
  /// A weight has no value, since each use takes a constant of the rank that it needs.
  struct Known {
    NamedShape shape;
    Value value;
    std::optional<Tensor> weight;
  };

  Value addInput(mlir::func::FuncOp main, const std::string &name, const Extents &shape) {
    const unsigned index = main.getNumArguments();
    const auto names =
        builder.getDictionaryAttr({builder.getNamedAttr(tn::nameAttribute, builder.getStringAttr(name))});
    (void)main.insertArgument(index, tn::tensorType(toShape(shape), builder.getF32Type()), names,
                              main.getLoc());
    return main.getArgument(index);
  }

  const Extents &shapeOf(Value handle) { return known[handle].shape.extents; }

  Value shaped(Value handle, llvm::ArrayRef<int64_t> shape) {
    const Known &found = known[handle];
    return found.weight ? builder.constant(found.weight->reshaped(shape))
                        : builder.reshape(found.value, toShape(shape));
  }

  Value image(Value handle) { return shaped(handle, shapeOf(handle)); }
  Value asItIs(Value handle) { return known[handle].weight ? image(handle) : known[handle].value; }
  Value vector(Value handle) { return shaped(handle, {elementCount(shapeOf(handle))}); }

  mlir::Location locationOf(Operation *op) {
    std::string tensor = textOf(op, layerAttribute).str();
    // Only now can a bias be told from a whole tensor, whose sum must not take the product's range.
    if (addsBias(op) && elementCount(shapeOf(op->getOperand(1))) != shapeOf(op->getOperand(1))[1])
      tensor += "_sum";
    return tn::SourceNode{textOf(op, nodeAttribute), operatorOf(op), tensor}.location(op->getContext());
  }

  mlir::LogicalResult convert(Operation *op) {
    if (mlir::failed(checkShapes(
            op, llvm::map_to_vector(op->getOperands(), [&](Value each) { return known[each].shape; }))))
      return mlir::failure();
    builder.setLoc(locationOf(op));
    Expected<Value> value = compute(op);
    if (!value)
      return mlir::emitError(op->getLoc(), "cannot compute this call: ")
             << takeFailure(value.takeError()).message;
    Extents shape(mlir::cast<mlir::RankedTensorType>(value->getType()).getShape());
    shape.resize(4, 1);
    known[op->getResult(0)] = {{shape}, *value};
    return mlir::success();
  }

  Expected<Value> compute(Operation *op) {
    const Value input = op->getOperand(0);
    return llvm::TypeSwitch<Operation *, Expected<Value>>(op)
        .Case([&](ConvolutionOp conv) { return convolve(conv, 1); })
        .Case([&](GroupConvolutionOp conv) { return convolve(conv, conv.getGroups()); })
        .Case([&](MulOp mul) { return multiply(mul); })
        .Case([&](AddOp add) {
          const Value lhs = asItIs(input);
          return builder.binary(
              tn::BinaryKind::Add, lhs,
              shaped(add.getRhs(), llvm::ArrayRef(shapeOf(add.getRhs())).take_front(tn::rankOf(lhs))));
        })
        .Case([&](BatchNormOp norm) {
          const std::array parts{asItIs(input), vector(norm.getGamma()), vector(norm.getBeta()),
                                 vector(norm.getMean()), vector(norm.getVariance())};
          return builder.make<tn::BatchNormOp>(parts[0], parts[1], parts[2], parts[3], parts[4],
                                               norm.getEpsilon());
        })
        .Case([&](PoolMaxOp max) { return pool(max, tn::PoolKind::Max, image(input)); })
        .Case([&](PoolMeanOp mean) { return pool(mean, tn::PoolKind::Average, image(input)); })
        .Case([&](PoolMinOp min) -> Expected<Value> {
          const Value negated = builder.unary(tn::UnaryKind::Neg, image(input));
          return builder.unary(tn::UnaryKind::Neg, TENON_TRY(pool(min, tn::PoolKind::Max, negated)));
        })
        .Case([&](ReluOp) {
          return builder.binary(tn::BinaryKind::Max, asItIs(input), builder.scalar(ElementType::Float32, 0));
        })
        .Case([&](TanhOp) { return builder.unary(tn::UnaryKind::Tanh, asItIs(input)); })
        .Case([&](SigmoidOp) { return builder.unary(tn::UnaryKind::Sigmoid, asItIs(input)); })
        .Case([&](SoftmaxOp) { return builder.make<tn::SoftmaxOp>(asItIs(input), 1, false); })
        .Default([](Operation *) { return badInput("it has no defined meaning"); });
  }

  template <typename Conv>
  Expected<Value> convolve(Conv conv, int64_t groups) {
    const tn::DimsAttr pads = builder.dims(toShape(conv.getPads()));
    const Value input = image(conv.getInput());
    return builder.tryMake<tn::ConvOp>(input, image(conv.getFilter()), Value(), conv.getStrides(),
                                       Extents{1, 1}, pads, pads, groups);
  }

  Expected<Value> multiply(MulOp mul) {
    const Extents matrix(llvm::ArrayRef(shapeOf(mul.getRhs())).drop_front(2));
    const Value rows = shaped(mul.getLhs(), {shapeOf(mul.getLhs())[0], matrix[0]});
    return builder.tryMake<tn::MatMulOp>(rows, shaped(mul.getRhs(), matrix), false);
  }

  template <typename Pool>
  Expected<Value> pool(Pool call, tn::PoolKind kind, Value input) {
    const tn::DimsAttr pads = builder.dims(toShape(call.getPads()));
    return builder.tryMake<tn::PoolOp>(kind, input, call.getWindow(), call.getStrides(), Extents{1, 1}, pads,
                                       pads,
                                       /*ceil_mode=*/false, /*count_padding=*/false);
  }

  const TensorGroup &group;
  tn::Builder builder;
  llvm::DenseMap<Value, Known> known;
};

struct ToTn : impl::ToTnBase<ToTn> {
  using ToTnBase::ToTnBase;

  void runOnOperation() override {
    if (mlir::failed(convert(getOperation())))
      signalPassFailure();
  }

  mlir::LogicalResult convert(mlir::ModuleOp module) {
    auto leaves = llvm::to_vector(module.getOps<TensorLeafOp>());
    llvm::erase_if(leaves, [&](TensorLeafOp each) { return !leaf.empty() && each.getSymName() != leaf; });
    if (leaves.size() != 1)
      return mlir::emitError(module.getLoc(), "hpvm-to-tn needs one tensor leaf, but finds ")
             << leaves.size() << "; run hpvm-group-tensors, or name one with leaf=SYMBOL";
    const TensorGroup group(leaves.front());
    std::vector<KnownOperand> operands;
    for (const TensorGroup::Operand &operand : group.operands) {
      std::optional<Extents> shape;
      for (const llvm::StringRef given : shapes)
        if (given.rsplit('=').first == operand.name)
          shape = parseTensorShape(given.rsplit('=').second);
      if (!shape)
        return mlir::emitError(leaves.front().getLoc(), "hpvm-to-tn needs four positive extents for '")
               << operand.name << "', as in shapes=" << operand.name << "=1x3x32x32";
      operands.push_back({*shape});
    }
    if (mlir::failed(convertToTn(group, operands, module)))
      return mlir::failure();
    while (&module.getBody()->front() != &module.getBody()->back())
      module.getBody()->front().erase();
    module->removeAttr(layersAttribute);
    module->removeAttr(groupsAttribute);
    return mlir::success();
  }
};

} // namespace

mlir::LogicalResult convertToTn(const TensorGroup &group, llvm::ArrayRef<KnownOperand> operands,
                                mlir::ModuleOp module) {
  return Converter(group, module).run(operands);
}

} // namespace tenon::hpvm
