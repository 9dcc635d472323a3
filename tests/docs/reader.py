"""Does what a page tells its reader to do."""

import ast
import os
import re
import sys
import tempfile
from pathlib import Path

from given import provide
from harness import BUILD, ROOT, TENON
from interpreter import Interpreter
from page import Block, DocError, blocks_of, inline_commands
from terminal import Line, Terminal, lines_of, parse_line

NOT_CODE = {"", "text", "json", "xml"}
COMPILERS = {"c": ["cc", "-std=c11"], "cpp": ["c++", "-std=c++20"]}
AROUND_FRAGMENT = "#include <stdio.h>\n#include <tenon/runtime.h>\nint main(void) {{\n{}}}\n"
START_RAY = f"""
import atexit, contextlib, runpy
_stack = contextlib.ExitStack()
_stack.enter_context(runpy.run_path({str(ROOT / "tests/models/local_ray.py")!r})["cluster"](cpus=4))
atexit.register(_stack.close)
"""


class Reader:
    def __init__(self, folder: Path) -> None:
        search = os.pathsep.join([str(TENON.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
        # A page must not depend on the make that started the suite.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
        packages = os.pathsep.join(filter(None, [str(BUILD / "python"), os.environ.get("PYTHONPATH")]))
        settings = {"PATH": search, "PYTHONPATH": packages, "TENON_PYTHON": sys.executable}
        self.terminal = Terminal(folder, inherited | settings | {"KERAS_BACKEND": "jax"})
        self.python = Interpreter(self.terminal)
        self.missing_programs: list[str] = []
        provide("model.onnx", folder)

    def read(self, page: str) -> None:
        with self.python:
            for block in blocks_of(page):
                try:
                    self.follow(block)
                except DocError as error:
                    raise DocError(f"the block at line {block.line}: {error}") from None
        for command in inline_commands(page):
            self.check_mention(command)

    def provide(self, name: str) -> None:
        if name == "ray":
            self.python.run(Block(0, "python", START_RAY, {}))
        else:
            provide(name, self.terminal.folder)

    def follow(self, block: Block) -> None:
        directives = block.directives
        for name in directives.get("given", "").split():
            self.provide(name)
        if "needs" in directives and not self.terminal.find(directives["needs"]):
            self.missing_programs.append(directives["needs"])
        elif "file" in directives:
            path = self.terminal.folder / directives["file"]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.text)
        elif "excerpt" in directives:
            check_excerpt(block.text, ROOT / directives["excerpt"])
        elif block.language == "sh":
            for line in lines_of(block.text):
                (self.rehearse if "dry-run" in directives else self.terminal.run)(line)
        elif block.language == "python" and "dry-run" in directives:
            check_syntax(block.text)
        elif block.language == "python":
            self.python.run(block)
        elif block.language not in NOT_CODE:
            with tempfile.TemporaryDirectory() as scratch:
                self.run_program(block, Path(scratch) / f"example.{block.language}")

    def run_program(self, block: Block, source: Path) -> None:
        is_fragment = block.language in COMPILERS and "main(" not in block.text
        source.write_text(AROUND_FRAGMENT.format(block.text) if is_fragment else block.text)
        if block.language in COMPILERS:
            program = str(source.with_suffix(""))
            checks = ["-Wall", "-Werror", "-Wno-unused-variable"]
            runtime = [f"-I{ROOT}/include", f"{BUILD}/lib/libTenonRuntime.a", "-pthread", "-ldl"]
            self.terminal.start([*COMPILERS[block.language], *checks, str(source), *runtime, "-o", program])
            self.terminal.start([program])
        elif block.language == "mlir":
            self.terminal.start(["tenon-opt", str(source)])
        else:
            raise DocError(f"cannot run {block.language}; mark the block as a `file` or an `excerpt`")

    def rehearse(self, line: Line) -> None:
        """Checks what it can of commands that are not to be run."""
        for command in line.commands:
            _, words = self.terminal.split(command)
            if not words or words[0] in ("cd", "export"):
                continue
            if words[0] == "make":
                self.terminal.start(["make", "--dry-run", "-C", str(ROOT), *words[1:]])
            elif Path(words[0]).name == "tenon":
                self.check_options(words[1:])
            elif words[:2] == ["cmake", "--build"] and "--target" in words:
                self.terminal.start(
                    ["ninja", "-C", str(BUILD), "-t", "query", words[words.index("--target") + 1]]
                )
            elif not self.terminal.find(words[0]):
                raise DocError(f"there is no program {words[0]}")
            if command.operator == ">":
                break

    def check_options(self, words: list[str]) -> None:
        command = [word for word in words[:1] if word.islower() and not word.startswith("-")]
        usage = self.terminal.start(["tenon", *command, "--help"]).decode()
        if command and f"tenon {command[0]} [OPTIONS]" not in usage:
            raise DocError(f"tenon has no command {command[0]}")
        for option in re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(words)):
            if not re.search(rf"{option}(?![\w-])", usage):
                raise DocError(f"tenon {' '.join(command)} has no option {option}")

    def check_mention(self, command: str) -> None:
        """In prose, capitals stand for the reader's own words."""
        program, *words = command.split()
        if program == "tenon" and not words[0].isupper():
            self.check_options(words)
        elif program == "make" and not re.search("[A-Z]", words[0]):
            self.rehearse(parse_line(command))


def check_syntax(text: str) -> None:
    try:
        ast.parse(text)
    except SyntaxError as error:
        raise DocError(f"is not Python: {error}") from None


def check_excerpt(text: str, path: Path) -> None:
    if (
        not path.is_file()
        or not text.split()
        or " ".join(text.split()) not in " ".join(path.read_text().split())
    ):
        raise DocError(f"is not in {path}")
