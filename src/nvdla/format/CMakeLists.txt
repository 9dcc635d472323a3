find_program(FLATC flatc REQUIRED)
add_custom_command(OUTPUT Container_generated.h
  COMMAND ${FLATC} --cpp -o ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/Container.fbs
  DEPENDS Container.fbs)

tenon_library(TenonNvdlaFormat
  SOURCES Container.cpp Container_generated.h Loadable.cpp Note.cpp Tasks.cpp
  LINK fmt::fmt)
target_include_directories(TenonNvdlaFormat SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(TenonNvdlaFormat PRIVATE nlohmann_json::nlohmann_json)
# FlatBuffers reads fields through casts, and a loadable's fields need not be aligned.
set_source_files_properties(Container.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-fmax-type-align=1>)
