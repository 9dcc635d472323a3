// RUN: tenon-opt %s --tn-fuse-attention %with-locations | FileCheck %s
// RUN: %same-values %s --tn-fuse-attention

!rows = tensor<1x5x4xf32>
!split = tensor<1x5x2x2xf32>
!heads = tensor<1x2x5x2xf32>
!scores = tensor<1x2x5x5xf32>
!weights = tensor<1x4x4xf32>
!m = tensor<5x5xf32>

// The three projections become one, with zeros for the missing biases, and the kernel reads its slices.
// CHECK-LABEL: @projected
// CHECK: tn.matmul {{.*}} -> tensor<1x5x12xf32> loc(fused["v", "k", "q"])
// CHECK: %[[ALL:.*]] = tn.binary add {{.*}} -> tensor<1x5x12xf32>
// CHECK-NEXT: tn.fused %[[ALL]], %arg1 :
// CHECK-COUNT-3: tn.slice
// CHECK: tn.constant dense<2.500000e-01>
// CHECK-NEXT: tn.binary mul {{.*}} loc("scale")
// CHECK: tn.softmax {{.*}} loc("softmax")
// CHECK-NEXT: tn.matmul {{.*}} loc("mix")
// CHECK-NEXT: tn.transpose {{.*}} loc("join")
// CHECK-NEXT: tn.yield
// CHECK-NEXT: } loc(fused[{{.*}}"scores", "scale", "mask", "softmax", "mix", "join"])
// CHECK-NEXT: return
func.func @projected(%x: !rows, %mask: tensor<1x1x1x5xf32>) -> !split {
  %wq = tn.constant dense<[[[1., 0., 2., -1.], [0., 1., -1., 0.], [1., 1., 0., 0.], [-1., 0., 0., 1.]]]> : !weights -> !weights
  %q = tn.matmul %x, %wq : (!rows, !weights) -> !rows loc("q")
  %wk = tn.constant dense<[[[0., 1., 0., 1.], [1., -1., 0., 0.], [0., 0., 1., -1.], [2., 0., 1., 0.]]]> : !weights -> !weights
  %k = tn.matmul %x, %wk : (!rows, !weights) -> !rows loc("k")
  %wv = tn.constant dense<[[[2., 1., 0., 0.], [0., 0., 1., 3.], [1., 0., -2., 0.], [0., 1., 0., 1.]]]> : !weights -> !weights
  %v = tn.matmul %x, %wv : (!rows, !weights) -> !rows loc("v")
  %bias = tn.constant dense<[[[1., 2., 3., 4.]]]> : tensor<1x1x4xf32> -> tensor<1x1x4xf32>
  %biased = tn.binary add %bias, %v : (tensor<1x1x4xf32>, !rows) -> !rows
  %q1 = tn.reshape %q {shape = #tn.dims<1, 5, 2, 2>} : (!rows) -> !split
  %k1 = tn.reshape %k {shape = #tn.dims<1, 5, 2, 2>} : (!rows) -> !split
  %v1 = tn.reshape %biased {shape = #tn.dims<1, 5, 2, 2>} : (!rows) -> !split
  %q2 = tn.transpose %q1 {permutation = array<i64: 0, 2, 1, 3>} : (!split) -> !heads
  %k2 = tn.transpose %k1 {permutation = array<i64: 0, 2, 1, 3>} : (!split) -> !heads
  %v2 = tn.transpose %v1 {permutation = array<i64: 0, 2, 1, 3>} : (!split) -> !heads
  %0 = tn.matmul %q2, %k2 {transpose_rhs} : (!heads, !heads) -> !scores loc("scores")
  %root = tn.constant dense<4.0> : tensor<f32> -> tensor<f32>
  %1 = tn.binary div %0, %root : (!scores, tensor<f32>) -> !scores loc("scale")
  %2 = tn.binary add %1, %mask : (!scores, tensor<1x1x1x5xf32>) -> !scores loc("mask")
  %3 = tn.softmax %2 {axis = 3} : (!scores) -> !scores loc("softmax")
  %4 = tn.matmul %3, %v2 : (!scores, !heads) -> !heads loc("mix")
  %5 = tn.transpose %4 {permutation = array<i64: 0, 2, 1, 3>} : (!heads) -> !split loc("join")
  return %5 : !split
}

// A mask that varies both ways is stored transposed.
// CHECK-LABEL: @masked_and_guarded
// CHECK: %[[MASK:.*]] = tn.transpose %arg3
// CHECK-NEXT: tn.fused %arg0, %arg1, %[[MASK]], %arg2 :
// CHECK: } loc(fused["scores", "mask", "softmax", "isnan", "guard", "mix"])
// CHECK-NEXT: return
func.func @masked_and_guarded(%q: !m, %k: !m, %v: !m, %mask: tensor<5x5xi1>) -> !m {
  %hidden = tn.constant dense<0xFF800000> : tensor<f32> -> tensor<f32>
  %zero = tn.constant dense<0.0> : tensor<f32> -> tensor<f32>
  %0 = tn.matmul %q, %k : (!m, !m) -> !m loc("scores")
  %1 = tn.select %mask, %0, %hidden : (tensor<5x5xi1>, !m, tensor<f32>) -> !m loc("mask")
  %2 = tn.softmax %1 {axis = 1} : (!m) -> !m loc("softmax")
  %3 = tn.compare ne %2, %2 : (!m, !m) -> tensor<5x5xi1> loc("isnan")
  %4 = tn.select %3, %zero, %2 : (tensor<5x5xi1>, tensor<f32>, !m) -> !m loc("guard")
  %5 = tn.matmul %4, %v : (!m, !m) -> !m loc("mix")
  return %5 : !m
}

// CHECK-LABEL: @scores_that_are_an_output
// CHECK-NOT: tn.fused
func.func @scores_that_are_an_output(%q: !m, %k: !m, %v: !m) -> (!m, !m) {
  %0 = tn.matmul %q, %k : (!m, !m) -> !m
  %1 = tn.softmax %0 {axis = 1} : (!m) -> !m
  %2 = tn.matmul %1, %v : (!m, !m) -> !m
  return %2, %0 : !m, !m
}

// CHECK-LABEL: @softmax_over_queries
// CHECK-NOT: tn.fused
func.func @softmax_over_queries(%q: !m, %k: !m, %v: !m) -> !m {
  %0 = tn.matmul %q, %k : (!m, !m) -> !m
  %1 = tn.softmax %0 {axis = 0} : (!m) -> !m
  %2 = tn.matmul %1, %v : (!m, !m) -> !m
  return %2 : !m
}

// CHECK-LABEL: @weights_on_the_right
// CHECK-NOT: tn.fused
func.func @weights_on_the_right(%q: !m, %k: !m, %v: !m) -> !m {
  %0 = tn.matmul %q, %k : (!m, !m) -> !m
  %1 = tn.softmax %0 {axis = 1} : (!m) -> !m
  %2 = tn.matmul %v, %1 : (!m, !m) -> !m
  return %2 : !m
}
