"""What a command works on: a compiled file, the source that it came from, or both."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _native
from ._arrays import value_for
from ._artefact import Artefact, Run
from ._cache import Slot
from ._errors import CompileError, InputError, warn
from ._files import PathLike, digest_of_file, is_path
from ._flags import add_options, plugin_in
from ._options import CompileOptions
from ._origin import Origin, changed_error
from ._ports import Port, ports_in
from ._program import Command
from ._source import Flatten
from ._value_files import fits_npy, read_value, write_value

# These mean something to a compiled file too, and the others change what is compiled.
_RUNNING_OPTIONS = ("threads", "seed", "config")
_COMPILING_OPTIONS = (CompileOptions.__optional_keys__ | {"dynamic"}) - {*_RUNNING_OPTIONS, "shape"}


@dataclass(frozen=True)
class Subject:
    origin: Origin | None
    artefact: Artefact | None = None
    #: Those that it was compiled or loaded with.
    options: Mapping[str, Any] = field(default_factory=dict)
    flatten: Flatten | None = None
    #: The digests of the tables that those options name, as they were then.
    tables: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.origin.source.name if self.origin else self.compiled.name

    @property
    def compiled(self) -> Artefact:
        if not self.artefact:
            raise InputError("the reference target interprets a model, so there is no compiled file")
        return self.artefact

    @cached_property
    def ports(self) -> tuple[tuple[Port, ...], tuple[Port, ...]]:
        """The inputs and the outputs."""
        if self.artefact:
            return self.artefact.inputs, self.artefact.outputs
        with Command("inspect", CompileError) as command:
            # A configuration is the target's, unless it is for another compiler's loadable.
            config = None if self.options.get("target") else self.options.get("config")
            replace(self, options={"shape": self.options.get("shape"), "config": config}).add_to(command, {})
            record = command.run()
        return ports_in(record["inputs"]), ports_in(record["outputs"])

    def uncompiled(self, purpose: str) -> Subject:
        if not self.origin:
            raise InputError(
                f"{purpose} needs the model that {self.name} was compiled from; give that to tenon.compile"
            )
        return replace(self, artefact=None)

    def changed_by(self, options: Mapping[str, Any]) -> Subject:
        """Itself, or its source if the options would have it compiled in another way."""
        for name, value in options.items():
            is_compiled_in = name in _COMPILING_OPTIONS or (name == "config" and self.origin)
            # A table's file may have been written again.
            is_file = name in self.tables and is_path(value)
            if is_file or (is_compiled_in and not _is_same(value, self.options.get(name))):
                return self.uncompiled(f"the option {name!r}")
        return self

    def add_to(self, command: Command, options: Mapping[str, Any]) -> None:
        """Appends the model, and its options with these over them."""
        if self.origin and not self.artefact:
            command.words.insert(1, str(self.origin.path_for(command)))
            for name, path in add_options(command, {**self.options, **options}).items():
                if name not in options and self.tables.get(name) not in (None, _digest_of_table(path)):
                    raise changed_error(path)
            return
        command.words.insert(1, str(self.compiled.path_for(command)))
        given = {name: value for name, value in options.items() if name not in _COMPILING_OPTIONS}
        running = {name: self.options.get(name) for name in _RUNNING_OPTIONS}
        add_options(command, running | {"target": plugin_in(self.options)} | given)

    def compile(self, use_cache: bool) -> Subject:
        """Gives the source its artefact."""
        assert self.origin
        with Command("compile", CompileError) as command:
            # Neither changes the artefact.
            tables = add_options(command, {**self.options, "threads": None, "seed": None})
            digests = {name: _digest_of_table(path) for name, path in tables.items()}
            slot = _slot_for(self.origin, command.words, tables, digests) if use_cache else None
            file = slot.find() if slot else None
            if not use_cache:
                # The program keeps a GPU's kernels there too.
                command.variables["TENON_CACHE_MAX_MB"] = "0"
            if not file:
                output = command.new_path("model.so")
                command.words[1:1] = [str(self.origin.path_for(command)), f"--output={output}"]
                command.run()
                file = output.open("rb")
                if slot and digests == {name: _digest_of_table(path) for name, path in tables.items()}:
                    slot.store(file.fileno())
        artefact = Artefact(file, self.name)
        _warn_of_fallbacks(artefact.compilation.get("placement", {}))
        return replace(self, artefact=artefact, tables=digests)

    def write(self, path: PathLike, emit: str | None) -> None:
        """Has the compiler write another form of the source."""
        with Command("compile", CompileError) as command:
            self.uncompiled(f"writing {os.fspath(path)}").add_to(command, {"output": path, "emit": emit})
            command.run()

    def load(self) -> Run:
        if self.artefact and not self.artefact.is_loadable:
            if plugin := plugin_in(self.options):
                _native.use_plugin(os.fsencode(plugin))
            return self.artefact.load(self.options.get("threads"))
        return self._run_in_program

    def _run_in_program(self, values: tuple[Any, ...]) -> Any:
        """For the interpreter and for bare loadables, which the runtime does not run."""
        inputs, outputs = self.ports
        with Command("run") as command:
            for port, value in zip(inputs, values, strict=True):
                path = write_value(command, f"input {port.name!r}", value_for(port, value), port)
                command.words.append(f"--input={path}")
            folder = command.new_path("outputs")
            file_format = "npy" if all(fits_npy(port.dtype) for port in outputs) else "pb"
            self.add_to(command, {"output_dir": folder, "output_format": file_format})
            command.run()
            results = tuple(
                read_value(next(folder.glob(f"output_{number}.*")), port)
                for number, port in enumerate(outputs)
            )
        return results[0] if len(results) == 1 else results


def _is_same(value: object, earlier: object) -> bool:
    if value is None or value is False:
        return earlier is None or earlier is False
    return value is earlier or (isinstance(earlier, str | int) and repr(value) == repr(earlier))


def _digest_of_table(path: Path) -> str | None:
    try:
        return digest_of_file(path) if path.is_file() else None
    except OSError:
        return None


def _slot_for(
    origin: Origin, words: list[str], tables: Mapping[str, Path], digests: Mapping[str, str | None]
) -> Slot | None:
    """None if a file cannot be hashed, which is for the compiler to report."""
    if None in digests.values():
        return None
    # A table counts by its contents, wherever it lies. An artefact records where its plug-in does.
    for name, table in tables.items():
        counted = f"{digests[name]}{table if name == 'target' else ''}"
        words = [word.replace(f"--{name}={table}", f"--{name}={counted}") for word in words]
    try:
        if origin.key is not None:
            return Slot([words, "key", origin.key], [*tables.values()])
        if contents := origin.digests():
            return Slot([words, "file", origin.path().suffix, contents], [*origin.files(), *tables.values()])
    except (OSError, ValueError):
        pass
    return None


def _warn_of_fallbacks(placement: Mapping[str, Any]) -> None:
    if fallbacks := placement.get("fallbacks"):
        reasons = "".join(f"\n  {fallback['source']}: {fallback['reason']}" for fallback in fallbacks)
        total = placement["nodes_on_cpu"] + placement["nodes_on_target"]
        warn(f"the CPU runs {placement['nodes_on_cpu']} of {total} nodes for {placement['target']}:{reasons}")
