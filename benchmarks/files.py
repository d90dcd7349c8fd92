"""Seconds to upload each kind of file, to price it and to page through it, at two sizes, beside pandas reading it.

An upload is also compared with that of the same table as a plain CSV.

python -m benchmarks.files [WORD …]     only the lines whose names hold one of the words
"""

import gzip
import json
import sys
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from benchmarks.harness import seconds, service
from benchmarks.upload import send

ROWS = 500_000


def sales(rows, towns=200):
    """Ten columns of the kinds that a table of sales has."""
    random = np.random.default_rng(0)
    sqft, town = random.integers(400, 5_000, rows), random.integers(0, towns, rows)
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "sold": np.datetime64("2015-01-01") + random.integers(0, 3_650, rows),
            "town": [f"Saint-André {each}" for each in town],
            "style": random.choice(["Detached", "Terraced", "Flat", "Bungalow"], rows),
            "garage": random.choice(["yes", "no"], rows),
            "sqft": sqft,
            "rooms": random.integers(1, 9, rows),
            "lot": random.lognormal(6, 1, rows).round(1),
            "rate": random.uniform(0, 9, rows).round(2),
            "price": (50_000 + 180 * sqft + 500 * (town % 97) + random.normal(0, 9_000, rows)).round(2),
        }
    )


def numbers(rows, width):
    return pl.DataFrame(np.random.default_rng(0).normal(50, 10, (rows, width)).round(3))


def gappy(rows):
    return numbers(rows, 20).select(pl.when(pl.all() > 30).then(pl.all()))


def dressed(rows):
    """As a report shows them: $1,850.50, 15/03/2024, 4.25% and 1650 sqft."""
    table = sales(rows)
    return table.with_columns(
        pl.col("sold").dt.strftime("%d/%m/%Y"),
        sqft=pl.format("{} sqft", "sqft"),
        rate=pl.format("{}%", "rate"),
        price=pl.Series([f"${each:,.2f}" for each in table["price"]]),
    )


def timed(rows):
    """No two sales at the same second."""
    moments = datetime(2015, 1, 1) + pl.duration(seconds=307 * pl.col("id"))
    return sales(rows).with_columns(sold=moments.dt.strftime("%Y-%m-%d %H:%M:%S"))


def described(rows):
    words = np.array([f"word{each}" + "," * (each % 9 == 0) for each in range(5_000)])
    texts = map(" ".join, words[np.random.default_rng(0).integers(0, len(words), (rows, 100))].tolist())
    return sales(rows).with_columns(description=pl.Series(texts))


def broken(rows):
    return described(rows).with_columns(pl.col("description").str.replace_all(", ", ",\n"))


def encoded(encoding):
    return lambda table, path: path.write_text(table.write_csv(), encoding)


def gzipped(table, path):
    path.write_bytes(gzip.compress(table.write_csv().encode(), 1))


