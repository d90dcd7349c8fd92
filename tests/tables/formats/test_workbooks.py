import io
import zipfile

import pytest
import xlsxwriter

from pricefit.errors import InvalidError
from pricefit.jobs.plan import plan
from pricefit.schemas.jobs import JobOptions
from pricefit.settings import Settings


@pytest.fixture
def edited(read):
    """Reads a table that starts at C3 of a workbook's second sheet, after `edit` has changed that sheet."""

    def edited(edit):
        with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
            book.add_worksheet().write_formula("A1", "=1+1")
            sheet = book.add_worksheet("Sales & more")
            sheet.write_row("C3", ["area", "sqft", "price"])
            sheet.write_column("D4", [10, 20, 30, 45])
            edit(sheet)
        return read(file.getvalue())

    return edited


def test_a_merged_cell_fills_its_rows_and_a_merged_title_stays_a_title(edited):
    def merge(sheet):
        sheet.merge_range("C1:E2", "Spring sales")
        sheet.merge_range("C4:C6", "North")

    table = edited(merge)
    assert table.cells["area"] == ["North", "North", "North", None]
    assert "row 5, row 6." in table.said("merged_cells")


def test_hidden_rows_are_read_and_reported(edited):
    table = edited(lambda sheet: sheet.set_row(4, options={"hidden": True}))
    assert table.cells["sqft"] == [10, 20, 30, 45]
    assert ": row 5." in table.said("hidden_rows")


def formulas(results):
    return lambda sheet: [sheet.write_formula(3 + n, 4, f"=D{4 + n}*2", None, each) for n, each in enumerate(results)]


@pytest.mark.parametrize("result", [0, ""])
def test_formulas_that_were_never_calculated_are_missing_and_a_job_says_why(edited, result):
    table = edited(formulas([result] * 4))
    assert table.cells["price"] == [None] * 4
    with pytest.raises(InvalidError, match=r"formulas that were never calculated.*row 4"):
        plan(JobOptions(dataset="0", target="price"), table, Settings())


def test_formulas_with_results_are_read(edited):
    table = edited(formulas([20, 0, 60, 90]))
    assert (table.cells["price"], table.said("uncalculated_formulas")) == ([20, 0, 60, 90], "")


ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
 xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
><table:table table:name="S">{}</table:table></office:document-content>"""


def test_an_ods_sheet_has_the_same_state(read):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    def row(*cells, more=""):
        return f"<table:table-row {more}>{''.join(cells)}</table:table-row>"

    rows = [
        row(cell("area"), cell("sqft"), cell("price")),
        row(cell("North", 'table:number-rows-spanned="2"'), cell(10), cell(5)),
        row("<table:covered-table-cell/>", cell(20), cell(7), more='table:visibility="filter"'),
        row(cell("South"), cell(40), '<table:table-cell table:formula="of:=[.B4]*2"/>'),
    ]
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", ODS.format("".join(rows)))
    table = read(file.getvalue())
    assert table.cells == {"area": ["North", "North", "South"], "sqft": [10, 20, 40], "price": [5, 7, None]}
    assert "row 3" in table.said("hidden_rows")
    assert "row 4" in table.said("uncalculated_formulas")
