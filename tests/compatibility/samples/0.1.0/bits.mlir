// tenon-ir 1
#loc = loc(unknown)
module {
  func.func @main(%arg0: tensor<2x3x6x6xf32> {tn.name = "image"} loc(unknown)) -> (tensor<2x3x6x6xi32> {tn.name = "bits"}) {
    %0 = tn.bitcast %arg0 {to = i32} : (tensor<2x3x6x6xf32>) -> tensor<2x3x6x6xi32> loc(#loc2)
    return %0 : tensor<2x3x6x6xi32> loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc1 = loc(fused<["BitCast", "bits"]>[#loc])
#loc2 = loc("BitCast:bits"(#loc1))
