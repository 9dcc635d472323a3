file(GLOB sources CONFIGURE_DEPENDS *.cpp hpvm/*.cpp hpvm/tensors/*.cpp)
tenon_library(TenonDriver
  SOURCES ${sources}
  LINK TenonApproximate TenonCpu TenonCuda TenonCudaExecutor TenonExport TenonHpvmExport TenonHpvmHost TenonHpvmImport TenonHpvmLower TenonHpvmRuntime TenonHpvmTensors TenonHpvmShow TenonHpvmTransforms TenonNvdla TenonNvdlaExecutor TenonPluginTarget TenonReference TenonSource TenonTransforms
  PRECOMPILE <fmt/ranges.h> <ir/Model.h> <mlir/Dialect/Func/IR/FuncOps.h> <mlir/Pass/PassManager.h> <nlohmann/json.hpp>
    <support/Error.h>)
target_compile_definitions(TenonDriver PUBLIC TENON_VERSION="${PROJECT_VERSION}")
