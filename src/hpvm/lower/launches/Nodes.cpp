#include "hpvm/lower/launches/Nodes.h"

#include "hpvm/lower/Barriers.h"
#include "hpvm/lower/Extents.h"
#include "hpvm/lower/LeafSweep.h"
#include "hpvm/lower/Runtime.h"
#include "hpvm/lower/cuda/Offload.h"

#include <llvm/IR/Module.h>

namespace tenon::hpvm {

using namespace llvm;

namespace {

bool isComputed(const Output &output) { return !output.input && !output.constant; }

/// A dimension of one instance needs no loop.
bool isSwept(Value *extent) { return !isa<ConstantInt>(extent) || !cast<ConstantInt>(extent)->isOne(); }

bool hasGridBelow(const Node &node) {
  return any_of(node.children,
                [](const auto &child) { return !child->extents.empty() || hasGridBelow(*child); });
}

Values selectComputed(const Node &node, ValueSpan outputs) {
  Values computed;
  for (auto [output, value] : zip_equal(node.outputs, outputs))
    if (isComputed(output))
      computed.push_back(value);
  return computed;
}

Value *emitElement(Builder &builder, Type *type, Value *array, const Instance &instance) {
  Value *position = instance.index[2];
  for (unsigned dimension : {1, 0})
    position = builder.CreateNSWAdd(builder.CreateNSWMul(position, instance.extents[dimension]),
                                    instance.index[dimension]);
  return builder.CreateInBoundsGEP(type, array, position);
}

/// Gives every instance the same value.
void emitFill(Builder &builder, Value *array, const Triple &extents, Value *value) {
  Value *count = builder.CreateMul(builder.CreateMul(extents[0], extents[1]), extents[2]);
  emitLoop(builder, builder.getInt64(0), count, 1, value, [&](Value *index) {
    builder.CreateStore(value, builder.CreateInBoundsGEP(value->getType(), array, index));
    return value;
  });
}

} // namespace

Error NodeEmitter::prepare(const Node &root) {
  TENON_CHECK(prepareLeaves(root));
  findOwners(root);
  return Error::success();
}

Error NodeEmitter::prepareLeaves(const Node &node) {
  if (node.leaf && !leaves.contains(node.leaf)) {
    Leaf leaf = TENON_TRY(prepareLeaf(node, simplifier));
    leaves[node.leaf] = std::move(leaf);
  }
  for (const auto &child : node.children)
    TENON_CHECK(prepareLeaves(*child));
  return Error::success();
}

void NodeEmitter::findOwners(const Node &node) {
  if (node.leaf && !leaves.at(node.leaf).allocations.empty()) {
    const Node *owner = findMemoryOwner(node, leaves);
    // No instance of a leaf with barriers ends before the others.
    owningNodes.insert(owners[&node] = owner == &node && node.hasBarrier ? node.parent : owner);
  }
  for (const auto &child : node.children)
    findOwners(*child);
}

bool NodeEmitter::needsScope(const Node &node) const {
  return owningNodes.contains(&node) ||
         any_of(node.children, [](const auto &child) { return child->hasPortsForEach; });
}

void NodeEmitter::finish() {
  for (Leaf &leaf : make_second_range(leaves))
    if (leaf.function->use_empty())
      leaf.function->eraseFromParent();
}

Finished NodeEmitter::emitChild(Builder &builder, const Node &child, ValueSpan parentInputs, ValueSpan bound,
                                ArrayRef<Finished> siblings, const Frame &frame) {
  if (!frame.isOnHost)
    for (const Extent &extent : child.extents)
      for (unsigned port : extent.ports)
        Offload::emitRefresh(builder, parentInputs[port]);
  Value *count = builder.getInt64(1);
  Level level{&child, {}, emitExtents(builder, child, parentInputs, count)};
  for (auto [source, binding] : zip_equal(child.inputs, bound)) {
    Port port = source.child ? siblings[*source.child].outputs[source.port] : Port{binding};
    level.inputs.push_back({port.value, source.isOneToOne ? port.each : nullptr});
    if (!source.unprovedAt.empty())
      emitGridComparison(builder, source.unprovedAt, child.parent->children[*source.child]->name,
                         siblings[*source.child].extents, child.name, level.extents);
  }
  for (const Output &output : child.outputs) {
    uint64_t bytes = moduleOf(builder).getDataLayout().getTypeAllocSize(output.type);
    Value *scope = frame.instances.back().scope;
    level.kept.push_back(output.isKeptForEach ? emitAllocate(builder, scope, count, bytes, child.place)
                                              : nullptr);
  }

  Values computed =
      frame.isOnHost ? emitOnCpu(builder, level, frame) : emitOnAnyDevice(builder, level, frame);
  ValueSpan rest = computed;
  Finished finished{level.extents};
  for (auto [output, kept] : zip_equal(child.outputs, level.kept)) {
    if (output.input)
      finished.outputs.push_back(level.inputs[*output.input]);
    else
      finished.outputs.push_back({output.constant ? output.constant : rest.consume_front(), kept});
  }
  return finished;
}

Values NodeEmitter::emitOnAnyDevice(Builder &builder, const Level &level, const Frame &frame) {
  const Node &node = *level.node;
  const Offload &offload = *options.offload;
  auto operation = mlir::cast<NodeOp>(node.operation);
  if (offload.contains(operation))
    return emitOnCpu(builder, level, frame);

  Values inputs;
  for (Port port : level.inputs)
    inputs.push_back(port.value);
  auto runOnHost = [&] {
    Frame inner = frame;
    inner.isOnHost = true;
    Value *token = offload.emitBeginHostAccess(builder, operation, inputs);
    Values outputs = emitOnCpu(builder, level, inner);
    Offload::emitEndHostAccess(builder, token);
    return outputs;
  };
  if (!offload.takes(operation))
    return runOnHost();
  SmallVector<Offload::Position> ancestors;
  for (const Instance &instance : reverse(frame.instances))
    ancestors.push_back({instance.index, instance.extents});
  Offload::Run run = offload.emitRun(builder, operation, inputs,
                                     ValueSpan(level.extents).take_front(node.extents.size()), ancestors);
  auto takeOutputs = [&] {
    for (auto [value, kept] : zip_equal(run.outputs, level.kept))
      if (kept)
        emitFill(builder, kept, level.extents, value);
    return selectComputed(node, run.outputs);
  };
  return emitIf(builder, run.ran, takeOutputs, runOnHost);
}

/// A node that only holds one child adds nothing between the two grids, so one sweep serves both.
SmallVector<NodeEmitter::Level> NodeEmitter::collapse(Builder &builder, const Level &outermost,
                                                      const Frame &frame) const {
  SmallVector<Level> nest{outermost};
  if (!frame.isOnHost || outermost.node->hasPortsForEach)
    return nest;
  const Triple &extents = outermost.extents;
  Value *count = builder.CreateMul(builder.CreateMul(extents[0], extents[1]), extents[2]);
  for (const Node *node = outermost.node; node->children.size() == 1 && !needsScope(*node);) {
    node = node->children[0].get();
    if (node->hasBarrier)
      break;
    Values parentInputs;
    for (Port port : nest.back().inputs)
      parentInputs.push_back(port.value);
    Level level{node, {}, emitExtents(builder, *node, parentInputs, count), Values(node->outputs.size())};
    for (const Source &source : node->inputs)
      level.inputs.push_back({parentInputs[source.port]});
    nest.push_back(std::move(level));
  }
  return nest;
}

Values NodeEmitter::emitOnCpu(Builder &builder, const Level &level, const Frame &frame) {
  SmallVector<Level> nest = collapse(builder, level, frame);
  const Node &innermost = *nest.back().node;
  // Instances that launch kernels take turns.
  Grid grid{{}, frame.isOnHost ? frame.mayShare : builder.getFalse(), frame.isReplicated};
  for (const Level &nested : reverse(nest))
    for (auto [dimension, extent] : enumerate(nested.extents))
      if (isSwept(extent))
        grid.axes.push_back({extent, unsigned(dimension)});
  if (grid.axes.empty() && !innermost.hasBarrier)
    return emitFields(builder, emitInstance(builder, nest, {}, frame));
  if (grid.axes.empty())
    grid.axes.push_back({builder.getInt64(1)});

  if (!innermost.leaf) {
    SmallVector<Type *> results;
    for (const Output &output : make_filter_range(level.node->outputs, isComputed))
      results.push_back(output.type);
    auto emitNested = [&](Builder &inner, ValueSpan indices, Value *mayShare) {
      return emitInstance(
          inner, nest, indices,
          {frame.instances, frame.isOnHost ? mayShare : frame.mayShare, true, frame.isOnHost});
    };
    Closure row = outlinePlainRow(functionOf(builder), innermost.name + ".row", grid.axes.size(),
                                  StructType::get(builder.getContext(), results), emitNested);
    return emitFields(builder,
                      emitSweep(builder, grid, {.row = row, .hasInnerGrid = hasGridBelow(innermost)}));
  }

  Function &leaf = *leaves.at(innermost.leaf).function;
  Closure instance =
      outline(leaf, innermost.leaf->getName() + ".instance",
              SmallVector<Type *>(grid.axes.size(), builder.getInt64Ty()),
              [&](Builder &inner, ValueSpan indices) { return emitInstance(inner, nest, indices, frame); });
  if (!innermost.hasBarrier)
    return emitFields(
        builder, emitLeafSweep(builder, grid, instance, leaf, options.optimises ? &simplifier : nullptr));
  inlineInto(*instance.function, leaf);
  return emitFields(builder,
                    emitLeafWithBarriers(builder, innermost, grid, instance, simplifier, options.optimises));
}

Value *NodeEmitter::emitInstance(Builder &builder, ArrayRef<Level> nest, ValueSpan indices, Frame frame) {
  for (const Level &level : nest) {
    Instance instance{.extents = level.extents};
    for (unsigned dimension : {2, 1, 0})
      instance.index[dimension] =
          isSwept(level.extents[dimension]) ? indices.consume_back() : builder.getInt64(0);
    frame.instances.push_back(instance);
  }
  const Level &innermost = nest.back();
  Instance &instance = frame.instances.back();
  Values inputs;
  for (auto [port, type] : zip_equal(innermost.inputs, innermost.node->inputTypes))
    inputs.push_back(port.each ? builder.CreateLoad(type, emitElement(builder, type, port.each, instance))
                               : port.value);

  if (needsScope(*innermost.node))
    instance.scope = emitScope(builder);
  Values outputs = emitBody(builder, *innermost.node, inputs, frame);
  if (instance.scope)
    emitRelease(builder, instance.scope);

  for (auto [output, kept] : zip_equal(outputs, innermost.kept))
    if (kept)
      builder.CreateStore(output, emitElement(builder, output->getType(), kept, instance));
  for (const Level &level : reverse(nest.drop_back())) {
    Values bound;
    for (const Output &output : level.node->outputs)
      bound.push_back(outputs[output.source.port]);
    outputs = std::move(bound);
  }
  return emitStruct(builder, selectComputed(*nest.front().node, outputs));
}

Values NodeEmitter::emitBody(Builder &builder, const Node &node, ValueSpan inputs, const Frame &frame) {
  if (node.leaf) {
    Value *scope = nullptr;
    const Node *ancestor = &node;
    for (const Instance &instance : reverse(frame.instances)) {
      if (ancestor == owners.lookup(&node))
        scope = instance.scope;
      ancestor = ancestor->parent;
    }
    return emitFields(builder, leaves.at(node.leaf).call(builder, inputs, scope, frame.instances));
  }
  std::vector<Finished> finished;
  for (const auto &child : node.children) {
    Values bound;
    for (const Source &source : child->inputs)
      bound.push_back(source.child ? nullptr : inputs[source.port]);
    finished.push_back(emitChild(builder, *child, inputs, bound, finished, frame));
  }
  Values outputs;
  for (const Output &output : node.outputs)
    outputs.push_back(finished[*output.source.child].outputs[output.source.port].value);
  return outputs;
}

} // namespace tenon::hpvm
