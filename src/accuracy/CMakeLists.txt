file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonAccuracy SOURCES ${sources} LINK TenonData TenonProfile TenonReport TenonVerify)
target_precompile_headers(TenonAccuracy REUSE_FROM TenonDriver)
target_compile_options(TenonAccuracy PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
