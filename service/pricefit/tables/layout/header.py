"""Where the table starts in a grid, and what its columns are called."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Literal

from pricefit.errors import InvalidError, quoted
from pricefit.schemas import remedies
from pricefit.schemas.common import Note
from pricefit.tables.formats.grid import HEAD_ROWS, Grid, Row, SourceFile
from pricefit.tables.notes import file_note
from pricefit.tables.parse.cells import NO_VALUE, name_key, normalize, tidy
from pricefit.tables.parse.dates import parse_both_ways
from pricefit.tables.parse.numerals import parse_numeral

Kind = Literal["blank", "number", "measure", "date", "words"]
"""A measure is a number with a unit. It is a kind of its own so that "2 bed" above bare numbers can be a name."""

VALUES: frozenset[Kind] = frozenset({"number", "measure", "date"})

_UNIT = re.compile(r"\(.*\)|\[.*\]|\W{1,3}|(in )?(usd|eur|gbp|sq\.? ?(ft|m)|(m|ft)2|k?m|kg|ft|years?)", re.I)
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class TableLayout:
    names: list[str]
    """Distinct, one for each column."""
    header: Row
    """The names as the file has them, which may be empty or repeated."""
    skip: int
    """The number of rows above the first row of data."""
    head: list[Row]
    """The first rows of data, at full width."""
    kinds: list[Kind]
    """What most cells of each column are."""
    notes: list[Note]


def kind_of(cell: str) -> Kind:
    if cell.isascii() and cell.removeprefix("-").replace(".", "", 1).isdecimal():
        return "number"
    text = normalize(cell)
    if text.casefold() in NO_VALUE:
        return "blank"
    if (numeral := parse_numeral(text)) and numeral.marks and not numeral.unit:
        return "number"
    if parse_both_ways(text) != (None, None):
        return "date"
    return "measure" if numeral and numeral.marks else "words"


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell.strip()]


def find_layout(grid: Grid, source: SourceFile) -> TableLayout:
    rows = [row for row in grid.head if filled(row)]
    if not rows:
        raise no_rows()
    width = len(grid.names) if grid.names else Counter(map(len, reversed(rows))).most_common(1)[0][0]
    source.check_width(width)
    notes: list[Note] = []
    if grid.names:
        header, skip = grid.names, 0
    else:
        header, skip = _split_top(grid.head, source.options.header_row, notes)
        header = _with_row_names(header, [row for row in grid.head[skip:] if len(row) == width], notes)
    width = max(width, len(header))
    source.check_width(width)
    header = _padded([tidy(name) for name in header], width)
    head = [_padded(row, width) for row in grid.head[skip:] if filled(row)]
    return TableLayout(_distinct_names(header, notes), header, skip, head, _body_kinds(head, width), notes)


def no_rows() -> InvalidError:
    advice = remedies.reread("The file has no rows of data.", "If its only row is not a header", header_row=0)
    return advice.invalid("unreadable_file")


def _padded(row: Row, width: int) -> Row:
    return row[:width] + [""] * (width - len(row))


def _body_kinds(rows: list[Row], width: int) -> list[Kind]:
    usual = _usual_length(rows)
    return _column_kinds([row for row in rows if 2 * len(filled(row)) > usual][:30] or [[""] * width])


def _usual_length(rows: list[Row]) -> int:
    """How many cells a row of data fills: the upper quartile, since titles and remarks fill fewer."""
    lengths = sorted(filter(None, (len(filled(row)) for row in rows)))
    return lengths[-1 - len(lengths) // 4] if lengths else 0


def _column_kinds(rows: list[Row]) -> list[Kind]:
    columns = zip_longest(*rows, fillvalue="")
    counts = (Counter(kind for kind in map(kind_of, cells) if kind != "blank") for cells in columns)
    return [max(count, key=lambda kind: (count[kind], kind != "words"), default="blank") for count in counts]


def _split_top(head: list[Row], header_row: int | None, notes: list[Note]) -> tuple[Row, int]:
    """The header, which is empty if there is none, and the number of rows above the data."""
    if header_row is not None:
        if header_row > len(head):
            raise InvalidError(f"header_row must be within the file's first {min(len(head), HEAD_ROWS)} rows.")
        return head[header_row - 1] if header_row else [], header_row
    finder = _HeaderFinder(head)
    at = finder.header()
    header, skip = ([], finder.first_data) if at is None else (head[at], at + 1)
    if at is None:
        finding = "No row looks like a header, so the columns are column_1, column_2 and so on"
        notes.append(file_note("no_header", finding, header_row=None))
    elif skip < len(head) and _is_units(head[skip]):
        skip += 1
    if skipped := [index for index in range(skip) if index != at and filled(head[index])]:
        shown = ", ".join(f"row {index + 1} {quoted(filled(head[index])[0])}" for index in skipped[:5])
        finding = f"The data starts at row {skip + 1}. Set aside above it: {shown}"
        notes.append(file_note("rows_above", finding, header_row=None))
    return header, skip


def _is_units(row: Row) -> bool:
    """Whether the row is like `m², -, $`."""
    cells = [normalize(cell) for cell in filled(row)]
    return all(map(_UNIT.fullmatch, cells)) and any(kind_of(cell) != "blank" for cell in cells)


class _HeaderFinder:
    """Finds the header and the first row of data, by comparing a grid's first rows with those further down."""

    def __init__(self, head: list[Row]) -> None:
        self._head = head
        self._usual = _usual_length(head)
        self._wide = [at for at, row in enumerate(head) if 2 * len(filled(row)) > self._usual]
        self._kinds = _column_kinds([head[at] for at in self._wide[1:41] or self._wide])
        self.first_data = self._first_data()

    def header(self) -> int | None:
        """The row above the data with the most names. Titles and banners have fewer, or come earlier."""
        if self.first_data == len(self._head):  # with no numbers to go by, the first full row
            return max(self._wide, key=lambda at: len(set(filled(self._head[at]))))
        above = [at for at in range(self.first_data) if at <= self._wide[0] or not _is_units(self._head[at])]
        best = max(reversed(above), key=self._count_names, default=None)
        return best if best is not None and 2 * self._count_names(best) >= self._usual else None

    def _count_names(self, at: int) -> int:
        """How many distinct cells of this row could be names, being unlike the cells below them."""
        row, below = self._head[at], self._head[self.first_data : self.first_data + 30]
        levels = {(index, cell) for other in below if other != row for index, cell in enumerate(other)}
        names = {cell for index, cell in enumerate(row) if (index, cell) not in levels and cell.strip()}
        return len(names) - (0 if _counts_up(row) else self._agreement(row)[0])

    def _first_data(self) -> int:
        """The index of the first row that fits the columns. A line such as "Exported: 2024-01-05" does not count."""
        for at, following in zip_longest(self._wide, self._wide[1:]):
            if self._is_data(at) and (following is None or not self._is_heading(following)):
                return at
        return len(self._head)

    def _is_data(self, at: int) -> bool:
        row = self._head[at]
        if filled(row)[0].rstrip().endswith(":") or (at == self._wide[0] and _counts_up(row)):
            return False
        fits, misfits = self._agreement(row)
        return fits > misfits or (fits == misfits > 0 and not any(map(_YEAR.fullmatch, row)))

    def _is_heading(self, at: int) -> bool:
        """Whether a row of words starts a block, as a header does below the details of an export."""
        return not filled(self._head[at - 1]) and not self._agreement(self._head[at])[0]

    def _agreement(self, row: Row) -> tuple[int, int]:
        """In the columns of numbers or dates: how many of the row's cells are of that kind, and how many are not."""
        pairs = zip(row, self._kinds, strict=False)
        found = [(kind_of(cell), usual) for cell, usual in pairs if usual in VALUES]
        fits = sum(kind == usual for kind, usual in found)
        return fits, sum(kind != "blank" for kind, _ in found) - fits


