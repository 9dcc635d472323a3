"""Runs the commands of a `sh` block without a shell.

It knows quotes, comments, continued lines, $NAME, *, NAME=value, export, cd, &&, | and >. Anything else that
a shell would treat specially is an error, so that a command means here what it does to a reader.
"""

import glob
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from page import DocError

HANG_SECONDS = 600
PIECE = r"""'[^']*'|"[^"`\\]*"|[^\s'"`\\|&;<>()]+"""
TOKEN = re.compile(rf"\s*(?:(?P<comment>#.*)|(?P<operator>&&|\|(?!\|)|>(?!>))|(?P<word>(?:{PIECE})+))")
SETTING = re.compile(r"[A-Za-z_]\w*=")


@dataclass
class Command:
    words: list[str] = field(default_factory=list)
    """As they are written, with their quotes."""
    operator: str = ""
    """The one after it."""


@dataclass
class Line:
    text: str
    commands: list[Command]
    status: int
    """What the last command must exit with: 0, unless the line ends in `# exits with N`."""


def parse_line(text: str) -> Line:
    line, position = Line(text, [Command()], 0), 0
    while position < len(text):
        token = TOKEN.match(text, position)
        if not token or re.match(r"\d>", text[position:].lstrip()):
            raise DocError(f"{text}\nuses shell syntax that the docs suite does not know: {text[position:]}")
        position = token.end()
        if token["word"]:
            line.commands[-1].words.append(token["word"])
        elif token["operator"]:
            line.commands[-1].operator = token["operator"]
            line.commands.append(Command())
        elif declared := re.search(r"exits with (\d+)", token["comment"]):
            line.status = int(declared[1])
    if not all(command.words for command in line.commands):
        raise DocError(f"{text}\nis not a whole command")
    return line


def lines_of(block: str) -> list[Line]:
    texts = (text.strip() for text in block.replace("\\\n", "").splitlines())
    return [parse_line(text) for text in texts if text and not text.startswith("#")]


class Terminal:
    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self.folder = folder
        self.environment = environment | {"PWD": str(folder)}

    def expand(self, word: str) -> list[str]:
        def variable(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            if name not in self.environment:
                raise DocError(f"${name} is not set")
            return self.environment[name]

        text, is_pattern = "", False
        for piece in re.findall(PIECE, word):
            bare = piece[1:-1] if piece[0] in "'\"" else piece
            text += bare if piece[0] == "'" else re.sub(r"\$(?:(\w+)|\{(\w+)\})", variable, bare)
            is_pattern |= bare == piece and "*" in piece
        # Unlike Path.glob, this takes absolute patterns.
        matches = glob.glob(text, root_dir=self.folder) if is_pattern else []  # noqa: PTH207
        return sorted(matches) or [text]

    def split(self, command: Command) -> tuple[dict[str, str], list[str]]:
        """The NAME=value settings at its start, and the words after them."""
        words = [expanded for word in command.words for expanded in self.expand(word)]
        settings = {}
        while words and SETTING.match(words[0]):
            name, _, value = words.pop(0).partition("=")
            settings[name] = value
        return settings, words

    def find(self, program: str) -> str | None:
        return shutil.which(
            self.folder / program if "/" in program else program, path=self.environment["PATH"]
        )

    def start(self, words: list[str], status: int = 0, given: bytes = b"", **settings: str) -> bytes:
        """Requires the exit status, and returns what the program printed."""
        program = self.find(words[0])
        if not program:
            raise DocError(f"there is no program {words[0]}")
        try:
            finished = subprocess.run(
                [program, *words[1:]],
                cwd=self.folder,
                env=self.environment | settings,
                input=given,
                capture_output=True,
                timeout=HANG_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise DocError(str(error)) from error
        if finished.returncode != status:
            output = (finished.stdout + finished.stderr).decode(errors="replace")
            raise DocError(f"{' '.join(words)}\nexited with {finished.returncode}, not {status}\n{output}")
        return finished.stdout

    def run(self, line: Line) -> None:
        last = [*(command for command in line.commands if command.operator == ">"), line.commands[-1]][0]
        output, operator = b"", ""
        for command in line.commands:
            settings, words = self.split(command)
            if operator == ">":
                (self.folder / words[0]).write_bytes(output)
            elif not words or words[0] == "export":
                self.environment |= settings | self.split(Command(command.words[1:]))[0]
            elif words[0] == "cd":
                self.enter(self.folder / words[1])
            else:
                status = line.status if command is last else 0
                output = self.start(words, status, output if operator == "|" else b"", **settings)
            operator = command.operator

    def enter(self, folder: Path) -> None:
        if not folder.is_dir():
            raise DocError(f"there is no folder {folder}")
        self.folder = folder
        self.environment["PWD"] = str(folder)
