"""Columns of plain numbers, which Polars parses in the one pass over the file and which need no type inference."""

import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from pricefit.tables.formats.grid import PlainType, series_to_text
from pricefit.tables.layout.header import VALUES, TableLayout
from pricefit.tables.parse.cells import NO_LEVEL
from pricefit.tables.parse.numerals import Mark
from pricefit.tables.tolerance import are_few

LEADING_ZERO = r"^0\d"

_PLAIN = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})([.,][0-9]+)?([eE][-+]?[0-9]{1,3})?").fullmatch
_SHOWS_A_FRACTION = re.compile(r"(?![-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$).*[.,eE]").match


def missing_word(layout: TableLayout) -> str:
    """What the first rows most often have for a missing number or date, such as NA; "" if they leave it blank."""
    cells = (cell for row in layout.head for cell, kind in zip(row, layout.kinds, strict=True) if kind in VALUES)
    words = Counter(cell for cell in cells if cell and cell.casefold() in NO_LEVEL)
    return max(words, key=words.__getitem__, default="")


def plain_type(head: Sequence[str], given: Mark | None, usual: Mark, missing: str) -> PlainType | None:
    """How Polars should parse a column, judging by its first cells. None if their meaning is in any doubt.

    `given` is the user's decimal mark, and `usual` the format's. Whole numbers stay Int64, so that a later "1.234"
    comes back as text and is not taken for a fraction.
    """
    cells = [cell for cell in head if cell and not (missing and cell.casefold() in NO_LEVEL)]
    if not cells or not all(map(_PLAIN, cells)):
        return None
    marks = {*"".join(cells)} & {".", ","}
    shown = sum(map(bool, map(_SHOWS_A_FRACTION, cells)))
    if not marks and not shown:
        return PlainType(None, missing, may_be_code=len(set(map(len, cells))) == 1 and len(cells[0]) >= 3)
    decimal: Mark = "," if "," in marks else "."
    # One "12,50" among many like "45,000" may be a typo.
    is_typo = are_few(shown, sum("," in cell for cell in cells)) and (shown < 3 or usual == ".")
    is_shown = shown > 0 and not is_typo
    return PlainType(decimal, missing) if is_shown and len(marks) < 2 and given in (None, decimal) else None


def to_numbers(cells: pl.Series, plain: PlainType) -> pl.Series:
    """A batch of text as numbers, or still as text if any cell is not plain."""
    if cells.str.starts_with(" ").any():
        cells = cells.str.strip_chars_start(" ")
    if plain.may_be_code and cells.str.starts_with("0").any() and cells.str.contains(LEADING_ZERO).any():
        return cells
    if plain.decimal == "," and cells.str.contains(".", literal=True).any():  # it may separate thousands
        return cells
    text = cells.str.replace(",", ".", literal=True) if plain.decimal == "," else cells
    numbers = text.cast(plain.dtype, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    unread = cells.filter(numbers.is_null()).drop_nulls().unique()
    return numbers if unread.str.to_lowercase().is_in(NO_LEVEL).all() else cells


def to_cells(numbers: pl.Series, plain: PlainType | None) -> pl.Series:
    """Parsed numbers as text again, with the column's decimal mark."""
    text = series_to_text(numbers)
    return text.str.replace(".", ",", literal=True) if plain and plain.decimal == "," else text
