"""The names that were released are still there, and what each release pickled still loads."""

import importlib
import inspect
import json
import pickle
import typing
from pathlib import Path

import numpy as np
import pytest
from frozen import assert_exact_scores, check_released, needs_x86
from frozen import samples as samples
from local_ray import import_ray

import tenon


def parameters_of(name, function):
    """One that can be given by position is listed with its place."""
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_KEYWORD:
            annotation = parameter.annotation
            if isinstance(annotation, str) and annotation.startswith("Unpack["):
                annotation = typing.Unpack[function.__globals__[annotation[len("Unpack[") : -1]]]
            if typing.get_origin(annotation) is typing.Unpack:
                yield from (f"{name}({key}=)" for key in typing.get_args(annotation)[0].__annotations__)
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{name}({parameter.name}=)"
        else:
            yield f"{name}({place}: {parameter.name})"


def names_of(name, value):
    yield name
    if inspect.isroutine(value):
        yield from parameters_of(name, value)
    elif inspect.isclass(value):
        for base in value.__mro__:
            if base.__module__.partition(".")[0] != "tenon":
                continue
            for member in {*vars(base), *inspect.get_annotations(base)}:
                if not member.startswith("_") or (member, value) == ("__init__", tenon.InferenceSession):
                    yield from names_of(f"{name}.{member}", getattr(value, member, None))


def test_public_names():
    import_ray()
    modules = map(importlib.import_module, ["tenon", "tenon.backend", "tenon.ray"])
    public = {f"{each.__name__}.{name}": getattr(each, name) for each in modules for name in each.__all__}
    check_released("python", (line for name, value in public.items() for line in names_of(name, value)))


@needs_x86
@pytest.mark.usefixtures("samples")
def test_a_frozen_pickle():
    kept = pickle.loads(Path("python.pickle").read_bytes())
    assert kept["model"].threads == 3
    assert_exact_scores(kept["model"](np.load("image.npy")))

    batch = {"a": np.float32([1, 2]), "b": np.float32([10, 20])}
    assert kept["module"](batch, factor=3).tolist() == [13, 26]
    with pytest.raises(tenon.InputError, match="compiled with factor=3"):
        kept["module"](batch, factor=4)

    twice = tenon.Evaluation.merge([kept["evaluation"]] * 2)
    assert (twice.samples, twice.top1, twice.top5) == (80, kept["evaluation"].top1, 1)
    kept["calibration"].save("saved.json")
    tables = [json.loads(Path(name).read_text())["ranges"] for name in ("saved.json", "calibration.json")]
    assert [entry["name"] for entry in tables[0]] == [entry["name"] for entry in tables[1]]
    assert [entry["max"] for entry in tables[0]] == pytest.approx([entry["max"] for entry in tables[1]], 0.01)
