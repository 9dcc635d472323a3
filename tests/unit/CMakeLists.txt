# tenon_unit_test(area SOURCES files... LINK libraries...) builds build/tests/unit/<area>-tests.
function(tenon_unit_test area)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${area}-tests ${ARG_SOURCES})
  target_include_directories(${area}-tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${area}-tests PRIVATE ${ARG_LINK} GTest::gmock GTest::gtest_main rapidcheck)
  # Assertion macros are slow to optimise, and the time is spent in the libraries.
  target_compile_options(${area}-tests PRIVATE -O0)
  set_target_properties(${area}-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/unit)
endfunction()

file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(area ${areas})
  get_filename_component(folder ${area} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
