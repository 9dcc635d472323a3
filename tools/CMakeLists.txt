file(GLOB sources CONFIGURE_DEPENDS tenon/*.cpp)
add_executable(tenon ${sources})
target_link_libraries(tenon PRIVATE TenonDriver TenonVerify CLI11::CLI11)
set_source_files_properties(tenon/Arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(tenon-opt tenon-opt.cpp)
target_link_libraries(tenon-opt PRIVATE TenonTransforms)
