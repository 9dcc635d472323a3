// RUN: tenon-opt %s --tn-use-bf16 | FileCheck %s
// RUN: %same-values %s --tn-use-bf16

// Small integers and these weights are exact in bfloat16, so the values stay.
// CHECK-LABEL: @constant_weights
// CHECK: %[[NARROW:.*]] = tn.cast {{.*}} -> tensor<3x2xbf16>
// CHECK-NEXT: tn.matmul %[[NARROW]], {{.*}} {bf16} {{.*}} -> tensor<3x2xf32>
func.func @constant_weights(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = tn.constant dense<[[0.5, 3.0], [-1.25, 7.0]]> : tensor<2x2xf32> -> tensor<2x2xf32>
  %0 = tn.unary floor %x : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %1 = tn.matmul %0, %w : (tensor<3x2xf32>, tensor<2x2xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @odd_depth_and_run_time_weights_stay
// CHECK-NOT: tn.cast
func.func @odd_depth_and_run_time_weights_stay(%x: tensor<2x3xf32>, %given: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = tn.constant dense<0.1> : tensor<3x2xf32> -> tensor<3x2xf32>
  %0 = tn.matmul %x, %w : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
  %1 = tn.matmul %0, %given : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}
