import io
import itertools

import pytest
import xlsxwriter

from pricefit.schemas.datasets import ReadOptions
from pricefit.settings import Settings
from pricefit.tables.formats import delimited
from pricefit.tables.read import read_table
from pricefit.tables.table import Table


@pytest.fixture(scope="session")
def upload(tmp_path_factory):
    """Saves text or bytes as a file, in a folder of its own."""
    root, numbers = tmp_path_factory.mktemp("uploads"), itertools.count()

    def save(content):
        source = root / str(next(numbers)) / "upload"
        source.parent.mkdir()
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        return source

    return save


@pytest.fixture(scope="session")
def store(upload):
    """Reads a file's content into a folder, and returns the folder."""
    defaults = Settings()

    def store(content, settings=defaults, like=None, **options):
        source = upload(content)
        folder = source.with_name("table")
        folder.mkdir()
        read_table(source, folder, ReadOptions(**options), settings, like)
        return folder

    return store


@pytest.fixture(scope="session")
def read(store):
    return lambda content, **options: Result(store(content, **options))


@pytest.fixture(scope="session")
def column(read):
    """Reads these cells beside a column that says nothing of the locale."""

    def column(cells, name="x", delimiter="\t", **options):
        lines = (f"{cell}{delimiter}7\n" for cell in cells)
        return read(f"{name}{delimiter}other\n{''.join(lines)}", **options)

    return column


class Result(Table):
    """A table, with its contents in the forms that tests compare."""

    @property
    def cells(self):
        rows = self.page(0, self.rows)
        return {column.name: [row[column.name] for row in rows] for column in self.columns}

    @property
    def types(self):
        return [column.type for column in self.columns]

    def said(self, code):
        return " ".join(note.message for note in self.notes if note.code == code)


@pytest.fixture(scope="session")
def xlsx():
    def write(**sheets):
        file = io.BytesIO()
        with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "dd/mm/yyyy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        return file.getvalue()

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a few hundred rows span many batches, as millions do."""
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 700)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_PER_COLUMN", 1)
