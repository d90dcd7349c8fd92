"""Rows in, prices out."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, SkipValidation, WithJsonSchema

from pricefit.schemas.common import ModelName, Note, Reply, Request, VersionNumber, optional
from pricefit.schemas.datasets import ReadOptions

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


class Prediction(Reply):
    value: float | str = Field(description="The price, or a classifier's label.", examples=[293081.46])
    low: float | None = Field(description="Null where the table was too small to tell.", examples=[231000.2])
    high: float | None = Field(examples=[371000.9])
    as_of: str | None = optional("For a model with a `time` column: the date that the price is for.")
    baseline: float | None = optional("With `explain`: the price if the facts sent were those of the `example`.")
    contributions: dict[str, float] | None = optional("With `explain`, by column. They sum to `value` − `baseline`.")
    probabilities: dict[str, float] | None = optional("For classes.")
    warnings: list[Note]


class Predictions(Reply):
    model: str = Field(examples=["default"])
    version: int = Field(examples=[3])
    predictions: list[Prediction]
