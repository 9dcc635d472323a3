find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonVerify SOURCES ${sources} LINK TenonArtefact TenonCompare TenonDraft TenonDriver TenonIO rapidcheck)
