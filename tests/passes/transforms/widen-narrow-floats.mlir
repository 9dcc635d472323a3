// RUN: tenon-opt %s --tn-widen-narrow-floats %with-locations | FileCheck %s
// RUN: %same-values %s --tn-widen-narrow-floats

// CHECK-LABEL: @each_result_is_rounded_back
// CHECK-NEXT: tn.cast %arg0 {to = f32}
// CHECK-NEXT: tn.cast %arg1 {to = f32}
// CHECK-NEXT: tn.matmul %0, %1 {{.*}} -> tensor<2x4xf32> loc("product")
// CHECK-NEXT: tn.cast %2 {to = f16} {{.*}} loc("product")
// CHECK-NEXT: tn.cast %3 {to = f32}
// CHECK-NEXT: tn.unary tanh %4
// CHECK-NEXT: tn.cast %5 {to = f16}
func.func @each_result_is_rounded_back(%x: tensor<2x9xf16>, %y: tensor<9x4xf16>) -> tensor<2x4xf16> {
  %0 = tn.matmul %x, %y : (tensor<2x9xf16>, tensor<9x4xf16>) -> tensor<2x4xf16> loc("product")
  %1 = tn.unary tanh %0 : (tensor<2x4xf16>) -> tensor<2x4xf16>
  return %1 : tensor<2x4xf16>
}

// CHECK-LABEL: @comparison_widens_but_selection_does_not
// CHECK: tn.compare lt {{.*}} : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xi1>
// CHECK-NEXT: tn.select %2, %arg0, %arg1
// CHECK-NEXT: return
func.func @comparison_widens_but_selection_does_not(%x: tensor<8xbf16>, %y: tensor<8xbf16>)
    -> tensor<8xbf16> {
  %0 = tn.compare lt %x, %y : (tensor<8xbf16>, tensor<8xbf16>) -> tensor<8xi1>
  %1 = tn.select %0, %x, %y : (tensor<8xi1>, tensor<8xbf16>, tensor<8xbf16>) -> tensor<8xbf16>
  return %1 : tensor<8xbf16>
}

// CHECK-LABEL: @movement_and_wide_types_stay
// CHECK-NEXT: tn.transpose %arg0
// CHECK-NEXT: tn.cast %0 {to = f64}
// CHECK-NEXT: tn.unary exp %1
// CHECK-NEXT: return
func.func @movement_and_wide_types_stay(%x: tensor<2x3xf16>) -> tensor<3x2xf64> {
  %0 = tn.transpose %x {permutation = array<i64: 1, 0>} : (tensor<2x3xf16>) -> tensor<3x2xf16>
  %1 = tn.cast %0 {to = f64} : (tensor<3x2xf16>) -> tensor<3x2xf64>
  %2 = tn.unary exp %1 : (tensor<3x2xf64>) -> tensor<3x2xf64>
  return %2 : tensor<3x2xf64>
}

// CHECK-LABEL: @bits_blocks_and_kernels_stay
// CHECK-NOT: tn.cast
// CHECK: return
func.func @bits_blocks_and_kernels_stay(%x: tensor<1x3xf16>) -> (tensor<1x3xui16>, tensor<1x3xf16>) {
  %0 = tn.bitcast %x {to = ui16} : (tensor<1x3xf16>) -> tensor<1x3xui16>
  %1 = tn.block %x {size = 2} : (tensor<1x3xf16>) -> tensor<1x2x2xf16>
  %2 = tn.fused %1 : (tensor<1x2x2xf16>) -> tensor<1x3xf16> {
  ^bb0(%inner: tensor<1x2x2xf16>):
    %3 = tn.unblock %inner {channels = 3} : (tensor<1x2x2xf16>) -> tensor<1x3xf16>
    tn.yield %3 : tensor<1x3xf16>
  }
  return %0, %2 : tensor<1x3xui16>, tensor<1x3xf16>
}
