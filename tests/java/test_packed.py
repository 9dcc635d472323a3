"""`--emit jar`, and the program in a jar."""

import platform
import shutil
import signal
import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest
from faulty_system import FaultySystem
from harness import TENON, refusal, saved, tenon
from jvm import JAR, class_path, java, jdk_program, run
from one_node import noise
from onnx import helper, numpy_helper
from small_models import ODD_NAME, packed, write
from typed_graph import Graph
from writers import dense


@pytest.fixture(scope="module")
def arithmetic(tmp_path_factory):
    return packed(write(tmp_path_factory.mktemp("packed"), "arithmetic"))


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_runs_as_tenon_does(model, *words):
    """Both write the same protocol buffers."""
    folder, words = model.parent, [*words, "--output-format", "pb", "--output-dir"]
    tenon("run", model, "--dynamic", *words, folder / "tenon")
    java("-jar", packed(model), *words, folder / "java")
    assert files_in(folder / "java") == files_in(folder / "tenon") != {}


def test_a_jar_runs_by_itself(arithmetic, tmp_path):
    jar, scratch = shutil.copy(arithmetic, tmp_path / "é moved.jar"), tmp_path / "scratch"
    scratch.mkdir()
    x, y = noise(4, 3), noise(3)
    inputs = (
        f"y={saved(tmp_path / 'y.npy', y.astype('>f4'))}",
        saved(tmp_path / "x.npy", np.asfortranarray(x)),
    )
    said = java(
        f"-Djava.io.tmpdir={scratch}", "-jar", jar, "--input", *inputs, f"--output-dir={tmp_path}/a/b"
    )
    assert np.array_equal(np.load(tmp_path / "a/b/output_0.npy"), x + y)
    assert np.array_equal(np.load(tmp_path / "a/b/output_1.npy"), x * y)
    assert said.startswith("total: float32[4x3]  min ")
    assert f" at {np.argmax(x + y)}  -> " in said
    assert not list(scratch.iterdir())
    assert java("-jar", jar, "--describe").startswith("input  x: float32[batchx3]\n")


def test_every_type_goes_through_onnx_files(tmp_path):
    graph, words = Graph(), []
    types = (np.float32, np.float64, np.float16, np.int8, np.uint16, np.int32, np.uint32, np.int64, np.bool_)
    for dtype in (*types, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.int4, ml_dtypes.uint4):
        for _ in ("raw", "typed"):
            graph.add("Identity", np.array([[0, 1, 2, -3, 7]]).astype(dtype))
    for number, (name, array) in enumerate(graph.inputs.items()):
        tensor = numpy_helper.from_array(array)
        if number % 2:
            tensor = helper.make_tensor(name, tensor.data_type, array.shape, array.flatten())
        onnx.save_tensor(tensor, tmp_path / f"{name}.pb")
        words += ["--input", tmp_path / f"{name}.pb"]
    onnx.save(graph.model("static"), tmp_path / "model.onnx")
    assert_runs_as_tenon_does(tmp_path / "model.onnx", *words)
    said = java("-jar", tmp_path / "model.jar", *words, "--output-dir", tmp_path / "npy", status=2)
    assert "cannot hold bfloat16[1x5]" in said
    assert not (tmp_path / "npy").exists()


@pytest.mark.parametrize("maybe", [None, noise(2)], ids=["absent", "present"])
def test_sequences_and_optionals_go_through_onnx_files(maybe, tmp_path):
    (tmp_path / "items.pb").write_bytes(numpy_helper.from_list([noise(2), noise(5)]).SerializeToString())
    (tmp_path / "maybe.pb").write_bytes(numpy_helper.from_optional(maybe).SerializeToString())
    files = tmp_path / "items.pb", tmp_path / "maybe.pb", saved(tmp_path / "more.npy", noise(3))
    assert_runs_as_tenon_does(write(tmp_path, "containers"), "--input", *files)


