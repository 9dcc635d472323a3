"""Maps a call in the style of the module's `forward` to the compiled model's flat inputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from tenon._errors import InputError

#: A parameter's name, then the keys, indices or attributes that lead into its value.
KeyPath = tuple[Any, ...]

_ABSENT = object()


def path_text(path: KeyPath) -> str:
    return ".".join(map(str, path))


def _items_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    return dict(enumerate(value)) if isinstance(value, list | tuple) else None


def _value_at(root: Any, path: KeyPath) -> Any:
    for key in path:
        items = _items_of(root)
        root = getattr(root, str(key), _ABSENT) if items is None else items.get(key, _ABSENT)
    return root


def _is_same(given: Any, traced: Any) -> bool:
    return not getattr(given, "shape", None) and _items_of(given) is None and bool(given == traced)


@dataclass(frozen=True)
class Arguments:
    """Its fields are pickled with a model, so their meaning must stay."""

    #: Those that can be given by position, in order.
    parameters: tuple[str, ...]
    #: Where each input of the compiled model is.
    inputs: tuple[KeyPath, ...]
    #: The Python values that were traced into the model. A call may repeat them or leave them out.
    constants: Mapping[KeyPath, Any]

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        if not kwargs and len(args) == len(self.inputs) and all(map(hasattr, args, repeat("shape"))):
            return list(args)
        if len(args) == 1 and isinstance(args[0], Mapping) and self._takes_no_dict_first:
            by_name = args[0]
            if twice := by_name.keys() & kwargs.keys():
                raise InputError(f"the argument '{min(twice)}' is given twice")
            args, kwargs = (), {**by_name, **kwargs}
        if (flat := self._flat_call(args, kwargs)) is not None:
            return flat
        given = self._bind(args, kwargs)
        self._refuse_extras(given, ())
        for path, traced in self.constants.items():
            if (value := _value_at(given, path)) is not _ABSENT and not _is_same(value, traced):
                raise InputError(
                    f"the model was compiled with {path_text(path)}={traced!r}; compile it again for another "
                    "value, or make that argument a tensor"
                )
        values = [_value_at(given, path) for path in self.inputs]
        for path, value in zip(self.inputs, values, strict=True):
            if value is _ABSENT:
                raise InputError(f"the input '{path_text(path)}' is missing")
        return values

    @property
    def _takes_no_dict_first(self) -> bool:
        return (self.parameters[0],) in (*self.inputs, *self.constants)

    def _flat_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any] | None:
        """The values, if the call has just one array for each input, by position or by the input's name."""
        rest = [path_text(path) for path in self.inputs[len(args) :]]
        if len(args) > len(self.inputs) or kwargs.keys() != set(rest):
            return None
        values = [*args, *(kwargs[name] for name in rest)]
        return values if all(hasattr(value, "shape") for value in values) else None

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        if len(args) > len(self.parameters):
            raise InputError(
                f"the model takes {len(self.parameters)} arguments ({', '.join(self.parameters)}), "
                f"but was given {len(args)}"
            )
        given = dict(zip(self.parameters, args, strict=False))
        if twice := given.keys() & kwargs.keys():
            raise InputError(f"the argument '{min(twice)}' is given twice")
        return given | kwargs

    def _refuse_extras(self, value: Any, path: KeyPath) -> None:
        if path in self.inputs or path in self.constants:
            return
        items = _items_of(value)
        is_known = any(known[: len(path)] == path for known in (*self.inputs, *self.constants))
        if not is_known and items != {}:
            raise InputError(
                f"'{path_text(path)}' was not among the example inputs, so the model would ignore it; "
                f"its inputs are {', '.join(map(path_text, self.inputs))}"
            )
        for key, item in (items or {}).items():
            self._refuse_extras(item, (*path, key))
