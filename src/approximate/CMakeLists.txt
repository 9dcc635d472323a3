file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonApproximate
  SOURCES ${sources}
  LINK TenonTransforms
  PRECOMPILE <fmt/ranges.h> <mlir/Dialect/Func/IR/FuncOps.h> <ir/Builder.h>)
