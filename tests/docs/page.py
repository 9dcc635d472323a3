"""Reads the code of a Markdown page. docs/extending.md describes the markers."""

import re
from dataclasses import dataclass

BLOCK = re.compile(
    r"^(?:[ ]*<!-- test: (?P<marker>[^\n]*) -->\n)?"
    r"(?P<indent>[ ]*)(?P<fence>`{3,})(?P<language>[^`\n]*)\n(?P<text>.*?)^(?P=indent)(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)
DIRECTIVES = {"given", "needs", "dry-run", "file", "excerpt"}


class DocError(Exception):
    pass


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    text: str
    directives: dict[str, str]


def directives_in(marker: str | None) -> dict[str, str]:
    directives = {}
    for part in marker.split(";") if marker else []:
        name, _, argument = part.strip().partition(" ")
        if name not in DIRECTIVES:
            raise DocError(f"'{name}' is not one of {', '.join(sorted(DIRECTIVES))}")
        if not argument:
            raise DocError(f"'{name}' needs {'a reason' if name == 'dry-run' else 'a name'} after it")
        directives[name] = argument
    return directives


def blocks_of(page: str) -> list[Block]:
    if stray := re.search(r"^ *(<!-- test:|```|~~~).*", BLOCK.sub("", page), re.MULTILINE):
        raise DocError(f"'{stray[0]}' belongs to no complete block")
    return [
        Block(
            page.count("\n", 0, match.start("fence")) + 1,
            match["language"].strip(),
            re.sub(f"(?m)^{match['indent']}", "", match["text"]),
            directives_in(match["marker"]),
        )
        for match in BLOCK.finditer(page)
    ]


def inline_commands(page: str) -> list[str]:
    """The spans of code in the prose and the tables that start `make` or `tenon`."""
    spans = (" ".join(span.split()) for span in re.findall(r"`([^`]+)`", BLOCK.sub("", page)))
    return sorted({span for span in spans if span.startswith(("make ", "tenon "))})
