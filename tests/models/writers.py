"""Each way to make the program write, for the tests of faults."""

from dataclasses import dataclass

import numpy as np
import onnx
from harness import saved
from onnx import TensorProto, helper, numpy_helper

PROGRAM = """
#include <hpvm.h>
void leaf(void) { __hpvm__hint(CPU_TARGET); __hpvm__attributes(0, 0); }
void root(void) { __hpvm__hint(CPU_TARGET); __hpvm__attributes(0, 0); __hpvm__createNodeND(0, leaf); }
int main(void) {
  char none;
  __hpvm__init();
  __hpvm__wait(__hpvm__launch(0, root, &none));
  __hpvm__cleanup();
}
"""
DATA = "--data x.npy --labels y.npy --threads 1"
TUNE = f"tune one.onnx {DATA} --speed modelled --knobs fp32"


@dataclass(frozen=True)
class Writer:
    #: Run among the files of `write_inputs`. OUT is the output, and ASIDE a folder for any others.
    words: str
    name: str = "output"
    #: For a folder: what gives it other contents, as pairs of a word and its replacement.
    earlier: tuple[tuple[str, str], ...] | None = None
    status: int = 0
    #: Whether it is tried without TENON_TEST_FULL.
    usual: bool = True

    @property
    def is_folder(self):
        return self.earlier is not None


OTHER_MODEL = (("one.onnx", "other.onnx"),)
WRITERS = {
    "artefact": Writer("compile one.onnx -o OUT"),
    "ir": Writer("compile one.onnx --emit ir -o OUT", usual=False),
    "asm": Writer("compile one.onnx --emit asm -o OUT", usual=False),
    "onnx": Writer("compile one.onnx --emit onnx -o OUT", usual=False),
    "cuda": Writer("compile one.onnx --target cuda --emit cuda -o OUT", usual=False),
    "loadable": Writer("compile one.onnx --target nvdla --precision fp16 -o OUT", "out.nvdla", usual=False),
    "jar": Writer("compile one.onnx --emit jar -o OUT", usual=False),
    "hpvm-c": Writer("compile one.onnx --emit hpvm-c -o OUT", earlier=OTHER_MODEL),
    "run": Writer(
        "run two.onnx --input one.npy --target reference --output-dir OUT", earlier=(("one.npy", "no.npy"),)
    ),
    "verify's page": Writer("verify one.onnx --threads 1 --report OUT", usual=False),
    "reduced case": Writer(
        "verify one.onnx --threads 1 --input one.npy --expected no.npy --reduce OUT",
        earlier=OTHER_MODEL,
        status=1,
        usual=False,
    ),
    "bench's page": Writer("bench one.onnx --threads 1 --seconds 0 --report OUT", usual=False),
    "predictions": Writer(f"eval one.onnx {DATA} --target reference --predictions OUT"),
    "eval's page": Writer(f"eval one.onnx {DATA} --target reference --report OUT", usual=False),
    "table": Writer(f"calibrate one.onnx {DATA} -o OUT", usual=False),
    "tuning": Writer(f"{TUNE} -o OUT --plot ASIDE/plot --progress ASIDE/progress", usual=False),
    "plot": Writer(f"{TUNE} -o ASIDE/tuning --plot OUT", usual=False),
    "junit": Writer("test case --target reference --junit OUT"),
    "drawn graphs": Writer("fuzz --draw-only --count 1 -j 1 -o OUT", earlier=(), usual=False),
    "drawing": Writer("inspect program.c --draw OUT", "out.svg", usual=False),
    "unit": Writer("cc -c program.c -o OUT", usual=False),
    "program": Writer("cc -O0 program.c -o OUT", usual=False),
}


def dense(gain, outputs=("y",)):
    def declare(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 4])

    weights = numpy_helper.from_array(gain * np.eye(4, dtype=np.float32), "w")
    nodes = [helper.make_node("MatMul", ["x", "w"], [name], f"to_{name}") for name in outputs]
    graph = helper.make_graph(nodes, "dense", [declare("x")], list(map(declare, outputs)), [weights])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def write_inputs(folder):
    onnx.save(dense(1), folder / "one.onnx")
    onnx.save(dense(2), folder / "other.onnx")
    onnx.save(dense(1, ("y", "z")), folder / "two.onnx")
    one = np.ones((1, 4), np.float32)
    saved(folder / "one.npy", one)
    saved(folder / "no.npy", -one)
    labels = np.arange(40) % 4
    saved(folder / "x.npy", np.eye(4, dtype=np.float32)[labels])
    saved(folder / "y.npy", labels)
    (folder / "program.c").write_text(PROGRAM)
    (folder / "case/test_data_set_0").mkdir(parents=True)
    onnx.save(dense(1), folder / "case/model.onnx")
    for role in "input", "output":
        onnx.save_tensor(numpy_helper.from_array(one), folder / f"case/test_data_set_0/{role}_0.pb")
    return folder
