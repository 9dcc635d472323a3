tenon_library(TenonProfile HOT SOURCES GpuTiming.cpp MultiplyAdd.cpp Peak.cpp Profile.cpp StepRecords.cpp Timing.cpp LINK TenonArtefact)
set_source_files_properties(GpuTiming.cpp Profile.cpp StepRecords.cpp PROPERTIES COMPILE_OPTIONS -O1)
