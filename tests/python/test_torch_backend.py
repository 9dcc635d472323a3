"""`torch.compile` with Tenon as its back end."""

import copy
import gc
import subprocess
import sys
import tomllib
import weakref

import pytest
import torch
from harness import ROOT
from torch import nn
from torch.autograd import forward_ad
from torch_cases import Function, assert_same, compiled, first_unknown, full_only, noise, small_resnet

import tenon
from tenon._torch import freezing, kernel

pytestmark = pytest.mark.filterwarnings("error::tenon.TenonWarning")


@pytest.fixture(autouse=True)
def builds(monkeypatch):
    """The models that Tenon compiles in a test."""
    torch.compiler.reset()
    models, compile_origin = [], kernel.compile_origin

    def record(*arguments):
        model = compile_origin(*arguments)
        models.append((model.inputs, model.threads, model.compilation))
        return model

    monkeypatch.setattr(kernel, "compile_origin", record)
    return models


@full_only
def test_the_entry_point_needs_no_import(tmp_path):
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    record = tmp_path / "tenon-0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: tenon\nVersion: 0\n")
    target = groups["torch_dynamo_backends"]["tenon"]
    (record / "entry_points.txt").write_text(f"[torch_dynamo_backends]\ntenon = {target}\n")
    code = "import torch; print(torch.compile(lambda x: x * 2, backend='tenon')(torch.ones(2)))"
    finished = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (finished.stdout, finished.stderr) == ("tensor([2., 2.])\n", "")


def step(module, x):
    module(x).square().sum().backward()
    torch.optim.SGD(module.parameters(), 0.1, fused=True).step()


def update_statistics(module, x):
    module.train()(x)
    module.eval()


def test_weights_are_frozen_and_never_stale(builds, monkeypatch):
    monkeypatch.setattr(freezing, "FEWEST_CALLS", 0)
    module, x = small_resnet(), noise(2, 3, 8, 8)
    fast, shared = compiled(module), module.linear.bias.detach().numpy()
    edits = [
        lambda: None,
        lambda: module.load_state_dict(small_resnet(1).state_dict()),
        lambda: step(module, x),
        lambda: module.conv1.weight.data[1, 2, 0, 1].add_(3),
        lambda: shared.fill(2),
        lambda: update_statistics(module, x),
        lambda: setattr(module.linear.weight, "data", noise(10, 8)),
        lambda: setattr(module.linear, "weight", nn.Parameter(noise(10, 8, seed=2))),
    ]
    for count, edit in enumerate(edits, 1):
        edit()
        with torch.no_grad():
            assert_same([fast(x), fast(-x)], [module(x), module(-x)])
        assert len(builds) == count
    assert {len(inputs) for inputs, _, _ in builds} == {1}


@torch.no_grad()
def test_instances_of_a_class_keep_their_own_weights(builds):
    modules, x = [Function(apply_layer, layer=nn.Linear(3, 2)) for _ in range(2)], noise(4, 3)
    for module in modules * 3:
        assert_same(compiled(module)(x), module(x))
    assert len(builds) == 2
    weight = weakref.ref(modules[1].layer.weight)
    del modules, module
    gc.collect()
    assert weight() is None


def apply_layer(self, x):
    return self.layer(x)


@torch.no_grad()
def test_weights_that_keep_changing_become_inputs(builds):
    module, x = Function(apply_layer, layer=nn.Conv1d(3, 2, 3)), noise(1, 3, 9)
    fast = compiled(module)

    def edit_and_run():
        for _ in range(8):
            module.layer.weight.add_(0.25)
            assert_same(fast(x), module(x))

    with pytest.warns(tenon.TenonWarning, match="keep changing"):
        edit_and_run()
    assert [len(inputs) for inputs, _, _ in builds] == [1, 1, 1, 2]


@torch.no_grad()
def test_options(builds):
    module, x = Function(apply_layer, layer=nn.Linear(3, 2)), noise(4, 3)
    fast = compiled(module, {"check_weights": False, "threads": 3, "precision": "fp16"})
    for _ in range(2):
        module.layer.weight.copy_(module.layer.weight.add(1).half())
        assert_same(fast(x), module(x.half().float()))
    assert [(threads, record["precision"]) for _, threads, record in builds] == [(3, "fp16")] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thread": 1}, "no option 'thread'"),
        ({"precision": "fp3"}, "fp3"),
        ({"cache": "no"}, "True or False"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed, match=message):
        compiled(torch.nn.functional.silu, {"fallback": True, **options})(noise(2))


def test_graph_breaks(builds):
    def function(x):
        y = x.exp()
        return y * 2 if y.sum() > 3 else y - 1

    for x in torch.ones(3), -torch.ones(3):
        assert_same(compiled(function)(x), function(x))
    assert len(builds) == 3


@torch.inference_mode()
def test_dynamic_shapes_and_numbers(builds):
    layer = nn.Linear(4, 6)

    def function(x, count, scale):
        y = layer(x).reshape(x.shape[0] * 2, -1)
        return y[:count].relu() * scale + count, x.shape[0] + 1

    fast = compiled(function, dynamic=True)
    for rows, count, scale in (5, 3, 0.5), (7, 4, 1.5), (9, 2, 2.5):
        assert_same(fast(noise(rows, 4), count, scale), function(noise(rows, 4), count, scale))
    assert len(builds) == 1


@full_only
def test_sizes_that_the_exporter_tells_apart():
    pool = nn.AdaptiveAvgPool2d(3)
    fast = compiled(pool, dynamic=True)
    for rows in 6, 7, 9, 6:
        assert_same(fast(noise(1, 2, rows, 12)), pool(noise(1, 2, rows, 12)))


