"""Published models, each compiled once with its shapes open, agree with ONNX Runtime.

`make test-real-models` fetches them with scripts/fetch_real_models.py, and names the folder.
"""

import os
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, assert_agree, tenon

import runtime
from benchmarks import peer

FOLDER = Path(os.environ.get("TENON_REAL_MODELS") or ROOT / "build/real-models")


@pytest.fixture
def load(tmp_path):
    """Gives, for a model's name, a function that runs it in Tenon and one that runs it in ONNX Runtime."""
    with ExitStack() as loaded:

        def both(name):
            model, artefact = FOLDER / f"{name}.onnx", tmp_path / f"{name}.so"
            tenon("compile", model, "-o", artefact)
            session = peer.open_judge(model)
            ours = loaded.enter_context(runtime.loaded(artefact, threads=2))
            artefact.unlink()
            return ours, lambda inputs: peer.outputs(session, inputs)

        yield both


def assert_all_agree(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        assert_agree(got, wanted)


def test_minilm_at_five_shapes(load):
    ours, theirs = load("minilm")
    random = np.random.default_rng(1)
    for batch, length in [(1, 1), (1, 128), (2, 7), (5, 33), (3, 256)]:
        tokens = random.integers(1000, 30000, (batch, length))
        mask = (np.arange(length) < random.integers(1, length + 1, (batch, 1))).astype(np.int64)
        inputs = [tokens, mask, np.zeros_like(tokens)]
        assert_all_agree(ours(inputs), theirs(inputs))


def generate(run, prompt, count):
    """Greedy tokens and their logits, feeding back the model's own key-value cache."""
    layers, heads, head_size = 6, 12, 64
    cache = [np.zeros((1, heads, 0, head_size), np.float32)] * (2 * layers)
    tokens, scores = list(prompt), []
    for _ in range(count):
        positions = np.arange(cache[0].shape[2], len(tokens))[None]
        logits, *cache = run(
            [np.array(tokens)[positions], np.ones((1, len(tokens)), np.int64), positions, *cache]
        )
        scores.append(logits[0, -1])
        tokens.append(int(scores[-1].argmax()))
    return tokens[len(prompt) :], np.stack(scores)


def test_distilgpt2_generates_twenty_tokens(load):
    prompt = [464, 3139, 286, 4881, 318, 257, 1748]
    (tokens, scores), (expected_tokens, expected_scores) = (
        generate(run, prompt, 20) for run in load("distilgpt2")
    )
    assert len(set(expected_tokens)) > 5
    assert tokens == expected_tokens
    assert_agree(scores, expected_scores)


def test_whisper(load):
    our_encoder, their_encoder = load("whisper_encoder")
    features = [peer.seeded_input((1, 80, 3000)) / 3]
    (our_audio,), (their_audio,) = our_encoder(features), their_encoder(features)
    # Here float32 results, ONNX Runtime's and PyTorch's too, stray 2e-4 to 4e-4 from the float64 result.
    assert peer.disagreement(our_audio, their_audio, element_limit=1e-3) is None

    our_decoder, their_decoder = load("whisper_decoder")
    tokens = np.array([[50258, 50259, 50359, 50363]])  # Transcribe English, without timestamps.
    for _ in range(4):
        (logits,), (expected,) = our_decoder([tokens, our_audio]), their_decoder([tokens, their_audio])
        assert_agree(logits, expected)
        tokens = np.append(tokens, expected[:, -1:].argmax(axis=2), axis=1)


def test_detr_at_two_image_sizes(load):
    ours, theirs = load("detr")
    for shape in [(1, 3, 320, 416), (2, 3, 203, 177)]:
        inputs = [peer.seeded_input(shape)]
        assert_all_agree(ours(inputs), theirs(inputs))


def test_piper_without_noise(load):
    ours, theirs = load("piper")
    start, pad, end = 1, 0, 2
    for phonemes, slowness in [
        ([20, 59, 24, 120, 27, 100, 3, 35, 120, 62, 122, 24, 17], 1),
        ([20, 120, 14, 74], 1.3),
    ]:
        ids = np.array([[start, pad, *(word for phoneme in phonemes for word in (phoneme, pad)), end]])
        inputs = [ids, np.array([ids.shape[1]]), np.float32([0, slowness, 0])]
        assert_all_agree(ours(inputs), theirs(inputs))
