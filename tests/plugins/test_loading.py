"""`--target PLUGIN.so`: what is refused, how an artefact finds its plug-in again, and each command."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from harness import BUILD, HANG_SECONDS, TENON, refusal, saved, tenon, tenon_json
from probing import NEGATIONS, ONLY_NEG, build_library, build_probe, write_model

X = np.array([[1, -2, 3]], np.float32)


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return build_probe(tmp_path_factory.mktemp("probe") / "a folder/libprobe.so")


@pytest.fixture(scope="module")
def doubling(tmp_path_factory):
    """The same name and version, and results that show that it ran."""
    return build_probe(tmp_path_factory.mktemp("doubling") / "libprobe.so", "-DGAIN=2")


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    return build_probe(tmp_path_factory.mktemp("newer") / "libprobe.so", '-DVERSION="2.0"')


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "model.onnx", NEGATIONS)


def compiled(model, plugin, folder, *options):
    tenon("compile", model, "-o", folder / "model.so", "--target", plugin, *ONLY_NEG, *options)
    return folder / "model.so"


def gain_of(subject, folder, *options, **settings):
    tenon("run", subject, "--input", saved(folder / "x.npy", X), "--output-dir", folder, *options, **settings)
    (gain,) = np.unique(np.load(folder / "output_0.npy") / np.abs(X))
    return gain


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            "table.interface_version = 2",
            "has version 2 of the plug-in interface, and this Tenon has version 1",
        ),
        ("return NULL", "is not a Tenon plug-in: its tenon_plugin_entry gives null"),
        ("table.size = 0", "size must be sizeof(tenon_plugin)"),
        ("table.name = NULL", "name or version is empty"),
        ("table.tolerance.relative = -1", "each tolerance must be a finite number"),
        ("table.takes = NULL", "takes or compile is null"),
        ("table.executor = NULL", "executor is null"),
        ("table.options = NULL", "options is null"),
        ("extern void absent(void); absent()", "has an undefined symbol: absent"),
    ],
)
def test_a_faulty_plugin_is_refused_by_name(spoil, message, model, tmp_path):
    plugin = build_probe(tmp_path / "libfaulty.so", f"-DSPOIL={spoil}")
    text = refusal("run", model, "--target", plugin)
    assert str(plugin) in text
    assert message in text


def test_a_later_plugin_may_have_a_larger_table(model, tmp_path):
    plugin = build_probe(tmp_path / "liblater.so", "-DSPOIL=table.size += 64")
    assert gain_of(model, tmp_path, "--target", plugin, *ONLY_NEG) == 1


def test_a_missing_dependency_is_named(model, tmp_path):
    (tmp_path / "driver.c").write_text("int driver;\n")
    driver = build_library(tmp_path / "libdriver.so", tmp_path / "driver.c")
    plugin = build_probe(tmp_path / "libneedy.so", f"-L{tmp_path}", "-Wl,--no-as-needed", "-ldriver")
    assert f"{driver} is not a Tenon plug-in: it exports no" in refusal("run", model, "--target", driver)
    assert f"{plugin} needs the library libdriver.so" in refusal("run", model, "--target", plugin)
    found = {"LD_LIBRARY_PATH": str(tmp_path)}
    assert gain_of(model, tmp_path, "--target", plugin, *ONLY_NEG, environment=found) == 1


def test_other_files_are_refused(model, probe, tmp_path):
    whole = probe.read_bytes()
    for name, contents, message in [
        ("text.so", b"no library", "is not a shared library"),
        ("empty.so", b"", "is not a shared library"),
        ("cut.so", whole[: len(whole) // 3], "is cut short"),
        ("foreign.so", whole[:18] + b"\xf3\0" + whole[20:], "is built for another kind of processor"),
        ("compiled.so", compiled(model, probe, tmp_path).read_bytes(), "is a compiled model"),
    ]:
        (tmp_path / name).write_bytes(contents)
        text = refusal("run", model, "--target", tmp_path / name)
        assert name in text
        assert message in text
    assert "is not a regular file" in refusal("run", model, "--target", tmp_path)


@pytest.mark.parametrize(
    "words",
    [
        "compile MODEL -o out.so",
        "run MODEL",
        "verify MODEL",
        "bench MODEL",
        "inspect MODEL",
        "eval MODEL --data x.npy",
        "calibrate MODEL --data x.npy -o table.json",
        "tune MODEL --data x.npy --labels y.npy",
        "test --suite numerical",
        "fuzz",
        "cc main.c -o program",
    ],
)
def test_every_command_refuses_a_missing_plugin(words, model):
    arguments = [model if word == "MODEL" else word for word in words.split()]
    assert "absent.so: cannot read the plug-in" in refusal(*arguments, "--target", "absent.so")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--plugin-option colour=red", "has no option 'colour'; it has\n  decline=TEXT"),
        ("--plugin-option fail=soon", "cannot be 'soon'; choose among never|compile"),
        ("--plugin-option fail", "write it as NAME=VALUE"),
        ("--plugin-option decline=,neg,", "'decline' already has a value"),
        ("--precision fp16", "computes in float32, so leave out --precision"),
        ("--tf32", "--tf32 needs --target cuda"),
        ("--dynamic", "a plug-in needs fixed shapes"),
        ("--no-fallback", "the probe target cannot run\n  node 'y': no abs here"),
        (
            "--plugin-option fail=compile",
            "'probe' cannot compile the partition that starts at node 'a': as asked",
        ),
        ("--plugin-option fail=load", "the plug-in 'probe' cannot load its partition: as asked"),
        ("--plugin-option fail=state", "the plug-in 'probe' cannot create its state: as asked"),
        ("--plugin-option fail=run", "the plug-in 'probe' cannot run its partition: as asked"),
        ("--plugin-option fail=crash", "the plug-in 'probe' crashed"),
    ],
)
def test_bad_options_and_failures(words, message, model, probe):
    assert message in refusal("bench", model, "--target", probe, *ONLY_NEG, *words.split())


def test_an_option_needs_a_plugin_and_the_output_spares_it(model, probe):
    assert "--plugin-option needs --target PLUGIN.so" in refusal("run", model, *ONLY_NEG)
    assert "would replace a file" in refusal("compile", model, "--target", probe, "-o", probe)


def test_the_search_goes_in_its_order(model, probe, doubling, newer, tmp_path):
    (tmp_path / "first").mkdir()
    original = shutil.copy(probe, tmp_path / "first")
    artefact = compiled(model, original, tmp_path)
    assert gain_of(artefact, tmp_path) == 1
    shutil.copy(doubling, tmp_path)
    assert gain_of(artefact, tmp_path) == 2
    listed = {"TENON_PLUGIN_PATH": f"{tmp_path}/absent::{newer}:{probe.parent}"}
    assert gain_of(artefact, tmp_path, environment=listed) == 1
    assert gain_of(artefact, tmp_path, "--target", doubling, environment=listed) == 2


def test_an_artefact_refuses_another_version(model, probe, newer, tmp_path):
    (tmp_path / "first").mkdir()
    original = shutil.copy(probe, tmp_path / "first")
    artefact = compiled(model, original, tmp_path)
    assert "but" in refusal("run", artefact, "--target", newer)
    shutil.copy(newer, original)
    text = refusal("run", artefact)
    assert "needs the plug-in 'probe' version 1.0" in text
    assert f"{original} is 'probe' version 2.0" in text
    assert tenon_json("inspect", artefact)["compilation"]["plugin"]["version"] == "1.0"
    tenon("compile", model, "-o", artefact)
    assert "--target cannot change it" in refusal("run", artefact, "--target", probe)


def test_the_same_options_give_the_same_bytes(model, probe, tmp_path, monkeypatch):
    first = compiled(model, probe, tmp_path).read_bytes()
    monkeypatch.chdir(probe.parent)
    assert compiled(model, probe.name, tmp_path).read_bytes() == first


def test_inspect(model, probe):
    assert "Tolerance   absolute 1e-05, relative 0.0001" in tenon("inspect", probe).stdout
    report = tenon_json("inspect", model, "--target", probe, *ONLY_NEG)
    assert report["declined"][str(probe)] == ["node 'y': no abs here"]
    assert report["plugin"]["options"][0]["value"] == ",abs,"
    assert (report["placement"]["target"], report["placement"]["nodes_on_target"]) == ("probe", 3)


def test_bench_lists_a_partition_as_one_step(model, probe):
    report = tenon_json(
        "bench", model, "--target", probe, *ONLY_NEG, "--profile", "--seconds=0", "--threads=1"
    )
    assert [step["nodes"] for step in report["profile"]] == [["a", "b", "c"], ["y"]]
    assert report["profile"][0]["kernel"] == "probe"


def test_eval_calibrate_and_tune(model, probe, tmp_path):
    samples = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    data = "--data", saved(tmp_path / "x.npy", samples), "--target", probe, *ONLY_NEG
    labels = "--labels", saved(tmp_path / "y.npy", np.abs(samples).argmax(1))
    assert tenon_json("eval", model, *data, *labels, "--against", "reference")["top1"] == 1
    assert "cannot run its partition" in refusal("eval", model, *data, *labels, "--plugin-option=fail=run")
    assert tenon_json("calibrate", model, *data, "-o", tmp_path / "table.json")["entries"]
    assert "int8 is no knob" in refusal(
        "tune", model, *data, *labels, "--knobs=int8", "-o", tmp_path / "t.json"
    )


PYTHON_SCRIPT = """
import os, shutil, sys, warnings
import numpy as np, pytest, tenon

