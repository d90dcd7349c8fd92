"""Uploaded tables."""

from datetime import datetime
from typing import Any, Literal

from pydantic import ConfigDict, Field

from pricefit.schemas.common import Note, Reply, Request, optional

ColumnType = Literal["number", "category", "date", "id"]
Cell = int | float | str | None
TableColumns = list[dict[str, Any]]
"""Each column's `name` and, for a feature, its `reading`, as the catalogue keeps them."""


class ReadOptions(Request):
    """Each overrides a guess about how to read the file."""

    sheet: str | None = Field(None, description="The workbook's sheet, by name.")
    encoding: str | None = Field(None, description="The text's encoding, such as `cp1252`.")
    delimiter: str | None = Field(None, description="One character, `tab`, or `space` for runs of spaces.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    header_row: int | None = Field(None, ge=0, description="The header's row, from 1; 0 if there is none.")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is the first of February.")
    swap_dates: bool | None = Field(None, description="Whether a spreadsheet exchanged day and month where it could.")
    types: list[str] = Field([], description="`column:type`, such as `rank:category`. May be repeated.")


class Column(Reply):
    name: str
    type: ColumnType
    missing: int
    mean: float | None = optional("Numbers only.")
    min: float | str | None = optional("Numbers and dates.")
    max: float | str | None = optional("Numbers and dates.")
    distinct: int | None = optional("Categories only.")


class Dataset(Reply):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "id": "9c1e5b7a40d3f268",
                    "name": "sales.csv",
                    "created_at": "2027-01-02T12:00:00Z",
                    "rows": 2000,
                    "columns": [
                        {"name": "price", "type": "number", "missing": 0, "mean": 4e5, "min": 9e4, "max": 2e6},
                        {"name": "area", "type": "category", "missing": 3, "distinct": 8},
                    ],
                    "notes": [],
                    "options": {"types": ["area:category"]},
                }
            ]
        }
    )

    id: str
    name: str
    created_at: datetime
    rows: int
    columns: list[Column]
    notes: list[Note] = Field(description="Every guess made, and every row or cell set aside.")
    options: ReadOptions | None = Field(
        None, description="What it was read with. Null for a table from 0.1.0, whose file was not kept."
    )


class Datasets(Reply):
    datasets: list[Dataset]


class DatasetRows(Reply):
    rows: list[dict[str, Cell]] = Field(examples=[[{"price": 310000, "area": "Elm", "sold": "2026-05-14"}]])
