// RUN: tenon-opt %s --tn-fold-constants %with-locations | FileCheck %s
// RUN: %same-values %s --tn-fold-constants

// CHECK-LABEL: @chain
// CHECK-NEXT: tn.constant dense<[-3.000000e+00, -6.000000e+00]> {{.*}} loc("negate")
// CHECK-NEXT: tn.binary add %arg0, %0
func.func @chain(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = tn.constant dense<[1.0, 2.0]> : tensor<2xf32> -> tensor<2xf32>
  %b = tn.constant dense<3.0> : tensor<f32> -> tensor<f32>
  %0 = tn.binary mul %a, %b : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %1 = tn.unary neg %0 : (tensor<2xf32>) -> tensor<2xf32> loc("negate")
  %2 = tn.binary add %x, %1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// 2^53 + 1 is not a double.
// CHECK-LABEL: @integers_stay_exact
// CHECK-NEXT: tn.constant dense<9007199254740993>
// CHECK-NEXT: return
func.func @integers_stay_exact() -> tensor<i64> {
  %a = tn.constant dense<9007199254740992> : tensor<i64> -> tensor<i64>
  %b = tn.constant dense<1> : tensor<i64> -> tensor<i64>
  %0 = tn.binary add %a, %b : (tensor<i64>, tensor<i64>) -> tensor<i64>
  return %0 : tensor<i64>
}

// CHECK-LABEL: @large_result_is_kept_out_of_the_text
// CHECK-NEXT: tn.constant dense_resource<{{.*}}> : tensor<9x2xf32>
// CHECK-NEXT: return
func.func @large_result_is_kept_out_of_the_text() -> tensor<9x2xf32> {
  %a = tn.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32> -> tensor<1x2xf32>
  %b = tn.constant dense<3.0> : tensor<9x1xf32> -> tensor<9x1xf32>
  %0 = tn.binary mul %a, %b : (tensor<1x2xf32>, tensor<9x1xf32>) -> tensor<9x2xf32>
  return %0 : tensor<9x2xf32>
}

// CHECK-LABEL: @much_larger_result_stays
// CHECK: tn.binary mul
func.func @much_larger_result_stays() -> tensor<1000x1000xf32> {
  %a = tn.constant dense<2.0> : tensor<1x1000xf32> -> tensor<1x1000xf32>
  %b = tn.constant dense<3.0> : tensor<1000x1xf32> -> tensor<1000x1xf32>
  %0 = tn.binary mul %a, %b : (tensor<1x1000xf32>, tensor<1000x1xf32>) -> tensor<1000x1000xf32>
  return %0 : tensor<1000x1000xf32>
}

// CHECK-LABEL: @repetition_stays
// CHECK: tn.broadcast
func.func @repetition_stays() -> tensor<1000000xf32> {
  %a = tn.constant dense<1.0> : tensor<1xf32> -> tensor<1xf32>
  %0 = tn.broadcast %a {shape = #tn.dims<1000000>} : (tensor<1xf32>) -> tensor<1000000xf32>
  return %0 : tensor<1000000xf32>
}

// CHECK-LABEL: @symbolic_value_stays
// CHECK: tn.dims
func.func @symbolic_value_stays(%x: tensor<1x?xf32, #tn.dims<"s0">>) -> tensor<1xi64> {
  %0 = tn.dims <"s0"> -> tensor<1xi64>
  return %0 : tensor<1xi64>
}

// CHECK-LABEL: @bad_index_is_left_for_the_run
// CHECK: tn.gather
func.func private @bad_index_is_left_for_the_run() -> tensor<f32> {
  %a = tn.constant dense<[1.0, 2.0]> : tensor<2xf32> -> tensor<2xf32>
  %index = tn.constant dense<2> : tensor<i64> -> tensor<i64>
  %0 = tn.gather %a, %index {axis = 0} : (tensor<2xf32>, tensor<i64>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @static_dimensions
// CHECK-NEXT: tn.constant dense<[3, 4]>
// CHECK-NEXT: return
func.func @static_dimensions() -> tensor<2xi64> {
  %0 = tn.dims <3, 4> -> tensor<2xi64>
  return %0 : tensor<2xi64>
}

// CHECK-LABEL: @indices_stay
// CHECK-NEXT: tn.iota
func.func @indices_stay() -> tensor<5xi64> {
  %0 = tn.iota <5> {axis = 0} -> tensor<5xi64>
  return %0 : tensor<5xi64>
}

// CHECK-LABEL: @number_of_the_run_stays
// CHECK-NEXT: tn.run_number
func.func @number_of_the_run_stays() -> tensor<i64> {
  %0 = tn.run_number : tensor<i64>
  return %0 : tensor<i64>
}

// CHECK-LABEL: @long_work_stays
// CHECK: tn.matmul
func.func private @long_work_stays() -> tensor<1300x1300xf32> {
  %a = tn.constant dense<1.0> : tensor<1300x1300xf32> -> tensor<1300x1300xf32>
  %0 = tn.matmul %a, %a : (tensor<1300x1300xf32>, tensor<1300x1300xf32>) -> tensor<1300x1300xf32>
  return %0 : tensor<1300x1300xf32>
}

// CHECK-LABEL: @inside_both_branches
// CHECK: tn.if
// CHECK-NEXT: tn.constant dense<-3.000000e+00>
// CHECK-NEXT: tn.yield
// CHECK-NEXT: else
// CHECK-NEXT: tn.constant dense<9.000000e+00>
func.func @inside_both_branches(%condition: tensor<i1>) -> tensor<f32> {
  %a = tn.constant dense<3.0> : tensor<f32> -> tensor<f32>
  %0 = tn.if %condition : (tensor<i1>) -> tensor<f32> {
    %1 = tn.unary neg %a : (tensor<f32>) -> tensor<f32>
    tn.yield %1 : tensor<f32>
  } else {
    %1 = tn.binary mul %a, %a : (tensor<f32>, tensor<f32>) -> tensor<f32>
    tn.yield %1 : tensor<f32>
  }
  return %0 : tensor<f32>
}
