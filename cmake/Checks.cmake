# The check targets. Each builds what its suites start, and runs tests/run_suites.py, which lists the
# environment variables that filter and shard a run.

find_package(Python3 3.11 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "There are no check targets, since they need Python 3.11 or later")
  return()
endif()

# Appends the targets of `folder`, and of the folders under it, to `result`.
function(tenon_targets_under folder result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child ${children})
    tenon_targets_under(${child} ${result})
  endforeach()
  set(${result} ${${result}} ${targets} PARENT_SCOPE)
endfunction()

# tenon_check(name [SUITES suites...] NEEDS targets...)
function(tenon_check name)
  cmake_parse_arguments(ARG "" "" "SUITES;NEEDS" ${ARGN})
  add_custom_target(${name}
    COMMAND Python3::Interpreter tests/run_suites.py --build ${PROJECT_BINARY_DIR} ${ARG_SUITES}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMENT "Running ${name}"
    USES_TERMINAL VERBATIM)
  add_dependencies(${name} cpu-count ${ARG_NEEDS})
endfunction()

block()
  tenon_targets_under(${PROJECT_SOURCE_DIR}/tests/unit unit)
  tenon_targets_under(${PROJECT_SOURCE_DIR}/tests/numerical numerical)
  tenon_targets_under(${PROJECT_SOURCE_DIR} others)
  tenon_targets_under(${PROJECT_SOURCE_DIR}/tests/kit kit)
  # These need packages that only `make lint` installs.
  tenon_targets_under(${PROJECT_SOURCE_DIR}/tests/lint lint)
  list(REMOVE_ITEM others ${unit} ${numerical} ${kit} ${lint})

  tenon_check(check-unit SUITES unit NEEDS ${unit})
  tenon_check(check-passes SUITES passes NEEDS tenon tenon-opt)
  tenon_check(check-quick SUITES unit passes NEEDS ${unit} tenon tenon-opt)
  tenon_check(check-numerical SUITES numerical NEEDS ${numerical} tenon)
  tenon_check(check-conformance SUITES conformance NEEDS tenon)
  tenon_check(check-models SUITES models NEEDS ${others})
  tenon_check(check-runtime SUITES runtime NEEDS ${others})
  tenon_check(check-python SUITES python NEEDS ${others})
  tenon_check(check-java SUITES java NEEDS ${others})
  tenon_check(check-keras SUITES keras NEEDS ${others})
  tenon_check(check-kit SUITES kit NEEDS ${kit} ${others})
  tenon_check(check-plugins SUITES plugins NEEDS ${others})
  tenon_check(check-packaging SUITES packaging NEEDS tenon)
  tenon_check(check-docs SUITES docs NEEDS ${others})
  tenon_check(check NEEDS ${unit} ${numerical} ${kit} ${others})
endblock()
