# The harnesses, which tests/unit/parsers runs too.
file(GLOB sources CONFIGURE_DEPENDS formats/*.cpp mutation/*.cpp)
tenon_library(TenonParserHarnesses SOURCES Format.cpp ${sources} LINK TenonAccuracy TenonFuzz TenonTesting)
target_include_directories(TenonParserHarnesses PUBLIC ${PROJECT_SOURCE_DIR}/tests)
set_source_files_properties(Format.cpp PROPERTIES COMPILE_DEFINITIONS TENON_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
# Their time is spent in the libraries.
list(FILTER sources INCLUDE REGEX /formats/[^/]*$)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)

# An object even in the ordinary build, so that it is compiled and linted there.
add_library(TenonFuzzMain OBJECT Main.cpp)
target_link_libraries(TenonFuzzMain PUBLIC TenonParserHarnesses)

if(TENON_FUZZ_PARSERS)
  include(Instrument.cmake)
endif()
