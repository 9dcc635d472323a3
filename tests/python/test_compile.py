"""Sources, options and errors; saving, loading and pickling."""

import copy
import gc
import os
import pickle
import platform
import re
import signal
import subprocess
from pathlib import Path

import harness
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from small_models import (
    NEGATE,
    PAIR,
    UNSUPPORTED,
    classifier,
    in_new_process,
    noise,
    parsed,
    product,
    python_command,
    stand_in,
    written,
)

import tenon
from benchmarks import peer
from tenon import _options, _proto

WEIGHTS, X, IMAGE = noise(64, 32), noise(2, 64, seed=1), noise(1, 3, 8, 8)


def test_mnist_agrees_with_onnx_runtime():
    path, image = harness.data_file("onnx/mnist_cntk.onnx"), noise(1, 1, 28, 28)
    harness.assert_agree(tenon.compile(path)(image), peer.run(path, image))


def test_every_form_of_an_onnx_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    proto = product(WEIGHTS)
    odd = written(proto, "-o $(x) é.onnx")
    external = written(product(WEIGHTS), tmp_path / "e.onnx", save_as_external_data=True, location="w.bin")
    for source in proto, proto.SerializeToString(), odd, external, onnx.load(external):
        assert_allclose(tenon.compile(source, cache=False)(X), X @ WEIGHTS, atol=1e-4)
    with pytest.raises(
        tenon.CompileError, match=r"in the file 'w\.bin', and a model in memory has no folder"
    ):
        tenon.compile(onnx.load(external, load_external_data=False))


def test_a_model_never_takes_up_a_source_that_has_changed(tmp_path):
    path = written(product(WEIGHTS), tmp_path / "m.onnx")
    model, interpreted = tenon.compile(path), tenon.compile(path, target="reference")
    written(product(WEIGHTS), path)
    assert model.verify(X)
    for change in lambda: written(product(-WEIGHTS), path), path.unlink:
        change()
        for attempt in (
            lambda: model.save(tmp_path / "copy.onnx"),
            lambda: model.calibrate(X),
            model.verify,
            lambda: interpreted(X),
        ):
            with pytest.raises(tenon.InputError, match=r"m\.onnx has changed or gone since"):
                attempt()
    assert_allclose(model(X), X @ WEIGHTS, atol=1e-4)


def test_a_model_never_takes_up_a_table_that_has_changed(tmp_path):
    source, table = product(WEIGHTS), str(tmp_path / "table.json")
    labels = (X @ WEIGHTS).argmax(1)
    tenon.calibrate(source, X, output=table)
    model = tenon.compile(source, precision="int8", calibration=table)
    model.save(tmp_path / "m.mlir")
    model.calibrate(1e6 * X, output=table)
    with pytest.raises(tenon.InputError, match=r"table\.json has changed"):
        model.save(tmp_path / "m.mlir")
    assert [model.evaluate(X, labels, **again).correct for again in ({}, {"calibration": table})] == [2, 0]


@pytest.mark.parametrize(
    ("positional", "named", "error", "message"),
    [
        (["out.so"], {}, tenon.InputError, "the second argument is the example inputs"),
        ([{"precision": "bf16"}], {}, tenon.InputError, "are keywords: there is no input named 'precision'"),
        ([], {"cache": "folder"}, TypeError, "TENON_CACHE_DIR"),
        ([], {"precision": np.float16}, TypeError, "precision takes text .* not the class float16"),
        ([], {"fold_mean": {"x": 1}}, TypeError, "not a dict"),
        ([], {"threads": "4"}, TypeError, "threads must be a whole number"),
    ],
)
def test_arguments_of_the_wrong_kind_are_refused(positional, named, error, message):
    with pytest.raises(error, match=message):
        tenon.compile(product(WEIGHTS), *positional, **named)


def test_checkpoints_and_tensors_are_not_models(tmp_path):
    (tmp_path / "net.pth").write_bytes(pickle.dumps({"weight": WEIGHTS}))
    with pytest.raises(tenon.CompileError, match="load it with PyTorch, and give the module"):
        tenon.compile(tmp_path / "net.pth")
    with pytest.raises(TypeError, match=r"a model is a path.* this is a Tensor"):
        tenon.compile(pytest.importorskip("torch").ones(2))
    with pytest.raises(TypeError, match="load_state_dict"):
        tenon.compile({"weight": WEIGHTS})


