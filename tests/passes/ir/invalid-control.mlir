// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{needs an int64 vector of static length}}
  tn.bind %a {first = 0, message = ""} : tensor<2xf32>
  return
}

// -----

func.func @f(%c: tensor<i64>, %a: tensor<2xf32>) {
  // expected-error @below {{the condition must be a scalar bool, not int64[scalar]}}
  %0 = tn.if %c : (tensor<i64>) -> tensor<2xf32> {
    tn.yield %a : tensor<2xf32>
  } else {
    tn.yield %a : tensor<2xf32>
  }
  return
}

// -----

func.func @f(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{cannot pass float32[3] as float32[2]}}
  %0 = tn.if %c : (tensor<i1>) -> tensor<2xf32> {
    tn.yield %a : tensor<2xf32>
  } else {
    tn.yield %b : tensor<3xf32>
  }
  return
}

// -----

func.func @f(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{a list of passed values has 0 entries, but needs 1}}
  %0 = tn.if %c : (tensor<i1>) -> tensor<2xf32> {
    tn.yield %a : tensor<2xf32>
  } else {
    tn.yield
  }
  return
}

// -----

func.func @f(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{a branch's list of arguments has 1 entries, but needs 0}}
  %0 = tn.if %c : (tensor<i1>) -> tensor<2xf32> {
    ^body(%x: tensor<2xf32>):
    tn.yield %a : tensor<2xf32>
  } else {
    tn.yield %a : tensor<2xf32>
  }
  return
}

// -----

func.func @f(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{trips has 2 entries, but needs 1}}
  %0 = tn.loop %a {trips = #tn.dims<1, 2>} : (tensor<2xf32>) -> tensor<2xf32> {
  ^body(%i: tensor<i64>, %x: tensor<2xf32>):
    tn.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @f(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{the yield has 2 entries, but needs 1}}
  %0 = tn.loop %a {trips = #tn.dims<4>} : (tensor<2xf32>) -> tensor<2xf32> {
  ^body(%i: tensor<i64>, %x: tensor<2xf32>):
    tn.yield %x, %x : tensor<2xf32>, tensor<2xf32>
  }
  return
}

// -----

func.func @f(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{the body must take an int64 scalar}}
  %0 = tn.loop %a {trips = #tn.dims<4>} : (tensor<2xf32>) -> tensor<2xf32> {
  ^body(%x: tensor<2xf32>):
    tn.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @f(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{a conditional loop must first carry a scalar bool}}
  %0 = tn.loop %a {trips = #tn.dims<4>, conditional} : (tensor<2xf32>) -> tensor<2xf32> {
  ^body(%i: tensor<i64>, %x: tensor<2xf32>):
    tn.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @f(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{cannot pass float32[3] as float32[2]}}
  %0 = tn.loop %a {trips = #tn.dims<4>} : (tensor<2xf32>) -> tensor<2xf32> {
  ^body(%i: tensor<i64>, %x: tensor<2xf32>):
    tn.yield %b : tensor<3xf32>
  }
  return
}

// -----

func.func @f(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{does not count the iterations}}
  %0:2 = tn.loop %a {trips = #tn.dims<4>} : (tensor<2xf32>) -> (tensor<2xf32>, tensor<5x2xf32>) {
  ^body(%i: tensor<i64>, %x: tensor<2xf32>):
    tn.yield %x, %x : tensor<2xf32>, tensor<2xf32>
  }
  return
}
