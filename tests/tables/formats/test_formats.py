import fcntl
import gzip
import io
import json
import struct
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from pricefit.errors import InvalidError, TooLargeError
from pricefit.settings import Settings
from pricefit.tables.formats import json_rows
from pricefit.tables.formats.delimited import DelimitedText

SALES = {"area": ["Elm", "Café Row", "Oak"], "price": [200000, 300000.5, 1.234]}
ROWS = [list(SALES), *zip(*SALES.values(), strict=True)]
RECORDS = [dict(zip(SALES, row, strict=True)) for row in ROWS[1:]]
CSV = "area,price\nElm,200000\nCafé Row,300000.5\nOak,1.234\n"


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def parquet(columns):
    file = io.BytesIO()
    pl.DataFrame(columns, strict=False).write_parquet(file)
    return file.getvalue()


def ods(rows):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<office:document-content><table:table table:name="S">{body}</table:table>'
            "</office:document-content>",
        }
    )


def excel_2(rows):
    def record(code, data):
        return struct.pack("<HH", code, len(data)) + data

    def cell(row, column, value):
        place = struct.pack("<HH3x", row, column)
        if isinstance(value, str):
            return record(4, place + bytes([len(value)]) + value.encode("latin-1"))
        return record(3, place + struct.pack("<d", value))

    cells = (cell(r, c, value) for r, row in enumerate(rows) for c, value in enumerate(row))
    return record(9, struct.pack("<HH", 0, 16)) + b"".join(cells) + record(10, b"")


FILES = {
    "csv": CSV,
    "tabs": CSV.replace(",", "\t"),
    "pipes": CSV.replace(",", "|"),
    "semicolons": CSV.replace(",", ";").replace(".", ","),
    "runs of spaces": ' area       price\n Elm   200000\n "Café Row" 300000.5 \n Oak\t1.234\n',
    "sep line": "sep=;\n" + CSV.replace(",", ";"),
    "space before a quote": 'area, price\nElm, "200,000"\nCafé Row, "300,000.5"\nOak, 1.234\n',
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "mixed line ends": CSV.replace("\n", "\r", 1).replace("5\n", "5\r\n"),
    "utf-8 with a mark": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "cp1252": CSV.replace("200000", "€200000").encode("cp1252"),
    "gzip": gzip.compress(CSV.encode()),
    "zip from a mac": zipped({"a/": "", "a/sales.csv": CSV, "__MACOSX/a/._sales.csv": "x"}),
    "json": json.dumps(RECORDS, indent=1),
    "json in utf-16": json.dumps(RECORDS).encode("utf-16"),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json in a wrapper": json.dumps({"count": 3, "data": RECORDS}),
    "json in a code fence": f"```json\n{json.dumps(RECORDS)}\n```\n",
    "json lists below a header": json.dumps({"range": "A1:B4", "values": ROWS}),
    "json list of lists": json.dumps(ROWS),
    "json columns": json.dumps(SALES),
    **{f"pandas' {orient}": pd.DataFrame(SALES).to_json(orient=orient) for orient in ("columns", "index", "split")},
    "pandas' table": pd.DataFrame(SALES).to_json(orient="table", index=False),
    "garbled utf-8": CSV.encode().decode("cp1252"),
    "parquet": parquet(SALES),
    "ods": ods(ROWS),
    "excel 2": excel_2(ROWS),
}


@pytest.mark.parametrize("form", FILES)
def test_every_format_is_the_same_table(read, form):
    assert read(FILES[form]).cells == SALES


def test_commas_in_names_and_numbers_do_not_outvote_semicolons(read):
    table = read("Size, m2;Price, EUR\n50,5;100,5\n60,5;200,5\n")
    assert table.cells == {"Size, m2": [50.5, 60.5], "Price, EUR": [100.5, 200.5]}


def test_a_lone_column_is_not_split(read):
    assert read("living area\n1,5\n2,5\n").cells == {"living area": [1.5, 2.5]}


def test_options_override_the_encoding_and_delimiter(read):
    table = read("área:price\nÑ:1\n".encode("cp850"), encoding="cp850", delimiter=":")
    assert table.cells == {"área": ["Ñ"], "price": [1]}


