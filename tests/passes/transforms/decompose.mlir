// RUN: tenon-opt %s --tn-decompose %with-locations | FileCheck %s
// RUN: %same-values %s --tn-decompose

!rows = tensor<?x5xf32, #tn.dims<"s0">>

// CHECK-LABEL: @softmax
// CHECK-NEXT: tn.reduce max %arg0 {axes = array<i64: 1>} {{.*}} loc("scores")
// CHECK-NEXT: tn.binary sub %arg0, %0 {{.*}} loc("scores")
// CHECK-NEXT: tn.unary exp %1 {{.*}} loc("scores")
// CHECK-NEXT: tn.reduce sum %2 {axes = array<i64: 1>} {{.*}} loc("scores")
// CHECK-NEXT: tn.binary div %2, %3 {{.*}} loc("scores")
// CHECK-NEXT: return %4
func.func @softmax(%x: !rows) -> !rows {
  %0 = tn.softmax %x {axis = 1} : (!rows) -> !rows loc("scores")
  return %0 : !rows
}

// The logarithm of the quotient would be -infinity here.
// CHECK-LABEL: @log_softmax_of_large_values
// CHECK-NOT: tn.softmax
// CHECK: tn.unary log
// CHECK-NEXT: tn.binary sub
// CHECK-NEXT: return
func.func @log_softmax_of_large_values(%x: tensor<6x3xf32>) -> tensor<6x3xf32> {
  %scale = tn.constant dense<1000.0> : tensor<f32> -> tensor<f32>
  %0 = tn.binary mul %x, %scale : (tensor<6x3xf32>, tensor<f32>) -> tensor<6x3xf32>
  %1 = tn.softmax %0 {axis = 0, log} : (tensor<6x3xf32>) -> tensor<6x3xf32>
  return %1 : tensor<6x3xf32>
}

// CHECK-LABEL: @batch_norm
// CHECK-NOT: tn.batch_norm
// CHECK: tn.binary add {{.*}} -> tensor<2x3x3xf32> loc("norm")
// CHECK-NEXT: return
func.func @batch_norm(%x: tensor<2x3x3xf32>, %scale: tensor<3xf32>, %bias: tensor<3xf32>,
    %mean: tensor<3xf32>)
    -> tensor<2x3x3xf32> {
  %variance = tn.constant dense<[0.0, 0.5, 4.0]> : tensor<3xf32> -> tensor<3xf32>
  %0 = tn.batch_norm %x, %scale, %bias, %mean, %variance {epsilon = 0.25}
      : (tensor<2x3x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3x3xf32> loc("norm")
  return %0 : tensor<2x3x3xf32>
}

// CHECK-LABEL: @other_layers_stay_whole
// CHECK-NEXT: tn.pool average
// CHECK-NEXT: tn.reduce mean
// CHECK-NEXT: return
func.func @other_layers_stay_whole(%x: tensor<1x2x5xf32>) -> tensor<1x2x1xf32> {
  %0 = tn.pool average %x {window = array<i64: 2>, strides = array<i64: 1>, dilations = array<i64: 1>,
      pad_low = #tn.dims<0>, pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>) -> tensor<1x2x4xf32>
  %1 = tn.reduce mean %0 {axes = array<i64: 2>} : (tensor<1x2x4xf32>) -> tensor<1x2x1xf32>
  return %1 : tensor<1x2x1xf32>
}
