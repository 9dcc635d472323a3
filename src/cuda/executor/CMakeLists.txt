file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonCudaExecutor SOURCES ${sources} LINK TenonCudaFormat TenonCudaLibraries Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(TenonCudaExecutor PROPERTIES CXX_VISIBILITY_PRESET hidden)
# The runtime refers to the table weakly, which alone would leave it out of a program.
target_link_options(TenonCudaExecutor INTERFACE LINKER:--undefined=tenon_cuda_backend)

# libtenon_cuda.so: what libtenon_runtime.so loads for an artefact with GPU partitions.
tenon_cuda_module(tenon_cuda $<TARGET_OBJECTS:TenonCudaExecutor>)
target_link_libraries(tenon_cuda PRIVATE TenonCudaFormat TenonCudaLibraries)
tenon_exports(tenon_cuda tenon_cuda_backend)
add_dependencies(tenon_runtime tenon_cuda)
