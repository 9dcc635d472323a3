tenon_library(TenonSource SOURCES Source.cpp LINK TenonKeras TenonOnnx)