def _counts_up(row: Row) -> bool:
    """Whether the row's numbers are names: successive years, or the 0, 1, 2 that pandas writes."""
    numbers = [int(cell) for cell in map(str.strip, row) if cell.isdecimal() and len(cell) < 9]
    if len(numbers) < 2 or any(abs(after - before) != 1 for before, after in pairwise(numbers)):
        return False
    if _YEAR.fullmatch(str(numbers[0])):
        return len(numbers) == sum(kind_of(cell) == "number" for cell in row)
    return numbers[0] == 0 and len(numbers) == len(filled(row)) > 2


def _with_row_names(header: Row, rows: list[Row], notes: list[Note]) -> Row:
    """Adds an empty first name if the header is one short and the first column holds row names, as R writes them."""
    if not header or not rows or len(header) != len(rows[0]) - 1 or not any(row[-1].strip() for row in rows):
        return header
    first = [row[0].strip() for row in rows]
    labels = [int(cell) for cell in first if cell.isdecimal() and len(cell) < 19]
    counted = len(labels) == len(first) and min(labels) <= 100
    row_names = len(set(first)) == len(first) and (counted or kind_of(first[0]) == "words")
    side = "first" if row_names else "last"
    message = f"The header is one name short, and the {side} column was taken to be the unnamed one."
    notes.append(Note(code="short_header", message=message))
    return ["", *header] if row_names else header


def _distinct_names(header: Row, notes: list[Note]) -> list[str]:
    written, used, names = set(map(name_key, header)), set[str](), []
    for position, given in enumerate(header, 1):
        stem = name = given or f"column_{position}"
        copy = 1
        while name_key(name) in used or (name != given and name_key(name) in written):
            copy += 1
            name = f"{stem}_{copy}"
        if given and name != given:
            message = f"Column {position} repeats the name {quoted(given)}, so it is called {quoted(name)}."
            notes.append(Note(code="renamed", message=message, column=name))
        used.add(name_key(name))
        names.append(name)
    return names
