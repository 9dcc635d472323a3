"""Fourier transforms agree with NumPy's."""

import numpy as np
import pytest
from one_node import OneNode, noise


def to_complex(parts):
    return parts.astype(np.float64) @ np.array([1, 1j])[: parts.shape[-1]]


def to_parts(numbers):
    return np.stack([numbers.real, numbers.imag], -1).astype(np.float32)


@pytest.mark.parametrize(
    ("samples", "length", "parts", "inverse"),
    [(7, 5, 2, 0), (5, 9, 1, 1), (390, 400, 1, 0), (8192, 8192, 2, 1), (257, 257, 2, 0)],
)
def test_lengths(samples, length, parts, inverse, tmp_path):
    x = noise(samples, 2, parts)
    expected = (np.fft.ifft if inverse else np.fft.fft)(to_complex(x), length, axis=0)
    node = OneNode("DFT", x, np.int64(length), np.int64(-3), fixed=[1, 2], inverse=inverse)
    node.check(tmp_path, to_parts(expected))


@pytest.mark.parametrize("length", [4, 7, 12])
def test_real_signal_from_half_a_spectrum(length, tmp_path):
    x = noise(2, 4, 2)
    expected = np.fft.irfft(to_complex(x), length)[..., None].astype(np.float32)
    OneNode("DFT", x, np.int64(length), inverse=1, onesided=1).check(tmp_path, expected)


def test_frames_of_a_complex_signal(tmp_path):
    x, window = noise(2, 21, 2), noise(6)
    frames = np.lib.stride_tricks.sliding_window_view(to_complex(x), 6, axis=1)[:, ::4]
    OneNode("STFT", x, np.int64(4), window, onesided=0).check(tmp_path, to_parts(np.fft.fft(frames * window)))


def test_bad_arguments(tmp_path):
    x = noise(1, 8, 1)
    assert "not the last" in OneNode("DFT", x, None, np.int64(-1)).refusal(tmp_path)
    assert "frame_step" in OneNode("STFT", x, np.int64(0), noise(4)).refusal(tmp_path)
    assert "one frame" in OneNode("STFT", x, np.int64(1), noise(9)).refusal(tmp_path)
