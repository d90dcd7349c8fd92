"""What a sheet's values do not show: merged cells, hidden rows, and formulas that were never calculated.

Calamine reads none of the last two, so they are taken from the workbook's XML. Rows and columns count from 0.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row (?=[^>]*\bhidden="(?:1|true)")[^>]*?\br="(\d+)"')
_FORMULA = re.compile(
    rb'<(?:\w+:)?c (?=[^>/]*>\s*<(?:\w+:)?f\b)[^>]*?\br="([A-Z]+)(\d+)"([^>]*)>'
    rb"\s*<[^>]*?(?:/>|>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
"""Its groups are the cell's column and row, its other attributes, and its result."""
_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("table", "office"))


@dataclass(frozen=True)
class SheetState:
    merged: list[tuple[int, int, int]] = field(default_factory=list)
    """Each merged range's first column, first row and last row."""
    hidden_rows: list[int] = field(default_factory=list)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)
    """Rows and columns."""


def xlsx_state(archive: ZipFile, position: int, merged: list[tuple[int, int, int]]) -> SheetState:
    """Reads the sheet at this position in the workbook.

    A program that writes formulas stores no result for them, or else 0 and a request to calculate on opening.
    """
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    sheet = book.findall("{*}sheets/{*}sheet")[position]
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    xml = archive.read(next(name for name in archive.namelist() if name.lower().endswith(target.lstrip("./").lower())))
    is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    results: defaultdict[bytes, dict[int, bytes]] = defaultdict(dict)
    for letters, row, attributes, result in _FORMULA.findall(xml) if re.search(rb"[<:]f[ >]", xml) else ():
        results[letters][int(row) - 1] = result or (b"empty text" if b't="str"' in attributes else b"")
    uncalculated = []
    for letters, cells in results.items():
        column = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
        are_placeholders = is_stale and set(cells.values()) == {b"0"}
        uncalculated += [(row, column) for row, result in cells.items() if are_placeholders or not result]
    hidden = [int(row) - 1 for row in _HIDDEN_ROW.findall(xml)] if b"hidden=" in xml else []
    return SheetState(merged, hidden, uncalculated)


def ods_state(archive: ZipFile, name: str) -> SheetState:
    state, row, is_chosen = SheetState(), 0, False
    with archive.open("content.xml") as content:
        if not re.search(rb"rows-spanned|table:visibility|table:formula", content.read()):
            return state
        content.seek(0)
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                is_chosen = element.get(f"{_TABLE}name") == name
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                if is_chosen:
                    row += _add_ods_row(state, element, row)
                element.clear()
    return state


def _add_ods_row(state: SheetState, cells: ElementTree.Element, row: int) -> int:
    """Returns the number of rows that the element stands for."""
    repeats, column = int(cells.get(f"{_TABLE}number-rows-repeated", 1)), 0
    if cells.get(f"{_TABLE}visibility", "visible") != "visible" and any(map(len, cells)):
        state.hidden_rows.extend(range(row, row + repeats))
    for cell in cells:
        if span := cell.get(f"{_TABLE}number-rows-spanned"):
            state.merged.append((column, row, row + int(span) - 1))
        if cell.get(f"{_TABLE}formula") and not len(cell) and not cell.get(f"{_OFFICE}value"):
            state.uncalculated.append((row, column))
        column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
    return repeats
