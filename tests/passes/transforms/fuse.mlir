// RUN: tenon-opt %s --tn-fuse %with-locations | FileCheck %s
// RUN: %same-values %s --tn-fuse
// RUN: tenon-opt %s --tn-fuse=merge=false | FileCheck %s --check-prefix=APART
// RUN: %same-values %s --tn-fuse=merge=false

!x = tensor<1x4x5xf32>
!m = tensor<4x4xf32>

// CHECK-LABEL: @epilogue
// CHECK-NEXT: tn.fused %arg0, %arg1, %arg0 :
// CHECK-NEXT: ^bb0
// CHECK-NEXT: tn.conv {{.*}} loc("conv")
// CHECK-NEXT: tn.binary add {{.*}} loc("residual")
// CHECK-NEXT: tn.constant dense<0.000000e+00>
// CHECK-NEXT: tn.binary max {{.*}} loc("relu")
// CHECK-NEXT: tn.yield
// CHECK-NEXT: } loc(fused["conv", "residual", "relu"])
// CHECK-NEXT: return

// APART-LABEL: @epilogue
// APART-COUNT-3: tn.fused
// APART-NOT: tn.fused
// APART: return
func.func @epilogue(%x: !x, %w: tensor<4x4x3xf32>) -> !x {
  %zero = tn.constant dense<0.0> : tensor<f32> -> tensor<f32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>}
      : (!x, tensor<4x4x3xf32>) -> !x loc("conv")
  %1 = tn.binary add %0, %x : (!x, !x) -> !x loc("residual")
  %2 = tn.binary max %1, %zero : (!x, tensor<f32>) -> !x loc("relu")
  return %2 : !x
}

// CHECK-LABEL: @epilogue_that_reads_its_anchor_twice
// CHECK: } loc(fused["product", "gate", "swish"])
// CHECK-NEXT: return
func.func @epilogue_that_reads_its_anchor_twice(%x: !m) -> !m {
  %0 = tn.matmul %x, %x : (!m, !m) -> !m loc("product")
  %1 = tn.unary sigmoid %0 : (!m) -> !m loc("gate")
  %2 = tn.binary mul %0, %1 : (!m, !m) -> !m loc("swish")
  return %2 : !m
}

// CHECK-LABEL: @value_needed_outside_ends_a_kernel
// CHECK: } loc("product")
// CHECK: } loc("activation")
func.func @value_needed_outside_ends_a_kernel(%x: !m) -> (!m, !m) {
  %0 = tn.matmul %x, %x : (!m, !m) -> !m loc("product")
  %1 = tn.unary tanh %0 : (!m) -> !m loc("activation")
  return %0, %1 : !m, !m
}

// CHECK-LABEL: @one_anchor_in_each_kernel
// CHECK: } loc("second")
// CHECK: } loc(fused["first", "sum"])
func.func @one_anchor_in_each_kernel(%x: !m, %y: !m) -> !m {
  %0 = tn.matmul %x, %y : (!m, !m) -> !m loc("first")
  %1 = tn.matmul %y, %x : (!m, !m) -> !m loc("second")
  %2 = tn.binary add %0, %1 : (!m, !m) -> !m loc("sum")
  return %2 : !m
}

// CHECK-LABEL: @reduction_takes_its_producers
// CHECK: } loc(fused["square", "sum", "root"])
// CHECK-NEXT: return
func.func @reduction_takes_its_producers(%x: !m) -> tensor<4x1xf32> {
  %0 = tn.binary mul %x, %x : (!m, !m) -> !m loc("square")
  %1 = tn.reduce sum %0 {axes = array<i64: 1>} : (!m) -> tensor<4x1xf32> loc("sum")
  %2 = tn.unary sqrt %1 : (tensor<4x1xf32>) -> tensor<4x1xf32> loc("root")
  return %2 : tensor<4x1xf32>
}

// The exponential would be computed four times over.
// CHECK-LABEL: @tree_without_repeated_work
// CHECK: } loc("exp")
// CHECK: } loc(fused["flip", "scale"])
func.func @tree_without_repeated_work(%x: !m, %row: tensor<1x4xf32>) -> !m {
  %0 = tn.unary exp %row : (tensor<1x4xf32>) -> tensor<1x4xf32> loc("exp")
  %1 = tn.transpose %x {permutation = array<i64: 1, 0>} : (!m) -> !m loc("flip")
  %2 = tn.binary mul %1, %0 : (!m, tensor<1x4xf32>) -> !m loc("scale")
  return %2 : !m
}

// CHECK-LABEL: @reshape_and_dead_code_get_no_kernel
// CHECK-NEXT: tn.reshape %arg0
// CHECK-NEXT: return
func.func @reshape_and_dead_code_get_no_kernel(%x: !m) -> tensor<16xf32> {
  %unused = tn.unary exp %x : (!m) -> !m
  %0 = tn.reshape %x {shape = #tn.dims<16>} : (!m) -> tensor<16xf32>
  return %0 : tensor<16xf32>
}
