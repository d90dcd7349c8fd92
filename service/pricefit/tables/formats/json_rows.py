"""JSON: a list of rows, one row a line, or a table inside one object, as services and pandas write it."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, TextIO

from pricefit.errors import quoted
from pricefit.tables.formats.delimited import save_rows
from pricefit.tables.formats.encodings import as_utf8
from pricefit.tables.formats.grid import Grid, SourceFile, unreadable

_DECODE = json.JSONDecoder(strict=False).raw_decode
_BETWEEN_ROWS = re.compile(r"(?:[\s,\]]|\[(?=\s*[\[\]{])|//.*\n|```\w*)*")
_SCHEMA = re.compile(r"(^|\.)(columns|fields|schema)$").search
_READ_SIZE = 2**20
_SHAPE = 'Send a list of row objects, such as [{"sqft": 1650, "price": 310000}].'


def open_json(source: SourceFile) -> Grid:
    path, notes = as_utf8(source)
    names: dict[str, None] = {}

    def rows(file: TextIO) -> Iterator[list[object]]:
        first_type = None
        for number, record in enumerate(_unwrapped(_values(file)), 1):
            first_type = first_type or type(record)
            if not isinstance(record, dict | list) or type(record) is not first_type:
                raise unreadable(f"Row {number} of the JSON is {quoted(record)}. {_SHAPE}", row=number)
            if isinstance(record, list):
                yield record
                continue
            cells = _flat(record)
            if not cells.keys() <= names.keys():
                names.update(dict.fromkeys(cells))
                source.check_width(len(names))
            yield list(map(cells.get, names))

    with path.open(encoding="utf-8-sig") as file:
        text = save_rows(rows(file), source.scratch / "rows")
    if not any(head := text.head()) and not names:
        raise unreadable(f"The JSON has no rows. {_SHAPE}")
    # Rows that are lists have their header, if any, among them.
    header = [name.encode(errors="replace").decode() for name in names] or None
    return Grid(head, text.frames, names=header, typed=True, notes=notes)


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


def _unwrapped(values: Iterator[Any]) -> Iterable[Any]:
    """The rows, also if one object holds them all."""
    first = list(islice(values, 2))
    if len(first) != 1 or not isinstance(document := first[0], dict):
        return chain(first, values)
    lists = {path: each for path, each in _flat(document).items() if isinstance(each, list) and each}
    tables = {path: each for path, each in lists.items() if isinstance(each[0], dict | list)}
    if rows := max((each for path, each in tables.items() if not _SCHEMA(path)), key=len, default=None):
        columns = next((each for path, each in lists.items() if _SCHEMA(path)), None)
        if isinstance(rows[0], dict) or not columns:
            return rows
        names = [each.get("name") or each.get("id") if isinstance(each, dict) else each for each in columns]
        labels = document.get("index")
        return _with_labels(labels if isinstance(labels, list) else [], [_named(names, row) for row in rows])
    if tables:
        raise unreadable(f"The JSON describes columns but has no rows. {_SHAPE}")
    if document and all(isinstance(each, list) for each in document.values()):
        if len(set(map(len, document.values()))) > 1:
            raise unreadable(f"The JSON's columns differ in length. {_SHAPE}")
        return (_named([*document], row) for row in zip(*document.values(), strict=True))
    if document and all(isinstance(each, dict) for each in document.values()):
        return _keyed_rows(document)
    return first


def _named(names: list[Any], row: Any) -> dict[str, Any]:
    fits = isinstance(row, list | tuple) and len(row) == len(names)
    if len(set(map(str, names))) < len(names) or not fits:
        raise unreadable(f"The JSON's row {quoted(row)} does not have one cell for each distinct name. {_SHAPE}")
    return dict(zip(map(str, names), row, strict=True))


def _keyed_rows(document: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """The rows of {column: {label: cell}} or of {label: {column: cell}}.

    Keys that are numbers are taken for row labels. Failing that, a row's cells differ in type and a column's do not.
    """
    inner = list(dict.fromkeys(key for each in document.values() for key in each))
    is_numbered = [all(key[:1].isdecimal() for key in keys) for keys in (document, inner)]
    if is_numbered[0] != is_numbered[1]:
        by_row = is_numbered[0]
    else:
        is_mixed = any(len({type(cell) for cell in each.values()} - {type(None)}) > 1 for each in document.values())
        by_row = is_mixed or len(document) > len(inner)
    if by_row:
        return _with_labels([*document], [*document.values()])
    return _with_labels(inner, [{name: cells.get(label) for name, cells in document.items()} for label in inner])


def _with_labels(labels: list[Any], rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """pandas' index becomes the column `index`, unless it only counts the rows."""
    if len(labels) != len(rows) or all(str(label) == str(at) for at, label in enumerate(labels)):
        return rows
    return [{"index": label} | row for label, row in zip(labels, rows, strict=True)]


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
