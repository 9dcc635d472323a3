"""Random convolutions, pooling and resampling. A recipe applies one layer to new inputs."""

from functools import partial

from draws import CHANNEL_ORDERS


def window(draw, rank, paddings=("valid", "same", "same")):
    """Keras allows strides or dilation, and not both."""
    options = {
        "kernel_size": draw.integers(rank, 1, 4 if rank < 3 else 3),
        "padding": draw.one_of(*paddings),
        "data_format": draw.one_of(*CHANNEL_ORDERS),
        "use_bias": draw.flag(0.8),
        "activation": draw.activation(),
    }
    return options | {draw.one_of("strides", "strides", "dilation_rate"): draw.integers(rank, 1, 3)}


def image_for(draw, options, channels):
    sizes = options["kernel_size"]
    dilations = options.get("dilation_rate", [1] * len(sizes))
    least = [(size - 1) * step + 1 for size, step in zip(sizes, dilations, strict=True)]
    if options["padding"] != "valid":
        least = [1] * len(sizes)
    return draw.image([extent + draw.integer(0, 6) for extent in least], channels, options["data_format"])


def convolution(draw, rank):
    options = window(draw, rank, ("valid", "same", "causal" if rank == 1 else "same"))
    if options["padding"] == "causal":
        options["data_format"] = "channels_last"
    groups = draw.one_of(1, 1, 2, 3)
    layer = getattr(draw.layers, f"Conv{rank}D")(groups * draw.one_of(1, 2, 5, 16), groups=groups, **options)
    return layer(image_for(draw, options, groups * draw.one_of(1, 3, 8)))


def depthwise(draw, rank, name, **filters):
    options = window(draw, rank)
    if not draw.is_keras_3 and "strides" in options:
        options["strides"] = options["strides"][0]
    layer = getattr(draw.layers, name)(depth_multiplier=draw.integer(1, 3), **filters, **options)
    return layer(image_for(draw, options, draw.one_of(1, 3, 5, 16)))


def transposed(draw, rank):
    options = window(draw, rank)
    if "strides" in options and draw.flag():
        options["output_padding"] = tuple(draw.integer(0, stride - 1) for stride in options["strides"])
    layer = getattr(draw.layers, f"Conv{rank}DTranspose")(draw.integer(1, 5), **options)
    return layer(draw.image(draw.integers(rank, 2, 5), draw.integer(1, 4), options["data_format"]))


def pooling(draw, rank, name):
    sizes, order = draw.integers(rank, 1, 4), draw.one_of(*CHANNEL_ORDERS)
    strides = draw.one_of(None, draw.integers(rank, 1, 3), draw.integers(rank, 1, 3))
    options = {"padding": draw.one_of("valid", "same", "same"), "data_format": order}
    layer = getattr(draw.layers, name)(sizes, strides, **options)
    return layer(image_for(draw, options | {"kernel_size": sizes}, draw.one_of(1, 3, 16)))


def global_pooling(draw, rank, name):
    order = draw.one_of(*CHANNEL_ORDERS)
    layer = getattr(draw.layers, name)(data_format=order, keepdims=draw.flag())
    return layer(draw.image(draw.integers(rank, 1, 5), draw.one_of(2, 3, 16), order))


def border(draw, rank, name):
    sides = tuple(draw.integers(2, 0, 2) for _ in range(rank))
    amount = draw.one_of(
        draw.integer(1, 2), draw.integers(max(rank, 2), 0, 2), sides if rank > 1 else sides[0]
    )
    has_order = rank > 1 or (name == "ZeroPadding1D" and draw.is_keras_3)
    options = {"data_format": draw.one_of(*CHANNEL_ORDERS)} if has_order else {}
    image = draw.image(draw.integers(rank, 5, 7), 2, options.get("data_format", "channels_last"))
    return getattr(draw.layers, name)(amount, **options)(image)


def upsampling(draw, rank):
    if rank == 1:
        return draw.layers.UpSampling1D(draw.integer(1, 3))(draw.sequence(4, 3))
    options = {"data_format": draw.one_of(*CHANNEL_ORDERS)}
    if rank == 2:
        options["interpolation"] = draw.one_of("nearest", "bilinear", "bicubic")
    image = draw.image(draw.integers(rank, 1, 5), 3, options["data_format"])
    return getattr(draw.layers, f"UpSampling{rank}D")(draw.integers(rank, 1, 3), **options)(image)


def resizing(draw):
    options = (
        {"data_format": draw.one_of(*CHANNEL_ORDERS), "antialias": draw.flag()} if draw.is_keras_3 else {}
    )
    method = draw.one_of("nearest", "bilinear", "bicubic")
    layer = draw.layers.Resizing(*draw.integers(2, 2, 9), method, draw.flag(0.3), **options)
    return layer(draw.image(draw.integers(2, 3, 9), 3, options.get("data_format", "channels_last")))


def centre_crop(draw):
    options = {"data_format": draw.one_of(*CHANNEL_ORDERS)} if draw.is_keras_3 else {}
    image = draw.image(
        draw.integers(2, 5, 8), 3, options.get("data_format", "channels_last"), may_be_open=False
    )
    return draw.layers.CenterCrop(*draw.integers(2, 1, 5), **options)(image)


def of_each_rank(pattern, recipe, ranks=(1, 2, 3), **options):
    names = {rank: pattern.format(rank) for rank in ranks}
    return {name: partial(recipe, rank=rank, name=name, **options) for rank, name in names.items()}


RECIPES = {
    **{f"Conv{rank}D": partial(convolution, rank=rank) for rank in (1, 2, 3)},
    **{f"Conv{rank}DTranspose": partial(transposed, rank=rank) for rank in (1, 2, 3)},
    **{f"UpSampling{rank}D": partial(upsampling, rank=rank) for rank in (1, 2, 3)},
    **of_each_rank("DepthwiseConv{}D", depthwise, (1, 2)),
    **of_each_rank("SeparableConv{}D", depthwise, (1, 2), filters=5),
    **of_each_rank("MaxPooling{}D", pooling),
    **of_each_rank("AveragePooling{}D", pooling),
    **of_each_rank("GlobalMaxPooling{}D", global_pooling),
    **of_each_rank("GlobalAveragePooling{}D", global_pooling),
    **of_each_rank("ZeroPadding{}D", border),
    **of_each_rank("Cropping{}D", border),
    "Resizing": resizing,
    "CenterCrop": centre_crop,
}
