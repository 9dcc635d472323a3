add_executable(numerical-tests
  Bf16Test.cpp IntegerTest.cpp WinogradTest.cpp Layers.cpp Platform.cpp Property.cpp Trial.cpp
  AssemblyTest.cpp CastTest.cpp ChainTest.cpp ControlFlowTest.cpp ConvolutionTest.cpp GpuMapTest.cpp MatMulTest.cpp MathTest.cpp NetworkTest.cpp
  PoolingTest.cpp ReductionTest.cpp SensitivityTest.cpp SequenceTest.cpp)
target_link_libraries(numerical-tests PRIVATE TenonGuards TenonDriver TenonVerify GTest::gmock GTest::gtest_main)
target_precompile_headers(numerical-tests PRIVATE <ir/Builder.h> <ir/Model.h> <gtest/gtest.h>)
target_compile_options(numerical-tests PRIVATE -O0 "SHELL:-Xclang -fno-pch-timestamp")
set_target_properties(numerical-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# On other processors, NEON code runs under qemu-user, in the C example built for AArch64.
find_program(QEMU_AARCH64 qemu-aarch64)
find_program(AARCH64_CC aarch64-linux-gnu-gcc)
set(AARCH64_ROOT /usr/aarch64-linux-gnu CACHE PATH "Where the AArch64 C library is")
set(runner "")
if(QEMU_AARCH64 AND AARCH64_CC AND EXISTS ${AARCH64_ROOT}/include/stdio.h)
  set(runner ${CMAKE_CURRENT_BINARY_DIR}/run_model-aarch64)
  get_target_property(sources TenonRuntime SOURCES)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/runtime/)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/examples/run_model.c ${guard_sources})
  file(GLOB headers ${PROJECT_SOURCE_DIR}/src/runtime/*.h ../guards/*.h ${PROJECT_SOURCE_DIR}/include/tenon/runtime.h)
  add_custom_command(OUTPUT ${runner}
    COMMAND ${AARCH64_CC} -std=gnu11 -O1 -I ${PROJECT_SOURCE_DIR}/src -I ${PROJECT_SOURCE_DIR}/include
      ${sources} -Wl,--wrap=tenon_cpu_executor -pthread -ldl -o ${runner}
    DEPENDS ${sources} ${headers})
  add_custom_target(aarch64-runner DEPENDS ${runner})
  add_dependencies(numerical-tests aarch64-runner)
endif()
target_compile_definitions(numerical-tests PRIVATE
  TENON_QEMU="${QEMU_AARCH64}" TENON_AARCH64_ROOT="${AARCH64_ROOT}" TENON_AARCH64_RUNNER="${runner}")
