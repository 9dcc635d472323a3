"""What a call from Python adds to a tiny model's run, beside ONNX Runtime.

The model adds two vectors of four floats. Its own time is `tenon bench`'s, through the C runtime.
"""

import argparse
import statistics
import timeit
from time import thread_time

import numpy as np
import onnx
import onnxruntime
import torch

import tenon

MODEL = (
    '<ir_version: 10, opset_import: ["": 21]> add (float[4] a, float[4] b) => (float[4] y) { y = Add(a, b) }'
)
PEER = "ONNX Runtime's `session.run(None, feed)`"
CALLS = {
    "`model(a, b)`": "model(a, b)",
    "`model(a=a, b=b)`": "model(a=a, b=b)",
    "`model(a, b)` with PyTorch's tensors": "model(*tensors)",
    "`tenon.InferenceSession`'s `run(None, feed)`": "ours.run(None, feed)",
    PEER: "theirs.run(None, feed)",
}
CALLS_IN_A_ROUND = 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50, help=f"of {CALLS_IN_A_ROUND} calls in each way")
    rounds = parser.parse_args().rounds

    source = onnx.parser.parse_model(MODEL).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    a, b = np.random.default_rng(0).standard_normal((2, 4), np.float32)
    feed = {"a": a, "b": b}
    model = tenon.compile(source, threads=1, cache=False)
    ours, theirs = tenon.InferenceSession(model), onnxruntime.InferenceSession(source, options)
    tensors = torch.tensor(a), torch.tensor(b)
    for result in model(a, b), model(*tensors), *ours.run(None, feed), *theirs.run(None, feed):
        np.testing.assert_array_equal(result, a + b)

    names = {**feed, "feed": feed, "tensors": tensors, "model": model, "ours": ours, "theirs": theirs}
    timers = {label: timeit.Timer(call, timer=thread_time, globals=names) for label, call in CALLS.items()}
    # The ways take turns, so that other work on the machine slows them alike.
    seconds = [
        {label: timer.timeit(CALLS_IN_A_ROUND) for label, timer in timers.items()} for _ in range(rounds)
    ]
    microseconds = {
        label: statistics.median(row[label] for row in seconds) * 1e6 / CALLS_IN_A_ROUND for label in CALLS
    }
    native = model.bench(a, b, seconds=0.2)
    own = 1000 * native.median_ms
    print(f"From C, a run takes {own:.2f} µs on one thread of {native.cpu}.\n")
    print("| Call | µs | Added to the run from C | Of ONNX Runtime's time |\n|---|---|---|---|")
    for label, time in microseconds.items():
        added = "" if label == PEER else f"{time - own:.2f}"
        print(f"| {label} | {time:.2f} | {added} | {time / microseconds[PEER]:.2f} |")


if __name__ == "__main__":
    main()
