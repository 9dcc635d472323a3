file(GLOB_RECURSE sources CONFIGURE_DEPENDS tenon/*.cpp)
add_executable(tenon ${sources})
target_link_libraries(tenon PRIVATE TenonAccuracy TenonDriver TenonFuzz TenonProfile TenonReport TenonVerify CLI11::CLI11)
target_precompile_headers(tenon PRIVATE <fmt/ranges.h> <llvm/Support/Error.h> <nlohmann/json.hpp>)
target_compile_options(tenon PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
set_source_files_properties(tenon/Arguments.cpp tenon/CcFlags.cpp tenon/CommandLine.cpp tenon/NvdlaFlags.cpp
  tenon/SharedFlags.cpp tenon/TuneFlags.cpp tenon/usage/UsageCommands.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_executable(tenon-opt tenon-opt.cpp)
target_link_libraries(tenon-opt PRIVATE TenonHpvmImport TenonHpvmTensors TenonHpvmTransforms TenonTransforms)

add_dependencies(tenon tenon_cuda tenon_emulator)

add_executable(tenon-bundle tenon-bundle/Main.cpp tenon-bundle/SeededWeights.cpp)
target_link_libraries(tenon-bundle PRIVATE TenonVerify)
set_source_files_properties(tenon-bundle/SeededWeights.cpp PROPERTIES COMPILE_OPTIONS -O2)
