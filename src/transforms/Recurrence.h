// Recognises the loop of a recurrent layer, whatever its cell's formulas.
#pragma once

#include "transforms/Outline.h"

namespace tenon::transforms {

/// The loop carries and stacks only float32 values of one shape, [batch, hidden]. It multiplies one of them
/// by constant weights, which gives [batch, gates * hidden]. Column `j` of each value that it yields needs
/// only column `j` of each gate.
struct Recurrence {
  tn::LoopOp loop;
  tn::MatMulOp matmul;
  /// Which carried value is multiplied.
  int64_t state;
  Dim batch;
  int64_t hidden, gates;
};

std::optional<Recurrence> matchRecurrence(tn::LoopOp loop);

/// The recurrence in a kernel that `tn-fuse-recurrence` made. Its loop first stacks each carried value. Its
/// result joins, along axis 0, each carried value's initial value and stack, and then the other stacks.
std::optional<Recurrence> recurrenceIn(tn::FusedOp kernel);

} // namespace tenon::transforms
