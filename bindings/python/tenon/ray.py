"""Batch inference and evaluation over Ray Data. Each row of a data set is one sample."""

from __future__ import annotations

import os
import pickle
import socket
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._data import CarriedFile
from ._errors import ArtefactError, Error, InputError
from ._files import PathLike
from ._model import Model
from ._options import EvaluateOptions, checked
from ._results import Evaluation
from ._rows import Batch, Columns, RowRunner, inputs_in

try:
    import ray
    from ray.data import ActorPoolStrategy, Dataset
    from ray.data.dataset import MaterializedDataset
except ImportError as error:
    raise ImportError(f"tenon.ray needs Ray Data ({error}); run `pip install 'ray[data]'`") from error

__all__ = ["evaluate", "predict"]

_NOT_OVER_RAY = {
    "against": "Ray keeps no order in which to number the samples; call predict with each model",
    "label_column": "name the column with labels",
    "limit": "pass dataset.limit(n)",
    "predictions": "predict gives them as a data set",
    "report": "no process holds all the samples",
    "threads": "each worker has cpus_per_worker threads",
}


def predict(
    model: Model,
    dataset: Dataset,
    *,
    columns: Columns = None,
    constants: Mapping[str, Any] | None = None,
    prefix: str = "",
    batch_size: int = 64,
    workers: int | None = None,
    cpus_per_worker: int = 1,
    ray_options: Mapping[str, Any] | None = None,
) -> Dataset:
    """The data set with a column added for each output, named as the output is, after `prefix`.

    `columns` says which column feeds each input, and `constants` gives the inputs that no row holds. Nothing
    runs until the result is read.
    """
    settings = _settings(model, dataset, batch_size, workers, cpus_per_worker, ray_options)
    runner = RowRunner(model.inputs, model.outputs, columns, constants or {}, prefix)
    dataset, settings["compute"] = _pool(dataset, workers, cpus_per_worker, has_other_steps=True)
    return dataset.map_batches(
        _Predictor, fn_constructor_args=(_ship(model, cpus_per_worker), runner), **settings
    )


