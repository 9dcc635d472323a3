"""Write a sample of each stored format, with the Tenon that is built. See docs/compatibility.md.

It needs x86-64, nvcc, a JDK, and the Python package on PYTHONPATH. Some samples record the paths of the
program and of the folder.
"""

import argparse
import json
import lzma
import os
import pickle
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import onnx
import torch

import tenon

HERE = Path(__file__).resolve().parent
PROGRAM = Path(os.environ["TENON"])
LIBRARIES = PROGRAM.parents[1] / "lib"
ANY_X86 = "--cpu=x86-64"
FIXED = "--shape=2x3x6x6"

CLASSIFIER = """
<ir_version: 9, opset_import: ["": 17]>
classifier (float[batch, 3, 6, 6] image) => (float[batch, 5] scores) {
  [stem] sums = Conv<pads = [1, 1, 1, 1]>(image, filters)
  [norm] normed = BatchNormalization(sums, gamma, beta, mean, variance)
  [relu] features = Relu(normed)
  [pool] pooled = MaxPool<kernel_shape = [3, 3], strides = [3, 3]>(features)
  [flatten] flat = Flatten(pooled)
  [head] logits = Gemm(flat, matrix, bias)
  [softmax] scores = Softmax(logits)
}"""
WEIGHTS = {"filters": (8, 3, 3, 3), "matrix": (32, 5), "bias": (5,)}
STATISTICS = "gamma", "beta", "mean", "variance"

# It has what the classifier lacks: the other operations of tn, a sequence, and shapes that depend on data.
MEDLEY = """
<ir_version: 9, opset_import: ["": 17]>
medley (float[batch, 3, 6, 6] image) => (int64[1, ?] places, seq(float[?]) pieces, float[?] mixed)
<int64[1] flat = {-1}, int64[1] zero = {0}, int64[1] four = {4}, int64 first = {0}, int64 one = {1},
 int64 trips = {3}, int64[2] pads = {1, 2}, int64[2] twice = {2, 1}, float half = {0.5}, float two = {2}> {
  all = Reshape(image, flat)
  large = Greater(all, half)
  places = NonZero(large)
  few = Slice(all, zero, four)
  best, ranks = TopK(all, four)
  totals = CumSum(best, first)
  pieces = SequenceConstruct(all, totals)
  top = ReduceMax<keepdims = 0>(all)
  positive = Greater(top, half)
  chosen = If(positive) <
    then_branch = then () => (float[4] raised) { raised = Exp(few) },
    else_branch = other () => (float[4] negated) { negated = Neg(few) }>
  looped = Loop(trips, "", chosen) <
    body = body (int64 trip, bool going, float[4] state) => (bool again, float[4] next) {
      again = Identity(going)
      next = Add(state, totals)
    }>
  marked = ScatterElements(all, ranks, looped)
  picked = Gather(marked, ranks)
  padded = Pad(picked, pads)
  repeated = Expand(padded, twice)
  turned = Transpose(repeated)
  column = Reshape(turned, flat)
  count = Size(all)
  numbers = Range(first, count, one)
  ramp = Cast<to = 1>(numbers)
  noise = RandomUniformLike(all)
  always = Less(noise, two)
  kept = Where(always, ramp, all)
  mixed = Concat<axis = 0>(column, kept)
}"""

# Its input has enough channels to be stored in blocks.
WIDE = """
<ir_version: 9, opset_import: ["": 17]>
wide (float[2, 3, 6, 6] image) => (float[1, 8, 3, 3] sums)
<int64[4] deep = {1, 24, 3, 3}, int64[4] extents = {8, 24, 1, 1}> {
  channels = Reshape(image, deep)
  filters = ConstantOfShape<value = float[1] {0.25}>(extents)
  sums = Conv(channels, filters)
}"""

# ONNX Runtime lacks this operator.
BITS = """
<ir_version: 13, opset_import: ["": 26]>
bits (float[2, 3, 6, 6] image) => (int32[2, 3, 6, 6] bits) { bits = BitCast<to = 6>(image) }"""


class Scaled(torch.nn.Module):
    def forward(self, batch: dict[str, torch.Tensor], factor: int) -> torch.Tensor:
        return batch["a"] * factor + batch["b"]


def run(*words: str, status: int = 0, **variables: str) -> None:
    finished = subprocess.run([PROGRAM, *words], env=os.environ | variables, check=False)
    if finished.returncode != status:
        raise SystemExit(f"tenon {' '.join(words)} exited with {finished.returncode}")


def write_sources() -> None:
    random = np.random.default_rng(0)
    arrays = {name: random.normal(0, 0.2, shape) for name, shape in WEIGHTS.items()}
    arrays |= {name: random.uniform(0.5, 1, 8) for name in STATISTICS}
    classifier = onnx.parser.parse_model(CLASSIFIER)
    for name, array in arrays.items():
        classifier.graph.initializer.append(onnx.numpy_helper.from_array(array.astype(np.float32), name))
    onnx.save(classifier, "classifier.onnx")
    onnx.save(onnx.parser.parse_model(MEDLEY), "medley.onnx")
    onnx.save(onnx.parser.parse_model(WIDE), "wide.onnx")
    onnx.save(onnx.parser.parse_model(BITS), "scratch/bits.onnx")
    samples = random.uniform(-1, 1, (40, 3, 6, 6)).astype(np.float32)
    np.save("image.npy", samples[:2])
    np.save("scratch/samples.npy", samples)
    np.save("scratch/labels.npy", random.integers(0, 5, len(samples)))


