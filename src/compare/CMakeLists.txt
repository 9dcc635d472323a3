tenon_library(TenonCompare HOT SOURCES Compare.cpp TensorView.cpp Tolerance.cpp)
set_target_properties(TenonCompare PROPERTIES CXX_STANDARD 17)
