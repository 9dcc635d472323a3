"""The exceptions and the warning that the package raises."""

import sys
import warnings
from types import FrameType


class Error(RuntimeError):
    """The base of Tenon's exceptions."""

    __module__ = "tenon"


class CompileError(Error):
    """The model cannot be read or is not supported, or the options do not suit it."""

    __module__ = "tenon"


class InputError(Error, ValueError):
    """The arrays, data or options given to a call do not suit the model."""

    __module__ = "tenon"


class ArtefactError(Error):
    """A compiled model is missing or damaged, or needs another CPU or a newer Tenon."""

    __module__ = "tenon"


class ResourceError(Error, MemoryError):
    """Memory or threads ran out."""

    __module__ = "tenon"


class InternalError(Error):
    """A fault in Tenon."""

    __module__ = "tenon"


class TenonWarning(UserWarning):
    """Something that the user should know, such as which nodes a target left to the CPU."""

    __module__ = "tenon"


def warn(text: str) -> None:
    """Issues a TenonWarning from the line that called into the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and str(frame.f_globals.get("__package__")).split(".")[0] == "tenon":
        frame, level = frame.f_back, level + 1
    warnings.warn(text, TenonWarning, stacklevel=level)