def test_a_proto_too_large_for_protobuf_is_written_with_external_data(monkeypatch):
    monkeypatch.setattr(_proto, "_MOST_INLINE_ELEMENTS", 100)
    proto = classifier()
    before = proto.SerializeToString()
    model = tenon.compile(proto)
    assert [path.name for path in model._subject.origin.files()] == ["model.onnx", "tenon-weights.bin"]
    assert proto.SerializeToString() == before
    harness.assert_agree(model(IMAGE), peer.run(before, IMAGE))


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({"shape": (2, 64), "O": 0}, ["--shape", "2x64", "-O0"]),
        ({"shape": {"x": X.shape}, "precision": "bf16"}, ["--shape", "x=2x64", "--precision", "bf16"]),
        (
            {"shape": "x=2x64", "opt_level": 1, "winograd": False},
            ["--shape", "x=2x64", "-O1", "--no-winograd"],
        ),
        ({"tile_for": "sse", "no_winograd": False, "threads": 2}, ["--tile-for", "sse"]),
    ],
)
def test_keywords_give_the_command_lines_artefact(tmp_path, keywords, flags):
    path = written(product(WEIGHTS), tmp_path / "m.onnx")
    tenon.compile(path, output=tmp_path / "python.so", **keywords)
    harness.tenon("compile", path, "-o", tmp_path / "shell.so", *flags)
    assert (tmp_path / "python.so").read_bytes() == (tmp_path / "shell.so").read_bytes()


@pytest.mark.parametrize(
    ("command", "keywords", "arguments"),
    [
        ("compile", _options.CompileOptions, {"output", "emit"}),
        ("verify", _options.VerifyOptions, set()),
        ("bench", _options.BenchOptions, set()),
        ("eval", _options.EvaluateOptions, {"data", "labels"}),
        ("calibrate", _options.CalibrateOptions, {"data", "labels"}),
        ("tune", _options.TuneOptions, {"data", "labels"}),
    ],
)
def test_every_option_of_the_command_line_is_a_keyword(command, keywords, arguments):
    spellings = re.findall(r"^ {2,12}(-\S+(?:, +-\S+)*)", harness.tenon(command, "--help").stdout, re.M)
    listed = {flag.replace("-", "_") for flag in re.findall(r"--([a-z0-9-]+)", " ".join(spellings))}
    assert {"target", "shape", "no_winograd"} <= listed
    if command == "compile":
        listed -= _options.HpvmOptions.__optional_keys__
    assert listed - keywords.__optional_keys__ == {"help", "json", *arguments}


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        (parsed(UNSUPPORTED), {}, tenon.CompileError, "(?s)^net: .*Frobnicate"),
        ("absent.onnx", {}, tenon.CompileError, "^cannot read 'absent.onnx'"),
        (b"\xff\xff", {}, tenon.CompileError, "^model: "),
        (b"", {}, tenon.CompileError, "^model: "),
        (parsed(NEGATE), {"precision": "fp8"}, tenon.CompileError, "no precision 'fp8'"),
        (parsed(NEGATE), {"shape": (2, 4)}, tenon.CompileError, "In Python, --shape is shape="),
        (parsed(NEGATE), {"shape": (2.5, 3)}, tenon.InputError, "shape must be like"),
        (parsed(NEGATE), {"cpu": ""}, tenon.InputError, "cpu cannot be ''"),
        (parsed(NEGATE), {"threads": 0}, tenon.InputError, "threads must be 1 to"),
        (parsed(NEGATE), {"precison": "bf16"}, TypeError, "did you mean 'precision'"),
        (parsed(NEGATE), {"winograd": "no"}, TypeError, "must be True or False"),
        (parsed(NEGATE), {"O": 1, "opt_level": 2}, TypeError, "both 'O' and 'opt_level'"),
        (parsed(NEGATE), {"dynamic_shapes": {}}, TypeError, "are for PyTorch"),
        (parsed(NEGATE), {"calibration": X}, TypeError, "must be a path or a tenon.Calibration"),
        (42, {}, TypeError, "a model is a path"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_are_explained(source, options, error, message):
    with pytest.raises(error, match=message):
        tenon.compile(source, **options)


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        ("echo 'tenon: internal error: crashed' >&2; exit 3", tenon.InternalError, "crashed"),
        ("echo not JSON", tenon.InternalError, "no result"),
        ("kill -KILL $$", tenon.ResourceError, "lack of memory"),
        ("echo 'tenon: error: out of memory' >&2; exit 2", tenon.ResourceError, "ran out of memory"),
    ],
)
def test_a_program_that_breaks_down_gives_an_exception(tmp_path, monkeypatch, script, error, message):
    stand_in(tmp_path, monkeypatch, script)
    with pytest.raises(error, match=message):
        tenon.compile(parsed(NEGATE))