def evaluate(
    model: Model,
    dataset: Dataset,
    *,
    labels: str = "label",
    columns: Columns = None,
    constants: Mapping[str, Any] | None = None,
    classes: PathLike | list[str] | None = None,
    batch_size: int = 1024,
    workers: int | None = None,
    cpus_per_worker: int = 1,
    ray_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Evaluation:
    """What `Model.evaluate` gives for the same samples and options, with `labels` naming a column."""
    settings = _settings(model, dataset, batch_size, workers, cpus_per_worker, ray_options)
    options = checked("evaluate", options, EvaluateOptions)
    if refused := options.keys() & _NOT_OVER_RAY:
        raise TypeError(f"evaluate() has no option {min(refused)!r} over Ray: {_NOT_OVER_RAY[min(refused)]}")
    if "input" in options:
        raise TypeError("evaluate() takes the inputs that no row holds as constants={name: value}")
    # A worker may not see this machine's files.
    carried = CarriedFile(classes) if isinstance(classes, str | os.PathLike) else classes
    options |= {"classes": carried, "input": dict(constants) if constants else None}
    arguments = (_ship(model, cpus_per_worker), labels, columns, options)

    needs_reading = not isinstance(dataset, MaterializedDataset)
    dataset, settings["compute"] = _pool(dataset, workers, cpus_per_worker, has_other_steps=needs_reading)
    parts = []
    for row in dataset.map_batches(_Evaluator, fn_constructor_args=arguments, **settings).iter_rows():
        part = pickle.loads(row["part"])
        if isinstance(part, Error):
            raise part
        parts.append(part)
    if not parts:
        raise InputError("the data set has no rows")
    return Evaluation.merge(parts)


def _settings(
    model: Model,
    dataset: Dataset,
    batch_size: int,
    workers: int | None,
    cpus_per_worker: int,
    ray_options: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """Checks what both functions take, and gives the keywords of `map_batches`."""
    if not isinstance(model, Model):
        raise TypeError(
            f"the model is a {type(model).__name__}; pass what tenon.compile or tenon.load returns"
        )
    if not isinstance(dataset, Dataset):
        raise TypeError(f"the data set is a {type(dataset).__name__}; pass a ray.data.Dataset")
    counts = {"batch_size": batch_size, "cpus_per_worker": cpus_per_worker}
    for name, count in (counts if workers is None else counts | {"workers": workers}).items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"{name} must be a whole number from 1 up, and is {count!r}")
    own = {
        "batch_size": int(batch_size),
        "batch_format": "numpy",
        "num_cpus": int(cpus_per_worker),
    }
    if taken := (ray_options or {}).keys() & {*own, "compute", "concurrency"}:
        raise TypeError(f"ray_options cannot set {min(taken)!r}; use batch_size, workers and cpus_per_worker")
    return own | dict(ray_options or {})


def _pool(
    dataset: Dataset, workers: int | None, cpus_per_worker: int, has_other_steps: bool
) -> tuple[Dataset, ActorPoolStrategy]:
    """Workers that hold every CPU would wait for ever for the steps that read and write their data."""
    cpus = int(ray.cluster_resources().get("CPU", 0))
    if has_other_steps and cpus == cpus_per_worker:
        dataset = dataset.materialize()
    if workers is None:
        return dataset, ActorPoolStrategy()
    room = (cpus - 1 if has_other_steps else cpus) // cpus_per_worker
    return dataset, ActorPoolStrategy(min_size=int(max(1, min(workers, room))), max_size=int(workers))


def _ship(model: Model, threads: int) -> Any:
    """A reference to the model in Ray's object store, where a restarted worker finds it too."""
    return ray.put(pickle.dumps(model.with_threads(int(threads))))


class _Worker:
    def __init__(self, shipped: Any) -> None:
        # Ray would report an error here as a dead actor, so the first batch raises it.
        self._failure: str | None = None
        try:
            self._model: Model = pickle.loads(ray.get(shipped))
            self._model._load()
        except ArtefactError as error:
            self._failure = _explained(error)

    @property
    def model(self) -> Model:
        if self._failure:
            raise ArtefactError(self._failure)
        return self._model


def _explained(error: ArtefactError) -> str:
    cause, native, _ = str(error).partition("; compile the model again with --cpu native")
    advice = "; compile for the oldest CPU of the cluster, as with cpu='x86-64-v3'" if native else ""
    return f"the Ray worker on {socket.gethostname()} cannot load the model: {cause}{advice}"


class _Predictor(_Worker):
    def __init__(self, shipped: Any, runner: RowRunner) -> None:
        super().__init__(shipped)
        self.runner = runner

    def __call__(self, batch: Batch) -> Batch:
        return self.runner.run(self.model, batch)


class _Evaluator(_Worker):
    def __init__(self, shipped: Any, labels: str, columns: Columns, options: dict[str, Any]) -> None:
        super().__init__(shipped)
        self.labels, self.columns, self.options = labels, columns, options

    def __call__(self, batch: Batch) -> Batch:
        """The counts are a row of the result, and Ray gives each row once however often it repeats a task."""
        try:
            part: Evaluation | Error = self.evaluate(batch)
        except Error as error:
            part = error
        return {"part": np.array([pickle.dumps(part)], object)}

    def evaluate(self, batch: Batch) -> Evaluation:
        if self.labels not in batch:
            raise InputError(f"there is no column {self.labels!r}; set labels to one of {list(batch)}")
        labels = batch[self.labels]
        if isinstance(labels[0], str) and self.options["classes"] is None:
            raise InputError(f"column {self.labels!r} holds names, so give their order as classes")
        samples = {name: column for name, column in batch.items() if name != self.labels}
        data = inputs_in(samples, self.model.inputs, self.columns, self.options["input"] or {})
        return self.model.evaluate(data, labels, **self.options)
