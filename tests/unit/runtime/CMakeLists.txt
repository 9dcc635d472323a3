add_library(scale_model MODULE scale_model.c)
add_library(resident_scale_model MODULE scale_model.c)
add_library(filter_model MODULE filter_model.c)
foreach(library scale_model resident_scale_model filter_model)
  target_include_directories(${library} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${library} PRIVATE -fno-builtin)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_compile_definitions(scale_model PRIVATE OFFSET=0)
# Gives other results, and cannot be unloaded.
target_compile_definitions(resident_scale_model PRIVATE OFFSET=100)
target_link_options(resident_scale_model PRIVATE LINKER:-z,nodelete)

tenon_unit_test(runtime SOURCES LoadTest.cpp PoolTest.cpp RunTest.cpp ValuesTest.cpp LINK TenonArtefact)
add_dependencies(runtime-tests filter_model scale_model resident_scale_model)
target_compile_definitions(runtime-tests PRIVATE SCALE_MODEL="$<TARGET_FILE:scale_model>"
                           RESIDENT_SCALE_MODEL="$<TARGET_FILE:resident_scale_model>"
                           FILTER_MODEL="$<TARGET_FILE:filter_model>")
target_link_options(runtime-tests PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc)
