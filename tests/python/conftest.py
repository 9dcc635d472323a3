"""Points the tests, and the processes that they start, at the built package and at a cache of their own."""

import os
import sys

import pytest
from harness import BUILD, ROOT, TENON

# The extension may have been built alone, with TENON naming another tree's compiler.
PACKAGES = next((folder for folder in (BUILD / "python", ROOT / "build/python") if folder.is_dir()), None)
if PACKAGES:
    sys.path.insert(0, str(PACKAGES))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PACKAGES), os.environ.get("PYTHONPATH")]))
os.environ["TENON"] = str(TENON)


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    os.environ["TENON_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("TENON_CACHE_MAX_MB", None)
