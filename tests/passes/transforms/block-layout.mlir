// RUN: tenon-opt %s --tn-block-layout=block=4 %with-locations | FileCheck %s
// RUN: %same-values %s --tn-block-layout=block=4
// RUN: not tenon-opt %s --tn-block-layout=block=0 2>&1 | FileCheck %s --check-prefix=ZERO
// ZERO: the block size must be positive

!image = tensor<1x3x5xf32>
!six = tensor<1x6x5xf32>
!eight = tensor<1x8x5xf32>

// The image is read where it is. The division leaves NaNs in the spare lanes, which must not spread.
// CHECK-LABEL: @carried_between_layers
// CHECK-NEXT: tn.conv %arg0, %arg1 {{.*}} output_block = 4 {{.*}} -> tensor<1x2x5x4xf32> loc("first")
// CHECK-NEXT: tn.block %arg2
// CHECK-NEXT: tn.binary div %0, %1 {{.*}} loc("scale")
// CHECK-NEXT: tn.pool max %2 {{.*}} loc("pool")
// CHECK-NEXT: tn.conv %3, %arg3 {{.*}} loc("second")
// CHECK-NEXT: tn.binary add %4, %0
// CHECK-NEXT: tn.reduce mean %5 {axes = array<i64: 2>}
// CHECK-NEXT: tn.unblock %6 {channels = 6 : i64}
// CHECK-NEXT: return
func.func @carried_between_layers(%x: !image, %v: tensor<6x3x3xf32>, %scale: tensor<1x6x1xf32>,
    %w: tensor<6x6x3xf32>)
    -> tensor<1x6x1xf32> {
  %0 = tn.conv %x, %v {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>}
      : (!image, tensor<6x3x3xf32>) -> !six loc("first")
  %1 = tn.binary div %0, %scale : (!six, tensor<1x6x1xf32>) -> !six loc("scale")
  %2 = tn.pool max %1 {window = array<i64: 3>, strides = array<i64: 1>, dilations = array<i64: 1>,
      pad_low = #tn.dims<1>, pad_high = #tn.dims<1>}
      : (!six) -> !six loc("pool")
  %3 = tn.conv %2, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>}
      : (!six, tensor<6x6x3xf32>) -> !six loc("second")
  %4 = tn.binary add %3, %0 : (!six, !six) -> !six
  %5 = tn.reduce mean %4 {axes = array<i64: 2>} : (!six) -> tensor<1x6x1xf32>
  return %5 : tensor<1x6x1xf32>
}

// CHECK-LABEL: @depthwise_and_an_operand_for_all_channels
// CHECK-NEXT: tn.block %arg0 {size = 4 : i64}
// CHECK-NEXT: tn.conv %0, {{.*}} output_block = 4
// CHECK-NEXT: tn.reshape %arg2 {shape = #tn.dims<1, 1, 5, 1>}
// CHECK-NEXT: tn.binary mul %1, %2
// CHECK-NEXT: tn.unblock
func.func @depthwise_and_an_operand_for_all_channels(%x: !image, %w: tensor<3x1x3xf32>,
    %mask: tensor<1x1x5xf32>)
    -> !image {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>, groups = 3}
      : (!image, tensor<3x1x3xf32>) -> !image
  %1 = tn.binary mul %0, %mask : (!image, tensor<1x1x5xf32>) -> !image
  return %1 : !image
}

