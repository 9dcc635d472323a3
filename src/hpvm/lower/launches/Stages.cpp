#include "hpvm/lower/launches/Stages.h"

#include "hpvm/lower/Runtime.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Module.h>

namespace tenon::hpvm {

using namespace llvm;

namespace {

/// The parameters of a stage's function.
enum Parameter : unsigned { Launched, Pushed, Handed, Outputs, Scope, ParameterCount };

/// The offsets in a packed struct.
struct Packing {
  SmallVector<uint64_t> offsets;
  uint64_t bytes = 0;

  uint64_t add(Type *type, const DataLayout &layout) {
    offsets.push_back(bytes);
    bytes += layout.getTypeAllocSize(type);
    return offsets.back();
  }
};

Value *loadPacked(Builder &builder, Type *type, Parameter base, uint64_t offset) {
  Value *address = builder.CreatePtrAdd(functionOf(builder).getArg(base), builder.getInt64(offset));
  return builder.CreateAlignedLoad(type, address, Align(1));
}

void storePacked(Builder &builder, Value *value, Parameter base, uint64_t offset) {
  Value *address = builder.CreatePtrAdd(functionOf(builder).getArg(base), builder.getInt64(offset));
  builder.CreateAlignedStore(value, address, Align(1));
}

class GraphEmitter {
public:
  GraphEmitter(const Launch &launch, NodeEmitter &emitter, bool hasDevice)
      : root(*launch.root), streams(launch.streams), hasDevice(hasDevice), emitter(emitter),
        host(*launch.calls.front()->getFunction()), builder(host.getContext()) {
    for (Type *type : root.inputTypes)
      arguments.add(type, host.getDataLayout());
    for (const Output &output : root.outputs)
      outputs.add(output.type, host.getDataLayout());
  }

  Constant *emit() {
    SmallVector<Constant *> stages;
    if (!streams || root.children.empty())
      stages.push_back(emitStage(root.name, root.children.size()));
    while (finished.size() < root.children.size())
      stages.push_back(emitStage(root.children[finished.size()]->name, finished.size() + 1));
    Constant *table = ConstantArray::get(ArrayType::get(stages[0]->getType(), stages.size()), stages);
    SmallVector<Constant *> fields{emitText(builder, root.name), addGlobal(table, "stages")};
    for (uint64_t number : {uint64_t(stages.size()), arguments.bytes, handed.bytes, outputs.bytes,
                            uint64_t(streams), uint64_t(readsLaunchArguments)})
      fields.push_back(builder.getInt64(number));
    return addGlobal(ConstantStruct::getAnon(fields), "graph");
  }

private:
  Constant *addGlobal(Constant *value, StringRef kind) {
    return new GlobalVariable(*host.getParent(), value->getType(), true, GlobalValue::PrivateLinkage, value,
                              root.name + "." + kind);
  }

  /// Whether a stream's root has bindings of this input, and none streams.
  bool isTakenAtLaunch(unsigned port) const {
    bool isBound = false;
    for (const auto &child : root.children) {
      for (const Source &source : child->inputs) {
        if (source.child || source.port != port)
          continue;
        if (source.streams)
          return false;
        isBound = true;
      }
    }
    return streams && isBound;
  }

  Value *loadArgument(unsigned port, bool fromLaunch) {
    readsLaunchArguments |= fromLaunch;
    return loadPacked(builder, root.inputTypes[port], fromLaunch ? Launched : Pushed,
                      arguments.offsets[port]);
  }

  void emitChild(const Node &child, const Frame &frame) {
    Values rootInputs(root.inputTypes.size());
    for (const Extent &extent : child.extents)
      for (unsigned port : extent.ports)
        rootInputs[port] = loadArgument(port, isTakenAtLaunch(port));
    Values bound(child.inputs.size());
    for (auto [value, source] : zip_equal(bound, child.inputs))
      if (!source.child)
        value = loadArgument(source.port, streams && !source.streams);
    finished.push_back(emitter.emitChild(builder, child, rootInputs, bound, finished, frame));
    for (auto [output, offset] : zip_equal(root.outputs, outputs.offsets))
      if (output.source.child == finished.size() - 1)
        storePacked(builder, finished.back().outputs[output.source.port].value, Outputs, offset);
  }

  /// Runs the children from the first that has no code yet, up to `end`.
  Constant *emitStage(const std::string &name, size_t end) {
    Function *stage = declareLike(host, name + ".stage", builder.getVoidTy(),
                                  SmallVector<Type *>(ParameterCount, builder.getPtrTy()));
    beginFunction(builder, *stage, host);
    Instance instance{.scope = stage->getArg(Scope)};
    instance.index.fill(builder.getInt64(0));
    instance.extents.fill(builder.getInt64(1));
    SmallVector<uint64_t> predecessors;
    while (finished.size() < end) {
      const Node &child = *root.children[finished.size()];
      emitChild(child, {{instance}, builder.getTrue(), false, !hasDevice});
      for (const Source &source : child.inputs)
        if (streams && source.child && !is_contained(predecessors, *source.child))
          predecessors.push_back(*source.child);
    }
    ends[stage] = builder.CreateRetVoid();
    receiveValues(*stage);
    return ConstantStruct::getAnon(
        {stage, addGlobal(ConstantDataArray::get(host.getContext(), predecessors), "predecessors"),
         builder.getInt64(predecessors.size())});
  }

  /// What a stage uses of earlier ones travels with the item.
  void receiveValues(Function &stage) {
    IRBuilder<> receiver(&stage.front(), stage.front().begin());
    for (Value *value : foreignValues(stage)) {
      auto [entry, isNew] = handedOffsets.try_emplace(value);
      if (isNew) {
        entry->second = handed.add(value->getType(), host.getDataLayout());
        IRBuilder<> sender(ends.at(cast<Instruction>(value)->getFunction()));
        storePacked(sender, value, Handed, entry->second);
      }
      replaceUsesIn(stage, value, loadPacked(receiver, value->getType(), Handed, entry->second));
    }
  }

  const Node &root;
  bool streams, hasDevice, readsLaunchArguments = false;
  NodeEmitter &emitter;
  Function &host;
  IRBuilder<> builder;
  Packing arguments, handed, outputs;
  std::vector<Finished> finished;
  DenseMap<Function *, Instruction *> ends;
  DenseMap<Value *, uint64_t> handedOffsets;
};

} // namespace

Constant *emitGraph(const Launch &launch, NodeEmitter &emitter, bool hasDevice) {
  return GraphEmitter(launch, emitter, hasDevice).emit();
}

} // namespace tenon::hpvm
