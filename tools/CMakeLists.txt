add_executable(tenon
  tenon/Arguments.cpp tenon/Bench.cpp tenon/Compile.cpp tenon/Inspect.cpp tenon/Main.cpp tenon/Output.cpp
  tenon/Run.cpp tenon/Session.cpp tenon/Test.cpp tenon/Verify.cpp)
target_link_libraries(tenon PRIVATE TenonDriver TenonVerify CLI11::CLI11)
set_source_files_properties(tenon/Arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(tenon-opt tenon-opt.cpp)
target_link_libraries(tenon-opt PRIVATE TenonTransforms)
