"""The commands, options and JSON keys that were released are all still there."""

import json
import re
from pathlib import Path

import numpy as np
from frozen import RELEASES, check_released
from harness import ROOT, tenon, tenon_json

# These have the model's names as keys, or come from the record of a compilation.
OPAQUE = {"buffers", "operators", "types", "knobs", "compilation"}


def options_of(command):
    """Each spelling of each option, and each of its choices."""
    for line in tenon(command, "--help").stdout.splitlines():
        if found := re.match(r"  (-[\w,-]+)(?: TEXT:\{(.*?)\})?", line):
            names = re.findall(r"-[\w-]+", found[1])
            yield from names
            yield from (f"{names[-1]} {choice}" for choice in found[2].split(",")) if found[2] else ()


def test_commands_and_options():
    listing = tenon("--help").stdout.partition("Subcommands:")[2].partition("\n\n")[0]
    commands = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    options = [f"{command} {option}" for command in commands for option in options_of(command)]
    check_released("command_line", commands + options)


def keys_of(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys_of(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key not in OPAQUE:
                yield from keys_of(item, f"{path}.{key}")


def test_json_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = RELEASES[0]
    np.save("x.npy", np.tile(np.load(folder / "image.npy"), (4, 1, 1, 1)))
    np.save("y.npy", np.arange(8) % 5)
    model, data = folder / "classifier.onnx", ["--data=x.npy", "--labels=y.npy"]
    page, image = "--report=page.html", f"--input={folder}/image.npy"
    commands = [
        ["compile", model, "-o", "model.so"],
        ["compile", model, "--target=nvdla", "-o", "partitioned.so"],
        ["compile", model, "--emit=hpvm-c", "-o", "exported"],
        ["inspect", model],
        ["inspect", "partitioned.so"],
        ["run", "model.so", image],
        ["verify", "model.so", "--model", model, "--check-passes", page],
        ["bench", "model.so", "--seconds=0.01", "--threads=1", page],
        ["eval", "model.so", *data, "--against=model.so", "--expect=0.5", "--margin=0.5", page],
        ["calibrate", model, *data, "-o", "table.json", page],
        ["tune", model, *data, "--speed=modelled", "--knobs=fp16", "--max-loss=90", page],
        ["test", folder / "reduced", page],
        ["fuzz", "--count=1", "--focus=Relu"],
    ]
    keys, report_keys = set(), set()
    for command in commands:
        keys.update(keys_of(tenon_json(*command), command[0]))
        if page in command:
            text = re.search(r'id="report-data"[^>]*>(.*?)</script>', Path("page.html").read_text())[1]
            report_keys.update(keys_of(json.loads(text), "report"))
    check_released("json_keys", keys | report_keys)


def test_the_samples_hold_every_operation_of_the_dialect():
    definitions = "".join(path.read_text() for path in ROOT.glob("src/ir/*Ops.td"))
    operations = set(re.findall(r'^def \w+\s*:\s*\w+<(?:Tn_Dialect, )?"(\w+)"', definitions, re.MULTILINE))
    stored = "".join(path.read_text() for release in RELEASES for path in release.glob("*.mlir"))
    assert "conv" in operations
    assert not operations - set(re.findall(r"\btn\.(\w+)", stored))
