"""Layers for the NVDLA compiler: for each, the inputs' shapes and a function that builds it."""

import numpy as np

IMAGE = (2, 11, 9, 10)
CASES = {}


def case(name, build, *shapes, spread=1.0):
    CASES[name] = (build, shapes or (IMAGE,), spread)


def single(name, kind, *constants, shape=IMAGE, spread=1.0, **attributes):
    case(name, lambda net, x: net.op(kind, x, *constants, **attributes), shape, spread=spread)


def conv(name, weights, shape=IMAGE, **attributes):
    case(name, lambda net, x: net.conv(x, *weights, **attributes), shape)


def deconv(name, weights, shape=IMAGE, **attributes):
    filters = weights[1] * attributes.get("group", 1)

    def build(net, x):
        return net.op("ConvTranspose", x, net.weights(*weights), net.floats(filters), **attributes)

    case(name, build, shape)


def dense(net, x, depth, filters):
    return net.op("Gemm", net.op("Flatten", x), net.weights(filters, depth), net.floats(filters), transB=1)


def residual(activation):
    def build(net, x):
        body = net.norm(net.conv(x, 11, 11, 3, 3, pads=[1] * 4), 11)
        return activation(net, net.op("Add", x, body))

    return build


def shuffle(net, x):
    halves = net.op("Reshape", x, [2, 2, 20, 5, 5])
    return net.op("Reshape", net.op("Transpose", halves, perm=[0, 2, 1, 3, 4]), [2, 40, 5, 5])


def shortcut(net, x):
    return net.op("Pad", net.op("Slice", x, [0, 0], [8, 8], [2, 3], [2, 2]), [0, 8, 0, 0, 0, 8, 0, 0])


def dense_block(net, x):
    for channels in (32, 64):
        x = net.op("Concat", x, net.op("Relu", net.conv(x, 32, channels, 1, 1)), axis=1)
    return net.op("Concat", net.op("MaxPool", x, kernel_shape=[1, 1]), x, axis=1)


def squeeze_excite(net, x):
    return net.op("Mul", x, net.op("Sigmoid", net.conv(net.op("GlobalAveragePool", x), 11, 11, 1, 1)))


def several_outputs(net, x):
    first = net.conv(x, 32, 11, 1, 1)
    return [first, net.op("Concat", first, first, axis=1), net.op("Reshape", first, [2, 32, 10, 9]), x]


conv("conv", (37, 11, 3, 3), pads=[1, 0, 2, 1])
conv("conv_strided", (5, 11, 2, 3), strides=[3, 2], pads=[1, 1, 1, 1])
conv("conv_dilated", (5, 11, 3, 3), dilations=[2, 3], pads=[2, 1, 2, 1])
conv("conv_more_padding_than_kernel", (5, 11, 3, 1), dilations=[4, 1], pads=[4, 2, 4, 1])
conv("conv_stride_above_8", (5, 3, 4, 4), (1, 3, 40, 40), strides=[12, 11])
conv("conv_1d", (5, 11, 3), (2, 11, 20), pads=[1, 1])
conv("conv_groups", (66, 14, 3, 3), (2, 42, 5, 5), group=3)
conv("conv_whole_atom_groups", (64, 32, 1, 1), (1, 64, 3, 3), group=2)
conv("conv_depthwise", (70, 1, 3, 3), (2, 70, 6, 6), group=70, pads=[1] * 4, strides=[2, 2])
conv("conv_depthwise_multiplier", (33, 1, 3, 3), group=11)
conv("conv_in_bands", (9, 33, 3, 3), (2, 33, 150, 64), pads=[1] * 4, strides=[2, 1])
conv("conv_in_columns", (3, 64, 3, 3), (1, 64, 4, 3000), pads=[1] * 4)
conv("conv_with_streamed_weights", (260, 256, 3, 3), (2, 256, 3, 3))
conv("conv_with_a_last_tile_of_one_pixel", (40, 8, 1, 1), (1, 8, 4097, 1))
deconv("deconv", (11, 5, 2, 2), strides=[2, 2])
deconv("deconv_cropped", (11, 9, 3, 3), strides=[2, 2], pads=[1] * 4, output_padding=[1, 0])
deconv("deconv_groups", (12, 2, 4, 3), (1, 12, 4, 5), strides=[2, 3], pads=[1, 0, 1, 0], group=3)
deconv("deconv_unit_stride", (11, 4, 3, 3), dilations=[2, 1])
deconv("deconv_sparse", (11, 4, 1, 2), strides=[4, 5])
case("dense", lambda net, x: dense(net, net.op("Relu", dense(net, x, 990, 40)), 40, 7))
case("dense_on_a_wide_plane", lambda net, x: dense(net, x, 3 * 40 * 36, 7), (2, 3, 40, 36))
case("dense_with_few_filters_at_once", lambda net, x: net.op("Relu", dense(net, x, 20000, 35)), (1, 20000))
case("dense_channels_last", lambda net, x: dense(net, net.op("Transpose", x, perm=[0, 2, 3, 1]), 990, 7))
case("matmul_rows", lambda net, x: net.op("MatMul", x, net.floats(12, 7)), (2, 3, 12))

