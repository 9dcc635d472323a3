"""Plant each kind of violation in a copy of the tree, and require that the layering check reports it."""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3]))

from scripts.check_layers import PACKAGE, PAGE, problems_in, read_tree

# A file, the line that it gains, and the report.
ADDED = [
    ("src/support/New.cpp", '#include "ir/Model.h"', "New.cpp:1: support may not use ir"),
    ("src/support/New.cpp", "  #  include <ir/Model.h>", "support may not use ir"),
    ("src/support/New.cpp", '#include "../ir/Model.h"', "support may not use ir"),
    ("src/support/New.cpp", "#include <ir/Generated.h.inc>", "support may not use ir"),
    ("src/verify/New.h", '#include "verify/localise/Bounds.h"', "verify may not use verify/localise"),
    ("src/import/onnx/New.cpp", '#include "targets/Target.h"', "no importer knows a target"),
    ("src/targets/cpu/New.cpp", '#include "import/onnx/Model.h"', "no target knows an importer"),
    ("src/targets/cpu/code/New.cpp", '#include "targets/cuda/Settings.h"', "no target knows another"),
    ("src/targets/cpu/New.cpp", '#include "reference/Interpreter.h"', "shares no code with a target"),
    ("src/reference/New.cpp", '#include "targets/cpu/code/Code.h"', "shares no code with a target"),
    ("src/runtime/new.c", '#include "compare/Compare.h"', "nothing but its public headers"),
    ("src/hpvm/runtime/new.c", "#include <llvm-c/Core.h>", "hpvm/runtime has no LLVM"),
    ("src/testing/New.cpp", '#include "support/Files.h"', "testing may not use support"),
    ("include/tenon/new.hpp", "#include <mlir/IR/Value.h>", "include/tenon has no LLVM"),
    ("bindings/python/native/New.cpp", '#include "driver/Graph.h"', "native may not use driver"),
    ("src/novel/New.cpp", "", "the folder novel has no row"),
    (f"{PACKAGE}/_novel.py", "", "the module _novel is in no row"),
    (f"{PACKAGE}/_onnx.py", "def f():\n    from . import _results", "_onnx may not import tenon._results"),
    (f"{PACKAGE}/_ports.py", "from ._arrays import Array", "the imports form a cycle"),
    (f"{PACKAGE}/_torch/names.py", "import tenon._torch.exporting", "the imports form a cycle"),
    (f"{PACKAGE}/_arrays.py", "import torch.nn", "`import tenon` would need torch"),
]

# A folder, what its row comes to name first, and the report.
NAMED = [
    ("io", "data", "io names data, which is not above it"),
    ("io", "compare", "io names compare, but includes nothing from it"),
    ("targets/cpu", "draft", "targets/cpu may not reach import/onnx: no target knows an importer"),
]

tree = read_tree()
page = tree[PAGE]
cases = [({path: f"{line}\n{tree.get(path, '')}"}, report) for path, line, report in ADDED]
cases += [
    ({PAGE: page.replace(f"\n| `{row}` | ", f"\n| `{row}` | `{name}`, ", 1)}, report)
    for row, name, report in NAMED
]
cases += [
    (
        {PAGE: re.sub(r"(\n\| `io` \|[^|]*\|) Yes", r"\1 No", page)},
        "io has no LLVM, but names support",
    ),
    (
        {PAGE: page.replace("\n| `io` |", "\n| `gone` | | No | |\n| `io` |", 1)},
        "gone has a row, but no source files",
    ),
]
missed = [report for change, report in cases if report not in "\n".join(problems_in(tree | change))]
sys.exit("\n".join(f"not reported: {report}" for report in missed) or 0)
