"""JSON: a list of row objects, or one object a line."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TextIO

from pricefit.errors import quoted
from pricefit.tables.formats.delimited import save_rows
from pricefit.tables.formats.encodings import as_utf8
from pricefit.tables.formats.grid import Grid, SourceFile, unreadable

_DECODE = json.JSONDecoder(strict=False).raw_decode
_BETWEEN_ROWS = re.compile(r"(?:[\s,\[\]]|//.*\n|```\w*)*")
_READ_SIZE = 2**20
_SHAPE = 'Send a list of row objects, such as [{"sqft": 1650, "price": 310000}].'


def open_json(source: SourceFile) -> Grid:
    path, notes = as_utf8(source)
    names: dict[str, None] = {}

    def rows(file: TextIO) -> Iterator[Iterator[object]]:
        for number, record in enumerate(_unwrapped(_values(file)), 1):
            if not isinstance(record, dict):
                raise unreadable(f"Row {number} of the JSON is {quoted(record)}. {_SHAPE}", row=number)
            cells = _flat(record)
            if not cells.keys() <= names.keys():
                names.update(dict.fromkeys(cells))
                source.check_width(len(names))
            yield map(cells.get, names)

    with path.open(encoding="utf-8-sig") as file:
        text = save_rows(rows(file), source.scratch / "rows")
    if not names:
        raise unreadable(f"The JSON has no rows. {_SHAPE}")
    return Grid(
        text.head(),
        text.frames,
        names=[name.encode(errors="replace").decode() for name in names],
        typed=True,
        notes=notes,
    )


def _values(file: TextIO) -> Iterator[Any]:
    """The items of a JSON list, or the lines of JSON Lines, with only a few in memory at a time."""
    text, at, count, depth = "", 0, 0, 0
    while True:
        if between := _BETWEEN_ROWS.match(text, at):
            at, depth = between.end(), depth + between[0].count("[") - between[0].count("]")
        try:
            value, at = _DECODE(text, at)
        except json.JSONDecodeError as error:
            # A value that is merely unfinished fails at the end of the text, or at its last string's start.
            unfinished = len(text) - error.pos < 16 or error.msg.startswith("Unterminated")
            if unfinished and (more := file.read(max(_READ_SIZE, len(text) - at))):
                text, at = text[at:] + more, 0
                continue
            if at == len(text) and not depth:
                return
            place = quoted(text[max(0, error.pos - 30) : error.pos + 30])
            fault = f"is cut short or malformed near {place} ({error.msg})"
            raise unreadable(f"Row {count + 1} of the JSON {fault}. {_SHAPE}", row=count + 1) from error
        count += 1
        yield value


def _unwrapped(values: Iterator[Any]) -> Iterator[Any]:
    """Many services wrap their rows in one object: {"count": 2, "data": [{…}, {…}]}."""
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(first[0], dict):
        lists = [each for each in _flat(first[0]).values() if isinstance(each, list) and each]
        if tables := [each for each in lists if isinstance(each[0], dict)]:
            longest: list[Any] = max(tables, key=len)
            return iter(longest)
        if first[0] and all(isinstance(each, dict | list) for each in first[0].values()):
            raise unreadable(f"The JSON holds columns, not rows. {_SHAPE}")
    return chain(first, values)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """{"lot": {"size": 1}} has a column "lot.size"."""
    if dict not in map(type, record.values()):
        return record
    cells = {}
    for name, value in record.items():
        if isinstance(value, dict):
            cells.update({f"{name}.{inner}": cell for inner, cell in _flat(value).items()})
        else:
            cells[name] = value
    return cells
