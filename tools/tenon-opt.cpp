// Runs Tenon's graph passes on tn text, like mlir-opt.

#include "transforms/Passes.h"

#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <mlir/Transforms/Passes.h>

int main(int argc, char **argv) {
  tenon::transforms::registerTenonPasses();
  mlir::registerCSEPass();
  mlir::DialectRegistry registry;
  registry.insert<tenon::tn::TnDialect, mlir::func::FuncDialect>();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Tenon's graph passes\n", registry));
}
