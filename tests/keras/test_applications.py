"""The architectures of keras.applications, with seeded weights, agree with Keras."""

import keras
import numpy as np
import pytest
from agreement import assert_outputs, save
from applications import application_case
from harness import FULL

# Each gain keeps the signal of a deep network from dying away or blowing up.
SAMPLED = [("MobileNetV3Small", 64, 1.4, ".keras")]
OTHERS = [
    ("ResNet50", 64, 1.0, ".h5"),
    ("EfficientNetB0", 64, 1.4, ".keras"),
    ("Xception", 71, 1.2, ".keras"),
    ("InceptionV3", 75, 1.4, ".h5"),
    ("DenseNet121", 64, 1.2, ".h5"),
    ("ConvNeXtTiny", 64, 1.0, ".keras"),
]


@pytest.mark.parametrize(("name", "size", "gain", "suffix"), SAMPLED + OTHERS if FULL else SAMPLED)
def test_application(name, size, gain, suffix, tmp_path):
    case = application_case(keras, name, size, gain)
    (logits,) = case.expected()
    # Biases alone would make any two implementations agree.
    assert np.linalg.norm(logits[0] - logits[1]) > 0.02 * np.linalg.norm(logits[0])
    path = save(case.model, tmp_path, suffix)
    assert_outputs(path, case.inputs, [logits], tmp_path)
    path.unlink()
