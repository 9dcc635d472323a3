// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{cannot reshape float32[2x3] to 7: the element counts differ}}
  %0 = tn.reshape %a {shape = #tn.dims<7>} : (tensor<2x3xf32>) -> tensor<7xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the result's shape -2x-3 is negative or too large}}
  %0 = tn.reshape %a {shape = #tn.dims<-2, -3>} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x1xf32>) {
  // expected-error @below {{is negative or too large}}
  %0 = tn.broadcast %a {shape = #tn.dims<4294967296, 4294967296>} : (tensor<1x1xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the shape has 3 entries, but needs 2}}
  %0 = tn.broadcast %a {shape = #tn.dims<1, 2, 3>} : (tensor<2x3xf32>) -> tensor<1x2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{cannot broadcast float32[2x3] to 4x3}}
  %0 = tn.broadcast %a {shape = #tn.dims<4, 3>} : (tensor<2x3xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{[1, 1] is not a permutation of the axes of float32[2x3]}}
  %0 = tn.transpose %a {permutation = array<i64: 1, 1>} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{starts has 1 entries, but needs 2}}
  %0 = tn.slice %a {starts = #tn.dims<0>, sizes = #tn.dims<1, 1>, steps = array<i64: 1, 1>}
      : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{sizes has 1 entries, but needs 2}}
  %0 = tn.slice %a {starts = #tn.dims<0, 0>, sizes = #tn.dims<1>, steps = array<i64: 1, 1>}
      : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{steps has 1 entries, but needs 2}}
  %0 = tn.slice %a {starts = #tn.dims<0, 0>, sizes = #tn.dims<1, 1>, steps = array<i64: 1>}
      : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{index 3 is outside axis 1 of float32[2x3]}}
  %0 = tn.slice %a {starts = #tn.dims<0, 1>, sizes = #tn.dims<2, 2>, steps = array<i64: 1, 2>}
      : (tensor<2x3xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{index -1 is outside axis 0}}
  %0 = tn.slice %a {starts = #tn.dims<0, 0>, sizes = #tn.dims<2, 3>, steps = array<i64: -1, 1>}
      : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs at least one input}}
  %0 = tn.concat {axis = 0} : () -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{float32[2x3] has no axis 2}}
  %0 = tn.concat %a, %b {axis = 2} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2xf32>) {
  // expected-error @below {{float32[2] has no axis 1}}
  %0 = tn.concat %a, %b {axis = 1} : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xi32>) {
  // expected-error @below {{the element types}}
  %0 = tn.concat %a, %b {axis = 0} : (tensor<2x3xf32>, tensor<2x3xi32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x4xf32>) {
  // expected-error @below {{float32[2x3] and float32[2x4] differ outside axis 0}}
  %0 = tn.concat %a, %b {axis = 0} : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<f32>) {
  // expected-error @below {{low has 1 entries, but needs 2}}
  %0 = tn.pad edge %a, %b {low = #tn.dims<0>, high = #tn.dims<0, 0>}
      : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<f32>) {
  // expected-error @below {{high has 1 entries, but needs 2}}
  %0 = tn.pad edge %a, %b {low = #tn.dims<0, 0>, high = #tn.dims<0>}
      : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<i32>) {
  // expected-error @below {{the element types}}
  %0 = tn.pad constant %a, %b {low = #tn.dims<0, 0>, high = #tn.dims<0, 0>}
      : (tensor<2x3xf32>, tensor<i32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<1xf32>) {
  // expected-error @below {{the padding value must be a scalar, not float32[1]}}
  %0 = tn.pad constant %a, %b {low = #tn.dims<0, 0>, high = #tn.dims<0, 0>}
      : (tensor<2x3xf32>, tensor<1xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<f32>) {
  // expected-error @below {{pads must not be negative}}
  %0 = tn.pad constant %a, %b {low = #tn.dims<0, -1>, high = #tn.dims<0, 1>}
      : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<0xf32>, %b: tensor<f32>) {
  // expected-error @below {{an empty axis can only be padded with a constant}}
  %0 = tn.pad reflect %a, %b {low = #tn.dims<1>, high = #tn.dims<0>}
      : (tensor<0xf32>, tensor<f32>) -> tensor<1xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<i64>) {
  // expected-error @below {{float32[2x3] has no axis -1}}
  %0 = tn.gather %a, %b {axis = -1} : (tensor<2x3xf32>, tensor<i64>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<ui8>) {
  // expected-error @below {{indices must be signed integers}}
  %0 = tn.gather %a, %b {axis = 0} : (tensor<2x3xf32>, tensor<ui8>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%a: tensor<3xf32>) {
  // expected-error @below {{float32[3] has no axis 1}}
  %0 = tn.block %a {size = 4} : (tensor<3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the block size must be positive}}
  %0 = tn.block %a {size = 0} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{float32[2x3] has no axis 2}}
  %0 = tn.unblock %a {channels = 3} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x4xf32>) {
  // expected-error @below {{float32[1x2x4] is not the blocked form of 9 channels}}
  %0 = tn.unblock %a {channels = 9} : (tensor<1x2x4xf32>) -> tensor<1x9xf32>
  return
}
