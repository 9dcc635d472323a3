"""The `tenon` command of an installed package, and `python -m tenon`."""

import os
import signal
import sys
from pathlib import Path

from ._errors import Error
from ._program import find_program


def main() -> None:
    try:
        # TENON may name this very script, which would then start itself for ever.
        if find_program().resolve() == Path(sys.argv[0]).resolve():
            del os.environ["TENON"]
        program = find_program()
    except Error as error:
        sys.exit(f"tenon: error: {error}")
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.environ.setdefault("TENON_PYTHON", sys.executable)
    os.execv(program, ["tenon", *sys.argv[1:]])


if __name__ == "__main__":
    main()
