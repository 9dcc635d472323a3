// The graph passes. Each takes tn to tn, so the interpreter can run the result of any of them.
#pragma once

#include "ir/Model.h"

#include <mlir/Pass/Pass.h>

namespace tenon::transforms {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include <transforms/Passes.h.inc>

} // namespace tenon::transforms
