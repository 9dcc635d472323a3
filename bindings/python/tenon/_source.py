"""What a framework's model must offer to be compiled, and which module adapts each framework."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

#: Turns a call's positional and named arguments into one value for each input, in order.
Flatten = Callable[[tuple[Any, ...], dict[str, Any]], Sequence[Any]]


@dataclass(frozen=True)
class Judge:
    """The framework itself, as `verify`'s default judge."""

    #: As in "Passed against PyTorch". `against=` takes it in any case.
    name: str
    #: From one array for each of the compiled model's inputs to one array or DLPack tensor for each output.
    run: Callable[[list[NDArray[Any]]], Sequence[Any]]


class Source(ABC):
    """A model that can be written as a file for the compiler."""

    #: Stands for the written file in messages.
    name: str = "model"
    #: One array or DLPack tensor for each input, for `verify` and `bench` to use by default.
    examples: Sequence[Any] | None = None
    judge: Judge | None = None
    #: For a model whose arguments are nested. It is pickled with the model, but not saved in the artefact.
    flatten: Flatten | None = None

    @abstractmethod
    def write(self, folder: Path) -> Path:
        """Writes the model into an empty folder, with any external data, and returns the model's file.

        It is called at most once: at once if there is no `key`, and otherwise when the file is first needed.
        """

    def key(self) -> str | None:
        """Text that differs whenever the written model would, or None to have the written files hashed."""
        return None
