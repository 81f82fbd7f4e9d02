"""Writes measured tables into the performance page, and leaves its prose alone."""

import re
from pathlib import Path

from benchmarks.timing import markdown_lines

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
CHART = PAGE.with_suffix(".svg")


def replace_table(heading, header, rows, path=PAGE):
    """Replaces the first table under `heading`."""
    page = path.read_text("utf-8")
    table = re.compile(r"(?:^\|.*\n)+", re.MULTILINE).search(page, page.index(f"## {heading}\n"))
    lines = "".join(line + "\n" for line in markdown_lines(header, rows))
    path.write_text(page[: table.start()] + lines + page[table.end() :], "utf-8")
