"""Keeps a compiled model for each set of weights that a graph is called with, and never uses a stale one.

Dynamo passes parameters and buffers as inputs, and shares one graph among all instances of a class. Tenon is
fastest with them as constants, so they are compiled in, and each call checks that they are still the same.
A tensor's version counter cannot show that: `p.data.mul_(2)`, a write through NumPy, and batch norm's update
of its statistics all leave it alone. So the check hashes the memory.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import torch
from xxhash import xxh3_64_intdigest

from tenon._errors import warn
from tenon._torch.tensors import memory_of

Compiled = TypeVar("Compiled")

#: A model that is dropped after fewer calls than this was not worth compiling.
FEWEST_CALLS = 10
#: After this many such models, the weights that change stay inputs.
MOST_WASTED = 3


@dataclass
class _Instance(Generic[Compiled]):
    """One module's weights."""

    watchers: list[weakref.ref[torch.Tensor]]
    addresses: list[int] = field(default_factory=list)
    memory: list[memoryview] = field(default_factory=list)
    state: list[int] = field(default_factory=list)
    compiled: Compiled | None = None
    calls: int = 0


class Freezer(Generic[Compiled]):
    def __init__(
        self,
        positions: Sequence[int],
        build: Callable[[dict[int, torch.Tensor], bool], Compiled],
        trust_versions: bool,
    ) -> None:
        """`build` takes the weights by their positions among the arguments, and whether they may last."""
        self.positions = list(positions)
        self._build, self._trust_versions = build, trust_versions
        self._instances: dict[tuple[int, ...], _Instance[Compiled]] = {}
        self._last_hashes: list[int] = []
        self._wasted = 0

    def model_for(self, arguments: Sequence[Any]) -> Compiled:
        weights = [arguments[position] for position in self.positions]
        key = tuple(map(id, weights))
        if (instance := self._instances.get(key)) is None:
            # Once a weight is gone, its id may be another's.
            watchers = [weakref.ref(weight, lambda _: self._drop(key)) for weight in weights]
            instance = self._instances[key] = _Instance(watchers)
        state = self._state(instance, weights)
        if instance.compiled is None or state != instance.state:
            is_new = instance.compiled is None
            self._retire(instance)
            hashes = list(map(xxh3_64_intdigest, instance.memory))
            if self._wasted >= MOST_WASTED and self._thaw(hashes):
                return self.model_for(arguments)
            instance.compiled = self._build(
                dict(zip(self.positions, weights, strict=True)), is_new and not self._wasted
            )
            instance.state, self._last_hashes = state, hashes
        instance.calls += 1
        return instance.compiled

    def _state(self, instance: _Instance[Compiled], weights: list[torch.Tensor]) -> list[int]:
        """Dynamo has checked the weights' types, shapes and strides."""
        addresses = list(map(torch.Tensor.data_ptr, weights))
        if addresses != instance.addresses:
            instance.memory, instance.addresses = list(map(memory_of, weights)), addresses
        if self._trust_versions:
            return addresses + [0 if weight.is_inference() else weight._version for weight in weights]
        return list(map(xxh3_64_intdigest, instance.memory))

    def _retire(self, instance: _Instance[Compiled]) -> None:
        self._wasted += instance.compiled is not None and instance.calls < FEWEST_CALLS
        instance.compiled, instance.calls = None, 0

    def _drop(self, key: tuple[int, ...]) -> None:
        if instance := self._instances.pop(key, None):
            self._retire(instance)

    def _thaw(self, hashes: list[int]) -> bool:
        """Stops freezing the weights that differ from those last compiled, if any do."""
        pairs = zip(self.positions, hashes, self._last_hashes, strict=True)
        steady = [position for position, new, old in pairs if new == old]
        if steady == self.positions:
            return False
        warn(
            f"{len(self.positions) - len(steady)} weights keep changing between calls, so Tenon now "
            "reads them as inputs, which is slower than compiling them in"
        )
        self.positions, self._wasted = steady, 0
        self._instances.clear()
        return True
