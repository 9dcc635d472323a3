find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
list(REMOVE_ITEM sources ${fuzz_sources})
tenon_library(TenonVerify SOURCES ${sources} LINK TenonArtefact TenonCompare TenonDraft TenonDriver TenonIO TenonJar TenonReport rapidcheck)
target_precompile_headers(TenonVerify REUSE_FROM TenonDriver)
target_compile_options(TenonVerify PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
tenon_library(TenonFuzz SOURCES ${fuzz_sources} LINK TenonVerify PRECOMPILE <verify/fuzz/Layers.h>)
