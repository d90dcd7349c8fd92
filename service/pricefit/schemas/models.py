"""Models and their immutable versions."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from pricefit.schemas.common import Note, Reply, Request, VersionNumber, optional
from pricefit.schemas.datasets import Cell, ColumnType
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.kinds import KindName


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
    baseline_rmse: float = Field(description="The error of always guessing the training rows' mean price.")
    mdape: float | None = Field(None, description="The median of |r − 1|, where r is estimate/price.")
    within_10_percent: float | None = Field(None, description="The share of rows with |r − 1| ≤ 0.1.")
    median_ratio: float | None = Field(None, description="m, the median of r.")
    cod: float | None = Field(None, description="The coefficient of dispersion: 100·mean|r − m|/m.")
    prd: float | None = Field(None, description="The price-related differential: mean(r)/(Σestimate/Σprice).")
    coverage: float | None = Field(None, description="The share of sales inside a 90% range that was set without them.")
    prb: float | None = Field(None, description="The slope of (r − m)/m on log2((estimate/m + price)/2).")


class ClassMetrics(Reply):
    """Scores on rows that the measured model had not seen."""

    rows: int = Field(examples=[400])
    accuracy: float
    log_loss: float
    auc: float | None = optional("For two classes.")


Metrics = PriceMetrics | ClassMetrics


class Choices(Reply):
    """What `auto` chose."""

    log_target: bool = False
    curves: list[str] = Field([], description="Columns whose effect bends.")
    interactions: list[str] = Field([], description="Columns whose effects depend on one another, strongest first.")
    location: list[str] = Field([], description="Two columns, such as latitude and longitude, that are used as a map.")
    words: list[str] = Field([], description="Columns whose text is also read word by word.")
    networks: float = Field(0, description="The share of the price that comes from small networks, and not the line.")
    weights: int = Field(description="How many weights the line has.")
    effective_weights: float = Field(description="How many free weights the chosen penalties amount to.")


class Findings(Reply):
    """What training found out about a model."""

    kind: KindName
    target: str = Field(examples=["price"])
    classes: list[str] | None = optional("A classifier's labels.")
    time: str | None = Field(None, description="The feature that says when each sale took place.")
    rows: int = Field(description="The rows that had a target.")
    table_digest: str = Field(description="Equal for versions that were trained on the same table.")
    features: list[Feature]
    example: dict[str, Cell] = Field(examples=[{"sqft": 1500, "area": "Elm"}])
    coefficients: list[Coefficient] | None
    chosen: Choices | None = optional("For `auto`.")
    metrics: Metrics | None
    importance: dict[str, float] = Field(description="Shares of 1, largest first.", examples=[{"sqft": 0.62}])
    warnings: list[Note]


class Version(Findings):
    model: str = Field(examples=["default"])
    version: int = Field(examples=[3])
    job: str = Field(description="For an imported version, a job of the service that trained it.")
    options: JobOptions = Field(description="Its job's, as they were resolved.")
    created_at: datetime


class AddedVersion(Version):
    promoted: bool = Field(description="Whether it went live. If not, a warning says why.")


class VersionSummary(Reply):
    version: int
    kind: KindName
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
    against: VersionNumber | None = Field(None, description="Another version to score on the same rows.")
    by: str | None = Field(None, description="A column of that table to group the rows by.")


class Rival(Reply):
    version: int
    metrics: Metrics | None


class Group(Reply):
    name: str = Field(examples=["98103"])
    metrics: Metrics | None
    flags: list[Note] = Field([], description="The IAAO's standards that the group is clearly outside.")


class Report(Reply):
    groups: list[Group]


class Evaluation(Reply):
    verdict: Literal["holds", "stale", "too_few_rows"]
    message: str
    groups: list[Group] | None = optional("With `by`.")
    metrics: Metrics | None = Field(description="Null if every row was seen.")
    rows_seen: int = Field(description="Rows left out because a version was trained on them.")
    against: Rival | None = optional()


class IndexPoint(Reply):
    period: str = Field(examples=["2024-07"])
    value: float = Field(examples=[0.96])


class PriceIndex(Reply):
    index: list[IndexPoint] = Field(description="The market's level each month, for a constant mix. The last is 1.")


class HeldOut(Reply):
    actual: float | str = Field(examples=[310000])
    predicted: float | str = Field(examples=[298400.5])


class Holdout(Reply):
    holdout: list[HeldOut] = Field(description="Up to 1,000 rows, each predicted by weights that had not seen it.")


class FormField(Feature):
    min: float | str | None = optional("Numbers and dates: the least in training.")
    max: float | str | None = optional()
    unit: str | None = optional("The unit that the table's cells carried, such as `m2`.")
    levels: list[str] | None = optional("Categories: the commonest first, and none with fewer than 5 rows.")
    importance: float = Field(0, description="Its share in moving the price. The fields' shares sum to 1.")
    has_blanks: bool = Field(False, description='Whether null is priced like the blank cells, such as "no garage".')


class Form(Reply):
    model: str = Field(examples=["default"])
    version: int = Field(examples=[3])
    target: str = Field(examples=["price"])
    classes: list[str] | None = optional("A classifier's labels.")
    currency: str | None = optional("The currency that the target's cells carried.")
    time: str | None = optional("The field that says when a sale takes place.")
    fields: list[FormField]
    example: dict[str, Cell] = Field(examples=[{"sqft": 1500, "area": "Elm"}])
