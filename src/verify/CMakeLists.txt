tenon_library(TenonVerify
  SOURCES Judge.cpp OnnxRuntimeOracle.cpp SeededInputs.cpp
  LINK TenonArtefact TenonCompare TenonIO)
