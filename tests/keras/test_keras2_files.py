"""Files that Keras 2 saved give Keras 2's outputs. make_keras2_files.py wrote them."""

from pathlib import Path

import numpy as np
import pytest
from agreement import assert_outputs

FILES = sorted(Path(__file__).with_name("keras2").glob("*.npz"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_file(file, tmp_path):
    with np.load(file) as arrays:
        arrays["model"].tofile(tmp_path / "model.h5")
        inputs, outputs = (
            [arrays[name] for name in arrays if name.startswith(kind)] for kind in ("in", "out")
        )
    assert_outputs(tmp_path / "model.h5", inputs, outputs, tmp_path)
