"""Check that dependencies run one way, as the two tables under "Folders" in docs/architecture.md state.

It reads each #include of the product's C and C++, and each import of the Python package. It needs only
Python's standard library.
"""

import ast
import graphlib
import itertools
import posixpath
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = "docs/architecture.md"
PACKAGE = "bindings/python/tenon"
TOP_FOLDERS = ("src", "tools", "bindings", "include")
NATIVE_SUFFIXES = (".c", ".cpp", ".cu", ".h", ".hpp", ".td")
INCLUDE = re.compile(r'^[ \t]*#?[ \t]*include[ \t]*([<"])([^>"\n]+)[>"]', re.MULTILINE)
LLVM_HEADER = re.compile(r"(llvm|mlir|clang|lld)(-c)?/")
TARGET = re.compile(r"targets/(?!schedule\b)[^/]+")

# The texts of files, by their paths from the root.
Tree = Mapping[str, str]


@dataclass(frozen=True)
class Use:
    """An #include or an import. `what` is a folder, a module or an outside package."""

    place: str
    user: str
    what: str
    is_deferred: bool = False


@dataclass(frozen=True)
class Row:
    uses: list[str]
    has_llvm: bool


def read_tree() -> dict[str, str]:
    files = [ROOT / PAGE, ROOT / "pyproject.toml", *(ROOT / PACKAGE).rglob("*.py")]
    files += [
        file for top in TOP_FOLDERS for file in (ROOT / top).rglob("*") if file.suffix in NATIVE_SUFFIXES
    ]
    return {file.relative_to(ROOT).as_posix(): file.read_text(encoding="utf-8") for file in sorted(files)}


def table(tree: Tree, first_heading: str) -> list[list[str]]:
    """The cells of each row."""
    lines = itertools.dropwhile(
        lambda line: not line.startswith(f"| {first_heading} |"), tree[PAGE].splitlines()
    )
    rows = list(itertools.takewhile(lambda line: line.startswith("|"), lines))[2:]
    return [[cell.strip() for cell in row.split("|")[1:]] for row in rows]


def names_in(cell: str) -> list[str]:
    return re.findall(r"`([^`]+)`", cell)


def reachable(start: str, edges: Mapping[str, set[str]]) -> set[str]:
    found: set[str] = set()
    waiting = [start]
    while waiting:
        new = edges.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found


def edges_of(uses: list[Use]) -> dict[str, set[str]]:
    edges: dict[str, set[str]] = {}
    for use in uses:
        edges.setdefault(use.user, set()).add(use.what)
    return edges


# C and C++


def folder_of(path: str, folders: set[str]) -> str:
    """As the table names it. A header that has a folder's name, and stands for all of it, belongs to it."""
    stem = posixpath.splitext(path)[0]
    is_umbrella = path.startswith("include/") and stem in folders
    return (stem if is_umbrella else posixpath.dirname(path)).removeprefix("src/")


@cache
def includes_in(text: str) -> list[tuple[int, bool, str]]:
    """The line, whether it has quotes, and the name."""
    return [(text.count("\n", 0, one.start()) + 1, one[1] == '"', one[2]) for one in INCLUDE.finditer(text)]


def native_uses(tree: Tree) -> tuple[set[str], list[Use]]:
    """The folders, and the includes that leave one."""
    files = [path for path in tree if path.endswith(NATIVE_SUFFIXES)]
    folders = {posixpath.dirname(path) for path in files}

    def resolve(name: str, bases: list[str]) -> str | None:
        paths = [posixpath.normpath(f"{base}/{name}") for base in bases]
        # What the build generates is not in the tree, but its folder is.
        generated = [path for path in paths if path.endswith(".inc") and posixpath.dirname(path) in folders]
        if found := [path for path in paths if path in tree] + generated:
            return folder_of(found[0], folders)
        return "LLVM" if LLVM_HEADER.match(name) else None

    uses = []
    for path in files:
        user = folder_of(path, folders)
        for line, is_quoted, name in includes_in(tree[path]):
            what = resolve(name, [posixpath.dirname(path)] * is_quoted + ["src", "include", "tools"])
            if what and what != user:
                uses.append(Use(f"{path}:{line}", user, what))
    return {folder_of(path, folders) for path in files}, uses


def table_problems(rows: dict[str, Row], folders: set[str], uses: list[Use]) -> Iterator[str]:
    used = edges_of(uses)
    for folder in sorted(folders - set(rows)):
        yield f"{PAGE}: the folder {folder} has no row"
    above: set[str] = set()
    for folder, row in rows.items():
        if folder not in folders:
            yield f"{PAGE}: {folder} has a row, but no source files"
        for other in row.uses:
            if other not in above:
                yield f"{PAGE}: {folder} names {other}, which is not above it; dependencies run one way"
            elif other not in used.get(folder, ()):
                yield f"{PAGE}: {folder} names {other}, but includes nothing from it"
            elif rows[other].has_llvm and not row.has_llvm:
                yield f"{PAGE}: {folder} has no LLVM, but names {other}, which has"
        above.add(folder)


