"""Writes options that `checked` has passed as the program's flags."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import InputError
from ._files import is_path
from ._options import SWITCHES
from ._program import Command
from ._results import FileResult


def _kind_of(value: object) -> str:
    if isinstance(value, type):
        return f"the class {value.__name__}"
    # A Model has become its subject by now.
    return f"a {type(value).__name__.replace('Subject', 'Model')}"


def _text(name: str, value: Any) -> str:
    if is_path(value):
        text = os.fsdecode(value)
    elif hasattr(value, "tolist") and not isinstance(value, type):
        text = _text(name, np.ravel(value.tolist()).tolist() if np.ndim(value) else value.tolist())
    elif isinstance(value, Iterable) and not isinstance(value, Mapping | bytes):
        text = ",".join(_text(name, item) for item in value)
    elif isinstance(value, Number):
        text = str(value)
    else:
        raise TypeError(f"{name} takes text or numbers, as on the command line, and not {_kind_of(value)}")
    if not text or "\0" in text:
        raise InputError(f"{name} cannot be {value!r}")
    return text


def shapes_in(shape: Any) -> dict[str, str]:
    """By input's name, which is empty for a model's only input."""
    if isinstance(shape, str):
        shape = [shape]
    if isinstance(shape, Mapping):
        named = list(shape.items())
    elif isinstance(shape, Sequence) and shape and all(isinstance(item, str) for item in shape):
        named = [item.rpartition("=")[::2] for item in shape]
    else:
        named = [("", shape)]
    if len(dict(named)) < len(named):
        raise InputError(f"shape gives an input two shapes: {shape!r}")
    try:
        return {
            name: extents
            if isinstance(extents, str)
            else "x".join(str(operator.index(n)) for n in extents) or "scalar"
            for name, extents in named
        }
    except TypeError:
        raise InputError(
            f"shape must be like (1, 3, 224, 224) or {{'input': (1, 3, 224, 224)}}, and is {shape!r}"
        ) from None


def _file_and_point(name: str, value: Any) -> tuple[Any, str]:
    """For `calibration` and `tuning`: a path or a result, and any ":N" that picks a point of it."""
    if name == "tuning" and isinstance(value, tuple) and len(value) == 2:
        return value[0], f":{value[1]}"
    if name == "tuning" and isinstance(value, str) and not Path(value).exists():
        file, _, point = value.rpartition(":")
        if file and point.isdecimal():
            return file, f":{point}"
    return value, ""


def plugin_in(options: Mapping[str, Any]) -> Path | None:
    """The target, if the program would take it for a plug-in's file."""
    target = options.get("target")
    text = os.fsdecode(target) if target and is_path(target) else ""
    return Path(text).absolute() if text.endswith(".so") or ".so." in text or "/" in text else None


def _plugin_options(value: Any) -> list[str]:
    """Each as NAME=VALUE."""
    if not isinstance(value, Mapping):
        items = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
        return sorted(_text("plugin_option", item) for item in items)
    texts = {name: str(item).lower() if isinstance(item, bool) else item for name, item in value.items()}
    return sorted(f"{name}={'' if item == '' else _text(name, item)}" for name, item in texts.items())


def with_absolute_paths(options: Mapping[str, Any]) -> dict[str, Any]:
    """So that options can be used again from another folder."""
    result = dict(options)
    for name in "calibration", "tuning":
        file, point = _file_and_point(name, options.get(name))
        if is_path(file) and file != "inputs":
            result[name] = f"{Path(file).absolute()}{point}"
    if plugin := plugin_in(options):
        result["target"] = str(plugin)
    return result


def _path_of_table(command: Command, name: str, file: Any) -> Path:
    if isinstance(file, FileResult):
        path = command.new_path(name, f"the {name}")
        file.save(path)
        return path
    if not is_path(file):
        raise TypeError(f"{name} must be a path or a tenon.{name.title()}, and is a {type(file).__name__}")
    return Path(_text(name, file))


def add_options(command: Command, options: Mapping[str, Any]) -> dict[str, Path]:
    """Appends the options to the command, in a fixed order. Returns the tables and plug-in that they name."""
    tables = {}
    for name, value in sorted(options.items()):
        flag = f"--{name.replace('_', '-')}"
        if value is None:
            continue
        if name in SWITCHES:
            command.words += [flag] if value else []
        elif name == "O":
            command.words.append(f"-O{_text(name, value)}")
        elif name == "shape":
            shapes = sorted(shapes_in(value).items())
            command.words += [f"{flag}={f'{port}=' if port else ''}{extents}" for port, extents in shapes]
        elif name == "plugin_option":
            command.words += [f"{flag}={option}" for option in _plugin_options(value)]
        elif name == "target" and (plugin := plugin_in(options)):
            tables[name] = plugin
            command.words.append(f"{flag}={_text(name, plugin)}")
        elif name in ("calibration", "tuning"):
            file, point = _file_and_point(name, value)
            tables[name] = _path_of_table(command, name, file)
            command.words.append(f"{flag}={tables[name]}{point}")
        else:
            command.words.append(f"{flag}={_text(name, value)}")
    return tables
