tenon_library(TenonNvdlaExecutor SOURCES Executor.cpp LINK TenonNvdlaSimulator)
# The runtime refers to the table weakly, which alone would leave it out of a program.
target_link_options(TenonNvdlaExecutor INTERFACE LINKER:--undefined=tenon_nvdla_simulator)

# libtenon_nvdla.so: what libtenon_runtime.so loads for an artefact with NVDLA partitions.
add_library(tenon_nvdla MODULE $<TARGET_OBJECTS:TenonNvdlaExecutor>)
target_link_libraries(tenon_nvdla PRIVATE TenonNvdlaSimulator)
target_link_options(tenon_nvdla PRIVATE LINKER:--exclude-libs=ALL LINKER:--no-undefined)
set_target_properties(tenon_nvdla PROPERTIES LINKER_LANGUAGE CXX)
add_dependencies(tenon_runtime tenon_nvdla)
