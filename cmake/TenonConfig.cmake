# find_package(Tenon) defines Tenon::runtime, Tenon::runtime_static, and Tenon::plugin for a plug-in's headers.
# The rest is defined where it is installed, and a component of the same name requires it:
#   compiler   the program Tenon::tenon, and tenon_add_hpvm_program with its Tenon::hpvm_runtime
#   testing    the test kit, Tenon::testing
#   torch      Tenon::torch, which is looked for only if it is asked for

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/TenonTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/TenonCompilerTargets.cmake OPTIONAL)
include(${CMAKE_CURRENT_LIST_DIR}/TenonHpvm.cmake OPTIONAL)

if("torch" IN_LIST Tenon_FIND_COMPONENTS AND TARGET Tenon::testing)
  include(${CMAKE_CURRENT_LIST_DIR}/TenonTorch.cmake)
  get_target_property(tenon_headers Tenon::testing INTERFACE_INCLUDE_DIRECTORIES)
  tenon_find_torch("${tenon_headers}")
endif()

foreach(tenon_component IN LISTS Tenon_FIND_COMPONENTS)
  if(TARGET Tenon::${tenon_component} OR (tenon_component STREQUAL "compiler" AND TARGET Tenon::tenon))
    set(Tenon_${tenon_component}_FOUND TRUE)
  elseif(Tenon_FIND_REQUIRED_${tenon_component})
    set(Tenon_FOUND FALSE)
    set(Tenon_NOT_FOUND_MESSAGE "This installation of Tenon has no component '${tenon_component}'.")
    if(tenon_component STREQUAL "torch" AND TENON_TORCH_PROBLEM)
      set(Tenon_NOT_FOUND_MESSAGE "${TENON_TORCH_PROBLEM}")
    endif()
  endif()
endforeach()
