"""`tenon test --suite numerical`: its models are valid, other judges agree, failures shrink and replay."""

import os
import re
from collections import Counter

import formulas
import numpy as np
import onnx
import onnxruntime
import pytest
from harness import FULL, refusal, tenon, tenon_json
from onnx import numpy_helper
from planted import replay, run_planted

SUITE = ("test", "--suite", "numerical")
LIMITS = {"float16": 5e-3, "bfloat16": 4e-2}


class Drawn:
    """A saved case. Its outputs are the interpreter's."""

    def __init__(self, folder):
        self.name, self.family = folder.name, folder.name.split("_")[0]
        self.model = onnx.load(folder / "model.onnx")
        graph = self.model.graph

        def load(stem, count):
            paths = (folder / f"test_data_set_0/{stem}_{number}.pb" for number in range(count))
            return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]

        self.feed = dict(zip((x.name for x in graph.input), load("input", len(graph.input)), strict=True))
        self.outputs = load("output", len(graph.output))

    def agrees_with(self, outputs):
        limit = max(LIMITS.get(array.dtype.name, 1e-4) for array in [*self.feed.values(), *self.outputs])
        for pair in zip(self.outputs, outputs, strict=True):
            share = limit if formulas.is_float(pair[0]) else 0
            ours, theirs = (array.astype(float) for array in pair)
            largest = np.abs(ours[np.isfinite(ours)]).max(initial=0)
            if ours.shape != theirs.shape or not np.allclose(ours, theirs, share, share * largest):
                return False
        return True

    def agrees_with_onnx_runtime(self):
        """In a child process, since ONNX Runtime aborts on a few valid models."""
        if (child := os.fork()) == 0:
            try:
                os._exit(0 if self.onnx_runtime_gives_the_outputs() else 1)
            finally:
                os._exit(1)
        return os.waitpid(child, 0)[1] == 0

    def onnx_runtime_gives_the_outputs(self):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        try:
            outputs = onnxruntime.InferenceSession(self.model.SerializeToString(), options).run(
                None, self.feed
            )
        except Exception:  # Its refusals have no narrower base class.
            return False
        return self.agrees_with(outputs)


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    tenon(*SUITE, "--target", "reference", "--save-cases", folder, *(["--full"] if FULL else []))
    return [Drawn(case) for case in sorted(folder.iterdir())]


def test_the_models_are_valid(drawn):
    for case in drawn:
        # ONNX's shape inference loses the rank if output_shape is smaller than the input.
        infers = not any(a.name == "output_shape" for node in case.model.graph.node for a in node.attribute)
        onnx.checker.check_model(case.model, full_check=infers)


def test_onnx_runtime_or_the_specification_agrees_with_the_interpreter(drawn):
    """ONNX Runtime lacks some types and parameters, and has faults in others. There the formulas decide."""
    disputed = [case for case in drawn if not case.agrees_with_onnx_runtime()]
    wrong = [case.name for case in disputed if not case.agrees_with(formulas.evaluate(case.model, case.feed))]
    assert not wrong
    assert len(disputed) < len(drawn) / 3


def test_the_judges_reject_a_wrong_output(drawn):
    case = next(case for case in drawn if case.family == "conv-3x3")
    assert case.agrees_with(case.outputs)
    assert not case.agrees_with([output * 1.001 for output in case.outputs])


def test_the_variants_are_what_they_say(drawn):
    sizes = Counter(case.name.rsplit("_", 1)[0] for case in drawn)
    convolutions = [case for case in drawn if case.family.startswith("conv-3x3")]
    assert convolutions
    for case in convolutions:
        is_open = any(dim.dim_param for dim in case.model.graph.input[0].type.tensor_type.shape.dim)
        assert is_open == ("_dynamic_" in case.name)
        assert is_open or sizes[case.name.rsplit("_", 1)[0]] == 1
        assert ("w" in case.feed) == ("_run-time_" in case.name)
    # Runs that happen to draw the same sizes count once.
    runs = [count for name, count in sizes.items() if name.startswith("conv-3x3_dynamic")]
    assert sum(count > 1 for count in runs) > 0.9 * len(runs)


def test_each_family_has_four_variants():
    names = [case["name"].split("/", 1) for case in tenon_json(*SUITE, "--list")["cases"]]
    variants = [
        f"{shapes}/{weights}" for shapes in ("static", "dynamic") for weights in ("constant", "run-time")
    ]
    for family in (
        "conv",
        "conv-transpose",
        "pool",
        "matmul",
        "gemm",
        "rnn",
        "gru",
        "lstm",
        "attention",
        "loop",
    ):
        assert [variant for name, variant in names if name == family] == variants


@pytest.mark.parametrize(
    ("fault", "case", "parameters", "symptom"),
    [
        # A shift after the layer is folded into its bias.
        ("dropped-bias", "conv-narrow/static/constant", "(w_bias|shift)=1", "elements differ"),
        ("generator-crashes", "norm-lp/dynamic/run-time", "", "crashed"),
    ],
)
def test_a_failure_shrinks_and_replays(fault, case, parameters, symptom):
    output = run_planted(*SUITE, "--full", "--filter", case, "-O1", fault=fault, status=1).stdout
    reason, command = output.splitlines()[0].split(" Replay with: ")
    assert symptom in reason
    assert re.search(f" --replay {case}:{parameters} -O1 --threads 1$", command)
    assert replay(command, fault=fault, status=1).stdout == output
    assert replay(command, status=0).stdout == "1 passed, 0 failed, 0 skipped\n"


def test_given_limits_replace_the_derived_ones():
    case = ("--replay", "gemm/static/constant:rows=9,columns=9,depth=99")
    tenon(*SUITE, *case)
    assert "--atol 0 --rtol 0" in tenon(*SUITE, *case, "--atol", "0", "--rtol", "0", status=1).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*SUITE, "--replay", "conv:rank=2"), "no case 'conv'"),
        ((*SUITE, "--replay", "conv/static/constant:kernel1=2"), "no parameter 'kernel1'"),
        ((*SUITE, "--replay", "conv/static/constant:stride0=0"), "'stride0' cannot be '0'"),
        ((*SUITE, "--mode", "dynamic"), "takes no PATH or --mode"),
        (("test", "--suite", "models", "--replay", "conv/static/constant:"), "need --suite numerical"),
    ],
)
def test_bad_usage_is_refused(arguments, message):
    assert message in refusal(*arguments)
