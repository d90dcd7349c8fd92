"""Which character separates a text file's cells."""

import re
from pathlib import Path

import clevercsv

from pricefit.errors import InvalidError, quoted

_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}
_SEP_LINE = re.compile(r'"?sep=(.)"?\n')
_QUOTED_CELL = re.compile(r'(?<![^,;\t|\n ])"(?:[^"]++|"")*+"(?![^,;\t|\n ])')
_LONE_PRICE = re.compile(r"[$€£]?\d[\d.]*(,\d{1,3})*")


def find_delimiter(path: Path, given: str | None) -> str:
    """The delimiter of a UTF-8 file: the `given` one, or else a guess. A space stands for any run of spaces."""
    if given:
        delimiter = _NAMED_DELIMITERS.get(given, given)
        if len(delimiter.encode(errors="replace")) != 1 or delimiter in '"\r\n':
            raise InvalidError(f"delimiter must be one ASCII character, tab or space, not {quoted(given)}.")
        return delimiter
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(2**17).replace("\0", "")
    if declared := _SEP_LINE.match(start):
        return declared[1]
    start = _QUOTED_CELL.sub('"x"', start)  # prose in quotes is full of marks that delimit nothing
    lines = [line for line in start.split("\n") if line.strip()][:60] or [""]
    candidates = _possible_delimiters(lines)
    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=candidates)
    return dialect.delimiter if dialect and dialect.delimiter in candidates else candidates[0]


def _possible_delimiters(lines: list[str]) -> list[str]:
    """The characters to offer the sniffer. Prices are full of commas and spaces, so those need more evidence."""
    if on_every_line := [mark for mark in "\t;" if all(mark in line for line in lines)]:
        return on_every_line
    comma = "," in lines[0] or not all(map(_LONE_PRICE.fullmatch, lines[1:]))
    space = " " in lines[0].strip() and " " in lines[len(lines) // 2].strip()
    return [*"," * comma, *"\t;|", *" " * space]
