tenon_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Tenon)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonTransforms
  SOURCES ${generated} ${sources}
  LINK TenonIR TenonReference
  PRECOMPILE <transforms/Rewriting.h> <mlir/Pass/Pass.h>)
