// What a name in a graph stands for: a tensor, a sequence of tensors, or an optional of either.
//
// The dialect has only tensors, so an operand is a few of them. To pass through a branch or round a loop,
// the operands that meet there are first brought to one `Form`.
#pragma once

#include "import/onnx/Sequence.h"

namespace tenon::onnx {

struct Operand {
  // NOLINTBEGIN(google-explicit-constructor)
  Operand(Value tensor = {}) : tensor(tensor) {}
  Operand(Sequence sequence) : sequence(std::move(sequence)) {}
  // NOLINTEND(google-explicit-constructor)

  /// False for an input that is left out.
  explicit operator bool() const { return tensor || sequence; }
  bool isTensor() const { return tensor && !present; }
  ElementType type() const { return sequence ? sequence->type : tn::elementTypeOf(tensor); }
  std::string describe() const;

  Value tensor;
  std::optional<Sequence> sequence;
  /// A scalar bool, which makes this an optional. Where it is false, the rest means nothing.
  Value present;
};

using Operands = std::vector<Operand>;

/// What an optional holds, in the runs in which it holds something. Other operands stay.
Expected<Operand> unwrapOptional(Emitter &emit, Operand operand);

/// Which tensors make up an operand.
struct Form {
  bool isOptional = false, isSequence = false, isPacked = false;
  /// An optional that is known to hold nothing, and so suits any other.
  bool isAbsent = false;
  ElementType type = ElementType::Float32;
  /// Of the tensor, or of each item of a sequence that is not packed.
  Extents ranks;
  /// Of a sequence's items.
  CommonExtents extents;

  bool operator==(const Form &) const = default;
};

using Forms = std::vector<Form>;

Forms formsOf(llvm::ArrayRef<Operand> operands);
/// Forms that can hold both; nothing if two differ in kind, element type or a tensor's rank.
std::optional<Forms> commonForms(llvm::ArrayRef<Form> a, llvm::ArrayRef<Form> b);

/// The tensors of operands, under forms that can hold them.
Expected<Emitter::Values> flatten(Emitter &emit, llvm::ArrayRef<Operand> operands,
                                  llvm::ArrayRef<Form> forms);
/// The inverse. Tensors beyond those that the forms take become operands of their own.
Operands unflatten(Emitter &emit, llvm::ArrayRef<Value> tensors, llvm::ArrayRef<Form> forms);

/// `Emitter::loop` for operands. Those that `body` gives after the carried ones must be tensors.
Expected<Operands> loopOver(Emitter &emit, const Dim &trips, bool conditional, const Operands &initial,
                            llvm::function_ref<Expected<Operands>(Value iteration, Operands carried)> body);

} // namespace tenon::onnx