def test_the_fullest_sheet_is_read_unless_another_is_named(read, xlsx):
    book = xlsx(Cover=[["code", "meaning"], ["E", "Elm"]], Sales=ROWS, Empty=[])
    assert read(book).cells == SALES
    assert "Cover" in read(book).said("sheet")
    assert read(book, sheet="cover").cells == {"code": ["E"], "meaning": ["Elm"]}
    with pytest.raises(InvalidError, match='Did you mean "Sales"'):
        read(book, sheet="sale")


def test_a_workbooks_own_numbers_and_dates_ignore_the_locale(read, xlsx):
    rows = [["sold", "price", "pool"], [date(2024, 2, 1), 1.234, True], [date(2024, 3, 1), "1.234", False]]
    table = read(xlsx(Sales=rows), decimal=",", day_first=False)
    assert table.cells == {"sold": ["2024-02-01", "2024-03-01"], "price": [1.234, 1234], "pool": ["yes", "no"]}


def test_json_rows_may_differ_in_their_keys(read, monkeypatch):
    monkeypatch.setattr(json_rows, "_READ_SIZE", 7)
    table = read('[{"a": 1, "lot": {"size": 2.5}}, {"b": "some ] long, {text", "a": NaN}, {"a": 30000}]')
    assert table.cells == {
        "a": [1, None, 30000],
        "lot.size": [2.5, None, None],
        "b": [None, "some ] long, {text", None],
    }


def test_parquet_types_are_kept_and_lists_left_out(read):
    table = read(parquet({"sold": [date(2024, 1, 2), None], "zip": [2134.0, 10001.0], "tags": [["a"], []]}))
    assert table.cells == {"sold": ["2024-01-02", None], "zip": ["2134", "10001"]}
    assert "tags" in table.said("column_skipped")


def test_a_json_schema_is_not_the_table_however_few_the_rows(read):
    frame = pd.DataFrame({"a": [1], "b": [2], "c": [3]})
    assert read(frame.to_json(orient="table", index=False)).cells == frame.to_dict("list")


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
@pytest.mark.filterwarnings("ignore:Index name")
def test_a_pandas_index_of_labels_is_a_column(read, orient):
    frame = pd.DataFrame(SALES).set_index("area").rename_axis("index").assign(kind=["a", "b", "a"])
    assert read(frame.to_json(orient=orient)).cells == frame.reset_index().to_dict("list")


@pytest.mark.parametrize("frequency", ["D", "W-SUN", "M", "Q-DEC", "Y-DEC"])
def test_a_pandas_period_in_parquet_is_its_first_day(read, frequency):
    periods = pd.period_range("2024-02-14", periods=3, freq=frequency)
    dtype = pl.Extension("pandas.period", pl.Int64, json.dumps({"freq": frequency}))
    table = read(parquet({"when": pl.Series(periods.asi8).ext.to(dtype)}))
    assert table.cells["when"] == [str(start.date()) for start in periods.start_time]


def test_one_odd_column_does_not_get_a_parquet_file_refused(read):
    """Polars cannot write this file. It has 23:59 and 00:01 at +05:30, and a decimal of 76 digits."""
    table = read(Path(__file__).with_name("odd_columns.parquet").read_bytes())
    assert table.cells == {"when": ["2024-01-01", "2024-01-02"], "price": [1.5, 2]}
    assert "wide" in table.said("column_skipped")


def test_an_infinite_date_in_parquet_is_missing(read):
    dates = {"a": pl.Series([0, 2**31 - 1]).cast(pl.Date), "b": pl.Series([0, 2**63 - 1]).cast(pl.Datetime("us"))}
    assert read(parquet(dates | {"c": [1, 2]})).cells == {
        "a": ["1970-01-01", None],
        "b": ["1970-01-01", None],
        "c": [1, 2],
    }


