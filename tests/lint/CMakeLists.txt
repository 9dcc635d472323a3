# `make lint` builds it, after installing clang's headers.
add_library(tidy_scope MODULE EXCLUDE_FROM_ALL TidyScope.cpp)
target_include_directories(tidy_scope SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(tidy_scope PRIVATE -O0 -fno-rtti)
