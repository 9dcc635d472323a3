"""`tenon.compile` on PyTorch's modules, functions and exported programs."""

import collections
import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim
from torch_cases import Function, assert_same, first_unknown, full_only, noise, second_unknown, small_resnet

import tenon
from tenon._torch import exporting

pytestmark = pytest.mark.filterwarnings("error::tenon.TenonWarning")
Pair = collections.namedtuple("Pair", "low high")


@pytest.fixture(scope="module")
def resnet():
    module = small_resnet()
    return module, tenon.compile(module, noise(1, 3, 8, 8), dynamic_shapes={"x": {0: "batch", -1: "width"}})


def test_dimensions_are_dynamic_even_if_the_example_has_one(resnet):
    module, model = resnet
    assert [(port.name, port.shape) for port in (*model.inputs, *model.outputs)] == [
        ("x", ("batch", 3, 8, "width")),
        ("output", ("batch", 10)),
    ]
    for x in noise(1, 3, 8, 8), noise(5, 3, 8, 11):
        assert_same(model(x), module(x))
        assert_same(model(x=x.numpy()), module(x))


def test_profiles_and_reports_name_the_modules(resnet, tmp_path):
    _, model = resnet
    profile = model.bench(profile=True, seconds=0.01, report=tmp_path / "report.html").to_dict()["profile"]
    nodes = {node for step in profile for node in step["nodes"]}
    assert {"conv1", "layer1.0.conv1", "layer1.0.bn2", "layer1.0/add", "linear"} <= nodes
    assert "layer1.0.conv1" in (tmp_path / "report.html").read_text()


def test_a_failed_run_names_the_module():
    module = Function(lambda self, x: self.tables[0](x), tables=nn.ModuleList([nn.Embedding(4, 2)]))
    with pytest.raises(tenon.InputError, match=r"tables\.0"):
        tenon.compile(module, torch.tensor([1]))(torch.tensor([4]))


def test_verify_judges_by_eager_pytorch(resnet):
    result = resnet[1].verify()
    assert (result.passed, result.against) == (True, "PyTorch")
    assert resnet[1].verify(noise(3, 3, 8, 5)).passed
    two_faced = Function(lambda _, x: x + (1 if torch.compiler.is_exporting() else 2))
    assert not tenon.verify(two_faced, noise(3)).passed


class Nested(nn.Module):
    def forward(self, batch, pair, scale=1, *, mask=None, negate=False):
        y = (batch["image"] - batch["mean"]) * scale * mask
        return {
            "logits": -y if negate else y,
            "loss": None,
            "extra": [pair.low, Pair(y, pair.high * 2)],
            "n": 3,
        }


def test_nested_arguments_and_results():
    batch, pair = {"image": noise(2, 3), "mean": noise(3)}, Pair(noise(4), noise(5))
    named = {"negate": True, "mask": noise(2, 1)}
    model = tenon.compile(Nested().eval(), (batch, pair, 2), example_kwargs=named)
    assert [port.name for port in model.inputs] == [
        "batch.image",
        "batch.mean",
        "pair.low",
        "pair.high",
        "mask",
    ]
    assert [port.name for port in model.outputs] == ["logits", "extra.0", "extra.1.low", "extra.1.high", "n"]
    expected = Nested()(batch, pair, 2, **named)
    assert_same(model(batch, pair, 2, **named), expected)
    assert_same(model(pair=pair, batch=dict(reversed(batch.items())), mask=named["mask"]), expected)
    assert_same(pickle.loads(pickle.dumps(model))(*batch.values(), *pair, named["mask"]), expected)
    assert model.verify().passed
    for message, args, changes in [
        ("compiled with scale=2", (batch, pair, 3), {}),
        ("compiled with negate=True", (batch, pair), {"negate": False}),
        ("'batch.std' was not among", ({**batch, "std": noise(3)}, pair), {}),
        ("'batch.mean' is missing", ({"image": batch["image"]}, pair), {}),
    ]:
        with pytest.raises(tenon.InputError, match=message):
            model(*args, **named | changes)


