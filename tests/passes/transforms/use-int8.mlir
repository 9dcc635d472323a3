// RUN: tenon-opt %s --tn-use-int8 | FileCheck %s
// RUN: %same-values %s --tn-use-int8

// The scales are powers of two, so no rounding changes.
// CHECK-LABEL: @relu_is_left_to_saturation
// CHECK: tn.conv %arg0, {{.*}}zero_point = 3{{.*}} -> tensor<1x2x3xi32>
// CHECK-NOT: tn.binary {{max|div}}
// CHECK: tn.unary round
func.func @relu_is_left_to_saturation(%q: tensor<1x1x3xui8>) -> tensor<1x2x3xui8> {
  %zero = tn.constant dense<0.0> : tensor<f32> -> tensor<f32>
  %scale = tn.constant dense<0.25> : tensor<f32> -> tensor<f32>
  %point = tn.constant dense<3> : tensor<i32> -> tensor<i32>
  %w = tn.constant dense<[[[127.0, -3.0, 1.0]], [[0.25, -31.75, 2.5]]]> : tensor<2x1x3xf32> -> tensor<2x1x3xf32>
  %b = tn.constant dense<[0.5, 7.0]> : tensor<2xf32> -> tensor<2xf32>
  %0 = tn.cast %q {to = i32} : (tensor<1x1x3xui8>) -> tensor<1x1x3xi32>
  %1 = tn.binary sub %0, %point : (tensor<1x1x3xi32>, tensor<i32>) -> tensor<1x1x3xi32>
  %2 = tn.cast %1 {to = f32} : (tensor<1x1x3xi32>) -> tensor<1x1x3xf32>
  %3 = tn.binary mul %2, %scale : (tensor<1x1x3xf32>, tensor<f32>) -> tensor<1x1x3xf32>
  %4 = tn.conv %3, %w, %b {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>, pad_high = #tn.dims<1>} : (tensor<1x1x3xf32>, tensor<2x1x3xf32>, tensor<2xf32>) -> tensor<1x2x3xf32>
  %5 = tn.binary max %4, %zero : (tensor<1x2x3xf32>, tensor<f32>) -> tensor<1x2x3xf32>
  %6 = tn.binary div %5, %scale : (tensor<1x2x3xf32>, tensor<f32>) -> tensor<1x2x3xf32>
  %7 = tn.unary round %6 : (tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  %8 = tn.cast %7 {to = ui8} : (tensor<1x2x3xf32>) -> tensor<1x2x3xui8>
  return %8 : tensor<1x2x3xui8>
}

// CHECK-LABEL: @relu_stays_before_signed_bytes
// CHECK: tn.matmul %arg0, {{.*}} -> tensor<8x1xi32>
// CHECK: tn.binary max
func.func @relu_stays_before_signed_bytes(%q: tensor<8x2xi8>) -> tensor<8x1xi8> {
  %zero = tn.constant dense<0.0> : tensor<f32> -> tensor<f32>
  %w = tn.constant dense<[[0.9921875], [-0.5]]> : tensor<2x1xf32> -> tensor<2x1xf32>
  %0 = tn.cast %q {to = i32} : (tensor<8x2xi8>) -> tensor<8x2xi32>
  %1 = tn.cast %0 {to = f32} : (tensor<8x2xi32>) -> tensor<8x2xf32>
  %2 = tn.matmul %1, %w : (tensor<8x2xf32>, tensor<2x1xf32>) -> tensor<8x1xf32>
  %3 = tn.binary max %2, %zero : (tensor<8x1xf32>, tensor<f32>) -> tensor<8x1xf32>
  %4 = tn.unary round %3 : (tensor<8x1xf32>) -> tensor<8x1xf32>
  %5 = tn.cast %4 {to = i8} : (tensor<8x1xf32>) -> tensor<8x1xi8>
  return %5 : tensor<8x1xi8>
}

// CHECK-LABEL: @pooling_stays_in_bytes
// CHECK-NEXT: tn.pool max %arg0
// CHECK-NEXT: return
func.func @pooling_stays_in_bytes(%q: tensor<1x1x6xui8>) -> tensor<1x1x3xui8> {
  %scale = tn.constant dense<0.1> : tensor<f32> -> tensor<f32>
  %0 = tn.cast %q {to = i32} : (tensor<1x1x6xui8>) -> tensor<1x1x6xi32>
  %1 = tn.cast %0 {to = f32} : (tensor<1x1x6xi32>) -> tensor<1x1x6xf32>
  %2 = tn.binary mul %1, %scale : (tensor<1x1x6xf32>, tensor<f32>) -> tensor<1x1x6xf32>
  %3 = tn.pool max %2 {window = array<i64: 2>, strides = array<i64: 2>, dilations = array<i64: 1>, pad_low = #tn.dims<0>, pad_high = #tn.dims<0>} : (tensor<1x1x6xf32>) -> tensor<1x1x3xf32>
  %4 = tn.binary div %3, %scale : (tensor<1x1x3xf32>, tensor<f32>) -> tensor<1x1x3xf32>
  %5 = tn.unary round %4 : (tensor<1x1x3xf32>) -> tensor<1x1x3xf32>
  %6 = tn.cast %5 {to = ui8} : (tensor<1x1x3xf32>) -> tensor<1x1x3xui8>
  return %6 : tensor<1x1x3xui8>
}

// CHECK-LABEL: @weights_off_any_grid_stay_floats
// CHECK: tn.matmul {{.*}} -> tensor<8x1xf32>
func.func @weights_off_any_grid_stay_floats(%q: tensor<8x2xi8>) -> tensor<8x1xf32> {
  %w = tn.constant dense<[[1.0], [0.001]]> : tensor<2x1xf32> -> tensor<2x1xf32>
  %0 = tn.cast %q {to = i32} : (tensor<8x2xi8>) -> tensor<8x2xi32>
  %1 = tn.cast %0 {to = f32} : (tensor<8x2xi32>) -> tensor<8x2xf32>
  %2 = tn.matmul %1, %w : (tensor<8x2xf32>, tensor<2x1xf32>) -> tensor<8x1xf32>
  return %2 : tensor<8x1xf32>
}

// CHECK-LABEL: @zero_point_of_the_run
// CHECK: tn.matmul %arg0, {{.*}} -> tensor<4x3xi32>
func.func @zero_point_of_the_run(%q: tensor<4x2xui8>, %point: tensor<4x1xi32>) -> tensor<4x3xi32> {
  %w = tn.constant dense<[[1, -200], [3, 4], [255, 6]]> : tensor<3x2xi32> -> tensor<3x2xi32>
  %0 = tn.cast %q {to = i32} : (tensor<4x2xui8>) -> tensor<4x2xi32>
  %1 = tn.binary sub %0, %point : (tensor<4x2xi32>, tensor<4x1xi32>) -> tensor<4x2xi32>
  %2 = tn.matmul %1, %w {transpose_rhs} : (tensor<4x2xi32>, tensor<3x2xi32>) -> tensor<4x3xi32>
  return %2 : tensor<4x3xi32>
}
