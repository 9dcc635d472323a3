# Linked into a program, TenonGuards checks generated code against guard pages; see guards.h.
set(guard_sources ${CMAKE_CURRENT_SOURCE_DIR}/guarded_executor.c ${CMAKE_CURRENT_SOURCE_DIR}/guarded_memory.c)
set(guard_sources ${guard_sources} PARENT_SCOPE)

add_library(TenonGuards OBJECT StepFacts.cpp ${guard_sources})
target_link_libraries(TenonGuards PRIVATE TenonCpu TenonRuntime)
target_include_directories(TenonGuards INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

set(entry_points _ZN5tenon3cpu15emitEntryPointsB5cxx11ERNS0_4CodeERKNS0_8ScheduleE)
target_compile_definitions(TenonGuards PRIVATE ENTRY_POINTS_SYMBOL="${entry_points}")
target_link_options(TenonGuards INTERFACE LINKER:--wrap=${entry_points},--wrap=tenon_cpu_executor)