def test_named_examples_take_the_order_of_the_signature():
    same = noise(3)
    model = tenon.compile(lambda first, second: first - 2 * second, {"second": same, "first": same})
    assert_same(model(same, same * 5), same * -9)


def test_a_method_and_numpy_examples():
    module = Function(lambda self, x: self.layer(x), layer=nn.Linear(3, 2))
    x = noise(2, 3)
    assert_same(tenon.compile(module.forward, [x.numpy()])(x), module(x))


def test_tiny_constants_are_kept():
    x = torch.zeros(3)
    assert_same(tenon.compile(lambda x: (x + 1e-9).log(), x)(x), (x + 1e-9).log())


def test_training_mode_is_not_compiled_and_the_module_is_left_alone():
    module = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Dropout().eval())
    before, x = copy.deepcopy(module), noise(6, 4)
    with pytest.warns(tenon.TenonWarning, match="training mode"):
        model = tenon.compile(module, x)
    assert model.verify().passed
    assert [part.training for part in module.modules()] == [True, True, True, True, False]
    torch.testing.assert_close(module.state_dict(), before.state_dict(), rtol=0, atol=0)
    assert_same(model(x), before.eval()(x))


@pytest.mark.parametrize("layer", [nn.Dropout(), nn.BatchNorm1d(4)])
def test_a_program_that_was_traced_in_training_mode_is_refused(layer):
    with pytest.raises(tenon.CompileError, match="in 0 in training mode"):
        tenon.compile(torch.export.export(nn.Sequential(layer), (noise(6, 4),)))


def test_state_is_refused_and_a_write_to_an_input_is_reported():
    counter = Function(lambda self, x: x + self.calls.add_(1), calls=nn.Buffer(torch.zeros(())))
    with pytest.raises(tenon.CompileError, match="changes calls as it runs"):
        tenon.compile(counter, noise(3))
    assert counter.calls == 0
    x = noise(4)
    with pytest.warns(tenon.TenonWarning, match="writes to its input"):
        model = tenon.compile(nn.ReLU(inplace=True).eval(), x, cache=False)
    assert_same(model(x), x.relu())
    assert torch.equal(x, noise(4))


def by_size(_, x):
    return x * 2 if x.shape[0] > 4 and x.shape[0] % 3 != 0 else x * 3


@pytest.mark.parametrize(
    "kind", ["plain", *(pytest.param(k, marks=full_only) for k in ("saved", "strict", "asserts"))]
)
def test_sizes_that_were_not_traced_are_refused(kind, tmp_path):
    how = {"strict": kind == "strict", "prefer_deferred_runtime_asserts_over_guards": kind == "asserts"}
    program = torch.export.export(Function(by_size), (noise(7, 2),), dynamic_shapes=[{0: Dim.AUTO}], **how)
    if kind == "saved":
        torch.export.save(program, tmp_path / "program.pt2")
        program = torch.export.load(tmp_path / "program.pt2")
    tenon.compile(program).save(tmp_path / "model.so")
    model = tenon.load(tmp_path / "model.so")
    for rows in 5, 8:
        assert_same(model(noise(rows, 2)), noise(rows, 2) * 2)
    for rows in 4, 9:
        with pytest.raises(tenon.InputError, match=r"traced only for .*x\.shape\[0\]"):
            model(noise(rows, 2))
    assert tenon.verify(program).passed


def test_what_the_exporter_assumes_of_sizes_is_checked():
    module = nn.AdaptiveAvgPool2d(2).eval()
    model = tenon.compile(module, noise(1, 2, 4, 4), dynamic_shapes=[{2: Dim.AUTO}])
    assert_same(model(noise(1, 2, 4, 4)), module(noise(1, 2, 4, 4)))
    with pytest.raises(tenon.InputError):
        model(noise(1, 2, 5, 4))


def test_declared_ranges_and_relations_hold():
    half = Dim("half", min=3, max=8)
    model = tenon.compile(
        lambda x, y: x.reshape(-1, 2).sum(1) + y[1:],
        (noise(8), noise(5)),
        dynamic_shapes=[{0: 2 * half}, {0: half + 1}],
    )
    x, y = noise(16), noise(9)
    assert_same(model(x, y), x.reshape(-1, 2).sum(1) + y[1:])
    for sizes in (18, 10), (4, 3), (8, 2):
        with pytest.raises(tenon.InputError):
            model(*map(noise, sizes))


