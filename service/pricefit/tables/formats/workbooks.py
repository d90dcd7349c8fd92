"""Spreadsheets: xlsx, xlsb, ods and xls."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import xlrd
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from pricefit.errors import InvalidError, did_you_mean, quoted
from pricefit.schemas.common import Note
from pricefit.tables.formats.delimited import save_rows
from pricefit.tables.formats.grid import Grid, SourceFile, unreadable
from pricefit.tables.parse.cells import name_key

Sheet = Iterable[Sequence[object]]


def open_workbook(source: SourceFile) -> Grid:
    with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheets = {
            sheet.name: _calamine_rows(book.get_sheet_by_name(sheet.name, load_merged_cells=False))
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
            and (source.options.sheet or sheet.visible == SheetVisibleEnum.Visible)
        }
        return _open_sheet(sheets, source)


def open_xls(source: SourceFile) -> Grid:
    with xlrd.open_workbook(source.path, logfile=io.StringIO()) as book:
        sheets = {
            sheet.name: ([_xls_value(cell, book.datemode) for cell in row] for row in sheet.get_rows())
            for sheet in book.sheets()
            if source.options.sheet or not sheet.visibility
        }
        return _open_sheet(sheets, source)


def _calamine_rows(sheet: CalamineSheet) -> Iterator[Sequence[object]]:
    if sheet.start:
        yield from sheet.iter_rows()


def _xls_value(cell: xlrd.sheet.Cell, datemode: int) -> object:
    match cell.ctype:
        case xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, datemode)
        case xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        case xlrd.XL_CELL_ERROR:
            return None
    return cell.value


def _open_sheet(sheets: Mapping[str, Sheet], source: SourceFile) -> Grid:
    """The sheet that was asked for, or else the fullest: covers, legends and summaries are smaller."""
    if wanted := source.options.sheet:
        named = {name: rows for name, rows in sheets.items() if name_key(name) == name_key(wanted)}
        if not named:
            message = f"The workbook has no sheet {quoted(wanted)}. {did_you_mean(wanted, sheets)}"
            raise InvalidError(message, "unknown_sheet")
        sheets = named
    filled: Counter[str] = Counter()

    def counted(name: str) -> Iterator[Sequence[object]]:
        for row in sheets[name]:
            filled[name] += len(row) - row.count("")
            yield row

    texts = {name: save_rows(counted(name), source.scratch / f"sheet-{at}") for at, name in enumerate(sheets)}
    if not filled.total():
        raise unreadable("The sheet is empty." if wanted else "The workbook is empty.")
    chosen, *others = [name for name, _ in (+filled).most_common()]
    notes = []
    if others:
        message = f"Read the sheet {quoted(chosen)}, not {', '.join(map(quoted, others))}. Set sheet to choose."
        notes.append(Note(code="sheet", message=message))
    return Grid(texts[chosen].head(), texts[chosen].frames, typed=True, notes=notes)
