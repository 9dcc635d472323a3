find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonVerify SOURCES ${sources} LINK TenonArtefact TenonCompare TenonDraft TenonDriver TenonIO rapidcheck)
target_precompile_headers(TenonVerify REUSE_FROM TenonDriver)
target_compile_options(TenonVerify PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
