"""From JPEG files to classes, `tenon eval` agrees with Pillow, torchvision and PyTorch."""

from harness import data_file, tenon_json
from test_published import FOLDER


def test_resnet50_gives_pytorchs_classes():
    photos = "--data", data_file("imagenet"), "--labels", FOLDER / "resnet50_classes.csv"
    geometry = "--resize", 235, "--interpolation", "bicubic", "--crop", 224
    values = "--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"
    result = tenon_json("eval", FOLDER / "resnet50.onnx", *photos, *geometry, *values)
    assert result["samples"] == 500
    assert len(result["classes"]) > 400
    assert result["correct"] >= 495
