# Only recognise/ and the target itself see MLIR.
file(GLOB planning CONFIGURE_DEPENDS layers/*.cpp plan/*.cpp emit/*.cpp)
tenon_library(TenonNvdlaLayers HOT
  SOURCES ${planning}
  LINK TenonNvdlaFormat
  PRECOMPILE <algorithm> <cmath> <functional> <map> <variant> <vector> <fmt/format.h>)

file(GLOB sources CONFIGURE_DEPENDS *.cpp recognise/*.cpp)
tenon_library(TenonNvdla
  SOURCES ${sources}
  LINK TenonNvdlaLayers TenonTarget TenonTransforms
  PRECOMPILE <ir/Model.h>)
