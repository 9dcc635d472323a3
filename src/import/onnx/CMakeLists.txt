file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonOnnx
  SOURCES ${sources}
  LINK TenonIO TenonIR TenonReference
  PRECOMPILE <ir/Builder.h> <ir/Model.h>)
