"""Every command and program in the README and the docs works."""

import pytest
from harness import ROOT
from reader import Reader

PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize("page", PAGES)
def test_page(page, tmp_path):
    reader = Reader(tmp_path)
    reader.read((ROOT / page).read_text(encoding="utf-8"))
    if reader.missing_programs:
        pytest.skip(f"{page} works, except for what needs {', '.join(reader.missing_programs)}")
