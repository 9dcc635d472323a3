# One .deb file for each component. The preset `debian` turns this on, and `make deb` runs cpack.

if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr" OR NOT CMAKE_GENERATOR STREQUAL "Ninja")
  message(FATAL_ERROR "The .deb files need the prefix /usr and Ninja. Run `make deb`.")
endif()
set(TENON_DEBIAN_MAINTAINER "" CACHE STRING "Who answers for the .deb files, as Name <address>")
if(NOT TENON_DEBIAN_MAINTAINER MATCHES "^[^<>]+ <[^<>@ ]+@[^<> ]+>$")
  message(FATAL_ERROR "'${TENON_DEBIAN_MAINTAINER}' cannot be a package's maintainer. Write MAINTAINER='Name <name@host>'.")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_PACKAGE_CONTACT "${TENON_DEBIAN_MAINTAINER}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "")
set(CPACK_STRIP_FILES ON)
set(CPACK_THREADS 0)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE 1)
set(CPACK_DEBIAN_PACKAGE_SOURCE tenon)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_ENABLE_COMPONENT_DEPENDS ON)
set(CPACK_COMPONENTS_ALL)

# tenon_deb(component package SECTION name TARGETS built... [NEEDS components...] DESCRIPTION lines...)
macro(tenon_deb component package)
  cmake_parse_arguments(ARG "" "SECTION" "TARGETS;NEEDS;DESCRIPTION" ${ARGN})
  string(TOUPPER ${component} key)
  list(APPEND CPACK_COMPONENTS_ALL ${component})
  set(CPACK_COMPONENT_${key}_DEPENDS ${ARG_NEEDS})
  set(CPACK_DEBIAN_${key}_PACKAGE_NAME ${package})
  set(CPACK_DEBIAN_${key}_PACKAGE_SECTION ${ARG_SECTION})
  list(JOIN ARG_DESCRIPTION "\n" CPACK_DEBIAN_${key}_DESCRIPTION)
  list(JOIN ARG_TARGETS " " targets)
  install(CODE "
    execute_process(
      COMMAND python3 -m scripts.debian_policy --prefix \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\"
        --package ${package} --version ${PROJECT_VERSION}-${CPACK_DEBIAN_PACKAGE_RELEASE}
        --maintainer [==[${TENON_DEBIAN_MAINTAINER}]==] --build \"${PROJECT_BINARY_DIR}\" ${targets}
      WORKING_DIRECTORY \"${PROJECT_SOURCE_DIR}\" COMMAND_ERROR_IS_FATAL ANY)"
    COMPONENT ${component})
endmacro()

get_target_property(abi tenon_runtime SOVERSION)
set(companions tenon_nvdla tenon_cuda tenon_emulator)
tenon_deb(runtime libtenon-runtime${abi} SECTION libs TARGETS tenon_runtime ${companions} DESCRIPTION
  "library that runs the models which Tenon compiles"
  "It loads and runs an artefact on a CPU, a GPU, the NVDLA simulator or a"
  "plug-in. It needs no LLVM and no compiler.")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

tenon_deb(development libtenon-dev SECTION libdevel NEEDS runtime TARGETS TenonTesting ${hpvm_archives} DESCRIPTION
  "headers and static libraries of Tenon's runtime and test kit"
  "These build programs that run compiled models, plug-ins for accelerators, and"
  "tests of kernels, through CMake or pkg-config.")

set(compiler_needs development)
if(TARGET tenon_java)
  tenon_deb(java libtenon-java SECTION java TARGETS tenon_jni ${companions} DESCRIPTION
    "Java library that runs the models which Tenon compiles"
    "The jar holds the native runtime, and needs Java 11 or later. It is also"
    "installed as a Maven repository.")
  list(APPEND compiler_needs java)
endif()

tenon_deb(compiler tenon SECTION devel NEEDS ${compiler_needs} TARGETS tenon tenon-opt DESCRIPTION
  "compiler for neural networks that checks its own results"
  "Tenon compiles ONNX and Keras models to one file for a CPU, an NVIDIA GPU or"
  "an accelerator, and checks that it computes what the model says. It also"
  "measures speed and accuracy, quantises, and builds HPVM-C programs.")
# dpkg-shlibdeps misses this on some runs, when it takes the link that llvm-22-dev has on the program's search path.
set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS "libllvm22 (>= 1:${LLVM_PACKAGE_VERSION})")
set(CPACK_DEBIAN_COMPILER_PACKAGE_SUGGESTS "clang-22, bash-completion")

include(CPack)
