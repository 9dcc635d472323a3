find_program(FLATC flatc REQUIRED)
add_custom_command(OUTPUT Container_generated.h
  COMMAND ${FLATC} --cpp -o ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/Container.fbs
  DEPENDS Container.fbs)

tenon_library(TenonNvdlaFormat
  SOURCES Container.cpp Container_generated.h Loadable.cpp Note.cpp Tasks.cpp
  LINK fmt::fmt)
target_include_directories(TenonNvdlaFormat SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(TenonNvdlaFormat PRIVATE nlohmann_json::nlohmann_json)
