tenon_library(TenonVerify
  SOURCES Isolation.cpp Judge.cpp KnownFailures.cpp OnnxRuntimeOracle.cpp SeededInputs.cpp TestCase.cpp
          TestCaseRun.cpp
  LINK TenonArtefact TenonCompare TenonDriver TenonIO)
