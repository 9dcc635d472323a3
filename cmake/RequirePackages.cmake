# pip cannot install Debian packages, so a wheel's build stops at once and names all that are missing.

file(READ ${CMAKE_CURRENT_SOURCE_DIR}/scripts/packages-build.txt wheel_packages)
string(REGEX REPLACE "#[^\n]*" "" wheel_packages "${wheel_packages}")
string(REGEX MATCHALL "[^ \n]+" wheel_packages "${wheel_packages}")
# pip brings or does without the first group, and only tests use the second.
list(FILTER wheel_packages EXCLUDE REGEX "^(make|cmake|ninja-build|ccache|python3.*)$|gtest|gmock|libclang-rt")

block()
  find_program(DPKG_QUERY dpkg-query)
  set(missing)
  foreach(package ${wheel_packages})
    execute_process(COMMAND ${DPKG_QUERY} --show "--showformat=\${Status}" ${package}
      OUTPUT_VARIABLE status ERROR_QUIET)
    if(NOT status MATCHES "ok installed")
      list(APPEND missing ${package})
    endif()
  endforeach()
  list(JOIN missing " " missing)

  if(NOT DPKG_QUERY)
    message(WARNING "This is not a Debian system. Building Tenon needs the equivalents of\n  ${missing}")
  elseif(missing)
    message(FATAL_ERROR "Building Tenon needs Debian packages that are not installed. Run\n"
      "  sudo apt-get update && sudo apt-get install ${missing}\n"
      "and then pip again. A wheel that was built on another machine needs none of them.")
  endif()
endblock()
