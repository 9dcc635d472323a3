if(NOT TENON_BUILD_TESTS)
  return()
endif()

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# So that the test programs find the emulator.
set(CMAKE_BUILD_RPATH ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

add_subdirectory(fuzz)
add_subdirectory(unit)
add_subdirectory(guards)
add_subdirectory(numerical)
add_subdirectory(passes)
add_subdirectory(planted)
add_subdirectory(runtime)
add_subdirectory(stand_in)
add_subdirectory(kit EXCLUDE_FROM_ALL)
add_subdirectory(lint)
