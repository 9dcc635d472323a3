"""The ranges that `tenon calibrate` finds, against NumPy's."""

import json

import numpy as np
import pytest
from harness import refusal, saved, tenon
from small_network import LAYERS, SmallNetwork, calibrated, classifier

METHODS = ["minmax", "percentile", "entropy", "mse"]
COUNT = 20000


def ranges(table):
    return {entry["name"]: (entry["min"], entry["max"]) for entry in json.loads(table.read_text())["ranges"]}


@pytest.fixture(scope="module")
def relu(tmp_path_factory):
    net = SmallNetwork(COUNT)
    net.node("Relu", "y", "x")
    return net.save(tmp_path_factory.mktemp("relu"))


@pytest.fixture(scope="module")
def tailed():
    """Later samples are larger, so the histogram has to grow."""
    return (np.random.default_rng(3).laplace(size=(10, COUNT)) * np.linspace(0.1, 2, 10)[:, None]).astype(
        np.float32
    )


def test_minmax_gives_every_layers_extremes(tmp_path):
    net = classifier()
    found = ranges(calibrated(net.save(tmp_path), net.samples(5), "--method", "minmax", "--batch", 2))
    tensors = net.tensors(net.samples(5))
    for name in LAYERS.values():
        expected = min(tensors[name].min(), 0), max(tensors[name].max(), 0)
        np.testing.assert_allclose(found[name], expected, rtol=1e-5, err_msg=name)


def test_percentile_keeps_that_share(relu, tailed):
    found = ranges(calibrated(relu, tailed, "--percentile", 99))
    bin_width = np.abs(tailed).max() / 2048
    limit = np.percentile(np.abs(tailed), 99)
    np.testing.assert_allclose(found["x"], (-limit, limit), atol=bin_width)
    np.testing.assert_allclose(found["y"], (0, np.percentile(np.maximum(tailed, 0), 99)), atol=bin_width)


def test_least_squares_is_as_good_as_a_search(relu, tailed):
    values = np.maximum(tailed, 0)

    def error(high):
        step = high / 255
        return np.mean((np.clip(np.rint(values / step), 0, 255) * step - values) ** 2)

    low, high = ranges(calibrated(relu, tailed, "--method", "least-squares"))["y"]
    assert low == 0
    assert high < values.max()
    assert error(high) <= 1.01 * min(map(error, np.linspace(0.5, 1, 30) * values.max()))


def test_entropy_has_the_least_divergence(relu, tailed):
    top = 2 ** np.ceil(np.log2(np.abs(tailed).max()))
    counts = np.trim_zeros(np.histogram(np.abs(tailed), 4096, (0, top))[0].astype(float), "b")

    def divergence(limit):
        clipped = np.append(counts[: limit - 1], counts[limit - 1 :].sum())
        edges = np.arange(129) * limit // 128
        filled = clipped > 0
        levels = np.add.reduceat(counts[:limit], edges[:-1]) / np.maximum(
            np.add.reduceat(filled, edges[:-1]), 1
        )
        merged = np.repeat(levels, np.diff(edges))[filled]
        p, q = clipped[filled] / clipped.sum(), merged / merged.sum()
        return np.sum(p * np.log(p / q)) if q.all() else np.inf

    best = min(range(len(counts), 127, -4), key=divergence)
    assert best < len(counts)
    assert ranges(calibrated(relu, tailed, "--method", "entropy"))["x"] == (
        -best * top / 4096,
        best * top / 4096,
    )


@pytest.mark.parametrize("method", METHODS)
def test_the_order_of_the_samples_does_not_matter(relu, tailed, method):
    forwards = calibrated(relu, tailed, "--method", method).read_text()
    assert calibrated(relu, tailed[::-1], "--method", method).read_text() == forwards


@pytest.mark.parametrize("method", METHODS)
def test_dead_and_infinite_layers_get_usable_ranges(tmp_path, method):
    net = SmallNetwork(4)
    net.node("Relu", "dead", "x")
    net.node("Add", "masked", "x", np.array([0, 0, 0, -np.inf], np.float32))
    model = net.save(tmp_path, "dead", "masked")
    table = calibrated(model, np.full((3, 4), -2, np.float32), "--method", method)
    assert ranges(table) == {"x": (-2, 0), "dead": (0, 1), "masked": (-2, 0)}
    tenon("inspect", table)


def test_bad_usage(tmp_path, relu):
    samples = np.zeros((3, COUNT), np.float32)
    samples[2, 5] = np.nan
    data, output = saved(tmp_path / "nan.npy", samples), tmp_path / "table"
    assert "NaN" in refusal("calibrate", relu, "--data", data, "-o", output)
    assert "--data" in refusal("calibrate", relu, "-o", output)
    assert "above 50" in refusal("calibrate", relu, "--data", data, "-o", output, "--percentile", 0.999)
    assert "not apply" in refusal(
        "calibrate", relu, "--data", data, "-o", output, "--percentile", 99, "--method", "mse"
    )
    assert "another name" in refusal("calibrate", relu, "--data", data, "-o", relu)
    assert not output.exists()
