tenon_unit_test(nvdla
  SOURCES EngineTest.cpp FormatTest.cpp ReferenceDataTest.cpp Sketch.cpp StrictnessTest.cpp Trace.cpp
  LINK TenonNvdlaSimulator)
target_compile_definitions(nvdla-tests PRIVATE TENON_SHARED_FOLDER="${PROJECT_SOURCE_DIR}/../shared")
