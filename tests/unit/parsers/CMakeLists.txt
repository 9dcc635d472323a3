tenon_unit_test(parsers SOURCES DamageTest.cpp DataLimitsTest.cpp FindingsTest.cpp LINK TenonParserHarnesses)
target_compile_definitions(parsers-tests PRIVATE FINDINGS="${PROJECT_SOURCE_DIR}/tests/fuzz/findings")
