"""TensorFlow Serving's REST messages. As in any protobuf's JSON, a 64-bit integer is written as text."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, SkipValidation

from pricefit.schemas.common import Note, Reply, Request, optional

SIGNATURE = "serving_default"

Cells = SkipValidation[list[Any]]


class TensorRequest(Request):
    """Either `instances` or `inputs`. A model of one feature also takes a bare list of values in each.

    Other keys are ignored, as TensorFlow Serving ignores them.
    """

    model_config = ConfigDict(
        extra="ignore", json_schema_extra={"examples": [{"inputs": {"sqft": [1650], "area": ["Oakwood"]}}]}
    )

    signature_name: Literal["serving_default", ""] = ""
    instances: Annotated[list[Any] | None, Field(description="Rows, each by field name.")] = None
    inputs: Annotated[SkipValidation[dict[str, Cells] | Cells | None], Field(description="Columns, by name.")] = None
    strict: bool = Field(False, description="As in `/predict`. An addition to the protocol.")


class RowNote(Note):
    row: int


class TensorReply(Reply):
    predictions: list[float] | list[str] | None = optional("For `instances`: each row's price or label.")
    outputs: list[float] | list[str] | None = optional("For `inputs`.")
    warnings: list[RowNote] = Field(description="An addition to the protocol.")


class Outcome(Reply):
    error_code: str = "OK"
    error_message: str = ""


class VersionStatus(Reply):
    version: str = Field(examples=["3"])
    state: str = "AVAILABLE"
    status: Outcome = Outcome()


class ModelStatus(Reply):
    model_version_status: list[VersionStatus]
    name: str = Field(examples=["default"])
    ready: bool = Field(True, description="This and `name` are what KServe's clients read.")


class Dimension(Reply):
    size: str = "-1"
    name: str = ""


class Shape(Reply):
    dim: list[Dimension] = [Dimension()]
    unknown_rank: bool = False


class Tensor(Reply):
    """One value a row."""

    name: str = Field(examples=["sqft:0"])
    dtype: Literal["DT_DOUBLE", "DT_STRING"]
    tensor_shape: Shape = Shape()


class Signature(Reply):
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    method_name: str = "tensorflow/serving/predict"


class Signatures(Reply):
    signature_def: dict[str, Signature]


class ModelSpec(Reply):
    name: str = Field(examples=["default"])
    version: str = Field(examples=["3"])
    signature_name: str = ""


class ModelMetadata(Reply):
    model_spec: ModelSpec
    metadata: dict[Literal["signature_def"], Signatures]
