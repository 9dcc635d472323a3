// RUN: tenon-opt %s --tn-choose-winograd --tn-separate-padding --tn-fuse | FileCheck %s
// RUN: %same-values %s --tn-choose-winograd --tn-separate-padding --tn-fuse

!image = tensor<1x4x16x16x8xf32>

// CHECK-LABEL: @large_tiles_with_their_pool
// CHECK-NOT: tn.pad
// CHECK: tn.fused
// CHECK: tn.conv {{.*}} pad_low = #tn.dims<1, 1>, {{.*}} winograd = 4
// CHECK-NEXT: tn.pool max
// CHECK-NEXT: tn.yield
func.func @large_tiles_with_their_pool(%x: !image) -> tensor<1x4x8x8x8xf32> {
  %w = tn.constant dense<0.25> : tensor<32x32x3x3xf32> -> tensor<32x32x3x3xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, pad_low = #tn.dims<1, 1>,
      pad_high = #tn.dims<1, 1>, output_block = 8} : (!image, tensor<32x32x3x3xf32>) -> !image
  %1 = tn.pool max %0 {window = array<i64: 2, 2>, strides = array<i64: 2, 2>, dilations = array<i64: 1, 1>,
      pad_low = #tn.dims<0, 0>, pad_high = #tn.dims<0, 0>} : (!image) -> tensor<1x4x8x8x8xf32>
  return %1 : tensor<1x4x8x8x8xf32>
}

!deep = tensor<1x64x7x7x8xf32>

// The filters of the larger tile would take longer to read than its products save.
// CHECK-LABEL: @small_tiles_for_many_weights
// CHECK: tn.conv {{.*}} winograd = 2
func.func @small_tiles_for_many_weights(%x: !deep) -> !deep {
  %w = tn.constant dense<0.25> : tensor<512x512x3x3xf32> -> tensor<512x512x3x3xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, pad_low = #tn.dims<1, 1>,
      pad_high = #tn.dims<1, 1>, output_block = 8} : (!deep, tensor<512x512x3x3xf32>) -> !deep
  return %0 : !deep
}

!pixel = tensor<1x4x1x1x8xf32>

// CHECK-LABEL: @one_pixel_stays_direct
// CHECK-NOT: winograd
func.func @one_pixel_stays_direct(%x: !pixel) -> !pixel {
  %w = tn.constant dense<0.25> : tensor<32x32x3x3xf32> -> tensor<32x32x3x3xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, pad_low = #tn.dims<1, 1>,
      pad_high = #tn.dims<1, 1>, output_block = 8} : (!pixel, tensor<32x32x3x3xf32>) -> !pixel
  return %0 : !pixel
}

// CHECK-LABEL: @strides_and_run_time_weights_stay_direct
// CHECK-NOT: winograd
func.func @strides_and_run_time_weights_stay_direct(%x: !image, %given: tensor<32x32x3x3xf32>) -> tensor<1x4x8x8x8xf32> {
  %w = tn.constant dense<0.25> : tensor<32x32x3x3xf32> -> tensor<32x32x3x3xf32>
  %0 = tn.conv %x, %given {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, pad_low = #tn.dims<1, 1>,
      pad_high = #tn.dims<1, 1>, output_block = 8} : (!image, tensor<32x32x3x3xf32>) -> !image
  %1 = tn.conv %0, %w {strides = array<i64: 2, 2>, dilations = array<i64: 1, 1>, pad_low = #tn.dims<1, 1>,
      pad_high = #tn.dims<1, 1>, output_block = 8} : (!image, tensor<32x32x3x3xf32>) -> tensor<1x4x8x8x8xf32>
  return %1 : tensor<1x4x8x8x8xf32>
}

// CHECK-LABEL: @a_float16_layer_stays_direct
// CHECK-NOT: winograd
func.func @a_float16_layer_stays_direct(%x: !image) -> tensor<1x4x16x16x8xf16> {
  %w = tn.constant dense<0.25> : tensor<32x32x3x3xf32> -> tensor<32x32x3x3xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, pad_low = #tn.dims<1, 1>,
      pad_high = #tn.dims<1, 1>, output_block = 8} : (!image, tensor<32x32x3x3xf32>) -> !image
  %1 = tn.cast %0 {to = f16} : (!image) -> tensor<1x4x16x16x8xf16>
  return %1 : tensor<1x4x16x16x8xf16>
}
