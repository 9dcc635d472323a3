"""Reads tensors and arrays without copying them."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from typing import Any

import torch
import xxhash
from numpy.typing import NDArray


def as_tensor(array: NDArray[Any]) -> torch.Tensor:
    if array.dtype.isbuiltin == 1:
        return torch.from_numpy(array)
    # bfloat16 and the 8-bit floats, which ml_dtypes and torch name alike.
    return torch.from_numpy(array.view(f"u{array.itemsize}")).view(getattr(torch, array.dtype.name))


def memory_of(tensor: torch.Tensor) -> memoryview:
    """From the first element to the last. It does not keep the tensor alive."""
    if tensor.numel() == 0:
        return memoryview(b"")
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return memoryview((ctypes.c_char * ((last + 1) * tensor.element_size())).from_address(tensor.data_ptr()))


def layout_of(value: Any) -> str:
    """All about a tensor but its elements, or any other value as it is written."""
    if not isinstance(value, torch.Tensor):
        return repr(value)
    return f"{value.dtype} {value.shape} {value.stride()} {value.is_neg()} {value.is_conj()}"


def digest_of(tensors: Mapping[Any, Any]) -> str:
    digest = xxhash.xxh3_128()
    for name, tensor in tensors.items():
        digest.update(f"{name} {layout_of(tensor)}".encode())
        digest.update(memory_of(tensor))
    return digest.hexdigest()
