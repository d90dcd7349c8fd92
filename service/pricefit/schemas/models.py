"""Models and their immutable versions."""

from datetime import datetime

from pydantic import Field

from pricefit.schemas.common import Note, Reply, Request, VersionNumber, optional
from pricefit.schemas.datasets import Cell, ColumnType
from pricefit.schemas.jobs import Kind


class Feature(Reply):
    name: str = Field(examples=["sqft"])
    type: ColumnType


class Coefficient(Reply):
    """A weight in original units. The statistics are null where the classical theory does not hold."""

    name: str = Field(examples=["sqft"])
    value: float = Field(examples=[139.2])
    std_error: float | None = None
    t_value: float | None = None
    p_value: float | None = None
    low: float | None = Field(None, description="The 95% confidence interval's lower end.")
    high: float | None = None


class PriceMetrics(Reply):
    """Errors on rows that the measured model had not seen."""

    rows: int = Field(examples=[586])
    rmse: float
    mae: float
    r2: float | None


class ClassMetrics(Reply):
    """Scores on rows that the measured model had not seen."""

    rows: int = Field(examples=[400])
    accuracy: float
    log_loss: float
    auc: float | None = optional("For two classes.")


Metrics = PriceMetrics | ClassMetrics


class Findings(Reply):
    """What training found out about a model."""

    kind: Kind
    target: str = Field(examples=["price"])
    classes: list[str] | None = optional("A classifier's labels.")
    rows: int = Field(description="The rows that had a target.")
    table_digest: str = Field(description="Equal for versions that were trained on the same table.")
    features: list[Feature]
    example: dict[str, Cell] = Field(examples=[{"sqft": 1500, "area": "Elm"}])
    coefficients: list[Coefficient] | None
    metrics: Metrics | None
    warnings: list[Note]


class Version(Findings):
    model: str = Field(examples=["default"])
    version: int = Field(examples=[3])
    job: str
    created_at: datetime


class VersionSummary(Reply):
    version: int
    kind: Kind
    target: str = Field(examples=["price"])
    job: str
    created_at: datetime
    metrics: Metrics | None


class ModelSummary(Reply):
    name: str = Field(examples=["default"])
    live: int | None = Field(description="The version that `/predict` uses; null if none was promoted.")


class Model(ModelSummary):
    versions: list[VersionSummary]


class Models(Reply):
    models: list[ModelSummary]


class Promotion(Request):
    version: VersionNumber = Field(examples=[2])


class EvaluationRequest(Request):
    dataset: str = Field(examples=["9c1e5b7a40d3f268"])


class Evaluation(Reply):
    metrics: Metrics | None = Field(description="Null if no unseen row has a target.")
    rows_seen: int = Field(description="Rows left out because the version was trained on them.")
