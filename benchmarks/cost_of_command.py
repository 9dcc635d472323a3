"""Runs the command in its arguments, and prints its wall time and peak memory as JSON.

This is a process of its own because Linux counts a parent's peak memory as its child's.
"""

import json
import resource
import subprocess
import sys
import time


def main() -> int:
    start = time.perf_counter()
    status = subprocess.run(sys.argv[1:], stdout=sys.stderr, check=False).returncode
    seconds = time.perf_counter() - start
    peak_kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(json.dumps({"seconds": seconds, "peak_memory_mb": peak_kilobytes / 1024}))
    return status


if __name__ == "__main__":
    sys.exit(main())
