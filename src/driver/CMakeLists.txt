tenon_library(TenonDriver
  SOURCES Compilation.cpp Executable.cpp Graph.cpp Inspection.cpp
  LINK TenonCpu TenonOnnx TenonReference TenonTransforms)
target_compile_definitions(TenonDriver PUBLIC TENON_VERSION="${PROJECT_VERSION}")
