import functools

import pytest
from stressing import compiled


@pytest.fixture(scope="session")
def artefact_of(tmp_path_factory):
    """Compiles each of the models in stressing.py once."""
    folder = tmp_path_factory.mktemp("artefacts")
    return functools.cache(lambda name: compiled(name, folder))
