"""What the tests of both PyTorch routes share."""

import numpy as np
import pytest
import torch
from harness import FULL, assert_agree
from torch import nn
from torch.utils import _pytree as pytree

from tenon._torch.backend import backend

full_only = pytest.mark.skipif(not FULL, reason="only in the full suite")


def noise(*shape, seed=1):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def assert_same(actual, expected):
    """Both are tensors or arrays in any nesting, and are compared in order."""
    leaves = ([x for x in pytree.tree_leaves(tree) if x is not None] for tree in (actual, expected))
    pairs = list(zip(*leaves, strict=True))
    assert pairs
    for pair in pairs:
        assert_agree(*(np.asarray(x.detach() if isinstance(x, torch.Tensor) else x) for x in pair))


def compiled(model, options=None, **settings):
    """Anything that Tenon would leave to PyTorch is an error, unless the options say otherwise."""
    return torch.compile(model, backend=backend, options={"fallback": False, **(options or {})}, **settings)


class Block(nn.Module):
    """A residual block of a CIFAR-10 ResNet. Where it shrinks, its shortcut skips pixels and adds zeros."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.added = outputs - inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, 2 if self.added else 1, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)

    def forward(self, x):
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        if self.added:
            x = nn.functional.pad(x[..., ::2, ::2], (0, 0, 0, 0, self.added // 2, self.added // 2))
        return (x + y).relu()


class CifarResNet(nn.Module):
    def __init__(self, blocks=3, widths=(16, 32, 64)):
        super().__init__()
        self.conv1 = nn.Conv2d(3, widths[0], 3, 1, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(widths[0])
        self.stages = [f"layer{number + 1}" for number in range(len(widths))]
        for name, before, width in zip(self.stages, (widths[0], *widths), widths, strict=False):
            stage = [Block(width if index else before, width) for index in range(blocks)]
            self.add_module(name, nn.Sequential(*stage))
        self.linear = nn.Linear(widths[-1], 10)

    def forward(self, x):
        x = self.bn1(self.conv1(x)).relu()
        for name in self.stages:
            x = getattr(self, name)(x)
        return self.linear(x.mean((2, 3)))


def small_resnet(seed=0):
    torch.manual_seed(seed)
    return CifarResNet(blocks=1, widths=(8,)).eval()


class Function(nn.Module):
    """A module of one input, with any submodules, whose body is `function(self, x)`."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)
        self.eval()

    def forward(self, x):
        return self.function(self, x)


@torch.library.custom_op("tenon_tests::first", mutates_args=())
def first_unknown(x: torch.Tensor) -> torch.Tensor:
    return x + 1


@torch.library.custom_op("tenon_tests::second", mutates_args=())
def second_unknown(x: torch.Tensor) -> torch.Tensor:
    return x * 2


for operator in first_unknown, second_unknown:
    operator.register_fake(torch.empty_like)
