# Installs the runtime (the component `runtime`), and what programs are built against it with (`development`).
# It needs no part of the compiler. Nothing records the prefix, so the result can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(cmake_package ${CMAKE_INSTALL_LIBDIR}/cmake/Tenon)

# Installs libraries, and adds them to the CMake package.
function(tenon_install_libraries)
  install(TARGETS ${ARGN} EXPORT Tenon
    LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
    ARCHIVE COMPONENT development
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

function(tenon_install_pkg_config name)
  set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${folder} OUTPUT_VARIABLE to_prefix)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE to_libraries)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE to_headers)
  string(REGEX REPLACE "/$" "" to_prefix ${to_prefix})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
endfunction()

set_target_properties(tenon_runtime PROPERTIES EXPORT_NAME runtime)
set_target_properties(TenonRuntime PROPERTIES EXPORT_NAME runtime_static)
set_target_properties(tenon_plugin PROPERTIES EXPORT_NAME plugin)
tenon_install_libraries(tenon_runtime TenonRuntime tenon_plugin)

# The runtime loads these on demand, from its own folder.
foreach(companion tenon_nvdla tenon_cuda tenon_emulator)
  if(TARGET ${companion})
    install(TARGETS ${companion} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
  endif()
endforeach()

# So that -ltenon_runtime also finds the static library.
file(CREATE_LINK libTenonRuntime.a ${PROJECT_BINARY_DIR}/libtenon_runtime.a SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/libtenon_runtime.a TYPE LIB COMPONENT development)
install(FILES include/tenon/runtime.h include/tenon/gpu.h include/tenon/plugin.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tenon COMPONENT development)
tenon_install_pkg_config(tenon)

write_basic_package_version_file(TenonConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT Tenon NAMESPACE Tenon:: FILE TenonTargets.cmake DESTINATION ${cmake_package} COMPONENT development)
install(FILES cmake/TenonConfig.cmake ${PROJECT_BINARY_DIR}/TenonConfigVersion.cmake
  DESTINATION ${cmake_package} COMPONENT development)
install(FILES LICENSE DESTINATION share/doc/tenon COMPONENT runtime)
