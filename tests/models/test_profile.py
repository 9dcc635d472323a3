"""What `bench --profile` says of each layer."""

import re
import shutil

import numpy as np
import pytest
from artefact_edits import change_record
from harness import saved, tenon, tenon_json

QUICK = ("--profile", "--seconds", 0.01)

CONTROL_FLOW = """
!m = tensor<8x8xf32>
func.func @main(%x: !m, %condition: tensor<i1>) -> !m {
  %0 = tn.unary tanh %x : (!m) -> !m loc("before")
  %1 = tn.loop %0 {trips = #tn.dims<5>} : (!m) -> !m {
  ^bb0(%number: tensor<i64>, %carried: !m):
    %2 = tn.unary sigmoid %carried : (!m) -> !m loc("body")
    tn.yield %2 : !m
  }
  %3 = tn.if %condition : (tensor<i1>) -> !m {
    %4 = tn.unary exp %1 : (!m) -> !m loc("taken")
    tn.yield %4 : !m
  } else {
    %4 = tn.unary abs %x : (!m) -> !m loc("passed over")
    tn.yield %4 : !m
  }
  %5 = tn.unary neg %3 : (!m) -> !m loc("after")
  return %5 : !m
}
"""

SYMBOLIC = """
!rows = tensor<?x16xf32, #tn.dims<"s0">>
func.func @main(%x: !rows, %w: tensor<16x16xf32>) -> !rows {
  %0 = tn.matmul %x, %w : (!rows, tensor<16x16xf32>) -> !rows loc("product")
  return %0 : !rows
}
"""


def test_each_layer_has_a_time_a_rate_and_a_share_of_the_peak(artefact):
    report = tenon_json("bench", artefact, *QUICK, "--threads", 2)
    assert report["peak_instructions"] in {"avx512", "avx2", "avx", "sse", "sve", "neon"}
    assert any(step["gflops"] for step in report["profile"])
    for step in report["profile"]:
        assert step["nodes"]
        assert step["calls"] == 1
        if step["cost"] == "0":
            assert step["gflops"] is step["share_of_peak"] is None
        else:
            assert step["gflops"] == pytest.approx(int(step["cost"]) / step["median_ms"] / 1e6)
            assert step["share_of_peak"] == pytest.approx(step["gflops"] / report["peak_gflops"])


def test_the_text_has_the_same_columns(artefact):
    text = tenon("bench", artefact, *QUICK).stdout
    assert re.search(r"measured peak [\d.]+ GFLOP/s", text)
    assert re.search(r"(?m)^ *[\d.]+ +[\d.]+ +[\d.]+% .*Conv", text)


def test_calls_and_edges_follow_control_flow(tmp_path):
    (tmp_path / "flow.mlir").write_text(CONTROL_FLOW)
    inputs = saved(tmp_path / "x.npy", np.ones((8, 8), np.float32)), saved(tmp_path / "c.npy", np.array(True))
    steps = tenon_json("bench", tmp_path / "flow.mlir", *QUICK, "--input", *inputs)["profile"]
    names = [step["nodes"][0] for step in steps]
    assert {step["nodes"][0]: (step["calls"], [names[n] for n in step["after"]]) for step in steps} == {
        "before": (1, []),
        "body": (5, ["before", "body"]),
        "taken": (1, ["before", "body"]),
        "passed over": (0, []),
        "after": (1, ["taken", "passed over"]),
    }
    assert all(step["total_ms"] == pytest.approx(step["calls"] * step["median_ms"]) for step in steps)


def test_a_symbolic_cost_takes_the_shapes_of_the_inputs(tmp_path):
    (tmp_path / "rows.mlir").write_text(SYMBOLIC)
    inputs = [saved(tmp_path / f"{rows}.npy", np.ones((rows, 16), np.float32)) for rows in (7, 16)]
    product = tenon_json("bench", tmp_path / "rows.mlir", *QUICK, "--input", *inputs)["profile"][-1]
    assert product["gflops"] == pytest.approx(2 * 7 * 16 * 16 / product["median_ms"] / 1e6)


@pytest.mark.parametrize(
    "damage",
    [
        lambda steps: steps.pop(),
        lambda steps: steps.append(7),
        lambda steps: steps[0].pop("cost"),
        lambda steps: steps[0].update(nodes=[1]),
        lambda steps: steps[0].update(buffers=[]),
        lambda steps: steps[0].update(after=[len(steps)]),
        lambda steps: steps[0].update(after=[-1]),
    ],
)
def test_a_damaged_record_of_the_kernels_is_refused(artefact, tmp_path, damage):
    copy = shutil.copy(artefact, tmp_path / "damaged.so")
    change_record(copy, lambda record: damage(record["partitions"][0]["steps"]))
    assert "record of its kernels is damaged" in tenon("bench", copy, *QUICK, status=2).stderr
