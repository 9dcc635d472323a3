// Emits the code that runs a node with all that is under it.
#pragma once

#include "hpvm/lower/Lifetimes.h"
#include "hpvm/lower/Simplifier.h"
#include "hpvm/lower/Sweep.h"
#include "hpvm/lower/launches/Lower.h"

namespace tenon::hpvm {

/// The value at a port.
struct Port {
  /// That of the last instance, if they differ.
  llvm::Value *value = nullptr;
  /// Null, or an array with each instance's value, x fastest.
  llvm::Value *each = nullptr;
};

/// A child that has run, as its siblings see it.
struct Finished {
  Triple extents;
  llvm::SmallVector<Port> outputs;
};

/// Where in the tree of instances some code runs.
struct Frame {
  /// From the root down.
  llvm::SmallVector<Instance> instances;
  llvm::Value *mayShare;
  bool isReplicated = false;
  /// Whether all from here down runs on the CPU, with its memory there.
  bool isOnHost = false;
};

class NodeEmitter {
public:
  NodeEmitter(llvm::Module &code, const LoweringOptions &options) : simplifier(code), options(options) {}

  /// Call it for every root before anything is emitted.
  Error prepare(const Node &root);

  /// Runs all instances of a child of the frame's last node. `parentInputs` are for its extents, and `bound`
  /// has the value of each of its inputs that is a binding.
  Finished emitChild(Builder &builder, const Node &child, ValueSpan parentInputs, ValueSpan bound,
                     llvm::ArrayRef<Finished> siblings, const Frame &frame);

  /// Erases the leaves that have been inlined everywhere.
  void finish();

private:
  /// A node about to run.
  struct Level {
    const Node *node;
    llvm::SmallVector<Port> inputs;
    Triple extents;
    /// For each output, null or the array for every instance's value.
    Values kept;
  };

  Error prepareLeaves(const Node &node);
  void findOwners(const Node &node);
  bool needsScope(const Node &node) const;

  /// These give the values of the outputs that are not simply passed on.
  Values emitOnAnyDevice(Builder &builder, const Level &level, const Frame &frame);
  Values emitOnCpu(Builder &builder, const Level &level, const Frame &frame);
  /// Gives those as a struct, for one instance of each of the nested nodes.
  llvm::Value *emitInstance(Builder &builder, llvm::ArrayRef<Level> nest, ValueSpan indices, Frame frame);

  llvm::SmallVector<Level> collapse(Builder &builder, const Level &outermost, const Frame &frame) const;
  Values emitBody(Builder &builder, const Node &node, ValueSpan inputs, const Frame &frame);

  Simplifier simplifier;
  LoweringOptions options;
  Leaves leaves;
  /// For each leaf that allocates, the node whose instance owns the memory, or null.
  llvm::DenseMap<const Node *, const Node *> owners;
  llvm::DenseSet<const Node *> owningNodes;
};

} // namespace tenon::hpvm
