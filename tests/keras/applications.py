"""An architecture of keras.applications with seeded weights, and two unlike images for it."""

import numpy as np
from draws import Draw, blank_weights


def application_case(keras, name, size, gain):
    draw = Draw(keras, name, 0)
    blocks = draw.noise(2, 4, 4, 3).repeat(size // 4 + 1, 1).repeat(size // 4 + 1, 2)[:, :size, :size]
    images = blocks + draw.noise(2, size, size, 3) / 2
    if name.startswith(("EfficientNet", "MobileNetV3", "ConvNeXt")):  # These rescale pixels themselves.
        images = np.clip(128 + 100 * images, 0, 255)
    with blank_weights(keras):
        model = getattr(keras.applications, name)(
            weights=None, input_tensor=draw.given(images), classes=50, classifier_activation=None
        )
    return draw.case(model, gain)
