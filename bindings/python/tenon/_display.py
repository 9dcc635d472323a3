"""Lays out a title, facts and tables, as plain text and as HTML for a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

_MOST_ROWS = 20
_LEFT = ' style="text-align: left"'


def _text(value: object) -> str:
    """Names come from the model, so their control characters are spelled out."""
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


@dataclass(frozen=True)
class Table:
    #: Empty for a list of facts, each a label and a value.
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def _cells(self) -> list[list[str]]:
        return [[_text(value) for value in row] for row in self.rows[:_MOST_ROWS]]

    def _rest(self) -> str:
        return f"and {len(self.rows) - _MOST_ROWS} more" if len(self.rows) > _MOST_ROWS else ""

    def lines(self) -> list[str]:
        rows = [list(self.header), *self._cells()] if self.header else self._cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return [f"  {line}" for line in (*lines, self._rest()) if line]

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}{_LEFT}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        head = f"<thead>{row('th', self.header)}</thead>" if self.header else ""
        body = "".join(row("td", cells) for cells in self._cells())
        return f"<table>{head}<tbody>{body}</tbody></table>" + (
            f"<p>{self._rest()}</p>" if self._rest() else ""
        )


@dataclass(frozen=True)
class Page:
    title: str
    facts: Sequence[tuple[str, object]] = ()
    tables: Sequence[Table] = field(default_factory=list)

    def _shown(self) -> list[Table]:
        facts = Table((), [fact for fact in self.facts if fact[1] not in (None, "")])
        return [table for table in (facts, *self.tables) if table.rows]

    def text(self) -> str:
        blocks = "\n\n".join("\n".join(table.lines()) for table in self._shown())
        return f"{_text(self.title)}\n{blocks}".rstrip()

    def html(self) -> str:
        tables = "".join(table.html() for table in self._shown())
        return f"<div><p><strong>{escape(_text(self.title))}</strong></p>{tables}</div>"
