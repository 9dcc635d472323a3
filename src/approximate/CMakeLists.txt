file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonApproximate
  SOURCES ${sources}
  LINK TenonTransforms
  PRECOMPILE <fmt/ranges.h> <mlir/Dialect/Func/IR/FuncOps.h> <ir/Builder.h>)
# Their loops run over whole tensors.
set_source_files_properties(Histogram.cpp Int8.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