def test_writes_to_inputs_and_buffers():
    def body(self, x):
        x[1:].mul_(2)
        return x + self.calls.add_(1)

    module = Function(body, calls=nn.Buffer(torch.zeros(())))
    eager, fast = copy.deepcopy(module), compiled(module)
    x, y = noise(3), noise(3)
    for _ in range(2):
        assert_same([fast(x), x, module.calls], [eager(y), y, eager.calls])


def test_inputs_that_overlap():
    def function(first, second):
        first.add_(1)
        return second * 2

    x, y = noise(6), noise(6)
    with pytest.warns(tenon.TenonWarning, match="as_strided_scatter"):
        result = compiled(function, {"fallback": True})(x[:4], x[2:])
    assert_same([result, x], [function(y[:4], y[2:]), y])


def test_results_have_eager_strides_and_aliases():
    def function(x):
        y = x.sin()
        return x[1:, 2], y, y.transpose(0, 1), y[..., ::2], y.sum(0).expand(2, -1, -1, -1), x.sin()

    x = noise(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    fast = compiled(function)
    results, expected = fast(x), function(x)
    assert_same(results, expected)
    assert [(r.stride(), r.storage_offset()) for r in results] == [
        (e.stride(), e.storage_offset()) for e in expected
    ]
    memory = [tensor.untyped_storage().data_ptr() for tensor in (x, *results)]
    assert [memory.index(address) for address in memory] == [0, 0, 2, 2, 2, 5, 6]
    fast(-x)
    assert_same(results, expected)


def test_element_types():
    def function(x, half, empty):
        return x > 0, x.argmax(), (half * 2).float(), half + half, torch.cat([empty, x]), empty * 2

    inputs = noise(4), noise(3).bfloat16(), torch.empty(0)
    torch.testing.assert_close(compiled(function)(*inputs), function(*inputs), rtol=0, atol=0)
    inputs[0].resize_(1000)  # A view through `Tensor.numpy` would have forbidden this.


def test_a_forward_pass_works_with_autograd_on_and_a_backward_pass_says_why_not(builds):
    def body(self, x):
        with torch.no_grad():
            scale = x.abs().max()
        return self.layer(x) * scale, scale

    module, x = Function(body, layer=nn.Linear(3, 2)), noise(4, 3)
    result, scale = compiled(module)(x)
    assert_same([result, scale], module(x))
    assert (result.requires_grad, scale.requires_grad, torch.is_grad_enabled()) == (True, False, True)
    with pytest.raises(tenon.Error, match="for inference, and computes no gradients"):
        (result.relu_().sum() + module.layer.weight.sum()).backward()
    assert [len(inputs) for inputs, _, _ in builds] == [1]


@pytest.mark.parametrize("target_needs_gradient", [True, False])
def test_no_gradient_passes_a_write(target_needs_gradient):
    source = noise(3).requires_grad_()
    target = noise(3).requires_grad_(target_needs_gradient) * 1

    def write(target, source):
        target.mul_(source)

    compiled(write)(target, source)
    assert_same(target, source * source)
    with pytest.raises(tenon.Error, match="no gradients"):
        target.sum().backward()


def test_forward_gradients_are_refused():
    with forward_ad.dual_level(), pytest.raises(tenon.Error, match="no gradients"):
        compiled(lambda x: x.sin())(forward_ad.make_dual(noise(3), noise(3)))


@pytest.mark.parametrize(
    ("message", "make", "device"),
    [
        ("lacks tenon_tests.first", lambda: lambda x: first_unknown(x.sin()).t().cos(), "cpu"),
        ("training mode", lambda: nn.Sequential(nn.BatchNorm1d(3), nn.Dropout()), "cpu"),
        ("random numbers", lambda: lambda x: x + torch.rand_like(x), "cpu"),
        ("on meta", lambda: lambda x: x.sin(), "meta"),
    ],
)
@torch.no_grad()
def test_pytorch_runs_what_tenon_cannot(message, make, device):
    x = noise(4, 3).to(device)
    with pytest.raises(tenon.CompileError, match=message):
        compiled(make())(x)
    torch.manual_seed(0)
    with pytest.warns(tenon.TenonWarning, match=message):
        result = compiled(make(), {"fallback": True})(x)
    torch.manual_seed(0)
    torch.testing.assert_close(result, make()(x))


def test_embeddings_are_read_in_place_and_a_failed_run_names_the_module(builds):
    module = Function(lambda self, x: self.tables[0](x), tables=nn.ModuleList([nn.Embedding(4, 2)]))
    with pytest.raises(tenon.InputError, match=r"'tables\.0'"):
        compiled(module)(torch.tensor([4]))
    assert [len(inputs) for inputs, _, _ in builds] == [2]


@pytest.mark.parametrize("norm_first", [True, pytest.param(False, marks=full_only)])
@torch.no_grad()
def test_the_fast_paths_of_transformer_layers(norm_first):
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(
        8, 2, 16, activation="gelu", batch_first=True, norm_first=norm_first
    ).eval()
    padding = torch.arange(5) >= torch.tensor([[5], [3]])
    future = torch.ones(5, 5, dtype=torch.bool).triu(1)

    def function(x):
        attention = layer.self_attn(x, x, x, key_padding_mask=padding)
        return attention, layer(x, future, padding), layer.self_attn(x, x, x, need_weights=False)

    assert_same(compiled(function)(noise(2, 5, 8)), function(noise(2, 5, 8)))
