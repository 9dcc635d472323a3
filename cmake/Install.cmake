# What `cmake --install` copies, in the components `runtime`, `development` and `compiler`. bindings/java adds `java`.

include(cmake/InstallRuntime.cmake)

set_target_properties(TenonHpvmRuntime PROPERTIES EXPORT_NAME hpvm_runtime)
tenon_install_libraries(TenonTesting TenonHpvmRuntime)
install(DIRECTORY include/tenon TYPE INCLUDE COMPONENT development)
install(FILES cmake/TenonHpvm.cmake cmake/TenonTorch.cmake DESTINATION ${cmake_package} COMPONENT development)
tenon_install_pkg_config(tenon-testing)

# CMake would pad the build tree's search path with empty entries, which mean the current folder.
set_target_properties(tenon tenon-opt PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
# For the GPU's emulator. Under /usr, the system finds it.
if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE to_libraries)
  set_target_properties(tenon PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}")
endif()

# An exported target must exist, so the program has a file of its own, which comes and goes with it.
install(TARGETS tenon EXPORT TenonCompiler DESTINATION bin COMPONENT compiler)
install(EXPORT TenonCompiler NAMESPACE Tenon:: FILE TenonCompilerTargets.cmake DESTINATION ${cmake_package} COMPONENT compiler)
install(TARGETS tenon-opt DESTINATION bin COMPONENT compiler)

# The program finds its data in ../share/tenon, in the build tree as in an installation.
configure_file(share/tenon/known_failures.txt share/tenon/known_failures.txt COPYONLY)
install(DIRECTORY share/tenon DESTINATION share COMPONENT compiler)
tenon_install_usage(share)
install(FILES tools/tenon-opt.1 DESTINATION share/man/man1 COMPONENT compiler)
install(DIRECTORY docs DESTINATION share/doc/tenon COMPONENT compiler)
install(FILES README.md DESTINATION share/doc/tenon COMPONENT compiler)

add_custom_target(tenon_installed)
add_dependencies(tenon_installed tenon_usage tenon-opt tenon_runtime TenonTesting)

option(TENON_DEBIAN_PACKAGES "Let cpack write .deb files" OFF)
if(TENON_DEBIAN_PACKAGES)
  include(cmake/debian/Packages.cmake)
endif()
