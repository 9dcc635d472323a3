// Control flow is where the memory plan is easiest to get wrong: a buffer must survive every iteration
// that reads it, and carried values may change places and sizes.

#include "Property.h"

namespace tenon::numerical {
namespace {

using namespace tn;
using Values = llvm::SmallVector<Value>;

/// Draws programs on int64 vectors, whose arithmetic is exact.
class Program {
public:
  explicit Program(Trial &trial) : builder(trial.builder), random(trial.random) {
    const Dim length = trial.extent(1, 40);
    for (int count = 0; count < 3; ++count)
      inputs.push_back(trial.input(ElementType::Int64, {length}));
    nextSymbol = length.symbolCount();
  }

  /// The values visible after a few more statements.
  Values extend(Values visible, int depth) {
    for (int64_t count = random.between(2, 5); count > 0; --count) {
      const int64_t kind = random.between(0, depth > 0 ? 5 : 3);
      if (kind == 5)
        visible.append(loop(visible, depth - 1));
      else if (kind == 4)
        visible.push_back(choice(visible, depth - 1));
      else if (kind == 3)
        visible.push_back(resize(pick(visible)));
      else
        visible.push_back(mix(pick(visible), pick(visible)));
    }
    return visible;
  }

  Values inputs;

private:
  Value pick(const Values &values) { return values[random.between(0, std::ssize(values) - 1)]; }
  Value number(int64_t value) { return builder.scalar(ElementType::Int64, static_cast<double>(value)); }
  Value total(Value vector) { return builder.make<ReduceOp>(ReduceKind::Sum, vector, Extents{0}); }
  Value lowBits(Value vector, int64_t mask) {
    return builder.binary(BinaryKind::And, total(vector), number(mask));
  }
  mlir::Type anyLength() { return tensorType({Dim::symbol(nextSymbol++)}, builder.getI64Type()); }

  Value mix(Value a, Value b) {
    return builder.binary(BinaryKind::Add, builder.binary(BinaryKind::Mul, a, number(3)),
                          a.getType() == b.getType() ? b : total(b));
  }

  Value test(Value vector) {
    return builder.reshape(builder.make<CompareOp>(CompareKind::Ne, lowBits(vector, 3), number(0)), {});
  }

  /// A vector whose length, from 0 to 31, depends on the data.
  Value resize(Value vector) {
    BindOp::create(builder, lowBits(vector, 31), nextSymbol, "never");
    return mix(builder.make<IotaOp>(builder.dims({Dim::symbol(nextSymbol++)}), 0), vector);
  }

  Value choice(const Values &visible, int depth) {
    auto op = IfOp::create(builder, anyLength(), test(pick(visible)));
    const mlir::OpBuilder::InsertionGuard guard(builder);
    for (mlir::Region &region : op->getRegions()) {
      builder.createBlock(&region);
      YieldOp::create(builder, pick(extend(visible, depth)));
    }
    return op.getResult(0);
  }

  /// Carries a condition and three vectors, and stacks a sum.
  Values loop(Values visible, int depth) {
    const bool conditional = random.between(0, 1) == 1;
    const Dim trips = random.between(0, 4);
    const Values initial{test(pick(visible)), pick(visible), pick(visible), pick(inputs)};
    const Dim count = conditional ? Dim::symbol(nextSymbol++) : trips;
    const llvm::SmallVector<mlir::Type> types{initial[0].getType(), anyLength(), anyLength(),
                                              initial[3].getType(),
                                              tensorType({count}, builder.getI64Type())};
    auto op = LoopOp::create(builder, types, initial, builder.dims({trips}), conditional);

    const mlir::OpBuilder::InsertionGuard guard(builder);
    mlir::Block *body = builder.createBlock(&op.getRegion());
    const Value iteration = body->addArgument(tensorType({}, builder.getI64Type()), builder.getLoc());
    for (Value value : op.getResults().drop_back())
      body->addArgument(value.getType(), builder.getLoc());
    const Values carried(op.carried().drop_front());
    visible.append(carried);
    visible = extend(visible, depth);
    auto next = [&] { return pick(random.between(0, 1) == 1 ? carried : visible); };
    const Value stacked =
        builder.binary(BinaryKind::Add, builder.reshape(total(pick(visible)), {}), iteration);
    YieldOp::create(builder,
                    Values{test(pick(visible)), next(), next(), mix(carried[2], pick(visible)), stacked});
    return Values(op.getResults().drop_front());
  }

  Builder &builder;
  Random &random;
  int64_t nextSymbol = 0;
};

TENON_PROPERTIES_ON(ControlFlow, "avx2");

TEST_P(ControlFlow, NestedLoopsAndBranchesWithChangingShapes) {
  forAll(24, [](Trial &trial) {
    Program program(trial);
    const Values values = program.extend(program.inputs, 2);
    trial.expect(values.front());
    for (Value value : llvm::ArrayRef(values).take_back(4))
      trial.expect(value);
  });
}

} // namespace
} // namespace tenon::numerical
