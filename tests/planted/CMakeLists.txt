# tenon-planted is tenon with the faults of src/support/Planted.h, and the guard pages of tests/guards. It is never installed.
#
# Only the files that have sites are compiled again. Their objects come before the libraries, so the linker
# leaves the libraries' own copies out.
add_executable(tenon-planted Planted.cpp $<TARGET_OBJECTS:tenon>)
target_link_libraries(tenon-planted PRIVATE TenonGuards $<TARGET_PROPERTY:tenon,LINK_LIBRARIES>)
target_compile_definitions(tenon-planted PRIVATE TENON_PLANT_FAULTS)
target_link_options(tenon-planted PRIVATE LINKER:--wrap=tenon_pool_run)

function(tenon_plant library folder)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/${folder}/)
  add_library(${library}Planted OBJECT ${ARGN})
  target_link_libraries(${library}Planted PRIVATE ${library})
  target_compile_definitions(${library}Planted PRIVATE TENON_PLANT_FAULTS)
  target_compile_options(${library}Planted PRIVATE $<TARGET_PROPERTY:${library},COMPILE_OPTIONS>)
  target_precompile_headers(${library}Planted REUSE_FROM ${library})
  target_sources(tenon-planted PRIVATE $<TARGET_OBJECTS:${library}Planted>)
endfunction()

tenon_plant(TenonOnnx import/onnx Node.cpp)
tenon_plant(TenonTransforms transforms
  BlockLayout.cpp Decompose.cpp FoldBatchNorm.cpp FoldConstants.cpp Outline.cpp SeparatePadding.cpp Simplify.cpp
  StoreNarrowFloats.cpp UseInt8.cpp WidenNarrowFloats.cpp)
tenon_plant(TenonSchedule targets/schedule ArenaPlan.cpp Schedule.cpp Structure.cpp)
tenon_plant(TenonCpu targets/cpu
  EntryPoints.cpp code/Cast.cpp code/Math.cpp code/Memory.cpp kernels/DepthwiseKernel.cpp
  kernels/IntegerProduct.cpp kernels/Kernel.cpp kernels/KernelCache.cpp kernels/MapKernel.cpp kernels/MovedElements.cpp kernels/Product.cpp
  kernels/ProductTiling.cpp kernels/ReducedElements.cpp kernels/SequentialKernels.cpp kernels/WinogradKernel.cpp)
tenon_plant(TenonCuda targets/cuda KernelCache.cpp kernels/Threads.cpp kernels/TranspositionKernel.cpp)
tenon_plant(TenonDriver driver NvdlaSetUp.cpp Sides.cpp)
