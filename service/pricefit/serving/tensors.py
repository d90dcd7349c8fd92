"""A version as TensorFlow Serving's clients see it: one named tensor a feature in, and one tensor out."""

from typing import Any

import orjson

from pricefit.errors import InvalidError, quoted
from pricefit.schemas.models import Version
from pricefit.schemas.tensorflow_serving import (
    SIGNATURE,
    ModelMetadata,
    ModelSpec,
    Signature,
    Signatures,
    Tensor,
    TensorRequest,
)
from pricefit.serving.pricer import Effort, Pricer


def metadata_of(version: Version) -> ModelMetadata:
    signature = Signature(
        inputs={feature.name: _tensor(feature.name, feature.type == "number") for feature in version.features},
        outputs={version.target: _tensor(version.target, not version.classes)},
    )
    return ModelMetadata(
        model_spec=ModelSpec(name=version.model, version=str(version.version)),
        metadata={"signature_def": Signatures(signature_def={SIGNATURE: signature})},
    )


def count_rows(request: TensorRequest) -> int:
    """Also checks the request's shape, which `answer` relies on."""
    if (request.instances is None) == (request.inputs is None):
        raise InvalidError('Give either "instances", a list of rows, or "inputs", an object of columns.')
    given = request.inputs if request.instances is None else request.instances
    columns = given if isinstance(given, dict) and given else {_key(request): given}
    count = 0
    for name, cells in columns.items():
        if not isinstance(cells, list) or not cells:
            raise InvalidError(f"{quoted(name)} must be a list, of one row or more.", field=name)
        if count not in (0, len(cells)):
            message = f"{quoted(name)} has {len(cells):,} rows, but the columns before it have {count:,}."
            raise InvalidError(message, "unequal_columns", field=name)
        count = len(cells)
    return count


def answer(pricer: Pricer, request: TensorRequest, effort: Effort) -> bytes:
    """The JSON of a `TensorReply`."""
    values, warned = pricer.values(_named(request.instances or request.inputs, pricer), request.strict, effort)
    warnings = [{"row": row, **note} for row in sorted(warned) for note in warned[row]]
    reply = {"predictions" if request.instances else "outputs": values, "warnings": warnings}
    return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)


def _named(cells: Any, pricer: Pricer) -> Any:
    """The protocol lets a caller leave out the name of a model's only input, and give a value the shape [1]."""
    features = pricer.predictor.fields.features
    if len(features) == 1 and isinstance(cells, list) and not isinstance(cells[0], dict):
        cells = {features[0].name: cells}
    if isinstance(cells, dict):
        return {name: list(map(_scalar, each)) if isinstance(each[0], list) else each for name, each in cells.items()}
    if isinstance(cells[0], dict) and list in map(type, cells[0].values()):
        return [{name: _scalar(row[name]) for name in row} if isinstance(row, dict) else row for row in cells]
    return cells


def _scalar(cell: Any) -> Any:
    return cell[0] if isinstance(cell, list) and len(cell) == 1 else cell


def _key(request: TensorRequest) -> str:
    return "inputs" if request.instances is None else "instances"


def _tensor(name: str, is_number: bool) -> Tensor:
    return Tensor(name=f"{name}:0", dtype="DT_DOUBLE" if is_number else "DT_STRING")
