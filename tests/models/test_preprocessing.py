"""Preprocessing gives the values that torchvision gives, which resizes and decodes with Pillow."""

import numpy as np
import pytest
from classifiers import flattening
from harness import refusal, saved, tenon
from PIL import Image

MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def noise(*shape):
    return np.random.default_rng(1).integers(0, 256, shape, np.uint8)


@pytest.fixture
def given(tmp_path):
    """What an input of that shape receives from a file."""

    def run(shape, file, *options, kind=np.float32):
        model = flattening(tmp_path, shape, kind)
        tenon("run", model, "--input", file, *options, "--target", "reference", "--output-dir", tmp_path)
        return np.load(tmp_path / "output_0.npy").ravel()

    return run


@pytest.fixture
def png(tmp_path):
    def save(pixels):
        Image.fromarray(pixels).save(tmp_path / "image.png")
        return tmp_path / "image.png"

    return save


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic", "lanczos"])
@pytest.mark.parametrize(
    ("size", "option", "resized"),
    [
        ((97, 61), "16", (25, 16)),
        ((10, 23), "33", (33, 75)),
        ((40, 30), "9x70", (9, 70)),
        ((8, 50), "8x15", (8, 15)),
    ],
)
def test_resize(interpolation, size, option, resized, given, png):
    pixels = noise(*size, 3)
    # From Pillow 13 a single call may take the height first, if that changes much more than the width.
    method = Image.Resampling[interpolation.upper()]
    expected = Image.fromarray(pixels).resize((resized[1], size[0]), method).resize(resized[::-1], method)
    actual = given([1, "H", "W", 3], png(pixels), "--resize", option, "--interpolation", interpolation)
    np.testing.assert_array_equal(actual, np.ravel(expected))


