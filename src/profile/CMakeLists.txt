tenon_library(TenonProfile HOT SOURCES MultiplyAdd.cpp Peak.cpp Profile.cpp Timing.cpp LINK TenonArtefact)
set_source_files_properties(Profile.cpp PROPERTIES COMPILE_OPTIONS -O1)
