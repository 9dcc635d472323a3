file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonExport SOURCES ${sources} LINK TenonDraft TenonIR)
target_precompile_headers(TenonExport REUSE_FROM TenonIR)
target_compile_options(TenonExport PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
