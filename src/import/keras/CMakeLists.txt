file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonKeras
  SOURCES ${sources}
  LINK TenonData TenonDraft TenonHdf5 nlohmann_json::nlohmann_json
  PRECOMPILE <map> <set> <variant> <fmt/ranges.h> <llvm/ADT/StringExtras.h> <llvm/Support/Error.h> <nlohmann/json.hpp>)
