"""Each relative link of the README and the docs leads to a file, and to a heading if it names one."""

import re
from collections import Counter

import pytest
from harness import ROOT
from page import BLOCK

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them: a repeated heading gets a number."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{index}" if index else name for name, count in counts.items() for index in range(count)}


def links_of(page):
    """The file and the anchor of each."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        f"{path.name}#{anchor}"
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert not broken_links(page)


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `tn` dialect\n[a](#the-tn-dialect) [`b`](page.md#gone) [c](gone.md) `[d](code)`\n")
    assert broken_links(page) == ["page.md#gone", "gone.md#"]


def test_the_readme_links_to_every_page():
    assert not set(PAGES[1:]) - {path for path, _ in links_of(PAGES[0])}