// CHECK-LABEL: @movement_by_whole_blocks
// CHECK-NEXT: tn.conv
// CHECK-NEXT: tn.block %arg2
// CHECK-NEXT: tn.concat %0, %1 {{.*}} -> tensor<1x4x5x4xf32>
// CHECK-NEXT: tn.slice %2 {sizes = #tn.dims<1, 3, 5, 4>, starts = #tn.dims<0, 1, 0, 0>
// CHECK-NEXT: tn.pad wrap %3, {{.*}} -> tensor<1x3x7x4xf32>
// CHECK-NEXT: tn.unblock %4 {channels = 9 : i64}
func.func @movement_by_whole_blocks(%x: !image, %w: tensor<8x3x3xf32>, %y: !six, %value: tensor<f32>)
    -> tensor<1x9x7xf32> {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>}
      : (!image, tensor<8x3x3xf32>) -> !eight
  %1 = tn.concat %0, %y {axis = 1} : (!eight, !six) -> tensor<1x14x5xf32>
  %2 = tn.slice %1 {starts = #tn.dims<0, 4, 0>, sizes = #tn.dims<1, 9, 5>, steps = array<i64: 1, 1, 1>}
      : (tensor<1x14x5xf32>) -> tensor<1x9x5xf32>
  %3 = tn.pad wrap %2, %value {low = #tn.dims<0, 0, 2>, high = #tn.dims<0, 0, 0>}
      : (tensor<1x9x5xf32>, tensor<f32>) -> tensor<1x9x7xf32>
  return %3 : tensor<1x9x7xf32>
}

// CHECK-LABEL: @work_across_channels_stays_plain
// CHECK: %1 = tn.unblock
// CHECK-NEXT: tn.concat %1, %1
// CHECK-NEXT: tn.slice %1
// CHECK-NEXT: tn.pad edge %1
// CHECK-NEXT: tn.reduce sum %1
func.func @work_across_channels_stays_plain(%x: !image, %w: tensor<6x3x3xf32>, %value: tensor<f32>)
    -> (tensor<1x12x5xf32>, !image, !eight, tensor<1x1x5xf32>) {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>}
      : (!image, tensor<6x3x3xf32>) -> !six
  %1 = tn.concat %0, %0 {axis = 1} : (!six, !six) -> tensor<1x12x5xf32>
  %2 = tn.slice %0 {starts = #tn.dims<0, 1, 0>, sizes = #tn.dims<1, 3, 5>, steps = array<i64: 1, 1, 1>}
      : (!six) -> !image
  %3 = tn.pad edge %0, %value {low = #tn.dims<0, 0, 0>, high = #tn.dims<0, 2, 0>}
      : (!six, tensor<f32>) -> !eight
  %4 = tn.reduce sum %0 {axes = array<i64: 1>} : (!six) -> tensor<1x1x5xf32>
  return %1, %2, %3, %4 : tensor<1x12x5xf32>, !image, !eight, tensor<1x1x5xf32>
}

// CHECK-LABEL: @groups_that_split_a_block_stay_plain
// CHECK-NEXT: tn.conv %arg0, {{.*}} -> tensor<1x6x5xf32>
// CHECK-NEXT: tn.pool max %0
// CHECK-NEXT: return
func.func @groups_that_split_a_block_stay_plain(%x: !eight, %w: tensor<6x4x3xf32>) -> !six {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>, groups = 2}
      : (!eight, tensor<6x4x3xf32>) -> !six
  %1 = tn.pool max %0 {window = array<i64: 3>, strides = array<i64: 1>, dilations = array<i64: 1>,
      pad_low = #tn.dims<1>, pad_high = #tn.dims<1>}
      : (!six) -> !six
  return %1 : !six
}

// CHECK-LABEL: @other_types_stay_plain
// CHECK-NEXT: tn.conv %arg0
// CHECK-NEXT: return
func.func @other_types_stay_plain(%x: tensor<1x8x5xf64>, %w: tensor<8x8x3xf64>) -> tensor<1x8x5xf64> {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>}
      : (tensor<1x8x5xf64>, tensor<8x8x3xf64>) -> tensor<1x8x5xf64>
  return %0 : tensor<1x8x5xf64>
}

// CHECK-LABEL: @groups_of_whole_blocks
// CHECK-NEXT: tn.block %arg0
// CHECK-NEXT: tn.conv %0, {{.*}} groups = 2 {{.*}} output_block = 4
// CHECK-NEXT: tn.unblock %1
func.func @groups_of_whole_blocks(%x: !eight, %w: tensor<8x4x1xf32>) -> !eight {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>, groups = 2}
      : (!eight, tensor<8x4x1xf32>) -> !eight
  return %0 : !eight
}