@pytest.mark.parametrize(("message", "status"), [("crashed", 3), ("the plug-in crashed", 2)])
def test_a_crash_keeps_its_stack(tmp_path, monkeypatch, message, status):
    script = f"""echo '#0 main' >&2; echo '{{"error": "{message}"}}'; exit {status}"""
    stand_in(tmp_path, monkeypatch, script)
    with pytest.raises(tenon.Error) as raised:
        tenon.compile(parsed(NEGATE))
    assert (str(raised.value), raised.value.__notes__) == (message, ["#0 main"])


def test_a_missing_program_is_named(monkeypatch):
    monkeypatch.setenv("TENON", "/absent/tenon")
    with pytest.raises(tenon.Error, match="'/absent/tenon', which is not a program"):
        tenon.compile(parsed(NEGATE))


def test_progress_shows_and_an_interrupt_stops_the_program(tmp_path, monkeypatch):
    stand_in(tmp_path, monkeypatch, 'echo $$ > pid; exec "$real" "$@"')
    (tmp_path / "scratch").mkdir()
    script = """
        import signal, sys, tenon
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            tenon.bench(sys.argv[1], seconds=600, threads=1)
        except KeyboardInterrupt:
            print("interrupted")
    """
    screen, terminal = os.openpty()
    with subprocess.Popen(
        python_command(script, written(parsed(NEGATE), tmp_path / "m.onnx")),
        stdout=subprocess.PIPE,
        stderr=terminal,
        env={**os.environ, "TMPDIR": str(tmp_path / "scratch")},
    ) as python:
        os.close(terminal)
        shown = b""
        while b"Measuring..." not in shown:
            shown += os.read(screen, 1000)
        python.send_signal(signal.SIGINT)
        assert python.communicate()[0] == b"interrupted\n"
    os.close(screen)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
    assert not list((tmp_path / "scratch").iterdir())


def test_a_loaded_model_outlives_its_file(tmp_path):
    path = tmp_path / "m.so"
    tenon.compile(product(WEIGHTS)).save(path)
    model = tenon.load(path, threads=2)
    model.save(path)
    tenon.compile(parsed(NEGATE)).save(path)
    assert_array_equal(tenon.load(path)(X[:, :3]), -X[:, :3])
    path.unlink()
    assert_allclose(model(X), X @ WEIGHTS, atol=1e-4)
    assert model.bench(X, seconds=0.01).threads == 2
    assert not list(tmp_path.iterdir())


def test_a_dropped_model_leaves_nothing_open():
    def used():
        return len(list(Path("/proc/self/fd").iterdir()))

    tenon.compile(parsed(NEGATE))
    gc.collect()
    before = used()
    model = tenon.compile(parsed(NEGATE), threads=2)
    model(X[:, :3])
    source = model._subject.origin.path()
    assert used() > before
    del model
    assert (used(), source.exists()) == (before, False)


def test_saving_other_forms(tmp_path):
    source = written(product(WEIGHTS), tmp_path / "m.onnx")
    model = tenon.compile(source)
    model.save(tmp_path / "again.onnx")
    assert_allclose(peer.run(tmp_path / "again.onnx", X), X @ WEIGHTS, atol=1e-4)
    model.save(tmp_path / "text", emit="llvm")
    assert "define " in (tmp_path / "text").read_text()
    before = source.read_bytes()
    for emit in None, "artefact":
        with pytest.raises(tenon.Error, match="is the model itself"):
            model.save(source, emit=emit)
    assert source.read_bytes() == before
    with pytest.raises(FileNotFoundError, match=r"absent/m\.so"):
        model.save(tmp_path / "absent/m.so")