def broken_rule(user: str, what: str, is_direct: bool) -> str | None:
    """The rules that no edit of the table can lift."""
    user_target, used_target = TARGET.match(user), TARGET.match(what)
    if user.startswith("import/") and what.startswith("targets"):
        return "no importer knows a target"
    if user.startswith("targets") and what.startswith("import/"):
        return "no target knows an importer"
    if user_target and used_target and user_target[0] != used_target[0]:
        return "no target knows another target"
    # A target may run the graph passes, which fold constants with the interpreter.
    if (user.startswith("targets") and what == "reference" and is_direct) or (
        user == "reference" and what.startswith(("targets", "transforms", "cuda", "nvdla", "runtime"))
    ):
        return "the interpreter shares no code with a target"
    if user == "runtime" and what != "include/tenon":
        return "the runtime depends on nothing but its public headers"
    return None


def native_problems(tree: Tree) -> Iterator[str]:
    rows = {
        names_in(cells[0])[0]: Row(names_in(cells[1]), cells[2] == "Yes") for cells in table(tree, "Folder")
    }
    folders, uses = native_uses(tree)
    yield from table_problems(rows, folders, uses)
    if folders - set(rows):
        return
    declared = {folder: set(row.uses) for folder, row in rows.items()}
    allowed = {folder: reachable(folder, declared) for folder in rows}
    for folder in rows:
        for other in sorted(allowed[folder]):
            if rule := broken_rule(folder, other, is_direct=False):
                yield f"{PAGE}: {folder} may not reach {other}: {rule}"
    for use in uses:
        if rule := broken_rule(use.user, use.what, is_direct=True):
            yield f"{use.place}: {use.user} includes {use.what}, but {rule}"
        elif use.what == "LLVM":
            if not rows[use.user].has_llvm:
                yield f"{use.place}: {use.user} has no LLVM, but includes it"
        elif use.what not in allowed[use.user]:
            yield f"{use.place}: {use.user} may not use {use.what}; see the table in {PAGE}"


# Python


def module_of(path: str) -> str:
    return (
        path.removeprefix("bindings/python/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    )


@cache
def imports_in(path: str, text: str) -> list[tuple[int, str, bool]]:
    """The line, the full name of what is imported, and whether that waits for a function's call."""
    syntax = ast.parse(text, path)
    functions = [node for node in ast.walk(syntax) if isinstance(node, ast.FunctionDef)]
    deferred = {inner for function in functions for inner in ast.walk(function)}
    found = []
    for node in ast.walk(syntax):
        if isinstance(node, ast.Import):
            found += [(node.lineno, alias.name, node in deferred) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = path.removeprefix("bindings/python/").split("/")[: -node.level] if node.level else []
            source = ".".join(start + ([node.module] if node.module else []))
            found += [(node.lineno, f"{source}.{alias.name}", node in deferred) for alias in node.names]
    return found


def python_uses(tree: Tree) -> tuple[set[str], list[Use]]:
    paths = {module_of(path): path for path in tree if path.startswith(PACKAGE) and path.endswith(".py")}
    modules = {*paths, "tenon._native"}

    def resolve(name: str) -> str:
        return name if name in modules or "." not in name else resolve(name.rpartition(".")[0])

    return modules, [
        Use(f"{path}:{line}", user, resolve(name), is_deferred)
        for user, path in paths.items()
        for line, name, is_deferred in imports_in(path, tree[path])
    ]


def entry_of(module: str) -> str:
    """As the table names it. A sub-package has one entry."""
    return [*module.split("."), "__init__"][1]


def python_problems(tree: Tree) -> Iterator[str]:
    levels = {
        name: level for level, cells in enumerate(table(tree, "Modules")) for name in names_in(cells[0])
    }
    modules, uses = python_uses(tree)
    entries = set(map(entry_of, modules))
    for name in sorted(entries ^ set(levels)):
        yield f"{PAGE}: the module {name} " + ("is in no row" if name in entries else "does not exist")
    own = [use for use in uses if use.what in modules]
    for use in own:
        if levels.get(entry_of(use.what), 0) > levels.get(entry_of(use.user), len(levels)):
            yield f"{use.place}: {use.user} may not import {use.what}; see the table in {PAGE}"
    try:
        graphlib.TopologicalSorter(edges_of(own)).prepare()
    except graphlib.CycleError as error:
        yield f"{PACKAGE}: the imports form a cycle: {' -> '.join(reversed(error.args[1]))}"

    at_start = [use for use in uses if not use.is_deferred]
    loaded = {"tenon", *reachable("tenon", edges_of(at_start))}
    required = {
        re.split(r"\W", line)[0] for line in tomllib.loads(tree["pyproject.toml"])["project"]["dependencies"]
    }
    for use in at_start:
        if use.user in loaded and use.what not in modules | required | sys.stdlib_module_names:
            yield f"{use.place}: `import tenon` would need {use.what}, which is not among its dependencies"


def problems_in(tree: Tree) -> list[str]:
    return [*native_problems(tree), *python_problems(tree)]


if __name__ == "__main__":
    sys.exit("\n".join(problems_in(read_tree())) or 0)