def zipped(table, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("sales.csv", table.write_csv())


def workbook(table, path):
    with path.open("wb") as file:
        table.write_excel(file)


@dataclass(frozen=True)
class Kind:
    name: str
    table: Callable[[int], pl.DataFrame] = sales
    write: Callable[[pl.DataFrame, Path], None] = pl.DataFrame.write_csv
    peer: Callable[[Path], pd.DataFrame] | None = pd.read_csv
    """None where pandas would leave cells as text, or needs another library."""
    rows: int = ROWS
    plain: Callable[[int], pl.DataFrame] | None = None
    """The same table with plain cells, if `table` has others."""

    def saved(self, rows, folder):
        self.write(self.table(rows), path := folder / "table")
        return path


def csv(**options):
    return partial(pl.DataFrame.write_csv, **options)


def read_csv(**options):
    return partial(pd.read_csv, **options)


KINDS = [
    Kind("CSV"),
    Kind("CSV, all quoted, CRLF", write=csv(quote_style="always", line_terminator="\r\n")),
    Kind(
        "CSV, 50 × decimal commas",
        partial(numbers, width=50),
        csv(separator=";", decimal_comma=True),
        read_csv(sep=";", decimal=","),
    ),
    Kind("CSV, currency and dates", dressed, peer=None, plain=sales),
    Kind("CSV, timestamps", timed, peer=read_csv(parse_dates=["sold"]), plain=sales),
    Kind("CSV, UTF-16", write=encoded("utf-16"), peer=read_csv(encoding="utf-16")),
    Kind("CSV, cp1252", write=encoded("cp1252"), peer=read_csv(encoding="cp1252")),
    Kind("CSV, 300 columns", partial(numbers, width=300), rows=ROWS // 10),
    Kind("CSV, 50,000 levels", partial(sales, towns=50_000)),
    Kind("CSV, long text", described, rows=ROWS // 10),
    Kind("CSV, NA among 20 numbers", gappy, csv(null_value="NA"), rows=ROWS // 2),
    Kind("CSV, text of several lines", broken, rows=ROWS // 10, plain=described),
    Kind("CSV, a blank row after each", write=csv(line_terminator="\n\n"), rows=ROWS // 5),
    Kind("Spaces", partial(numbers, width=10), csv(separator=" "), read_csv(sep=r"\s+")),
    Kind("gzip", write=gzipped, peer=read_csv(compression="gzip")),
    Kind("zip", write=zipped, peer=read_csv(compression="zip")),
    Kind("xlsx", write=workbook, peer=partial(pd.read_excel, engine="calamine"), rows=ROWS // 10),
    Kind("Parquet", write=pl.DataFrame.write_parquet, peer=None),
    Kind("JSON", write=pl.DataFrame.write_json, peer=pd.read_json, rows=ROWS // 2),
    Kind("JSON Lines", write=pl.DataFrame.write_ndjson, peer=partial(pd.read_json, lines=True), rows=ROWS // 2),
]
PRICED = [
    Kind("/predict/file"),
    Kind("/predict/file, currency and dates", dressed),
    Kind("/predict/file, unseen levels", partial(sales, towns=50_000)),
    Kind("/predict/file, 1% bad rows", lambda rows: sales(rows).with_columns(rooms=_spoilt("rooms")), rows=ROWS // 5),
]
PAGED = [
    Kind("/rows, the last 100"),
    Kind("/rows, long text", described, rows=ROWS // 10),
    Kind("/rows, 300 columns", partial(numbers, width=300), rows=ROWS // 10),
]


def _spoilt(name):
    return pl.when(pl.col("id") % 100 == 7).then(pl.lit("many")).otherwise(pl.col(name).cast(pl.String))


def best(work):
    return seconds(work, repeats=2)


def uploading(running, path, rows):
    taken, dataset = best(lambda: json.loads(send(path, f"{running.url}/datasets")))
    assert dataset["rows"] == rows
    return taken


def pricing(running, path, rows):
    taken, priced = best(lambda: send(path, f"{running.url}/predict/file"))
    assert priced.count(b"\n") == rows + 1
    return taken


def paging(running, path, rows):
    dataset = running.upload(path)
    taken, page = best(lambda: running.get(f"/datasets/{dataset['id']}/rows", offset=rows - 100))
    assert len(page["rows"]) == 100
    return taken


def line(kind, measure, running, folder):
    small, large = (measure(running, kind.saved(rows, folder), rows) for rows in (kind.rows // 10, kind.rows))
    path = folder / "table"
    peer = f"{best(lambda: kind.peer(path))[0]:.3f}" if kind.peer and measure is uploading else ""
    size, plain = path.stat().st_size / 1e6, ""
    if measure is uploading and (kind.plain or kind.write is not Kind.write):
        plain = f"{measure(running, Kind('', kind.plain or kind.table).saved(kind.rows, folder), kind.rows):.3f}"
    print(
        f"{kind.name:34}{kind.rows:9,}{size:6.0f}{small:9.3f}{large:9.3f}{large / small:8.1f}{peer:>8}{plain:>8}",
        flush=True,
    )


if __name__ == "__main__":
    with service() as (running, folder):
        running.train(Kind("").saved(20_000, folder), kind="linear", model="default")
        print(f"{'':34}{'Rows':>9}{'MB':>6}{'A tenth':>9}{'All':>9}{'Growth':>8}{'pandas':>8}{'Plain':>8}")
        for kinds, measure in ((KINDS, uploading), (PRICED, pricing), (PAGED, paging)):
            for kind in kinds:
                if any(word in kind.name for word in sys.argv[1:] or [""]):
                    line(kind, measure, running, folder)
