"""A file from a later release is refused with what it is, both versions and what to do."""

import json
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from artefact_edits import change_code, change_record, join, split
from frozen import STAND_IN, needs_x86
from frozen import samples as samples
from harness import refusal, tenon

RUN = "run", "--input=image.npy"
NOTE = rb'\],"version":(?=\d\})'
NINE = struct.pack("<I", 9)

pytestmark = pytest.mark.usefixtures("samples")


def assert_refused(what, *command, **options):
    message = refusal(*command, **options)
    assert re.search(rf"{what}.* version 9,? .* version [1-8]; (use|compile) ", message), message


def nine_after(start, data):
    changed, count = re.subn(rb"(%s)\d" % start, rb"\g<1>9", data, count=1)
    assert count == 1
    return changed


def raise_version(name, start):
    Path(name).write_bytes(nine_after(start, Path(name).read_bytes()))


def test_an_artefact():
    partitions, _, _ = split("x86_64.so")
    join("x86_64.so", partitions, b"a manifest of another form", 9)
    assert_refused("x86_64.so.* the artefact", "inspect", "x86_64.so")
    assert_refused("x86_64.so.* the artefact", *RUN, "x86_64.so")


@needs_x86
@pytest.mark.parametrize("command", [["inspect"], RUN, ["bench"], ["verify", "--model=classifier.onnx"]])
def test_the_record_of_a_compilation(command):
    change_record("x86_64.so", lambda record: record.update(version=9, partitions="of another form"))
    assert_refused("x86_64.so: the record of its compilation", *command, "x86_64.so")


def test_the_record_in_a_loadable():
    raise_version("int8.nvdla", rb'\{"version":(?=\d,"compiler")')
    assert_refused("int8.nvdla: the record of its compilation", *RUN, "int8.nvdla")


def test_the_note_in_a_loadable():
    raise_version("int8.nvdla", NOTE)
    assert_refused("int8.nvdla: the loadable's note", *RUN, "int8.nvdla")


@needs_x86
def test_the_note_in_a_partition():
    change_code("nvdla.so", "nvdla", lambda code: nine_after(NOTE, code))
    assert_refused("the loadable's note", *RUN, "nvdla.so")


@needs_x86
def test_a_gpu_program():
    change_code("cuda.so", "cuda", lambda code: code[:8] + NINE + code[12:])
    assert_refused("cuda.so.* GPU program", *RUN, "cuda.so", "--emulate")


@needs_x86
def test_emulated_kernels():
    # The module's entry has its version, the size of its table of calls, and sm_90.
    entry = re.compile(rb"[\x01-\x08]\0\0\0(?=[^\0].\0\0\x5a\0{15})", re.DOTALL)

    def in_module(code):
        start = code.index(b"\x7fELF")
        return code[:start] + entry.sub(NINE, code[start:], count=1)

    change_code("cudnn-emulated.so", "cuda", in_module)
    assert_refused("the emulated kernels", *RUN, "cudnn-emulated.so", environment=STAND_IN)


@needs_x86
def test_a_library_call():
    # A call is a long list of formulas, the first of which pushes its version.
    first = re.compile(rb"(?<=[\x10-\xff]\0\0\0\x01\0\0\0\0\0\0\0)[\x01-\x08](?=\0{7}\x01\0{7})")
    change_code("cudnn-emulated.so", "cuda", lambda code: first.sub(b"\x09", code, count=1))
    assert_refused("a library call", *RUN, "cudnn-emulated.so", environment=STAND_IN)


@needs_x86
def test_the_record_of_a_plugin():
    change_code("plugin.so", "plugin", lambda code: NINE + code[4:])
    assert_refused("plugin.so.* record of its plug-in", *RUN, "plugin.so")


def test_a_calibration_table():
    raise_version("calibration.json", rb'"version": ')
    assert_refused("calibration.json: the table", "inspect", "calibration.json")


def test_a_tuning_file():
    raise_version("tuning.json", rb'"version": ')
    assert_refused("tuning.json: the tuning file", *RUN, "classifier.onnx", "--tuning=tuning.json")


def test_the_progress_of_a_tuning_run():
    text = json.dumps({"format": "tenon-tuning-progress", "version": 9})
    Path("kept").write_text(text)
    np.save("labels.npy", [0, 1])
    data = "--data=image.npy", "--labels=labels.npy"
    assert_refused("kept, the progress of a tuning run", "tune", "classifier.onnx", *data, "--progress=kept")
    assert Path("kept").read_text() == text


@pytest.mark.parametrize("name", ["imported.mlir", "network.mlir"])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf\r\n"])
def test_ir(name, start):
    raise_version(name, rb"// tenon-ir ")
    Path(name).write_bytes(start + Path(name).read_bytes() + b"tn.novelty")
    assert_refused(f"{name}: the IR", "inspect", name)


def test_a_list_of_known_failures():
    raise_version("known_failures.txt", rb"# tenon-known-failures ")
    assert_refused(
        "txt: the list of known failures", "test", "reduced", "--known-failures=known_failures.txt"
    )


def test_a_reduced_case():
    raise_version("reduced/.tenon-reduced", rb"tenon-reduced ")
    assert_refused("reduced: the reduced case", "verify", "classifier.onnx", "--reduce=reduced")
    # The case itself is in ONNX's layout.
    tenon("test", "reduced", "--target=reference")


def test_an_exported_folder():
    raise_version("exported/weights/manifest.json", rb'"version": ')
    assert_refused(
        "manifest.json', the list", "compile", "classifier.onnx", "--emit=hpvm-c", "-o", "exported"
    )


def test_a_unit():
    Path("unit.ll").write_text('!llvm.module.flags = !{!0}\n!0 = !{i32 7, !"tenon.unit_version", i32 9}\n')
    assert_refused("unit.ll, a file from tenon cc -c", "cc", "unit.ll")
