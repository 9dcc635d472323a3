"""Operators that PyTorch's ONNX exporter gets wrong are corrected or refused."""

import warnings

import pytest
import torch
from torch.nn import functional
from torch.nn.functional import interpolate
from torch.nn.functional import scaled_dot_product_attention as attention
from torch_cases import assert_same, compiled, full_only, noise

import tenon

pytestmark = pytest.mark.filterwarnings("error::tenon.TenonWarning")


def awkward(x):
    seen = (x[..., :1] > 0) & (x[..., 1].unsqueeze(-2) > -1)  # Half of the queries see no key.
    return [
        torch.expm1(x * 1e-6),
        torch.expm1(x * 5),
        torch.log1p(x * 1e-6),
        torch.log1p(x.abs() * 100),
        functional.logsigmoid(x * 100),
        x.round().sort(stable=True, descending=True).indices,
        interpolate(x, scale_factor=1.7, mode="bilinear", align_corners=True),
        interpolate(x, scale_factor=1.7, mode="bicubic"),
        interpolate(x[0], scale_factor=1.7, mode="linear"),
        attention(x, x, x, seen),
        attention(x, x, x, torch.where(seen, x[..., 2:3], -torch.inf)),
        attention(x, x[:, :2], x[:, 2:], scale=0.3, enable_gqa=True),
        attention(x[0, :, :3], x[0], x[1], is_causal=True),
    ]


@pytest.mark.parametrize("route", [tenon.compile, pytest.param(lambda f, _: compiled(f), marks=full_only)])
def test_corrections(route):
    x = noise(2, 4, 7, 6)
    assert_same(route(awkward, x)(x), awkward(x))


def test_masked_attention_is_one_kernel():
    x, seen = noise(1, 2, 8, 4), noise(8, 8) > 0
    model = tenon.compile(lambda x, seen: attention(x, x, x, seen), (x, seen))
    kernels = [step["kernel"] for step in model.bench(profile=True, seconds=0.001).to_dict()["profile"]]
    assert sum("attention" in kernel for kernel in kernels) == 1
    assert not any("product" in kernel for kernel in kernels)


@pytest.mark.parametrize(
    ("message", "function"),
    [
        ("divisor_override", lambda x: functional.avg_pool2d(x, 2, divisor_override=3)),
        ("reduce='mean'", lambda x: x.scatter_reduce(0, (x > 0).long(), x, "mean")),
        ("no whole size", lambda x: interpolate(x, scale_factor=0.7, mode="bilinear", antialias=True)),
        ("not contiguous", lambda x: x.mT.as_strided((2,), (1,)) + 1),
    ],
)
def test_refusals(message, function):
    with pytest.raises(tenon.CompileError, match=message):
        tenon.compile(function, noise(2, 4, 7, 6))
    with pytest.raises(tenon.CompileError, match=message):
        compiled(function)(noise(2, 4, 7, 6))


def test_a_scale_that_pytorch_ignores_is_refused():
    with pytest.raises(tenon.CompileError, match="no whole size"):
        tenon.compile(lambda x: interpolate(x, scale_factor=1.1), noise(2, 4, 7, 6))


@pytest.mark.parametrize(
    "options", [{"scale_factor": 1.1}, {"scale_factor": 0.5, "mode": "bilinear", "antialias": True}]
)
def test_a_scale_must_suit_the_whole_range_of_a_dynamic_size(options):
    with pytest.raises(tenon.CompileError, match="no whole size"):
        tenon.compile(lambda x: interpolate(x, **options), noise(1, 1, 20, 20), dynamic_shapes=[{2: "rows"}])


@pytest.mark.parametrize(("scale", "mode"), [(1.1, "linear"), pytest.param(2.1, "nearest", marks=full_only)])
def test_torch_compile_leaves_a_scale_that_pytorch_ignores_to_it(scale, mode):
    def resized(x):
        return interpolate(x, scale_factor=scale, mode=mode)

    torch.compiler.reset()
    large, small = noise(2, 3, 15), noise(2, 3, 7)
    with pytest.raises(tenon.CompileError, match="interpolate has a scale_factor that gives no whole size"):
        compiled(resized)(small)
    torch.compiler.reset()
    torch._dynamo.mark_dynamic(large, 2)
    fast = compiled(resized, {"fallback": True})
    with warnings.catch_warnings(action="error", category=tenon.TenonWarning):
        assert_same(fast(large), resized(large))
    with pytest.warns(tenon.TenonWarning, match="no whole size"):
        assert_same(fast(small), resized(small))
