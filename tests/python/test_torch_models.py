"""Whole models agree with eager PyTorch through `tenon.compile` and through `torch.compile`."""

import os
import random

import numpy as np
import pytest
import torch
import transformers
from harness import FULL, data_file
from torch_cases import CifarResNet, assert_same, compiled, full_only

import tenon
from benchmarks.pytorch_models import images, vision_model

pytestmark = pytest.mark.filterwarnings("error::tenon.TenonWarning")

QUICK_FAMILIES = ["squeezenet1_1", "resnet18"]
FAMILIES = [
    *QUICK_FAMILIES,
    "alexnet",
    "googlenet",
    "mobilenet_v3_small",
    "shufflenet_v2_x0_5",
    "efficientnet_b0",
    "regnet_x_400mf",
    "densenet121",
    "convnext_tiny",
    "vit_b_32",
    "swin_t",
]
SAMPLE = random.Random(os.environ.get("TENON_TEST_SEED") or "0").sample(QUICK_FAMILIES, 1)


@pytest.fixture(autouse=True)
def inference():
    torch.compiler.reset()
    with torch.no_grad():
        yield


@pytest.mark.parametrize("name", FAMILIES if FULL else SAMPLE)
def test_torchvision(name):
    module, inputs = vision_model(name), images(2).split(1)
    expected = [module(x) for x in inputs]
    assert (expected[0] - expected[1]).norm() > 0.05 * expected[0].norm(), "the input must matter"
    for model in tenon.compile(module, inputs[0]), compiled(module, fullgraph=True):
        assert_same([model(x) for x in inputs], expected)


@full_only
def test_cifar10_resnet20():
    checkpoint = torch.load(data_file("pytorch/cifar10_resnet20.th"), map_location="cpu", weights_only=True)
    module = CifarResNet().eval()
    module.load_state_dict(
        {key.removeprefix("module."): value for key, value in checkpoint["state_dict"].items()}
    )
    files = [data_file(f"cifar10/test_{part}.bin") for part in "ab"]
    records = torch.from_numpy(np.concatenate([np.fromfile(file, np.uint8) for file in files])).view(-1, 3073)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
    labels, pictures = records[:, 0], (records[:, 1:].view(-1, 3, 32, 32) / 255 - mean) / deviation

    model = tenon.compile(module, pictures[:2], dynamic_shapes={"x": {0: "batch"}})
    assert model.evaluate(pictures.numpy(), labels.numpy()).correct == 1846
    assert model.verify().passed
    fast = compiled(module)
    assert (torch.cat([fast(batch) for batch in pictures.split(100)]).argmax(1) == labels).sum() == 1846


@full_only
def test_distilbert():
    name = "distilbert/distilbert-base-uncased"
    try:
        module = transformers.AutoModel.from_pretrained(name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    except OSError as error:
        pytest.skip(f"cannot fetch {name}: {error}")
    texts = ["A tenon fits a mortise.", "Compilers turn graphs of layers into code that runs fast.", "Yes"]
    batches = [
        tokenizer(part, padding=True, return_tensors="pt") for part in (texts[:2], texts[::-1], texts[:1])
    ]
    axes = {0: "batch", 1: "tokens"}
    model = tenon.compile(module, batches[0], dynamic_shapes=dict.fromkeys(batches[0], axes))
    assert [port.name for port in model.outputs] == ["last_hidden_state"]
    fast = compiled(module, dynamic=True)
    for batch in batches:
        assert_same([model(**batch), fast(**batch)], [module(**batch)] * 2)
