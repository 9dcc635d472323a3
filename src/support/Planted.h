// Faults that the tests plant, to show that `tenon verify` catches and traces them.
//
// They exist only in the test program `tenon-planted`, where TENON_FAULT=NAME switches one on, and
// TENON_FAULT=NAME@NODE confines it to one source node. tests/planted lists the files that have sites.
#pragma once

namespace mlir {
class Operation;
}

namespace tenon {

#ifdef TENON_PLANT_FAULTS
/// `op` is what the site is working on, if it knows.
bool planted(const char *fault, mlir::Operation *op = nullptr);
/// Whether the fault is confined to a source node of `op`.
bool isAimedAt(mlir::Operation *op);
#else
constexpr bool planted(const char *fault, mlir::Operation *op = nullptr) { return false; }
constexpr bool isAimedAt(mlir::Operation *op) { return false; }
#endif

} // namespace tenon