model, probe, doubling = sys.argv[1:]
warnings.simplefilter("ignore", tenon.TenonWarning)
x = np.ones((1, 3), np.float32)
options = {"target": shutil.copy(probe, "libprobe.so"), "plugin_option": {"decline": ",abs,"}}
first = tenon.compile(model, **options)
assert first(x)[0, 0] == 1
first.save("model.so")

os.replace(shutil.copy(doubling, "new.so"), "libprobe.so")
assert tenon.compile(model, **options)(x)[0, 0] == 2
assert first(x)[0, 0] == 1
assert tenon.load("model.so", target=probe)(x)[0, 0] == 1
with pytest.raises(tenon.CompileError, match="has no option 'colour'"):
    tenon.compile(model, target=probe, plugin_option="colour=red")
with pytest.raises(tenon.Error, match="absent.so: cannot read the plug-in"):
    tenon.load("model.so", target="absent.so")
"""


def test_python_follows_a_rebuilt_plugin(model, probe, doubling, tmp_path):
    if not any(BUILD.glob("python/tenon/_native*.so")):
        pytest.skip("needs the Python package")
    settings = {"PYTHONPATH": BUILD / "python", "TENON": TENON, "TENON_CACHE_DIR": tmp_path / "cache"}
    subprocess.run(
        [sys.executable, "-c", PYTHON_SCRIPT, model, probe, doubling],
        cwd=tmp_path,
        env={**os.environ, **settings},
        timeout=HANG_SECONDS,
        check=True,
    )


def test_inspecting_runs_only_a_real_plugin(probe, model, tmp_path):
    def loads_code(subject, status):
        return (
            "dynamically loaded"
            in tenon("inspect", subject, status=status, environment={"LD_DEBUG": "files"}).stderr
        )

    assert loads_code(probe, 0)
    (tmp_path / "mentions.c").write_text('const char text[] = "tenon_plugin_entry";\n')
    (tmp_path / "imports.c").write_text(
        "void tenon_plugin_entry(void);\nvoid f(void) { tenon_plugin_entry(); }\n"
    )
    for name in "mentions", "imports":
        assert not loads_code(build_library(tmp_path / f"{name}.so", tmp_path / f"{name}.c"), 2)
    assert not loads_code(compiled(model, probe, tmp_path), 0)

    named = write_model(
        tmp_path / "named.onnx",
        NEGATIONS.replace(" x)", " tenon_plugin_entry)").replace("(x)", "(tenon_plugin_entry)"),
    )
    tenon("compile", named, "-o", tmp_path / "named.so")
    (tmp_path / "cut.so").write_bytes((tmp_path / "named.so").read_bytes()[:-1])
    assert not loads_code(tmp_path / "named.so", 0)
    assert not loads_code(tmp_path / "cut.so", 2)