def test_a_name_may_hold_anything(tmp_path):
    file = saved(tmp_path / "x=1.npy", np.float32([0, 1, 1]))
    assert "int64[1x2]" in java("-jar", packed(write(tmp_path, "nonzero")), "--input", f"{ODD_NAME}={file}")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "give --input a file for each of [x: float32[batchx3], y: float32[3]]"),
        ("--threads 0", "--threads needs a number"),
        ("--fast", "'--fast' was not expected"),
        ("--input x.npy none.npy", "cannot read none.npy"),
        ("--input x.npy cut.npy", "cut.npy: float32[3] needs 12 bytes, but was given 11"),
        ("--input x.npy text.pb", "text.pb: the file is"),
        ("--input x.npy x.npy", "input 'y'"),
        ("--input x.npy y.npy y.npy", "no input is left for y.npy"),
        ("--input x.npy y.npy --output-dir x.npy", "x.npy is not a folder"),
    ],
)
def test_bad_input_is_refused(words, message, arithmetic, tmp_path):
    saved(tmp_path / "x.npy", noise(1, 3))
    (tmp_path / "cut.npy").write_bytes(saved(tmp_path / "y.npy", noise(3)).read_bytes()[:-1])
    (tmp_path / "text.pb").write_text("some text")
    said = java("-jar", arithmetic, *words.split(), cwd=tmp_path, status=2)
    assert said.startswith("tenon: error: ")
    assert message in said


@pytest.mark.parametrize("sent", [0, signal.SIGTERM])
def test_outputs_are_replaced_together(sent, tmp_path):
    onnx.save(dense(1, ("y", "z")), tmp_path / "two.onnx")
    jar, system, folder = packed(tmp_path / "two.onnx"), FaultySystem(tmp_path), tmp_path.resolve() / "out"
    command = [
        jdk_program("java"),
        "-jar",
        jar,
        "--input",
        saved(tmp_path / "x.npy", noise(1, 4)),
        "--output-dir",
        folder,
    ]
    folder.mkdir()
    (folder / "output_0.npy").symlink_to("linked")
    whole = system.run(command, "writes", folder=folder)
    assert whole.returncode == 0
    assert (folder / "output_0.npy").is_symlink()
    new = files_in(folder)
    for file in folder.iterdir():
        file.write_text("old")
    old = files_in(folder)
    finished = system.run(command, "writes", at=whole.calls, folder=folder, send=sent)
    assert sent or (finished.returncode, "No space left on device" in finished.stderr) == (2, True)
    # Java handles a signal on another thread, so this one may get to its end.
    assert files_in(folder) in ((old, new) if sent else (old,))


def test_a_jar_is_a_library_too(arithmetic, classes, tmp_path):
    assert java(*class_path(arithmetic, classes), "Packed").startswith("Model[x: float32[batchx3]")
    other = shutil.copy(arithmetic, tmp_path)
    assert "has 2 packed models" in java(*class_path(arithmetic, other, classes), "Packed", status=1)
    assert "holds no compiled model" in java("-jar", JAR, JAR, status=2)


def test_a_jar_holds_only_what_its_model_needs(arithmetic, tmp_path):
    def libraries(jar):
        return {name.split("/")[-1] for name in zipfile.ZipFile(jar).namelist() if name.endswith(".so")}

    assert libraries(arithmetic) == {"libtenon_jni.so"}
    jar = packed(write(tmp_path, "relu"), "--target", "nvdla", "--precision", "fp16", "--no-fallback")
    assert libraries(jar) == {"libtenon_jni.so", "libtenon_nvdla.so"}
    x = np.arange(-8, 8, dtype=np.float32).reshape(1, 4, 2, 2)
    java("-jar", jar, "--input", saved(tmp_path / "x.npy", x), "--output-dir", tmp_path)
    assert np.array_equal(np.load(tmp_path / "output_0.npy"), np.maximum(x, 0))


def test_the_same_model_gives_the_same_jar(arithmetic, tmp_path):
    again = tmp_path / "again.jar"
    tenon("compile", arithmetic.with_suffix(".onnx"), "--emit=jar", "-o", again, environment={"TZ": "XXX-9"})
    assert again.read_bytes() == arithmetic.read_bytes()


def test_what_cannot_be_packed_is_refused(tmp_path):
    words = "compile", write(tmp_path, "relu"), "-o", tmp_path / "relu.jar"
    other = "armv8-a" if platform.machine() == "x86_64" else "x86-64"
    assert "has no runtime for" in refusal(*words, "--emit=jar", "--cpu", other)
    assert "reference" in refusal(*words, "--emit=jar", "--target=reference")
    assert "add --emit jar" in refusal(*words)
    (tmp_path / "bin").mkdir()
    assert "install a JDK" in run(shutil.copy(TENON, tmp_path / "bin"), *words, "--emit=jar", status=2)
    assert not (tmp_path / "relu.jar").exists()