// CHECK-LABEL: @groups_that_split_an_input_block_read_it_plain
// CHECK-NEXT: tn.conv %arg0, {{.*}} output_block = 4
// CHECK-NEXT: tn.unblock %0
func.func @groups_that_split_an_input_block_read_it_plain(%x: !six, %w: tensor<8x3x1xf32>) -> !eight {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>, groups = 2}
      : (!six, tensor<8x3x1xf32>) -> !eight
  return %0 : !eight
}

// CHECK-LABEL: @concat_and_slice_along_another_axis
// CHECK-NEXT: tn.conv
// CHECK-NEXT: tn.block %arg2
// CHECK-NEXT: tn.concat %0, %1 {axis = 2
// CHECK-NEXT: tn.slice %2 {{.*}} steps = array<i64: 1, 1, -2, 1>
// CHECK-NEXT: tn.unblock %3
func.func @concat_and_slice_along_another_axis(%x: !image, %w: tensor<6x3x1xf32>, %y: !six) -> !six {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (!image, tensor<6x3x1xf32>) -> !six
  %1 = tn.concat %0, %y {axis = 2} : (!six, !six) -> tensor<1x6x10xf32>
  %2 = tn.slice %1 {starts = #tn.dims<0, 0, 9>, sizes = #tn.dims<1, 6, 5>, steps = array<i64: 1, 1, -2>}
      : (tensor<1x6x10xf32>) -> !six
  return %2 : !six
}

// CHECK-LABEL: @every_other_channel_stays_plain
// CHECK: %1 = tn.unblock
// CHECK-NEXT: tn.slice %1
func.func @every_other_channel_stays_plain(%x: !image, %w: tensor<6x3x1xf32>) -> !image {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (!image, tensor<6x3x1xf32>) -> !six
  %1 = tn.slice %0 {starts = #tn.dims<0, 0, 0>, sizes = #tn.dims<1, 3, 5>, steps = array<i64: 1, 2, 1>}
      : (!six) -> !image
  return %1 : !image
}

// CHECK-LABEL: @one_channel_spread_over_plain_ones_stays_plain
// CHECK: %1 = tn.unblock
// CHECK-NEXT: tn.binary mul %arg0, %1
func.func @one_channel_spread_over_plain_ones_stays_plain(%x: !image, %w: tensor<1x3x1xf32>) -> !image {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (!image, tensor<1x3x1xf32>) -> tensor<1x1x5xf32>
  %1 = tn.binary mul %x, %0 : (!image, tensor<1x1x5xf32>) -> !image
  return %1 : !image
}

!open = tensor<1x?x5xf32, #tn.dims<"s0">>
!joined = tensor<1x?x5xf32, #tn.dims<"s0 + 8">>

// CHECK-LABEL: @symbolic_channels_stay_plain
// CHECK: %1 = tn.unblock
// CHECK-NEXT: tn.concat %1, %arg2
func.func @symbolic_channels_stay_plain(%x: !image, %w: tensor<8x3x1xf32>, %y: !open) -> !joined {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (!image, tensor<8x3x1xf32>) -> !eight
  %1 = tn.concat %0, %y {axis = 1} : (!eight, !open) -> !joined
  return %1 : !joined
}

// CHECK-LABEL: @blocks_of_another_size_stay
// CHECK-NEXT: tn.conv %arg0, {{.*}} output_block = 2
// CHECK-NEXT: tn.unblock %0
// CHECK-NEXT: tn.unary tanh %1
func.func @blocks_of_another_size_stay(%x: !image, %w: tensor<6x3x1xf32>) -> !six {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>, output_block = 2}
      : (!image, tensor<6x3x1xf32>) -> tensor<1x3x5x2xf32>
  %1 = tn.unblock %0 {channels = 6} : (tensor<1x3x5x2xf32>) -> !six
  %2 = tn.unary tanh %1 : (!six) -> !six
  return %2 : !six
}
