// RUN: tenon-opt %s --tn-decompose --tn-fuse-rows %with-locations | FileCheck %s
// RUN: %same-values %s --tn-decompose --tn-fuse-rows

!m = tensor<3x7xf32>
!column = tensor<3x1xf32>

// The residual sum is read three times, so it is left to the kernel before.
// CHECK-LABEL: @layer_norm
// CHECK-NEXT: tn.binary add {{.*}} loc("residual")
// CHECK-NEXT: tn.fused
// CHECK: } loc(fused["mean", "centre", "square", "variance", "root", "divide", "scale"])
// CHECK-NEXT: return
func.func @layer_norm(%x: !m, %y: !m, %scale: tensor<1x7xf32>) -> !m {
  %0 = tn.binary add %x, %y : (!m, !m) -> !m loc("residual")
  %1 = tn.reduce mean %0 {axes = array<i64: 1>} : (!m) -> !column loc("mean")
  %2 = tn.binary sub %0, %1 : (!m, !column) -> !m loc("centre")
  %3 = tn.binary mul %2, %2 : (!m, !m) -> !m loc("square")
  %4 = tn.reduce mean %3 {axes = array<i64: 1>} : (!m) -> !column loc("variance")
  %5 = tn.unary sqrt %4 : (!column) -> !column loc("root")
  %6 = tn.binary div %2, %5 : (!m, !column) -> !m loc("divide")
  %7 = tn.binary mul %6, %scale : (!m, tensor<1x7xf32>) -> !m loc("scale")
  return %7 : !m
}

// CHECK-LABEL: @rms_norm
// CHECK-NEXT: tn.fused
// CHECK: } loc(fused["square", "mean", "root", "divide"])
// CHECK-NEXT: return
func.func @rms_norm(%x: !m) -> !m {
  %0 = tn.binary mul %x, %x : (!m, !m) -> !m loc("square")
  %1 = tn.reduce mean %0 {axes = array<i64: 1>} : (!m) -> !column loc("mean")
  %2 = tn.unary sqrt %1 : (!column) -> !column loc("root")
  %3 = tn.binary div %x, %2 : (!m, !column) -> !m loc("divide")
  return %3 : !m
}

// CHECK-LABEL: @softmax
// CHECK-NEXT: tn.fused
// CHECK: tn.reduce max
// CHECK: tn.reduce sum
// CHECK: } loc("softmax")
// CHECK-NEXT: return
func.func @softmax(%x: !m) -> !m {
  %0 = tn.softmax %x {axis = 1} : (!m) -> !m loc("softmax")
  return %0 : !m
}

// CHECK-LABEL: @mean_that_is_an_output
// CHECK-NOT: tn.fused
func.func @mean_that_is_an_output(%x: !m) -> (!m, !column) {
  %0 = tn.reduce mean %x {axes = array<i64: 1>} : (!m) -> !column
  %1 = tn.binary sub %x, %0 : (!m, !column) -> !m
  return %1, %0 : !m, !column
}

// CHECK-LABEL: @softmax_of_columns
// CHECK-NOT: tn.fused
func.func @softmax_of_columns(%x: !m) -> !m {
  %0 = tn.softmax %x {axis = 0} : (!m) -> !m
  return %0 : !m
}
