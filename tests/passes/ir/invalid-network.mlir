// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<1x2x5xi1>, %b: tensor<4x2x3xi1>) {
  // expected-error @below {{needs numbers}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xi1>, tensor<4x2x3xi1>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf64>) {
  // expected-error @below {{the element types}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf64>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3x3xf32>) {
  // expected-error @below {{the weights float32[4x2x3x3] do not suit the input float32[1x2x5]}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>, tensor<4x2x3x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<?x2x3xf32, #tn.dims<"s0">>) {
  // expected-error @below {{do not suit the input}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>, tensor<?x2x3xf32, #tn.dims<"s0">>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf32>) {
  // expected-error @below {{4 output channels cannot form 3 groups}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>, groups = 3}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf32>) {
  // expected-error @below {{4 output channels cannot form 0 groups}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>, groups = 0}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf32>) {
  // expected-error @below {{in 2 group(s) need 4 input channels, but the input is float32[1x2x5]}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>, groups = 2}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf32>, %c: tensor<2xf32>) {
  // expected-error @below {{the bias must be a vector of 4, not float32[2]}}
  %0 = tn.conv %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>, tensor<2xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf32>) {
  // expected-error @below {{strides has 2 entries, but needs 1}}
  %0 = tn.conv %a, %b {strides = array<i64: 1, 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf32>) {
  // expected-error @below {{dilations has 0 entries, but needs 1}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf32>) {
  // expected-error @below {{pad_low has 2 entries, but needs 1}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0, 0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf32>) {
  // expected-error @below {{pad_high has 2 entries, but needs 1}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0, 0>}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf32>) {
  // expected-error @below {{window sizes, strides and dilations must be positive}}
  %0 = tn.conv %a, %b {strides = array<i64: 0>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf32>) {
  // expected-error @below {{pads must not be negative}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<-1>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<4x2x3xf32>) {
  // expected-error @below {{a window of 7 does not fit the padded extent 6 of axis 2}}
  %0 = tn.conv %a, %b {strides = array<i64: 1>, dilations = array<i64: 3>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{a window over 1 spatial axes does not suit an input of shape 2x3}}
  %0 = tn.pool max %a {window = array<i64: 2>, strides = array<i64: 1>, dilations = array<i64: 1>,
      pad_low = #tn.dims<0>, pad_high = #tn.dims<0>}
      : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xi1>) {
  // expected-error @below {{needs numbers}}
  %0 = tn.pool max %a {window = array<i64: 2>, strides = array<i64: 1>, dilations = array<i64: 1>,
      pad_low = #tn.dims<0>, pad_high = #tn.dims<0>}
      : (tensor<1x2x5xi1>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xi32>) {
  // expected-error @below {{needs floats}}
  %0 = tn.pool average %a {window = array<i64: 2>, strides = array<i64: 1>, dilations = array<i64: 1>,
      pad_low = #tn.dims<0>, pad_high = #tn.dims<0>}
      : (tensor<1x2x5xi32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xi1>, %b: tensor<2x3xi1>) {
  // expected-error @below {{needs numbers}}
  %0 = tn.matmul %a, %b : (tensor<2x3xi1>, tensor<2x3xi1>) -> tensor<2x3xi1>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<3x2xi32>) {
  // expected-error @below {{the element types}}
  %0 = tn.matmul %a, %b : (tensor<2x3xf32>, tensor<3x2xi32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{cannot multiply float32[2x3] by float32[2x3]}}
  %0 = tn.matmul %a, %b : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<3x2xf32>) {
  // expected-error @below {{cannot multiply}}
  %0 = tn.matmul %a, %b {transpose_rhs} : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{cannot multiply}}
  %0 = tn.matmul %a, %b : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x1xf32>, %b: tensor<3x1x1xf32>) {
  // expected-error @below {{cannot multiply}}
  %0 = tn.matmul %a, %b : (tensor<2x1x1xf32>, tensor<3x1x1xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xi1>) {
  // expected-error @below {{needs numbers}}
  %0 = tn.reduce sum %a {axes = array<i64: 0>} : (tensor<2x3xi1>) -> tensor<2x3xi1>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{needs one or more distinct axes in ascending order, not [1, 0]}}
  %0 = tn.reduce sum %a {axes = array<i64: 1, 0>} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{needs one or more distinct axes}}
  %0 = tn.reduce sum %a {axes = array<i64>} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{has no axis 2}}
  %0 = tn.reduce max %a {axes = array<i64: 2>} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xi32>) {
  // expected-error @below {{needs floats}}
  %0 = tn.softmax %a {axis = 0} : (tensor<2x3xi32>) -> tensor<2x3xi32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{has no axis 2}}
  %0 = tn.softmax %a {axis = 2} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2xi32>, %b: tensor<2xf32>, %c: tensor<2xf32>, %d: tensor<2xf32>, %e: tensor<2xf32>) {
  // expected-error @below {{needs floats}}
  %0 = tn.batch_norm %a, %b, %c, %d, %e {epsilon = 1.0e-5}
      : (tensor<1x2xi32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>, %b: tensor<2xf32>, %c: tensor<2xf32>, %d: tensor<2xf32>, %e: tensor<2xf32>) {
  // expected-error @below {{has no axis 1}}
  %0 = tn.batch_norm %a, %b, %c, %d, %e {epsilon = 1.0e-5}
      : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<3xf32>, %c: tensor<2xf32>, %d: tensor<2xf32>, %e: tensor<2xf32>) {
  // expected-error @below {{the scale must be a vector of 2}}
  %0 = tn.batch_norm %a, %b, %c, %d, %e {epsilon = 1.0e-5}
      : (tensor<1x2x5xf32>, tensor<3xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x5xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<2xf32>, %c: tensor<3xf32>, %d: tensor<2xf32>, %e: tensor<2xf32>) {
  // expected-error @below {{the bias must be a vector of 2}}
  %0 = tn.batch_norm %a, %b, %c, %d, %e {epsilon = 1.0e-5}
      : (tensor<1x2x5xf32>, tensor<2xf32>, tensor<3xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x5xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<2xf32>, %c: tensor<2xf32>, %d: tensor<3xf32>, %e: tensor<2xf32>) {
  // expected-error @below {{the mean must be a vector of 2}}
  %0 = tn.batch_norm %a, %b, %c, %d, %e {epsilon = 1.0e-5}
      : (tensor<1x2x5xf32>, tensor<2xf32>, tensor<2xf32>, tensor<3xf32>, tensor<2xf32>) -> tensor<1x2x5xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x5xf32>, %b: tensor<2xf32>, %c: tensor<2xf32>, %d: tensor<2xf32>, %e: tensor<3xf32>) {
  // expected-error @below {{the variance must be a vector of 2}}
  %0 = tn.batch_norm %a, %b, %c, %d, %e {epsilon = 1.0e-5}
      : (tensor<1x2x5xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<3xf32>) -> tensor<1x2x5xf32>
  return
}
