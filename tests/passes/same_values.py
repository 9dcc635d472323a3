"""Check that passes keep the values of every public function in a file.

    same_values.py FILE.mlir PASS...

The interpreter runs each function before and after the passes, on seeded inputs. A function that cannot run
is marked `private`, which leaves it out.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path


def agrees(name: str, before: str, after: str, folder: Path) -> bool:
    source, result = folder / "before.mlir", folder / "after.mlir"
    source.write_text(before.replace(f"@{name}(", "@main("))
    result.write_text(after.replace(f"@{name}(", "@main("))
    print(f"@{name}", flush=True)
    command = ["tenon", "verify", str(result), "--target", "reference", "--model", str(source)]
    return subprocess.run(command, check=False).returncode == 0


def main() -> int:
    path, *passes = sys.argv[1:]
    before = Path(path).read_text()
    after = subprocess.check_output(["tenon-opt", path, *passes], text=True)
    names = re.findall(r"^func\.func @(\w+)\(", before, re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder:
        wrong = [name for name in names if not agrees(name, before, after, Path(folder))]
    print(f"{len(names)} functions run; changed values: {', '.join(wrong) or 'none'}")
    return 0 if names and not wrong else 1


if __name__ == "__main__":
    sys.exit(main())
