file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonReference HOT
  SOURCES ${sources}
  LINK TenonIR
  PRECOMPILE <ir/Model.h>)
# Integer arithmetic in tn wraps, and fused multiply-adds would make results differ between machines.
target_compile_options(TenonReference PRIVATE -fwrapv -ffp-contract=off)
