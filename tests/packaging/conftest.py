import sys
from importlib import metadata

import pytest
from demo_fixture import model as model
from environment import Environment, run
from harness import ROOT


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run("make", "-C", ROOT, "wheel", "SETUP=no", f"PYTHON={sys.executable}", f"DIST={folder}")
    [path] = folder.iterdir()
    return path


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    """Its dependencies are links to those of this Python, so that no package index is needed."""
    environment = Environment(tmp_path_factory.mktemp("with a wheel"))
    for name in ("numpy", "ml_dtypes", "xxhash"):
        source = metadata.distribution(name)
        for top in {file.parts[0] for file in source.files} - {".."}:
            (environment.site / top).symlink_to(source.locate_file(top))
    environment.install("--no-index", wheel)
    return environment