def test_loading_a_bad_file_names_it(tmp_path):
    tenon.compile(parsed(NEGATE), output=tmp_path / "m.so")
    (tmp_path / "cut.so").write_bytes((tmp_path / "m.so").read_bytes()[:-9])
    (tmp_path / "bad.nvdla").write_bytes(b"no loadable")
    (tmp_path / "empty.so").touch()
    os.mkfifo(tmp_path / "pipe.so")
    written(parsed(NEGATE), tmp_path / "m.onnx")
    for name in "absent.so", "cut.so", "bad.nvdla", "empty.so", "pipe.so", "m.onnx":
        with pytest.raises(tenon.ArtefactError, match=f"^'?{re.escape(str(tmp_path / name))}'?: "):
            tenon.load(tmp_path / name)


def test_a_model_for_another_cpu_is_saved_but_does_not_run(tmp_path):
    model = tenon.compile(parsed(NEGATE), cpu="armv8-a" if platform.machine() == "x86_64" else "x86-64")
    model.save(tmp_path / "m.so")
    for attempt in lambda: model([[1, 2, 3]]), lambda: tenon.load(tmp_path / "m.so"):
        with pytest.raises(tenon.ArtefactError, match=r"aarch64|x86_64"):
            attempt()


def test_a_bare_loadable_is_saved_loaded_and_pickled(tmp_path):
    source = classifier(batch=1)
    tenon.compile(source, target="nvdla").save(tmp_path / "m.nvdla")
    model = tenon.load(tmp_path / "m.nvdla")
    assert model.inputs == (tenon.Port("image", np.dtype("float32"), (1, 3, 8, 8)),)
    assert_allclose(model(IMAGE), peer.run(source.SerializeToString(), IMAGE), atol=0.01)
    assert_array_equal(pickle.loads(pickle.dumps(model))(image=IMAGE), model(IMAGE))
    assert model.verify(IMAGE, model=source)
    assert "cycles on nv_full" in repr(model.bench(seconds=0.01))


def test_nodes_left_to_the_cpu_are_a_warning_even_from_the_cache():
    source = classifier("[odd] y = Sin(scores)", batch=1)
    for _ in range(2):
        with pytest.warns(tenon.TenonWarning, match="(?s)the CPU runs 1 of .*'odd'") as caught:
            tenon.compile(source, target="nvdla")
        assert caught[0].filename == __file__
    with pytest.warns(tenon.TenonWarning, match="'odd'"):
        tenon.bench(source, target="nvdla", seconds=0.01)
    with pytest.raises(tenon.CompileError, match="'odd'"):
        tenon.compile(source, target="nvdla", fallback=False)


@pytest.mark.skipif(
    not (harness.BUILD / "python/tenon/libtenon_nvdla.so").exists(), reason="needs a whole build"
)
def test_an_nvdla_artefact_runs_in_this_process():
    source = classifier(batch=1)
    result = tenon.compile(source, target="nvdla")(IMAGE)
    assert_allclose(result, peer.run(source.SerializeToString(), IMAGE), atol=0.01)


def test_a_pickle_needs_no_file_and_no_compiler(tmp_path):
    model = tenon.compile(parsed(PAIR), threads=2)
    (tmp_path / "m.pickle").write_bytes(pickle.dumps(model))
    script = """
        import os, pathlib, pickle, sys
        os.environ.update(TENON="/absent", TENON_CACHE_DIR="/absent")
        model = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
        print(model.threads, model([[1, 2, 3]], b=[[1, 1, 1]])[1].tolist())
    """
    assert in_new_process(script, tmp_path / "m.pickle") == "2 [[0.0, 1.0, 2.0]]\n"
    assert copy.deepcopy(model).verify()


def test_a_pickle_of_another_version_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(tenon._model, "_PICKLE_VERSION", 2)
        data = pickle.dumps(tenon.compile(parsed(NEGATE)))
    with pytest.raises(tenon.ArtefactError, match="has version 2"):
        pickle.loads(data)


def test_the_module_runs_the_program():
    script = "import runpy; runpy.run_module('tenon', run_name='__main__')"
    assert in_new_process(script, "--version") == f"tenon {tenon.__version__}\n"
