"""Small files that ask their readers for far more than any machine has."""

import gzip
import io
import zipfile

import polars as pl
import xlsxwriter

OPEN_DOCUMENT = "urn:oasis:names:tc:opendocument:xmlns"


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def zip_of_zeros():
    return zipped({"sales.csv": b"0" * 30_000_000})


def gzip_of_gzip():
    return gzip.compress(gzip.compress(b"0,0\n" * 250_000) * 10_000)


def xlsx_with_far_corners():
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "sqft")
        sheet.write("CU1000000", 1)
    return content.getvalue()


def ods_of_repeats():
    cell = '<table:table-cell table:number-columns-repeated="90" office:value-type="float" office:value="1"/>'
    content = (
        f'<office:document-content xmlns:office="{OPEN_DOCUMENT}:office:1.0" xmlns:table="{OPEN_DOCUMENT}:table:1.0">'
        '<office:body><office:spreadsheet><table:table table:name="Sales">'
        f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>'
        "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": mimetype, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def parquet_of_many_rows():
    pl.select(price=pl.repeat(1, 30_000_000, dtype=pl.Int8)).write_parquet(content := io.BytesIO())
    return content.getvalue()


def parquet_of_one_long_text():
    text = "x" * 1_000_000
    pl.select(town=pl.repeat(text, 5_000, dtype=pl.Enum([text]))).write_parquet(content := io.BytesIO())
    return content.getvalue()


def json_of_many_objects():
    return b'{"rows": [' + b"{}," * 6_000_000 + b"{}]}"


BOMBS = [
    zip_of_zeros,
    gzip_of_gzip,
    xlsx_with_far_corners,
    ods_of_repeats,
    parquet_of_many_rows,
    parquet_of_one_long_text,
    json_of_many_objects,
]