single("max_pool", "MaxPool", kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 1], ceil_mode=1)
single("max_pool_large", "MaxPool", shape=(1, 9, 20, 30), kernel_shape=[13, 18], pads=[6, 9, 6, 8])
single("max_pool_stride_above_8", "MaxPool", shape=(1, 9, 30, 50), kernel_shape=[9, 16], strides=[9, 16])
single("max_pool_wide", "MaxPool", shape=(1, 3, 5, 700), kernel_shape=[3, 3], pads=[1] * 4)
single("global_max_pool", "GlobalMaxPool", shape=(2, 40, 70, 9))
single("average_pool", "AveragePool", kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1)
single("average_pool_without_padding", "AveragePool", kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
single("average_pool_overhang", "AveragePool", kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1)
single("average_pool_far_apart", "AveragePool", kernel_shape=[8, 8], strides=[9, 9], shape=(1, 5, 20, 20))
single("average_pool_dilated", "AveragePool", kernel_shape=[2, 3], dilations=[2, 2])
case("average_pool_large", lambda net, x: net.op("AveragePool", net.op("Abs", x), kernel_shape=[9, 9]))
case("global_average_pool", lambda net, x: net.op("GlobalAveragePool", net.op("Relu", x)), (2, 40, 7, 7))
case("global_average_large", lambda net, x: net.op("GlobalAveragePool", net.op("Abs", x)), (1, 9, 150, 35))
single("sum_of_channels", "ReduceSum", [1])
single("minimum_of_rows", "ReduceMin", [2])

single("relu", "Relu")
single("clip", "Clip", -0.25, 0.5)
single("leaky_relu", "LeakyRelu", alpha=0.2)
single("prelu", "PRelu", np.linspace(-0.5, 2, 11).reshape(11, 1, 1))
single("tanh", "Tanh", spread=3)
single("sigmoid", "Sigmoid", spread=9)
single("hard_swish", "HardSwish", spread=4)
single("lrn", "LRN", size=5, alpha=2e-4, beta=0.75, bias=2.0, spread=200)
single("lrn_strong", "LRN", size=3, alpha=4.0, beta=0.5)
case("lrn_after_transpose", lambda net, x: net.op("LRN", net.op("Transpose", x, perm=[0, 1, 3, 2]), size=3))
single("softmax", "Softmax", shape=(3, 45), spread=2)
single("softmax_of_pixels", "Softmax", shape=(1, 11, 2, 3), axis=1)
case("batch_norm", lambda net, x: net.op("Relu", net.norm(x, 11)))
case("conv_tanh", lambda net, x: net.op("Tanh", net.conv(x, 9, 11, 3, 3)))
case("conv_swish", lambda net, x: net.op("Mul", y := net.conv(x, 9, 11, 1, 1), net.op("Sigmoid", y)))
case("conv_leaky", lambda net, x: net.op("LeakyRelu", net.norm(net.conv(x, 9, 11, 3, 3), 9), alpha=0.1))
case("conv_clip", lambda net, x: net.op("Clip", net.conv(x, 9, 11, 3, 3), 0.0, 0.5))
case("residual_relu", residual(lambda net, x: net.op("Relu", x)))
case("residual_clip", residual(lambda net, x: net.op("Clip", x, 0.0, 1.0)))
case("residual_leaky", residual(lambda net, x: net.op("LeakyRelu", x, alpha=0.3)))
case("squeeze_excite", squeeze_excite)
for operator in ("Add", "Sub", "Mul", "Max", "Min"):
    case(operator.lower(), lambda net, x, y, kind=operator: net.op(kind, x, y), IMAGE, IMAGE)
case("add_unlike_scales", lambda net, x, y: net.op("Add", net.op("Mul", x, 1e3), y), IMAGE, IMAGE)
case("mul_by_a_plane", lambda net, x, y: net.op("Mul", x, y), IMAGE, (2, 1, 9, 10))
case("constant_minus", lambda net, x: net.op("Sub", net.floats(11, 9, 10), x))
case("divide_by_columns", lambda net, x: net.op("Div", x, net.floats(10) + 2))

case("concat", lambda net, x, y: net.op("Concat", x, y, net.op("Mul", x, 3.0), axis=1), IMAGE, (2, 40, 9, 10))
case("concat_in_place", dense_block, (2, 32, 4, 4))
case("concat_batch", lambda net, x: net.op("Concat", x, net.op("Relu", x), axis=0))
case("concat_columns", lambda net, x: net.op("Concat", x, net.floats(2, 11, 9, 3), axis=3))
case("concat_pixels", lambda net, x: net.op("Concat", x, net.op("Neg", x), axis=2), (1, 40, 1, 1))
case("channel_shuffle", shuffle, (2, 40, 5, 5))
case("padded_shortcut", shortcut, (2, 16, 8, 8))
case("several_outputs", several_outputs)
single("pad_channels", "Pad", [0, 3, 0, 0, 0, 30, 0, 0])
single("pad_with_a_number", "Pad", [0, 0, 1, 2, 0, 0, 3, 0], 0.75)
single("pad_reflect", "Pad", [0, 0, 2, 2, 0, 0, 2, 2], mode="reflect")
single("slice", "Slice", [1, 1, 2], [11, 9, 9], [1, 2, 3], [3, 2, 3])
single("slice_backwards", "Slice", [8, 9], [0, 0], [2, 3], [-1, -2])
single("upsample", "Resize", "", [1.0, 1.0, 2.0, 3.0], mode="nearest")
single("resize_by_a_fraction", "Resize", "", [1.0, 1.0, 1.5, 0.5], mode="nearest")
single("resize_linear", "Resize", "", [1.0, 1.0, 2.0, 2.0], mode="linear")
single("depth_to_space", "DepthToSpace", shape=(1, 36, 4, 5), blocksize=2)
single("space_to_depth", "SpaceToDepth", shape=(1, 5, 6, 8), blocksize=2)
single("channels_last", "Transpose", perm=[0, 2, 3, 1])
single("flatten", "Flatten")
single("swap_batch_and_channels", "Transpose", perm=[1, 0, 2, 3])
