"""Tables of scores, for the terminal and for a report."""

from collections.abc import Mapping
from typing import Any

Table = tuple[str, list[list[str]], list[str]]
"""Title, rows and headings, as `print_table` and `Page.table` take them."""


def table(title: str, rows: list[dict[str, Any]], columns: Mapping[str, tuple[str, str]]) -> Table:
    """`columns` maps each heading to a row's key and its format."""
    cells = [["" if row.get(key) is None else format(row[key], form) for key, form in columns.values()] for row in rows]
    return title, cells, list(columns)
