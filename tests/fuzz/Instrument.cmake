# With TENON_FUZZ_PARSERS, the code that reads files is built for libFuzzer. The rest keeps its flags, so that ccache
# has it from the ordinary build.

# Assertions catch an index that is out of range but inside an allocation, such as a SmallVector's own storage.
# The system's LLVM has no type information for the two checks that are left out.
set(instrumented
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all
  -fsanitize-address-use-after-return=never -gline-tables-only -UNDEBUG -D_GLIBCXX_ASSERTIONS)

# Other libraries reuse TenonIR's precompiled header, so its flags stay. These objects take its place when linking.
file(GLOB dialect ${PROJECT_SOURCE_DIR}/src/ir/*.cpp)
tenon_library(TenonCheckedIR SOURCES ${dialect} LINK TenonIR PRECOMPILE <ir/Dialect.h> <mlir/Dialect/Func/IR/FuncOps.h>)
add_dependencies(TenonCheckedIR TenonIR)

foreach(library Runtime Support Artefact IO Data NvdlaFormat NvdlaSimulator CudaFormat CheckedIR Reference Onnx Keras)
  target_compile_options(Tenon${library} PRIVATE ${instrumented})
  list(APPEND objects $<TARGET_OBJECTS:Tenon${library}>)
endforeach()
# These work on MLIR's and JSON's objects, where checking each pointer doubles the code. AddressSanitizer still sees
# a bad one.
foreach(library CheckedIR Reference Onnx Keras)
  target_compile_options(Tenon${library} PRIVATE -fno-sanitize=alignment,null,object-size,pointer-overflow)
endforeach()

# Loadables that NVIDIA wrote are misaligned too, so that file is compiled to allow it.
set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/nvdla/format/Container.cpp TARGET_DIRECTORY TenonNvdlaFormat
  APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=alignment)

# Only these files of a library whose main job is not reading.
function(instrument_sources library folder)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/${folder}/)
  set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${library} APPEND PROPERTY COMPILE_OPTIONS ${instrumented})
  set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${library} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
endfunction()

instrument_sources(TenonApproximate approximate Calibration.cpp HpvmTuning.cpp JsonTables.cpp Knobs.cpp LineTables.cpp Tuning.cpp)
instrument_sources(TenonAccuracy accuracy tune/Journal.cpp)
instrument_sources(TenonDriver driver Assembly.cpp Loadable.cpp Replay.cpp)
instrument_sources(TenonProfile profile StepRecords.cpp)
instrument_sources(TenonTesting testing references/Recorded.cpp Tensor.cpp)
instrument_sources(TenonVerify verify suites/KnownFailures.cpp)

# The objects come first, so that the linker keeps the instrumented copy of each inline function.
add_executable(fuzz-parser ${objects})
target_link_libraries(fuzz-parser PRIVATE TenonFuzzMain)
target_link_options(fuzz-parser PRIVATE -fsanitize=fuzzer,address,undefined LINKER:--wrap=mmap,--wrap=munmap)