def test_a_file_is_read_while_it_arrives(tmp_path, small_blocks):
    source, lines = tmp_path / "upload", [f"{n},{2 * n}\n".encode() for n in range(2000)]
    with ThreadPoolExecutor(1) as thread, source.open("wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(b"a,b\n" + b"".join(lines[:1000]) + lines[1000][:6])
        frames = DelimitedText(source, ",").frames(1, 2, {})
        first = next(frames)
        rest = thread.submit(list, frames)
        assert not wait([rest], timeout=0.1).done
        file.write(lines[1000][6:] + b"".join(lines[1001:]))
    assert pl.concat([first, *rest.result()]).rows() == [(str(n), str(2 * n)) for n in range(2000)]


REFUSALS = {
    "empty": (b"", {}, "empty"),
    "header only": ("sqft,price\n", {}, "no rows"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "not a table"),
    "web page": ("<!DOCTYPE html><table>", {}, "web page"),
    "cut gzip": (FILES["gzip"][:30], {}, "gzip"),
    "cut parquet": (FILES["parquet"][:-20], {}, "Parquet"),
    "cut workbook": (FILES["ods"][:-20], {}, "workbook"),
    "cut json": (FILES["json"][:-1], {}, "cut short"),
    "json columns": ('{"a": [1, 2], "b": [1]}', {}, "differ in length"),
    "json schema alone": ('{"schema": {"fields": [{"name": "a"}]}, "data": []}', {}, "no rows"),
    "json row too short": ('{"columns": ["a", "b"], "data": [[1, 2], [3]]}', {}, "one cell for each"),
    "two files": (zipped({"a.csv": CSV, "b.csv": CSV}), {}, "2 files"),
    "unclosed quote": ('a,b\nx,1\n"y,2\nz,3\n', {}, "Row 3.*never closed"),
    "wrong encoding": (FILES["cp1252"], {"encoding": "utf-8"}, "near.*Caf.*encoding"),
    "unknown encoding": (CSV, {"encoding": "klingon"}, "klingon"),
    "long delimiter": (CSV, {"delimiter": "::"}, "delimiter"),
    "header past the end": (CSV, {"header_row": 9}, "header_row"),
    "unknown type": (CSV, {"types": ["area:text"]}, "column:type"),
    "unknown column": (CSV, {"types": ["prise:id"]}, 'Did you mean "price"'),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_names_its_cause(read, case):
    content, options, cause = REFUSALS[case]
    with pytest.raises(InvalidError, match=cause):
        read(content, **options)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a.csv": content})], ids=["gzip", "zip"])
def test_the_size_limit_holds_once_unpacked(read, pack):
    with pytest.raises(TooLargeError, match="MAX_UPLOAD_BYTES"):
        read(pack(b"1,2\n" * 10_000), settings=Settings(max_upload_bytes=10_000))


@pytest.mark.parametrize("form", ["csv", "json", "parquet", "ods"])
def test_the_column_limit_holds_in_every_format(read, form):
    with pytest.raises(TooLargeError, match="MAX_COLUMNS"):
        read(FILES[form], settings=Settings(max_columns=1))


@pytest.mark.usefixtures("small_blocks")
def test_runs_of_spaces_and_tabs_are_read_alike_with_or_without_quotes(read):
    towns = ['"Elm Row"' if n % 97 == 0 else "Oak" for n in range(400)]
    lines = [f"{' ' * (n % 3)}{n}.5{' ' * (1 + n % 5)}\t{town}{' ' * (n % 2)}\r\n" for n, town in enumerate(towns)]
    table = read("sqft town\r\n" + "".join(lines), delimiter="space")
    assert table.cells == {"sqft": [n + 0.5 for n in range(400)], "town": [town.strip('"') for town in towns]}


def test_a_time_of_day_is_dropped_and_an_impossible_date_is_shown_whole(read):
    cells = [f"{day}/03/2024 9:{day}:00 PM" for day in range(13, 29)]
    table = read("sold,price\n" + "".join(f"{cell},1\n" for cell in [*cells, "31/02/2024 10:00"]))
    assert table.cells["sold"] == [*(f"2024-03-{day}" for day in range(13, 29)), None]
    assert 'row 18 "31/02/2024 10:00"' in table.said("stray_cells")


def test_a_parquet_file_of_over_a_thousand_columns_keeps_them_all(read):
    """Polars would take a generator of that many columns for several frames, and stack them."""
    pl.DataFrame({f"x{j}": [j, -j] for j in range(1_002)}).write_parquet(file := io.BytesIO())
    table = read(file.getvalue())
    assert [list(row.values()) for row in table.page(0, 5)] == [[*range(1_002)], [*range(0, -1_002, -1)]]
