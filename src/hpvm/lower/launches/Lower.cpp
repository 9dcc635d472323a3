#include "hpvm/lower/launches/Lower.h"

#include "hpvm/ir/Calls.h"
#include "hpvm/lower/Builtins.h"
#include "hpvm/lower/Runtime.h"
#include "hpvm/lower/launches/Stages.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace tenon::hpvm {

using namespace llvm;

namespace {

/// Whether the next call in a straight line is a wait, so that nothing between the two can take long.
bool isWaitedForAtOnce(CallInst &launch) {
  for (Instruction *next = launch.getNextNode(); next; next = next->getNextNode())
    if (auto *call = dyn_cast<CallBase>(next); call && !isa<LifetimeIntrinsic>(call))
      return call->getCalledOperand()->getName() == "tenon_hpvm_wait";
  return false;
}

void replaceLaunch(CallInst &launch, Constant *graph) {
  IRBuilder<> builder(&launch);
  replaceCall(launch, callRuntime(builder, "launch", launch.getType(),
                                  {graph, launch.getArgOperand(2), builder.getInt1(isWaitedForAtOnce(launch)),
                                   emitText(builder, placeOf(launch))}));
}

} // namespace

Error lowerLaunches(Module &code, ArrayRef<Launch> launches, const LoweringOptions &options) {
  lowerBuiltins(code);
  NodeEmitter emitter(code, options);
  for (const Launch &launch : launches)
    TENON_CHECK(emitter.prepare(*launch.root));
  for (const Launch &launch : launches) {
    Constant *graph = emitGraph(launch, emitter, options.offload != nullptr);
    for (CallInst *call : launch.calls)
      replaceLaunch(*call, graph);
  }
  emitter.finish();
  for (Function &function : make_early_inc_range(code)) {
    if (!findCall(function.getName()) || !function.isDeclaration())
      continue;
    if (!function.use_empty())
      return internalFault("a call of {} was not lowered", function.getName().str());
    function.eraseFromParent();
  }
  return Error::success();
}

} // namespace tenon::hpvm
