"""Spreadsheets: xlsx, xlsb, ods and xls."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from zipfile import ZipFile

import xlrd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from pricefit.errors import InvalidError, did_you_mean, quoted
from pricefit.schemas.common import Note
from pricefit.tables.formats.delimited import save_rows
from pricefit.tables.formats.grid import Grid, SourceFile, unreadable
from pricefit.tables.formats.sheet_state import SheetState, ods_state, xlsx_state
from pricefit.tables.notes import file_note
from pricefit.tables.parse.cells import name_key
from pricefit.tables.tolerance import Occurrences


@dataclass(frozen=True)
class Sheet:
    rows: Callable[[], Iterator[list[object]]]
    """From the sheet's first row."""
    first_column: int
    """The sheet's column that each row starts in."""
    state: Callable[[], SheetState]


def open_workbook(source: SourceFile) -> Grid:
    with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book, ZipFile(source.path) as archive:
        sheets = {
            sheet.name: partial(_calamine_sheet, book, archive, sheet.name)
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
            and (source.options.sheet or sheet.visible == SheetVisibleEnum.Visible)
        }
        return _open_sheet(sheets, source)


def open_xls(source: SourceFile) -> Grid:
    with xlrd.open_workbook(source.path, logfile=io.StringIO(), formatting_info=True) as book:
        sheets = {
            sheet.name: partial(_xls_sheet, sheet, book.datemode)
            for sheet in book.sheets()
            if source.options.sheet or not sheet.visibility
        }
        return _open_sheet(sheets, source)


def _calamine_sheet(book: CalamineWorkbook, archive: ZipFile, name: str) -> Sheet:
    is_ods, is_xlsx = (part in archive.namelist() for part in ("content.xml", "xl/workbook.xml"))
    sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)

    def state() -> SheetState:
        if is_ods:
            return ods_state(archive, name)
        merged = [(left, top, bottom) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
        return xlsx_state(archive, book.sheet_names.index(name), merged) if is_xlsx else SheetState(merged)

    if sheet.start is None:  # it has no cells
        return Sheet(lambda: iter(()), 0, state)
    return Sheet(lambda: map(list, sheet.iter_rows()), sheet.start[1], state)


def _xls_sheet(sheet: xlrd.sheet.Sheet, datemode: int) -> Sheet:
    merged = [(left, top, end - 1) for top, end, left, _ in sheet.merged_cells]
    state = SheetState(merged, sorted(row for row, info in sheet.rowinfo_map.items() if info.hidden))
    return Sheet(lambda: ([_xls_value(cell, datemode) for cell in row] for row in sheet.get_rows()), 0, lambda: state)


def _xls_value(cell: xlrd.sheet.Cell, datemode: int) -> object:
    match cell.ctype:
        case xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, datemode)
        case xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        case xlrd.XL_CELL_ERROR:
            return None
    return cell.value


def _open_sheet(loaders: Mapping[str, Callable[[], Sheet]], source: SourceFile) -> Grid:
    """The sheet that was asked for, or else the fullest: covers, legends and summaries are smaller."""
    wanted = source.options.sheet
    sheets = {name: load() for name, load in loaders.items() if not wanted or name_key(name) == name_key(wanted)}
    if wanted and not sheets:
        message = f"The workbook has no sheet {quoted(wanted)}. {did_you_mean(wanted, loaders)}"
        raise InvalidError(message, "unknown_sheet")
    names = [name for name, sheet in sheets.items() if any(map(_filled_cells, sheet.rows()))]
    if not names:
        raise unreadable("The sheet is empty." if wanted else "The workbook is empty.")
    if len(names) > 1:  # counting reads every row
        names.sort(key=lambda name: -sum(map(_filled_cells, sheets[name].rows())))
    chosen, *others = names
    sheet = _SheetReader(sheets[chosen])
    text = save_rows(sheet.rows(), source.scratch / "sheet")
    notes = sheet.notes()
    if others:
        finding = f"Read the sheet {quoted(chosen)}, not {', '.join(map(quoted, others))}"
        notes.insert(0, file_note("sheet", finding, sheet=None))
    return Grid(text.head(), text.frames, typed=True, notes=notes, uncalculated=dict(sheet.uncalculated))


def _filled_cells(row: Sequence[object]) -> int:
    return len(row) - row.count("")


class _SheetReader:
    """Gives a sheet's rows as its user sees them, and keeps track of what that changed."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._state = sheet, sheet.state()
        self._filled, self._hidden = Occurrences(), Occurrences()
        self.uncalculated: defaultdict[int, Occurrences] = defaultdict(Occurrences)

    def rows(self) -> Iterator[list[object]]:
        """The rows, with a merged cell repeated downwards. It is not repeated across, where it is a heading."""
        merged, formulas, hidden = defaultdict(list), defaultdict(list), set(self._state.hidden_rows)
        for column, top, bottom in self._state.merged:
            merged[top].append((column - self._sheet.first_column, bottom))
        for at, column in self._state.uncalculated:
            formulas[at].append(column - self._sheet.first_column)
        spanning: dict[int, tuple[int, object]] = {}  # by column, the last row and the value
        for at, row in enumerate(self._sheet.rows()):
            for column in formulas.get(at, ()):
                self.uncalculated[column].add(at + 1, "")
                if 0 <= column < len(row):
                    row[column] = ""
            if spanning := {column: span for column, span in spanning.items() if span[0] >= at}:
                self._fill(row, at, spanning)
            for column, bottom in merged.get(at, ()):
                if 0 <= column < len(row):
                    spanning[column] = bottom, row[column]
            if at in hidden and _filled_cells(row):
                self._hidden.add(at + 1, "")
            yield row

    def notes(self) -> list[Note]:
        findings = {
            "merged_cells": (self._filled, "Repeated the value of a merged cell in: {}"),
            "hidden_rows": (
                self._hidden,
                "Read rows that are hidden or filtered out: {}. Delete any that are unwanted",
            ),
        }
        return [file_note(code, text.format(rows)) for code, (rows, text) in findings.items() if rows.count]

    def _fill(self, row: list[object], at: int, spanning: dict[int, tuple[int, object]]) -> None:
        """Repeats merged cells in this row, unless it is otherwise empty: then the merge only makes one sale taller."""
        if _filled_cells(row):
            self._filled.add(at + 1, "")
            for column, (_, value) in spanning.items():
                row[column] = value
