# Adds the Python package where its Python can build it. The rest of Tenon needs no Python packages.

set(TENON_PYTHON ${PROJECT_SOURCE_DIR}/.venv/bin/python CACHE FILEPATH "The Python to build the package for")
if(NOT SKBUILD)
  set(Python_EXECUTABLE ${TENON_PYTHON})
endif()

execute_process(COMMAND ${Python_EXECUTABLE} -c "import nanobind" RESULT_VARIABLE lacks_nanobind ERROR_QUIET)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_path('include'))"
  OUTPUT_VARIABLE python_headers OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(lacks_nanobind)
  set(python_problem "${Python_EXECUTABLE} has no nanobind. Run\n  pip install --requirement requirements.txt")
elseif(NOT EXISTS ${python_headers}/Python.h)
  set(python_problem "${Python_EXECUTABLE} has no C headers. On Debian, run\n  sudo apt-get install python3-dev")
endif()

# The demand holds for one run, so that the rest still builds once that Python is gone.
set(python_is_required ${TENON_REQUIRE_PYTHON})
unset(TENON_REQUIRE_PYTHON CACHE)
if(NOT python_problem)
  add_subdirectory(bindings/python)
elseif(SKBUILD OR python_is_required)
  message(FATAL_ERROR "The Python package cannot be built, as ${python_problem}")
else()
  message(STATUS "The Python package is left out; `make python` builds it")
endif()
