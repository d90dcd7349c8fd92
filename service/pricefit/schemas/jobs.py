"""Training jobs: their options, state and history."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, StrictBool

from pricefit.schemas.common import ModelName, Note, Remedy, Reply, Request, VersionNumber, optional
from pricefit.schemas.datasets import Cell
from pricefit.schemas.kinds import KINDS, Kind, KindName

OptimizerName = Literal[
    "direct",
    "sgd",
    "momentum",
    "adam",
    "adagrad",
    "adagrad_da",
    "adadelta",
    "ftrl",
    "rmsprop",
    "proximal_sgd",
    "proximal_adagrad",
]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Stage = Literal["reading", "features", "networks", "descent", "saving"]
LossName = Literal["mse", "mse_log", "cross_entropy"]

UNFINISHED: tuple[Status, ...] = ("queued", "running")
INTERCEPT = "(intercept)"


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


Count = Annotated[int, Field(ge=1, lt=2**31), BeforeValidator(_not_boolean)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(_not_boolean)]
Value = StrictBool | float | str | None


class Condition(Request):
    """What one column's value must be. Values are read as the column's cells were, and null is a blank cell."""

    model_config = ConfigDict(serialize_by_alias=True)

    among: list[Value] | None = Field(None, alias="in", max_length=10_000)
    not_in: list[Value] = Field([], max_length=10_000)
    min: Value = None
    max: Value = None


class JobOptions(Request):
    """What to train, and how. An option left out is chosen for you; the job shows what was chosen."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"dataset": "9c1e5b7a40d3f268", "target": "price", "learning_rate": 0.1, "epochs": 200}]
        }
    )

    dataset: str | Annotated[list[str], Field(min_length=1, max_length=1000)] = Field(
        description="A table's id, or a list of tables with the same columns."
    )
    target: str = Field(description="The column to predict.")
    model: ModelName = Field("default", description="The name that the new version is saved under.")
    kind: KindName = "auto"
    features: list[str] | None = Field(None, min_length=1, description="Default: all usable columns.")
    exclude: list[str] = Field([], description="Columns to leave out.")
    where: dict[str, Condition] = Field({}, description="Train only on the rows that meet all of these.")
    increasing: list[str] = Field([], description="Numbers or dates with which the price never falls.")
    decreasing: list[str] = Field([], description="Numbers or dates with which the price never rises.")

    optimizer: OptimizerName | None = Field(
        None,
        description="Default: `sgd`; `direct` for `linear` or `logistic` with no rate or epochs; `adam` for `mlp`.",
    )
    learning_rate: Annotated[Amount, Field(gt=0)] | None = None
    epochs: Count | None = Field(None, description="Default: until the run converges.")
    batch_size: Count | None = Field(None, description="Default: all rows; chosen for `mlp`.")
    shuffle: bool = True
    scaling: Literal["auto", "standard", "none"] = "auto"
    l1: Amount = Field(0, description="Weight of the sum of |w|. Gives exact zeros.")
    l2: Amount | None = Field(None, description="Weight of the sum of w². Default: 0; chosen for `auto`.")
    intercept: bool = True
    initial_weights: Literal["zeros", "random"] | dict[str, float] | None = Field(
        None, description="Default: the best constant; zeros with `scaling: none`; random for `mlp`."
    )
    restarts: Annotated[Count, Field(le=100)] = Field(1, description="Random starts; the best is kept.")
    continue_from: VersionNumber | None = Field(None, description="A version to run `epochs` more from.")
    hidden_layers: list[Annotated[Count, Field(le=4096)]] | None = Field(
        None, min_length=1, max_length=32, description="`mlp` only. Default: `[64, 64]`."
    )

    validation: Annotated[Amount, Field(lt=1)] | None = Field(
        None, description="The fraction of rows held out; 0 for none."
    )
    split_by: str | None = Field(None, description="A date column: hold out the latest rows.")
    group_by: str | None = Field(None, description="Rows that share its value are one sale. Default: found.")
    time: str | None = Field(None, description="The date of each sale, or null for none. Default: chosen.")
    patience: Count | None = Field(None, description="Stop after this many epochs with no gain.")
    report_every: Count | None = Field(None, description="Epochs between history points.")
    seed: int = Field(0, ge=0, lt=2**63)
    device: Literal["auto", "cpu", "gpu"] = "auto"
    replicas: Count = Field(1, description="Devices of one trainer that train in step, each on its share of a batch.")
    promote: bool | Literal["auto"] = Field("auto", description="Whether the new version goes live.")

    @property
    def traits(self) -> Kind:
        """What its kind is like."""
        return KINDS[self.kind]

    @property
    def datasets(self) -> list[str]:
        return [self.dataset] if isinstance(self.dataset, str) else self.dataset


class Job(Reply):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "id": "52b0c8e1f7a3d946",
                    "status": "running",
                    "model": "default",
                    "epoch": 120,
                    "epochs": 200,
                    "loss": 4.1e9,
                    "validation_loss": 4.4e9,
                    "loss_name": "mse",
                    "devices": ["CPU:0"],
                    "options": {"dataset": "9c1e5b7a40d3f268", "target": "price", "optimizer": "sgd"},
                    "created_at": "2027-01-02T12:00:00Z",
                }
            ]
        }
    )

    id: str
    status: Status = "queued"
    stage: Stage | None = Field(None, description="What a running job is doing, or the last thing that it did.")
    model: str
    version: int | None = None
    promoted: bool | None = None
    epoch: int = 0
    epochs: int | None = Field(None, description="Null while the run is going on until it converges.")
    best_epoch: int | None = optional("With `patience`: the epoch whose weights were kept.")
    loss: float | None = None
    validation_loss: float | None = None
    loss_name: LossName | None = Field(None, description="Null until training starts.")
    devices: list[str] = Field([], description="Where the weights really were.")
    options: JobOptions
    request: dict[str, Any] | None = optional("Only the options that were sent. Send these to train again.")
    warnings: list[Note] = []
    error: str | None = None
    code: str | None = None
    remedy: Remedy | None = optional("For the `error`.")
    suggested_learning_rate: float | None = optional("When the code is `diverged`.")
    created_at: datetime
    started_at: datetime | None = None
    ended_at: datetime | None = None


class RowSetAside(Reply):
    row: int = Field(description="Counted from 0, as the offset in the dataset's rows is.", examples=[41])
    reason: Literal["where", "outlier", "missing_target"]
    values: dict[str, Cell]


class SetAside(Reply):
    set_aside: list[RowSetAside]


class Jobs(Reply):
    jobs: list[Job]


class Point(Reply):
    """The values after an epoch's updates. A loss that is not finite is null."""

    epoch: int = Field(examples=[10])
    loss: float | None = Field(examples=[5.3e9])
    validation_loss: float | None = Field(examples=[5.6e9])
    weights: dict[str, float] | None = Field(
        None, description="In original units, for linear and logistic models of up to 16 weights."
    )


class History(Reply):
    history: list[Point]
