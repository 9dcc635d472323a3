# find_package(Tenon) defines Tenon::runtime and Tenon::runtime_static.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/TenonTargets.cmake)