def write_tables() -> None:
    data = "classifier.onnx", "--data=scratch/samples.npy"
    run("calibrate", *data, "-o", "calibration.json")
    search = "--labels=scratch/labels.npy", "--max-loss=90", "--speed=modelled", "--knobs=int8,perf"
    run("tune", *data, *search, "-o", "tuning.json", "--plot=scratch/plot.svg")
    Path("known_failures.txt").write_text("# tenon-known-failures 1\nreduced static,dynamic Out of date\n")


def write_compiled() -> None:
    int8 = "--precision=int8", "--calibration=calibration.json"
    shutil.copy(LIBRARIES / "libdense.so", "libdense.so")
    forms = {
        "x86_64.so": [ANY_X86],
        "aarch64.so": ["--cpu=armv8-a", FIXED],
        "int8.so": [ANY_X86, *int8],
        "cuda.so": ["--target=cuda", "--gpu-arch=sm_80", FIXED],
        "cudnn-emulated.so": ["--target=cudnn", "--emulate", FIXED],
        "nvdla.so": [ANY_X86, "--target=nvdla", FIXED],
        "int8.nvdla": ["--target=nvdla", *int8, FIXED],
        "plugin.so": [ANY_X86, "--target=./libdense.so", FIXED],
        "imported.mlir": ["--target=reference", "--emit=ir"],
        "fused.mlir": [ANY_X86, "--emit=ir"],
        "exported": ["--emit=hpvm-c"],
        "scratch/whole.jar": [ANY_X86, "--target=./libdense.so", FIXED, "--emit=jar"],
    }
    for name, options in forms.items():
        run("compile", "classifier.onnx", *options, "-o", name)
    run("compile", "medley.onnx", ANY_X86, "-o", "medley.so")
    run("compile", "medley.onnx", "--target=reference", "--emit=ir", "-o", "medley.mlir")
    run("compile", "wide.onnx", ANY_X86, "--emit=ir", "-o", "wide.mlir")
    run("compile", "scratch/bits.onnx", "--target=reference", "--emit=ir", "-o", "bits.mlir")
    # The rest of a jar is a copy of the library, which a later library does not read.
    with zipfile.ZipFile("scratch/whole.jar") as whole, zipfile.ZipFile("packed.jar", "w") as packed:
        for entry in whole.infolist():
            if entry.filename.startswith("tenon/packed/"):
                packed.writestr(entry, whole.read(entry))
    faulty = f"--target={LIBRARIES}/libnnpa_planted.so"
    run("verify", "classifier.onnx", faulty, "--reduce=reduced", status=1, NNPA_FAULT="softmax-spare-cells")


def write_programs() -> None:
    shutil.copy(HERE / "network.c", "scratch")
    run("cc", ANY_X86, "-c", "scratch/network.c", "-o", "network.o")
    run("cc", ANY_X86, "network.o", "--emit=ir", "-o", "network.mlir")
    run("cc", ANY_X86, "network.o", "-s", "-Wl,--gc-sections", "-o", "network")


def write_pickles() -> None:
    model = tenon.compile("classifier.onnx", cpu="x86-64", threads=3, cache=False)
    example = {"a": torch.ones(2), "b": torch.ones(2)}, 3
    samples, labels = "scratch/samples.npy", "scratch/labels.npy"
    kept = {
        "model": model,
        "module": tenon.compile(Scaled().eval(), example, cpu="x86-64", cache=False),
        "evaluation": model.evaluate(samples, labels),
        "calibration": model.calibrate(samples),
    }
    Path("python.pickle").write_bytes(pickle.dumps(kept))


def write_approximate_scores() -> None:
    """What is not exact has no outside judge, so this release's answers stand."""
    reference = "classifier.onnx", "--target=reference"
    commands = {
        "calibration.json": [*reference, "--precision=int8", "--calibration=calibration.json"],
        "tuning.json": [*reference, "--tuning=tuning.json"],
        **{name: [name] for name in ("int8.so", "nvdla.so", "int8.nvdla")},
    }
    scores = {}
    for name, words in commands.items():
        run("run", *words, "--input=image.npy", "--output-dir=scratch")
        scores[name] = np.load("scratch/output_0.npy").tolist()
    Path("scores.json").write_text(json.dumps(scores) + "\n")


def compress_code() -> None:
    for path in list(Path().iterdir()):
        if path.suffix in (".so", ".o", ".jar", ".pickle") or path.name == "network":
            Path(f"{path}.xz").write_bytes(lzma.compress(path.read_bytes()))
            path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, named after the release")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True)
    os.chdir(folder)
    Path("scratch").mkdir()
    write_sources()
    write_tables()
    write_compiled()
    write_programs()
    write_pickles()
    write_approximate_scores()
    shutil.rmtree("scratch")
    compress_code()


if __name__ == "__main__":
    main()
