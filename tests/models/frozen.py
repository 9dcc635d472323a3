"""What earlier releases wrote and offered, from tests/compatibility. See docs/compatibility.md."""

import lzma
import os
import platform
import shutil

import numpy as np
import onnxruntime
import pytest
from harness import BUILD, ROOT

FOLDER = ROOT / "tests/compatibility"
RELEASES = sorted((FOLDER / "samples").iterdir())
STAND_IN = dict.fromkeys(
    ["TENON_CUDNN_LIBRARY", "TENON_CUBLASLT_LIBRARY"], str(BUILD / "lib/libtenon_stand_in.so")
)

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the sample holds code for x86-64")


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def samples(request, tmp_path, monkeypatch):
    """A copy of one release's samples, which is also the current folder."""
    folder = shutil.copytree(request.param, tmp_path / "samples")
    for packed in folder.glob("*.xz"):
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
        packed.unlink()
    monkeypatch.chdir(folder)
    return folder


def exact_outputs(model="classifier.onnx"):
    return onnxruntime.InferenceSession(model).run(None, {"image": np.load("image.npy")})


def assert_exact_scores(actual):
    np.testing.assert_allclose(actual, exact_outputs()[0], rtol=1e-4, strict=True)


def check_released(name, present):
    """Requires that tests/compatibility/released/NAME.txt lists just what is present."""
    path = FOLDER / f"released/{name}.txt"
    listed, present = set(path.read_text().splitlines()), set(present)
    if os.environ.get("TENON_LIST_NEW_NAMES") == "1":
        listed |= present
        path.write_text("".join(f"{line}\n" for line in sorted(listed)))
    assert not listed - present, f"these were released, and must stay: {sorted(listed - present)}"
    assert not present - listed, (
        f"these are new; run the test with TENON_LIST_NEW_NAMES=1 to list them: {sorted(present - listed)}"
    )
