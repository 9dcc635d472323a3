find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
# Debian's CMake package for libzip insists on its command-line tools.
find_library(ZIP_LIBRARY zip REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonData HOT
  SOURCES ${sources}
  LINK TenonArtefact TenonIO JPEG::JPEG PNG::PNG ZLIB::ZLIB ${ZIP_LIBRARY}
  PRECOMPILE <algorithm> <map> <fmt/ranges.h> <llvm/ADT/StringExtras.h> <llvm/Support/Error.h>)
# So that resizing gives the same pixels on every processor.
target_compile_options(TenonData PRIVATE -ffp-contract=off)
