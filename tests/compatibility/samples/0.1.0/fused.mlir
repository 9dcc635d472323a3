// tenon-ir 1
#loc = loc(unknown)
#loc1 = loc(fused<["Conv", "sums"]>[#loc])
#loc2 = loc(fused<["BatchNormalization", "normed"]>[#loc])
#loc3 = loc(fused<["Relu", "features"]>[#loc])
#loc4 = loc(fused<["MaxPool", "pooled"]>[#loc])
#loc6 = loc(fused<["Gemm", "logits"]>[#loc])
#loc7 = loc(fused<["Softmax", "scores"]>[#loc])
#loc8 = loc("stem"(#loc1))
#loc9 = loc("norm"(#loc2))
#loc10 = loc("relu"(#loc3))
#loc11 = loc("pool"(#loc4))
#loc13 = loc("head"(#loc6))
#loc14 = loc("softmax"(#loc7))
#loc15 = loc(fused[#loc8, #loc9])
#loc16 = loc(fused[#loc8, #loc9, #loc10])
module {
  func.func @main(%arg0: tensor<?x3x6x6xf32, #tn.dims<"s0">> {tn.name = "image"} loc(unknown)) -> (tensor<?x5xf32, #tn.dims<"s0">> {tn.name = "scores"}) attributes {tn.symbols = ["batch"]} {
    %0 = tn.constant dense_resource<weights1> : tensor<32x5xf32> -> tensor<32x5xf32> loc(#loc)
    %1 = tn.constant dense_resource<weights2> : tensor<8x3x3x3xf32> -> tensor<8x3x3x3xf32> loc(#loc15)
    %2 = tn.constant dense<[-0.399363309, 0.129702583, -0.140944019, 0.0750549733, 0.188203886, -0.440718979, -0.111945316, -0.328742266]> : tensor<8xf32> -> tensor<8xf32> loc(#loc15)
    %3 = tn.fused %arg0 : (tensor<?x3x6x6xf32, #tn.dims<"s0">>) -> tensor<?x3x8x8xf32, #tn.dims<"s0">> {
    ^bb0(%arg1: tensor<?x3x6x6xf32, #tn.dims<"s0">> loc(fused[#loc8, #loc9])):
      %11 = tn.constant dense<0.000000e+00> : tensor<f32> -> tensor<f32> loc(#loc15)
      %12 = tn.pad constant %arg1, %11 {high = #tn.dims<0, 0, 1, 1>, low = #tn.dims<0, 0, 1, 1>} : (tensor<?x3x6x6xf32, #tn.dims<"s0">>, tensor<f32>) -> tensor<?x3x8x8xf32, #tn.dims<"s0">> loc(#loc15)
      tn.yield %12 : tensor<?x3x8x8xf32, #tn.dims<"s0">> loc(#loc15)
    } loc(#loc15)
    %4 = tn.fused %3, %1, %2 : (tensor<?x3x8x8xf32, #tn.dims<"s0">>, tensor<8x3x3x3xf32>, tensor<8xf32>) -> tensor<?x2x6x6x4xf32, #tn.dims<"s0">> {
    ^bb0(%arg1: tensor<?x3x8x8xf32, #tn.dims<"s0">> loc(fused[#loc8, #loc9, #loc10]), %arg2: tensor<8x3x3x3xf32> loc(fused[#loc8, #loc9, #loc10]), %arg3: tensor<8xf32> loc(fused[#loc8, #loc9, #loc10])):
      %11 = tn.conv %arg1, %arg2, %arg3 {dilations = array<i64: 1, 1>, output_block = 4 : i64, pad_high = #tn.dims<0, 0>, pad_low = #tn.dims<0, 0>, strides = array<i64: 1, 1>} : (tensor<?x3x8x8xf32, #tn.dims<"s0">>, tensor<8x3x3x3xf32>, tensor<8xf32>) -> tensor<?x2x6x6x4xf32, #tn.dims<"s0">> loc(#loc15)
      %12 = tn.constant dense<0.000000e+00> : tensor<f32> -> tensor<f32> loc(#loc15)
      %13 = tn.binary max %11, %12 : (tensor<?x2x6x6x4xf32, #tn.dims<"s0">>, tensor<f32>) -> tensor<?x2x6x6x4xf32, #tn.dims<"s0">> loc(#loc10)
      tn.yield %13 : tensor<?x2x6x6x4xf32, #tn.dims<"s0">> loc(#loc10)
    } loc(#loc16)
    %5 = tn.fused %4 : (tensor<?x2x6x6x4xf32, #tn.dims<"s0">>) -> tensor<?x2x2x2x4xf32, #tn.dims<"s0">> {
    ^bb0(%arg1: tensor<?x2x6x6x4xf32, #tn.dims<"s0">> loc("pool"(#loc4))):
      %11 = tn.pool max %arg1 {dilations = array<i64: 1, 1>, pad_high = #tn.dims<0, 0>, pad_low = #tn.dims<0, 0>, strides = array<i64: 3, 3>, window = array<i64: 3, 3>} : (tensor<?x2x6x6x4xf32, #tn.dims<"s0">>) -> tensor<?x2x2x2x4xf32, #tn.dims<"s0">> loc(#loc11)
      tn.yield %11 : tensor<?x2x2x2x4xf32, #tn.dims<"s0">> loc(#loc11)
    } loc(#loc11)
    %6 = tn.fused %5 : (tensor<?x2x2x2x4xf32, #tn.dims<"s0">>) -> tensor<?x8x2x2xf32, #tn.dims<"s0">> {
    ^bb0(%arg1: tensor<?x2x2x2x4xf32, #tn.dims<"s0">> loc("pool"(#loc4))):
      %11 = tn.unblock %arg1 {channels = 8 : i64} : (tensor<?x2x2x2x4xf32, #tn.dims<"s0">>) -> tensor<?x8x2x2xf32, #tn.dims<"s0">> loc(#loc11)
      tn.yield %11 : tensor<?x8x2x2xf32, #tn.dims<"s0">> loc(#loc11)
    } loc(#loc11)
    %7 = tn.reshape %6 {shape = #tn.dims<"s0", 32>} : (tensor<?x8x2x2xf32, #tn.dims<"s0">>) -> tensor<?x32xf32, #tn.dims<"s0">> loc(#loc12)
    %8 = tn.constant dense<[[0.188524365, 0.143788114, 0.0453397706, 0.232484236, -0.217642352]]> : tensor<1x5xf32> -> tensor<1x5xf32> loc(#loc13)
    %9 = tn.fused %7, %0, %8 : (tensor<?x32xf32, #tn.dims<"s0">>, tensor<32x5xf32>, tensor<1x5xf32>) -> tensor<?x5xf32, #tn.dims<"s0">> {
    ^bb0(%arg1: tensor<?x32xf32, #tn.dims<"s0">> loc("head"(#loc6)), %arg2: tensor<32x5xf32> loc("head"(#loc6)), %arg3: tensor<1x5xf32> loc("head"(#loc6))):
      %11 = tn.matmul %arg1, %arg2 : (tensor<?x32xf32, #tn.dims<"s0">>, tensor<32x5xf32>) -> tensor<?x5xf32, #tn.dims<"s0">> loc(#loc13)
      %12 = tn.binary add %11, %arg3 : (tensor<?x5xf32, #tn.dims<"s0">>, tensor<1x5xf32>) -> tensor<?x5xf32, #tn.dims<"s0">> loc(#loc13)
      tn.yield %12 : tensor<?x5xf32, #tn.dims<"s0">> loc(#loc13)
    } loc(#loc13)
    %10 = tn.fused %9 : (tensor<?x5xf32, #tn.dims<"s0">>) -> tensor<?x5xf32, #tn.dims<"s0">> {
    ^bb0(%arg1: tensor<?x5xf32, #tn.dims<"s0">> loc("softmax"(#loc7))):
      %11 = tn.reduce max %arg1 {axes = array<i64: 1>} : (tensor<?x5xf32, #tn.dims<"s0">>) -> tensor<?x1xf32, #tn.dims<"s0">> loc(#loc14)
      %12 = tn.binary sub %arg1, %11 : (tensor<?x5xf32, #tn.dims<"s0">>, tensor<?x1xf32, #tn.dims<"s0">>) -> tensor<?x5xf32, #tn.dims<"s0">> loc(#loc14)
      %13 = tn.unary exp %12 : (tensor<?x5xf32, #tn.dims<"s0">>) -> tensor<?x5xf32, #tn.dims<"s0">> loc(#loc14)
      %14 = tn.reduce sum %13 {axes = array<i64: 1>} : (tensor<?x5xf32, #tn.dims<"s0">>) -> tensor<?x1xf32, #tn.dims<"s0">> loc(#loc14)
      %15 = tn.binary div %13, %14 : (tensor<?x5xf32, #tn.dims<"s0">>, tensor<?x1xf32, #tn.dims<"s0">>) -> tensor<?x5xf32, #tn.dims<"s0">> loc(#loc14)
      tn.yield %15 : tensor<?x5xf32, #tn.dims<"s0">> loc(#loc14)
    } loc(#loc14)
    return %10 : tensor<?x5xf32, #tn.dims<"s0">> loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc5 = loc(fused<["Flatten", "flat"]>[#loc])
#loc12 = loc("flatten"(#loc5))

{-#
  dialect_resources: {
    builtin: {
      weights1: "0x010000009E0ABDBAE3DDE5BD1BB031BE28FB1C3FBD717DBC8D81CEBE5AD504BECFDC0A3EAFCDCCBD484F8B3E8A4A4D3E7497F9BC6E6BC1BD83C84DBE685A0FBE90D996BE0DA9763E44E3A23EE8A080BE380272BE7A18B5BEB86545BE610B1FBF51F069BEDCCD843E64968DBDD3042F3E1F48C8BDD64AB43E0A33233DD8779CBD22AF023F57E784BD461B7ABE9967253D6282FEBB1E625A3E29C03CBE58CE243E94A42E3E0BBE08BEC0BA053D54232ABEF335F03E313510BE4C94B9BD9C485ABE72C58DBD59099ABA433E1D3E2A0EFABD9F2F18BD6B0C91BEB57329BEEC180D3F223F553E200920BE11F388BEA3CC47BE39278EBB9097E33BEF7118BEC7BE83BECDA6913EA702B93D4E6C99BD02C434BD4BE5D8BD565316BF1680BD3C5C3F5BBE89594DBE312003BEB3F9153E87B96FBED4DE92BEAD0A033EA87E1A3EBE6344BEAC5BE63DC1E76EBD8DD1763D511F81BEA8932A3E6C6D763EFC78023E30B2E43DF72341BF0582553D28C2A6BB5BEBF0BC732401BE826B353CA4CDA83D631858BD0FC7BDBD84DA7B3E126162BECDF9523E43D8103DC8B824BE9D8D6DBD296A3CBED3400A3E25808E3D5010E4BDFCBB61BE732A773D9412443E6D82BABC705BAB3D4E059ABD29695D3C749E6EBD1BE1703DC8999ABE23EE033E565C3CBDC8E2923D1A648BBD4E38833D2EA95BBEF089733E6671AEBE0BD654BEC20E413D88CB953E50D7633D2C164BBDE2ED91BEA0B11CBD174482BB3E1DAD3E8FD2FE3D41949CBECC8ACF3ECACBA1BD041D34BE9705973E280A23BCF47C96BDBF3A333D81082D3E6D6F4B3E1BD28CBEFEA4CC3ED1EA413E1D529BBD5BA927BE297446BEAB24CA3CB7B604BE6DA51CBE1825263EA853953DCC9DA1BDB85F163E03058C3E212760BEBD1BF7BD",
      weights2: "0x01000000B218C33CF0FCCCBCE36FF83D34C6A23CEBCCCFBDBB458C3DA1ED7C3EF3B2373EB57F08BE077275BEEAC8F1BD6A40003C437CE1BE12C029BD3DA971BE75080EBEF321D3BD106775BDB8AE9F3D9C354A3EB872C7BC9D85843EFE0501BE335C883D793D2F3E2AE1913C2D3610BEFA1A2EBE9AEBACBD0B5F263D1FB53EBE990B1EBDE99BF0BC4952CC3D3F30223DD340863D1B01F7BDCDDCC3BCF015143E320C8D3E68D36DBEAAFB8E3E2F397E3E1D95133E18D0473D3C306DBD0BB4893E2623B93EF327AA3E3169783EFE02873D7C3D64BE596257BA0801F83DE2F071BE5166943DAB72A13DAAB5023E775D5EBE9585F8BD82EAA3BD3CAD5BBE5151A33EF940BABDBE1B773DA03A42BD0FAE943E3DF3773EC8DFED3DEFE5CEBEFB531C3CA263003E9A883C3EB712E8BDD313AB3E99F677BECC74F8BDBC972F3E2564133CA903BC3E9A9B0D3DC997E8BD02B18ABD276848BEB7AA6ABE1F92E73D327BD53D54C46D3E80980ABEB91D9B3E422253BD3A95903EF6F99EBD631507BE3982373D78713D3E8C93EC3C7B15D7BD425676BEC1B480BEE1A6B83DE9C6353E3467F1BC1F5345BE3659203E512A6BBE75F702BEC41EE43DF4CCE2BE5DC69B3DE480EABD573CB03C0D2B74BCAAF9223DC8EF0B3ECEE018BEF4398F3E285F123E16162A3E8DD26A3EABC41E3EF2272A3EF1D1733C66CF8FBEA3C9D9BCF51F1BBE5C678FBE6067503DB139E5BD9A984FBEA34152BE4370583D9B9B903DB34B853E968533BB054F573EBDE5903E0DB26D3EC168F4BE16EC7D3E825F8C3DA527AF3DEB6F993DE4339E3D8405843DF45894BD737FC4BE7A11B4BCCF1926BE8D3A5F3E4FB56EBD6C028A3CCD942FBE710DD3BD5F8A18BB3C7C99BE8B8F783D6A5EAFBC0F0B75BED0CFF7BE860ED43D4AFF75BD6F689BBD517D0ABDE327853EFCA3E9BBC12F4B3CA7045ABEBF83713E0E83063E146C1C3EEDA7DF3BC963063E5789593D4ACCB33DB680B2BCCD1558BED9D6163E58D78DBE1BB50CBDEBE0EFBC83E418BE57C7B33D04F6EABCFD1880BD496D983DD3BD8BBD0BA34B3E171B4E3DD746C2BD1915C7BE30E885BE48925E3E91CF25BC8DEC67BDA042A83E235683BE7DDFEFBDD88FC1BDBC26F03D8EE207BE313EFBBDD95BA4BEEF5C153EBA16253E221DC3BD19CD053D305C84BEA23EC1BD49188D3EA65EDE3CA891EC3E6F3521BE14ACED3D6B2620BD3ABFE73D"
    }
  }
#-}
