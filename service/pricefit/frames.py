"""Data frames and lists of dicts become rows of JSON values, and predictions become a frame.

Narwhals reads pandas and Polars frames without importing either library.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

import narwhals as nw
from narwhals.dependencies import is_numpy_scalar
from narwhals.typing import IntoFrame

from pricefit.errors import InvalidError

Row = dict[str, Any]
Records = Iterable[Mapping[str, object]]

MISSING = ("NaT", "<NA>")
"""The text of the missing values of NumPy and pandas, other than NaN."""


def as_frame(data: object) -> nw.DataFrame[Any] | None:
    """None unless `data` is a frame. A lazy one is collected, and column names become text."""
    frame: object = nw.from_native(data, pass_through=True)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return frame.rename({name: str(name) for name in frame.columns}) if isinstance(frame, nw.DataFrame) else None


def to_rows(data: IntoFrame | Records) -> list[Row]:
    """Each row as a dict of values that JSON has. A pandas index is not a column."""
    if (frame := as_frame(data)) is None:
        return [_row(record, number) for number, record in enumerate(data)]  # type: ignore[arg-type]
    # As a Python float, a float32's 0.1 would be 0.10000000149.
    columns = [each.to_numpy() if each.dtype == nw.Float32 else each.to_list() for each in frame.iter_columns()]
    return [dict(zip(frame.columns, map(to_json_value, cells), strict=True)) for cells in zip(*columns, strict=True)]


def to_frame(rows: Sequence[Row], like: nw.DataFrame[Any]) -> Any:
    """A frame of the same library as `like`, and with its index. A dict becomes columns: `probabilities.yes`."""
    flat = [dict(_flattened(row)) for row in rows]
    names = dict.fromkeys(name for row in flat for name in row)
    columns = {name: [row.get(name) for row in flat] for name in names}
    frame = nw.from_dict(columns, backend=like.implementation).to_native()
    index = nw.maybe_get_index(like)
    return frame if index is None else frame.set_axis(index)


def to_csv(frame: nw.DataFrame[Any]) -> bytes:
    """As UTF-8, with one header row. A duration is in seconds, as in `to_rows`."""
    durations = [name for name, dtype in frame.schema.items() if dtype == nw.Duration]
    seconds = [nw.col(name).dt.total_microseconds() / 1e6 for name in durations]
    return frame.with_columns(seconds).write_csv().encode()


def categorical_columns(frame: nw.DataFrame[Any]) -> list[str]:
    return [name for name, dtype in frame.schema.items() if dtype in (nw.Categorical, nw.Enum)]


def to_json_value(value: Any) -> Any:
    """NaN, NaT and NA become None, a date becomes its ISO text, and a duration its seconds.

    JSON has no infinity, so that becomes text. It and a list are left for the model to refuse, naming the field.
    """
    if is_numpy_scalar(value):
        value = _from_numpy(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):  # as text, a Decimal would be misread by a column with decimal commas
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Enum):
        return to_json_value(value.value)
    if isinstance(value, Collection):
        return value
    return None if (text := str(value)) in MISSING else text


def _from_numpy(scalar: Any) -> object:
    """`item` alone would lengthen a float32's digits, and give a time in nanoseconds as an int."""
    if scalar.dtype.kind in "mM":
        return scalar.astype(f"{scalar.dtype.kind}8[us]").item()
    return float(str(scalar)) if scalar.dtype.kind == "f" else scalar.item()


def _row(record: Any, number: int) -> Row:
    if not hasattr(record, "items"):
        raise InvalidError(
            f"Row {number} is of type {type(record).__name__}. Pass a list of dicts, or a pandas or Polars frame.",
            "invalid_row",
            row=number,
        )
    return {str(name): to_json_value(value) for name, value in record.items()}


def _flattened(row: Row) -> Iterable[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{key}", each) for key, each in value.items())
        else:
            yield name, value