@pytest.mark.parametrize(("height", "width"), [(9, 11), (13, 15), (10, 8), (5, 11), (7, 2)])
def test_crop(height, width, given, png):
    pixels = noise(height, width, 3)
    short = [max(8 - side, 0) for side in (height, width)]
    padded = np.pad(pixels, [*((gap // 2, (gap + 1) // 2) for gap in short), (0, 0)])
    top, left = (round((side - 8) / 2) for side in padded.shape[:2])
    actual = given([1, 8, 8, 3], png(pixels), "--crop", 8)
    np.testing.assert_array_equal(actual, padded[top : top + 8, left : left + 8].ravel())


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {}),
        ("a.jpeg", "RGB", {"progressive": True, "subsampling": 0}),
        ("a.jpg", "L", {}),
        ("a.jpg", "CMYK", {}),
        *(("a.png", mode, {}) for mode in ("RGBA", "LA", "P", "1")),
        ("a.png", "P", {"transparency": 3}),
    ],
)
def test_decoding(name, mode, options, given, tmp_path):
    image = Image.frombytes("CMYK" if mode == "CMYK" else "RGBA", (21, 18), noise(18, 21, 4).tobytes())
    (image.convert("RGB") if mode == "P" else image).convert(mode).save(tmp_path / name, **options)
    expected = np.asarray(Image.open(tmp_path / name).convert("RGB"))
    np.testing.assert_array_equal(given([1, 3, 18, 21], tmp_path / name), expected.transpose(2, 0, 1).ravel())


def test_grey_input(given, png):
    pixels = noise(6, 7, 3)
    for shape in [[1, 1, 6, 7], [1, 6, 7, 1], [1, 6, 7]]:
        np.testing.assert_array_equal(
            given(shape, png(pixels)), np.ravel(Image.fromarray(pixels).convert("L"))
        )


def test_values(given, png, tmp_path):
    pixels = noise(6, 7, 3)
    normal = (pixels / 255 - MEAN) / DEVIATION
    fractions = "--mean", *MEAN, "--std", ",".join(map(str, DEVIATION))
    planes = saved(tmp_path / "planes.npy", pixels.transpose(2, 0, 1)[None])
    for file, options, expected in [
        (png(pixels), fractions, normal),
        (png(pixels), (*fractions, "--scale", 1), (pixels - MEAN) / DEVIATION),
        (planes, (*fractions, "--scale", "1/255"), normal),
        (saved(tmp_path / "floats.npy", np.float32(pixels / 255)), fractions, normal),
        (png(pixels), ("--bgr", "--mean", "104,117,123"), pixels[..., ::-1] - np.array([104, 117, 123])),
        (planes, ("--channel-order", "BGR", "--std", 2), pixels[..., ::-1] / 2),
        (png(pixels), ("--mean", 127.5, "--std", 127.5), pixels / 127.5 - 1),
    ]:
        for shape, arranged in [([1, 6, 7, 3], expected), (["N", 3, 6, 7], expected.transpose(2, 0, 1))]:
            np.testing.assert_allclose(given(shape, file, *options), arranged.ravel(), atol=1e-6, rtol=1e-6)
    np.testing.assert_array_equal(
        given([1, 6, 7, 3], png(pixels), "--mean", 128, kind=np.int8), pixels.ravel() - 128.0
    )


def test_float_arrays_are_resized_without_rounding(given, tmp_path):
    plane = np.float32(noise(20, 30) / 7)
    expected = Image.fromarray(plane).resize((9, 6), Image.Resampling.BILINEAR)
    actual = given([1, 1, 6, 9], saved(tmp_path / "x.npy", plane[None]), "--resize", 6, 9)
    np.testing.assert_allclose(actual, np.ravel(expected), rtol=1e-6)


def test_crop_follows_from_the_input(given, png):
    file = png(noise(20, 30, 3))
    np.testing.assert_array_equal(
        given([1, 3, 8, 8], file, "--resize", 10), given([1, 3, 8, 8], file, "--resize", 10, "--crop", 8)
    )


def test_layout_that_only_the_data_has(given, tmp_path):
    pixels = noise(2, 6, 7, 3)
    actual = given([2, 3, 6, 7], saved(tmp_path / "x.npy", pixels), "--layout", "nhwc")
    np.testing.assert_array_equal(actual, pixels.transpose(0, 3, 1, 2).ravel())


def test_layout_settles_ambiguity(given, png):
    pixels = noise(3, 3, 3)
    np.testing.assert_array_equal(given([1, 3, 3, 3], png(pixels), "--layout", "nhwc"), pixels.ravel())
    np.testing.assert_array_equal(
        given([1, 27], png(pixels), "--layout", "NCHW"), pixels.transpose(2, 0, 1).ravel()
    )


@pytest.mark.parametrize(
    ("shape", "kind", "options", "message"),
    [
        ([1, 3, 8, 8], np.float32, [], "--resize and --crop"),
        ([1, 3, 6, 3], np.float32, [], "give --layout"),
        ([1, 126], np.float32, [], "give --layout"),
        ([1, 3, 6, 7], np.float32, ["--scale", 255], "--scale 1/255"),
        ([1, 3, 6, 7], np.float32, ["--mean", "1,2"], "one number or 3"),
        ([1, 3, 6, 7], np.float32, ["--std", 0], "--std"),
        ([1, 3, 6, 7], np.float32, ["--mean", "nan"], "not a finite number"),
        ([1, 3, 6, 7], np.float32, ["--resize", 10**12], "too large"),
        ([1, 3, 6, 7], np.float32, ["--crop", "1x2x3"], "one size or two"),
        ([1, 1, 6, 7], np.float32, ["--bgr"], "3 channels"),
        ([1, 3, 6, 7], np.uint8, ["--scale", "1/255"], "cannot hold"),
    ],
)
def test_refusals(shape, kind, options, message, png, tmp_path):
    assert message in refusal(
        "run", flattening(tmp_path, shape, kind), "--input", png(noise(6, 7, 3)), *options
    )
