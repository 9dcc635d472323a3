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

// CHECK-LABEL: @operation_that_broadcasts_the_anchor_is_no_epilogue
// CHECK: } loc("sum")
// CHECK: } loc("centre")
func.func @operation_that_broadcasts_the_anchor_is_no_epilogue(%x: !m) -> !m {
  %0 = tn.reduce sum %x {axes = array<i64: 1>} : (!m) -> tensor<4x1xf32> loc("sum")
  %1 = tn.binary sub %x, %0 : (!m, tensor<4x1xf32>) -> !m loc("centre")
  return %1 : !m
}

// A product reads each element many times.
// CHECK-LABEL: @product_leaves_its_producers
// CHECK: } loc("exp")
// CHECK: } loc("product")
func.func @product_leaves_its_producers(%x: !m) -> !m {
  %0 = tn.unary exp %x : (!m) -> !m loc("exp")
  %1 = tn.matmul %0, %x : (!m, !m) -> !m loc("product")
  return %1 : !m
}

// CHECK-LABEL: @elementwise_users_share_a_producer
// CHECK: } loc(fused["exp", "square"])
// CHECK-NEXT: return
func.func @elementwise_users_share_a_producer(%x: !m) -> !m {
  %0 = tn.unary exp %x : (!m) -> !m loc("exp")
  %1 = tn.binary mul %0, %0 : (!m, !m) -> !m loc("square")
  return %1 : !m
}

// CHECK-LABEL: @producer_read_at_two_places_is_stored
// CHECK: } loc("exp")
// CHECK: } loc(fused["flip", "sum"])
func.func @producer_read_at_two_places_is_stored(%x: !m) -> !m {
  %0 = tn.unary exp %x : (!m) -> !m loc("exp")
  %1 = tn.transpose %0 {permutation = array<i64: 1, 0>} : (!m) -> !m loc("flip")
  %2 = tn.binary add %0, %1 : (!m, !m) -> !m loc("sum")
  return %2 : !m
}

!row = tensor<1x?xf32, #tn.dims<"s0">>
!rows = tensor<3x?xf32, #tn.dims<"s0">>

// CHECK-LABEL: @symbolic_broadcast_reads_from_memory
// CHECK: } loc("reverse")
// CHECK: } loc("repeat")
func.func @symbolic_broadcast_reads_from_memory(%x: !row) -> !rows {
  %0 = tn.slice %x {starts = #tn.dims<0, "s0 - 1">, sizes = #tn.dims<1, "s0">, steps = array<i64: 1, -1>}
      : (!row) -> !row loc("reverse")
  %1 = tn.broadcast %0 {shape = #tn.dims<3, "s0">} : (!row) -> !rows loc("repeat")
  return %1 : !rows
}

// CHECK-LABEL: @other_operations_stand_alone
// CHECK: } loc("exp")
// CHECK: } loc("total")
// CHECK: } loc("log")
func.func @other_operations_stand_alone(%x: !m) -> !m {
  %0 = tn.unary exp %x : (!m) -> !m loc("exp")
  %1 = tn.cumulate sum %0 {axis = 1} : (!m) -> !m loc("total")
  %2 = tn.unary log %1 : (!m) -> !m loc("log")
  return %2 : !m
}

// CHECK-LABEL: @kernels_stay_on_their_side_of_a_loop
// CHECK: } loc("product")
// CHECK: } loc("exp")
// CHECK-NEXT: tn.loop
// CHECK: } loc(fused["add", "scale"])
func.func @kernels_stay_on_their_side_of_a_loop(%x: !m) -> !m {
  %0 = tn.matmul %x, %x : (!m, !m) -> !m loc("product")
  %1 = tn.unary exp %x : (!m) -> !m loc("exp")
  %2 = tn.loop %x {trips = #tn.dims<2>} : (!m) -> !m {
  ^bb0(%number: tensor<i64>, %carried: !m):
    %3 = tn.binary add %carried, %0 : (!m, !m) -> !m loc("add")
    %4 = tn.binary mul %3, %1 : (!m, !m) -> !m loc("scale")
    tn.yield %4 : !m
  }
  return %2 : !m
}

// CHECK-LABEL: @a_kernel_has_at_most_32_operations
// CHECK: } loc(fused["product", {{.*}}"step31"])
// CHECK: } loc("step32")
func.func @a_kernel_has_at_most_32_operations(%x: !m) -> !m {
  %0 = tn.matmul %x, %x : (!m, !m) -> !m loc("product")
  %1 = tn.unary neg %0 : (!m) -> !m
  %2 = tn.unary neg %1 : (!m) -> !m
  %3 = tn.unary neg %2 : (!m) -> !m
  %4 = tn.unary neg %3 : (!m) -> !m
  %5 = tn.unary neg %4 : (!m) -> !m
  %6 = tn.unary neg %5 : (!m) -> !m
  %7 = tn.unary neg %6 : (!m) -> !m
  %8 = tn.unary neg %7 : (!m) -> !m
  %9 = tn.unary neg %8 : (!m) -> !m
  %10 = tn.unary neg %9 : (!m) -> !m
  %11 = tn.unary neg %10 : (!m) -> !m
  %12 = tn.unary neg %11 : (!m) -> !m
  %13 = tn.unary neg %12 : (!m) -> !m
  %14 = tn.unary neg %13 : (!m) -> !m
  %15 = tn.unary neg %14 : (!m) -> !m
  %16 = tn.unary neg %15 : (!m) -> !m
  %17 = tn.unary neg %16 : (!m) -> !m
  %18 = tn.unary neg %17 : (!m) -> !m
  %19 = tn.unary neg %18 : (!m) -> !m
  %20 = tn.unary neg %19 : (!m) -> !m
  %21 = tn.unary neg %20 : (!m) -> !m
  %22 = tn.unary neg %21 : (!m) -> !m
  %23 = tn.unary neg %22 : (!m) -> !m
  %24 = tn.unary neg %23 : (!m) -> !m
  %25 = tn.unary neg %24 : (!m) -> !m
  %26 = tn.unary neg %25 : (!m) -> !m
  %27 = tn.unary neg %26 : (!m) -> !m
  %28 = tn.unary neg %27 : (!m) -> !m
  %29 = tn.unary neg %28 : (!m) -> !m
  %30 = tn.unary neg %29 : (!m) -> !m
  %31 = tn.unary neg %30 : (!m) -> !m loc("step31")
  %32 = tn.unary neg %31 : (!m) -> !m loc("step32")
  return %32 : !m
}
