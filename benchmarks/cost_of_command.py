"""Runs the command in its arguments, and prints its wall time, CPU time and peak memory as JSON.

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
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    print(
        json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds, "peak_memory_mb": usage.ru_maxrss / 1024})
    )
    return status


if __name__ == "__main__":
    sys.exit(main())
