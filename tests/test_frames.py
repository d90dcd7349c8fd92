import enum
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pricefit.errors import InvalidError
from pricefit.frames import as_frame, to_frame, to_rows

Town = enum.Enum("Town", {"BROOK": "Brook"})


def typed(values):
    """Python takes 1, 1.0 and True for equal, and NumPy's scalars for its own."""
    return [(type(value), value) for value in values]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.int8(3), 3),
        (np.uint64(2**63), 2**63),
        (np.float32(0.1), 0.1),
        (np.float64(0.1), 0.1),
        (np.True_, True),
        (np.str_("Elm"), "Elm"),
        (Decimal("1.125"), 1.125),
        (Town.BROOK, "Brook"),
        (date(2024, 2, 1), "2024-02-01"),
        (np.datetime64("2024-02-01T10:30", "ns"), "2024-02-01 10:30:00"),
        (pd.Period("2024-02"), "2024-02"),
        (np.timedelta64(90 * 10**9, "ns"), 90.0),
        (float("-inf"), "-inf"),
        ("NaT", "NaT"),
        ([1], [1]),
        *[(gap, None) for gap in (None, np.nan, np.float32("nan"), Decimal("nan"), pd.NA, pd.NaT)],
        *[(gap("NaT", "ns"), None) for gap in (np.datetime64, np.timedelta64)],
    ],
    ids=repr,
)
def test_a_value_becomes_one_that_json_has(value, expected):
    [row] = to_rows([{"x": value}])
    assert typed(row.values()) == typed([expected])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Series([1.5, np.nan]), 1.5),
        (pd.Series([0.1, np.nan], dtype="float32"), 0.1),
        (pd.Series([0.1, None], dtype="Float32"), 0.1),
        (pd.Series([2**60 + 1, None], dtype="Int64"), 2**60 + 1),
        (pd.Series([True, None], dtype="boolean"), True),
        (pd.Series(["Elm", None]), "Elm"),
        (pd.Series(["Elm", None], dtype="category"), "Elm"),
        (pd.Series(pd.to_datetime(["2024-02-01 23:00", None]).tz_localize("EST")), "2024-02-01 23:00:00-05:00"),
        (pd.Series([timedelta(minutes=1), None]), 60.0),
        (pl.Series([1.5, float("nan")]), 1.5),
        (pl.Series([0.1, None], dtype=pl.Float32), 0.1),
        (pl.Series([2**60 + 1, None]), 2**60 + 1),
        (pl.Series([Decimal("1.25"), None]), 1.25),
        (pl.Series(["Elm", None], dtype=pl.Categorical), "Elm"),
        (pl.Series([date(2024, 2, 1), None]), "2024-02-01"),
        (pl.Series([datetime(2024, 2, 1, 23), None]), "2024-02-01 23:00:00"),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_a_column_keeps_its_value_and_its_gap(column, expected):
    assert typed(row["x"] for row in to_rows(column.to_frame("x"))) == typed([expected, None])


def test_column_names_are_text_and_a_lazy_frame_is_collected():
    assert to_rows(pd.DataFrame([[1, 2.5]])) == [{"0": 1, "1": 2.5}]
    assert to_rows(pl.LazyFrame({"sqft": [900]})) == [{"sqft": 900}]


@pytest.mark.parametrize("data", [{"sqft": 900}, [[900]], np.ones((1, 1))], ids=["a dict", "lists", "an array"])
def test_rows_without_names_are_refused(data):
    with pytest.raises(InvalidError, match=r"Row 0 .* list of dicts"):
        to_rows(data)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_field_that_only_a_late_row_has_is_a_column_too(library):
    warning = {"code": "new", "columns": ["a", "b"]}
    rows = [{"low": None, "warnings": []}] * 500 + [{"low": 2.0, "parts": {"a": 0.5}, "warnings": [warning]}]
    frame = to_frame(rows, like=as_frame(library.DataFrame({"x": range(501)})))
    assert type(frame) is library.DataFrame
    assert to_rows(frame)[-2:] == [
        {"low": None, "warnings": [], "parts.a": None},
        {"low": 2.0, "warnings": [warning], "parts.a": 0.5},
    ]


def test_the_module_needs_no_frame_library_and_no_client():
    script = "import sys, pricefit.frames as f; f.to_rows([{'a': 1}]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"pandas", "polars", "httpx", "tensorflow"}.isdisjoint(loaded)
