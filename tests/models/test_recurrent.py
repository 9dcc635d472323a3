"""The attributes and inputs of RNN, GRU and LSTM that ONNX's node cases leave out."""

import numpy as np
import pytest
from graph_cases import assert_runs, failure, floats, peer_outputs
from onnx import helper

BATCH, FEATURES, HIDDEN = 3, 2, 5
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
BOTH = {"direction": "bidirectional"}


def layer(operator, steps, lengths, **attributes):
    """A model of one node that has every optional input, and values for them."""
    directions, rows = 2 if attributes.get("direction") == "bidirectional" else 1, GATES[operator] * HIDDEN
    batch_first = attributes.get("layout") == 1
    state = floats(BATCH, directions, HIDDEN) if batch_first else floats(directions, BATCH, HIDDEN)
    inputs = {
        "x": floats(BATCH, steps, FEATURES) if batch_first else floats(steps, BATCH, FEATURES),
        "w": floats(directions, rows, FEATURES),
        "r": floats(directions, rows, HIDDEN) / 2,
        "b": floats(directions, 2 * rows),
        "lengths" if lengths else "": np.int32(lengths or []),
        "h": state,
    }
    outputs = ["y", "last_h"]
    if operator == "LSTM":
        inputs |= {"c": -state, "p": floats(directions, 3 * HIDDEN)}
        outputs.append("last_c")
    node = helper.make_node(operator, list(inputs), outputs, hidden_size=HIDDEN, **attributes)
    inputs.pop("", None)
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        for name, value in inputs.items()
    ]
    graph = helper.make_graph(
        [node], "g", declared, [helper.make_empty_tensor_value_info(y) for y in outputs]
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8), list(
        inputs.values()
    )


@pytest.mark.parametrize(
    ("operator", "steps", "lengths", "attributes"),
    [
        (
            "RNN",
            4,
            [4, 1, 2],
            BOTH
            | {
                "activations": ["Elu", "LeakyRelu"],
                "activation_alpha": [0.7, 0.7],
                "activation_beta": [0.0, 0.0],
            },
        ),
        ("GRU", 4, [1, 4, 2], BOTH | {"clip": 0.8}),
        ("GRU", 3, None, {"direction": "reverse", "linear_before_reset": 1}),
        ("GRU", 1, None, {"activations": ["Softsign", "LeakyRelu"], "activation_alpha": [0.3]}),
        ("LSTM", 4, [3, 0, 4], BOTH | {"clip": 0.6}),
        ("LSTM", 1, [1, 0, 1], {"input_forget": 1}),
        (
            "LSTM",
            3,
            None,
            BOTH
            | {
                "activations": ["HardSigmoid", "ScaledTanh", "Affine", "Sigmoid", "Relu", "ThresholdedRelu"],
                "activation_alpha": [0.3, 0.9, 0.5, 0.1],
                "activation_beta": [0.4, 1.2, 0.2],
            },
        ),
    ],
)
def test_layers_agree_with_onnx_runtime(operator, steps, lengths, attributes, tmp_path):
    assert_runs(tmp_path, *layer(operator, steps, lengths, **attributes), modes=["static", "dynamic"])


def test_the_batch_may_come_first(tmp_path):
    def expected(x, w, r, b, lengths, h):
        time_first = layer("GRU", 4, [4, 1, 2], **BOTH)[0]
        y, last = peer_outputs(time_first, [x.swapaxes(0, 1), w, r, b, lengths, h.swapaxes(0, 1)])
        return [y.transpose(2, 0, 1, 3), last.swapaxes(0, 1)]

    assert_runs(tmp_path, *layer("GRU", 4, [4, 1, 2], layout=1, **BOTH), expected=expected, modes=["static"])


def test_a_length_past_the_input_is_an_error(tmp_path):
    model, inputs = layer("RNN", 2, [2, 3, 1])
    assert "sequence_lens" in failure(tmp_path, model, *inputs)
