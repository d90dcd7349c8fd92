"""Rows in, prices out."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, SkipValidation, WithJsonSchema

from pricefit.schemas.common import Error, ModelName, Note, Reply, Request, VersionNumber, optional
from pricefit.schemas.datasets import Cell, ReadOptions

# A row is checked against its model's own fields, so Pydantic need not copy it first.
Instance = Annotated[
    SkipValidation[Any],
    WithJsonSchema({"type": "object", "additionalProperties": {"type": ["number", "string", "boolean", "null"]}}),
]


Interval = Annotated[float, Field(gt=0, lt=1, description="The chance that a new sale falls within its range.")]


class PredictOptions(Request):
    """What to give beside each price."""

    interval: Interval = 0.9
    explain: bool = Field(False, description="Add `baseline` and `contributions`.")
    strict: bool = Field(False, description="Refuse a row with a field left out, a new level, or a warning.")
    row_errors: bool = Field(False, description="Give a row that cannot be priced an `error`, and price the others.")


class PredictRequest(PredictOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"instances": [{"sqft": 1650, "area": "Oakwood"}]}]})

    instances: list[Instance] = Field(min_length=1, description="Rows, each by field name.")
    model: ModelName = "default"
    version: VersionNumber | Literal["live"] | None = Field(None, description="Default: the live one.")


class FileOptions(ReadOptions):
    model: ModelName = "default"
    version: VersionNumber | None = Field(None, description="Default: the live one.")
    interval: Interval = 0.9
    explain: bool = Field(False, description="Add `baseline`, and a column `FIELD_contribution` for each field.")
    strict: bool = Field(False, description="Refuse a file that lacks a column, and price no row that has a warning.")
    digits: int | None = Field(None, ge=1, le=15, description="Round the prices to this many significant digits.")


class Prediction(Reply):
    value: float | str | None = Field(
        description="The price, or a classifier's label. Null with an `error`.", examples=[293081.46]
    )
    low: float | None = Field(description="Null where the table was too small to tell.", examples=[231000.2])
    high: float | None = Field(examples=[371000.9])
    as_of: str | None = optional("For a model with a `time` column: the date that the price is for.")
    baseline: float | None = optional("With `explain`: the price if the facts sent were those of the `example`.")
    contributions: dict[str, float] | None = optional("With `explain`, by column. They sum to `value` − `baseline`.")
    probabilities: dict[str, float] | None = optional("For classes.")
    warnings: list[Note]
    error: Error | None = optional("With `row_errors`: why this row has no price.")

    def __getitem__(self, name: str) -> Any:
        """So that code reads it as it reads the JSON."""
        return self.model_dump()[name]


class Predictions(Reply):
    model: str = Field(examples=["default"])
    version: int = Field(examples=[3])
    predictions: list[Prediction]


class ComparablesRequest(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"instance": {"sqft": 1650, "area": "Oakwood"}}]})

    instance: Instance
    count: int = Field(5, ge=1, le=100)


class Comparable(Reply):
    row: dict[str, Cell] = Field(description="All of the table's columns.")
    price: float
    adjustments: dict[str, float] = Field(description="By column. They take `price` to `adjusted_price`.")
    adjusted_price: float = Field(description="What this sale suggests for the instance.")


class Comparables(Reply):
    comparables: list[Comparable] = Field(description="The most alike first.")
