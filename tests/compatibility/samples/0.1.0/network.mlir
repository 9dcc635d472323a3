// tenon-ir 1
module {
  hpvm.launch @root from "main" loc(#loc1)
  hpvm.graph @root(%x: !hpvm.ptr, %x_bytes: i64, %w: !hpvm.ptr, %w_bytes: i64) -> (!hpvm.ptr, i64) attributes {hint = 1 : i32, reads = array<i32: 0, 2>} {
    %0:2 = hpvm.node @dense(%x, %x_bytes, %w, %w_bytes) : (!hpvm.ptr, i64, !hpvm.ptr, i64) -> (!hpvm.ptr, i64) loc(#loc3)
    hpvm.yield %0#0, %0#1 : !hpvm.ptr, i64 loc(#loc2)
  } loc(#loc2)
  hpvm.tensor_leaf @dense(%x: !hpvm.ptr, %x_bytes: i64, %w: !hpvm.ptr, %w_bytes: i64) -> (!hpvm.ptr, i64) attributes {hint = 4 : i32, reads = array<i32: 0, 2>} {
    %0 = hpvm.mul %x, %w loc(#loc5)
    %1 = hpvm.relu %0 loc(#loc6)
    %2 = hpvm.constant 0 : i64 loc(#loc7)
    hpvm.yield %1, %2 : !hpvm.ptr, i64 loc(#loc7)
  } loc(#loc4)
} loc(#loc)
#loc = loc(unknown)
#loc1 = loc("scratch/network.c":34:16)
#loc2 = loc("scratch/network.c":11:0)
#loc3 = loc("scratch/network.c":14:16)
#loc4 = loc("scratch/network.c":5:0)
#loc5 = loc("scratch/network.c":8:41)
#loc6 = loc("scratch/network.c":8:21)
#loc7 = loc("scratch/network.c":8:3)
