cmake_minimum_required(VERSION 3.25)
project(Tenon VERSION 0.1.0 LANGUAGES C CXX)

option(TENON_BUILD_TESTS "Build the C++ test programs" ON)

include(cmake/Toolchain.cmake)
include(cmake/Libraries.cmake)

# In dependency order: a folder uses only folders before it.
foreach(part runtime compare support artefact io ir reference import/onnx transforms targets driver verify)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${part}/CMakeLists.txt)
    add_subdirectory(src/${part})
  endif()
endforeach()
foreach(part tools examples tests)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
