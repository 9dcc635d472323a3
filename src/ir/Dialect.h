// The tn dialect. The .td files beside this one say what each operation means.
#pragma once

#include "support/Dim.h"
#include "support/Error.h"
#include "support/Tensor.h"

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

namespace tenon::tn {

/// The largest value that `tn.bind` gives a symbol.
inline constexpr int64_t maxBoundValue = int64_t{1} << 48;

bool isWellFormed(mlir::Type type);
mlir::LogicalResult verifyResultType(mlir::Operation *op);

template <typename Op>
struct Elementwise : mlir::OpTrait::TraitBase<Op, Elementwise> {};

template <typename Op>
struct Movement : mlir::OpTrait::TraitBase<Op, Movement> {};

} // namespace tenon::tn

#include <ir/Dialect.h.inc>
#include <ir/Enums.h.inc>
#include <ir/Interfaces.h.inc>

#define GET_ATTRDEF_CLASSES
#include <ir/Attributes.h.inc>

#define GET_OP_CLASSES
#include <ir/Ops.h.inc>
