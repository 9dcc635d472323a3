"""A Ray cluster that listens on loopback alone, and contacts no other host."""

import contextlib
import os
import secrets
import sys
import tempfile
from unittest import mock

SETTINGS = {
    # With this off, Ray takes 127.0.0.1 as the node's address on Linux too, and binds its servers to it.
    # Otherwise it finds an address by connecting a socket to a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_USAGE_DISABLED": "1",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_AUTH_MODE": "token",
}


def import_ray():
    """Call it before importing what uses Ray, which reads its settings when it is first imported."""
    if "ray" in sys.modules and os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0":
        raise RuntimeError("ray was imported before local_ray, and would listen on every interface")
    os.environ.update(SETTINGS)
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray

    assert ray._private.ray_constants.ENABLE_RAY_CLUSTER is False
    return ray


@contextlib.contextmanager
def cluster(cpus):
    """Gives the module `ray`."""
    ray = import_ray()
    # The paths of its sockets must be short, which rules out pytest's folders.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        # The dashboard's process starts even when it and the usage statistics are off, and asks the metadata
        # addresses of three clouds where it is. So does the detection of TPUs.
        with mock.patch.object(ray._private.node.Node, "start_api_server"):
            ray.init(
                address="local",
                num_cpus=cpus,
                num_gpus=0,
                resources={"TPU": 0},
                include_dashboard=False,
                object_store_memory=200 << 20,
                _temp_dir=folder,
            )
        try:
            yield ray
        finally:
            ray.shutdown()