def test_the_cache_follows_the_weights_and_the_code(monkeypatch):
    translated = []
    to_onnx = exporting.to_onnx
    monkeypatch.setattr(exporting, "to_onnx", lambda *args: translated.append(1) or to_onnx(*args))
    module, x = nn.Sequential(nn.Linear(3, 5), nn.LeakyReLU(0.125)).eval(), noise(7, 3)

    def translations():
        translated.clear()
        assert_same(tenon.compile(module, x)(x), module(x))
        return len(translated)

    assert [translations(), translations()] == [1, 0]
    cached = tenon.compile(module, x)
    module[0].weight.data[1, 1] += 1
    with pytest.raises(tenon.CompileError, match="weights of Sequential have changed"):
        cached.verify(against="reference")
    assert translations() == 1
    module[1].negative_slope = 0.25
    assert translations() == 1


@pytest.mark.parametrize(
    ("message", "source", "examples", "dynamic_shapes"),
    [
        ("needs example inputs", nn.ReLU(), None, None),
        ("is a class", nn.ReLU, noise(2), None),
        (r"do not fit ReLU.forward\(input\)", nn.ReLU(), (noise(2), noise(2)), None),
        ("on meta", nn.ReLU(), torch.empty(2, device="meta"), None),
        ("has .* for 'x'.* input", nn.ReLU(), noise(2), {"x": {0: "n"}}),
        ("axis 1 for 'input', which has 1", nn.ReLU(), noise(2), {"input": {1: "n"}}),
        ("cannot trace Linear", nn.Linear(3, 2).eval(), noise(2, 4), None),
        (r"(?s)test_torch_export.py.*torch.cond", lambda x: x if x.sum() > 0 else -x, noise(2), None),
        ("lacks .*first.*second", lambda x: second_unknown(first_unknown(x)), noise(2), None),
        ("returns no tensor", lambda x: None, noise(2), None),
        ("is complex", lambda x: torch.complex(x, x), noise(2), None),
    ],
)
def test_mistakes_get_a_clear_error(message, source, examples, dynamic_shapes, capfd):
    with pytest.raises(tenon.CompileError, match=message):
        tenon.compile(source, examples, dynamic_shapes=dynamic_shapes)
    assert capfd.readouterr() == ("", "")


def test_a_branch_on_values():
    model = tenon.compile(
        lambda x: torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,)), noise(3)
    )
    x = noise(3).abs()
    assert_same([model(x), model(-x)], [x.sin(), x.cos()])


@full_only
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_recurrent_layers_of_any_length(kind):
    module = kind(3, 4, batch_first=True, bidirectional=True).eval()
    assert tenon.verify(module, noise(2, 5, 3)).passed
    model = tenon.compile(module, noise(2, 5, 3), dynamic_shapes=[{0: "batch", 1: "steps"}])
    assert_same(model(noise(3, 9, 3)), module(noise(3, 9, 3)))


@full_only
def test_a_new_process_prints_nothing():
    code = "import tenon, torch; tenon.compile(torch.nn.Linear(2, 3).eval(), torch.ones(2), cache=False)"
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "")


def test_bfloat16():
    x = noise(4).bfloat16()
    result = tenon.compile(lambda x: x * 2, x)(x)
    assert result.dtype.name == "bfloat16"
    assert np.array_equal(result.astype(np.float32), (x * 2).float())


def test_the_dict_that_was_the_example_is_also_a_call():
    given = {"x": noise(2), "y": noise(2, seed=2), "times": 3}
    model = tenon.compile(lambda x, y, times: x - y * times, given)
    expected = given["x"] - given["y"] * 3
    for result in model(given), model({"y": given["y"]}, x=given["x"]), model(given["x"], given["y"]):
        assert_same(result, expected)
    assert model.verify(given)
    with pytest.raises(tenon.InputError, match="compiled with times=3"):
        model(given | {"times": 4})
    with pytest.raises(tenon.InputError, match="'x' is given twice"):
        model(given, x=given["x"])
