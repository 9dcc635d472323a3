#include "driver/Passes.h"

#include "approximate/Approximation.h"
#include "driver/Targets.h"
#include "ir/TextVersion.h"
#include "support/Files.h"
#include "transforms/Passes.h"

#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassInstrumentation.h>
#include <mlir/Transforms/Passes.h>

namespace tenon {
namespace {

class PassWatcher : public mlir::PassInstrumentation {
public:
  /// `last` also collects the diagnostics.
  PassWatcher(FinishedPass &last, AfterPass afterEach) : last(last), afterEach(afterEach) {}

  void runBeforePass(mlir::Pass *pass, mlir::Operation * /*function*/) override {
    last = {pass->getArgument().str()};
  }

  void runAfterPass(mlir::Pass * /*pass*/, mlir::Operation * /*function*/) override {
    if (afterEach)
      afterEach({last.name});
  }

  void runAfterPassFailed(mlir::Pass * /*pass*/, mlir::Operation * /*function*/) override {
    last.failure = last.failure.value_or("it gave no reason");
    if (afterEach)
      afterEach(last);
  }

private:
  FinishedPass &last;
  AfterPass afterEach;
};

/// Keeps `cse` from merging operations of different source nodes while it lives. A calibrated range is found
/// by an operation's node, so a merged one would get the other's range.
class NodesKeptApart {
public:
  explicit NodesKeptApart(mlir::func::FuncOp function) : function(function) {
    for (mlir::Operation &op : function.front().without_terminator())
      if (!mlir::isa<tn::ConstantOp>(op))
        op.setDiscardableAttr(tag, mlir::LocationAttr(op.getLoc()));
  }
  NodesKeptApart(const NodesKeptApart &) = delete;
  NodesKeptApart &operator=(const NodesKeptApart &) = delete;
  ~NodesKeptApart() {
    function.walk([](mlir::Operation *op) { op->removeDiscardableAttr(tag); });
  }

private:
  static constexpr llvm::StringLiteral tag = "tn.node";
  mlir::func::FuncOp function;
};

} // namespace

void addCommonPasses(mlir::OpPassManager &passes, int level) {
  if (level == 0)
    return;
  passes.addPass(transforms::createSimplify());
  passes.addPass(transforms::createFoldConstants());
  passes.addPass(mlir::createCSEPass());
  passes.addPass(transforms::createFoldBatchNorm());
}

Error runPassList(const Graph &graph, llvm::function_ref<void(mlir::OpPassManager &)> add,
                  AfterPass afterEach) {
  mlir::MLIRContext *context = graph.module().getContext();
  mlir::PassManager manager(context, mlir::func::FuncOp::getOperationName());
  add(manager);
  FinishedPass last;
  manager.addInstrumentation(std::make_unique<PassWatcher>(last, afterEach));
  const mlir::ScopedDiagnosticHandler handler(context, [&](mlir::Diagnostic &diagnostic) {
    if (last.failure)
      return;
    last.failure = diagnostic.str();
    last.nodes = tn::sourceNodes(diagnostic.getLocation());
  });
  if (mlir::failed(manager.run(graph.function())))
    return internalFault("{}: the pass {} failed: {}", graph.name(), last.name, last.failure.value_or(""));
  return Error::success();
}

Error runPassesOnWhole(Graph &graph, const CompileOptions &options, AfterPass afterEach) {
  const std::unique_ptr<Target> target = TENON_TRY(createTarget(options));
  std::optional<NodesKeptApart> apart;
  if (isOffloading(options) && graph.approximation() && !graph.approximation()->table.entries.empty())
    apart.emplace(graph.function());
  auto add = [&](mlir::OpPassManager &passes) {
    addCommonPasses(passes, options.optimisationLevel);
    target->addPasses(passes);
  };
  return runPassList(graph, add, afterEach);
}

Error writeIr(const Graph &graph, const std::string &path) {
  std::string text = irHeading.line();
  llvm::raw_string_ostream stream(text);
  graph.module().print(stream, mlir::OpPrintingFlags().enableDebugInfo());
  return writeFile(path, text);
}

} // namespace tenon
