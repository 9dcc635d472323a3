tenon_library(TenonNvdlaExecutor SOURCES Executor.cpp LINK TenonNvdlaSimulator)
# The runtime refers to the table weakly, which alone would leave it out of a program.
target_link_options(TenonNvdlaExecutor INTERFACE LINKER:--undefined=tenon_nvdla_simulator)

# libtenon_nvdla.so: what libtenon_runtime.so loads for an artefact with NVDLA partitions.
# It needs glibc alone, since loading the system's libstdc++ would keep a newer one, such as conda's, out of the
# process. It stays loaded, as its own copy of libstdc++ never frees its reserve of memory.
tenon_library(TenonStaticFmt SOURCES StaticFmt.cpp)
target_link_libraries(TenonStaticFmt PRIVATE fmt::fmt-header-only)
add_library(tenon_nvdla MODULE $<TARGET_OBJECTS:TenonNvdlaExecutor>)
target_link_libraries(tenon_nvdla PRIVATE TenonStaticFmt TenonNvdlaSimulator)
target_link_options(tenon_nvdla PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--as-needed,--exclude-libs=ALL,--no-undefined,-z,nodelete)
set_target_properties(tenon_nvdla PROPERTIES LINKER_LANGUAGE CXX)
tenon_exports(tenon_nvdla tenon_nvdla_simulator)
add_dependencies(tenon_runtime tenon_nvdla)
